/* What a stock peer needs from us: no more than its window, its memory and its socket can take. */
#include "../harness/scenario.h"

enum { BLOCK = ENET_PEER_RELIABLE_WINDOW_SIZE };

static uint16_t withheld;
static uint16_t highest_sent;

static bool withhold_and_note_highest(const Datagram *datagram) {
    for (size_t i = 0; i < datagram->count; i++) {
        const Command *command = &datagram->commands[i];
        bool is_data = command->type == SEND_RELIABLE || command->type == SEND_FRAGMENT;
        if (is_data && command->sequence > highest_sent) {
            highest_sent = command->sequence;
        }
    }
    return !carries(datagram, 0, withheld);
}

static void connect_patiently(void) {
    connect_pair_over(4);
    server.enet->peer_timeout(server.peer, 0, 60000, 60000);
}

/* The receiver cannot get past block 0, while empty packets take up no window of bytes. */
static void check_stays_within_seven_blocks(size_t already_queued) {
    enum { FOLLOWERS = 10 * BLOCK };
    watch_wire(withhold_and_note_highest);
    for (size_t i = 0; i < FOLLOWERS; i++) {
        send_message(&server, 0, RELIABLE, 0, 0);
        if (i % 256 == 0) {
            step();
        }
    }
    run_for(1000);
    CHECK_RANGE(highest_sent, withheld, 7 * BLOCK - 1);
    watch_wire(NULL);
    WAIT_FOR(client.received == already_queued + FOLLOWERS);
}

SCENARIO(we_send_no_further_than_six_blocks_past_a_hole, SIMULATED | HEAVY | OUR_SERVER) {
    connect_patiently();
    withheld = 1;
    send_message(&server, 0, RELIABLE, fragment_size(server.peer), 0);
    check_stays_within_seven_blocks(1);
}

SCENARIO(the_window_counts_from_the_start_of_an_unfinished_packet, SIMULATED | HEAVY | OUR_SERVER) {
    connect_patiently();
    send_series(&server, 0, RELIABLE, 0, BLOCK - 10);
    WAIT_FOR(client.received == BLOCK - 10);
    withheld = BLOCK + 10;
    send_message(&server, 0, RELIABLE, 30 * fragment_size(server.peer), 0);
    check_stays_within_seven_blocks(BLOCK - 10 + 1);
}

/* The receiver's last complete packet is still in block 0 when the hole opens block 1. */
SCENARIO(the_window_counts_from_the_packet_before_the_hole, SIMULATED | HEAVY | OUR_SERVER) {
    connect_patiently();
    send_series(&server, 0, RELIABLE, 0, BLOCK - 1);
    WAIT_FOR(client.received == BLOCK - 1);
    withheld = BLOCK;
    send_message(&server, 0, RELIABLE, fragment_size(server.peer), 0);
    check_stays_within_seven_blocks(BLOCK);
}

SCENARIO(less_than_32_mib_wait_behind_a_hole, SIMULATED | HEAVY | OUR_SERVER) {
    connect_patiently();
    for (uint8_t channel = 0; channel < 2; channel++) {
        send_message(&server, channel, RELIABLE, 1300, 0);
        for (uint32_t id = 1; id <= 17; id++) {
            send_message(&server, channel, RELIABLE, 2 * MIB, id);
        }
    }
    withhold(&server, 0, 1);
    for (int millisecond = 0; millisecond < 8000; millisecond++) {
        step();
        CHECK_RANGE(client.peer->totalWaitingData, 0, 32 * MIB - 1);
    }
    watch_wire(NULL);
    WAIT_FOR(client.received == 36);
}

static bool withhold_first_of_each_channel(const Datagram *datagram) {
    return !carries(datagram, 0, 1) && !carries(datagram, 1, 1) && !carries(datagram, 2, 1);
}

SCENARIO(whole_packets_are_budgeted_across_channels, SIMULATED | HEAVY | OUR_SERVER | STOCK_FAILS) {
    connect_patiently();
    watch_wire(withhold_first_of_each_channel);
    for (uint8_t channel = 0; channel < 3; channel++) {
        send_message(&server, channel, RELIABLE, 1300, 0);
        send_message(&server, channel, RELIABLE, 12 * MIB, 1);
    }
    for (int millisecond = 0; millisecond < 5000; millisecond++) {
        step();
        CHECK_RANGE(client.peer->totalWaitingData, 0, 32 * MIB - 1);
    }
    watch_wire(NULL);
    WAIT_FOR(client.received == 6);
}

static void check_bursts_fit(uint32_t frame, uint32_t round_trip, size_t length, size_t count) {
    during("frames of %u ms, %u ms away, %u bytes", (unsigned)frame, (unsigned)round_trip,
           (unsigned)length);
    connect_pair_over(round_trip);
    client.paused = true;
    send_series(&server, 0, RELIABLE, length, count);
    for (uint32_t began = now(); client.received < count;) {
        CHECK(now() - began < 60000);
        run_for(frame);
        RigSocketCounters socket = rig_socket_counters((int)client.host->socket);
        CHECK_EQUAL(socket.overflowed, 0);
        CHECK_RANGE(socket.waiting, 0, 255);
        service(&client);
    }
    close_all();
}

SCENARIO(bursts_fit_a_socket_that_is_read_once_a_frame, SIMULATED | HEAVY | OUR_SERVER) {
    check_bursts_fit(16, 2, 100000, 80);
    check_bursts_fit(50, 2, 100000, 40);
    check_bursts_fit(16, 50, 100000, 80);
    check_bursts_fit(50, 50, 100000, 80);
    check_bursts_fit(16, 2, 4, 100000);
}
