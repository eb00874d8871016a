/* Each counter that wraps. */
#include "../harness/scenario.h"

enum { PAST_16_BITS = 70000 };

/* In batches that neither end's socket overflows on. */
static void stream(uint32_t flags, size_t length, uint32_t count, uint32_t batch) {
    for (uint32_t id = 0; id < count; id++) {
        send_message(&client, 0, flags, length, id);
        if (id % batch == batch - 1) {
            WAIT_FOR(server.received == id + 1);
        }
    }
    WAIT_FOR(server.received == count);
    check_series(&server, 0, count);
}

SCENARIO(reliable_numbers_wrap, HEAVY) {
    connect_pair();
    stream(RELIABLE, 8, 2 * PAST_16_BITS, 1000);
}

SCENARIO(reliable_numbers_wrap_under_loss_and_reordering, SIMULATED | HEAVY) {
    connect_pair_over(20);
    set_link((RigConditions){.delay = 10 * RIG_MS, .loss = 0.03, .reorder = 0.05});
    stream(RELIABLE, 8, PAST_16_BITS, 3500);
}

SCENARIO(a_packets_fragments_can_straddle_the_wrap, HEAVY) {
    connect_pair();
    stream(RELIABLE, 8, 65530, 1000);
    send_message(&client, 0, RELIABLE, 20000, 65530);
    send_message(&client, 0, UNRELIABLE_FRAGMENT, 5000, 65531);
    send_message(&client, 0, RELIABLE, 8, 65532);
    WAIT_FOR(server.received == 65533);
    check_series(&server, 0, 65533);
}

SCENARIO(unreliable_numbers_start_again_after_one_reliable_packet, SIMULATED | HEAVY) {
    connect_pair();
    stream(UNRELIABLE, 8, PAST_16_BITS, 1000);
    for (size_t i = 0; i < PAST_16_BITS; i++) {
        CHECK_EQUAL(server.messages[i].flags, i == 0xFFFF ? RELIABLE : UNRELIABLE);
    }
}

SCENARIO(unreliable_fragments_turn_reliable_when_their_numbers_run_out, SIMULATED | HEAVY) {
    connect_pair();
    stream(UNRELIABLE, 8, 0xFFFE, 1000);
    const uint32_t travelled[] = {UNRELIABLE_FRAGMENT, RELIABLE, UNRELIABLE_FRAGMENT};
    for (uint32_t i = 0; i < COUNT(travelled); i++) {
        send_message(&client, 0, UNRELIABLE_FRAGMENT, 5000, i);
        WAIT_FOR(server.received == 0xFFFF + i);
        CHECK_EQUAL(server.messages[0xFFFE + i].flags, travelled[i]);
    }
}

SCENARIO(unsequenced_numbers_wrap, SIMULATED | HEAVY) {
    connect_pair();
    stream(UNSEQUENCED, 8, 2 * PAST_16_BITS, 1000);
}

SCENARIO(control_numbers_wrap, SIMULATED | HEAVY) {
    connect_pair();
    for (uint32_t ping = 0; ping < PAST_16_BITS; ping++) {
        client.enet->peer_ping(client.peer);
        if (ping % 20 == 0) {
            step();
        }
    }
    client.enet->peer_throttle_configure(client.peer, 1234, 5, 6);
    WAIT_FOR(server.peer->packetThrottleInterval == 1234);
    client.enet->peer_disconnect(client.peer, 7);
    WAIT_WITHIN(100, client.disconnects == 1 && server.disconnects == 1);
}

/* Sends for a while with some loss, and checks that no timer and no estimate jumps. */
static void check_steady_traffic(uint32_t messages, uint32_t interval) {
    set_link((RigConditions){.delay = 20 * RIG_MS, .loss = 0.02});
    for (uint32_t id = 0; id < messages; id++) {
        send_message(&client, 0, RELIABLE, 50, id);
        run_for(interval);
        CHECK_RANGE(client.peer->roundTripTime, 38, 50);
        CHECK_RANGE(server.peer->roundTripTime, 38, 50);
    }
    WAIT_WITHIN(2000, server.received == messages);
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
}

SCENARIO(the_16_bit_time_stamp_wraps, SIMULATED | HEAVY) {
    connect_pair_over(40);
    check_steady_traffic(PAST_16_BITS / 20, 20);
}

SCENARIO(the_32_bit_clock_wraps, SIMULATED) {
    rig_reset_near_wrap(1, 5 * RIG_SECOND);
    client.enet->time_set(0u - 5000);
    server.enet->time_set(0u - 5000);
    connect_pair_over(40);
    CHECK(client.enet->time_get() > 0u - 5000);
    check_steady_traffic(300, 20);
    CHECK_RANGE(client.enet->time_get(), 1000, 10000);
}

SCENARIO(a_blocking_call_keeps_its_timeout_across_the_clocks_wrap, SIMULATED | ONE_LIBRARY) {
    rig_reset_near_wrap(1, 100 * RIG_MS);
    server.enet->time_set(0u - 100);
    open_host(&server, 1);
    CHECK_EQUAL(service_blocking(&server, 300), 0);
    CHECK_RANGE(now(), 299, 302);
}
