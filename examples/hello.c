/* A server and a client in one process: they connect, pass one message and disconnect.
 *
 *   cc hello.c $(pkg-config --cflags --libs libenet) -o hello
 *   ./hello [PORT]     PORT is 7777 by default; 0 takes any free one
 */
#include <enet/enet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHANNELS = 2, PATIENCE_MS = 10000 };

static void fail(const char *reason) {
    fprintf(stderr, "hello: %s\n", reason);
    exit(EXIT_FAILURE);
}

static void put_little_endian(enet_uint8 *bytes, size_t width, enet_uint32 value) {
    for (size_t i = 0; i < width; i++) {
        bytes[i] = (enet_uint8)(value >> (8 * i));
    }
}

static enet_uint32 get_little_endian(const enet_uint8 *bytes, size_t width) {
    enet_uint32 value = 0;
    for (size_t i = 0; i < width; i++) {
        value |= (enet_uint32)bytes[i] << (8 * i);
    }
    return value;
}

/* A message is a 16-bit length, that many bytes of text, and a 32-bit number. */
static void send_message(ENetPeer *peer, const char *text, enet_uint32 number) {
    size_t length = strlen(text);
    ENetPacket *packet = enet_packet_create(NULL, 2 + length + 4, ENET_PACKET_FLAG_RELIABLE);
    if (packet == NULL) {
        fail("out of memory");
    }
    put_little_endian(packet->data, 2, (enet_uint32)length);
    memcpy(packet->data + 2, text, length);
    put_little_endian(packet->data + 2 + length, 4, number);
    if (enet_peer_send(peer, 0, packet) != 0) {
        enet_packet_destroy(packet);
        fail("cannot send");
    }
}

static void print_message(const ENetPacket *packet, int channel) {
    size_t length = packet->dataLength >= 2 ? get_little_endian(packet->data, 2) : 0;
    if (packet->dataLength != 2 + length + 4) {
        puts("server: ignored a malformed message");
        return;
    }
    printf("server: \"%.*s\" and %u on channel %d\n", (int)length, (const char *)packet->data + 2,
           get_little_endian(packet->data + 2 + length, 4), channel);
}

/* Handles one event, if there is one, without waiting. Returns 1 if it was a disconnect. */
static int pump(ENetHost *host, int is_client) {
    const char *name = is_client ? "client" : "server";
    ENetEvent event;
    if (enet_host_service(host, &event, 0) < 0) {
        fail("the socket is broken");
    }
    switch (event.type) {
    case ENET_EVENT_TYPE_CONNECT:
        printf("%s: connected\n", name);
        if (is_client) {
            send_message(event.peer, "hello", 42);
            enet_peer_disconnect_later(event.peer, 0);
        }
        return 0;
    case ENET_EVENT_TYPE_RECEIVE:
        print_message(event.packet, event.channelID);
        enet_packet_destroy(event.packet);
        return 0;
    case ENET_EVENT_TYPE_DISCONNECT:
        printf("%s: disconnected\n", name);
        return 1;
    default:
        return 0;
    }
}

static enet_uint16 parse_port(const char *text) {
    char *rest;
    long port = strtol(text, &rest, 10);
    if (rest == text || *rest != '\0' || port < 0 || port > 65535) {
        fail("the port must be a number from 0 to 65535");
    }
    return (enet_uint16)port;
}

int main(int argc, char **argv) {
    ENetAddress address = {ENET_HOST_ANY, argc > 1 ? parse_port(argv[1]) : 7777};
    if (enet_initialize() != 0 || enet_address_set_host_ip(&address, "127.0.0.1") != 0) {
        fail("cannot start ENet");
    }
    ENetHost *server = enet_host_create(&address, 32, CHANNELS, 0, 0);
    if (server == NULL) {
        fprintf(stderr, "hello: cannot listen on port %d: is it taken?\n", address.port);
        return EXIT_FAILURE;
    }
    ENetHost *client = enet_host_create(NULL, 4, CHANNELS, 0, 0);
    if (client == NULL || enet_host_connect(client, &server->address, CHANNELS, 0) == NULL) {
        fail("cannot start the client");
    }

    enet_uint32 start = enet_time_get();
    for (int disconnects = 0; disconnects < 2;) {
        disconnects += pump(server, 0);
        disconnects += pump(client, 1);
        if (enet_time_get() - start > PATIENCE_MS) {
            fail("timed out");
        }
    }

    enet_host_destroy(client);
    enet_host_destroy(server);
    enet_deinitialize();
    return EXIT_SUCCESS;
}
