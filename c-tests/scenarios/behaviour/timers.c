/* Pings, timeouts, the round-trip estimate, and blocking service calls. */
#include "../harness/scenario.h"

static size_t pings;

static bool count_client_pings(const Datagram *datagram) {
    pings += is_from(datagram, &client) && find_command(datagram, PING) != NULL;
    return true;
}

static size_t pings_within(uint32_t milliseconds) {
    pings = 0;
    watch_wire(count_client_pings);
    run_for(milliseconds);
    return pings;
}

SCENARIO(an_idle_connection_pings_twice_a_second_and_lives, SIMULATED) {
    connect_pair_over(20);
    CHECK_RANGE(pings_within(40000), 72, 80);
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
}

SCENARIO(the_ping_interval_can_be_set_and_restored, SIMULATED) {
    connect_pair_over(20);
    client.enet->peer_ping_interval(client.peer, 2000);
    CHECK_RANGE(pings_within(10000), 4, 5);
    client.enet->peer_ping_interval(client.peer, 0);
    CHECK_EQUAL(client.peer->pingInterval, ENET_PEER_PING_INTERVAL);
}

SCENARIO(a_ping_on_request_leaves_at_once, SIMULATED) {
    connect_pair_over(20);
    client.enet->peer_ping_interval(client.peer, 60000);
    client.enet->peer_ping(client.peer);
    CHECK_EQUAL(pings_within(1), 1);
}

SCENARIO(acknowledged_traffic_replaces_pings, SIMULATED) {
    connect_pair_over(20);
    for (uint32_t id = 0; id < 30; id++) {
        send_message(&client, 0, RELIABLE, 20, id);
        CHECK_EQUAL(pings_within(100), 0);
    }
}

SCENARIO(the_round_trip_time_is_measured, SIMULATED) {
    const uint32_t round_trips[] = {10, 80, 400};
    for (size_t i = 0; i < COUNT(round_trips); i++) {
        connect_pair_over(round_trips[i]);
        CHECK_RANGE(client.peer->roundTripTime, round_trips[i], round_trips[i] + 3);
        CHECK_RANGE(server.peer->roundTripTime, round_trips[i], round_trips[i] + 3);
        close_all();
    }
}

SCENARIO(a_vanished_peer_times_out_with_no_data, ANYWHERE) {
    Fate fate;
    connect_pair();
    close_host(&client);
    server.enet->peer_timeout(server.peer, 1, 100, 200);
    track(send_message(&server, 0, RELIABLE, 20, 0), &fate);
    WAIT_FOR(server.disconnects == 1);
    CHECK_EQUAL(server.disconnect_data, 0);
    CHECK(fate.releases == 1 && !fate.marked_sent);
}

static uint32_t time_to_give_up(uint32_t limit, uint32_t minimum, uint32_t maximum) {
    close_all();
    connect_pair_over(20);
    client.enet->peer_timeout(client.peer, limit, minimum, maximum);
    close_host(&server);
    send_message(&client, 0, RELIABLE, 20, 0);
    uint32_t began = now();
    WAIT_FOR(client.disconnects == 1);
    return now() - began;
}

SCENARIO(no_timeout_comes_before_the_minimum, SIMULATED) {
    CHECK_RANGE(time_to_give_up(1, 2000, 30000), 1970, 4200);
    CHECK_RANGE(time_to_give_up(0, 12000, 0), 11970, 25000);
}

SCENARIO(the_maximum_ends_a_wait_that_the_limit_would_not, SIMULATED) {
    CHECK_RANGE(time_to_give_up(1000000, 1000, 3000), 2970, 6200);
}

SCENARIO(zeros_restore_the_default_timeouts, ONE_LIBRARY) {
    connect_pair();
    const ENetPeer *peer = client.peer;
    client.enet->peer_timeout(client.peer, 40, 6000, 40000);
    CHECK(peer->timeoutLimit == 40 && peer->timeoutMinimum == 6000 && peer->timeoutMaximum == 40000);
    client.enet->peer_timeout(client.peer, 0, 0, 0);
    CHECK(peer->timeoutLimit == 32 && peer->timeoutMinimum == 5000 && peer->timeoutMaximum == 30000);
}

SCENARIO(an_unanswered_connect_ends_in_a_disconnect_event, SIMULATED | ONE_LIBRARY) {
    open_pair();
    close_host(&server);
    start_connect(&client, &server);
    WAIT_FOR(client.disconnects == 1);
    CHECK_RANGE(now(), 30000, 31600);
    CHECK_EQUAL(client.connects, 0);
}

SCENARIO(an_abandoned_handshake_frees_its_slot_without_an_event, SIMULATED) {
    open_pair();
    start_connect(&client, &server);
    client.enet->host_flush(client.host);
    close_host(&client);
    step();
    CHECK_EQUAL(server.host->peers[0].state, ENET_PEER_STATE_ACKNOWLEDGING_CONNECT);
    WAIT_WITHIN(32000, server.host->peers[0].state == ENET_PEER_STATE_DISCONNECTED);
    CHECK_EQUAL(server.connects + server.disconnects, 0);
}

SCENARIO(an_unanswered_disconnect_still_ends_in_an_event, SIMULATED) {
    connect_pair_over(20);
    close_host(&server);
    client.enet->peer_disconnect(client.peer, 1);
    WAIT_WITHIN(12000, client.disconnects == 1);
}

SCENARIO(a_link_that_fails_one_way_ends_at_both_ends, SIMULATED) {
    connect_pair_over(20);
    set_links((RigConditions){.outage = 1}, (RigConditions){0});
    WAIT_WITHIN(12000, client.disconnects == 1 && server.disconnects == 1);
}

SCENARIO(a_blocking_call_lasts_its_timeout_through_pings, SIMULATED) {
    connect_pair_over(20);
    uint32_t began = now();
    CHECK_EQUAL(service_blocking(&server, 1700), 0);
    CHECK_RANGE(now() - began, 1699, 1702);
}

SCENARIO(a_negative_timeout_does_not_block, SIMULATED) {
    const int32_t timeouts[] = {-1, -16, -86399999};
    connect_pair_over(60);
    /* Its arrival would end a call that did block. */
    send_message(&client, 0, RELIABLE, 20, 0);
    uint32_t began = now();
    for (size_t i = 0; i < COUNT(timeouts); i++) {
        CHECK_EQUAL(service_blocking(&server, (uint32_t)timeouts[i]), 0);
    }
    CHECK_EQUAL(now(), began);
    CHECK_EQUAL(service_blocking(&server, (uint32_t)-86400000), 1);
}

SCENARIO(a_blocking_call_returns_when_a_packet_comes, SIMULATED) {
    connect_pair_over(60);
    send_message(&client, 0, RELIABLE, 20, 0);
    uint32_t began = now();
    CHECK_EQUAL(service_blocking(&server, 5000), 1);
    CHECK_RANGE(now() - began, 30, 32);
    CHECK_EQUAL(server.received, 1);
}

SCENARIO(a_call_without_an_event_clears_the_event, ONE_LIBRARY) {
    open_host(&server, 1);
    ENetEvent event;
    memset(&event, 0xAB, sizeof event);
    CHECK_EQUAL(server.enet->host_service(server.host, &event, 5), 0);
    CHECK(event.type == ENET_EVENT_TYPE_NONE && event.peer == NULL && event.packet == NULL);
    memset(&event, 0xAB, sizeof event);
    CHECK_EQUAL(server.enet->host_check_events(server.host, &event), 0);
    CHECK(event.type == ENET_EVENT_TYPE_NONE && event.peer == NULL && event.packet == NULL);
    CHECK_EQUAL(server.enet->host_check_events(server.host, NULL), -1);
}
