/* What programs rely on: what has left when a call returns, and how long a silent peer is kept. */
#include "../harness/scenario.h"

/* Just under stock's window of 64 KiB. */
enum { WINDOW_PACKETS = 60, PACKET_SIZE = 1000 };

static void check_a_window_leaves_at_once(bool by_flush) {
    connect_pair_over(100);
    send_series(&client, 0, RELIABLE, PACKET_SIZE, WINDOW_PACKETS);
    send_series(&client, 1, UNRELIABLE, PACKET_SIZE, 100);
    if (by_flush) {
        client.enet->host_flush(client.host);
    } else {
        CHECK_EQUAL(client.enet->host_service(client.host, NULL, 0), 0);
    }
    client.paused = true;
    run_for(60);
    check_series(&server, 0, WINDOW_PACKETS);
    check_series(&server, 1, 100);
}

SCENARIO(a_flush_sends_a_whole_window_and_all_unreliable_packets, SIMULATED) {
    check_a_window_leaves_at_once(true);
}

SCENARIO(a_service_call_sends_a_whole_window_and_all_unreliable_packets, SIMULATED) {
    check_a_window_leaves_at_once(false);
}

/* Loss with a deep queue, after which a sender may pace even within stock's window. */
static void congest_the_path(void) {
    set_link((RigConditions){.delay = 20 * RIG_MS, .rate = 2000000, .queue = 30000});
    send_series(&client, 1, RELIABLE, PACKET_SIZE, 150);
    WAIT_FOR(server.received == 150 && client.peer->reliableDataInTransit == 0);
    set_round_trip(40);
}

static void check_goodbyes(bool after_congestion) {
    for (int way = 0; way < 4; way++) {
        during("way %d", way);
        connect_pair_over(40);
        if (after_congestion) {
            congest_the_path();
        }
        send_series(&client, 0, RELIABLE, PACKET_SIZE, WINDOW_PACKETS);
        client.enet->host_flush(client.host);
        /* Stock would discard what it reads together with a DISCONNECT, so that never comes. */
        lose_next(&client, DISCONNECT, SIZE_MAX);
        if (way == 0) {
            client.enet->peer_disconnect(client.peer, 0);
        } else if (way == 1) {
            client.enet->peer_disconnect_now(client.peer, 0);
        } else if (way == 2) {
            client.enet->peer_reset(client.peer);
        } else {
            close_host(&client);
        }
        run_for(100);
        check_series(&server, 0, WINDOW_PACKETS);
        close_all();
    }
}

SCENARIO(a_flushed_goodbye_arrives_however_the_program_leaves, SIMULATED) {
    check_goodbyes(false);
}

SCENARIO(a_flushed_goodbye_arrives_after_congestion_too, SIMULATED) {
    check_goodbyes(true);
}

SCENARIO(an_acknowledgement_has_left_when_the_packet_is_handed_out, ANYWHERE) {
    Fate fate;
    connect_pair();
    track(send_message(&client, 0, RELIABLE, 100, 0), &fate);
    server.enet->packet_destroy(next_event(&server).packet);
    WAIT_FOR(fate.releases == 1);
    CHECK(fate.marked_sent);
}

SCENARIO(a_disconnect_is_acknowledged_when_its_event_is_handed_out, SIMULATED) {
    connect_pair_over(20);
    client.enet->peer_disconnect(client.peer, 0);
    CHECK_EQUAL(next_event(&server).type, ENET_EVENT_TYPE_DISCONNECT);
    WAIT_WITHIN(15, client.disconnects == 1);
}

/* When stock, doubling its resend timeout, gives up on what it first sent at time 0. */
static uint32_t stocks_patience(const ENetPeer *peer) {
    uint32_t timeout = peer->roundTripTime + 4 * peer->roundTripTimeVariance;
    uint32_t elapsed = timeout;
    for (uint32_t factor = 1;; factor *= 2) {
        bool over_limit = factor >= peer->timeoutLimit && elapsed >= peer->timeoutMinimum;
        if (over_limit || elapsed >= peer->timeoutMaximum) {
            return elapsed < peer->timeoutMaximum ? elapsed : peer->timeoutMaximum;
        }
        elapsed += 2 * factor * timeout;
    }
}

static void check_patience(uint32_t round_trip, uint32_t limit, uint32_t least, bool chatty) {
    during("%u ms, limit %u, chatty %d", (unsigned)round_trip, (unsigned)limit, chatty);
    connect_pair_over(round_trip);
    server.enet->peer_timeout(server.peer, limit, 0, 0);
    server.enet->peer_ping_interval(server.peer, 60000);
    run_for(round_trip + 10);
    uint32_t patience = stocks_patience(server.peer);
    CHECK(patience >= least);
    client.paused = true;
    uint32_t began = now();
    send_message(&server, 0, RELIABLE, 30, 0);
    while (server.disconnects == 0) {
        CHECK(now() - began < 60000);
        if (chatty && now() % 16 == 0) {
            send_message(&server, 0, RELIABLE, 30, 0);
        }
        step();
    }
    CHECK_RANGE(now() - began, patience, 60000);
    close_all();
}

SCENARIO(a_silent_peer_is_kept_as_long_as_stock_keeps_it, SIMULATED | HEAVY) {
    for (int chatty = 0; chatty <= 1; chatty++) {
        check_patience(20, 0, 5000, chatty);
        check_patience(60, 0, 5000, chatty);
        check_patience(250, 0, 15750, chatty);
        check_patience(100, 128, 25000, chatty);
    }
}

SCENARIO(a_client_that_loads_a_level_gets_what_it_missed, SIMULATED) {
    connect_pair_over(250);
    client.enet->peer_ping_interval(client.peer, 60000);
    run_for(300);
    client.paused = true;
    send_series(&server, 0, RELIABLE, 30, 10);
    run_for(14000);
    client.paused = false;
    WAIT_WITHIN(1000, client.received == 10);
    check_pair_talks();
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
}

SCENARIO(a_caller_outwaits_a_server_that_loads_a_level_on_its_connect_event, SIMULATED) {
    open_pair();
    set_round_trip(20);
    start_connect(&client, &server);
    WAIT_FOR(client.connects == 1);
    server.paused = true;
    run_for(25000);
    CHECK_EQUAL(client.disconnects, 0);
    WAIT_WITHIN(7000, client.disconnects == 1);
}
