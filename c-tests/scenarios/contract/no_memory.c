/* What programs rely on: a no_memory callback may call the library, and a call that finds no memory
 * fails instead of ending the process. */
#include "../harness/scenario.h"

typedef enum { RESET, DISCONNECT_NOW, RECONNECT, SEND, DESTROY_PACKETS, SERVICE, REACTIONS } Reaction;

enum { PLEA_CHANNEL = 3, CACHED_PACKETS = 4 };

static Node *subject;
static Node *remote;
static Reaction reaction;
static ENetPacket *cache[CACHED_PACKETS];
static size_t pleas;

static void destroy_cache(void) {
    for (size_t i = 0; i < COUNT(cache); i++) {
        subject->enet->packet_destroy(cache[i]);
        cache[i] = NULL;
    }
}

/* Any allocation may be the one that fails. */
static bool try_to_send(Node *node, uint8_t channel, uint32_t flags, size_t length, uint32_t id) {
    ENetPacket *packet = node->enet->packet_create(NULL, length, flags);
    if (packet == NULL) {
        return false;
    }
    fill_payload(packet->data, length, id);
    bool is_sent = node->enet->peer_send(node->host->peers, channel, packet) == 0;
    if (!is_sent) {
        node->enet->packet_destroy(packet);
    }
    return is_sent;
}

static void react(void) {
    const Library *enet = subject->enet;
    ENetPeer *peer = subject->host->peers;
    switch (reaction) {
    case RESET:
        enet->peer_reset(peer);
        CHECK_EQUAL(peer->state, ENET_PEER_STATE_DISCONNECTED);
        break;
    case DISCONNECT_NOW:
        enet->peer_disconnect_now(peer, 0);
        CHECK_EQUAL(peer->state, ENET_PEER_STATE_DISCONNECTED);
        break;
    case RECONNECT:
        enet->peer_reset(peer);
        CHECK(enet->host_connect(subject->host, &remote->address, 1, 0) == peer);
        break;
    case SEND:
        if (peer->state == ENET_PEER_STATE_CONNECTED) {
            CHECK(try_to_send(subject, PLEA_CHANNEL, RELIABLE, 3000, 0));
            enet->host_flush(subject->host);
            pleas++;
        }
        break;
    case DESTROY_PACKETS:
        destroy_cache();
        for (ENetPacket *packet; (packet = enet->peer_receive(peer, NULL)) != NULL;) {
            enet->packet_destroy(packet);
        }
        break;
    default:
        service(subject);
    }
}

/* Traffic of every kind, both ways, some of it out of order. */
static void live_a_connection(void) {
    const size_t lengths[] = {20, 5000, 20, 1000, 30000};
    set_link((RigConditions){.delay = 2 * RIG_MS, .reorder = 0.2, .reorder_by = 3 * RIG_MS});
    while (client.enet->host_connect(client.host, &server.address, DEFAULT_CHANNELS, 0) == NULL) {
        CHECK_EQUAL(heap_of(client.enet)->no_memory_calls, 1);
    }
    /* Stock's first resend takes half a second. */
    for (uint32_t began = now(); client.connects + server.connects < 2 && now() - began < 700;) {
        idle_for(5);
    }
    size_t reliable_sent = 0;
    for (uint32_t id = 0; id < COUNT(lengths); id++) {
        try_to_send(subject, 0, RELIABLE, lengths[id], id);
        reliable_sent += try_to_send(remote, 0, RELIABLE, lengths[id], id);
        try_to_send(remote, 1, id % 2 ? UNRELIABLE_FRAGMENT : UNSEQUENCED, lengths[id], id);
    }
    idle_for(50);
    if (reaction == SEND || reaction == SERVICE) {
        WAIT_FOR(received_on(subject, 0) == reliable_sent && received_on(remote, PLEA_CHANNEL) == pleas);
        check_series(subject, 0, COUNT(lengths));
    }
}

static void check_subject_still_works(void) {
    Node *newcomer = add_node(stock, 1);
    for (size_t slot = 0; slot < subject->host->peerCount; slot++) {
        subject->enet->peer_reset(&subject->host->peers[slot]);
    }
    close_host(remote);
    start_connect(newcomer, subject);
    WAIT_FOR(newcomer->connects == 1);
    send_message(newcomer, 2, RELIABLE, 3000, 0);
    WAIT_FOR(received_on(subject, 2) == 1);
}

static void react_at_each_allocation(Node *node, Node *other) {
    Heap *heap = heap_of(node->enet);
    subject = node;
    remote = other;
    remote->enet = stock;
    for (reaction = 0; reaction < REACTIONS; reaction++) {
        size_t call = 0;
        do {
            during("reaction %d to the failure of allocation %u", reaction, (unsigned)++call);
            open_host(&server, 2);
            open_host(&client, 2);
            for (size_t i = 0; i < COUNT(cache); i++) {
                cache[i] = make_packet(subject, 0, 100, 0);
            }
            pleas = heap->no_memory_calls = 0;
            heap->failing_call = heap->calls + call;
            heap->on_no_memory = react;
            live_a_connection();
            heap->failing_call = 0;
            check_subject_still_works();
            destroy_cache();
            close_all();
            CHECK_EQUAL(heap->blocks, 0);
        } while (heap->no_memory_calls > 0);
        CHECK(call > 20);
    }
}

SCENARIO(a_servers_no_memory_callback_can_call_the_library, SIMULATED | HEAVY | OUR_ENDS | CALLBACKS) {
    react_at_each_allocation(&server, &client);
}

SCENARIO(a_clients_no_memory_callback_can_call_the_library, SIMULATED | HEAVY | OUR_ENDS | CALLBACKS) {
    react_at_each_allocation(&client, &server);
}

/* A sanitizer cannot live within a limit on address space. */
#if defined __linux__ && !defined __SANITIZE_ADDRESS__
#include <sys/resource.h>

static size_t complaints;

static void ENET_CALLBACK complain(void) {
    complaints++;
}

static void limit_growth(rlim_t bytes) {
    unsigned long pages;
    struct rlimit limit;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes != NULL && fscanf(sizes, "%lu", &pages) == 1 && fclose(sizes) == 0);
    CHECK_EQUAL(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = pages * (rlim_t)sysconf(_SC_PAGESIZE) + bytes;
    CHECK_EQUAL(setrlimit(RLIMIT_AS, &limit), 0);
}

/* Queues one packet again and again, so that only the queue grows. The server stays silent. */
static void fill_the_queue(uint32_t flags, size_t length, size_t sends_per_flush) {
    const Library *enet = client.enet;
    CHECK_EQUAL(enet->initialize_with_callbacks(ENET_VERSION, &(ENetCallbacks){.no_memory = complain}), 0);
    connect_pair();
    ENetPacket *packet = make_packet(&client, flags, length, 0);
    packet->referenceCount++;
    limit_growth(12 * MIB);
    size_t sends = 0;
    while (complaints = 0, enet->peer_send(client.peer, sends % DEFAULT_CHANNELS, packet) == 0) {
        CHECK_EQUAL(complaints, 0);
        if (++sends % sends_per_flush == 0) {
            enet->host_flush(client.host);
        }
    }
    CHECK(sends > 10000 && complaints > 0);
    enet->host_broadcast(client.host, 0, packet);
    enet->host_flush(client.host);
    CHECK(enet->host_service(client.host, NULL, 0) >= 0);
    enet->peer_reset(client.peer);
    CHECK_EQUAL(packet->referenceCount, 1);
    enet->packet_destroy(packet);

    /* The reset has made room for another connection. */
    close_host(&server);
    connect_pair();
    check_pair_talks();
}

enum { EXHAUSTS_MEMORY = LOOPBACK | HEAVY | ONE_LIBRARY | UNINITIALIZED };

SCENARIO(a_queue_that_no_flush_has_seen_refuses_when_memory_ends, EXHAUSTS_MEMORY) {
    fill_the_queue(RELIABLE, 200, SIZE_MAX);
}

SCENARIO(a_queue_of_unreliable_packets_refuses_when_memory_ends, EXHAUSTS_MEMORY) {
    fill_the_queue(UNRELIABLE, 4, SIZE_MAX);
}

SCENARIO(a_queue_behind_a_full_window_refuses_when_memory_ends, EXHAUSTS_MEMORY) {
    fill_the_queue(RELIABLE, 3000, 5000);
}
#endif
