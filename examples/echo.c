/* A server that sends each packet back, and a client that prints what comes back.
 *
 *   cc echo.c $(pkg-config --cflags --libs libenet) -o echo
 *   ./echo serve 127.0.0.1 7777              port 0 takes any free one
 *   ./echo call 127.0.0.1 7777 one two
 */
#include <enet/enet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail(const char *reason) {
    fprintf(stderr, "echo: %s\n", reason);
    exit(EXIT_FAILURE);
}

static ENetEvent next_event(ENetHost *host) {
    ENetEvent event;
    do {
        if (enet_host_service(host, &event, 100) < 0) {
            fail("the socket is broken");
        }
    } while (event.type == ENET_EVENT_TYPE_NONE);
    return event;
}

static void serve(const ENetAddress *address) {
    ENetHost *host = enet_host_create(address, 32, 0, 0, 0);
    if (host == NULL) {
        fail("cannot listen: is the port taken, or the address another machine's?");
    }
    printf("listening on port %d\n", host->address.port);
    fflush(stdout);
    for (;;) {
        ENetEvent event = next_event(host);
        /* A packet keeps its delivery mode. Once it is sent, the library destroys it. */
        if (event.type == ENET_EVENT_TYPE_RECEIVE &&
            enet_peer_send(event.peer, event.channelID, event.packet) != 0) {
            enet_packet_destroy(event.packet);
        }
    }
}

static void call(const ENetAddress *address, char **messages, int count) {
    ENetHost *host = enet_host_create(NULL, 1, 0, 0, 0);
    ENetPeer *server = host != NULL ? enet_host_connect(host, address, 1, 0) : NULL;
    if (server == NULL) {
        fail("cannot start the client");
    }
    if (next_event(host).type != ENET_EVENT_TYPE_CONNECT) {
        fail("the server does not answer");
    }
    for (int i = 0; i < count; i++) {
        ENetPacket *packet = enet_packet_create(messages[i], strlen(messages[i]), ENET_PACKET_FLAG_RELIABLE);
        if (packet == NULL || enet_peer_send(server, 0, packet) != 0) {
            fail("cannot send");
        }
    }
    for (int i = 0; i < count; i++) {
        ENetEvent event = next_event(host);
        if (event.type != ENET_EVENT_TYPE_RECEIVE) {
            fail("the server is gone");
        }
        for (size_t at = 0; at < event.packet->dataLength; at++) {
            /* The bytes come from the network, and must not command the terminal. */
            putchar(event.packet->data[at] < ' ' ? '?' : event.packet->data[at]);
        }
        putchar('\n');
        enet_packet_destroy(event.packet);
    }
    /* This discards what has not been collected, so the next event is the disconnect. */
    enet_peer_disconnect(server, 0);
    next_event(host);
    enet_host_destroy(host);
}

int main(int argc, char **argv) {
    int is_server = argc == 4 && strcmp(argv[1], "serve") == 0;
    if (!is_server && (argc < 4 || strcmp(argv[1], "call") != 0)) {
        fail("usage: echo serve HOST PORT, or echo call HOST PORT MESSAGE...");
    }
    char *rest;
    long port = strtol(argv[3], &rest, 10), lowest = is_server ? 0 : 1;
    if (rest == argv[3] || *rest != '\0' || port < lowest || port > 65535) {
        fail("the port must be a number from 1 to 65535, or 0 for a server");
    }
    ENetAddress address = {ENET_HOST_ANY, (enet_uint16)port};
    if (enet_initialize() != 0 || enet_address_set_host(&address, argv[2]) != 0) {
        fail("cannot find that host");
    }
    if (is_server) {
        serve(&address);
    } else {
        call(&address, argv + 4, argc - 4);
    }
    enet_deinitialize();
    return EXIT_SUCCESS;
}
