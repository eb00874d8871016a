/* What programs rely on: the buffers that checksum and compressor callbacks get. */
#include "../harness/scenario.h"

static size_t gather(const ENetBuffer *buffers, size_t count, uint8_t *out) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        CHECK(length + buffers[i].dataLength <= 2 * ENET_PROTOCOL_MAXIMUM_MTU);
        if (buffers[i].dataLength > 0) {
            memcpy(out + length, buffers[i].data, buffers[i].dataLength);
        }
        length += buffers[i].dataLength;
    }
    return length;
}

static size_t slots_with_zero;
static size_t slots_with_connect_id;

static uint32_t ENET_CALLBACK inspect_and_sum(const ENetBuffer *buffers, size_t count) {
    static Datagram datagram;
    uint8_t whole[2 * ENET_PROTOCOL_MAXIMUM_MTU];
    uint32_t slot;
    parse_datagram(&datagram, whole, gather(buffers, count, whole), true);
    size_t header = whole[0] & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME >> 8 ? 4 : 2;
    if (find_command(&datagram, VERIFY_CONNECT) != NULL) {
        /* The one datagram that the client receives here. */
        CHECK_EQUAL(count, 1);
    } else {
        CHECK_EQUAL(buffers[0].dataLength, header + sizeof slot);
    }
    memcpy(&slot, whole + header, sizeof slot);
    bool is_request = find_command(&datagram, CONNECT) != NULL;
    CHECK_EQUAL(slot, is_request ? 0 : client.peer->connectID);
    slots_with_zero += is_request;
    slots_with_connect_id += !is_request;
    return stock->crc32(buffers, count);
}

SCENARIO(a_checksum_gets_the_header_with_its_slot_and_then_the_commands, SIMULATED) {
    open_pair();
    client.host->checksum = inspect_and_sum;
    server.host->checksum = stock->crc32;
    start_connect(&client, &server);
    client.enet->host_flush(client.host);
    CHECK_EQUAL(slots_with_zero, 1);
    CHECK_EQUAL(next_event(&client).type, ENET_EVENT_TYPE_CONNECT);
    CHECK(slots_with_connect_id >= 1);
    send_message(&client, 0, RELIABLE, 3000, 0);
    client.enet->host_flush(client.host);
    send_message(&client, 0, UNRELIABLE, 30, 1);
    client.enet->host_flush(client.host);
    CHECK(slots_with_connect_id >= 5);
}

/* A compressor of the program's own, for datagrams that end in a run of one byte. */
enum { RUN = 100 };

static size_t packed;
static size_t unpacked;

static size_t ENET_CALLBACK cut_run(void *context, const ENetBuffer *buffers, size_t count,
                                    size_t length, uint8_t *out, size_t limit) {
    uint8_t commands[2 * ENET_PROTOCOL_MAXIMUM_MTU];
    CHECK(context == &packed);
    CHECK_EQUAL(gather(buffers, count, commands), length);
    CHECK_EQUAL(limit, length);
    /* The header is not part of it. */
    CHECK_RANGE(commands[0] & ENET_PROTOCOL_COMMAND_MASK, 1, ENET_PROTOCOL_COMMAND_COUNT - 1);
    if (length <= RUN || memcmp(commands + length - RUN - 1, commands + length - RUN, RUN) != 0) {
        return 0;
    }
    memcpy(out, commands, length - RUN);
    packed++;
    return length - RUN;
}

static size_t ENET_CALLBACK restore_run(void *context, const uint8_t *in, size_t length,
                                        uint8_t *out, size_t limit) {
    CHECK(context == &packed);
    CHECK_RANGE(limit, ENET_PROTOCOL_MAXIMUM_MTU - 8, ENET_PROTOCOL_MAXIMUM_MTU - 2);
    memcpy(out, in, length);
    memset(out + length, in[length - 1], RUN);
    unpacked++;
    return length + RUN;
}

SCENARIO(a_compressor_gets_the_commands_without_the_header, ANYWHERE) {
    const ENetCompressor compressor = {&packed, cut_run, restore_run, NULL};
    uint8_t data[300];
    memset(data, 'z', sizeof data);
    open_pair();
    client.enet->host_compress(client.host, &compressor);
    server.enet->host_compress(server.host, &compressor);
    connect_pair();
    client.enet->host_broadcast(client.host, 0, client.enet->packet_create(data, sizeof data, RELIABLE));
    client.enet->host_flush(client.host);
    ENetPacket *packet = next_event(&server).packet;
    CHECK(packet->dataLength == sizeof data && memcmp(packet->data, data, sizeof data) == 0);
    CHECK(packed > 0 && unpacked > 0);
    server.enet->packet_destroy(packet);
}
