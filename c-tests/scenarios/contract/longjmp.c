/* What programs rely on: script bindings raise their errors with longjmp, out of callbacks. The
 * packet whose callback left is lost, as on stock, and nothing else is. */
#include "../harness/scenario.h"

#include <setjmp.h>

enum { PACKETS = 12, BLOCKS_OF_A_PACKET = 2 };

static jmp_buf handler;
static size_t jumps;
static size_t releases[PACKETS];

static void jump(void) {
    jumps++;
    longjmp(handler, 1);
}

static void protect(void (*call)(void)) {
    if (setjmp(handler) == 0) {
        call();
    }
}

static void service_client(void) {
    service(&client);
}

static void flush_client(void) {
    client.enet->host_flush(client.host);
}

static void reset_client(void) {
    client.enet->peer_reset(client.peer);
}

static void disconnect_client(void) {
    client.enet->peer_disconnect(client.peer, 0);
}

static void ENET_CALLBACK count_and_leave_now_and_then(ENetPacket *packet) {
    uint32_t id = check_payload(packet->data, packet->dataLength);
    CHECK_EQUAL(++releases[id], 1);
    if (id % 5 == 1) {
        jump();
    }
}

static size_t released(void) {
    size_t count = 0;
    for (size_t id = 0; id < PACKETS; id++) {
        count += releases[id];
    }
    return count;
}

static void check_others_are_released(uint32_t flags, void (*first_call)(void)) {
    const size_t leavers = (PACKETS + 3) / 5;
    connect_pair();
    client.paused = true;
    for (uint32_t id = 0; id < PACKETS; id++) {
        send_message(&client, id % 2, flags, 200, id)->freeCallback = count_and_leave_now_and_then;
    }
    protect(first_call);
    WAIT_WITHIN(5000, (protect(service_client), released() == PACKETS));
    CHECK_EQUAL(jumps, leavers);

    client.paused = false;
    reset_client();
    close_host(&server);
    connect_pair();
    check_pair_talks();
    close_all();
    /* Stock also loses a queue node each time. */
    CHECK_RANGE(heap_of(client.enet)->blocks, 0, leavers * (BLOCKS_OF_A_PACKET + !client.enet->is_ours));
}

enum { LEAVES_PACKETS = SIMULATED | ONE_LIBRARY | CALLBACKS | LEAKS };

SCENARIO(a_jump_out_of_a_free_callback_at_an_acknowledgement_loses_no_other_packet, LEAVES_PACKETS) {
    check_others_are_released(RELIABLE, flush_client);
}

SCENARIO(a_jump_out_of_a_free_callback_in_a_flush_loses_no_other_packet, LEAVES_PACKETS | OUR_ENDS) {
    check_others_are_released(UNRELIABLE, flush_client);
}

SCENARIO(a_jump_out_of_a_free_callback_in_a_reset_loses_no_other_packet, LEAVES_PACKETS | OUR_ENDS) {
    check_others_are_released(RELIABLE, reset_client);
}

SCENARIO(a_jump_out_of_a_free_callback_in_a_disconnect_loses_no_other_packet, LEAVES_PACKETS | OUR_ENDS) {
    check_others_are_released(UNSEQUENCED, disconnect_client);
}

static int ENET_CALLBACK leave_at_noise(ENetHost *host, ENetEvent *event) {
    (void)event;
    if (host->receivedDataLength == 1) {
        jump();
    }
    return 0;
}

SCENARIO(a_jump_out_of_intercept_loses_no_other_datagram, SIMULATED) {
    static Script stranger;
    connect_pair();
    script_open(&stranger, &client);
    client.host->intercept = leave_at_noise;
    client.paused = true;
    for (uint32_t id = 0; id < PACKETS; id++) {
        send_message(&server, 1, UNRELIABLE, 200, id);
        server.enet->host_flush(server.host);
        if (id % 4 == 1) {
            script_send_bytes(&stranger, "!", 1);
        }
    }
    WAIT_WITHIN(10, (protect(service_client), client.received == PACKETS));
    CHECK_EQUAL(jumps, PACKETS / 4);
    check_series(&client, 1, PACKETS);
    client.paused = false;
    check_pair_talks();
}

SCENARIO(a_jump_out_of_no_memory_leaves_the_host_working, LEAVES_PACKETS) {
    Heap *heap = heap_of(client.enet);
    connect_pair();
    client.paused = true;
    heap->on_no_memory = jump;
    for (uint32_t id = 0; id < 4; id++) {
        send_message(&server, 1, RELIABLE, id < 2 ? 100 : 4000, id);
        server.enet->host_flush(server.host);
        heap->failing_call = heap->calls + 1 + id % 2;
        protect(service_client);
        CHECK_EQUAL(jumps, id + 1);
        WAIT_WITHIN(5000, (service_client(), client.received == id + 1));
    }
    client.paused = false;
    check_pair_talks();
}
