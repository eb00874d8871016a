/* The checksum, compressor, malloc and free callbacks run in the middle of a host's work. A call from
 * one of them to the same host fails cleanly, and another host can be used. */
#include "../harness/scenario.h"

enum { LEAF = SIMULATED | OUR_ENDS, ANSWER_CHANNEL = 3 };

static size_t visits;
static size_t accepted;
static bool is_inside;
static Node *bystander;

static bool send_answer(void) {
    ENetPacket *packet = make_packet(&server, RELIABLE, 10, 0);
    bool is_accepted = server.enet->peer_send(server.peer, ANSWER_CHANNEL, packet) == 0;
    if (!is_accepted) {
        CHECK_EQUAL(packet->referenceCount, 0);
        server.enet->packet_destroy(packet);
    }
    return is_accepted;
}

static void try_every_call(void) {
    const Library *enet = server.enet;
    ENetEvent event;
    visits++;
    CHECK(!send_answer());
    CHECK_EQUAL(enet->host_service(server.host, &event, 1000), -1);
    CHECK_EQUAL(enet->host_check_events(server.host, &event), -1);
    CHECK_EQUAL(enet->host_compress_with_range_coder(server.host), -1);
    CHECK(enet->host_connect(server.host, &bystander->address, 1, 0) == NULL);
    CHECK(enet->peer_receive(server.peer, NULL) == NULL);
    enet->host_broadcast(server.host, ANSWER_CHANNEL, make_packet(&server, RELIABLE, 10, 0));
    enet->host_flush(server.host);
    enet->host_compress(server.host, NULL);
    enet->host_bandwidth_limit(server.host, 0, 0);
    enet->host_channel_limit(server.host, 0);
    enet->peer_ping(server.peer);
    enet->peer_ping_interval(server.peer, 0);
    enet->peer_timeout(server.peer, 0, 0, 0);
    enet->peer_throttle_configure(server.peer, 1000, 1, 0);
    enet->peer_disconnect_later(server.peer, 0);
    enet->peer_disconnect(server.peer, 0);
    enet->peer_disconnect_now(server.peer, 0);
    enet->peer_reset(server.peer);
    enet->host_destroy(server.host);
    CHECK_EQUAL(enet->host_service(bystander->host, &event, 0), 0);
}

static void connect_to_stock(void) {
    client.enet = stock;
    connect_pair_over(10);
    bystander = add_node(server.enet, 1);
}

static void check_traffic_is_undisturbed(void) {
    enum { PACKETS = 8 };
    send_series(&client, 0, RELIABLE, 3000, PACKETS);
    send_series(&server, 0, RELIABLE, 3000, PACKETS);
    WAIT_WITHIN(1000, server.received == PACKETS && received_on(&client, 0) == PACKETS);
    run_for(200);
    check_series(&server, 0, PACKETS);
    check_series(&client, 0, PACKETS);
    CHECK(visits >= PACKETS);
    CHECK_EQUAL(received_on(&client, ANSWER_CHANNEL), accepted);
    CHECK_EQUAL(client.disconnects + server.disconnects + bystander->connects, 0);
}

static uint32_t ENET_CALLBACK call_and_sum(const ENetBuffer *buffers, size_t count) {
    try_every_call();
    return stock->crc32(buffers, count);
}

SCENARIO(calls_from_a_checksum_to_its_own_host_fail_cleanly, LEAF) {
    connect_to_stock();
    client.host->checksum = stock->crc32;
    server.host->checksum = call_and_sum;
    check_traffic_is_undisturbed();
}

static size_t ENET_CALLBACK call_and_compress(void *coder, const ENetBuffer *buffers, size_t count,
                                              size_t length, uint8_t *out, size_t limit) {
    try_every_call();
    return stock->range_coder_compress(coder, buffers, count, length, out, limit);
}

static size_t ENET_CALLBACK call_and_decompress(void *coder, const uint8_t *in, size_t length,
                                                uint8_t *out, size_t limit) {
    try_every_call();
    return stock->range_coder_decompress(coder, in, length, out, limit);
}

SCENARIO(calls_from_a_compressor_to_its_own_host_fail_cleanly, LEAF) {
    connect_to_stock();
    const ENetCompressor compressor = {stock->range_coder_create(), call_and_compress, call_and_decompress,
                                       stock->range_coder_destroy};
    CHECK_EQUAL(stock->host_compress_with_range_coder(client.host), 0);
    server.enet->host_compress(server.host, &compressor);
    check_traffic_is_undisturbed();
}

/* These two also run while the host is free, as when a packet is made. A send then has to work. */
static void call_from_the_allocator(void) {
    enum { MOST_ANSWERS = 30 };
    if (!is_inside && accepted < MOST_ANSWERS) {
        is_inside = true;
        visits++;
        if (send_answer()) {
            accepted++;
        } else {
            try_every_call();
        }
        is_inside = false;
    }
}

SCENARIO(calls_from_malloc_to_a_busy_host_fail_cleanly, LEAF | CALLBACKS) {
    connect_to_stock();
    heap_of(server.enet)->on_malloc = call_from_the_allocator;
    check_traffic_is_undisturbed();
    heap_of(server.enet)->on_malloc = NULL;
}

static void send_and_reset_again(void) {
    if (!is_inside) {
        is_inside = true;
        send_answer();
        server.enet->peer_reset(server.peer);
        is_inside = false;
    }
}

SCENARIO(calls_from_free_to_a_busy_host_fail_cleanly, LEAF | CALLBACKS) {
    connect_to_stock();
    heap_of(server.enet)->on_free = call_from_the_allocator;
    check_traffic_is_undisturbed();
    /* A reset frees the channels and the packets that wait on both sides. */
    withhold(&client, 1, 1);
    send_series(&client, 1, RELIABLE, 3000, 4);
    run_for(20);
    send_series(&server, 1, RELIABLE, 100, 4);
    heap_of(server.enet)->on_free = send_and_reset_again;
    server.enet->peer_reset(server.peer);
    heap_of(server.enet)->on_free = NULL;
}
