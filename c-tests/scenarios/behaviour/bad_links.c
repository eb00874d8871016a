/* What each delivery mode promises under loss, duplication, reordering and delay. */
#include "../harness/scenario.h"

enum { ROUNDS = 200, RELIABLE_CHANNEL = 0, MIXED_CHANNEL = 1, UNSEQUENCED_CHANNEL = 2 };

static void send_round(Node *node, uint32_t round) {
    send_message(node, RELIABLE_CHANNEL, RELIABLE, round % 10 == 0 ? 4000 : 60, round);
    send_message(node, MIXED_CHANNEL, round % 4 == 0 ? RELIABLE : UNRELIABLE_FRAGMENT,
                 round % 7 == 0 ? 3000 : 60, round);
    send_message(node, UNSEQUENCED_CHANNEL, UNSEQUENCED, 60, round);
}

static size_t reliably_received(const Node *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->received; i++) {
        count += node->messages[i].flags == RELIABLE;
    }
    return count;
}

static void check_promises(const Node *node, size_t least_unsequenced) {
    bool seen[ROUNDS] = {false};
    long newest = -1;
    check_series(node, RELIABLE_CHANNEL, ROUNDS);
    for (size_t i = 0; i < node->received; i++) {
        const Message *message = &node->messages[i];
        if (message->channel == MIXED_CHANNEL) {
            CHECK_RANGE(message->id, newest + 1, ROUNDS - 1);
            newest = (long)message->id;
        } else if (message->channel == UNSEQUENCED_CHANNEL) {
            CHECK(message->id < ROUNDS && !seen[message->id]);
            seen[message->id] = true;
        }
    }
    CHECK_RANGE(received_on(node, UNSEQUENCED_CHANNEL), least_unsequenced, ROUNDS);
}

static void play_over(RigConditions link, size_t least_unsequenced) {
    enum { RELIABLE_TOTAL = ROUNDS + ROUNDS / 4 };
    connect_pair_over((uint32_t)(2 * link.delay / RIG_MS));
    set_link(link);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        send_round(&client, round);
        send_round(&server, round);
        run_for(16);
    }
    WAIT_FOR(reliably_received(&server) >= RELIABLE_TOTAL);
    WAIT_FOR(reliably_received(&client) >= RELIABLE_TOTAL);
    run_for(1000);
    check_promises(&server, least_unsequenced);
    check_promises(&client, least_unsequenced);
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
}

SCENARIO(promises_hold_under_loss, SIMULATED) {
    play_over((RigConditions){.delay = 20 * RIG_MS, .loss = 0.15}, ROUNDS * 7 / 10);
}

SCENARIO(promises_hold_under_bursts_of_loss, SIMULATED) {
    play_over((RigConditions){.delay = 20 * RIG_MS, .loss = 0.05, .burst = 3}, ROUNDS * 7 / 10);
}

SCENARIO(promises_hold_under_duplication, SIMULATED) {
    play_over((RigConditions){.delay = 20 * RIG_MS, .duplicate = 0.5}, ROUNDS);
}

SCENARIO(promises_hold_under_reordering, SIMULATED) {
    play_over((RigConditions){.delay = 20 * RIG_MS, .reorder = 0.3, .reorder_by = 50 * RIG_MS}, ROUNDS);
}

SCENARIO(promises_hold_under_long_and_uneven_delay, SIMULATED) {
    play_over((RigConditions){.delay = 400 * RIG_MS, .jitter = 150 * RIG_MS}, ROUNDS);
}

static const RigConditions everything_at_once = {
    .delay = 50 * RIG_MS,
    .jitter = 20 * RIG_MS,
    .loss = 0.08,
    .duplicate = 0.1,
    .reorder = 0.1,
    .reorder_by = 40 * RIG_MS,
};

SCENARIO(promises_hold_under_every_fault_at_once, SIMULATED) {
    play_over(everything_at_once, ROUNDS * 7 / 10);
}

SCENARIO(promises_hold_under_every_fault_with_checksum_and_compression, SIMULATED) {
    open_pair();
    client.host->checksum = client.enet->crc32;
    server.host->checksum = server.enet->crc32;
    CHECK_EQUAL(client.enet->host_compress_with_range_coder(client.host), 0);
    CHECK_EQUAL(server.enet->host_compress_with_range_coder(server.host), 0);
    play_over(everything_at_once, ROUNDS * 7 / 10);
}

SCENARIO(a_large_packet_survives_every_fault, SIMULATED) {
    connect_pair_over(100);
    set_link(everything_at_once);
    send_message(&server, 0, RELIABLE, 500000, 0);
    WAIT_FOR(client.received == 1);
}

SCENARIO(a_download_gets_through_a_slow_link_with_a_short_queue, SIMULATED) {
    connect_pair_over(40);
    set_link((RigConditions){.delay = 20 * RIG_MS, .rate = 2000000, .queue = 16000});
    send_series(&server, 0, RELIABLE, 10000, 40);
    WAIT_FOR(client.received == 40);
    check_series(&client, 0, 40);
}

SCENARIO(lost_acknowledgements_cause_no_second_delivery, SIMULATED) {
    Fate fate;
    connect_pair_over(20);
    lose_next(&server, ACKNOWLEDGE, 3);
    track(send_message(&client, 0, RELIABLE, 3000, 0), &fate);
    WAIT_FOR(fate.releases == 1);
    CHECK_EQUAL(datagrams_lost, 3);
    CHECK_EQUAL(server.received, 1);
}
