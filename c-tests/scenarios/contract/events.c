/* What programs rely on: events, and what a peer looks like between them. */
#include "../harness/scenario.h"

static ENetEvent collect(Node *node) {
    ENetEvent event;
    CHECK(node->enet->host_check_events(node->host, &event) >= 0);
    return event;
}

static size_t shown_as_connected(const ENetHost *host) {
    size_t count = 0;
    for (size_t slot = 0; slot < host->peerCount; slot++) {
        count += host->peers[slot].state == ENET_PEER_STATE_CONNECTED;
    }
    return count;
}

SCENARIO(peers_of_one_batch_show_as_connected_one_event_at_a_time, ANYWHERE) {
    enum { CLIENTS = 5 };
    open_host(&server, CLIENTS);
    open_host(&client, CLIENTS);
    for (size_t i = 0; i < CLIENTS; i++) {
        start_connect(&client, &server);
    }
    for (size_t handed_out = 1; handed_out <= CLIENTS; handed_out++) {
        CHECK_EQUAL(next_event(&server).type, ENET_EVENT_TYPE_CONNECT);
        CHECK_EQUAL(shown_as_connected(server.host), handed_out);
        CHECK_EQUAL(server.host->connectedPeers, handed_out);
    }
}

SCENARIO(a_peer_gets_no_broadcast_before_its_connect_event, ANYWHERE) {
    open_pair();
    server.hoards_events = true;
    start_connect(&client, &server);
    WAIT_FOR(server.host->peers[0].state == ENET_PEER_STATE_CONNECTION_PENDING);
    CHECK_EQUAL(server.host->connectedPeers, 0);
    server.enet->host_broadcast(server.host, 0, make_packet(&server, RELIABLE, 10, 99));
    CHECK_EQUAL(collect(&server).type, ENET_EVENT_TYPE_CONNECT);
    server.enet->host_broadcast(server.host, 0, make_packet(&server, RELIABLE, 10, 0));
    WAIT_FOR(client.received == 1);
    check_series(&client, 0, 1);
}

SCENARIO(a_peer_that_the_program_has_dropped_delivers_nothing_more, ANYWHERE) {
    for (int way = 0; way < 3; way++) {
        during("way %d", way);
        connect_pair();
        send_series(&client, 0, RELIABLE, 500, 20);
        ENetEvent first = next_event(&server);
        record(&server, &first);
        if (way == 0) {
            server.enet->peer_reset(server.peer);
        } else if (way == 1) {
            server.enet->peer_disconnect(server.peer, 0);
        } else {
            server.enet->peer_disconnect_now(server.peer, 0);
        }
        CHECK(server.enet->peer_receive(server.peer, NULL) == NULL);
        server.paused = false;
        run_for(50);
        CHECK_EQUAL(server.received, 1);
        close_all();
    }
}

SCENARIO(a_slot_is_not_reused_before_its_disconnect_event, ANYWHERE) {
    connect_pair();
    server.hoards_events = true;
    client.enet->peer_disconnect(client.peer, 0);
    WAIT_FOR(client.disconnects == 1);
    start_connect(&client, &server);
    WAIT_FOR(client.connects == 2);
    CHECK_EQUAL(client.peer->outgoingPeerID, 1);
    ENetEvent event = collect(&server);
    CHECK(event.type == ENET_EVENT_TYPE_DISCONNECT && event.peer == &server.host->peers[0]);
}

SCENARIO(a_new_peer_takes_the_lowest_free_slot, ANYWHERE) {
    const size_t freed[] = {3, 1, 4};
    const size_t taken[] = {1, 3, 4, 6};
    open_host(&server, 8);
    open_host(&client, 8);
    for (size_t slot = 0; slot < 6; slot++) {
        CHECK_EQUAL(join(&client)->incomingPeerID, slot);
    }
    for (size_t i = 0; i < COUNT(freed); i++) {
        client.enet->peer_disconnect(&client.host->peers[freed[i]], 0);
        WAIT_FOR(server.disconnects == i + 1 && client.disconnects == i + 1);
    }
    for (size_t i = 0; i < COUNT(taken); i++) {
        CHECK_EQUAL(join(&client)->incomingPeerID, taken[i]);
        CHECK_EQUAL(client.peer->incomingPeerID, taken[i]);
    }
}

SCENARIO(data_and_address_survive_a_reset_and_data_a_connect, ANYWHERE) {
    int player;
    open_pair();
    client.host->peers[0].data = &player;
    server.host->peers[0].data = &player;
    connect_pair();
    CHECK(client.peer->data == &player && server.peer->data == &player);
    client.enet->peer_disconnect_now(client.peer, 0);
    WAIT_FOR(server.disconnects == 1);
    client.enet->peer_reset(client.peer);
    CHECK(client.peer->data == &player && server.peer->data == &player);
    CHECK(client.peer->address.host == server.address.host);
    CHECK(client.peer->address.port == server.address.port);
    CHECK(server.peer->address.host == client.address.host);
    CHECK(server.peer->address.port == client.address.port);
}

SCENARIO(peers_with_waiting_packets_take_turns, ANYWHERE) {
    enum { PEERS = 3, EACH = 4, LENGTH = 10 };
    open_host(&server, PEERS);
    open_host(&client, PEERS);
    for (size_t i = 0; i < PEERS; i++) {
        join(&client);
    }
    server.hoards_events = true;
    for (size_t i = 0; i < PEERS; i++) {
        client.peer = &client.host->peers[i];
        send_series(&client, 0, RELIABLE, LENGTH, EACH);
        WAIT_FOR(server.host->peers[i].totalWaitingData == EACH * LENGTH);
    }
    server.hoards_events = false;
    service(&server);
    CHECK_EQUAL(server.received, PEERS * EACH);
    for (size_t i = 0; i < PEERS * EACH; i++) {
        CHECK_EQUAL(server.messages[i].peer->incomingPeerID, i % PEERS);
        CHECK_EQUAL(server.messages[i].id, i / PEERS);
    }
}

SCENARIO(check_events_collects_what_a_null_event_left_and_reads_nothing, ANYWHERE) {
    connect_pair();
    server.hoards_events = true;
    send_message(&client, 2, RELIABLE, 10, 0);
    WAIT_FOR(server.peer->totalWaitingData == 10);
    send_message(&client, 2, RELIABLE, 10, 1);
    client.enet->host_flush(client.host);
    ENetEvent event = collect(&server);
    record(&server, &event);
    check_series(&server, 2, 1);
    CHECK_EQUAL(collect(&server).type, ENET_EVENT_TYPE_NONE);
}

SCENARIO(peer_receive_collects_what_a_null_event_left, ANYWHERE) {
    connect_pair();
    server.hoards_events = true;
    send_message(&client, 3, RELIABLE, 10, 0);
    send_message(&client, 3, RELIABLE, 10, 1);
    WAIT_FOR(server.peer->totalWaitingData == 20);
    uint8_t channel = 0;
    ENetPacket *packets[] = {server.enet->peer_receive(server.peer, &channel),
                             server.enet->peer_receive(server.peer, NULL)};
    CHECK_EQUAL(channel, 3);
    for (size_t i = 0; i < COUNT(packets); i++) {
        CHECK_EQUAL(check_payload(packets[i]->data, 10), i);
        CHECK_EQUAL(packets[i]->referenceCount, 0);
        server.enet->packet_destroy(packets[i]);
    }
    CHECK(server.enet->peer_receive(server.peer, &channel) == NULL);
    CHECK_EQUAL(collect(&server).type, ENET_EVENT_TYPE_NONE);
}

/* `service` fails the run on any -1. */
SCENARIO(junk_and_closed_ports_are_no_service_error, ANYWHERE) {
    static Script stranger;
    uint8_t junk[300];
    open_pair();
    Node *vanishing = add_node(client.enet, 1);
    ENetPeer *vanished = join(vanishing);
    close_host(vanishing);
    connect_pair();
    script_open(&stranger, &server);
    for (uint32_t length = 1; length <= sizeof junk; length++) {
        fill_payload(junk, length, length * 0x9E3779B9u);
        script_send_bytes(&stranger, junk, length);
        server.enet->peer_ping(vanished);
        step();
    }
    check_pair_talks();
    CHECK(server.connects == 2 && server.received == 1);
}

SCENARIO(a_broken_socket_is_a_service_error, LOOPBACK | ONE_LIBRARY) {
    ENetEvent event;
    open_host(&server, 1);
    server.enet->socket_destroy(server.host->socket);
    CHECK_EQUAL(server.enet->host_service(server.host, &event, 0), -1);
    CHECK_EQUAL(server.enet->host_service(server.host, &event, 10), -1);
}
