/* What the tests of the process share. Each loads the library that is its first argument. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <enet/enet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

/* One of the library's functions, found on each use so that it can be loaded anew. */
#define ENET(name) ((__typeof__(&enet_##name))dlsym(library, "enet_" #name))

static void *library;

static inline void load(const char *path) {
    library = dlopen(path, RTLD_NOW);
    CHECK(library);
}

static inline void run_thread(void *(*work)(void *), const pthread_attr_t *attributes) {
    pthread_t thread;
    CHECK(pthread_create(&thread, attributes, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* Has `count` packets alive at once, and destroys them. */
static inline void churn(size_t count, size_t length) {
    __typeof__(&enet_packet_create) create = ENET(packet_create);
    __typeof__(&enet_packet_destroy) destroy = ENET(packet_destroy);
    ENetPacket *last = NULL, *packet;
    while (count--) {
        packet = create(NULL, length, 0);
        packet->userData = last;
        last = packet;
    }
    while ((packet = last)) {
        last = packet->userData;
        destroy(packet);
    }
}

/* Two clients each send a compressible message of many datagrams to a server on any address, which sends it back. */
static inline ENetHost *echo(int compresses) {
    enum { CLIENTS = 2, LENGTH = 60000, MOST_ROUNDS = 5000 };
    static char message[LENGTH];
    for (int i = 0; i < LENGTH; i++) message[i] = i * 7 % 61;
    ENetAddress address = {ENET_HOST_ANY, 0};
    ENetHost *hosts[CLIENTS + 1];
    for (int i = 0; i <= CLIENTS; i++) {
        hosts[i] = ENET(host_create)(i ? NULL : &address, CLIENTS, 1, 0, 0);
        CHECK(hosts[i] && (!compresses || ENET(host_compress_with_range_coder)(hosts[i]) == 0));
        address.port = hosts[0]->address.port;
        CHECK(ENET(address_set_host_ip)(&address, "127.0.0.1") == 0);
        CHECK(i == 0 || ENET(host_connect)(hosts[i], &address, 1, 0));
    }
    for (int round = 0, echoes = 0; echoes < CLIENTS; round++) {
        int i = round % (CLIENTS + 1);
        ENetEvent event;
        CHECK(round < MOST_ROUNDS && ENET(host_service)(hosts[i], &event, 1) >= 0);
        if (event.type == ENET_EVENT_TYPE_CONNECT && i > 0)
            ENET(peer_send)(event.peer, 0, ENET(packet_create)(message, LENGTH, ENET_PACKET_FLAG_RELIABLE));
        if (event.type != ENET_EVENT_TYPE_RECEIVE) continue;
        CHECK(event.packet->dataLength == LENGTH && memcmp(event.packet->data, message, LENGTH) == 0);
        if (i == 0) ENET(peer_send)(event.peer, 0, event.packet);
        else ENET(packet_destroy)(event.packet), echoes++;
    }
    for (int i = 1; i <= CLIENTS; i++) ENET(host_destroy)(hosts[i]);
    return hosts[0];
}
