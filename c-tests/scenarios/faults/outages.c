/* Stock's faults: outages and pauses. */
#include "../harness/scenario.h"

static void check_outage_is_survived(uint32_t round_trip, uint32_t outage) {
    during("an outage of %u ms, %u ms away", (unsigned)outage, (unsigned)round_trip);
    connect_pair_over(round_trip);
    /* Our end cannot keep a stock remote from giving up. */
    if (!server.enet->is_ours) {
        server.enet->peer_timeout(server.peer, 0, 60000, 60000);
    }
    set_link((RigConditions){.outage = 1});
    send_message(&client, 0, RELIABLE, 200, 0);
    run_for(outage);
    set_round_trip(round_trip);
    WAIT_WITHIN(510 + round_trip, server.received == 1);
    run_for(6000);
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
    close_all();
}

SCENARIO(an_outage_under_the_minimum_timeout_is_survived, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    check_outage_is_survived(4, 4300);
    check_outage_is_survived(24, 3700);
    check_outage_is_survived(50, 4300);
    check_outage_is_survived(120, 4000);
}

SCENARIO(an_outage_amid_fragments_on_two_channels_is_survived, SIMULATED | OUR_CLIENT) {
    connect_pair_over(4);
    set_link((RigConditions){.outage = 1});
    send_message(&client, 0, RELIABLE, 3000, 0);
    send_message(&client, 1, RELIABLE, 60000, 0);
    run_for(2000);
    set_round_trip(4);
    WAIT_WITHIN(1500, server.received == 2);
    CHECK_EQUAL(client.disconnects + server.disconnects, 0);
}

static uint32_t send_times[200];
static size_t sends;

static bool lose_and_time_sends(const Datagram *datagram) {
    if (carries(datagram, 0, 1)) {
        CHECK(sends < COUNT(send_times));
        send_times[sends++] = now();
    }
    return false;
}

static void time_resends(uint32_t round_trip, uint32_t duration) {
    connect_pair_over(round_trip);
    watch_wire(lose_and_time_sends);
    send_message(&client, 0, RELIABLE, 200, 0);
    run_for(duration);
}

SCENARIO(resends_back_off_to_half_a_second, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    time_resends(20, 4900);
    CHECK_RANGE(sends, 11, 20);
    CHECK_RANGE(send_times[1] - send_times[0], 20, 100);
    for (size_t i = 1; i < sends; i++) {
        CHECK_RANGE(send_times[i] - send_times[i - 1], i < 8 ? 0 : 400, 501);
    }
}

SCENARIO(resends_on_a_long_path_keep_to_its_resend_timeout, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    time_resends(800, 12000);
    uint32_t timeout = client.peer->roundTripTime + 4 * client.peer->roundTripTimeVariance;
    CHECK(sends >= 8);
    for (size_t i = 2; i < sends; i++) {
        CHECK_RANGE(send_times[i] - send_times[i - 1], 800, timeout + 100);
    }
}

SCENARIO(a_paused_program_reads_before_it_judges, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    static Script stranger;
    connect_pair_over(20);
    server.enet->peer_ping_interval(server.peer, 600000);
    run_for(50);
    send_message(&client, 0, RELIABLE, 100, 0);
    client.enet->host_flush(client.host);
    client.paused = true;
    /* More than one batch of reads lies before the acknowledgement. */
    script_open(&stranger, &client);
    for (int i = 0; i < 300; i++) {
        script_send_bytes(&stranger, "?", 1);
    }
    run_for(45000);
    client.paused = false;
    run_for(1000);
    CHECK_EQUAL(client.disconnects, 0);
    check_pair_talks();
}

SCENARIO(we_repeat_a_lost_last_acknowledgement, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair_over(30);
    server.enet->peer_ping_interval(server.peer, 600000);
    client.enet->peer_ping_interval(client.peer, 600000);
    run_for(50);
    lose_next(&server, ACKNOWLEDGE, 1);
    client.enet->peer_disconnect(client.peer, 0);
    WAIT_WITHIN(2000, client.disconnects == 1);
    CHECK_EQUAL(datagrams_lost, 1);
    CHECK_EQUAL(server.disconnects, 1);
}

SCENARIO(a_dead_peer_is_reported_by_the_maximum_timeout, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    const uint32_t maxima[] = {30000, 7000, 2000};
    for (size_t i = 0; i < COUNT(maxima); i++) {
        connect_pair_over(700);
        client.enet->peer_timeout(client.peer, 0, 0, maxima[i]);
        client.enet->peer_ping_interval(client.peer, 600000);
        run_for(800);
        close_host(&server);
        send_message(&client, 0, RELIABLE, 20, 0);
        WAIT_WITHIN(maxima[i] + 2, client.disconnects == 1);
        close_all();
    }
}
