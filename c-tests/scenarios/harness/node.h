/* Hosts, the loop that services them, and a record of what each was told. */
#ifndef NODE_H
#define NODE_H

#include "library.h"
#include "network.h"

enum {
    UNRELIABLE = 0,
    RELIABLE = ENET_PACKET_FLAG_RELIABLE,
    UNSEQUENCED = ENET_PACKET_FLAG_UNSEQUENCED,
    UNRELIABLE_FRAGMENT = ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT,
    /* What `open_pair` and `start_connect` use. */
    DEFAULT_CHANNELS = 4,
    DEFAULT_SLOTS = 8
};

/* A received packet whose content has been checked. */
typedef struct Message {
    /* Packets under four bytes have no room for one, and count as 0. */
    uint32_t id;
    size_t length;
    uint8_t channel;
    uint32_t flags;
    ENetPeer *peer;
} Message;

typedef struct Node {
    const Library *enet;
    ENetHost *host;
    ENetAddress address;
    /* The peer of the latest connect call or connect event. */
    ENetPeer *peer;
    /* `step` leaves a paused node alone, and collects no events from one that hoards them. */
    bool paused;
    bool hoards_events;
    size_t connects;
    size_t disconnects;
    uint32_t connect_data;
    uint32_t disconnect_data;
    size_t received;
    Message *messages;
    size_t capacity;
} Node;

/* The two ends of the pairing. Their `enet` is set before a scenario starts. */
extern Node server;
extern Node client;

/* Hosts */

ENetAddress loopback(uint16_t port);
/* Gives the node a host on a free loopback port. */
void open_host(Node *node, size_t slots);
/* Gives the node a host that the scenario has made. */
void adopt_host(Node *node, ENetHost *host);
void open_pair(void);
/* One more node with an open host, on the given library. */
Node *add_node(const Library *enet, size_t slots);
void close_host(Node *node);
/* Closes every host and forgets the records, links and wire watcher. The runner calls it last. */
void close_all(void);

/* Connecting */

ENetPeer *start_connect(Node *from, const Node *to);
/* Connects `from` to the server and waits for both events. Returns the server's peer. */
ENetPeer *join(Node *from);
/* Opens `server` and `client` unless they are open, and joins them with throttles that stay open:
 * stock's would drop unreliable packets whenever the machine is busy. */
void connect_pair(void);

/* Has both ends send more than one datagram of pings. Ours cuts packets to a safe size until it has had reason to
 * probe the path, and this gives it that without a packet for the programs. */
void prove_full_mtu(void);
void keep_throttle_open(ENetPeer *peer);

/* Servicing */

/* Records an event, and destroys its packet. */
void record(Node *node, const ENetEvent *event);
/* Services a node until it has no more events. */
void service(Node *node);
/* Services every node that is not paused, then lets about a millisecond pass. */
void step(void);
void run_for(uint32_t milliseconds);
/* Runs until the bandwidth commands that follow a connect have come and gone. */
void settle(void);
/* Pauses the node, and runs the others until it has an event, which it returns unrecorded. */
ENetEvent next_event(Node *node);
/* One call of enet_host_service with a timeout, while the others run. Simulated only. */
int service_blocking(Node *node, uint32_t timeout);
/* As `run_for`, but cheap enough for minutes: nodes are serviced when a datagram comes out of a
 * link, and otherwise every 20 ms. Simulated only. */
void idle_for(uint32_t milliseconds);
/* Makes every wait service the nodes in that way, or ends that. Pause the node that waits. */
void service_during_waits(bool on);

/* Packets. The content follows from the ID, so the receiver can check each byte. */

void fill_payload(uint8_t *data, size_t length, uint32_t id);
/* Checks the content and returns the ID. */
uint32_t check_payload(const uint8_t *data, size_t length);
ENetPacket *make_packet(const Node *node, uint32_t flags, size_t length, uint32_t id);
/* Sends to the node's `peer`. */
ENetPacket *send_message(Node *node, uint8_t channel, uint32_t flags, size_t length, uint32_t id);
/* Sends `count` messages with the IDs from 0. */
void send_series(Node *node, uint8_t channel, uint32_t flags, size_t length, size_t count);
/* Checks that the channel has delivered exactly the IDs from 0 to `count` - 1, in order. */
void check_series(const Node *node, uint8_t channel, size_t count);
size_t received_on(const Node *node, uint8_t channel);
/* Sends a reliable message each way and waits for both. */
void check_pair_talks(void);
/* The most that a peer's library puts in one fragment. */
size_t fragment_size(const ENetPeer *peer);

/* What became of a packet that `track` watches through its freeCallback. */
typedef struct Fate {
    size_t releases;
    bool marked_sent;
} Fate;

void track(ENetPacket *packet, Fate *fate);

#endif
