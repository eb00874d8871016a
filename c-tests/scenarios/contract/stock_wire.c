/* What a stock peer needs from us: the order and content of datagrams. */
#include "../harness/scenario.h"

static Script script;

static size_t repeats_with_news;

static bool check_order_in_datagram(const Datagram *datagram) {
    static uint16_t newest[DEFAULT_CHANNELS];
    bool past_acknowledgements = false;
    bool past_repeats = false;
    bool has_repeat = false;
    for (size_t i = 0; i < datagram->count && is_from(datagram, &server); i++) {
        const Command *command = &datagram->commands[i];
        if (command->type == ACKNOWLEDGE) {
            CHECK(!past_acknowledgements);
            continue;
        }
        past_acknowledgements = true;
        if (command->type == SEND_RELIABLE && command->sequence <= newest[command->channel]) {
            CHECK(!past_repeats);
            has_repeat = true;
        } else if (command->channel != CONTROL_CHANNEL) {
            past_repeats = true;
            if (command->type == SEND_RELIABLE) {
                newest[command->channel] = command->sequence;
            }
        }
    }
    repeats_with_news += has_repeat && past_repeats;
    return true;
}

SCENARIO(acknowledgements_come_first_then_repeats_then_news, SIMULATED | OUR_SERVER) {
    connect_pair_over(40);
    set_link((RigConditions){.delay = 20 * RIG_MS, .loss = 0.2});
    watch_wire(check_order_in_datagram);
    server.paused = true;
    for (uint32_t id = 0; id < 300; id++) {
        send_message(&client, 0, RELIABLE, 30, id);
        send_message(&server, id % 2, RELIABLE, 30, id);
        send_message(&server, id % 2, UNRELIABLE, 30, id);
        service(&server);
        run_for(16);
    }
    CHECK(repeats_with_news > 0);
}

/* A stock peer that waits for one acknowledgement abandons a datagram at any other. */
SCENARIO(the_acknowledgement_of_a_disconnect_precedes_all_others, ONE_LIBRARY) {
    const ENetProtocol disconnect = {.header = {
        DISCONNECT | ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE, CONTROL_CHANNEL, htons(2)}};
    open_host(&server, 1);
    script_connect(&script);
    script_add_reliable(&script, 0, 1, 10, 0);
    script_add(&script, &disconnect, NULL, 0);
    script_flush(&script);
    const Command *first = script_await(&script, ACKNOWLEDGE);
    CHECK(first == &script.datagram.commands[0]);
    CHECK(first->channel == CONTROL_CHANNEL && first->sequence == 2);
}

/* Plays the server: answers the client's request with this MTU field, and leaves it unsent. */
static void add_reply(uint32_t mtu_on_the_wire) {
    open_host(&client, 1);
    script_open(&script, &client);
    client.peer = client.enet->host_connect(client.host, &script.address, 1, 0);
    ENetProtocol reply = script_await(&script, CONNECT)->fields;
    reply.header.command = VERIFY_CONNECT | ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE;
    reply.verifyConnect.incomingSessionID = 0;
    reply.verifyConnect.outgoingSessionID = 0;
    reply.verifyConnect.mtu = mtu_on_the_wire;
    script.remote_peer = ntohs(reply.connect.outgoingPeerID);
    script_add(&script, &reply, NULL, 0);
}

SCENARIO(the_acknowledgement_of_a_handshake_precedes_all_else, ONE_LIBRARY) {
    add_reply(htonl(1392));
    script_add_reliable(&script, 0, 1, 10, 0);
    script_flush(&script);
    CHECK_EQUAL(next_event(&client).type, ENET_EVENT_TYPE_CONNECT);
    send_message(&client, 0, RELIABLE, 10, 0);
    client.paused = false;
    const Command *first = script_await(&script, ACKNOWLEDGE);
    CHECK(first == &script.datagram.commands[0]);
    CHECK(first->channel == CONTROL_CHANNEL && first->sequence == 1);
}

SCENARIO(a_wrongly_encoded_mtu_in_a_reply_is_clamped, ONE_LIBRARY) {
    /* Old servers wrote 16 bits into the 32-bit field, which reads as 1400 << 16. */
    const uint32_t fields[] = {1400u << 16, 0};
    for (size_t i = 0; i < COUNT(fields); i++) {
        add_reply(htonl(fields[i]));
        script_flush(&script);
        WAIT_FOR(client.connects == 1);
        CHECK_EQUAL(client.peer->mtu, fields[i] == 0 ? 576 : client.host->mtu);
        close_all();
    }
}

SCENARIO(a_datagram_of_4096_bytes_is_read_whatever_the_mtu, ONE_LIBRARY) {
    open_host(&server, 1);
    script_connect(&script);
    size_t overhead = sizeof(ENetProtocolHeader) + sizeof(ENetProtocolSendReliable);
    script_add_reliable(&script, 0, 1, 4096 - overhead, 0);
    script_flush(&script);
    WAIT_FOR(server.received == 1);
}

SCENARIO(each_copy_is_acknowledged_at_once_with_its_own_time, SIMULATED | ONE_LIBRARY) {
    const uint16_t times[] = {100, 65535, 7};
    size_t acknowledged = 0;
    open_host(&server, 1);
    script_connect(&script);
    for (size_t i = 0; i < COUNT(times); i++) {
        script.sent_time = times[i];
        script_add_reliable(&script, 2, 1, 10, 0);
        script_flush(&script);
    }
    service(&server);
    while (script_receive(&script)) {
        for (size_t i = 0; i < script.datagram.count; i++) {
            const Command *command = &script.datagram.commands[i];
            if (command->type == ACKNOWLEDGE) {
                CHECK(acknowledged < COUNT(times) && command->channel == 2);
                CHECK_EQUAL(ntohs(command->fields.acknowledge.receivedReliableSequenceNumber), 1);
                CHECK_EQUAL(ntohs(command->fields.acknowledge.receivedSentTime), times[acknowledged]);
                acknowledged++;
            }
        }
    }
    CHECK_EQUAL(acknowledged, COUNT(times));
    CHECK_EQUAL(server.received, 1);
}

static bool forbid_acknowledged_request(const Datagram *datagram) {
    const Command *command = find_command(datagram, ACKNOWLEDGE);
    CHECK(!is_from(datagram, &server) || command == NULL || command->sequence != 1);
    return true;
}

SCENARIO(a_request_to_connect_is_never_acknowledged, SIMULATED) {
    open_pair();
    set_link((RigConditions){.delay = 400 * RIG_MS, .duplicate = 1});
    watch_wire(forbid_acknowledged_request);
    connect_pair();
    run_for(2000);
}

SCENARIO(a_download_builds_no_queue_before_our_acknowledgements, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair_over(40);
    set_links((RigConditions){.delay = 20 * RIG_MS},
              (RigConditions){.delay = 20 * RIG_MS, .rate = 2000000, .queue = MIB});
    send_message(&server, 1, RELIABLE, 4 * MIB, 0);
    for (uint32_t frame = 0; frame < 500; frame++) {
        send_message(&client, 0, RELIABLE, 30, frame);
        run_for(20);
        /* The first seconds are left for the window that stock would have sent at once. */
        if (frame > 150) {
            CHECK_RANGE(client.peer->roundTripTime, 40, 100);
        }
    }
}

static size_t unsequenced_seen;

static bool check_unsequenced_numbers(const Datagram *datagram) {
    for (size_t i = 0; i < datagram->count; i++) {
        const Command *command = &datagram->commands[i];
        if (command->type == SEND_UNSEQUENCED) {
            CHECK_EQUAL(ntohs(command->fields.sendUnsequenced.unsequencedGroup), ++unsequenced_seen);
        }
    }
    return true;
}

SCENARIO(unsequenced_numbers_follow_the_wire_across_channels, SIMULATED | OUR_SERVER) {
    connect_pair_over(20);
    watch_wire(check_unsequenced_numbers);
    send_message(&server, 0, RELIABLE, 500000, 0);
    for (uint32_t id = 0; id < 3000; id++) {
        send_message(&server, id < 1500 ? 0 : 1 + id % 2, UNSEQUENCED, 10, id);
    }
    WAIT_FOR(client.received == 3001);
}

SCENARIO(a_replaced_throttle_command_is_not_sent_again, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair_over(20);
    lose_next(&server, THROTTLE_CONFIGURE, 1);
    server.enet->peer_throttle_configure(server.peer, 1111, 1, 1);
    step();
    server.enet->peer_throttle_configure(server.peer, 2222, 2, 2);
    run_for(1000);
    CHECK_EQUAL(client.peer->packetThrottleInterval, 2222);
}

static bool lose_old_limit(const Datagram *datagram) {
    const Command *command = find_command(datagram, BANDWIDTH_LIMIT);
    return command == NULL || ntohl(command->fields.bandwidthLimit.outgoingBandwidth) != 111111;
}

SCENARIO(a_replaced_bandwidth_command_is_not_sent_again, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair_over(20);
    watch_wire(lose_old_limit);
    server.enet->host_bandwidth_limit(server.host, 0, 111111);
    WAIT_FOR(datagrams_lost > 0);
    server.enet->host_bandwidth_limit(server.host, 0, 222222);
    WAIT_FOR(client.peer->outgoingBandwidth == 222222);
    watch_wire(NULL);
    run_for(3000);
    CHECK_EQUAL(client.peer->outgoingBandwidth, 222222);
}

/* Keeps the client connecting, which is when it would take any session's word. */
static bool lose_reply_to_new_attempt(const Datagram *datagram) {
    const Command *reply = find_command(datagram, VERIFY_CONNECT);
    return reply == NULL || reply->fields.verifyConnect.connectID != client.peer->connectID;
}

static void check_new_attempt_is_undisturbed(void) {
    client.enet->peer_reset(client.peer);
    size_t before = client.connects;
    start_connect(&client, &server);
    watch_wire(lose_reply_to_new_attempt);
    run_for(1200);
    watch_wire(NULL);
    CHECK_EQUAL(client.disconnects, 0);
    WAIT_WITHIN(3000, client.connects > before);
}

SCENARIO(no_stale_reply_ends_a_clients_new_attempt, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    open_pair();
    lose_next(&server, VERIFY_CONNECT, 1);
    start_connect(&client, &server);
    WAIT_FOR(datagrams_lost == 1);
    check_new_attempt_is_undisturbed();
}

SCENARIO(no_stale_disconnect_ends_a_clients_new_attempt, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair_over(20);
    lose_next(&server, DISCONNECT, 1);
    server.enet->peer_disconnect(server.peer, 0);
    WAIT_FOR(datagrams_lost == 1);
    check_new_attempt_is_undisturbed();
}
