/* Every player gets in and is served: behind a tunnel, through a flood of calls, and on a very large host. */
#include "../harness/scenario.h"

/* Paths with a small MTU */

enum { TUNNEL = 1200 };

static size_t longest_seen;

static int pass_through_tunnel(ENetHost *host, ENetEvent *event) {
    (void)event;
    return host->receivedDataLength > TUNNEL;
}

static int note_longest(ENetHost *host, ENetEvent *event) {
    (void)event;
    longest_seen = ENET_MAX(longest_seen, host->receivedDataLength);
    return 0;
}

SCENARIO(all_that_is_sent_at_once_gets_through_a_tunnel, OUR_SERVER) {
    open_pair();
    client.host->intercept = pass_through_tunnel;
    join(&client);
    send_message(&server, 0, RELIABLE, 70000, 0);
    send_message(&server, 0, RELIABLE, 1250, 1);
    send_message(&server, 1, UNRELIABLE, 1340, 0);
    WAIT_FOR(client.received == 3);
    check_series(&client, 0, 2);
    for (size_t i = 0; i < client.received; i++) {
        CHECK_EQUAL(client.messages[i].flags & RELIABLE, client.messages[i].channel == 0 ? RELIABLE : 0);
    }
}

SCENARIO(unsequenced_packets_get_through_once_the_tunnel_is_known, SIMULATED | OUR_SERVER) {
    connect_pair_over(30);
    client.host->intercept = pass_through_tunnel;
    for (uint32_t id = 0; id < 100; id++) {
        send_message(&server, 0, UNSEQUENCED, 1300, id);
        run_for(20);
    }
    CHECK_RANGE(client.received, 95, 100);
    CHECK_EQUAL(client.messages[0].flags & RELIABLE, 0);
}

SCENARIO(a_path_that_shrinks_is_noticed, SIMULATED | OUR_SERVER) {
    connect_pair_over(30);
    prove_full_mtu();
    client.host->intercept = pass_through_tunnel;
    for (uint32_t id = 0; id < 300; id++) {
        send_message(&server, 0, UNRELIABLE_FRAGMENT, 5000, id);
        run_for(20);
    }
    CHECK_RANGE(client.received, 200, 300);
}

SCENARIO(a_clean_path_reaches_full_size_within_two_round_trips, SIMULATED | OUR_SERVER) {
    connect_pair_over(40);
    send_message(&server, 0, RELIABLE, 3000, 0);
    run_for(2 * 40);
    client.host->intercept = note_longest;
    send_message(&server, 0, RELIABLE, 3000, 1);
    WAIT_FOR(client.received == 2);
    CHECK_EQUAL(longest_seen, server.peer->mtu);
}

SCENARIO(small_packets_cause_no_probe, SIMULATED | OUR_SERVER) {
    connect_pair_over(40);
    client.host->intercept = note_longest;
    for (uint32_t id = 0; id < 200; id++) {
        send_message(&server, 0, RELIABLE, 500, id);
        run_for(16);
    }
    CHECK_RANGE(longest_seen, 500, 600);
}

/* Floods of calls */

static Script flood;
static uint32_t calls;
static uint32_t answers;

/* Each call has a peer ID and a connect ID of its own, and is never confirmed. */
static void send_calls(size_t count) {
    for (; count > 0; count--, calls++) {
        ENetProtocol call = {.header = {CONNECT | ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE, CONTROL_CHANNEL, htons(1)}};
        call.connect.outgoingPeerID = htons(calls % ENET_PROTOCOL_MAXIMUM_PEER_ID);
        call.connect.mtu = htonl(ENET_HOST_DEFAULT_MTU);
        call.connect.channelCount = htonl(1);
        call.connect.connectID = calls;
        if (calls % 1000 == 0) {
            /* One address has only so many peer IDs. */
            if (calls > 0) {
                stock->socket_destroy(flood.socket);
            }
            script_open(&flood, &server);
        }
        script_add(&flood, &call, NULL, 0);
        script_flush(&flood);
    }
}

static void flood_for(uint32_t milliseconds, uint32_t calls_a_millisecond) {
    for (uint32_t began = now(); now() - began < milliseconds;) {
        send_calls(calls_a_millisecond);
        step();
        while (script_read_bytes(&flood) > 0) {
            answers++;
        }
    }
}

SCENARIO(every_player_gets_in_through_a_flood, OUR_SERVER | HEAVY) {
    enum { PLAYERS = 7, RATE = 10 };
    connect_pair();
    flood_for(2200, RATE);
    for (size_t i = 1; i <= PLAYERS; i++) {
        Node *player = add_node(client.enet, 1);
        start_connect(player, &server);
        for (uint32_t began = now(); player->connects == 0 || server.connects <= i; flood_for(1, RATE)) {
            CHECK(now() - began < 20000);
        }
        CHECK_EQUAL(server.peer->incomingPeerID, i);
        send_message(player, 0, RELIABLE, 10, i);
    }
    send_message(&client, 0, RELIABLE, 10, 0);
    WAIT_FOR(server.received == PLAYERS + 1);
    CHECK_EQUAL(server.disconnects + client.disconnects, 0);
    /* Only the few calls that found a free slot are answered more than once. */
    CHECK_RANGE(answers, 1, calls + 6 * DEFAULT_SLOTS);
}

SCENARIO(a_flood_does_not_hold_the_last_slot, SIMULATED | OUR_SERVER) {
    open_host(&server, 1);
    open_host(&client, 1);
    flood_for(2200, 1);
    start_connect(&client, &server);
    flood_for(100, 1);
    CHECK_EQUAL(server.connects, 1);
}

SCENARIO(a_waiting_caller_outlives_lost_datagrams, SIMULATED | OUR_SERVER) {
    const int lost[] = {VERIFY_CONNECT, ACKNOWLEDGE};
    open_host(&server, 4);
    flood_for(2200, 1);
    for (size_t i = 0; i < COUNT(lost); i++) {
        Node *player = add_node(client.enet, 1);
        lose_next(lost[i] == ACKNOWLEDGE ? player : &server, lost[i], 1);
        start_connect(player, &server);
        WAIT_WITHIN(2000, server.connects == i + 1);
        CHECK_EQUAL(datagrams_lost, 1);
    }
}

SCENARIO(a_full_host_is_silent, SIMULATED) {
    open_host(&server, 1);
    connect_pair();
    flood_for(3000, 1);
    CHECK_EQUAL(answers, 0);
}

/* A client that restarts */

SCENARIO(a_restarted_client_takes_nothing_meant_for_its_last_run, SIMULATED | OUR_CLIENT) {
    connect_pair_over(20);
    ENetPeer *old = server.peer;
    ENetAddress address = client.address;
    close_host(&client);
    adopt_host(&client, client.enet->host_create(&address, 1, DEFAULT_CHANNELS, 0, 0));
    join(&client);
    CHECK(server.peer != old);
    server.enet->peer_send(old, 0, make_packet(&server, UNSEQUENCED, 10, 1));
    send_message(&server, 0, RELIABLE, 10, 0);
    run_for(100);
    check_series(&client, 0, 1);
}

/* More peers than there are peer IDs */

SCENARIO(each_of_5000_peers_gets_its_own_packet, OUR_SERVER | HEAVY) {
    enum { HOSTS = 5, EACH = 1000, AT_ONCE = 100 };
    Node *nodes[HOSTS];
    open_host(&server, HOSTS * EACH);
    CHECK_EQUAL(server.host->duplicatePeers, HOSTS * EACH);
    for (size_t i = 0; i < HOSTS; i++) {
        nodes[i] = add_node(client.enet, EACH);
        for (size_t count = 1; count <= EACH; count++) {
            client.enet->peer_ping_interval(start_connect(nodes[i], &server), NEVER_MS);
            server.enet->peer_ping_interval(&server.host->peers[i * EACH + count - 1], NEVER_MS);
            WAIT_FOR(count % AT_ONCE != 0 || server.connects == i * EACH + count);
        }
    }
    for (size_t slot = 0; slot < HOSTS * EACH; slot++) {
        ENetPeer *peer = &server.host->peers[slot];
        CHECK_EQUAL(peer->incomingPeerID, slot);
        /* The connect ID is all that both ends know of a connection. */
        server.enet->peer_send(peer, 0, make_packet(&server, RELIABLE, 8, peer->connectID));
        WAIT_FOR((slot + 1) % AT_ONCE != 0 || nodes[slot / EACH]->received == slot % EACH + 1);
    }
    for (size_t i = 0; i < HOSTS * EACH; i++) {
        const Message *message = &nodes[i / EACH]->messages[i % EACH];
        CHECK_EQUAL(message->id, message->peer->connectID);
    }
}
