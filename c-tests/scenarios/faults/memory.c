/* Stock's faults: the waiting-data limit, and memory for reassembly. */
#include "../harness/scenario.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

static void check_hole_is_filled(size_t limit, size_t length, size_t count) {
    connect_pair_over(20);
    server.host->maximumWaitingData = limit;
    withhold(&client, 0, 1);
    send_message(&client, 0, RELIABLE, 1300, 0);
    for (uint32_t id = 1; id < count; id++) {
        send_message(&client, 0, RELIABLE, length, id);
    }
    run_for(100);
    watch_wire(NULL);
    WAIT_WITHIN(20000, server.received == count);
    check_series(&server, 0, count);
    CHECK_EQUAL(server.peer->totalWaitingData, 0);
}

SCENARIO(a_hole_at_the_waiting_limit_is_filled, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    check_hole_is_filled(20000, 700, 150);
}

SCENARIO(a_hole_before_fragments_at_the_waiting_limit_is_filled, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    check_hole_is_filled(16000, 9000, 20);
}

/* It takes our sender too: stock's doubles its wait for each command that found no room. */
SCENARIO(all_channels_get_through_a_small_waiting_limit_under_loss, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    enum { EACH = 25 };
    connect_pair_over(20);
    server.host->maximumWaitingData = 12000;
    set_link((RigConditions){.delay = 10 * RIG_MS, .loss = 0.03, .reorder = 0.05});
    for (uint32_t id = 0; id < EACH; id++) {
        for (uint8_t channel = 0; channel < DEFAULT_CHANNELS; channel++) {
            send_message(&client, channel, RELIABLE, id % 5 == channel ? 15000 : 600, id);
        }
    }
    for (uint32_t began = now(); server.received < EACH * DEFAULT_CHANNELS; step()) {
        CHECK(now() - began < 30000 && client.disconnects == 0);
        /* The packet that crosses the limit, and one that unblocks a channel. */
        CHECK_RANGE(server.peer->totalWaitingData, 0, 12000 + 2 * 15000);
    }
    for (uint8_t channel = 0; channel < DEFAULT_CHANNELS; channel++) {
        check_series(&server, channel, EACH);
    }
}

static Script script;
static uint8_t *content;

/* The content of a packet for scripted fragments. It lives until the process ends. */
static void make_content(size_t length) {
    content = malloc(length);
    CHECK(content != NULL);
    fill_payload(content, length, 0);
}

SCENARIO(a_fragmented_packet_can_unblock_a_channel, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    make_content(3000);
    open_host(&server, 1);
    server.host->maximumWaitingData = 5000;
    script_connect(&script);
    for (uint16_t id = 1; id <= 5; id++) {
        script_add_reliable(&script, 0, 3 + id, 1000, id);
        script_flush(&script);
    }
    const uint32_t order[] = {2, 0, 1};
    for (size_t i = 0; i < COUNT(order); i++) {
        script_add_fragment(&script, (Fragment){0, 1, order[i], 3, order[i] * 1000, 1000, 3000}, content);
        script_flush(&script);
    }
    step();
    check_series(&server, 0, 6);
}

SCENARIO(the_waiting_limit_holds_behind_holes, SIMULATED | ONE_LIBRARY) {
    open_host(&server, 1);
    server.host->maximumWaitingData = 30000;
    script_connect(&script);
    for (uint16_t sequence = 2; sequence < 100; sequence++) {
        for (uint8_t channel = 0; channel < DEFAULT_CHANNELS; channel++) {
            script_add_reliable(&script, channel, sequence, 1000, sequence);
            script_flush(&script);
        }
        step();
    }
    CHECK_RANGE(server.peer->totalWaitingData, 29000, 31000);
}

static bool lose_second_fragments(const Datagram *datagram) {
    const Command *command = find_command(datagram, SEND_UNRELIABLE_FRAGMENT);
    return command == NULL || ntohl(command->fields.sendFragment.fragmentNumber) != 1;
}

static void check_unfinished_packets_are_forgotten(bool followed_by_whole_ones) {
    connect_pair_over(20);
    prove_full_mtu();
    server.host->maximumWaitingData = 100000;
    watch_wire(lose_second_fragments);
    for (uint32_t id = 0; id < 100; id++) {
        send_message(&client, 0, UNRELIABLE_FRAGMENT, 8000, id);
        if (followed_by_whole_ones) {
            send_message(&client, 0, UNRELIABLE, 1300, id);
        }
        run_for(5);
    }
    watch_wire(NULL);
    send_message(&client, 0, UNRELIABLE_FRAGMENT, 8000, 100);
    send_message(&client, 1, RELIABLE, 8000, 0);
    WAIT_WITHIN(100, received_on(&server, 1) == 1);
    CHECK_EQUAL(received_on(&server, 0), followed_by_whole_ones ? 101 : 1);
    CHECK_EQUAL(server.peer->totalWaitingData, 0);
}

SCENARIO(overtaken_fragments_give_their_budget_back, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    check_unfinished_packets_are_forgotten(true);
}

SCENARIO(unfinished_fragments_alone_do_not_block_a_peer, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    check_unfinished_packets_are_forgotten(false);
}

/* All of the process's heap, where the C library can tell. A sanitizer hides it, and then the
 * callbacks' share is what counts. */
static size_t memory_in_use(void) {
    size_t from_callbacks = heap_of(server.enet)->bytes;
#ifdef __GLIBC__
    struct mallinfo2 heap = mallinfo2();
    if (heap.uordblks + heap.hblkhd > from_callbacks) {
        return heap.uordblks + heap.hblkhd;
    }
#endif
    return from_callbacks;
}

/* Each of some peers sends `sent` fragments of a huge packet, `stride` fragments apart. */
static void check_reassembly_memory(uint32_t total, uint32_t first, uint32_t stride, uint32_t sent) {
    enum { PEERS = 6, LENGTH = 1024 };
    static Script senders[PEERS];
    make_content(total);
    open_host(&server, PEERS);
    for (size_t peer = 0; peer < PEERS; peer++) {
        script_connect(&senders[peer]);
    }
    size_t before = memory_in_use();
    for (uint32_t i = 0; i < sent; i++) {
        uint32_t number = first + i * stride;
        Fragment fragment = {0, 1, number, total / LENGTH, number * LENGTH, LENGTH, total};
        for (size_t peer = 0; peer < PEERS; peer++) {
            script_add_fragment(&senders[peer], fragment, content);
            script_flush(&senders[peer]);
        }
        service(&server);
        for (size_t peer = 0; peer < PEERS; peer++) {
            while (script_receive(&senders[peer])) {
            }
        }
        CHECK_RANGE(memory_in_use(), 0, before + 4 * (i + 1) * PEERS * LENGTH + 8 * MIB);
    }
    CHECK(server.peer->totalWaitingData > 0);
}

SCENARIO(a_first_fragment_reserves_little, SIMULATED | HEAVY | OUR_ENDS | STOCK_FAILS) {
    check_reassembly_memory(32 * MIB, 0, 1, 1500);
}

SCENARIO(scattered_fragments_reserve_little, SIMULATED | HEAVY | OUR_ENDS | STOCK_FAILS) {
    check_reassembly_memory(24 * MIB, 63, 64, 384);
}

SCENARIO(middling_packets_share_the_hosts_allowance, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    check_reassembly_memory(3 * MIB, 3071, 0, 2);
}

SCENARIO(no_byte_is_delivered_that_was_not_received, SIMULATED | OUR_ENDS | STOCK_FAILS) {
    /* On each channel the count is complete, yet bytes are missing. */
    const Fragment fragments[] = {
        {0, 1, 0, 2, 0, 1000, 3000},    {0, 1, 1, 2, 2000, 1000, 3000},
        {1, 1, 0, 2, 0, 1000, 2000},    {1, 1, 1, 2, 0, 1000, 2000},
        {2, 1, 0, 3, 0, 1000, 3000},    {2, 1, 2, 3, 2000, 1000, 3000},
        {2, 1, 1, 3, 500, 1000, 3000},  {3, 1, 0, 1, 0, 1000, 3000},
    };
    ENetEvent event;
    make_content(3000);
    open_host(&server, 1);
    script_connect(&script);
    for (size_t i = 0; i < COUNT(fragments); i++) {
        script_add_fragment(&script, fragments[i], content);
        script_flush(&script);
        CHECK(server.enet->host_service(server.host, &event, 0) >= 0);
        CHECK(event.type != ENET_EVENT_TYPE_RECEIVE);
    }
}
