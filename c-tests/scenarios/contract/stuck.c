/* What programs rely on: a reliable command that can never arrive ends the connection, however well
 * others get through, and a transfer that moves never does. */
#include "../harness/scenario.h"

enum { FRAME_MS = 10, STUCK_CHANNEL = 2 };

typedef struct Hole {
    uint32_t round_trip;
    /* The packet that cannot arrive. */
    size_t length;
    /* The path drops longer datagrams; with 0, the receiver refuses the packet. */
    size_t longest_datagram;
    /* Between the small packets on another channel; with 0 there are only pings. */
    uint32_t chatter_gap;
    uint32_t maximum;
} Hole;

typedef struct Outcome {
    uint32_t gave_up;
    size_t wasted_bytes;
} Outcome;

static Hole hole;
static size_t wasted_bytes;

static bool pass_if_short(const Datagram *datagram) {
    bool passes = hole.longest_datagram == 0 || datagram->length <= hole.longest_datagram;
    bool is_wasted = !passes;
    for (size_t i = 0; i < datagram->count; i++) {
        is_wasted |= datagram->commands[i].channel == STUCK_CHANNEL;
    }
    wasted_bytes += is_wasted ? datagram->length : 0;
    return passes;
}

static Outcome send_into_hole(const Library *enet) {
    client.enet = enet;
    connect_pair_over(hole.round_trip);
    server.enet->peer_timeout(server.peer, 0, NEVER_MS, NEVER_MS);
    enet->peer_timeout(client.peer, 0, 0, hole.maximum);
    if (hole.longest_datagram == 0) {
        server.host->maximumPacketSize = hole.length - 1;
    }
    wasted_bytes = 0;
    watch_wire(pass_if_short);
    /* If nothing else gets through, the time runs from the last acknowledgement, which is that of our probe. */
    uint32_t longest = hole.maximum + FRAME_MS + hole.round_trip;
    uint32_t began = now();
    send_message(&client, STUCK_CHANNEL, RELIABLE, hole.length, 0);
    for (service(&client); client.disconnects == 0; service(&client)) {
        CHECK_RANGE(now() - began, 0, enet->is_ours ? longest : 4 * hole.maximum);
        if (hole.chatter_gap > 0 && (now() - began) % hole.chatter_gap == FRAME_MS) {
            send_message(&client, 0, RELIABLE, 20, 0);
        }
        pass_time(FRAME_MS);
        service(&server);
    }
    Outcome outcome = {now() - began, wasted_bytes};
    CHECK_EQUAL(received_on(&server, STUCK_CHANNEL), 0);
    close_all();
    return outcome;
}

static void check_holes(const Hole *holes, size_t count) {
    /* What a sender may spend beyond twice stock's bytes, to notice soon if the hole closes. */
    enum { PROBE_BYTES_PER_MS = 10 };
    const Library *enet = client.enet;
    for (size_t i = 0; i < count; i++) {
        during("hole %u", (unsigned)i);
        hole = holes[i];
        Outcome stocks = send_into_hole(stock);
        Outcome outcome = send_into_hole(enet);
        CHECK_RANGE(outcome.gave_up, ENET_MIN(stocks.gave_up, hole.maximum), NEVER_MS);
        CHECK_RANGE(outcome.wasted_bytes, 1, 2 * stocks.wasted_bytes + PROBE_BYTES_PER_MS * outcome.gave_up);
    }
}

/* No MTU is small enough for these paths. */
SCENARIO(a_packet_that_the_path_drops_by_size_ends_the_connection, SIMULATED | HEAVY) {
    const Hole holes[] = {
        {2, 900, 500, 30, 30000},      {40, 5000, 500, 100, 30000}, {40, 700, 500, 0, 30000},
        {150, 20000, 500, 20, 30000},  {600, 2500, 500, 50, 30000}, {70, 1100, 500, 50, 4000},
        {25, 400000, 500, 200, 30000},
    };
    check_holes(holes, COUNT(holes));
}

SCENARIO(a_packet_that_the_receiver_refuses_ends_the_connection, SIMULATED | HEAVY) {
    const Hole holes[] = {
        {4, 300, 0, 30, 30000},    {60, 9000, 0, 100, 30000},  {60, 1000, 0, 0, 30000},
        {300, 4000, 0, 50, 12000}, {30, 300000, 0, 50, 30000},
    };
    check_holes(holes, COUNT(holes));
}

/* The short wait sees the other packets acknowledged, and the frame's work outlasts the resend timeout. */
SCENARIO(a_stuck_packet_that_only_timeouts_resend_ends_the_connection, SIMULATED) {
    hole = (Hole){.longest_datagram = 500};
    connect_pair_over(2);
    watch_wire(pass_if_short);
    send_message(&client, STUCK_CHANNEL, RELIABLE, 1000, 0);
    for (uint32_t began = now(), id = 0; client.disconnects == 0; id++) {
        CHECK_RANGE(now() - began, 0, 35000);
        send_message(&client, 0, RELIABLE, 20, id);
        idle_for(5);
        client.paused = true;
        idle_for(11);
        client.paused = false;
    }
}

SCENARIO(a_packet_arrives_when_its_hole_closes_in_time, SIMULATED) {
    hole = (Hole){.longest_datagram = 500};
    connect_pair_over(30);
    watch_wire(pass_if_short);
    send_message(&client, STUCK_CHANNEL, RELIABLE, 6000, 0);
    for (uint32_t id = 0; id < 40; id++) {
        send_message(&client, 0, RELIABLE, 20, id);
        idle_for(100);
    }
    watch_wire(NULL);
    WAIT_WITHIN(6000, received_on(&server, STUCK_CHANNEL) == 1);
    idle_for(40000);
    check_series(&server, 0, 40);
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
}

/* The last part of the transfer waits for longer than timeoutMaximum. */
static void check_transfer_ends(RigConditions link, size_t length, size_t count) {
    enum { MAXIMUM_MS = 15000 };
    connect_pair_over((uint32_t)(2 * link.delay / RIG_MS));
    client.enet->peer_timeout(client.peer, 0, 0, MAXIMUM_MS);
    set_links(link, (RigConditions){.delay = link.delay, .loss = link.loss});
    send_series(&client, 0, RELIABLE, length, count);
    send_message(&client, 1, RELIABLE, length, 0);
    uint32_t began = now();
    while (server.received < count + 1) {
        CHECK_EQUAL(client.disconnects + server.disconnects, 0);
        CHECK(now() - began < 600000);
        idle_for(100);
    }
    CHECK(now() - began > MAXIMUM_MS);
    check_series(&server, 0, count);
    close_all();
}

SCENARIO(a_slow_or_lossy_transfer_outlasts_the_maximum_timeout, SIMULATED | HEAVY) {
    during("one packet on a slow link");
    check_transfer_ends((RigConditions){.delay = 30 * RIG_MS, .rate = 400000, .queue = 80000}, 600000, 1);
    during("many packets on a slow link");
    check_transfer_ends((RigConditions){.delay = 100 * RIG_MS, .rate = 250000, .queue = 80000}, 900, 800);
    during("a lossy link");
    check_transfer_ends((RigConditions){.delay = 25 * RIG_MS, .rate = 1000000, .loss = 0.08}, 70000, 30);
}
