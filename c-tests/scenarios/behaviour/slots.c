/* A host's slots and port: running out of them and using them again. */
#include "../harness/scenario.h"

SCENARIO(a_new_host_has_its_defaults_and_idle_slots, ONE_LIBRARY) {
    ENetAddress address = loopback(ENET_PORT_ANY);
    adopt_host(&server, server.enet->host_create(&address, 3, 7, 1000, 2000));
    const ENetHost *host = server.host;
    CHECK(host->address.host == address.host && host->address.port != 0);
    CHECK(host->peerCount == 3 && host->channelLimit == 7 && host->connectedPeers == 0);
    CHECK(host->incomingBandwidth == 1000 && host->outgoingBandwidth == 2000);
    CHECK_EQUAL(host->mtu, server.enet->is_old ? 1400 : 1392);
    CHECK_EQUAL(host->duplicatePeers, 4095);
    CHECK_EQUAL(host->maximumPacketSize, 32 * MIB);
    CHECK_EQUAL(host->maximumWaitingData, 32 * MIB);
    CHECK(host->checksum == NULL && host->intercept == NULL && host->compressor.context == NULL);
    for (size_t slot = 0; slot < host->peerCount; slot++) {
        const ENetPeer *peer = &host->peers[slot];
        CHECK(peer->host == host && peer->data == NULL && peer->channels == NULL);
        CHECK_EQUAL(peer->state, ENET_PEER_STATE_DISCONNECTED);
        CHECK_EQUAL(peer->incomingPeerID, slot);
        CHECK_EQUAL(peer->outgoingPeerID, 4095);
        CHECK_EQUAL(peer->roundTripTime, 500);
        CHECK_EQUAL(peer->mtu, host->mtu);
    }
}

SCENARIO(a_taken_port_is_refused_until_its_host_is_gone, ANYWHERE) {
    open_host(&server, 1);
    CHECK(client.enet->host_create(&server.address, 1, 0, 0, 0) == NULL);
    close_host(&server);
    adopt_host(&client, client.enet->host_create(&server.address, 1, 0, 0, 0));
    CHECK_EQUAL(client.address.port, server.address.port);
}

SCENARIO(a_host_of_more_than_65535_slots_is_refused, ONE_LIBRARY) {
    CHECK(server.enet->host_create(NULL, 65536, 1, 0, 0) == NULL);
    CHECK(server.enet->host_create(NULL, SIZE_MAX, 1, 0, 0) == NULL);
}

SCENARIO(connecting_needs_a_free_slot, ONE_LIBRARY) {
    open_pair();
    start_connect(&client, &server);
    CHECK(client.enet->host_connect(client.host, &server.address, 1, 0) == NULL);
    client.enet->peer_reset(client.peer);
    CHECK(client.enet->host_connect(client.host, &server.address, 1, 0) == client.peer);
}

SCENARIO(a_full_server_is_silent_until_a_slot_is_free, ANYWHERE) {
    open_host(&server, 1);
    connect_pair();
    Node *waiting = add_node(client.enet, 1);
    start_connect(waiting, &server);
    run_for(100);
    CHECK_EQUAL(waiting->host->totalReceivedPackets, 0);
    client.enet->peer_disconnect(client.peer, 0);
    WAIT_FOR(waiting->connects == 1 && server.connects == 2);
    CHECK_EQUAL(server.disconnects, 1);
}

SCENARIO(a_used_slot_starts_afresh_with_a_new_session, ANYWHERE) {
    open_host(&server, 1);
    unsigned last_session = 0xFF;
    for (size_t round = 1; round <= 9; round++) {
        during("connection %u", (unsigned)round);
        connect_pair();
        CHECK(server.peer->incomingSessionID != last_session);
        last_session = server.peer->incomingSessionID;
        server.received = 0;
        send_series(&client, 0, RELIABLE, 3000, 3);
        send_series(&client, 1, UNRELIABLE, 30, 3);
        send_series(&client, 2, UNSEQUENCED, 30, 3);
        WAIT_FOR(server.received == 9);
        check_series(&server, 0, 3);
        client.enet->peer_disconnect(client.peer, 0);
        WAIT_FOR(client.disconnects == round && server.disconnects == round);
    }
}

static uint8_t recording[ENET_PROTOCOL_MAXIMUM_MTU];
static size_t recording_length;

static bool record_first_packet(const Datagram *datagram) {
    if (recording_length == 0 && carries(datagram, 0, 1)) {
        recording_length = datagram->length;
        memcpy(recording, datagram->data, datagram->length);
    }
    return true;
}

SCENARIO(a_datagram_of_the_last_session_does_not_reach_the_next, SIMULATED) {
    open_host(&server, 1);
    connect_pair();
    watch_wire(record_first_packet);
    send_message(&client, 0, RELIABLE, 20, 1);
    WAIT_FOR(server.received == 1);
    client.enet->peer_disconnect(client.peer, 0);
    WAIT_FOR(client.disconnects == 1 && server.disconnects == 1);
    connect_pair();
    rig_inject((RigAddress){client.address.host, client.address.port},
               (RigAddress){server.address.host, server.address.port}, recording, recording_length);
    send_message(&client, 0, RELIABLE, 20, 2);
    run_for(100);
    CHECK_EQUAL(server.received, 2);
    CHECK_EQUAL(server.messages[1].id, 2);
}

SCENARIO(a_client_that_restarts_on_its_port_gets_a_second_slot, SIMULATED) {
    connect_pair_over(20);
    ENetAddress address = client.address;
    close_host(&client);
    adopt_host(&client, client.enet->host_create(&address, 1, 0, 0, 0));
    connect_pair();
    CHECK_EQUAL(server.peer->incomingPeerID, 1);
    check_pair_talks();
}

SCENARIO(a_server_holds_4095_peers, SIMULATED | HEAVY) {
    enum { PEERS = ENET_PROTOCOL_MAXIMUM_PEER_ID, CLIENTS = 15, EACH = PEERS / CLIENTS };
    open_host(&server, PEERS);
    Node *clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = add_node(client.enet, EACH);
        /* In thirds: more at once would overflow the server's socket. */
        for (size_t started = 1; started <= EACH; started++) {
            start_connect(clients[i], &server);
            if (started % (EACH / 3) == 0) {
                WAIT_FOR(server.connects == i * EACH + started);
            }
        }
    }
    CHECK_EQUAL(server.host->connectedPeers, PEERS);
    server.enet->host_broadcast(server.host, 0, make_packet(&server, RELIABLE, 10, 0));
    for (size_t i = 0; i < CLIENTS; i++) {
        WAIT_FOR(clients[i]->received == EACH);
    }
}
