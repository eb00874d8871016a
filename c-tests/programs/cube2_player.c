/* Plays on a Cube 2 server at the given address and port, as far as a client can without the game's
   data: asks for its status, joins twice, chats, and passes a map from one player to the other. */
#define _GNU_SOURCE
#include <enet/enet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The game's message numbers. In its encoding, a number below 128 is one byte. */
enum {
    JOIN = 0,
    SERVER_INFO = 1,
    WELCOME = 2,
    CHAT = 5,
    MAP_CHANGE = 22,
    MAP_VOTE = 23,
    NOTICE = 35,
    GET_MAP = 54,
    MAP = 55,
    ANY_MESSAGE = -1,
};
enum { MESSAGE_CHANNEL = 1, FILE_CHANNEL = 2, CHANNELS = 3 };
enum { EDIT_MODE = 1, MAP_SIZE = 600000, PATIENCE_MS = 20000 };

static ENetAddress server;
static ENetHost *host;

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static void send_bytes(ENetPeer *player, enet_uint8 channel, const void *bytes, size_t length) {
    ENetPacket *packet = enet_packet_create(bytes, length, ENET_PACKET_FLAG_RELIABLE);
    require(packet != NULL && enet_peer_send(player, channel, packet) == 0, "send");
}

/* Sends a message's number, a string, and then `count` more bytes. */
static void say(ENetPeer *player, char number, const char *text, const char *more, size_t count) {
    char message[64] = {number};
    char *end = stpcpy(message + 1, text) + 1;
    memcpy(end, more, count);
    send_bytes(player, MESSAGE_CHANNEL, message, (size_t)(end - message) + count);
}

/* Drops all other packets on the way. The caller owns the event's packet. */
static ENetEvent await_event(ENetPeer *player, ENetEventType type, enet_uint32 since, const char *what) {
    for (;;) {
        ENetEvent event;
        require(enet_host_service(host, &event, 10) >= 0 && enet_time_get() - since < PATIENCE_MS, what);
        if (event.type == type && event.peer == player) {
            return event;
        }
        require(event.type != ENET_EVENT_TYPE_DISCONNECT, "stay connected");
        if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            enet_packet_destroy(event.packet);
        }
    }
}

static void await_message(ENetPeer *player, int number, const void *part, size_t length, const char *what) {
    enet_uint32 since = enet_time_get();
    bool found = false;
    while (!found) {
        ENetPacket *packet = await_event(player, ENET_EVENT_TYPE_RECEIVE, since, what).packet;
        found = packet->dataLength > 0 && (number == ANY_MESSAGE || packet->data[0] == number) &&
                memmem(packet->data, packet->dataLength, part, length) != NULL;
        enet_packet_destroy(packet);
    }
}

static void await_text(ENetPeer *player, int number, const char *text, const char *what) {
    await_message(player, number, text, strlen(text), what);
}

static ENetPeer *join(const char *name) {
    ENetPeer *player = enet_host_connect(host, &server, CHANNELS, 0);
    require(player != NULL, "start to connect");
    await_event(player, ENET_EVENT_TYPE_CONNECT, enet_time_get(), "connect");
    await_text(player, SERVER_INFO, "", "be greeted");
    /* The player's model, and three empty credentials. */
    say(player, JOIN, name, "\0\0\0\0", 4);
    await_text(player, WELCOME, "", "join");
    return player;
}

/* The server answers this outside any connection, through ENet's socket functions. */
static void check_status(enet_uint8 players) {
    ENetAddress status_port = {server.host, (enet_uint16)(server.port + 1)};
    ENetSocket socket = enet_socket_create(ENET_SOCKET_TYPE_DATAGRAM);
    enet_uint8 bytes[512] = {1};
    ENetBuffer buffer = {.data = bytes, .dataLength = 1};
    enet_uint32 condition = ENET_SOCKET_WAIT_RECEIVE;
    require(enet_socket_send(socket, &status_port, &buffer, 1) == 1, "ask for the status");
    require(enet_socket_wait(socket, &condition, PATIENCE_MS) == 0 && condition != 0, "get the status");
    buffer.dataLength = sizeof bytes;
    require(enet_socket_receive(socket, NULL, &buffer, 1) > 2 && bytes[1] == players, "count the players");
    enet_socket_destroy(socket);
}

static void pass_map(ENetPeer *from, ENetPeer *to) {
    static enet_uint8 map[MAP_SIZE];
    for (size_t i = 0; i < sizeof map; i++) {
        map[i] = (enet_uint8)rand();
    }
    send_bytes(from, FILE_CHANNEL, map, sizeof map);
    await_text(to, NOTICE, "sent a map", "upload the map");
    send_bytes(to, MESSAGE_CHANNEL, &(char){GET_MAP}, 1);
    await_message(to, MAP, map, sizeof map, "download the map");
}

static void leave(ENetPeer *player) {
    enet_peer_disconnect(player, 0);
    await_event(player, ENET_EVENT_TYPE_DISCONNECT, enet_time_get(), "leave");
}

int main(int count, char **arguments) {
    require(count == 3, "usage: cube2_player ADDRESS PORT");
    require(enet_initialize() == 0 && enet_address_set_host_ip(&server, arguments[1]) == 0, "initialise");
    server.port = (enet_uint16)atoi(arguments[2]);
    host = enet_host_create(NULL, 2, CHANNELS, 0, 0);
    require(host != NULL, "create a host");

    ENetPeer *first = join("first");
    say(first, MAP_VOTE, "workshop", &(char){EDIT_MODE}, 1);
    await_text(first, MAP_CHANGE, "workshop", "start editing");
    ENetPeer *second = join("second");
    check_status(2);

    say(first, CHAT, "question", "", 0);
    await_text(second, ANY_MESSAGE, "question", "hear the first player");
    say(second, CHAT, "answer", "", 0);
    await_text(first, ANY_MESSAGE, "answer", "hear the second player");
    pass_map(first, second);

    leave(first);
    leave(second);
    enet_host_destroy(host);
    return EXIT_SUCCESS;
}
