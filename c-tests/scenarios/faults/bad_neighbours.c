/* Stock's faults: one bad peer or datagram, abandoned handshakes, and a server's several addresses. */
#include "../harness/scenario.h"

#include <errno.h>

static Script stranger;

SCENARIO(an_unreachable_peer_harms_no_other, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    const int errors[] = {ENETUNREACH, EHOSTUNREACH, EPERM, EACCES, EINVAL, ECONNREFUSED, EMSGSIZE};
    for (size_t i = 0; i < COUNT(errors); i++) {
        during("error %d", errors[i]);
        open_pair();
        Node *earlier = add_node(client.enet, 1);
        Node *cut_off = add_node(client.enet, 1);
        join(earlier);
        join(cut_off);
        connect_pair();
        rig_fail_sends(server.address.port, cut_off->address.port, errors[i], UINT32_MAX);
        for (uint32_t id = 0; id < 20; id++) {
            server.enet->host_broadcast(server.host, 0, make_packet(&server, RELIABLE, 4000, id));
            send_message(&client, 0, RELIABLE, 50, id);
            run_for(2);
            CHECK(earlier->received == id + 1 && client.received == id + 1);
        }
        CHECK_EQUAL(server.received, 20);
        rig_fail_sends(server.address.port, cut_off->address.port, errors[i], 0);
        WAIT_WITHIN(2000, cut_off->received == 20);
        close_all();
    }
}

SCENARIO(a_connect_to_an_unreachable_address_just_times_out, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    open_pair();
    rig_fail_sends(client.address.port, RIG_ANY_PORT, ENETUNREACH, UINT32_MAX);
    start_connect(&client, &server);
    WAIT_WITHIN(32000, client.disconnects == 1);
}

SCENARIO(an_oversized_datagram_is_dropped_whole, OUR_SERVER | ONE_LIBRARY | OLD_STOCK_FAILS) {
    const size_t lengths[] = {4097, 5000, 8000};
    open_host(&server, 1);
    script_connect(&stranger);
    for (uint32_t i = 0; i < COUNT(lengths); i++) {
        script_add_reliable(&stranger, 0, (uint16_t)(i + 1), 10, 99);
        stranger.outgoing_length = lengths[i];
        script_flush(&stranger);
        script_add_reliable(&stranger, 0, (uint16_t)(i + 1), 10, i);
        script_flush(&stranger);
        WAIT_FOR(server.received == i + 1);
    }
    check_series(&server, 0, COUNT(lengths));
}

SCENARIO(empty_datagrams_do_not_end_the_read, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair();
    script_open(&stranger, &server);
    for (uint32_t id = 0; id < 5; id++) {
        script_send_bytes(&stranger, "", 0);
        script_send_bytes(&stranger, "", 0);
        send_message(&client, 0, RELIABLE, 10, id);
        client.enet->host_flush(client.host);
    }
    service(&server);
    check_series(&server, 0, 5);
}

enum { SLOTS = 6 };

static Script ghosts[SLOTS];

/* Fills every slot but the first, a tenth of a second apart. */
static void haunt_server(void) {
    open_host(&server, 1 + SLOTS);
    join(add_node(client.enet, 1));
    open_host(&client, 1);
    for (size_t i = 0; i < SLOTS; i++) {
        script_request(&ghosts[i]);
        run_for(100);
    }
}

SCENARIO(the_oldest_abandoned_handshake_gives_way, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    haunt_server();
    run_for(2100);
    start_connect(&client, &server);
    WAIT_WITHIN(10, server.connects == 2);
    CHECK_EQUAL(server.peer->incomingPeerID, 1);
    CHECK_EQUAL(join(add_node(client.enet, 1))->incomingPeerID, 2);
    CHECK_EQUAL(server.disconnects, 0);
    CHECK_EQUAL(server.host->connectedPeers, 3);
}

SCENARIO(a_waiting_client_gets_in_soon_after_two_seconds, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    haunt_server();
    start_connect(&client, &server);
    WAIT_WITHIN(4000, server.connects == 2);
    CHECK(now() >= 2000);
}

SCENARIO(a_slow_handshake_is_safe_for_two_seconds, SIMULATED) {
    haunt_server();
    run_for(1300);
    start_connect(&client, &server);
    run_for(50);
    script_confirm(&ghosts[0]);
    WAIT_WITHIN(10, server.connects == 2);
    CHECK_EQUAL(server.peer->address.port, ghosts[0].address.port);
    CHECK_EQUAL(client.connects, 0);
}

SCENARIO(a_slow_handshake_is_safe_while_a_slot_is_free, SIMULATED) {
    open_host(&server, 2);
    script_request(&ghosts[0]);
    run_for(10000);
    connect_pair();
    script_confirm(&ghosts[0]);
    WAIT_WITHIN(10, server.connects == 2);
}

static uint32_t bytes_sent_to_a_ghost(const Library *enet) {
    const Library *named = server.enet;
    server.enet = enet;
    open_host(&server, 1);
    script_request(&stranger);
    run_for(40000);
    uint32_t bytes = server.host->totalSentData;
    close_host(&server);
    server.enet = named;
    return bytes;
}

SCENARIO(an_unproven_address_gets_no_more_than_from_stock, SIMULATED | OUR_ENDS) {
    uint32_t from_stock = bytes_sent_to_a_ghost(stock);
    CHECK_RANGE(bytes_sent_to_a_ghost(server.enet), 1, from_stock);
}

SCENARIO(a_server_answers_from_each_address_called, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    const uint32_t addresses[] = {0x7F000002, 0x7F000001, 0x7F0A0B0C};
    ENetAddress anywhere = {ENET_HOST_ANY, ENET_PORT_ANY};
    adopt_host(&server, server.enet->host_create(&anywhere, COUNT(addresses), 0, 0, 0));
    open_host(&client, COUNT(addresses));
    for (size_t i = 0; i < COUNT(addresses); i++) {
        server.address.host = htonl(addresses[i]);
        start_connect(&client, &server);
    }
    WAIT_WITHIN(100, server.connects == COUNT(addresses));
    server.enet->host_broadcast(server.host, 0, make_packet(&server, RELIABLE, 20000, 0));
    WAIT_WITHIN(100, client.received == COUNT(addresses));
    for (size_t i = 0; i < COUNT(addresses); i++) {
        server.enet->peer_disconnect_now(&server.host->peers[i], 0);
    }
    WAIT_WITHIN(100, client.disconnects == COUNT(addresses));
}
