/* What programs rely on: limits that look wrong but must stay. */
#include "../harness/scenario.h"

enum { MODEM = 1800 };

static void connect_with_limits(uint32_t server_incoming, uint32_t client_outgoing) {
    open_pair();
    server.enet->host_bandwidth_limit(server.host, server_incoming, 0);
    client.enet->host_bandwidth_limit(client.host, 0, client_outgoing);
    connect_pair_over(10);
}

SCENARIO(a_bandwidth_limit_shrinks_the_reliable_window, SIMULATED) {
    connect_with_limits(0, 3 * 64 * KIB);
    send_series(&client, 0, RELIABLE, 1000, 100);
    client.enet->host_flush(client.host);
    CHECK_EQUAL(client.peer->reliableDataInTransit, 12000);
}

SCENARIO(a_modems_limit_does_not_cap_reliable_data, SIMULATED) {
    connect_with_limits(4 * MODEM, MODEM);
    send_series(&client, 0, RELIABLE, 1000, 400);
    WAIT_WITHIN(6000, server.received == 400);
}

static void check_a_quarter_gets_through(void) {
    for (int second = 0; second < 6; second++) {
        server.received = 0;
        for (uint32_t id = 0; id < 200; id++) {
            send_message(&client, 0, UNRELIABLE, 1000, id);
            run_for(5);
        }
    }
    CHECK_RANGE(server.received, 40, 60);
}

SCENARIO(a_senders_limit_drops_unreliable_packets, SIMULATED) {
    connect_with_limits(0, 50000);
    check_a_quarter_gets_through();
}

SCENARIO(a_receivers_limit_drops_unreliable_packets_at_the_sender, SIMULATED) {
    open_pair();
    server.enet->host_bandwidth_limit(server.host, 50000, 0);
    client.enet->host_bandwidth_limit(client.host, 0, 1000000);
    connect_pair_over(10);
    check_a_quarter_gets_through();
}

SCENARIO(a_datagram_from_another_address_or_port_does_not_reach_a_peer, SIMULATED | ONE_LIBRARY) {
    static Script real;
    open_host(&server, 1);
    script_connect(&real);
    ENetProtocolHeader header = {htons(real.remote_peer | ENET_PROTOCOL_HEADER_FLAG_SENT_TIME), 0};
    script_add_reliable(&real, 0, 1, 10, 0);
    memcpy(real.outgoing, &header, sizeof header);
    RigAddress to = {server.address.host, server.address.port};
    const RigAddress others[] = {{real.address.host, (uint16_t)(real.address.port + 1)},
                                 {htonl(0x7F000002), real.address.port}};
    for (size_t i = 0; i < COUNT(others); i++) {
        rig_inject(others[i], to, real.outgoing, real.outgoing_length);
        run_for(10);
        CHECK_EQUAL(server.received, 0);
        CHECK_EQUAL(server.peer->address.host, real.address.host);
        CHECK_EQUAL(server.peer->address.port, real.address.port);
    }
    script_flush(&real);
    WAIT_WITHIN(10, server.received == 1);
}

SCENARIO(a_connect_to_the_broadcast_address_adopts_who_answers, SIMULATED) {
    ENetAddress anywhere = {ENET_HOST_ANY, ENET_PORT_ANY};
    adopt_host(&server, server.enet->host_create(&anywhere, 1, 0, 0, 0));
    server.address.host = ENET_HOST_BROADCAST;
    connect_pair();
    CHECK_EQUAL(client.peer->address.host, loopback(0).host);
    check_pair_talks();
}

SCENARIO(disconnect_discards_what_is_unsent_unacknowledged_or_undelivered, SIMULATED) {
    Fate unacknowledged;
    Fate unsent;
    connect_pair_over(20);
    client.hoards_events = true;
    send_message(&server, 0, RELIABLE, 100, 0);
    WAIT_FOR(client.peer->totalWaitingData == 100);
    lose_next(&client, SEND_RELIABLE, 1);
    track(send_message(&client, 0, RELIABLE, 100, 0), &unacknowledged);
    client.enet->host_flush(client.host);
    track(send_message(&client, 1, RELIABLE, 100, 0), &unsent);
    client.enet->peer_disconnect(client.peer, 0);
    CHECK(unacknowledged.releases == 1 && !unacknowledged.marked_sent);
    CHECK(unsent.releases == 1 && !unsent.marked_sent);
    client.hoards_events = false;
    WAIT_FOR(client.disconnects == 1 && server.disconnects == 1);
    CHECK_EQUAL(client.received + server.received, 0);
}
