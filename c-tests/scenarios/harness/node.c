#include "scenario.h"

#include <unistd.h>

enum { MOST_EXTRA_NODES = 64, IDLE_INTERVAL_MS = 20 };

Node server;
Node client;

static Node extra_nodes[MOST_EXTRA_NODES];
static size_t extra_count;

static void for_each_node(void (*action)(Node *)) {
    action(&client);
    for (size_t i = 0; i < extra_count; i++) {
        action(&extra_nodes[i]);
    }
    action(&server);
}

ENetAddress loopback(uint16_t port) {
    return (ENetAddress){ENET_HOST_TO_NET_32(own_address()), port};
}

void adopt_host(Node *node, ENetHost *host) {
    CHECK(host != NULL);
    CHECK(node->host == NULL);
    node->host = host;
    node->address = loopback(host->address.port);
}

void open_host(Node *node, size_t slots) {
    ENetAddress address = loopback(ENET_PORT_ANY);
    adopt_host(node, node->enet->host_create(&address, slots, 0, 0, 0));
}

void open_pair(void) {
    if (server.host == NULL) {
        open_host(&server, DEFAULT_SLOTS);
    }
    if (client.host == NULL) {
        open_host(&client, 1);
    }
}

Node *add_node(const Library *enet, size_t slots) {
    CHECK(extra_count < MOST_EXTRA_NODES);
    Node *node = &extra_nodes[extra_count++];
    node->enet = enet;
    open_host(node, slots);
    return node;
}

void close_host(Node *node) {
    node->enet->host_destroy(node->host);
    node->host = NULL;
    node->peer = NULL;
}

static void forget(Node *node) {
    close_host(node);
    free(node->messages);
    *node = (Node){.enet = node->enet};
}

void close_all(void) {
    forget_wire();
    for_each_node(forget);
    extra_count = 0;
}

ENetPeer *start_connect(Node *from, const Node *to) {
    from->peer = from->enet->host_connect(from->host, &to->address, DEFAULT_CHANNELS, 0);
    CHECK(from->peer != NULL);
    return from->peer;
}

ENetPeer *join(Node *from) {
    size_t ours = from->connects;
    size_t theirs = server.connects;
    start_connect(from, &server);
    WAIT_FOR(from->connects > ours && server.connects > theirs);
    return server.peer;
}

void keep_throttle_open(ENetPeer *peer) {
    peer->packetThrottleDeceleration = 0;
}

void connect_pair(void) {
    open_pair();
    join(&client);
    keep_throttle_open(client.peer);
    keep_throttle_open(server.peer);
}

static bool awaits_acknowledgement(const Node *node) {
    return !enet_list_empty(&node->peer->outgoingCommands) || !enet_list_empty(&node->peer->sentReliableCommands);
}

void prove_full_mtu(void) {
    for (size_t bytes = 0; bytes < client.peer->mtu; bytes += sizeof(ENetProtocolPing)) {
        client.enet->peer_ping(client.peer);
        server.enet->peer_ping(server.peer);
    }
    WAIT_FOR(!awaits_acknowledgement(&client) && !awaits_acknowledgement(&server));
}

static void record_message(Node *node, const ENetEvent *event) {
    const ENetPacket *packet = event->packet;
    if (node->received >= node->capacity) {
        node->capacity = 2 * node->capacity + 64;
        node->messages = realloc(node->messages, node->capacity * sizeof(Message));
        CHECK(node->messages != NULL);
    }
    CHECK_EQUAL(packet->referenceCount, 0);
    node->messages[node->received++] = (Message){
        .id = check_payload(packet->data, packet->dataLength),
        .length = packet->dataLength,
        .channel = event->channelID,
        .flags = packet->flags,
        .peer = event->peer,
    };
}

void record(Node *node, const ENetEvent *event) {
    CHECK(event->peer != NULL && event->peer->host == node->host);
    switch (event->type) {
    case ENET_EVENT_TYPE_CONNECT:
        node->peer = event->peer;
        node->connect_data = event->data;
        node->connects++;
        break;
    case ENET_EVENT_TYPE_DISCONNECT:
        CHECK_EQUAL(event->peer->state, ENET_PEER_STATE_DISCONNECTED);
        node->disconnect_data = event->data;
        node->disconnects++;
        break;
    default:
        CHECK_EQUAL(event->type, ENET_EVENT_TYPE_RECEIVE);
        record_message(node, event);
        node->enet->packet_destroy(event->packet);
    }
}

void service(Node *node) {
    ENetEvent event;
    ENetEvent *wanted_event = node->hoards_events ? NULL : &event;
    int service_result;
    while ((service_result = node->enet->host_service(node->host, wanted_event, 0)) > 0) {
        CHECK(wanted_event != NULL);
        record(node, &event);
    }
    CHECK_EQUAL(service_result, 0);
}

static bool datagrams_came;

static void service_if_running(Node *node) {
    if (node->host != NULL && !node->paused) {
        uint32_t before = node->host->totalReceivedPackets;
        service(node);
        datagrams_came |= node->host->totalReceivedPackets != before;
    }
}

void step(void) {
    datagrams_came = false;
    for_each_node(service_if_running);
    if (network_is_simulated || !datagrams_came) {
        pass_time(1);
    }
}

void run_for(uint32_t milliseconds) {
    for (uint32_t began = now(); now() - began < milliseconds;) {
        step();
    }
}

void settle(void) {
    run_for(2 * ENET_HOST_BANDWIDTH_THROTTLE_INTERVAL + 100);
}

ENetEvent next_event(Node *node) {
    ENetEvent event;
    int service_result;
    node->paused = true;
    WAIT_FOR((service_result = node->enet->host_service(node->host, &event, 0)) != 0);
    CHECK_EQUAL(service_result, 1);
    return event;
}

static void service_others(void *context) {
    (void)context;
    for_each_node(service_if_running);
}

int service_blocking(Node *node, uint32_t timeout) {
    ENetEvent event;
    bool was_paused = node->paused;
    node->paused = true;
    rig_on_wait(service_others, NULL, RIG_MS);
    int result = node->enet->host_service(node->host, &event, timeout);
    rig_on_wait(NULL, NULL, RIG_MS);
    node->paused = was_paused;
    if (result > 0) {
        record(node, &event);
    }
    return result;
}

void service_during_waits(bool on) {
    rig_on_wait(on ? service_others : NULL, NULL, IDLE_INTERVAL_MS * RIG_MS);
}

void idle_for(uint32_t milliseconds) {
    service_during_waits(true);
    usleep(milliseconds * 1000);
    service_during_waits(false);
}
