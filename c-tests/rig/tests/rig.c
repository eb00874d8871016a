/* Checks the rig itself. What it copies from Linux is checked against the real kernel too. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <enet/enet.h>
#include <errno.h>
#include <netinet/udp.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "rig.h"

static char payload[4096];

static int open_socket(uint32_t host) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(host)};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    assert(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static struct sockaddr_in address_of(int fd) {
    struct sockaddr_in address;
    socklen_t length = sizeof address;
    assert(getsockname(fd, (struct sockaddr *)&address, &length) == 0);
    return address;
}

static ssize_t send_bytes(int from, int to, size_t length) {
    struct sockaddr_in address = address_of(to);
    return sendto(from, payload, length, 0, (struct sockaddr *)&address, sizeof address);
}

static void set_option(int fd, int level, int name, int value) {
    assert(setsockopt(fd, level, name, &value, sizeof value) == 0);
}

static ssize_t await_bytes(int fd, size_t room, int flags) {
    struct pollfd entry = {.fd = fd, .events = POLLIN};
    assert(poll(&entry, 1, 10000) == 1);
    return recv(fd, payload, room, flags);
}

static void sockets_behave_as_on_linux(void) {
    int sender = open_socket(INADDR_LOOPBACK);
    int receiver = open_socket(INADDR_LOOPBACK);
    struct sockaddr_in address = address_of(receiver);

    int third = socket(AF_INET, SOCK_DGRAM, 0);
    assert(bind(third, (struct sockaddr *)&address, sizeof address) == -1 && errno == EADDRINUSE);
    assert(send(third, payload, 1, 0) == -1 && errno == EDESTADDRREQ);
    assert(recv(receiver, payload, 1, 0) == -1 && errno == EAGAIN);

    assert(send_bytes(sender, receiver, 100) == 100);
    assert(await_bytes(receiver, 10, MSG_PEEK | MSG_TRUNC) == 100);
    assert(await_bytes(receiver, 10, 0) == 10);

    set_option(sender, SOL_UDP, UDP_SEGMENT, 1000);
    assert(send_bytes(sender, receiver, 1500) == 1500);
    assert(await_bytes(receiver, sizeof payload, 0) == 1000);
    assert(await_bytes(receiver, sizeof payload, 0) == 500);

    set_option(receiver, SOL_UDP, UDP_GRO, 1);
    set_option(receiver, IPPROTO_IP, IP_PKTINFO, 1);
    assert(send_bytes(sender, receiver, 2500) == 2500);
    assert(await_bytes(receiver, 1, MSG_PEEK) == 1);
    struct cmsghdr control[8];
    struct iovec buffer = {payload, sizeof payload};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &buffer, .msg_iovlen = 1}};
    message.msg_hdr.msg_control = control;
    message.msg_hdr.msg_controllen = sizeof control;
    assert(recvmmsg(receiver, &message, 1, 0, NULL) == 1 && message.msg_len == 2500);
    struct cmsghdr *segment = CMSG_FIRSTHDR(&message.msg_hdr);
    assert(segment->cmsg_type == UDP_GRO && *(int *)CMSG_DATA(segment) == 1000);
    struct cmsghdr *info = CMSG_NXTHDR(&message.msg_hdr, segment);
    assert(((struct in_pktinfo *)CMSG_DATA(info))->ipi_spec_dst.s_addr == address.sin_addr.s_addr);

    close(sender);
    close(receiver);
    close(third);
}

/* The kernel's own count is not checked: it varies with its version and settings. */
static void a_receive_buffer_overflows(void) {
    int fd = open_socket(INADDR_ANY);
    assert(enet_socket_set_option(fd, ENET_SOCKOPT_RCVBUF, ENET_HOST_RECEIVE_BUFFER_SIZE) == 0);
    for (int i = 0; i < 300; i++) {
        assert(send_bytes(fd, fd, 1392) == 1392);
    }
    RigSocketCounters counters = rig_socket_counters(fd);
    assert(counters.sent == 300 && counters.waiting == 184 && counters.overflowed == 116);
    close(fd);
}

static void clocks_wrap_and_step(void) {
    rig_reset_near_wrap(1, 5 * RIG_MS);
    assert(enet_time_get() == UINT32_MAX - 4);
    usleep(7000);
    assert(enet_time_get() == 2);
    rig_step_wall_clock(RIG_SECOND);
    struct timespec monotonic;
    clock_gettime(CLOCK_MONOTONIC, &monotonic);
    assert((uint32_t)(monotonic.tv_sec * 1000 + monotonic.tv_nsec / 1000000) == 2);
    assert(enet_time_get() == 1002);
}

static uint64_t system_random(uint64_t seed) {
    uint64_t value;
    rig_reset(seed);
    assert(getrandom(&value, sizeof value, 0) == sizeof value);
    return value;
}

static int drop_short(void *context, const RigDatagram *datagram) {
    ++*(int *)context;
    return datagram->length > 1;
}

static void faults_apply_as_told(void) {
    int fd = open_socket(INADDR_ANY);
    struct pollfd entry = {.fd = fd, .events = POLLIN | POLLOUT};
    rig_fail_sends(rig_port(fd), RIG_ANY_PORT, EAGAIN, 1);
    assert(poll(&entry, 1, 5) == 0 && rig_now() == 5 * RIG_MS);
    rig_interrupt_waits(1);
    assert(poll(&entry, 1, 5) == -1 && errno == EINTR);
    assert(send_bytes(fd, fd, 1) == -1 && errno == EAGAIN && rig_failed_sends() == 1);

    static int seen;
    rig_filter(drop_short, &seen);
    assert(send_bytes(fd, fd, 1) == 1 && send_bytes(fd, fd, 2) == 2 && seen == 2);
    RigAddress stranger = {htonl(0xC0000201), 9};
    rig_inject(stranger, (RigAddress){htonl(INADDR_LOOPBACK), rig_port(fd)}, "x", 1);
    assert(await_bytes(fd, sizeof payload, 0) == 2);
    ENetAddress from;
    ENetBuffer buffer = {.data = payload, .dataLength = sizeof payload};
    assert(enet_socket_receive(fd, &from, &buffer, 1) == 1 && from.host == stranger.host && from.port == 9);
    close(fd);
}

static void select_waits_for_a_slow_link(void) {
    int fd = open_socket(INADDR_ANY);
    RigLink link = rig_link(RIG_ANY_PORT, RIG_ANY_PORT, &(RigConditions){.rate = 8000, .queue = 100});
    rig_link_chain(link, rig_link_new(&(RigConditions){.delay = 30 * RIG_MS}));
    assert(send_bytes(fd, fd, 72) == 72 && send_bytes(fd, fd, 72) == 72);
    assert(rig_link_counters(link).queued_bytes == 100 && rig_link_counters(link).overflowed == 1);
    assert(rig_next_delivery() == 100 * RIG_MS);
    ENetSocketSet readable;
    ENET_SOCKETSET_EMPTY(readable);
    ENET_SOCKETSET_ADD(readable, fd);
    assert(enet_socketset_select(fd, &readable, NULL, 1000) == 1 && rig_now() == 130 * RIG_MS);
    close(fd);
}

static void offload_vanishes_as_told(void) {
    const int segment = 100, on = 1;
    int sender = open_socket(INADDR_ANY), receiver = open_socket(INADDR_ANY);
    assert(setsockopt(sender, SOL_UDP, UDP_SEGMENT, &segment, sizeof segment) == 0);
    assert(setsockopt(receiver, SOL_UDP, UDP_GRO, &on, sizeof on) == 0);
    for (int merged = 0; merged <= 1; merged++) {
        rig_lose_segmented(!merged);
        rig_lose_merged(merged);
        assert(send_bytes(sender, receiver, 250) == 250 && send_bytes(sender, receiver, 70) == 70);
        assert(recv(receiver, payload, sizeof payload, MSG_DONTWAIT) == 70);
        assert(rig_socket_counters(receiver).waiting == 0);
    }
    assert(rig_offload_counters().segmented == 6 && rig_offload_counters().merged == 3);
    close(sender);
    close(receiver);
}

static void service(void *host) {
    ENetEvent event;
    assert(enet_host_service(host, &event, 0) >= 0);
}

static void a_blocked_host_meets_one_in_the_hook(void) {
    rig_link(RIG_ANY_PORT, RIG_ANY_PORT, &(RigConditions){.delay = 40 * RIG_MS});
    ENetAddress address = {htonl(INADDR_LOOPBACK), 7777};
    ENetHost *server = enet_host_create(&address, 1, 1, 0, 0);
    ENetHost *client = enet_host_create(NULL, 1, 1, 0, 0);
    rig_on_wait(service, server, RIG_SECOND);
    assert(enet_host_connect(client, &address, 1, 0) != NULL);
    ENetEvent event;
    assert(enet_host_service(client, &event, 5000) == 1 && event.type == ENET_EVENT_TYPE_CONNECT);
    assert(rig_now() == 80 * RIG_MS);
    enet_host_destroy(client);
    enet_host_destroy(server);
}

static void a_stale_socket_cannot_reach_the_real_network(void) {
    int stale = open_socket(INADDR_ANY);
    rig_stop();
    int real = open_socket(INADDR_LOOPBACK);
    assert(send_bytes(stale, real, 1) == -1 && errno == EPIPE);
    close(stale);
    close(real);
}

int main(void) {
    void (*const checks[])(void) = {
        sockets_behave_as_on_linux,
        a_receive_buffer_overflows,
        clocks_wrap_and_step,
        faults_apply_as_told,
        offload_vanishes_as_told,
        select_waits_for_a_slow_link,
        a_blocked_host_meets_one_in_the_hook,
        a_stale_socket_cannot_reach_the_real_network,
    };
    sockets_behave_as_on_linux();
    for (size_t i = 0; i < sizeof checks / sizeof checks[0]; i++) {
        rig_reset(1);
        checks[i]();
    }
    assert(system_random(1) == system_random(1));
    assert(system_random(1) != system_random(2));
    rig_stop();
    return 0;
}
