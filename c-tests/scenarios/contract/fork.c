/* What programs rely on: a forked child destroys the host that it inherited, to close its socket,
 * and the parent notices nothing. */
#include "../harness/scenario.h"

#ifdef __linux__
#include <errno.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

enum { CHILD_PATIENCE_SECONDS = 20 };

static void destroy_in_a_child(Node *node, void (*prepare)(void)) {
    int status;
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        int socket = node->host->socket;
        alarm(CHILD_PATIENCE_SECONDS);
        if (prepare != NULL) {
            prepare();
        }
        close_host(node);
        CHECK_EQUAL(fcntl(socket, F_GETFD), -1);
        _Exit(0);
    }
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

static int merges(const Node *node) {
    int value = 0;
    socklen_t length = sizeof value;
    /* An old kernel has no such option, and does not merge. */
    (void)getsockopt(node->host->socket, SOL_UDP, UDP_GRO, &value, &length);
    return value;
}

/* A child ends with the parent's other hosts in memory, which valgrind would report. */
SCENARIO(a_childs_destroy_leaves_the_sockets_datagrams_and_options, LOOPBACK | LEAKS) {
    enum { WAITING = 30 };
    connect_pair();
    send_series(&client, 0, RELIABLE, 60000, 10);
    WAIT_FOR(server.received == 10);
    int merged = merges(&server), flags = fcntl(server.host->socket, F_GETFL);
    for (uint32_t id = 0; id < WAITING; id++) {
        send_message(&client, 1, UNRELIABLE, 20 + 40 * id, id);
        client.enet->host_flush(client.host);
    }
    destroy_in_a_child(&server, NULL);
    CHECK_EQUAL(merges(&server), merged);
    CHECK_EQUAL(fcntl(server.host->socket, F_GETFL), flags);
    check_pair_talks();
    check_series(&server, 1, WAITING);
}

static bool forbid(const Datagram *datagram) {
    FAIL("the child sent %u bytes", (unsigned)datagram->length);
}

static void forbid_sending(void) {
    watch_wire(forbid);
}

/* The parent's own destroy would send what the flush had to hold back. */
SCENARIO(a_childs_destroy_sends_nothing, SIMULATED | ONE_LIBRARY | LEAKS) {
    connect_pair_over(40);
    send_series(&server, 0, RELIABLE, 100, 5);
    run_for(19);
    rig_fail_sends(client.address.port, RIG_ANY_PORT, EAGAIN, UINT32_MAX);
    send_series(&client, 0, RELIABLE, 1000, 40);
    run_for(5);
    client.enet->host_flush(client.host);
    rig_fail_sends(client.address.port, RIG_ANY_PORT, EAGAIN, 0);
    destroy_in_a_child(&client, forbid_sending);
    WAIT_FOR(server.received == 40);
}

static sem_t has_entered, may_leave;

static uint32_t ENET_CALLBACK linger(const ENetBuffer *buffers, size_t count) {
    (void)buffers;
    (void)count;
    sem_post(&has_entered);
    sem_wait(&may_leave);
    return 0;
}

static void *flush_client(void *unused) {
    client.enet->host_flush(client.host);
    return unused;
}

/* That thread does not exist in the child, so it will never leave the library there. */
SCENARIO(a_child_can_destroy_a_host_that_another_thread_was_using,
         LOOPBACK | ONE_LIBRARY | UNINITIALIZED | LEAKS) {
    pthread_t thread;
    CHECK(sem_init(&has_entered, 0, 0) == 0 && sem_init(&may_leave, 0, 0) == 0);
    connect_pair();
    client.host->checksum = linger;
    send_message(&client, 0, RELIABLE, 100, 0);
    CHECK_EQUAL(pthread_create(&thread, NULL, flush_client, NULL), 0);
    sem_wait(&has_entered);
    destroy_in_a_child(&client, NULL);
}
#endif
