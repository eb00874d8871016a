/* Tests of enet/ext.h. The argument names one. All but those that wake a thread run on the rig's virtual time. */
#include <enet/ext.h>

#include "rig.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

enum { PATIENCE_MS = 60000 };

typedef struct End {
    ENetHost *host;
    ENetPeer *peer;
    int connects, packets, disconnects;
    ENetDisconnectReason reason; /* as asked on the disconnect event */
} End;

static End server, client;
static RigLink path;

static void fail(int line, const char *condition) {
    fprintf(stderr, "ext.c:%d: not true: %s\n", line, condition);
    exit(EXIT_FAILURE);
}

static ENetHost *listening_host(void) {
    ENetAddress address = {ENET_HOST_TO_NET_32(0x7F000001), 0};
    ENetHost *host = enet_host_create(&address, 4, 0, 0, 0);
    CHECK(host != NULL);
    return host;
}

static void service(End *end) {
    ENetEvent event;
    int status;
    while ((status = enet_host_service(end->host, &event, 0)) == 1) {
        if (event.type == ENET_EVENT_TYPE_CONNECT) {
            end->peer = event.peer;
            end->connects++;
        } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            enet_packet_destroy(event.packet);
            end->packets++;
        } else {
            end->reason = enet_peer_disconnect_reason(event.peer);
            end->disconnects++;
        }
    }
    CHECK(status == 0);
}

static int sooner(int timeout, int other) {
    return other >= 0 && other < timeout ? other : timeout;
}

/* An outside event loop: it services a host only when its socket or its timeout says so. Returns its turns. */
static int run(int milliseconds) {
    End *ends[] = {&server, &client};
    uint64_t until = rig_now() + (uint64_t)milliseconds * RIG_MS;
    int turns = 0, turns_in_no_time = 0;
    for (; rig_now() < until; turns++) {
        struct pollfd watched[2];
        uint64_t start = rig_now(), due[2];
        int timeout = (int)((until - start + RIG_MS - 1) / RIG_MS);
        for (int i = 0; i < 2; i++) {
            int own = enet_host_next_timeout(ends[i]->host);
            watched[i] = (struct pollfd){ends[i]->host->socket, POLLIN, 0};
            due[i] = own < 0 ? RIG_NEVER : start + (uint64_t)own * RIG_MS;
            timeout = sooner(timeout, own);
        }
        CHECK(poll(watched, 2, timeout) >= 0);
        for (int i = 0; i < 2; i++) {
            if (watched[i].revents != 0 || rig_now() >= due[i]) {
                service(ends[i]);
            }
        }
        turns_in_no_time = rig_now() == start ? turns_in_no_time + 1 : 0;
        CHECK(turns_in_no_time <= 4);
    }
    return turns;
}

static void impair(RigConditions conditions) {
    conditions.delay = 20 * RIG_MS;
    rig_link_set(path, &conditions);
}

static void set_up(void) {
    rig_reset(1);
    path = rig_link(RIG_ANY_PORT, RIG_ANY_PORT, &(RigConditions){.delay = 20 * RIG_MS});
    server.host = listening_host();
    client.host = enet_host_create(NULL, 1, 0, 0, 0);
    CHECK(client.host != NULL);
}

static void call(void) {
    client.peer = enet_host_connect(client.host, &server.host->address, 2, 0);
    CHECK(client.peer != NULL);
}

static void connect_pair(void) {
    set_up();
    call();
    run(300);
    CHECK(server.connects == 1 && client.connects == 1);
}

static void send_bytes(enet_uint8 channel, size_t length) {
    ENetPacket *packet = enet_packet_create(NULL, length, ENET_PACKET_FLAG_RELIABLE);
    CHECK(packet != NULL);
    memset(packet->data, 0, length);
    CHECK(enet_peer_send(client.peer, channel, packet) == 0);
}

static ENetPeerStatistics statistics_of(ENetPeer *peer) {
    ENetPeerStatistics statistics;
    CHECK(enet_peer_get_statistics(peer, &statistics, sizeof statistics) == 0);
    return statistics;
}

static void timeout_follows_the_work(void) {
    set_up();
    CHECK(enet_host_next_timeout(client.host) == -1);
    call();
    CHECK(enet_host_next_timeout(client.host) == 0);
    run(300);
    CHECK(enet_host_next_timeout(client.host) > 0);
    CHECK(enet_host_next_timeout(client.host) <= ENET_PEER_PING_INTERVAL);
    send_bytes(0, 1);
    CHECK(enet_host_next_timeout(client.host) == 0);
    enet_host_flush(client.host);
    CHECK(enet_host_next_timeout(client.host) > 0);

    rig_advance(20 * RIG_MS);
    CHECK(enet_host_service(server.host, NULL, 0) == 0);
    CHECK(enet_host_next_timeout(server.host) == 0);
    enet_peer_disconnect(client.peer, 0);
    run(200);
    CHECK(enet_host_next_timeout(server.host) == -1 && enet_host_next_timeout(client.host) == -1);
}

static void idle_loop_sleeps(void) {
    connect_pair();
    /* Two hosts ping twice a second, and each ping takes three turns. */
    CHECK(run(10000) <= 2 * 20 * 3 + 10);
    CHECK(statistics_of(client.peer).commandsAcknowledged >= 18);
}

static void loop_outlasts_trouble(void) {
    connect_pair();
    impair((RigConditions){.loss = 0.05, .jitter = 5 * RIG_MS, .rate = 4000000});
    send_bytes(0, 1000000);
    run(500);
    impair((RigConditions){.outage = 1});
    CHECK(run(2000) < 500);
    impair((RigConditions){.rate = 4000000});
    rig_fail_sends(rig_port(client.host->socket), RIG_ANY_PORT, EAGAIN, 200);
    run(20000);
    CHECK(rig_failed_sends() == 200);
    CHECK(server.packets == 1 && server.disconnects == 0);
}

static void loop_moves_simulated_datagrams(void) {
    CHECK(setenv("ENET_SIMULATE", "rtt=30", 1) == 0);
    connect_pair();
    run(3000);
    /* The link's 40 ms, and each host's 30. */
    CHECK(statistics_of(client.peer).minimumRoundTripMicros == 100 * RIG_MS);
}

static void check_held(enet_uint8 channel, uint64_t queued, uint64_t in_flight) {
    ENetChannelStatistics statistics;
    CHECK(enet_peer_get_channel_statistics(client.peer, channel, &statistics, sizeof statistics) == 0);
    CHECK(statistics.bytesQueued == queued && statistics.bytesInFlight == in_flight);
}

static void statistics_follow_the_traffic(void) {
    connect_pair();
    send_bytes(0, 5000);
    enet_host_flush(client.host);
    send_bytes(1, 300);
    check_held(0, 0, 5000);
    check_held(1, 300, 0);
    ENetPeerStatistics ours = statistics_of(client.peer);
    CHECK(ours.bytesQueued == 300 && ours.bytesInFlight == 5000 && ours.congestionWindow >= 5000);
    run(100);
    check_held(0, 0, 0);
    check_held(1, 0, 0);

    ours = statistics_of(client.peer);
    RigSocketCounters wire = rig_socket_counters(client.host->socket);
    CHECK(ours.datagramsSent == wire.sent && ours.bytesSent == wire.sent_bytes);
    CHECK(ours.datagramsReceived == wire.received && ours.bytesReceived == wire.received_bytes);
    CHECK(ours.roundTripMicros == 40 * RIG_MS && ours.minimumRoundTripMicros == 40 * RIG_MS);
    CHECK(ours.commandsLost + ours.commandsResent + ours.commandsRepeated + ours.packetsThrottled == 0);

    impair((RigConditions){.loss = 0.1});
    send_bytes(0, 200000);
    run(10000);
    ours = statistics_of(client.peer);
    CHECK(ours.commandsLost > 0 && ours.commandsLost < ours.commandsAcknowledged / 2);
    CHECK(ours.commandsResent > 0 && ours.recentLoss > 0 && ours.recentLoss < 0.5);
}

static void statistics_show_progress(void) {
    connect_pair();
    impair((RigConditions){.rate = 1000000, .jitter = 5 * RIG_MS});
    send_bytes(1, 1000000);
    run(500);
    ENetChannelStatistics channel;
    CHECK(enet_peer_get_channel_statistics(server.peer, 1, &channel, sizeof channel) == 0);
    CHECK(channel.incomingLength == 1000000 && channel.incomingReceived > 0 && channel.incomingReceived < 600000);
    CHECK(statistics_of(client.peer).jitterMicros > 0);
    /* The server has sent nothing large, so its path is not known to carry more than 1,200 bytes. */
    size_t overhead = sizeof(ENetProtocolHeader) + sizeof(ENetProtocolSendFragment);
    CHECK(statistics_of(server.peer).maximumUnfragmentedSize == 1200 - overhead);
}

static void statistics_fit_any_size(void) {
    connect_pair();
    ENetPeerStatistics whole = statistics_of(client.peer);
    union {
        ENetPeerStatistics statistics;
        unsigned char bytes[sizeof whole + 32];
    } room;
    for (size_t size = 0; size < sizeof room; size++) {
        memset(&room, 0xAA, sizeof room);
        CHECK(enet_peer_get_statistics(client.peer, &room.statistics, size) == 0);
        for (size_t at = 0; at < sizeof room; at++) {
            int known = at < sizeof whole ? ((unsigned char *)&whole)[at] : 0;
            CHECK(room.bytes[at] == (at < size ? known : 0xAA));
        }
    }
    ENetChannelStatistics channels[3] = {{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}};
    send_bytes(0, 9);
    CHECK(enet_peer_get_channel_statistics(client.peer, 0, channels, sizeof(uint64_t)) == 0);
    CHECK(channels[0].bytesQueued == 9 && channels[0].bytesInFlight == 1);
    CHECK(enet_peer_get_channel_statistics(client.peer, 0, channels, 2 * sizeof *channels) == 0);
    CHECK(channels[1].bytesInFlight == 0 && channels[2].bytesQueued == 1);
}

static void statistics_refuse_what_is_not_there(void) {
    connect_pair();
    ENetPeerStatistics statistics = {.bytesSent = 7};
    ENetChannelStatistics channel = {.bytesQueued = 7};
    ENetPeer *free_slot = &server.host->peers[3];
    CHECK(enet_peer_get_statistics(free_slot, &statistics, sizeof statistics) == -1);
    CHECK(enet_peer_get_statistics(client.peer, NULL, sizeof statistics) == -1);
    CHECK(enet_peer_get_channel_statistics(free_slot, 0, &channel, sizeof channel) == -1);
    CHECK(enet_peer_get_channel_statistics(client.peer, 2, &channel, sizeof channel) == -1);
    CHECK(enet_peer_get_channel_statistics(client.peer, 0, NULL, sizeof channel) == -1);
    CHECK(statistics.bytesSent == 7 && channel.bytesQueued == 7);
}

static void reason_is_who_asked(void) {
    connect_pair();
    CHECK(enet_peer_disconnect_reason(&server.host->peers[3]) == ENET_DISCONNECT_REASON_NONE);
    void (*ways[])(ENetPeer *, enet_uint32) = {enet_peer_disconnect, enet_peer_disconnect_later,
                                               enet_peer_disconnect_now};
    for (int i = 0; i < 3; i++) {
        CHECK(enet_peer_disconnect_reason(client.peer) == ENET_DISCONNECT_REASON_NONE);
        CHECK(enet_peer_disconnect_reason(server.peer) == ENET_DISCONNECT_REASON_NONE);
        send_bytes(0, 1);
        ways[i](client.peer, 0);
        run(200);
        CHECK(server.disconnects == i + 1 && server.reason == ENET_DISCONNECT_REASON_REMOTE);
        CHECK(enet_peer_disconnect_reason(client.peer) == ENET_DISCONNECT_REASON_LOCAL);
        call();
        run(200);
    }
}

static void reason_is_a_timeout(void) {
    connect_pair();
    enet_peer_reset(server.peer);
    CHECK(enet_peer_disconnect_reason(server.peer) == ENET_DISCONNECT_REASON_LOCAL);
    run(31000);
    CHECK(client.disconnects == 1 && client.reason == ENET_DISCONNECT_REASON_TIMED_OUT);
}

static void reason_is_no_answer(void) {
    set_up();
    impair((RigConditions){.outage = 1});
    call();
    run(31000);
    CHECK(client.disconnects == 1 && client.reason == ENET_DISCONNECT_REASON_NEVER_CONNECTED);
}

/* Does with a call what its data says, and gives 10 as the refusal, or 11 if there was room. */
static int ENET_CALLBACK obey_caller(void *context, const ENetCall *call, enet_uint32 *refusal) {
    CHECK(context == &server && call->address.host == server.host->address.host);
    CHECK(enet_host_set_admission(server.host, NULL, NULL) == -1);
    *refusal = 10 + (enet_uint32)call->hasRoom;
    return (int)call->data;
}

#define STOCK_FUNCTION(name) ((__typeof__(&name))dlsym(dlopen(STOCK, RTLD_NOW), #name))

/* The first event of a stock client's call, if there is one within two round trips. */
static ENetEvent stock_calls(enet_uint32 data) {
    ENetEvent event;
    ENetHost *host = STOCK_FUNCTION(enet_host_create)(NULL, 1, 0, 0, 0);
    host->checksum = server.host->checksum;
    STOCK_FUNCTION(enet_host_connect)(host, &server.host->address, 1, data);
    for (int i = 0; i < 80 && STOCK_FUNCTION(enet_host_service)(host, &event, 0) == 0; i++) {
        run(1);
    }
    STOCK_FUNCTION(enet_host_flush)(host);
    STOCK_FUNCTION(enet_host_destroy)(host);
    return event;
}

static void admission_reaches_stock_clients(void) {
    set_up();
    CHECK(enet_host_set_admission(server.host, obey_caller, &server) == 0);
    for (int round = 0; round <= 4; round++) {
        server.host->checksum = round % 2 == 0 ? enet_crc32 : NULL;
        ENetEvent refused = stock_calls(ENET_ADMISSION_REFUSE);
        CHECK(refused.type == ENET_EVENT_TYPE_DISCONNECT && refused.data == (round < 4 ? 11 : 10));
        CHECK(stock_calls(ENET_ADMISSION_IGNORE).type == ENET_EVENT_TYPE_NONE);
        CHECK(stock_calls(99).type == ENET_EVENT_TYPE_NONE && server.connects == round);
        CHECK((stock_calls(ENET_ADMISSION_ACCEPT).type == ENET_EVENT_TYPE_CONNECT) == (round < 4));
        run(30);
    }
    CHECK(enet_host_set_admission(server.host, NULL, NULL) == 0);
    CHECK(stock_calls(ENET_ADMISSION_REFUSE).type == ENET_EVENT_TYPE_NONE);
}

/* One direction of a transport in memory. It is so small that a large packet fills it. */
typedef struct Pipe {
    enet_uint8 data[4][ENET_PROTOCOL_MAXIMUM_MTU];
    size_t lengths[4], written, read, refused;
} Pipe;

static Pipe pipes[2];
static int forced_status;
static const ENetAddress far_end = {0x01020304, 9};

static int ENET_CALLBACK send_by_pipe(void *context, const ENetAddress *address, const void *data, size_t length) {
    Pipe *pipe = &pipes[context == &server];
    CHECK(address->host == far_end.host && address->port == far_end.port && length <= server.host->mtu);
    if (pipe->written - pipe->read == 4) {
        pipe->refused++;
        return 0;
    }
    memcpy(pipe->data[pipe->written % 4], data, length);
    pipe->lengths[pipe->written++ % 4] = length;
    return 1;
}

static int ENET_CALLBACK receive_by_pipe(void *context, ENetAddress *address, void *data, size_t room) {
    Pipe *pipe = &pipes[context != &server];
    if (forced_status != 0 || pipe->written == pipe->read) {
        return forced_status;
    }
    CHECK(room >= ENET_PROTOCOL_MAXIMUM_MTU);
    *address = far_end;
    memcpy(data, pipe->data[pipe->read % 4], pipe->lengths[pipe->read % 4]);
    return (int)pipe->lengths[pipe->read++ % 4];
}

static void transport_replaces_the_socket(void) {
    set_up();
    ENetTransport transport = {&server, send_by_pipe, NULL, 2};
    CHECK(enet_host_set_transport(server.host, &transport) == -1 && enet_host_set_transport(server.host, NULL) == -1);
    transport.receive = receive_by_pipe;
    CHECK(enet_host_set_transport(server.host, &transport) == 0);
    transport.context = &client;
    CHECK(enet_host_set_transport(client.host, &transport) == 0);
    client.peer = enet_host_connect(client.host, &far_end, 2, 0);
    CHECK(enet_host_set_transport(client.host, &transport) == -1);
    run(20);
    send_bytes(0, 100000);
    run(1000);
    CHECK(server.packets == 1 && pipes[0].refused > 0 && statistics_of(client.peer).commandsResent == 0);
    CHECK(rig_socket_counters(client.host->socket).sent == 0);

    /* A wake must not leave the loop spinning. */
    CHECK(enet_host_wake(server.host) == 0);
    CHECK(run(100) <= 110);
    int statuses[] = {-2, 1000000, -1};
    for (int i = 0; i < 3; i++) {
        forced_status = statuses[i];
        CHECK(enet_host_service(server.host, NULL, 0) == (forced_status == -1 ? -1 : 0));
    }
}

/* Puts a byte in front of each datagram on the host's own socket, as a proxy's header is. */
static int ENET_CALLBACK send_wrapped(void *host, const ENetAddress *address, const void *data, size_t length) {
    ENetBuffer parts[] = {{"W", 1}, {(void *)data, length}};
    return enet_socket_send(((ENetHost *)host)->socket, address, parts, 2);
}

static int ENET_CALLBACK receive_wrapped(void *host, ENetAddress *address, void *data, size_t room) {
    char header = 0;
    ENetBuffer parts[] = {{&header, 1}, {data, room}};
    int length = enet_socket_receive(((ENetHost *)host)->socket, address, parts, 2);
    CHECK(length <= 0 || (header == 'W' && length <= 1 + (int)server.host->mtu));
    return length > 0 ? length - 1 : length;
}

static void transport_wraps_the_socket(void) {
    set_up();
    CHECK(enet_host_set_transport(server.host, &(ENetTransport){server.host, send_wrapped, receive_wrapped, 0}) == 0);
    CHECK(enet_host_set_transport(client.host, &(ENetTransport){client.host, send_wrapped, receive_wrapped, 0}) == 0);
    call();
    run(300);
    send_bytes(0, 1000000);
    run(3000);
    CHECK(server.packets == 1 && run(1000) < 30);
}

static void *wake_soon(void *host) {
    usleep(2000);
    CHECK(enet_host_wake(host) == 0);
    return NULL;
}

static int ENET_CALLBACK refuse_datagrams(ENetHost *host, ENetEvent *event) {
    (void)host;
    (void)event;
    return -1;
}

static void wake_ends_a_blocked_call(void) {
    server.host = listening_host();
    client.host = enet_host_create(NULL, 1, 0, 0, 0);
    enet_uint32 start = enet_time_get();
    for (int round = 0; round < 40; round++) {
        ENetHost *host = round % 2 == 0 ? server.host : client.host;
        ENetEvent event;
        pthread_t waker;
        host->intercept = refuse_datagrams;
        CHECK(pthread_create(&waker, NULL, wake_soon, host) == 0);
        CHECK(enet_host_service(host, &event, PATIENCE_MS) == 0 && event.type == ENET_EVENT_TYPE_NONE);
        CHECK(pthread_join(waker, NULL) == 0);
        CHECK(enet_time_get() - start < PATIENCE_MS && host->totalReceivedPackets == 0);
    }
}

static void wake_is_kept_for_one_call(void) {
    server.host = listening_host();
    struct pollfd watched = {server.host->socket, POLLIN, 0};
    CHECK(enet_host_wake(server.host) == 0 && enet_host_wake(server.host) == 0);
    CHECK(poll(&watched, 1, PATIENCE_MS) == 1);
    CHECK(enet_host_service(server.host, NULL, 0) == 0);
    enet_uint32 start = enet_time_get();
    CHECK(enet_host_service(server.host, NULL, PATIENCE_MS) == 0 && enet_time_get() - start < PATIENCE_MS);
    start = enet_time_get();
    CHECK(enet_host_service(server.host, NULL, 50) == 0 && enet_time_get() - start >= 50);
    CHECK(poll(&watched, 1, 0) == 0);
}

static void shared_port_deals_out_callers_and_wakes_each_host(void) {
    enum { CALLERS = 32 };
    ENetAddress address = {ENET_HOST_TO_NET_32(0x7F000001), 0};
    CHECK((server.host = enet_host_create_shared(&address, CALLERS, 0, 0, 0)) != NULL);
    address = server.host->address;
    CHECK((client.host = enet_host_create_shared(&address, CALLERS, 0, 0, 0)) != NULL);
    CHECK(enet_host_create(&address, 1, 0, 0, 0) == NULL && enet_host_create_shared(NULL, 1, 0, 0, 0) == NULL);
    enet_uint32 start = enet_time_get();
    for (int round = 0; round < 8; round++) {
        ENetHost *host = round % 2 == 0 ? server.host : client.host;
        pthread_t waker;
        CHECK(pthread_create(&waker, NULL, wake_soon, host) == 0);
        CHECK(enet_host_service(host, NULL, PATIENCE_MS) == 0 && enet_time_get() - start < PATIENCE_MS);
        CHECK(pthread_join(waker, NULL) == 0);
    }
    for (int count = 1; count <= CALLERS; count++) {
        End caller = {.host = enet_host_create(NULL, 1, 0, 0, 0)};
        CHECK(enet_host_connect(caller.host, &address, 1, 0) != NULL);
        while (server.connects + client.connects < count) {
            CHECK(enet_time_get() - start < PATIENCE_MS);
            service(&caller);
            service(&server);
            service(&client);
        }
        enet_host_destroy(caller.host);
    }
    CHECK(server.connects > 0 && client.connects > 0);
}

#define TEST(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} tests[] = {
    TEST(timeout_follows_the_work),
    TEST(idle_loop_sleeps),
    TEST(loop_outlasts_trouble),
    TEST(loop_moves_simulated_datagrams),
    TEST(statistics_follow_the_traffic),
    TEST(statistics_show_progress),
    TEST(statistics_fit_any_size),
    TEST(statistics_refuse_what_is_not_there),
    TEST(reason_is_who_asked),
    TEST(reason_is_a_timeout),
    TEST(reason_is_no_answer),
    TEST(admission_reaches_stock_clients),
    TEST(transport_replaces_the_socket),
    TEST(transport_wraps_the_socket),
    TEST(shared_port_deals_out_callers_and_wakes_each_host),
    TEST(wake_ends_a_blocked_call),
    TEST(wake_is_kept_for_one_call),
};

/* Without an argument, lists the tests. */
int main(int argc, char **argv) {
    CHECK(enet_initialize() == 0);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        if (argc == 1) {
            puts(tests[i].name);
        } else if (strcmp(argv[1], tests[i].name) == 0) {
            tests[i].run();
        }
    }
    CHECK(argc == 1 || server.host != NULL);
    enet_host_destroy(client.host);
    enet_host_destroy(server.host);
    return EXIT_SUCCESS;
}
