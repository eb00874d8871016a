/* Stock's faults: a throttle that closes on an idle link, and arithmetic. */
#include "../harness/scenario.h"

/* The client sends a packet a frame, and both ends service only then, half a frame apart. */
static void check_nothing_drops(uint32_t frame, uint32_t frames) {
    server.received = 0;
    for (uint32_t id = 0; id < frames; id++) {
        send_message(&client, 0, UNRELIABLE, 60, id);
        if (id % 3 == 0) {
            send_message(&client, 1, RELIABLE, 60, id);
        }
        service(&client);
        pass_time(frame / 2);
        service(&server);
        pass_time(frame / 2);
    }
    run_for(200);
    check_series(&server, 0, frames);
}

static void connect_with_default_throttle(uint32_t round_trip) {
    connect_pair_over(round_trip);
    client.peer->packetThrottleDeceleration = ENET_PEER_PACKET_THROTTLE_DECELERATION;
}

SCENARIO(a_change_of_frame_rate_drops_nothing, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    connect_with_default_throttle(2);
    check_nothing_drops(4, 3000);
    check_nothing_drops(16, 400);
    check_nothing_drops(50, 150);
    check_nothing_drops(8, 300);
}

SCENARIO(a_longer_route_without_loss_drops_nothing, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    connect_with_default_throttle(20);
    check_nothing_drops(16, 700);
    set_round_trip(160);
    check_nothing_drops(16, 400);
}

static size_t unreliable_on_the_wire;

static bool count_unreliable(const Datagram *datagram) {
    for (size_t i = 0; i < datagram->count; i++) {
        unreliable_on_the_wire += datagram->commands[i].type == SEND_UNRELIABLE;
    }
    return true;
}

SCENARIO(random_loss_and_jitter_do_not_close_the_throttle, SIMULATED | OUR_CLIENT) {
    connect_with_default_throttle(60);
    set_link((RigConditions){.delay = 30 * RIG_MS, .jitter = 12 * RIG_MS, .loss = 0.05});
    watch_wire(count_unreliable);
    for (uint32_t id = 0; id < 1000; id++) {
        send_message(&client, 0, UNRELIABLE, 60, id);
        send_message(&client, 1, RELIABLE, 60, id);
        run_for(16);
    }
    CHECK_EQUAL(unreliable_on_the_wire, 1000);
}

/* Sends 1 MB a second for three seconds. */
static void check_limit_drops_nothing(uint32_t server_incoming, uint32_t client_outgoing) {
    during("limits of %u and %u", (unsigned)server_incoming, (unsigned)client_outgoing);
    open_pair();
    server.enet->host_bandwidth_limit(server.host, server_incoming, 0);
    client.enet->host_bandwidth_limit(client.host, 0, client_outgoing);
    connect_pair_over(10);
    for (uint32_t id = 0; id < 3000; id++) {
        send_message(&client, 0, UNRELIABLE, 1000, id);
        step();
    }
    run_for(20);
    CHECK_EQUAL(server.received, 3000);
    close_all();
}

/* Each of these limits, times a second's milliseconds, is a little over a multiple of 2^32. */
SCENARIO(a_large_outgoing_limit_does_not_overflow, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    check_limit_drops_nothing(0, 4400000);
    check_limit_drops_nothing(0, 125000000);
    check_limit_drops_nothing(0, UINT32_MAX);
}

SCENARIO(a_large_incoming_limit_does_not_overflow, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    check_limit_drops_nothing(8700000, 20000000);
    check_limit_drops_nothing(43000000, UINT32_MAX);
}

static uint32_t estimate_after_change(uint32_t from, uint32_t to) {
    close_all();
    connect_pair_over(from);
    set_round_trip(to);
    for (uint32_t id = 0; id < 200; id++) {
        send_message(&client, 0, RELIABLE, 10, id);
        run_for(10);
    }
    return client.peer->roundTripTime;
}

SCENARIO(the_round_trip_time_comes_all_the_way_down, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    CHECK_RANGE(estimate_after_change(60, 0), 1, 2);
    CHECK_RANGE(estimate_after_change(200, 30), 30, 32);
}

SCENARIO(the_round_trip_time_goes_all_the_way_up, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    CHECK_RANGE(estimate_after_change(10, 16), 15, 18);
    CHECK_RANGE(estimate_after_change(20, 90), 89, 92);
}

static bool check_client_keeps_mtu(const Datagram *datagram) {
    CHECK(!is_from(datagram, &client) || datagram->length <= client.peer->mtu);
    return true;
}

SCENARIO(a_checksum_fits_within_the_mtu, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    const uint32_t modes[] = {RELIABLE, UNRELIABLE, UNSEQUENCED};
    open_pair();
    client.host->checksum = client.enet->crc32;
    server.host->checksum = server.enet->crc32;
    connect_pair();
    watch_wire(check_client_keeps_mtu);
    for (size_t mode = 0; mode < COUNT(modes); mode++) {
        for (size_t length = client.peer->mtu - 340; length < client.peer->mtu - 300; length++) {
            send_message(&client, 0, modes[mode], 300, 0);
            send_message(&client, 0, modes[mode], length, 0);
            step();
        }
    }
    WAIT_FOR(server.received == COUNT(modes) * 80);
}
