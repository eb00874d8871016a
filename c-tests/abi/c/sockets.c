/* A transcript of the socket functions. It uses fixed ports, so run it in a network namespace of its own. */
#include <signal.h>
#include <string.h>

#include "transcript.h"

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <fcntl.h>
#include <netinet/tcp.h>
#endif

enum { SEND = ENET_SOCKET_WAIT_SEND, RECEIVE = ENET_SOCKET_WAIT_RECEIVE, PATIENCE = 10000 };

static char payload[70000] = "0123456789";

static ENetAddress loopback(enet_uint16 port) {
    return (ENetAddress){ENET_HOST_TO_NET_32(0x7F000001), port};
}

static ENetSocket bound(ENetSocketType type, enet_uint16 port) {
    ENetSocket socket = enet_socket_create(type);
    ENetAddress address = loopback(port);
    CALL(enet_socket_bind(socket, &address));
    CALL(enet_socket_set_option(socket, ENET_SOCKOPT_NONBLOCK, 1));
    return socket;
}

static void wait_for(ENetSocket socket, enet_uint32 condition, enet_uint32 timeout) {
    CALL(enet_socket_wait(socket, &condition, timeout));
    SHOW(condition);
}

static void send_bytes(ENetSocket socket, const ENetAddress *to, size_t length) {
    ENetBuffer halves[] = {{.data = payload, .dataLength = length / 2},
                           {.data = payload + length / 2, .dataLength = length - length / 2}};
    CALL(enet_socket_send(socket, to, halves, 2));
}

static void receive_bytes(ENetSocket socket, ENetAddress *from) {
    char bytes[9] = {0};
    ENetBuffer parts[] = {{.data = bytes + 5, .dataLength = 3}, {.data = bytes, .dataLength = 5}};
    if (CALL(enet_socket_receive(socket, from, parts, 2)) > 0) {
        printf("'%.3s' '%.5s'\n", bytes + 5, bytes);
    }
    if (from != NULL) {
        printf("from %08x:%d\n", from->host, from->port);
    }
}

/* Every option as the system has it, which shows what a call really set. */
static void show_options(ENetSocket socket) {
    static const int names[][2] = {
        {SOL_SOCKET, SO_TYPE},     {SOL_SOCKET, SO_BROADCAST}, {SOL_SOCKET, SO_RCVBUF},
        {SOL_SOCKET, SO_SNDBUF},   {SOL_SOCKET, SO_REUSEADDR}, {SOL_SOCKET, SO_RCVTIMEO},
        {SOL_SOCKET, SO_SNDTIMEO}, {IPPROTO_TCP, TCP_NODELAY}, {IPPROTO_IP, IP_TTL}};
    for (size_t name = 0; name < COUNT(names); name++) {
        long value[2] = {0, 0};
        socklen_t length = sizeof value;
        getsockopt(socket, names[name][0], names[name][1], (char *)value, &length);
        printf("%ld.%ld ", value[0], value[1]);
    }
#ifndef _WIN32
    printf("flags %x %x", fcntl(socket, F_GETFL), fcntl(socket, F_GETFD));
#endif
    printf("\n");
}

static void options(void) {
    static const int values[] = {1, 0, 200, 256, 4321, 70000, -1, -1500, 0x7FFFFFFF, 0};
    for (int type = 0; type <= 3; type++) {
        ENetSocket socket = enet_socket_create((ENetSocketType)type);
        for (int option = -1; option <= 12; option++) {
            for (size_t value = 0; value < COUNT(values); value++) {
                int read = -7;
                printf("type %d, option %d, value %d\n", type, option, values[value]);
                CALL(enet_socket_set_option(socket, (ENetSocketOption)option, values[value]));
                CALL(enet_socket_get_option(socket, (ENetSocketOption)option, &read));
                SHOW(read);
                show_options(socket);
            }
        }
        CALL(enet_socket_get_option(socket, ENET_SOCKOPT_TTL, NULL));
        enet_socket_destroy(socket);
    }
}

static void misuse(ENetSocket socket) {
    ENetAddress address = loopback(4000);
    int value;
    CALL(enet_socket_bind(socket, &address));
    CALL(enet_socket_get_address(socket, &address));
    CALL(enet_socket_listen(socket, 1));
    CALL(enet_socket_accept(socket, &address));
    CALL(enet_socket_connect(socket, &address));
    CALL(enet_socket_shutdown(socket, ENET_SOCKET_SHUTDOWN_READ));
    for (int option = 0; option <= 11; option++) {
        CALL(enet_socket_set_option(socket, (ENetSocketOption)option, 1));
        CALL(enet_socket_get_option(socket, (ENetSocketOption)option, &value));
    }
    send_bytes(socket, &address, 4);
    receive_bytes(socket, &address);
    wait_for(socket, SEND | RECEIVE, 0);
    enet_socket_destroy(socket);
}

static void bad_sockets(void) {
    ENetSocket closed = enet_socket_create(ENET_SOCKET_TYPE_DATAGRAM);
    enet_socket_destroy(closed);
    misuse(closed);
    misuse(ENET_SOCKET_NULL);
#ifndef _WIN32
    misuse(-5);
    misuse(open("/dev/null", O_RDWR));
    CALL(enet_socketset_select(-5, NULL, NULL, 0));
#endif
}

static void binding(void) {
    ENetSocket holder = bound(ENET_SOCKET_TYPE_DATAGRAM, 4001);
    ENetSocket socket = enet_socket_create(ENET_SOCKET_TYPE_DATAGRAM);
    ENetAddress taken = loopback(4001);
    ENetAddress foreign = {ENET_HOST_TO_NET_32(0xC0000201), 4002};
    ENetAddress found = {1, 1};
    CALL(enet_socket_get_address(socket, &found));
    printf("%08x:%d\n", found.host, found.port);
    CALL(enet_socket_bind(socket, &taken));
    CALL(enet_socket_bind(socket, &foreign));
    CALL(enet_socket_bind(socket, NULL));
    CALL(enet_socket_bind(socket, NULL));
    CALL(enet_socket_get_address(socket, &found));
    SHOW(found.host == ENET_HOST_ANY && found.port != 0);
    CALL(enet_socket_get_address(holder, &found));
    printf("%08x:%d\n", found.host, found.port);
    CALL(enet_socket_listen(socket, 1));
    CALL(enet_socket_accept(holder, NULL));
    send_bytes(socket, &foreign, 4);
    enet_socket_destroy(socket);
    enet_socket_destroy(holder);
}

static void select_on(ENetSocket socket) {
    ENetSocketSet readable;
    ENetSocketSet writable;
    ENET_SOCKETSET_EMPTY(readable);
    ENET_SOCKETSET_ADD(readable, socket);
    writable = readable;
    CALL(enet_socketset_select(socket, &readable, &writable, 1500));
    SHOW(ENET_SOCKETSET_CHECK(readable, socket) != 0);
    SHOW(ENET_SOCKETSET_CHECK(writable, socket) != 0);
    ENET_SOCKETSET_ADD(readable, socket);
    CALL(enet_socketset_select(socket, &readable, NULL, 2));
}

static void datagrams(void) {
    static const size_t lengths[] = {0, 1, 7, 8, 9, 65507};
    static ENetBuffer too_many[2000];
    ENetSocket sender = bound(ENET_SOCKET_TYPE_DATAGRAM, 4003);
    ENetSocket receiver = bound(ENET_SOCKET_TYPE_DATAGRAM, 4004);
    ENetAddress to = loopback(4004);
    ENetAddress nobody = loopback(4005);
    for (size_t length = 0; length < COUNT(lengths); length++) {
        ENetAddress from = {1, 1};
        receive_bytes(receiver, &from);
        wait_for(receiver, RECEIVE, 1);
        select_on(receiver);
        send_bytes(sender, &to, lengths[length]);
        wait_for(receiver, RECEIVE, 0xFFFFFFFF);
        for (enet_uint32 condition = 0; condition <= 9; condition++) {
            wait_for(receiver, condition, 0);
        }
        select_on(receiver);
        receive_bytes(receiver, &from);
    }
    send_bytes(sender, &to, 65508);
    send_bytes(sender, NULL, 4);
    CALL(enet_socket_send(sender, &to, NULL, 1));
    CALL(enet_socket_connect(sender, &to));
    send_bytes(sender, NULL, 4);
    wait_for(receiver, RECEIVE, PATIENCE);
    receive_bytes(receiver, NULL);
    CALL(enet_socket_send(sender, &to, too_many, COUNT(too_many)));

    /* The refusal comes back as an error on the socket. */
    CALL(enet_socket_connect(sender, &nobody));
    send_bytes(sender, NULL, 4);
    wait_for(sender, RECEIVE, PATIENCE);
    receive_bytes(sender, NULL);
    enet_socket_destroy(sender);
    enet_socket_destroy(receiver);
}

static void streams(void) {
    ENetSocket listener = bound(ENET_SOCKET_TYPE_STREAM, 4006);
    ENetSocket client = bound(ENET_SOCKET_TYPE_STREAM, 4007);
    ENetAddress to = loopback(4006);
    ENetAddress from = {1, 1};
    ENetBuffer flood = {.data = payload, .dataLength = sizeof payload};
    int sent;
    send_bytes(client, NULL, 4);
    CALL(enet_socket_shutdown(client, ENET_SOCKET_SHUTDOWN_READ_WRITE));
    enet_socket_destroy(client);

    client = bound(ENET_SOCKET_TYPE_STREAM, 4008);
    CALL(enet_socket_listen(listener, -1));
    CALL(enet_socket_accept(listener, &from));
    SHOW(from.port);
    CALL(enet_socket_connect(client, &to));
    wait_for(listener, RECEIVE, PATIENCE);
    ENetSocket server = enet_socket_accept(listener, &from);
    printf("from %08x:%d\n", from.host, from.port);
    show_options(server);
    wait_for(client, SEND, PATIENCE);
    send_bytes(client, NULL, 10);
    wait_for(server, RECEIVE, PATIENCE);
    receive_bytes(server, NULL);
    receive_bytes(server, NULL);
    receive_bytes(client, NULL);

    CALL(enet_socket_shutdown(server, (ENetSocketShutdown)3));
    CALL(enet_socket_shutdown(server, ENET_SOCKET_SHUTDOWN_WRITE));
    wait_for(client, RECEIVE, PATIENCE);
    receive_bytes(client, NULL);
    /* This would raise SIGPIPE if the library let it. */
    send_bytes(server, NULL, 4);

    do {
        sent = enet_socket_send(client, NULL, &flood, 1);
    } while (sent > 0);
    SHOW(sent);
    enet_socket_destroy(client);
    enet_socket_destroy(server);
    enet_socket_destroy(listener);
}

static void refused_streams(void) {
    ENetSocket blocking = enet_socket_create(ENET_SOCKET_TYPE_STREAM);
    ENetSocket eager = bound(ENET_SOCKET_TYPE_STREAM, 4009);
    ENetAddress nobody = loopback(4010);
    int error = 0;
    CALL(enet_socket_connect(blocking, &nobody));
    CALL(enet_socket_connect(eager, &nobody));
    wait_for(eager, SEND, 500);
    CALL(enet_socket_get_option(eager, ENET_SOCKOPT_ERROR, &error));
    SHOW(error);
    enet_socket_destroy(blocking);
    enet_socket_destroy(eager);
}

#ifndef _WIN32
static void ignore(int signal) {
    (void)signal;
}

static void signals(void) {
    struct sigaction action = {.sa_handler = ignore};
    struct itimerval often = {{0, 5000}, {0, 5000}};
    struct itimerval never = {{0, 0}, {0, 0}};
    ENetSocket socket = bound(ENET_SOCKET_TYPE_DATAGRAM, 4011);
    CALL(enet_socket_set_option(socket, ENET_SOCKOPT_NONBLOCK, 0));
    sigaction(SIGALRM, &action, NULL);
    /* Printing could be interrupted too, so it waits in the buffer. */
    fflush(stdout);
    setitimer(ITIMER_REAL, &often, NULL);
    wait_for(socket, RECEIVE | ENET_SOCKET_WAIT_INTERRUPT, PATIENCE);
    wait_for(socket, RECEIVE, PATIENCE);
    CALL(enet_socketset_select(socket, NULL, NULL, PATIENCE));
    receive_bytes(socket, NULL);
    setitimer(ITIMER_REAL, &never, NULL);
    enet_socket_destroy(socket);
}
#endif

int main(void) {
    if (enet_initialize() != 0) {
        return 1;
    }
    options();
    bad_sockets();
    binding();
    datagrams();
    streams();
    refused_streams();
#ifndef _WIN32
    signals();
#endif
    enet_deinitialize();
    return 0;
}
