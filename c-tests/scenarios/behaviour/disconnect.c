/* The three disconnects and reset, on a connection that is up. */
#include "../harness/scenario.h"

static void check_graceful_disconnect(Node *leaver, Node *other) {
    connect_pair();
    leaver->enet->peer_disconnect(leaver->peer, 0xDEADBEEF);
    CHECK_EQUAL(leaver->peer->state, ENET_PEER_STATE_DISCONNECTING);
    CHECK_EQUAL(leaver->host->connectedPeers, 0);
    WAIT_FOR(leaver->disconnects == 1 && other->disconnects == 1);
    CHECK_EQUAL(other->disconnect_data, 0xDEADBEEF);
    CHECK_EQUAL(leaver->disconnect_data, 0);
    CHECK_EQUAL(other->host->connectedPeers, 0);
}

SCENARIO(a_clients_disconnect_tells_both_ends, ANYWHERE) {
    check_graceful_disconnect(&client, &server);
}

SCENARIO(a_servers_disconnect_tells_both_ends, ANYWHERE) {
    check_graceful_disconnect(&server, &client);
}

SCENARIO(crossing_disconnects_give_one_event_each, ANYWHERE) {
    connect_pair();
    client.enet->peer_disconnect(client.peer, 1);
    server.enet->peer_disconnect(server.peer, 2);
    client.enet->host_flush(client.host);
    server.enet->host_flush(server.host);
    WAIT_FOR(client.disconnects == 1 && server.disconnects == 1);
    run_for(50);
    CHECK_EQUAL(client.disconnects + server.disconnects, 2);
}

SCENARIO(disconnect_now_leaves_within_the_call, ANYWHERE) {
    connect_pair();
    client.enet->peer_disconnect_now(client.peer, 77);
    close_host(&client);
    WAIT_FOR(server.disconnects == 1);
    CHECK_EQUAL(server.disconnect_data, 77);
}

SCENARIO(disconnect_now_flushes_the_other_peers_too, ANYWHERE) {
    open_pair();
    ENetPeer *leaving = join(add_node(client.enet, 1));
    connect_pair();
    send_message(&server, 0, RELIABLE, 20, 0);
    server.enet->peer_disconnect_now(leaving, 0);
    server.paused = true;
    WAIT_FOR(client.received == 1);
}

SCENARIO(disconnect_later_delivers_the_queue_first, ANYWHERE) {
    connect_pair();
    send_series(&client, 0, RELIABLE, 3000, 100);
    client.enet->peer_disconnect_later(client.peer, 5);
    CHECK_EQUAL(client.peer->state, ENET_PEER_STATE_DISCONNECT_LATER);
    CHECK_EQUAL(client.host->connectedPeers, 1);
    WAIT_FOR(client.disconnects == 1 && server.disconnects == 1);
    check_series(&server, 0, 100);
    CHECK_EQUAL(server.disconnect_data, 5);
}

SCENARIO(disconnect_later_delivers_the_queue_under_loss, SIMULATED) {
    connect_pair_over(40);
    set_link((RigConditions){.delay = 20 * RIG_MS, .loss = 0.1});
    send_series(&client, 0, RELIABLE, 700, 200);
    client.enet->peer_disconnect_later(client.peer, 5);
    WAIT_FOR(server.disconnects == 1);
    check_series(&server, 0, 200);
}

SCENARIO(disconnect_later_with_an_empty_queue_is_a_plain_disconnect, SIMULATED) {
    connect_pair_over(20);
    WAIT_FOR(enet_list_empty(&client.peer->sentReliableCommands));
    client.enet->peer_disconnect_later(client.peer, 5);
    CHECK_EQUAL(client.peer->state, ENET_PEER_STATE_DISCONNECTING);
}

SCENARIO(disconnect_later_ends_after_unreliable_packets_too, SIMULATED) {
    connect_pair_over(20);
    Fate fate;
    track(send_message(&client, 0, UNRELIABLE, 20, 0), &fate);
    client.enet->peer_disconnect_later(client.peer, 5);
    WAIT_WITHIN(200, client.disconnects == 1 && server.disconnects == 1);
    CHECK(fate.releases == 1 && fate.marked_sent);
}

SCENARIO(a_peer_that_is_leaving_later_takes_no_new_packets, SIMULATED) {
    Fate fate;
    connect_pair_over(20);
    withhold(&client, 0, 1);
    send_message(&client, 0, RELIABLE, 1300, 0);
    client.enet->host_flush(client.host);
    client.enet->peer_disconnect_later(client.peer, 0);
    track(send_message(&server, 0, RELIABLE, 20, 0), &fate);
    run_for(200);
    watch_wire(NULL);
    WAIT_FOR(client.disconnects == 1 && server.disconnects == 1);
    CHECK_EQUAL(client.received, 0);
    CHECK_EQUAL(fate.releases, 1);
}

SCENARIO(a_lost_disconnect_is_sent_again, SIMULATED) {
    connect_pair_over(20);
    lose_next(&client, DISCONNECT, 2);
    client.enet->peer_disconnect(client.peer, 9);
    WAIT_WITHIN(1000, client.disconnects == 1 && server.disconnects == 1);
    CHECK_EQUAL(server.disconnect_data, 9);
}

SCENARIO(a_lost_disconnect_now_leaves_the_remote_to_time_out, SIMULATED) {
    connect_pair_over(20);
    set_link((RigConditions){.outage = 1});
    client.enet->peer_disconnect_now(client.peer, 9);
    close_host(&client);
    WAIT_WITHIN(31000, server.disconnects == 1);
    CHECK_EQUAL(server.disconnect_data, 0);
}

SCENARIO(a_reset_sends_nothing, SIMULATED) {
    connect_pair_over(20);
    uint32_t sent = client.host->totalSentPackets;
    send_message(&client, 0, RELIABLE, 20, 0);
    client.enet->peer_reset(client.peer);
    run_for(2000);
    CHECK_EQUAL(client.host->totalSentPackets, sent);
    CHECK_EQUAL(server.peer->state, ENET_PEER_STATE_CONNECTED);
}

SCENARIO(destroying_a_host_releases_what_it_holds, SIMULATED) {
    Fate in_flight;
    Fate queued;
    connect_pair_over(20);
    server.hoards_events = true;
    withhold(&client, 0, 3);
    send_message(&client, 0, RELIABLE, 1300, 0);
    track(send_message(&client, 0, RELIABLE, 9000, 1), &in_flight);
    run_for(50);
    track(send_message(&client, 1, UNRELIABLE, 20, 0), &queued);
    CHECK(server.peer->totalWaitingData > 1300);
    close_all();
    CHECK(in_flight.releases == 1 && !in_flight.marked_sent);
    CHECK(queued.releases == 1 && !queued.marked_sent);
}
