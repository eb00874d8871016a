/* An echo server whose game loop leaves the system calls to a network thread.
 *
 * The game thread only collects events and queues packets, and needs no lock of its own. Stock ENet does not
 * allow this. The connections stay alive through a long frame. docs/performance.md has the time saved.
 *
 *   cc network_thread.c $(pkg-config --cflags --libs libenet) -pthread -o network_thread
 *   ./network_thread 7777       port 0 takes any free one; echo.c can call it
 */
#include <enet/enet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PLAYERS = 32, FRAMES_PER_SECOND = 60, LONGEST_WAIT_MS = 1000 };

static void fail(const char *reason) {
    fprintf(stderr, "network_thread: %s\n", reason);
    exit(EXIT_FAILURE);
}

/* Without a place for an event, a service call leaves all events for the game thread. A send wakes it. */
static void *run_network(void *host) {
    while (enet_host_service(host, NULL, LONGEST_WAIT_MS) >= 0) {
    }
    fail("the socket is broken");
    return NULL;
}

static void play_frame(ENetHost *host) {
    ENetEvent event;
    while (enet_host_check_events(host, &event) > 0) {
        /* Once it is sent, the packet is the library's. Do not flush: that would make the system calls here. */
        if (event.type == ENET_EVENT_TYPE_RECEIVE && enet_peer_send(event.peer, event.channelID, event.packet) != 0) {
            enet_packet_destroy(event.packet);
        }
    }
}

int main(int argc, char **argv) {
    char *end = NULL;
    long port = argc == 2 ? strtol(argv[1], &end, 10) : -1;
    if (port < 0 || port > 65535 || end == argv[1] || *end != '\0') {
        fail("usage: network_thread PORT, with a port from 0 to 65535");
    }
    ENetAddress address = {.port = (enet_uint16)port};
    if (enet_initialize() != 0 || enet_address_set_host_ip(&address, "127.0.0.1") != 0) {
        fail("cannot start ENet");
    }
    ENetHost *host = enet_host_create(&address, PLAYERS, 0, 0, 0);
    if (host == NULL) {
        fail("cannot listen: is the port taken?");
    }
    /* Fields are read before the other thread starts, as the library's lock does not cover them. */
    printf("listening on port %d\n", host->address.port);
    fflush(stdout);

    pthread_t network;
    if (pthread_create(&network, NULL, run_network, host) != 0) {
        fail("cannot start a thread");
    }
    for (;;) {
        play_frame(host);
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / FRAMES_PER_SECOND}, NULL);
    }
}
