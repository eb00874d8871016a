/* The socket functions, with one library at each end. */
#include "../harness/scenario.h"

enum { PATIENCE = 30000 };

static ENetSocket bound_socket(const Library *enet, ENetSocketType type, ENetAddress *address) {
    ENetSocket socket = enet->socket_create(type);
    *address = loopback(ENET_PORT_ANY);
    CHECK(socket != ENET_SOCKET_NULL);
    CHECK_EQUAL(enet->socket_bind(socket, address), 0);
    CHECK_EQUAL(enet->socket_get_address(socket, address), 0);
    return socket;
}

static uint32_t wait_on(const Library *enet, ENetSocket socket, uint32_t wanted, uint32_t timeout) {
    CHECK_EQUAL(enet->socket_wait(socket, &wanted, timeout), 0);
    return wanted;
}

SCENARIO(a_datagram_is_gathered_and_scattered, ANYWHERE) {
    ENetAddress from;
    ENetAddress to;
    ENetAddress seen;
    char head[3];
    char tail[10];
    ENetSocket sender = bound_socket(client.enet, ENET_SOCKET_TYPE_DATAGRAM, &from);
    ENetSocket receiver = bound_socket(server.enet, ENET_SOCKET_TYPE_DATAGRAM, &to);
    ENetBuffer out[] = {{.data = "ab", .dataLength = 2}, {.data = "cdef", .dataLength = 4}};
    ENetBuffer in[] = {{.data = head, .dataLength = 3}, {.data = tail, .dataLength = 10}};
    CHECK_EQUAL(server.enet->socket_set_option(receiver, ENET_SOCKOPT_NONBLOCK, 1), 0);
    CHECK_EQUAL(server.enet->socket_receive(receiver, &seen, in, 2), 0);
    CHECK_EQUAL(wait_on(server.enet, receiver, ENET_SOCKET_WAIT_RECEIVE, 1), ENET_SOCKET_WAIT_NONE);
    CHECK_EQUAL(client.enet->socket_send(sender, &to, out, 2), 6);
    CHECK_EQUAL(wait_on(server.enet, receiver, ENET_SOCKET_WAIT_RECEIVE, PATIENCE),
                ENET_SOCKET_WAIT_RECEIVE);
    CHECK_EQUAL(server.enet->socket_receive(receiver, &seen, in, 2), 6);
    CHECK(memcmp(head, "abc", 3) == 0 && memcmp(tail, "def", 3) == 0);
    CHECK(seen.host == from.host && seen.port == from.port);
    client.enet->socket_destroy(sender);
    server.enet->socket_destroy(receiver);
}

SCENARIO(a_stream_connects_carries_bytes_and_shuts_down, LOOPBACK) {
    ENetAddress address;
    ENetAddress caller;
    ENetAddress seen;
    char byte = 0;
    ENetBuffer out = {.data = "x", .dataLength = 1};
    ENetBuffer in = {.data = &byte, .dataLength = 1};
    ENetSocket listener = bound_socket(server.enet, ENET_SOCKET_TYPE_STREAM, &address);
    ENetSocket calling = bound_socket(client.enet, ENET_SOCKET_TYPE_STREAM, &caller);
    CHECK_EQUAL(server.enet->socket_listen(listener, -1), 0);
    CHECK_EQUAL(client.enet->socket_set_option(calling, ENET_SOCKOPT_NODELAY, 1), 0);
    CHECK_EQUAL(client.enet->socket_set_option(calling, ENET_SOCKOPT_NONBLOCK, 1), 0);
    CHECK_EQUAL(client.enet->socket_connect(calling, &address), 0);
    ENetSocket accepted = server.enet->socket_accept(listener, &seen);
    CHECK(accepted != ENET_SOCKET_NULL && seen.host == caller.host && seen.port == caller.port);
    CHECK_EQUAL(wait_on(client.enet, calling, ENET_SOCKET_WAIT_SEND, PATIENCE), ENET_SOCKET_WAIT_SEND);
    int error = -1;
    CHECK_EQUAL(client.enet->socket_get_option(calling, ENET_SOCKOPT_ERROR, &error), 0);
    CHECK_EQUAL(error, 0);
    CHECK_EQUAL(client.enet->socket_send(calling, NULL, &out, 1), 1);
    CHECK_EQUAL(client.enet->socket_shutdown(calling, ENET_SOCKET_SHUTDOWN_WRITE), 0);
    CHECK_EQUAL(server.enet->socket_receive(accepted, NULL, &in, 1), 1);
    CHECK_EQUAL(byte, 'x');
    CHECK_EQUAL(server.enet->socket_receive(accepted, NULL, &in, 1), 0);
    client.enet->socket_destroy(calling);
    server.enet->socket_destroy(accepted);
    server.enet->socket_destroy(listener);
}

SCENARIO(select_picks_the_socket_that_has_data, ONE_LIBRARY) {
    const Library *enet = server.enet;
    ENetAddress address;
    ENetSocket quiet = bound_socket(enet, ENET_SOCKET_TYPE_DATAGRAM, &address);
    ENetSocket busy = bound_socket(enet, ENET_SOCKET_TYPE_DATAGRAM, &address);
    ENetBuffer out = {.data = "x", .dataLength = 1};
    ENetSocketSet readable;
    CHECK_EQUAL(enet->socket_send(quiet, &address, &out, 1), 1);
    ENET_SOCKETSET_EMPTY(readable);
    ENET_SOCKETSET_ADD(readable, quiet);
    ENET_SOCKETSET_ADD(readable, busy);
    CHECK_EQUAL(enet->socketset_select(quiet > busy ? quiet : busy, &readable, NULL, PATIENCE), 1);
    CHECK(ENET_SOCKETSET_CHECK(readable, busy) && !ENET_SOCKETSET_CHECK(readable, quiet));
    enet->socket_destroy(quiet);
    enet->socket_destroy(busy);
}

SCENARIO(known_socket_options_are_taken_and_others_refused, LOOPBACK | ONE_LIBRARY) {
    const Library *enet = server.enet;
    ENetSocket socket = enet->socket_create(ENET_SOCKET_TYPE_DATAGRAM);
    int value = 0;
    for (int option = ENET_SOCKOPT_NONBLOCK; option <= ENET_SOCKOPT_SNDTIMEO; option++) {
        CHECK_EQUAL(enet->socket_set_option(socket, (ENetSocketOption)option, 1), 0);
    }
    if (!enet->is_old) {
        CHECK_EQUAL(enet->socket_set_option(socket, ENET_SOCKOPT_TTL, 7), 0);
        CHECK_EQUAL(enet->socket_get_option(socket, ENET_SOCKOPT_TTL, &value), 0);
        CHECK_EQUAL(value, 7);
    }
    CHECK_EQUAL(enet->socket_set_option(socket, (ENetSocketOption)99, 1), -1);
    CHECK_EQUAL(enet->socket_get_option(socket, ENET_SOCKOPT_RCVBUF, &value), -1);
    enet->socket_destroy(socket);
}
