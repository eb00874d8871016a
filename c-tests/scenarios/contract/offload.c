/* What programs rely on: where single datagrams pass, bursts do too, though segmented sends or
 * merged reads vanish without an error. Stock uses neither. */
#include "../harness/scenario.h"

enum { FRAME_MS = 16, FRAMES_PER_SECOND = 1000 / FRAME_MS, BURST = 5, PACKET_SIZE = 1200 };

/* Sends a burst of unreliable packets in each frame, and returns the percentage that arrives. */
static size_t stream_for(size_t frames) {
    size_t before = received_on(&server, 1);
    for (size_t frame = 0; frame < frames; frame++) {
        send_series(&client, 1, frame % 2 ? UNRELIABLE : UNSEQUENCED, PACKET_SIZE, BURST);
        idle_for(FRAME_MS);
    }
    idle_for(100);
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
    return 100 * (received_on(&server, 1) - before) / (frames * BURST);
}

static void transfer_within(uint32_t milliseconds) {
    size_t before = server.received;
    send_series(&client, 0, RELIABLE, 50000, 12);
    WAIT_WITHIN(milliseconds, server.received == before + 12);
}

static void check_fault_from_the_start(void (*lose)(int)) {
    const uint32_t round_trips[] = {2, 50, 240};
    lose(1);
    for (size_t i = 0; i < COUNT(round_trips); i++) {
        during("%u ms away", round_trips[i]);
        open_pair();
        set_round_trip(round_trips[i]);
        connect_pair();
        size_t frames = 2 * FRAMES_PER_SECOND;
        stream_for(frames);
        idle_for(round_trips[i]);
        CHECK_RANGE(100 * server.received / (frames * BURST), 95, 100);
        /* A fault that has been seen must not cost the same again and again. */
        CHECK_RANGE(stream_for(20 * FRAMES_PER_SECOND), 98, 100);
        close_all();

        connect_pair_over(round_trips[i]);
        transfer_within(1000 + 15 * round_trips[i]);
        close_all();
    }
}

static void check_fault_that_begins_later(void (*lose)(int)) {
    for (int reliable = 0; reliable <= 1; reliable++) {
        during("%s traffic", reliable ? "reliable" : "only unreliable");
        lose(0);
        connect_pair_over(40);
        transfer_within(2000);
        CHECK_EQUAL(stream_for(3 * FRAMES_PER_SECOND), 100);
        lose(1);
        if (reliable) {
            transfer_within(4000);
        } else {
            /* Two seconds to notice. */
            CHECK_RANGE(stream_for(5 * FRAMES_PER_SECOND), 60, 100);
        }
        CHECK_RANGE(stream_for(15 * FRAMES_PER_SECOND), 97, 100);
        close_all();
    }
}

SCENARIO(bursts_arrive_where_segmented_sends_vanish, SIMULATED | HEAVY) {
    check_fault_from_the_start(rig_lose_segmented);
}

SCENARIO(bursts_arrive_where_merged_reads_vanish, SIMULATED | HEAVY) {
    check_fault_from_the_start(rig_lose_merged);
}

SCENARIO(bursts_arrive_once_segmented_sends_begin_to_vanish, SIMULATED | HEAVY) {
    check_fault_that_begins_later(rig_lose_segmented);
}

SCENARIO(bursts_arrive_once_merged_reads_begin_to_vanish, SIMULATED | HEAVY) {
    check_fault_that_begins_later(rig_lose_merged);
}

static bool offload_is_wanted(void) {
    const char *setting = getenv("ENET_OFFLOAD");
    return setting == NULL || strcmp(setting, "0") != 0;
}

/* Ordinary loss is no reason to give it up. */
static void check_offload_is_used(bool reliable, double loss) {
    enum { FRAMES = 10 * FRAMES_PER_SECOND };
    during("reliable %d, %.0f%% loss", reliable, 100 * loss);
    connect_pair_over(30);
    set_link((RigConditions){.delay = 15 * RIG_MS, .loss = loss});
    RigOffloadCounters before = rig_offload_counters();
    for (size_t frame = 0; frame < FRAMES; frame++) {
        send_series(&client, 1, reliable ? RELIABLE : UNRELIABLE, PACKET_SIZE, BURST);
        idle_for(FRAME_MS);
    }
    size_t segmented = rig_offload_counters().segmented - before.segmented;
    size_t merged = rig_offload_counters().merged - before.merged;
    if (offload_is_wanted()) {
        CHECK(!client.enet->is_ours || segmented >= FRAMES * BURST * 3 / 4);
        CHECK(!server.enet->is_ours || merged >= FRAMES * BURST / 2);
    } else {
        CHECK_EQUAL(segmented + merged, 0);
    }
    close_all();
}

SCENARIO(offload_is_used_on_a_sound_path, SIMULATED | HEAVY) {
    for (int reliable = 0; reliable <= 1; reliable++) {
        check_offload_is_used(reliable, 0);
        check_offload_is_used(reliable, 0.02);
    }
}

/* c-tests/tests/scenarios.rs also runs this one behind a firewall. */
SCENARIO(bursts_of_full_datagrams_arrive_on_real_sockets, LOOPBACK) {
    enum { FRAMES = 60 };
    connect_pair();
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        send_series(&client, 1, UNRELIABLE, PACKET_SIZE, BURST);
        run_for(5);
    }
    send_message(&client, 0, RELIABLE, 300000, 0);
    WAIT_FOR(received_on(&server, 0) == 1 || client.disconnects > 0);
    CHECK_EQUAL(client.disconnects, 0);
    CHECK_RANGE(received_on(&server, 1), FRAMES * BURST * 95 / 100, FRAMES * BURST);
}
