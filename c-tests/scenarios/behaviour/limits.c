/* Limits on size, waiting data and bandwidth, and the throttle. */
#include "../harness/scenario.h"

SCENARIO(a_packet_over_32_mib_is_refused, ONE_LIBRARY) {
    static uint8_t never_read;
    connect_pair();
    ENetPacket *packet = client.enet->packet_create(&never_read, 32 * MIB + 1,
                                                    RELIABLE | ENET_PACKET_FLAG_NO_ALLOCATE);
    CHECK_EQUAL(client.enet->peer_send(client.peer, 0, packet), -1);
    CHECK_EQUAL(packet->referenceCount, 0);
    client.enet->packet_destroy(packet);
}

SCENARIO(a_senders_size_limit_is_exact, ANYWHERE) {
    connect_pair();
    client.host->maximumPacketSize = 5000;
    ENetPacket *packet = make_packet(&client, RELIABLE, 5001, 0);
    CHECK_EQUAL(client.enet->peer_send(client.peer, 0, packet), -1);
    client.enet->packet_destroy(packet);
    send_message(&client, 0, RELIABLE, 5000, 0);
    WAIT_FOR(server.received == 1);
}

SCENARIO(a_receivers_size_limit_is_exact, SIMULATED) {
    const size_t limits[] = {500, 5000};
    for (size_t i = 0; i < COUNT(limits); i++) {
        connect_pair_over(20);
        server.host->maximumPacketSize = limits[i];
        send_message(&client, 0, RELIABLE, limits[i], 0);
        WAIT_FOR(server.received == 1);
        send_message(&client, 1, UNRELIABLE_FRAGMENT, limits[i] + 1, 0);
        step();
        send_message(&client, 2, RELIABLE, limits[i] + 1, 0);
        run_for(1000);
        CHECK_EQUAL(server.received, 1);
        close_all();
    }
}

SCENARIO(uncollected_packets_stop_at_the_waiting_limit_and_none_is_lost, SIMULATED) {
    connect_pair_over(20);
    server.host->maximumWaitingData = 20000;
    server.hoards_events = true;
    send_series(&client, 0, RELIABLE, 1000, 35);
    run_for(1000);
    CHECK_RANGE(server.peer->totalWaitingData, 20000, 21000);
    server.hoards_events = false;
    WAIT_FOR(server.received == 35);
    check_series(&server, 0, 35);
    CHECK_EQUAL(server.peer->totalWaitingData, 0);
}

SCENARIO(packets_over_the_waiting_limit_arrive_on_several_channels, SIMULATED) {
    connect_pair_over(20);
    server.host->maximumWaitingData = 100000;
    for (uint8_t channel = 0; channel < 3; channel++) {
        send_message(&client, channel, RELIABLE, 400000, 0);
    }
    for (uint32_t id = 0; id < 100; id++) {
        send_message(&client, 3, RELIABLE, 200, id);
        run_for(10);
    }
    WAIT_WITHIN(10000, server.received == 103);
}

SCENARIO(duplicate_peers_limits_the_connections_of_one_address, ANYWHERE) {
    open_pair();
    server.host->duplicatePeers = 2;
    join(add_node(client.enet, 1));
    join(add_node(client.enet, 1));
    start_connect(&client, &server);
    run_for(100);
    CHECK_EQUAL(server.host->peers[2].state, ENET_PEER_STATE_DISCONNECTED);
    server.enet->peer_reset(server.peer);
    WAIT_FOR(client.connects == 1);
}

SCENARIO(duplicate_peers_leaves_other_addresses_alone, SIMULATED) {
    open_host(&server, 2);
    server.host->duplicatePeers = 1;
    join(add_node(client.enet, 1));
    ENetAddress elsewhere = {htonl(0x7F000009), ENET_PORT_ANY};
    adopt_host(&client, client.enet->host_create(&elsewhere, 1, 0, 0, 0));
    CHECK_EQUAL(join(&client)->address.host, elsewhere.host);
}

SCENARIO(a_new_bandwidth_limit_reaches_the_remote, SIMULATED) {
    connect_pair_over(20);
    /* A host grants a remote no more than the remote has said that it can send. */
    client.enet->host_bandwidth_limit(client.host, 0, 500000);
    settle();
    server.enet->host_bandwidth_limit(server.host, 140000, 300000);
    settle();
    CHECK_EQUAL(client.peer->incomingBandwidth, 140000);
    CHECK_EQUAL(client.peer->outgoingBandwidth, 300000);
    CHECK_EQUAL(client.peer->windowSize, 2 * 4096);
    CHECK_EQUAL(client.host->bandwidthLimitedPeers, 1);
    server.enet->host_bandwidth_limit(server.host, 0, 0);
    settle();
    CHECK_EQUAL(client.peer->incomingBandwidth, 0);
    CHECK_EQUAL(client.host->bandwidthLimitedPeers, 0);
}

SCENARIO(a_servers_incoming_bandwidth_is_shared_among_its_clients, SIMULATED) {
    ENetAddress address = loopback(ENET_PORT_ANY);
    adopt_host(&server, server.enet->host_create(&address, 3, 0, 100000, 0));
    Node *clients[] = {add_node(client.enet, 1), add_node(client.enet, 1), add_node(client.enet, 1)};
    const uint32_t can_send[] = {10000, 900000, 900000};
    const uint32_t granted[] = {10000, 45000, 45000};
    for (size_t i = 0; i < COUNT(clients); i++) {
        client.enet->host_bandwidth_limit(clients[i]->host, 0, can_send[i]);
        join(clients[i]);
    }
    settle();
    for (size_t i = 0; i < COUNT(clients); i++) {
        CHECK_EQUAL(clients[i]->peer->incomingBandwidth, granted[i]);
    }
}

SCENARIO(throttle_settings_reach_the_remote, ANYWHERE) {
    connect_pair();
    client.enet->peer_throttle_configure(client.peer, 1234, 5, 6);
    CHECK_EQUAL(client.peer->packetThrottleInterval, 1234);
    WAIT_FOR(server.peer->packetThrottleInterval == 1234);
    CHECK_EQUAL(server.peer->packetThrottleAcceleration, 5);
    CHECK_EQUAL(server.peer->packetThrottleDeceleration, 6);
}

/* Offers three times what the link carries, and returns the lowest throttle seen. */
static uint32_t lowest_throttle_under_congestion(uint32_t deceleration) {
    uint32_t lowest = ENET_PEER_PACKET_THROTTLE_SCALE;
    connect_pair_over(40);
    client.enet->peer_throttle_configure(client.peer, 5000, 2, deceleration);
    set_link((RigConditions){.delay = 20 * RIG_MS, .rate = 1000000, .queue = 20000});
    for (uint32_t frame = 0; frame < 200; frame++) {
        send_message(&client, 0, RELIABLE, 20, frame);
        send_series(&client, 1, UNRELIABLE, 1200, 6);
        run_for(20);
        if (client.peer->packetThrottle < lowest) {
            lowest = client.peer->packetThrottle;
        }
    }
    return lowest;
}

SCENARIO(congestion_closes_the_throttle_and_calm_opens_it, SIMULATED) {
    CHECK_RANGE(lowest_throttle_under_congestion(2), 0, 20);
    WAIT_WITHIN(20000, client.peer->packetThrottle == ENET_PEER_PACKET_THROTTLE_SCALE);
}

SCENARIO(a_deceleration_of_zero_keeps_the_throttle_open, SIMULATED) {
    CHECK_EQUAL(lowest_throttle_under_congestion(0), ENET_PEER_PACKET_THROTTLE_SCALE);
}

SCENARIO(the_throttle_drops_fragmented_packets_whole, SIMULATED) {
    connect_pair_over(20);
    prove_full_mtu();
    client.peer->packetThrottleAcceleration = 0;
    client.peer->packetThrottle = 15;
    uint32_t before = client.host->totalSentData;
    for (uint32_t id = 0; id < 64; id++) {
        send_message(&client, 0, UNRELIABLE_FRAGMENT, 4000, id);
        step();
    }
    run_for(50);
    CHECK_RANGE(server.received, 30, 34);
    CHECK_RANGE(client.host->totalSentData - before, server.received * 4000, server.received * 4200);
}
