/* Checksums and compression on a connection. */
#include "../harness/scenario.h"

static void use_checksum(Node *node) {
    node->host->checksum = node->enet->crc32;
}

static void use_range_coder(Node *node) {
    CHECK_EQUAL(node->enet->host_compress_with_range_coder(node->host), 0);
}

/* Sends each mode, whole and in fragments, and returns the bytes that it took on the wire. */
static uint32_t exchange_all_modes(void) {
    const uint32_t modes[] = {RELIABLE, UNRELIABLE, UNSEQUENCED, UNRELIABLE_FRAGMENT};
    connect_pair();
    size_t fragment = fragment_size(client.peer);
    const size_t lengths[] = {1, 100, fragment, fragment + 1, 10000};
    for (size_t mode = 0; mode < COUNT(modes); mode++) {
        for (size_t i = 0; i < COUNT(lengths); i++) {
            size_t expected = server.received + 1;
            send_message(&client, 0, modes[mode], lengths[i], 0);
            send_message(&server, 0, modes[mode], lengths[i], 0);
            WAIT_FOR(server.received == expected && client.received == expected);
        }
    }
    return client.host->totalSentData;
}

enum { EXCHANGED_BYTES = 50000 };

SCENARIO(checksummed_hosts_talk, ANYWHERE) {
    open_pair();
    use_checksum(&client);
    use_checksum(&server);
    CHECK(exchange_all_modes() > EXCHANGED_BYTES);
}

SCENARIO(compressing_hosts_talk_in_fewer_bytes, SIMULATED) {
    open_pair();
    use_range_coder(&client);
    use_range_coder(&server);
    CHECK(exchange_all_modes() < EXCHANGED_BYTES / 2);
}

SCENARIO(a_checksum_and_compression_work_together, ANYWHERE) {
    open_pair();
    use_checksum(&client);
    use_checksum(&server);
    use_range_coder(&client);
    use_range_coder(&server);
    exchange_all_modes();
}

/* Stock's range coder follows the packet's NULL data pointer and crashes. */
SCENARIO(an_empty_packet_can_be_compressed, OUR_CLIENT) {
    open_pair();
    use_range_coder(&client);
    use_range_coder(&server);
    connect_pair();
    send_message(&client, 0, RELIABLE, 0, 0);
    send_message(&client, 0, RELIABLE, 1000, 1);
    WAIT_FOR(server.received == 2);
    check_series(&server, 0, 2);
}

SCENARIO(a_checksum_at_one_end_only_never_connects, ANYWHERE) {
    Node *ends[] = {&client, &server};
    for (size_t i = 0; i < COUNT(ends); i++) {
        open_pair();
        use_checksum(ends[i]);
        start_connect(&client, &server);
        WAIT_FOR(server.host->totalReceivedPackets > 0);
        run_for(50);
        CHECK_EQUAL(client.connects + server.connects, 0);
        close_all();
    }
}

SCENARIO(a_host_without_a_compressor_ignores_compressed_datagrams, SIMULATED) {
    connect_pair_over(20);
    use_range_coder(&client);
    send_message(&client, 0, RELIABLE, 1000, 0);
    run_for(500);
    CHECK_EQUAL(server.received, 0);
    use_range_coder(&server);
    WAIT_FOR(server.received == 1);
}

SCENARIO(a_host_with_a_compressor_reads_plain_datagrams, ANYWHERE) {
    connect_pair();
    use_range_coder(&server);
    send_message(&client, 0, RELIABLE, 1000, 0);
    WAIT_FOR(server.received == 1);
}

static size_t damaged;

static int ENET_CALLBACK damage_some(ENetHost *host, ENetEvent *event) {
    (void)event;
    if (rig_random() % 5 == 0) {
        host->receivedData[rig_random() % host->receivedDataLength] ^= 1 << rig_random() % 8;
        damaged++;
    }
    return 0;
}

SCENARIO(a_checksum_keeps_damaged_datagrams_out, SIMULATED) {
    open_pair();
    use_checksum(&client);
    use_checksum(&server);
    connect_pair_over(20);
    server.host->intercept = damage_some;
    send_series(&client, 0, RELIABLE, 900, 200);
    WAIT_FOR(server.received == 200);
    check_series(&server, 0, 200);
    CHECK(damaged > 10);
}

static size_t ENET_CALLBACK gain_nothing(void *context, const ENetBuffer *buffers, size_t count,
                                         size_t length, uint8_t *out, size_t limit) {
    (void)context;
    (void)buffers;
    (void)count;
    memset(out, 0, limit);
    return length;
}

SCENARIO(what_does_not_shrink_is_sent_plain, ANYWHERE) {
    int context;
    open_pair();
    client.enet->host_compress(client.host, &(ENetCompressor){&context, gain_nothing, NULL, NULL});
    connect_pair();
    check_pair_talks();
}

static void ENET_CALLBACK count_destruction(void *context) {
    ++*(int *)context;
}

SCENARIO(a_compressor_is_destroyed_once_when_replaced_removed_or_outlived, ONE_LIBRARY) {
    int destructions[3] = {0};
    ENetCompressor compressor = {&destructions[0], gain_nothing, NULL, count_destruction};
    open_host(&server, 1);
    server.enet->host_compress(server.host, &compressor);
    compressor.context = &destructions[1];
    server.enet->host_compress(server.host, &compressor);
    CHECK(destructions[0] == 1 && destructions[1] == 0);
    server.enet->host_compress(server.host, NULL);
    CHECK(destructions[1] == 1 && server.host->compressor.context == NULL);
    compressor.context = &destructions[2];
    server.enet->host_compress(server.host, &compressor);
    close_host(&server);
    CHECK(destructions[0] == 1 && destructions[1] == 1 && destructions[2] == 1);
}

SCENARIO(one_librarys_range_coder_reads_the_others, ANYWHERE) {
    uint8_t original[3000];
    uint8_t packed[sizeof original];
    uint8_t unpacked[sizeof original];
    fill_payload(original, sizeof original, 5);
    ENetBuffer parts[] = {{.data = original, .dataLength = 7},
                          {.data = original + 7, .dataLength = sizeof original - 7}};
    void *encoder = client.enet->range_coder_create();
    void *decoder = server.enet->range_coder_create();
    CHECK_EQUAL(client.enet->range_coder_compress(encoder, parts, 2, sizeof original, packed, 10), 0);
    size_t length =
        client.enet->range_coder_compress(encoder, parts, 2, sizeof original, packed, sizeof packed);
    CHECK_RANGE(length, 11, sizeof original / 2);
    CHECK_EQUAL(server.enet->range_coder_decompress(decoder, packed, length, unpacked, sizeof unpacked),
                sizeof original);
    CHECK(memcmp(original, unpacked, sizeof original) == 0);
    client.enet->range_coder_destroy(encoder);
    server.enet->range_coder_destroy(decoder);
}

SCENARIO(crc32_gives_the_standard_check_value_in_network_order, ONE_LIBRARY) {
    ENetBuffer parts[] = {{.data = "1234", .dataLength = 4}, {.data = "56789", .dataLength = 5}};
    CHECK_EQUAL(ntohl(server.enet->crc32(parts, 2)), 0xCBF43926);
    CHECK_EQUAL(server.enet->crc32(parts, 0), 0);
}
