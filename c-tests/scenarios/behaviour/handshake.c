/* Making a connection, and what the two ends agree on. */
#include "../harness/scenario.h"

static void connect_with(size_t channels, uint32_t data) {
    open_pair();
    client.peer = client.enet->host_connect(client.host, &server.address, channels, data);
    CHECK(client.peer != NULL);
    WAIT_FOR(client.connects == 1 && server.connects == 1);
}

SCENARIO(the_server_alone_gets_the_connect_data, ANYWHERE) {
    connect_with(2, 0xFEDCBA98);
    CHECK_EQUAL(server.connect_data, 0xFEDCBA98);
    CHECK_EQUAL(client.connect_data, 0);
}

SCENARIO(a_handshake_passes_through_its_states, ANYWHERE) {
    open_pair();
    ENetPeer *calling = start_connect(&client, &server);
    ENetPeer *called = &server.host->peers[0];
    CHECK_EQUAL(calling->state, ENET_PEER_STATE_CONNECTING);
    client.enet->host_flush(client.host);
    client.paused = true;
    WAIT_FOR(called->state != ENET_PEER_STATE_DISCONNECTED);
    CHECK_EQUAL(called->state, ENET_PEER_STATE_ACKNOWLEDGING_CONNECT);
    client.paused = false;
    WAIT_FOR(server.connects == 1);
    CHECK_EQUAL(calling->state, ENET_PEER_STATE_CONNECTED);
    CHECK_EQUAL(called->state, ENET_PEER_STATE_CONNECTED);
}

SCENARIO(both_ends_agree_on_ids_sessions_and_addresses, ANYWHERE) {
    open_pair();
    join(add_node(client.enet, 1));
    join(&client);
    CHECK_EQUAL(server.peer->incomingPeerID, 1);
    CHECK_EQUAL(client.peer->outgoingPeerID, 1);
    /* Ours gives a random ID on the first call from a slot. */
    CHECK_RANGE(server.peer->outgoingPeerID, 0, client.enet->is_ours ? ENET_PROTOCOL_MAXIMUM_PEER_ID - 1 : 0);
    CHECK_EQUAL(client.peer->connectID, server.peer->connectID);
    CHECK_EQUAL(client.peer->outgoingSessionID, server.peer->incomingSessionID);
    CHECK_EQUAL(client.peer->incomingSessionID, server.peer->outgoingSessionID);
    CHECK_EQUAL(server.peer->address.host, client.address.host);
    CHECK_EQUAL(server.peer->address.port, client.address.port);
}

SCENARIO(the_channel_count_is_the_request_within_the_limits, ANYWHERE) {
    const struct {
        size_t request, limit, agreed;
    } cases[] = {{3, 8, 3}, {8, 3, 3}, {0, 8, 1}, {255, 0, 255}, {1000, 1000, 255}, {255, 1, 1}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        during("case %u", (unsigned)i);
        ENetAddress address = loopback(ENET_PORT_ANY);
        adopt_host(&server, server.enet->host_create(&address, 1, cases[i].limit, 0, 0));
        connect_with(cases[i].request, 0);
        CHECK_EQUAL(client.peer->channelCount, cases[i].agreed);
        CHECK_EQUAL(server.peer->channelCount, cases[i].agreed);
        close_all();
    }
}

SCENARIO(a_new_channel_limit_binds_later_connections_only, ANYWHERE) {
    connect_pair();
    ENetPeer *earlier = server.peer;
    server.enet->host_channel_limit(server.host, 2);
    CHECK_EQUAL(join(add_node(client.enet, 1))->channelCount, 2);
    CHECK_EQUAL(earlier->channelCount, DEFAULT_CHANNELS);
    server.enet->host_channel_limit(server.host, 0);
    CHECK_EQUAL(server.host->channelLimit, 255);
}

SCENARIO(the_handshake_carries_bandwidths_and_sets_the_windows, ANYWHERE) {
    ENetAddress address = loopback(ENET_PORT_ANY);
    adopt_host(&server, server.enet->host_create(&address, 1, 0, 200000, 700000));
    adopt_host(&client, client.enet->host_create(&address, 1, 0, 330000, 900000));
    start_connect(&client, &server);
    CHECK_EQUAL(next_event(&client).type, ENET_EVENT_TYPE_CONNECT);
    const ENetPeer *called = &server.host->peers[0];
    CHECK_EQUAL(client.peer->incomingBandwidth, 200000);
    CHECK_EQUAL(client.peer->outgoingBandwidth, 700000);
    CHECK_EQUAL(called->incomingBandwidth, 330000);
    CHECK_EQUAL(called->outgoingBandwidth, 900000);
    /* 4 KiB for each whole 64 KiB a second of the narrower end. */
    CHECK_EQUAL(client.peer->windowSize, 3 * 4096);
    CHECK_EQUAL(called->windowSize, 5 * 4096);
}

SCENARIO(an_unbound_client_connects, SIMULATED) {
    adopt_host(&client, client.enet->host_create(NULL, 1, 0, 0, 0));
    CHECK_EQUAL(client.host->address.port, 0);
    connect_pair();
    check_pair_talks();
}

SCENARIO(two_hosts_can_call_each_other_at_once, ANYWHERE) {
    open_host(&server, 2);
    open_host(&client, 2);
    start_connect(&client, &server);
    start_connect(&server, &client);
    WAIT_FOR(client.connects == 2 && server.connects == 2);
    server.enet->host_broadcast(server.host, 0, make_packet(&server, RELIABLE, 10, 0));
    WAIT_FOR(client.received == 2);
    CHECK(client.messages[0].peer != client.messages[1].peer);
}

SCENARIO(a_host_can_connect_to_itself, ONE_LIBRARY) {
    open_host(&server, 2);
    start_connect(&server, &server);
    WAIT_FOR(server.connects == 2);
    server.peer = &server.host->peers[0];
    send_message(&server, 0, RELIABLE, 10, 0);
    WAIT_FOR(server.received == 1);
    CHECK(server.messages[0].peer == &server.host->peers[1]);
}

SCENARIO(a_handshake_survives_the_loss_of_any_step, SIMULATED) {
    const struct {
        const Node *sender;
        int type;
    } steps[] = {{&client, CONNECT}, {&server, VERIFY_CONNECT}, {&client, ACKNOWLEDGE}};
    for (size_t i = 0; i < COUNT(steps); i++) {
        during("the loss of step %u", (unsigned)i);
        open_pair();
        lose_next(steps[i].sender, steps[i].type, 2);
        connect_pair();
        CHECK_EQUAL(datagrams_lost, 2);
        check_pair_talks();
        CHECK_EQUAL(server.host->connectedPeers, 1);
        close_all();
    }
}

SCENARIO(a_repeated_request_takes_one_slot, SIMULATED) {
    open_pair();
    set_link((RigConditions){.delay = 700 * RIG_MS, .duplicate = 1});
    connect_pair();
    run_for(3000);
    CHECK_EQUAL(server.connects, 1);
    CHECK_EQUAL(server.host->peers[1].state, ENET_PEER_STATE_DISCONNECTED);
}

SCENARIO(data_sent_on_the_connect_event_outlives_a_lost_confirmation, SIMULATED) {
    open_pair();
    lose_next(&client, ACKNOWLEDGE, 1);
    start_connect(&client, &server);
    ENetEvent event = next_event(&client);
    record(&client, &event);
    send_series(&client, 0, RELIABLE, 1000, 5);
    client.paused = false;
    WAIT_FOR(server.received == 5);
    CHECK_EQUAL(server.connects, 1);
    check_series(&server, 0, 5);
}

SCENARIO(a_client_keeps_calling_until_the_server_starts, SIMULATED) {
    open_pair();
    ENetAddress address = server.address;
    close_host(&server);
    start_connect(&client, &server);
    run_for(2000);
    adopt_host(&server, server.enet->host_create(&address, 1, 0, 0, 0));
    WAIT_WITHIN(2000, client.connects == 1 && server.connects == 1);
}
