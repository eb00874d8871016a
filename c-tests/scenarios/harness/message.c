/* Packets whose content can be checked, and checks on a series of them. */
#include "scenario.h"

/* Runs of sixteen compress well, and the higher terms expose a fragment in the wrong place. */
static uint8_t payload_byte(uint32_t id, size_t offset) {
    return (uint8_t)(id + (offset >> 4) + (offset >> 12) * 7 + (offset >> 20));
}

void fill_payload(uint8_t *data, size_t length, uint32_t id) {
    bool has_id = length >= sizeof id;
    for (size_t offset = 0; offset < length; offset++) {
        data[offset] = payload_byte(has_id ? id : 0, offset);
    }
    if (has_id) {
        memcpy(data, &id, sizeof id);
    }
}

uint32_t check_payload(const uint8_t *data, size_t length) {
    uint32_t id = 0;
    size_t offset = 0;
    if (length >= sizeof id) {
        memcpy(&id, data, sizeof id);
        offset = sizeof id;
    }
    for (; offset < length; offset++) {
        if (data[offset] != payload_byte(id, offset)) {
            FAIL("byte %u of packet %u is wrong", (unsigned)offset, (unsigned)id);
        }
    }
    return id;
}

ENetPacket *make_packet(const Node *node, uint32_t flags, size_t length, uint32_t id) {
    ENetPacket *packet = node->enet->packet_create(NULL, length, flags);
    CHECK(packet != NULL);
    fill_payload(packet->data, length, id);
    return packet;
}

ENetPacket *send_message(Node *node, uint8_t channel, uint32_t flags, size_t length, uint32_t id) {
    ENetPacket *packet = make_packet(node, flags, length, id);
    CHECK_EQUAL(node->enet->peer_send(node->peer, channel, packet), 0);
    return packet;
}

void send_series(Node *node, uint8_t channel, uint32_t flags, size_t length, size_t count) {
    for (uint32_t id = 0; id < count; id++) {
        send_message(node, channel, flags, length, id);
    }
}

void check_series(const Node *node, uint8_t channel, size_t count) {
    size_t in_order = 0;
    for (size_t i = 0; i < node->received; i++) {
        if (node->messages[i].channel == channel) {
            CHECK_EQUAL(node->messages[i].id, in_order);
            in_order++;
        }
    }
    CHECK_EQUAL(in_order, count);
}

size_t received_on(const Node *node, uint8_t channel) {
    size_t count = 0;
    for (size_t i = 0; i < node->received; i++) {
        count += node->messages[i].channel == channel;
    }
    return count;
}

static bool ends_with(const Node *node, size_t received_before, uint32_t id) {
    return node->received > received_before && node->messages[node->received - 1].id == id;
}

void check_pair_talks(void) {
    enum { TO_SERVER = 0xC0FFEE, TO_CLIENT = 0xDECADE };
    size_t at_server = server.received;
    size_t at_client = client.received;
    send_message(&client, 0, RELIABLE, 100, TO_SERVER);
    send_message(&server, 0, RELIABLE, 100, TO_CLIENT);
    WAIT_FOR(ends_with(&server, at_server, TO_SERVER) && ends_with(&client, at_client, TO_CLIENT));
}

size_t fragment_size(const ENetPeer *peer) {
    size_t checksum = peer->host->checksum != NULL ? sizeof(uint32_t) : 0;
    return peer->mtu - sizeof(ENetProtocolHeader) - sizeof(ENetProtocolSendFragment) - checksum;
}

static void ENET_CALLBACK note_fate(ENetPacket *packet) {
    Fate *fate = packet->userData;
    CHECK_EQUAL(packet->referenceCount, 0);
    check_payload(packet->data, packet->dataLength);
    fate->releases++;
    fate->marked_sent = (packet->flags & ENET_PACKET_FLAG_SENT) != 0;
}

void track(ENetPacket *packet, Fate *fate) {
    *fate = (Fate){0};
    packet->userData = fate;
    packet->freeCallback = note_fate;
}
