/* Fields that are no settings: whatever a program writes there, the library stays sound. */
#include "../harness/scenario.h"

#include <stddef.h>

typedef struct Field {
    const char *name;
    bool is_of_host;
    size_t offset;
    size_t size;
} Field;

#define OF_PEER(name) {#name, false, offsetof(ENetPeer, name), sizeof((ENetPeer *)0)->name}
#define OF_HOST(name) {#name, true, offsetof(ENetHost, name), sizeof((ENetHost *)0)->name}

/* The harness's own loop would follow the fields. */
static size_t receive_all(ENetPeer *peer) {
    ENetEvent event;
    size_t count = 0;
    for (int result; (result = server.enet->host_service(server.host, &event, 0)) != 0; count++) {
        CHECK(result == 1 && event.type == ENET_EVENT_TYPE_RECEIVE && event.peer == peer);
        check_payload(event.packet->data, event.packet->dataLength);
        server.enet->packet_destroy(event.packet);
    }
    return count;
}

/* The second of three players is the one whose field is written, again before each call. */
static void check_write_is_harmless(Field field, const void *value) {
    const Library *enet = server.enet;
    open_pair();
    Node *first = add_node(client.enet, 1), *third = add_node(client.enet, 1);
    join(first);
    ENetPeer *peer = join(&client);
    join(third);
    server.peer = peer;
    server.paused = true;
    uint8_t *place = (field.is_of_host ? (uint8_t *)server.host : (uint8_t *)peer) + field.offset;
#define AFTER_WRITE(call) (memcpy(place, value, field.size), call)

    AFTER_WRITE(send_message(&server, 1, RELIABLE, 4000, 0));
    AFTER_WRITE(enet->peer_ping(peer));
    AFTER_WRITE(enet->peer_timeout(peer, 0, 0, 0));
    AFTER_WRITE(enet->host_broadcast(server.host, 2, make_packet(&server, RELIABLE, 50, 0)));
    AFTER_WRITE(enet->host_flush(server.host));
    send_message(&client, 3, RELIABLE, 4000, 0);
    size_t received = 0;
    WAIT_WITHIN(1000, (received += AFTER_WRITE(receive_all(peer))) == 1 && client.received == 2);
    CHECK(first->received == 1 && third->received == 1);
    AFTER_WRITE(send_message(&server, 0, RELIABLE, 100, 0));
    AFTER_WRITE(enet->peer_disconnect_now(peer, 5));
    WAIT_WITHIN(1000, client.disconnects == 1);
    CHECK_EQUAL(first->disconnects + third->disconnects, 0);
    AFTER_WRITE(close_all());
}

SCENARIO(a_program_may_keep_its_own_number_in_incoming_peer_id, SIMULATED) {
    const uint16_t numbers[] = {0, 2, DEFAULT_SLOTS, 1000, UINT16_MAX};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        during("number %u", numbers[i]);
        check_write_is_harmless((Field)OF_PEER(incomingPeerID), &numbers[i]);
    }
}

static void check_fills_are_harmless(const Field *fields, size_t count) {
    const uint8_t fills[] = {0x00, 0x01, 0x58, 0xFF};
    uint8_t value[sizeof(uint64_t)];
    for (size_t i = 0; i < count * COUNT(fills); i++) {
        Field field = fields[i / COUNT(fills)];
        memset(value, fills[i % COUNT(fills)], sizeof value);
        during("%s filled with %#x", field.name, value[0]);
        check_write_is_harmless(field, value);
    }
}

SCENARIO(written_numbers_that_are_no_settings_have_no_effect, SIMULATED | OUR_ENDS) {
    const Field fields[] = {
        OF_PEER(outgoingPeerID),   OF_PEER(connectID),      OF_PEER(outgoingSessionID),
        OF_PEER(incomingSessionID), OF_PEER(state),         OF_PEER(channelCount),
        OF_PEER(flags),            OF_PEER(reserved),       OF_PEER(reliableDataInTransit),
        OF_PEER(totalWaitingData), OF_PEER(outgoingReliableSequenceNumber),
        OF_HOST(peerCount),        OF_HOST(connectedPeers), OF_HOST(bandwidthLimitedPeers),
        OF_HOST(commandCount),     OF_HOST(bufferCount),    OF_HOST(receivedDataLength),
    };
    check_fills_are_harmless(fields, COUNT(fields));
}

SCENARIO(written_pointers_to_peers_and_channels_are_not_followed, SIMULATED | OUR_ENDS) {
    const Field fields[] = {OF_PEER(channels), OF_HOST(peers), OF_HOST(receivedData)};
    check_fills_are_harmless(fields, COUNT(fields));
}
