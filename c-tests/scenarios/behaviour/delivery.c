/* Each delivery mode at each kind of size, and the order within and between channels. */
#include "../harness/scenario.h"

static const Message *deliver(Node *from, Node *to, uint32_t flags, size_t length) {
    size_t before = to->received;
    during("flags %u and %u bytes", (unsigned)flags, (unsigned)length);
    send_message(from, 1, flags, length, (uint32_t)before);
    WAIT_FOR(to->received > before);
    CHECK_EQUAL(to->received, before + 1);
    CHECK_EQUAL(to->messages[before].length, length);
    CHECK_EQUAL(to->messages[before].channel, 1);
    return &to->messages[before];
}

/* A packet shows the receiver how it travelled, which may depend on whether it was cut up. */
static void check_every_size(uint32_t flags, uint32_t flags_if_whole, uint32_t flags_if_cut) {
    connect_pair();
    prove_full_mtu();
    size_t fragment = fragment_size(client.peer);
    for (size_t length = 0; length <= 1; length++) {
        CHECK_EQUAL(deliver(&client, &server, flags, length)->flags, flags_if_whole);
        CHECK_EQUAL(deliver(&server, &client, flags, length)->flags, flags_if_whole);
    }
    const size_t boundaries[] = {1, 2, 3, 32, 33};
    for (size_t i = 0; i < COUNT(boundaries); i++) {
        size_t boundary = boundaries[i] * fragment;
        for (size_t length = boundary - 1; length <= boundary + 1; length++) {
            uint32_t expected = length > fragment ? flags_if_cut : flags_if_whole;
            CHECK_EQUAL(deliver(&client, &server, flags, length)->flags, expected);
            CHECK_EQUAL(deliver(&server, &client, flags, length)->flags, expected);
        }
    }
}

SCENARIO(reliable_packets_arrive_at_every_size, ANYWHERE) {
    check_every_size(RELIABLE, RELIABLE, RELIABLE);
}

SCENARIO(unreliable_packets_arrive_at_every_size, ANYWHERE) {
    check_every_size(UNRELIABLE, UNRELIABLE, RELIABLE);
}

SCENARIO(unsequenced_packets_arrive_at_every_size, ANYWHERE) {
    check_every_size(UNSEQUENCED, UNSEQUENCED, RELIABLE);
}

SCENARIO(unreliably_fragmented_packets_arrive_at_every_size, ANYWHERE) {
    check_every_size(UNRELIABLE_FRAGMENT, UNRELIABLE, UNRELIABLE_FRAGMENT);
}

SCENARIO(the_reliable_flag_wins_over_the_others, ANYWHERE) {
    check_every_size(RELIABLE | UNSEQUENCED | UNRELIABLE_FRAGMENT, RELIABLE, RELIABLE);
}

SCENARIO(a_reliable_packet_of_32_mib_arrives, HEAVY) {
    connect_pair();
    deliver(&client, &server, RELIABLE, 32 * MIB);
}

SCENARIO(unreliable_and_unsequenced_packets_of_32_mib_arrive_reliably, SIMULATED | HEAVY) {
    connect_pair();
    CHECK_EQUAL(deliver(&client, &server, UNRELIABLE, 32 * MIB)->flags, RELIABLE);
    CHECK_EQUAL(deliver(&server, &client, UNSEQUENCED, 32 * MIB)->flags, RELIABLE);
}

SCENARIO(an_unreliably_fragmented_packet_of_32_mib_arrives, SIMULATED | HEAVY) {
    connect_pair();
    /* It leaves in one burst, so the link spreads it out for the receiver's socket. */
    set_link((RigConditions){.rate = 800000000, .queue = 64 * MIB});
    CHECK_EQUAL(deliver(&client, &server, UNRELIABLE_FRAGMENT, 32 * MIB)->flags,
                UNRELIABLE_FRAGMENT);
}

static void check_channels(size_t channels) {
    open_pair();
    client.peer = client.enet->host_connect(client.host, &server.address, channels, 0);
    WAIT_FOR(client.connects == 1 && server.connects == 1);
    for (uint32_t id = 0; id < 4; id++) {
        for (size_t channel = 0; channel < channels; channel++) {
            send_message(&client, (uint8_t)channel, RELIABLE, id == 2 ? 2000 : 20, id);
        }
    }
    WAIT_FOR(server.received == 4 * channels);
    for (size_t channel = 0; channel < channels; channel++) {
        check_series(&server, (uint8_t)channel, 4);
    }
    ENetPacket *packet = make_packet(&client, RELIABLE, 20, 0);
    CHECK_EQUAL(client.enet->peer_send(client.peer, (uint8_t)channels, packet), -1);
    client.enet->packet_destroy(packet);
}

SCENARIO(a_single_channel_carries_packets, ANYWHERE) {
    check_channels(1);
}

SCENARIO(each_of_255_channels_keeps_its_order, ANYWHERE) {
    check_channels(255);
}

SCENARIO(packets_that_need_not_wait_arrive_in_the_order_of_the_calls, SIMULATED) {
    const uint32_t modes[] = {RELIABLE, UNRELIABLE, UNSEQUENCED, RELIABLE, UNRELIABLE_FRAGMENT};
    connect_pair();
    for (uint32_t id = 0; id < 60; id++) {
        uint32_t mode = modes[id % COUNT(modes)];
        send_message(&client, id % 3, mode, mode != UNSEQUENCED && id % 7 == 0 ? 3000 : 40, id);
    }
    WAIT_FOR(server.received == 60);
    for (size_t i = 0; i < 60; i++) {
        CHECK_EQUAL(server.messages[i].id, i);
    }
}

SCENARIO(small_packets_share_datagrams, SIMULATED) {
    connect_pair_over(20);
    uint32_t before = client.host->totalSentPackets;
    send_series(&client, 0, RELIABLE, 10, 90);
    client.enet->host_flush(client.host);
    CHECK_RANGE(client.host->totalSentPackets - before, 2, 3);
    WAIT_FOR(server.received == 90);
}

static uint32_t bytes_of_a_session(void) {
    connect_pair_over(40);
    for (uint32_t id = 0; id < 200; id++) {
        send_message(&client, 0, RELIABLE, id % 20 == 0 ? 20000 : 40, id);
        send_message(&server, 1, UNRELIABLE, 300, id);
        run_for(16);
    }
    run_for(2000);
    check_series(&server, 0, 200);
    uint32_t bytes = client.host->totalSentData + server.host->totalSentData;
    close_all();
    return bytes;
}

SCENARIO(a_clean_link_carries_no_more_bytes_than_with_stock, SIMULATED | OUR_ENDS) {
    /* One datagram probes the size and two probe segmentation, once for a connection. */
    uint32_t with_ours = bytes_of_a_session() - 3 * ENET_HOST_DEFAULT_MTU;
    client.enet = stock;
    server.enet = stock;
    CHECK_RANGE(with_ours, 1, bytes_of_a_session());
}

SCENARIO(a_hole_holds_up_its_own_channel_only, SIMULATED) {
    connect_pair_over(20);
    withhold(&client, 0, 1);
    send_series(&client, 0, RELIABLE, 1300, 3);
    send_series(&client, 1, RELIABLE, 1300, 3);
    WAIT_WITHIN(1000, received_on(&server, 1) == 3);
    CHECK_EQUAL(server.received, 3);
    watch_wire(NULL);
    WAIT_FOR(server.received == 6);
    check_series(&server, 0, 3);
}

SCENARIO(an_unreliable_packet_waits_for_the_reliable_one_before_it, SIMULATED) {
    connect_pair_over(20);
    withhold(&client, 0, 1);
    send_message(&client, 0, RELIABLE, 1300, 0);
    send_message(&client, 0, UNRELIABLE, 1300, 1);
    run_for(100);
    CHECK_EQUAL(server.received, 0);
    watch_wire(NULL);
    WAIT_FOR(server.received == 2);
    check_series(&server, 0, 2);
}

SCENARIO(an_unsequenced_packet_passes_a_hole, SIMULATED) {
    connect_pair_over(20);
    withhold(&client, 0, 1);
    send_message(&client, 0, RELIABLE, 1300, 0);
    send_message(&client, 0, UNSEQUENCED, 1300, 1);
    WAIT_WITHIN(100, server.received == 1);
    CHECK_EQUAL(server.messages[0].id, 1);
}

SCENARIO(an_overtaken_unreliable_packet_is_dropped, SIMULATED) {
    const uint32_t overtakers[] = {UNRELIABLE, RELIABLE};
    connect_pair_over(20);
    for (size_t i = 0; i < COUNT(overtakers); i++) {
        set_link((RigConditions){.reorder = 1, .reorder_by = 15 * RIG_MS});
        send_message(&client, 0, UNRELIABLE, 20, 99);
        client.enet->host_flush(client.host);
        set_round_trip(0);
        send_message(&client, 0, overtakers[i], 20, (uint32_t)i);
        run_for(100);
        check_series(&server, 0, i + 1);
    }
}

SCENARIO(a_lost_unreliable_packet_is_not_sent_again, SIMULATED) {
    const struct {
        uint32_t flags;
        size_t length;
        int command;
    } modes[] = {{UNRELIABLE, 1300, SEND_UNRELIABLE},
                 {UNSEQUENCED, 1300, SEND_UNSEQUENCED},
                 {UNRELIABLE_FRAGMENT, 5000, SEND_UNRELIABLE_FRAGMENT}};
    connect_pair_over(20);
    prove_full_mtu();
    for (uint32_t i = 0; i < COUNT(modes); i++) {
        lose_next(&client, modes[i].command, 1);
        send_message(&client, 0, modes[i].flags, modes[i].length, 99);
        run_for(2000);
        send_message(&client, 0, modes[i].flags, modes[i].length, i);
        run_for(100);
        check_series(&server, 0, i + 1);
    }
}

SCENARIO(a_broadcast_reaches_each_client_and_is_released_once, ANYWHERE) {
    Fate fate;
    connect_pair();
    Node *others[] = {add_node(client.enet, 1), add_node(server.enet, 1)};
    join(others[0]);
    join(others[1]);
    ENetPacket *packet = make_packet(&server, RELIABLE, 5000, 0);
    track(packet, &fate);
    server.enet->host_broadcast(server.host, 2, packet);
    WAIT_FOR(fate.releases == 1 && client.received + others[0]->received + others[1]->received == 3);
    check_series(&client, 2, 1);
    check_series(others[0], 2, 1);
    check_series(others[1], 2, 1);
}

SCENARIO(a_broadcast_that_nobody_takes_is_destroyed_at_once, ANYWHERE) {
    Fate fate;
    connect_pair();
    ENetPacket *packet = make_packet(&server, RELIABLE, 10, 0);
    track(packet, &fate);
    server.enet->host_broadcast(server.host, DEFAULT_CHANNELS, packet);
    CHECK(fate.releases == 1 && !fate.marked_sent);
}

SCENARIO(a_packet_can_lend_the_programs_own_buffer, ANYWHERE) {
    static uint8_t buffer[10000];
    Fate fate;
    connect_pair();
    fill_payload(buffer, sizeof buffer, 0);
    ENetPacket *packet =
        client.enet->packet_create(buffer, sizeof buffer, RELIABLE | ENET_PACKET_FLAG_NO_ALLOCATE);
    CHECK(packet->data == buffer);
    track(packet, &fate);
    CHECK_EQUAL(client.enet->peer_send(client.peer, 0, packet), 0);
    WAIT_FOR(server.received == 1 && fate.releases == 1);
    CHECK_EQUAL(server.messages[0].flags, RELIABLE);
}
