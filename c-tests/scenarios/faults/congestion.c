/* Congestion control, in the situations that the table in bench/links has no words for. */
#include "../harness/scenario.h"

enum { PACKET_SIZE = 20000, MOST_QUEUED = 1000, MBIT = 1000000 };

static void top_up(void) {
    while (server.enet->list_size(&server.peer->outgoingCommands) < MOST_QUEUED) {
        send_message(&server, 0, RELIABLE, PACKET_SIZE, 0);
    }
}

static void download_for(uint32_t milliseconds) {
    for (uint32_t began = now(); now() - began < milliseconds; run_for(10)) {
        top_up();
    }
}

/* Both ends service once a frame. */
static void download_in_frames(size_t frames) {
    for (size_t frame = 0; frame < frames; frame++) {
        top_up();
        service(&server);
        pass_time(25);
        service(&client);
        pass_time(25);
    }
}

SCENARIO(bursts_come_to_fit_a_small_socket, SIMULATED | HEAVY | OUR_SERVER) {
    connect_pair_over(30);
    /* Linux doubles this to its default, which Godot keeps. */
    CHECK_EQUAL(client.enet->socket_set_option(client.host->socket, ENET_SOCKOPT_RCVBUF, 106496), 0);
    download_in_frames(60);
    RigSocketCounters before = rig_socket_counters((int)client.host->socket);
    download_in_frames(100);
    RigSocketCounters after = rig_socket_counters((int)client.host->socket);
    CHECK_RANGE(after.overflowed - before.overflowed, 0, (after.received - before.received) / 100);
}

SCENARIO(loss_that_has_ended_does_not_excuse_an_overflow, SIMULATED | HEAVY | OUR_SERVER) {
    RigConditions link = {.delay = 40 * RIG_MS, .rate = 20 * MBIT, .loss = 0.1};
    connect_pair_over(80);
    set_links((RigConditions){.delay = link.delay}, link);
    download_in_frames(160);
    link.loss = 0;
    link.queue = 25000;
    set_links((RigConditions){.delay = link.delay}, link);
    download_in_frames(400);
    RigCounters before = rig_link_counters(link_to_client);
    download_in_frames(200);
    RigCounters after = rig_link_counters(link_to_client);
    CHECK_RANGE(after.overflowed - before.overflowed, 0, (after.sent - before.sent) / 12);
}

SCENARIO(a_limit_above_the_links_rate_keeps_no_long_queue, SIMULATED | HEAVY | OUR_SERVER) {
    open_pair();
    server.enet->host_bandwidth_limit(server.host, 0, 10 * MBIT);
    connect_pair_over(40);
    set_link((RigConditions){.delay = 20 * RIG_MS, .rate = 2 * MBIT});
    download_for(5000);
    CHECK_RANGE(server.peer->roundTripTime, 40, 100);
}
