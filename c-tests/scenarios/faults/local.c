/* Faults of the local machine: no memory, a full send buffer, and signals. */
#include "../harness/scenario.h"

#include <errno.h>

/* Repeats a call until it succeeds. It may fail only because an allocation has just failed. */
#define RETRY(node, succeeds)                                                                      \
    for (size_t failures = heap_of((node)->enet)->no_memory_calls; !(succeeds);) {                 \
        CHECK_EQUAL(heap_of((node)->enet)->no_memory_calls, ++failures);                           \
    }

static void open_despite_failure(Node *node) {
    ENetAddress address = loopback(ENET_PORT_ANY);
    ENetHost *host;
    RETRY(node, (host = node->enet->host_create(&address, 2, 0, 0, 0)) != NULL);
    adopt_host(node, host);
    RETRY(node, node->enet->host_compress_with_range_coder(host) == 0);
}

static void send_despite_failure(Node *node, uint8_t channel, uint32_t flags, size_t length,
                                 uint32_t id) {
    ENetPacket *packet;
    RETRY(node, (packet = node->enet->packet_create("kept", 4, flags)) != NULL);
    RETRY(node, node->enet->packet_resize(packet, length) == 0);
    CHECK(memcmp(packet->data, "kept", 4) == 0);
    fill_payload(packet->data, length, id);
    RETRY(node, node->enet->peer_send(node->peer, channel, packet) == 0);
}

static void live_a_whole_connection(void) {
    const size_t lengths[] = {20, 5000, 20, 1000, 40000, 20};
    open_despite_failure(&server);
    open_despite_failure(&client);
    set_link((RigConditions){.delay = 5 * RIG_MS});
    RETRY(&client, client.enet->host_connect(client.host, &server.address, 2, 0) != NULL);
    WAIT_FOR(client.connects == 1 && server.connects == 1);
    for (uint32_t id = 0; id < COUNT(lengths); id++) {
        send_despite_failure(&client, 0, RELIABLE, lengths[id], id);
        send_despite_failure(&server, 0, RELIABLE, lengths[id], id);
        send_despite_failure(&client, 1, id % 2 ? UNRELIABLE_FRAGMENT : UNSEQUENCED, lengths[id], id);
    }
    WAIT_FOR(received_on(&server, 0) == COUNT(lengths) && client.received == COUNT(lengths));
    check_series(&server, 0, COUNT(lengths));
    check_series(&client, 0, COUNT(lengths));
    client.enet->peer_disconnect_later(client.peer, 0);
    WAIT_FOR(client.disconnects == 1 && server.disconnects == 1);
    close_all();
}

static void fail_each_allocation_in_turn(const Library *enet) {
    Heap *heap = heap_of(enet);
    size_t call = 0;
    do {
        during("the failure of allocation %u", (unsigned)++call);
        *heap = (Heap){.failing_call = call};
        live_a_whole_connection();
        CHECK_EQUAL(heap->blocks, 0);
        CHECK_EQUAL(heap->no_memory_calls, heap->calls >= call);
    } while (heap->calls >= call);
    CHECK(call > 30);
}

SCENARIO(a_server_outlives_each_failed_allocation, SIMULATED | HEAVY | OUR_SERVER | CALLBACKS) {
    fail_each_allocation_in_turn(server.enet);
}

SCENARIO(a_client_outlives_each_failed_allocation, SIMULATED | HEAVY | OUR_CLIENT | CALLBACKS) {
    fail_each_allocation_in_turn(client.enet);
}

SCENARIO(a_call_whose_allocation_fails_says_so_and_changes_nothing, ONE_LIBRARY | CALLBACKS) {
    const Library *enet = server.enet;
    Heap *heap = heap_of(enet);
    open_pair();
    ENetPacket *packet = make_packet(&server, 0, 10, 3);
    heap->failing_call = heap->calls + 1;
    CHECK_EQUAL(enet->packet_resize(packet, 100), -1);
    CHECK(packet->dataLength == 10 && check_payload(packet->data, 10) == 3);
    enet->packet_destroy(packet);
    heap->failing_call = heap->calls + 2;
    CHECK(enet->packet_create(NULL, 10, 0) == NULL);
    heap->failing_call = heap->calls + 2;
    CHECK(enet->host_create(NULL, 1, 1, 0, 0) == NULL);
    heap->failing_call = heap->calls + 1;
    CHECK(enet->range_coder_create() == NULL);
    heap->failing_call = heap->calls + 1;
    CHECK(enet->host_connect(client.host, &server.address, 1, 0) == NULL);
    CHECK_EQUAL(client.host->peers[0].state, ENET_PEER_STATE_DISCONNECTED);
    CHECK_EQUAL(heap->no_memory_calls, 5);
}

/* A library that spun would never let the virtual clock reach the timeout. */
static void check_full_buffer_is_waited_out(int error) {
    connect_pair_over(20);
    send_series(&client, 0, RELIABLE, 5000, 60);
    run_for(15);
    rig_fail_sends(client.address.port, RIG_ANY_PORT, error, UINT32_MAX);
    CHECK_EQUAL(service_blocking(&client, 1000), 0);
    client.enet->host_flush(client.host);
    CHECK_RANGE(rig_failed_sends(), 1, 2000);
    rig_fail_sends(client.address.port, RIG_ANY_PORT, error, 0);
    CHECK_EQUAL(service_blocking(&client, 3000), 0);
    check_series(&server, 0, 60);
}

SCENARIO(a_send_that_would_block_loses_nothing_and_does_not_spin, SIMULATED | OUR_CLIENT) {
    check_full_buffer_is_waited_out(EAGAIN);
}

SCENARIO(a_lack_of_buffers_loses_nothing_and_does_not_spin, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    check_full_buffer_is_waited_out(ENOBUFS);
}

SCENARIO(lists_tell_the_truth_while_resends_find_no_room, SIMULATED | OUR_CLIENT) {
    connect_pair_over(20);
    run_for(100);
    rig_fail_sends(client.address.port, RIG_ANY_PORT, EAGAIN, UINT32_MAX);
    send_message(&client, 0, RELIABLE, 100, 0);
    ENetList *in_flight = &client.peer->sentReliableCommands;
    for (int frame = 0; frame < 200; frame++) {
        /* This sets the alarm again. The server stays silent, since a datagram refreshes the view. */
        client.enet->peer_timeout(client.peer, 0, 0, 0);
        pass_time(1);
        service(&client);
        CHECK_EQUAL(enet_list_empty(in_flight), client.enet->list_size(in_flight) == 0);
    }
}

SCENARIO(sends_that_fail_now_and_then_lose_nothing, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    const int errors[] = {EAGAIN, ENOBUFS, EINTR};
    connect_pair_over(20);
    for (uint32_t id = 0; id < 150; id++) {
        rig_fail_sends(client.address.port, RIG_ANY_PORT, errors[id % 3], rig_random() % 3);
        send_message(&client, 0, RELIABLE, 4 + rig_random() % 6000, id);
        send_message(&server, 0, RELIABLE, 100, id);
        run_for(5);
    }
    WAIT_WITHIN(5000, server.received == 150 && client.received == 150);
    check_series(&server, 0, 150);
    CHECK(rig_failed_sends() > 50);
}

SCENARIO(interrupted_waits_neither_fail_nor_shorten_a_call, SIMULATED) {
    connect_pair_over(20);
    rig_interrupt_waits(50);
    uint32_t began = now();
    send_message(&client, 0, RELIABLE, 100, 0);
    CHECK_EQUAL(service_blocking(&client, 300), 0);
    CHECK_RANGE(now() - began, 299, 302);
    CHECK_EQUAL(server.received, 1);
}

#ifndef _WIN32
#include <signal.h>
#include <time.h>

static void ignore_signal(int number) {
    (void)number;
}

SCENARIO(real_signals_disturb_no_transfer, LOOPBACK) {
    const struct sigaction without_restart = {.sa_handler = ignore_signal};
    const struct itimerspec every_millisecond = {{0, 1000000}, {0, 1000000}};
    struct sigevent notice = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;
    connect_pair();
    CHECK_EQUAL(sigaction(SIGUSR1, &without_restart, NULL), 0);
    CHECK_EQUAL(timer_create(CLOCK_MONOTONIC, &notice, &timer), 0);
    CHECK_EQUAL(timer_settime(timer, 0, &every_millisecond, NULL), 0);
    uint32_t began = now();
    CHECK_EQUAL(client.enet->host_service(client.host, NULL, 50), 0);
    CHECK(now() - began >= 48);
    send_series(&client, 0, RELIABLE, 10000, 50);
    WAIT_FOR(server.received == 50);
    check_series(&server, 0, 50);
    timer_delete(timer);
}
#endif
