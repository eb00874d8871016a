/* What programs rely on: who owns a packet, and when it is released. */
#include "../harness/scenario.h"

#include <pthread.h>

static ENetPacket *receive_packet(size_t length) {
    send_message(&client, 0, RELIABLE, length, 7);
    return next_event(&server).packet;
}

/* On Windows the program and the library must share a C run-time library for this, as on stock. */
SCENARIO(a_program_can_take_a_packets_data_and_free_it, UNINITIALIZED) {
    const size_t lengths[] = {4, 1000, 100000, 1000, 4};
    uint8_t *taken[COUNT(lengths)];
    CHECK_EQUAL(server.enet->initialize(), 0);
    connect_pair();
    for (size_t i = 0; i < COUNT(lengths); i++) {
        ENetPacket *packet = receive_packet(lengths[i]);
        taken[i] = packet->data;
        packet->data = NULL;
        server.enet->packet_destroy(packet);
    }
    close_all();
    for (size_t i = 0; i < COUNT(lengths); i++) {
        CHECK_EQUAL(check_payload(taken[i], lengths[i]), 7);
        free(taken[i]);
    }
}

SCENARIO(a_program_can_swap_in_data_from_malloc, ONE_LIBRARY | UNINITIALIZED) {
    ENetPacket *packet = make_packet(&server, 0, 1000, 0);
    free(packet->data);
    /* A library that kept this block as one of 1,000 bytes would overrun it below. */
    packet->data = malloc(1);
    server.enet->packet_destroy(packet);
    packet = make_packet(&server, 0, 1000, 3);
    CHECK_EQUAL(check_payload(packet->data, 1000), 3);
    server.enet->packet_destroy(packet);
}

enum { HANDED_OVER = 500 };

static void *make_packets(void *packets) {
    for (uint32_t id = 0; id < HANDED_OVER; id++) {
        ((ENetPacket **)packets)[id] = make_packet(&client, RELIABLE, 4 + id, id);
    }
    return NULL;
}

static void *destroy_packets(void *packets) {
    for (uint32_t id = 0; id < HANDED_OVER; id++) {
        ENetPacket *packet = ((ENetPacket **)packets)[id];
        CHECK_EQUAL(check_payload(packet->data, packet->dataLength), id);
        server.enet->packet_destroy(packet);
    }
    return NULL;
}

/* On the default allocator, which is where a library might cache blocks for each thread. */
SCENARIO(packets_move_between_threads, LOOPBACK | UNINITIALIZED) {
    ENetPacket *packets[HANDED_OVER];
    pthread_t thread;
    CHECK_EQUAL(server.enet->initialize(), 0);
    connect_pair();
    CHECK_EQUAL(pthread_create(&thread, NULL, make_packets, packets), 0);
    CHECK_EQUAL(pthread_join(thread, NULL), 0);
    for (size_t i = 0; i < HANDED_OVER; i++) {
        CHECK_EQUAL(client.enet->peer_send(client.peer, 0, packets[i]), 0);
    }
    for (size_t i = 0; i < HANDED_OVER; i++) {
        packets[i] = next_event(&server).packet;
    }
    CHECK_EQUAL(pthread_create(&thread, NULL, destroy_packets, packets), 0);
    server.paused = false;
    check_pair_talks();
    CHECK_EQUAL(pthread_join(thread, NULL), 0);
}

SCENARIO(a_packet_outlives_its_host, ANYWHERE) {
    connect_pair();
    ENetPacket *packets[] = {receive_packet(100), receive_packet(100000)};
    close_all();
    for (size_t i = 0; i < COUNT(packets); i++) {
        CHECK_EQUAL(check_payload(packets[i]->data, packets[i]->dataLength), 7);
        server.enet->packet_destroy(packets[i]);
    }
}

SCENARIO(flags_and_size_count_as_they_are_when_sent, ANYWHERE) {
    connect_pair();
    ENetPacket *packet = make_packet(&client, UNSEQUENCED, 10, 0);
    CHECK_EQUAL(client.enet->packet_resize(packet, 1200), 0);
    fill_payload(packet->data, 1200, 5);
    CHECK_EQUAL(client.enet->packet_resize(packet, 900), 0);
    packet->flags = RELIABLE;
    CHECK_EQUAL(client.enet->peer_send(client.peer, 0, packet), 0);
    packet->flags = UNRELIABLE;
    WAIT_FOR(server.received == 1);
    CHECK(server.messages[0].length == 900 && server.messages[0].flags == RELIABLE);
}

SCENARIO(a_packet_that_grows_after_sending_goes_out_at_its_old_length, ANYWHERE) {
    connect_pair();
    CHECK_EQUAL(client.enet->packet_resize(send_message(&client, 0, RELIABLE, 3000, 5), 90000), 0);
    WAIT_FOR(server.received == 1);
    CHECK(server.messages[0].length == 3000 && server.messages[0].id == 5);
}

SCENARIO(a_packet_that_loses_its_data_after_sending_harms_nothing, OUR_CLIENT) {
    connect_pair();
    ENetPacket *packet = send_message(&client, 1, RELIABLE, 3000, 5);
    client.enet->free(packet->data);
    packet->data = NULL;
    packet->referenceCount++;
    server.hoards_events = true;
    WAIT_FOR(packet->referenceCount == 1);
    CHECK_EQUAL(server.peer->totalWaitingData, 3000);
    client.enet->packet_destroy(packet);
}

SCENARIO(a_received_packet_can_be_sent_on, ANYWHERE) {
    const size_t lengths[] = {0, 100, 20000};
    connect_pair();
    for (size_t i = 0; i < COUNT(lengths); i++) {
        CHECK_EQUAL(server.enet->peer_send(server.peer, 1, receive_packet(lengths[i])), 0);
        server.paused = false;
        WAIT_FOR(client.received == i + 1);
        CHECK(client.messages[i].length == lengths[i] && client.messages[i].flags == RELIABLE);
    }
}

SCENARIO(the_count_is_above_zero_exactly_while_a_packet_is_held, ANYWHERE) {
    const size_t lengths[] = {0, 100, 20000};
    connect_pair();
    for (size_t i = 0; i < COUNT(lengths); i++) {
        Fate fate;
        ENetPacket *packet = send_message(&client, 0, RELIABLE, lengths[i], 0);
        CHECK(packet->referenceCount > 0);
        track(packet, &fate);
        packet->referenceCount += 10;
        client.enet->host_flush(client.host);
        CHECK(packet->referenceCount > 10);
        WAIT_FOR(packet->referenceCount == 10);
        CHECK(fate.releases == 0 && !(packet->flags & ENET_PACKET_FLAG_SENT));
        CHECK_EQUAL(client.enet->peer_send(client.peer, 1, packet), 0);
        packet->referenceCount -= 10;
        WAIT_FOR(fate.releases == 1 && server.received == 2 * (i + 1));
        CHECK(fate.marked_sent);
    }
}

SCENARIO(a_shared_packet_is_released_by_its_last_holder, ANYWHERE) {
    Fate fate;
    open_pair();
    Node *slow = add_node(client.enet, 1);
    join(slow);
    connect_pair();
    slow->paused = true;
    ENetPacket *packet = make_packet(&server, RELIABLE, 100, 0);
    track(packet, &fate);
    server.enet->host_broadcast(server.host, 0, packet);
    CHECK_EQUAL(packet->referenceCount, 2);
    WAIT_FOR(packet->referenceCount == 1);
    slow->paused = false;
    WAIT_FOR(fate.releases == 1);
    CHECK(fate.marked_sent);
}

SCENARIO(an_unreliable_packet_is_released_in_the_call_that_sends_it, ANYWHERE) {
    Fate fates[3];
    connect_pair();
    track(send_message(&client, 0, UNRELIABLE, 100, 0), &fates[0]);
    track(send_message(&client, 0, UNSEQUENCED, 100, 0), &fates[1]);
    track(send_message(&client, 0, UNRELIABLE_FRAGMENT, 10000, 0), &fates[2]);
    CHECK_EQUAL(fates[0].releases + fates[1].releases + fates[2].releases, 0);
    client.enet->host_flush(client.host);
    for (size_t i = 0; i < COUNT(fates); i++) {
        CHECK(fates[i].releases == 1 && fates[i].marked_sent);
    }
}

SCENARIO(a_throttled_packet_is_released_unmarked_in_the_call_that_drops_it, SIMULATED) {
    Fate fate;
    connect_pair_over(20);
    client.peer->packetThrottle = 0;
    track(send_message(&client, 0, UNRELIABLE, 100, 0), &fate);
    client.enet->host_flush(client.host);
    CHECK(fate.releases == 1 && !fate.marked_sent);
}

SCENARIO(a_reliable_packet_is_released_in_the_call_that_reads_its_last_acknowledgement, SIMULATED) {
    Fate fate;
    connect_pair_over(0);
    withhold(&client, 0, 2);
    track(send_message(&client, 0, RELIABLE, 5000, 0), &fate);
    run_for(50);
    watch_wire(NULL);
    WAIT_FOR(server.received == 1);
    CHECK_EQUAL(fate.releases, 0);
    CHECK_EQUAL(client.enet->host_service(client.host, NULL, 0), 0);
    CHECK(fate.releases == 1 && fate.marked_sent);
}

static uint32_t chain_flags;
static uint32_t chain_length;

static void ENET_CALLBACK send_next(ENetPacket *packet) {
    uint32_t next = check_payload(packet->data, packet->dataLength) + 1;
    if (next < chain_length) {
        send_message(&client, 0, chain_flags, packet->dataLength, next)->freeCallback = send_next;
    }
}

static void check_chain(uint32_t flags, size_t length) {
    chain_flags = flags;
    chain_length = 20;
    connect_pair();
    send_message(&client, 0, flags, length, 0)->freeCallback = send_next;
    WAIT_FOR(server.received == chain_length);
    check_series(&server, 0, chain_length);
    close_all();
}

SCENARIO(a_free_callback_can_send_the_next_packet, ANYWHERE) {
    check_chain(RELIABLE, 100);
    check_chain(RELIABLE, 5000);
    check_chain(UNRELIABLE, 100);
}

static void ENET_CALLBACK hang_up(ENetPacket *packet) {
    (void)packet;
    client.enet->peer_disconnect_now(client.peer, 4);
}

SCENARIO(a_free_callback_can_drop_its_own_peer, OUR_CLIENT) {
    Fate later;
    connect_pair();
    send_message(&client, 0, RELIABLE, 100, 0)->freeCallback = hang_up;
    track(send_message(&client, 0, RELIABLE, 300000, 1), &later);
    WAIT_FOR(server.disconnects == 1);
    CHECK_EQUAL(server.disconnect_data, 4);
    CHECK_EQUAL(later.releases, 1);
    CHECK_EQUAL(client.peer->state, ENET_PEER_STATE_DISCONNECTED);
}

static void ENET_CALLBACK send_to_the_other_peer(ENetPacket *packet) {
    (void)packet;
    send_message(&server, 0, RELIABLE, 10, 0);
}

static Fate passed_on;

static void ENET_CALLBACK pass_to_the_later_peer(ENetPacket *packet) {
    (void)packet;
    CHECK_EQUAL(server.host->connectedPeers, 1);
    track(send_message(&server, 0, RELIABLE, 10, 0), &passed_on);
}

SCENARIO(a_free_callback_can_send_to_a_later_peer_while_the_host_is_destroyed, ANYWHERE) {
    open_pair();
    ENetPeer *first = join(add_node(client.enet, 1));
    connect_pair();
    ENetPacket *packet = make_packet(&server, RELIABLE, 10, 0);
    CHECK_EQUAL(server.enet->peer_send(first, 0, packet), 0);
    packet->freeCallback = pass_to_the_later_peer;
    close_host(&server);
    CHECK_EQUAL(passed_on.releases, 1);
}

SCENARIO(a_free_callback_can_send_during_a_reset, ANYWHERE) {
    open_pair();
    ENetPeer *leaving = join(add_node(client.enet, 1));
    connect_pair();
    ENetPacket *packet = make_packet(&server, RELIABLE, 10, 0);
    CHECK_EQUAL(server.enet->peer_send(leaving, 0, packet), 0);
    packet->freeCallback = send_to_the_other_peer;
    server.enet->peer_reset(leaving);
    WAIT_FOR(client.received == 1);
}
