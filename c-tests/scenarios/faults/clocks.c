/* Stock's faults: timers while blocked, and steps of the wall clock. */
#include "../harness/scenario.h"

/* Leaves only the client's own timers to wake it. */
static void connect_to_quiet_server(uint32_t round_trip) {
    connect_pair_over(round_trip);
    server.enet->peer_ping_interval(server.peer, 600000);
    run_for(round_trip + 10);
}

SCENARIO(a_blocked_call_resends, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    connect_to_quiet_server(30);
    lose_next(&client, SEND_RELIABLE, 2);
    send_message(&client, 0, RELIABLE, 300, 0);
    CHECK_EQUAL(service_blocking(&client, 400), 0);
    CHECK_EQUAL(server.received, 1);
}

SCENARIO(a_blocked_call_pings, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    connect_to_quiet_server(30);
    uint32_t before = client.host->totalSentPackets;
    CHECK_EQUAL(service_blocking(&client, 10000), 0);
    CHECK_RANGE(client.host->totalSentPackets - before, 17, 21);
}

SCENARIO(a_blocked_call_retries_a_connect, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    open_pair();
    lose_next(&client, CONNECT, 2);
    start_connect(&client, &server);
    CHECK_EQUAL(service_blocking(&client, 5000), 1);
    CHECK_EQUAL(client.connects, 1);
    CHECK_RANGE(now(), 500, 1600);
}

/* Stock resends once a call, so a wait alone never brings its timeout closer. Only the maximum ends it. */
SCENARIO(a_blocked_call_reports_a_dead_peer, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    connect_to_quiet_server(30);
    close_host(&server);
    uint32_t began = now();
    CHECK_EQUAL(service_blocking(&client, 100000), 1);
    CHECK_EQUAL(client.disconnects, 1);
    CHECK_RANGE(now() - began, 30000, 30600);
}

SCENARIO(a_blocked_call_announces_a_new_bandwidth_limit, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    connect_to_quiet_server(30);
    client.enet->peer_ping_interval(client.peer, 600000);
    run_for(50);
    client.enet->host_bandwidth_limit(client.host, 0, 123456);
    CHECK_EQUAL(service_blocking(&client, 1200), 0);
    CHECK_EQUAL(server.peer->outgoingBandwidth, 123456);
}

/* A stock client would see the step too, so a script stands in for it. */
static void check_wall_clock_step(int64_t seconds) {
    static Script script;
    open_host(&server, 1);
    script_connect(&script);
    send_message(&server, 0, RELIABLE, 100, 0);
    script_await(&script, SEND_RELIABLE);
    uint32_t before = server.enet->time_get();
    uint32_t began = now();
    rig_step_wall_clock(seconds * (int64_t)RIG_SECOND);
    run_for(100);
    CHECK_EQUAL(server.disconnects, 0);
    script_add_acknowledgement(&script, script_await(&script, SEND_RELIABLE));
    script_flush(&script);
    WAIT_WITHIN(10, server.peer->reliableDataInTransit == 0);
    CHECK_EQUAL(server.enet->time_get() - before, now() - began);
}

SCENARIO(a_step_forward_of_the_wall_clock_changes_nothing, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    check_wall_clock_step(3600);
}

SCENARIO(a_step_back_of_the_wall_clock_changes_nothing, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    check_wall_clock_step(-45);
}

static void step_back_once(void *context) {
    bool *stepped = context;
    if (!*stepped) {
        *stepped = true;
        rig_step_wall_clock(-20 * (int64_t)RIG_SECOND);
        ENetAddress to = server.address;
        rig_inject((RigAddress){to.host, 9}, (RigAddress){to.host, to.port}, "?", 1);
    }
}

SCENARIO(a_step_of_the_wall_clock_does_not_stretch_a_wait, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    bool stepped = false;
    open_host(&server, 1);
    rig_on_wait(step_back_once, &stepped, 100 * RIG_MS);
    CHECK_EQUAL(server.enet->host_service(server.host, NULL, 500), 0);
    CHECK(stepped);
    CHECK_RANGE(now(), 499, 502);
}
