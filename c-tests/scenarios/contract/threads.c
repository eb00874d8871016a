/* Every call on a host is safe from any thread. The scenarios leave alone what stays the program's
 * job: they read no field while another thread may be in a call. They use the default allocator,
 * since the counting one serves one thread. ci/sanitize-threads runs them under ThreadSanitizer. */
#include "../harness/scenario.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADED = LOOPBACK | UNINITIALIZED,
    /* A wait that must be ended early, and what counts as early on a loaded machine. */
    LONG_WAIT_MS = 60000,
    EARLY_MS = 15000,
    /* Long enough, as a rule, for another thread to fall asleep. */
    DOZE_MS = 30,
    STOP_EVENT = 42,
    MOST_PACKETS = 4000
};

/* The threads share `server`, whose events they count here. The main thread services the others. */
static atomic_size_t connects, disconnects, received;
static atomic_uchar deliveries[MOST_PACKETS];
static atomic_bool must_stop;
static atomic_size_t waiters;

static pthread_t threads[12];
static size_t thread_count;
static Script stranger;

static void start_thread(void *(*body)(void *), uintptr_t argument) {
    CHECK(thread_count < COUNT(threads));
    CHECK_EQUAL(pthread_create(&threads[thread_count++], NULL, body, (void *)argument), 0);
}

static void count_packet(ENetPacket *packet) {
    uint32_t id = check_payload(packet->data, packet->dataLength);
    CHECK(id < MOST_PACKETS && deliveries[id]++ == 0);
    server.enet->packet_destroy(packet);
    received++;
}

static void count_event(int result, const ENetEvent *event) {
    CHECK_RANGE(result, 0, 1);
    if (result == 1) {
        connects += event->type == ENET_EVENT_TYPE_CONNECT;
        disconnects += event->type == ENET_EVENT_TYPE_DISCONNECT;
        if (event->type == ENET_EVENT_TYPE_RECEIVE) {
            count_packet(event->packet);
        }
    }
}

static void *serve(void *timeout) {
    for (ENetEvent event; !must_stop;) {
        count_event(server.enet->host_service(server.host, &event, (uint32_t)(uintptr_t)timeout), &event);
    }
    waiters--;
    return NULL;
}

static void start_serving(uint32_t timeout) {
    waiters++;
    start_thread(serve, timeout);
}

static int ENET_CALLBACK stop_at_one_byte(ENetHost *host, ENetEvent *event) {
    if (host->receivedDataLength == 1) {
        event->type = (ENetEventType)STOP_EVENT;
    }
    return host->receivedDataLength == 1;
}

/* Leaves the server to the threads. */
static void share_server(void) {
    server.paused = true;
    server.host->intercept = stop_at_one_byte;
    script_open(&stranger, &server);
}

static void stop_threads(void) {
    must_stop = true;
    for (uint32_t began = now(); waiters > 0; pass_time(2)) {
        CHECK(now() - began < EARLY_MS);
        script_send_bytes(&stranger, "!", 1);
    }
    while (thread_count > 0) {
        CHECK_EQUAL(pthread_join(threads[--thread_count], NULL), 0);
    }
}

/* Connects a player, with no pings that would end the server's wait. */
static ENetPeer *join_quietly(Node *player) {
    ENetPeer *peer = join(player);
    keep_throttle_open(peer);
    keep_throttle_open(player->peer);
    server.enet->peer_ping_interval(peer, NEVER_MS);
    player->enet->peer_ping_interval(player->peer, NEVER_MS);
    return peer;
}

static void wait_for_quiet(void) {
    run_for(ENET_HOST_BANDWIDTH_THROTTLE_INTERVAL + 200);
}

enum { SENDERS = 3, SERIES = 600 };

static size_t length_for(uint32_t id) {
    return id % 50 == 0 ? 5000 : 4 + id % 300;
}

static void *send_on_own_channel(void *channel) {
    for (uint32_t id = 0; id < SERIES; id++) {
        send_message(&server, (uint8_t)(uintptr_t)channel, RELIABLE, length_for(id), id);
        if (id % 7 == 0) {
            server.enet->host_flush(server.host);
        }
        if (id % 16 == 0) {
            pass_time(1);
        }
    }
    return NULL;
}

static void *make_the_other_calls(void *unused) {
    const Library *enet = server.enet;
    for (ENetEvent event; !must_stop; pass_time(1)) {
        enet->host_broadcast(server.host, SENDERS, make_packet(&server, UNSEQUENCED, 30, 0));
        enet->peer_ping(server.peer);
        enet->peer_ping_interval(server.peer, 300);
        enet->peer_timeout(server.peer, 0, NEVER_MS, NEVER_MS);
        enet->peer_throttle_configure(server.peer, 5000, 2, 0);
        enet->peer_has_outgoing_commands(server.peer);
        enet->host_bandwidth_limit(server.host, 0, 0);
        enet->host_bandwidth_throttle(server.host);
        enet->host_channel_limit(server.host, 0);
        enet->host_compress(server.host, NULL);
        enet->host_random(server.host);
        enet->host_wake(server.host);
        count_event(enet->host_check_events(server.host, &event), &event);
        ENetPacket *packet = enet->peer_receive(server.peer, NULL);
        if (packet != NULL) {
            count_packet(packet);
        }
    }
    return unused;
}

static atomic_size_t calls_ended;

static void *call_and_hang_up(void *called) {
    const Library *enet = server.enet;
    void (*const endings[])(ENetPeer *, uint32_t) = {enet->peer_disconnect, enet->peer_disconnect_later,
                                                     enet->peer_disconnect_now};
    for (; !must_stop; calls_ended++) {
        ENetPeer *peer = enet->host_connect(server.host, called, DEFAULT_CHANNELS, 0);
        CHECK(peer != NULL);
        pass_time(calls_ended % 4);
        endings[calls_ended % COUNT(endings)](peer, 0);
        pass_time(1);
        enet->peer_reset(peer);
    }
    return NULL;
}

static void exchange_series(void) {
    for (uintptr_t channel = 0; channel < SENDERS; channel++) {
        start_thread(send_on_own_channel, channel);
    }
    for (uint32_t id = 0; id < MOST_PACKETS; id++) {
        send_message(&client, id % DEFAULT_CHANNELS, RELIABLE, length_for(id), id);
        if (id % 40 == 0) {
            step();
        }
    }
    WAIT_FOR(received == MOST_PACKETS && client.received - received_on(&client, SENDERS) == SENDERS * SERIES);
    for (uint8_t channel = 0; channel < SENDERS; channel++) {
        check_series(&client, channel, SERIES);
    }
    CHECK_EQUAL(client.disconnects, 0);
}

SCENARIO(threads_make_every_kind_of_call_on_one_host_without_a_lock, THREADED | OUR_SERVER) {
    connect_pair();
    share_server();
    start_serving(5);
    start_thread(make_the_other_calls, 0);
    start_thread(call_and_hang_up, (uintptr_t)&add_node(client.enet, 64)->address);
    exchange_series();
    WAIT_FOR(calls_ended >= 24);
    stop_threads();
}

SCENARIO(threads_in_service_at_once_get_each_event_once, THREADED | OUR_SERVER) {
    connect_pair();
    share_server();
    start_serving(LONG_WAIT_MS);
    start_serving(LONG_WAIT_MS);
    start_serving(1);
    exchange_series();
    stop_threads();
}

static void check_calls_end_the_wait(size_t waiting_threads) {
    open_pair();
    Node *called = add_node(client.enet, 1);
    join_quietly(&client);
    wait_for_quiet();
    share_server();
    while (thread_count < waiting_threads) {
        start_serving(LONG_WAIT_MS);
    }
    for (uint32_t id = 0; id < 6; id++) {
        during("send %u", id);
        run_for(DOZE_MS);
        ENetPacket *packet = make_packet(&server, id % 2 ? RELIABLE : UNRELIABLE, 100, id);
        if (id < 4) {
            CHECK_EQUAL(server.enet->peer_send(server.peer, 0, packet), 0);
        } else {
            server.enet->host_broadcast(server.host, 0, packet);
        }
        WAIT_WITHIN(EARLY_MS, client.received == id + 1);
    }
    during("the disconnect");
    run_for(DOZE_MS);
    server.enet->peer_disconnect(server.peer, 7);
    WAIT_WITHIN(EARLY_MS, client.disconnects == 1 && disconnects == 1);
    during("the connect");
    run_for(DOZE_MS);
    CHECK(server.enet->host_connect(server.host, &called->address, 1, 0) != NULL);
    WAIT_WITHIN(EARLY_MS, called->connects == 1 && connects == 1);
    stop_threads();
}

SCENARIO(a_send_disconnect_or_connect_ends_another_threads_wait, THREADED | OUR_SERVER) {
    check_calls_end_the_wait(1);
}

SCENARIO(a_send_disconnect_or_connect_is_noticed_by_one_of_two_waiting_threads, THREADED | OUR_ENDS) {
    check_calls_end_the_wait(2);
}

SCENARIO(two_waiting_threads_leave_each_other_asleep, THREADED | OUR_SERVER) {
    open_pair();
    join_quietly(&client);
    wait_for_quiet();
    share_server();
    start_serving(LONG_WAIT_MS);
    start_serving(LONG_WAIT_MS);
    send_message(&server, 0, RELIABLE, 100, 0);
    WAIT_FOR(client.received == 1);
    clock_t before = clock();
    usleep(1000 * 1000);
    CHECK_RANGE((clock() - before) * 1000 / CLOCKS_PER_SEC, 0, 50);
    stop_threads();
}

/* The flush starts a timer that the waiting thread did not know of when it fell asleep. */
SCENARIO(a_waiting_thread_resends_what_another_has_flushed, THREADED | OUR_ENDS) {
    uint8_t data[ENET_PROTOCOL_MAXIMUM_MTU];
    ENetBuffer buffer = {.data = data, .dataLength = sizeof data};
    open_pair();
    join_quietly(&client);
    wait_for_quiet();
    share_server();
    start_serving(LONG_WAIT_MS);
    run_for(DOZE_MS);
    client.paused = true;
    send_message(&server, 0, RELIABLE, 500, 0);
    server.enet->host_flush(server.host);
    WAIT_WITHIN(EARLY_MS, stock->socket_receive(client.host->socket, NULL, &buffer, 1) >= 500);
    client.paused = false;
    WAIT_WITHIN(EARLY_MS, client.received == 1);
    stop_threads();
}

/* Stock's waiting thread sleeps on, so the packet outlives the loop with no reference of the program's.
 * This one holds a reference all the same, in case the machine stalls it for longer than packets are kept. */
SCENARIO(one_packet_can_be_sent_to_each_peer_in_turn_while_a_thread_waits, THREADED | OUR_ENDS) {
    enum { PLAYERS = 6, ROUNDS = 60, KEPT_MS = 90 };
    Node *players[PLAYERS];
    ENetPeer *peers[PLAYERS];
    open_host(&server, PLAYERS);
    for (size_t i = 0; i < PLAYERS; i++) {
        peers[i] = join_quietly(players[i] = add_node(stock, 1));
    }
    wait_for_quiet();
    share_server();
    start_serving(LONG_WAIT_MS);
    run_for(10 * DOZE_MS);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        ENetPacket *packet = make_packet(&server, UNRELIABLE, 80, round);
        packet->referenceCount = 1;
        uint32_t began = now();
        for (size_t i = 0; i < PLAYERS; i++) {
            during("round %u, player %u", round, (unsigned)i);
            CHECK_EQUAL(server.enet->peer_send(peers[i], 0, packet), 0);
            /* The sender loses the processor now and then. */
            usleep(round % 3 * 500);
            CHECK(packet->referenceCount == i + 2 || now() - began > KEPT_MS);
        }
        server.enet->host_flush(server.host);
        CHECK_EQUAL(packet->referenceCount, 1);
        server.enet->packet_destroy(packet);
        WAIT_FOR(players[PLAYERS - 1]->received == round + 1);
    }
    stop_threads();
    for (size_t i = 0; i < PLAYERS; i++) {
        WAIT_FOR(players[i]->received == ROUNDS);
    }
}

static atomic_size_t packets_released;

static void ENET_CALLBACK count_release(ENetPacket *packet) {
    (void)packet;
    packets_released++;
}

SCENARIO(a_reset_runs_the_callback_of_a_packet_just_sent_while_a_thread_waits, THREADED | OUR_ENDS) {
    open_pair();
    join_quietly(&client);
    wait_for_quiet();
    share_server();
    start_serving(LONG_WAIT_MS);
    run_for(10 * DOZE_MS);
    ENetPacket *packet = make_packet(&server, RELIABLE, 80, 0);
    packet->freeCallback = count_release;
    CHECK_EQUAL(server.enet->peer_send(server.peer, 0, packet), 0);
    server.enet->peer_reset(server.peer);
    CHECK_EQUAL(packets_released, 1);
    stop_threads();
}

static jmp_buf way_out;

static int ENET_CALLBACK jump_at_one_byte(ENetHost *host, ENetEvent *event) {
    (void)event;
    if (host->receivedDataLength == 1) {
        longjmp(way_out, 1);
    }
    return 0;
}

static void *serve_until_the_jump(void *unused) {
    if (setjmp(way_out) == 0) {
        for (;;) {
            server.enet->host_service(server.host, NULL, 5);
        }
    }
    return unused;
}

SCENARIO(a_thread_that_has_jumped_out_of_intercept_leaves_the_host_to_another, THREADED | ONE_LIBRARY) {
    connect_pair();
    share_server();
    server.host->intercept = jump_at_one_byte;
    script_send_bytes(&stranger, "!", 1);
    start_thread(serve_until_the_jump, 0);
    stop_threads();
    server.paused = false;
    send_message(&client, 0, RELIABLE, 100, 0);
    WAIT_WITHIN(EARLY_MS, server.received == 1);
}

enum { WAKES_A_FRAME = 600, INPUTS_A_FRAME = 80, FRAMES = 5 };

static void send_inputs(uint32_t frame) {
    for (uint32_t input = 0; input < INPUTS_A_FRAME; input++) {
        send_message(&client, 0, UNRELIABLE, 20, frame * INPUTS_A_FRAME + input);
        client.enet->host_flush(client.host);
    }
}

SCENARIO(hundreds_of_wakes_a_frame_push_no_input_out_of_the_socket, LOOPBACK | OUR_SERVER) {
    connect_pair();
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        for (int wake = 0; wake < WAKES_A_FRAME; wake++) {
            CHECK_EQUAL(server.enet->host_wake(server.host), 0);
        }
        send_inputs(frame);
        WAIT_WITHIN(EARLY_MS, server.received == (frame + 1) * INPUTS_A_FRAME);
    }
}

#ifndef _WIN32
#include <signal.h>

static atomic_bool is_held_up;

/* Keeps a thread inside its wait, as a busy machine may. The limit is for one that was not yet there. */
static void hold_up(int signal) {
    (void)signal;
    is_held_up = true;
    for (uint32_t began = now(); is_held_up && now() - began < 2000;) {
        pass_time(1);
    }
}

SCENARIO(hundreds_of_sends_from_another_thread_push_no_input_out_of_the_socket, THREADED | OUR_ENDS) {
    open_pair();
    join_quietly(&client);
    wait_for_quiet();
    share_server();
    CHECK_EQUAL(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold_up}, NULL), 0);
    start_serving(LONG_WAIT_MS);
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        run_for(DOZE_MS);
        CHECK_EQUAL(pthread_kill(threads[0], SIGUSR1), 0);
        WAIT_FOR(is_held_up);
        send_series(&server, 0, UNRELIABLE, 8, WAKES_A_FRAME);
        send_inputs(frame);
        is_held_up = false;
        WAIT_WITHIN(EARLY_MS, received == (frame + 1) * INPUTS_A_FRAME);
        WAIT_WITHIN(EARLY_MS, client.received == (frame + 1) * WAKES_A_FRAME);
    }
    stop_threads();
}
#endif
