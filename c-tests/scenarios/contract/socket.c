/* What programs rely on: using a host's socket themselves. */
#include "../harness/scenario.h"

static Script stranger;

static bool is_readable(const Node *node, uint32_t timeout) {
    uint32_t condition = ENET_SOCKET_WAIT_RECEIVE;
    CHECK_EQUAL(stock->socket_wait(node->host->socket, &condition, timeout), 0);
    return condition == ENET_SOCKET_WAIT_RECEIVE;
}

static int read_own_socket(const Node *node) {
    static uint8_t data[64 * KIB];
    ENetBuffer buffer = {.data = data, .dataLength = sizeof data};
    return stock->socket_receive(node->host->socket, NULL, &buffer, 1);
}

static int socket_option(const Node *node, int level, int name) {
    int value = -1;
#ifdef _WIN32
    int length = sizeof value;
#else
    socklen_t length = sizeof value;
#endif
    CHECK_EQUAL(getsockopt(node->host->socket, level, name, (char *)&value, &length), 0);
    return value;
}

SCENARIO(the_socket_is_non_blocking_ipv4_udp, LOOPBACK | ONE_LIBRARY) {
    ENetAddress address;
    open_host(&server, 1);
    CHECK_EQUAL(socket_option(&server, SOL_SOCKET, SO_TYPE), SOCK_DGRAM);
    CHECK(socket_option(&server, SOL_SOCKET, SO_BROADCAST) != 0);
    CHECK_EQUAL(stock->socket_get_address(server.host->socket, &address), 0);
    CHECK(address.host == server.address.host && address.port == server.address.port);
    CHECK_EQUAL(read_own_socket(&server), 0);
}

SCENARIO(a_program_can_send_on_the_socket_and_set_its_options, LOOPBACK) {
    ENetBuffer buffer = {.data = "punch", .dataLength = 5};
    connect_pair();
    script_open(&stranger, &server);
    CHECK_EQUAL(stock->socket_set_option(server.host->socket, ENET_SOCKOPT_RCVBUF, 100000), 0);
    int size = socket_option(&server, SOL_SOCKET, SO_RCVBUF);
    CHECK_EQUAL(stock->socket_send(server.host->socket, &stranger.address, &buffer, 1), 5);
    WAIT_FOR(script_read_bytes(&stranger) == 5);
    CHECK_EQUAL(stranger.datagram.from.port, server.address.port);
    send_message(&client, 0, RELIABLE, 500000, 0);
    WAIT_FOR(server.received == 1);
    CHECK_EQUAL(socket_option(&server, SOL_SOCKET, SO_RCVBUF), size);
}

/* The program services only while its own poll says so, and otherwise just checks for events. */
SCENARIO(no_datagram_waits_behind_an_idle_descriptor, SIMULATED) {
    const size_t bursts[] = {1, 31, 33, 65, 129, 300, 450};
    connect_pair();
    for (size_t i = 0; i < COUNT(bursts); i++) {
        during("a burst of %u", (unsigned)bursts[i]);
        server.received = 0;
        for (uint32_t id = 0; id < bursts[i]; id++) {
            send_message(&client, 0, UNRELIABLE, 10, id);
            client.enet->host_flush(client.host);
        }
        ENetEvent event;
        while (is_readable(&server, 0)) {
            int result = server.enet->host_service(server.host, &event, 0);
            for (; result > 0; result = server.enet->host_check_events(server.host, &event)) {
                record(&server, &event);
            }
        }
        check_series(&server, 0, bursts[i]);
    }
}

#ifdef __linux__
#include <netinet/udp.h>

enum { SEGMENT = 500, SEGMENTS = 4 };

/* With UDP_GRO on at the receiver, one read would return all the segments. */
static void check_segments_are_read_singly(void) {
    static const uint8_t data[SEGMENT * SEGMENTS];
    int size = SEGMENT;
    while (is_readable(&server, 0)) {
        read_own_socket(&server);
    }
    script_open(&stranger, &server);
    bool segments = setsockopt(stranger.socket, SOL_UDP, UDP_SEGMENT, &size, sizeof size) == 0;
    size_t sends = segments ? 1 : SEGMENTS;
    for (size_t i = 0; i < sends; i++) {
        script_send_bytes(&stranger, data, sizeof data / sends);
    }
    for (size_t i = 0; i < SEGMENTS; i++) {
        CHECK(is_readable(&server, 30000));
        CHECK_EQUAL(read_own_socket(&server), SEGMENT);
    }
}

SCENARIO(a_program_reads_single_datagrams_before_any_connection, LOOPBACK | ONE_LIBRARY) {
    open_host(&server, 1);
    run_for(10);
    check_segments_are_read_singly();
}

SCENARIO(a_program_reads_single_datagrams_beside_a_quiet_peer, LOOPBACK) {
    connect_pair();
    check_pair_talks();
    WAIT_FOR(client.peer->reliableDataInTransit == 0 && server.peer->reliableDataInTransit == 0);
    check_segments_are_read_singly();
}

SCENARIO(a_program_reads_single_datagrams_once_a_bursting_peer_is_gone, LOOPBACK) {
    for (int way = 0; way < 3; way++) {
        during("way %d", way);
        connect_pair();
        send_series(&client, 0, RELIABLE, 100000, 20);
        WAIT_FOR(server.received == 20 && client.peer->reliableDataInTransit == 0);
        if (way == 0) {
            client.enet->peer_disconnect_now(client.peer, 0);
            server.paused = true;
            CHECK_EQUAL(next_event(&server).type, ENET_EVENT_TYPE_DISCONNECT);
        } else if (way == 1) {
            server.enet->peer_disconnect_now(server.peer, 0);
        } else {
            server.enet->peer_reset(server.peer);
        }
        close_host(&client);
        check_segments_are_read_singly();
        close_all();
    }
}
#endif
