/* On the rig: a client calls an IPv6 server in the middle of a transfer by IPv4, over a bad link. */
#include <enet/ext.h>

#include "rig.h"

#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

enum { SEEDS = 20, MESSAGES = 200, LENGTH = 3000, PORT = 7000 };

static ENetPeer *call(ENetHost *client, const char *text, enet_uint16 port) {
    ENetAddress address = {0, port};
    CHECK(enet_address_set_host_ip(&address, text) == 0);
    ENetPeer *peer = enet_host_connect(client, &address, 1, 0);
    CHECK(peer);
    return peer;
}

static void send_all(ENetPeer *peer) {
    for (int serial = 0; serial < MESSAGES; serial++) {
        ENetPacket *packet = enet_packet_create(NULL, LENGTH, ENET_PACKET_FLAG_RELIABLE);
        memset(packet->data, serial, LENGTH);
        CHECK(enet_peer_send(peer, 0, packet) == 0);
    }
}

static void play(int seed) {
    rig_reset(seed);
    rig_link(RIG_ANY_PORT, RIG_ANY_PORT, &(RigConditions){.delay = 20 * RIG_MS, .loss = 0.05, .reorder = 0.05});
    ENetHost *server = enet_host_create(&(ENetAddress){ENET_HOST_ANY, PORT}, 2, 1, 0, 0);
    ENetHost *client = enet_host_create(NULL, 3, 1, 0, 0);
    CHECK(server && client && enet_host_enable_ipv6(server) == 0);
    ENetPeer *four = call(client, "192.0.2.1", PORT), *six = NULL, *nobody = NULL;
    int echoes[2] = {0, 0}, has_given_up = 0;
    ENetEvent event;
    while (echoes[0] < MESSAGES || echoes[1] < MESSAGES || !has_given_up) {
        CHECK(rig_now() < 120 * RIG_SECOND);
        while (enet_host_service(server, &event, 0) > 0) {
            if (event.type == ENET_EVENT_TYPE_RECEIVE) CHECK(enet_peer_send(event.peer, 0, event.packet) == 0);
        }
        for (int wait = 1; enet_host_service(client, &event, wait) > 0; wait = 0) {
            if (event.type == ENET_EVENT_TYPE_CONNECT) {
                send_all(event.peer);
            } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
                CHECK(event.packet->dataLength == LENGTH && event.packet->data[0] == echoes[event.peer != four]++);
                enet_packet_destroy(event.packet);
            } else {
                CHECK(event.peer == nobody);
                has_given_up = 1;
            }
        }
        if (!six && echoes[0] > seed) {
            six = call(client, "2001:db8::1", PORT);
            nobody = call(client, "2001:db8::2", PORT + 1);
        }
    }
    char text[64];
    CHECK(enet_address_get_host_ip(&nobody->address, text, sizeof text) == 0 && strcmp(text, "2001:db8::2") == 0);
    CHECK(enet_address_get_host_ip(&server->peers[1].address, text, sizeof text) == 0 && strcmp(text, "::1") == 0);
    enet_host_destroy(client);
    enet_host_destroy(server);
}

int main(void) {
    for (int seed = 0; seed < SEEDS; seed++) play(seed);
}
