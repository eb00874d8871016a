/* Datagrams taken apart, and on the rig a view of the wire and its links. */
#ifndef WIRE_H
#define WIRE_H

#include "node.h"

enum {
    ACKNOWLEDGE = ENET_PROTOCOL_COMMAND_ACKNOWLEDGE,
    CONNECT = ENET_PROTOCOL_COMMAND_CONNECT,
    VERIFY_CONNECT = ENET_PROTOCOL_COMMAND_VERIFY_CONNECT,
    DISCONNECT = ENET_PROTOCOL_COMMAND_DISCONNECT,
    PING = ENET_PROTOCOL_COMMAND_PING,
    SEND_RELIABLE = ENET_PROTOCOL_COMMAND_SEND_RELIABLE,
    SEND_UNRELIABLE = ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE,
    SEND_FRAGMENT = ENET_PROTOCOL_COMMAND_SEND_FRAGMENT,
    SEND_UNSEQUENCED = ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED,
    BANDWIDTH_LIMIT = ENET_PROTOCOL_COMMAND_BANDWIDTH_LIMIT,
    THROTTLE_CONFIGURE = ENET_PROTOCOL_COMMAND_THROTTLE_CONFIGURE,
    SEND_UNRELIABLE_FRAGMENT = ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE_FRAGMENT,
    /* The channel of the commands that carry no packet. */
    CONTROL_CHANNEL = 0xFF
};

typedef struct Command {
    int type;
    uint8_t channel;
    uint16_t sequence;
    /* As on the wire, in network byte order. */
    ENetProtocol fields;
} Command;

typedef struct Datagram {
    ENetAddress from;
    ENetAddress to;
    const uint8_t *data;
    size_t length;
    bool compressed;
    uint16_t sent_time;
    /* None if it is compressed. */
    size_t count;
    Command commands[ENET_PROTOCOL_MAXIMUM_MTU / sizeof(ENetProtocolPing)];
} Datagram;

/* Fails on a datagram that is not well formed. */
void parse_datagram(Datagram *datagram, const uint8_t *data, size_t length, bool has_checksum);
const Command *find_command(const Datagram *datagram, int type);
/* Whether it carries the reliable packet or fragment with this number. */
bool carries(const Datagram *datagram, uint8_t channel, uint16_t sequence);
bool is_from(const Datagram *datagram, const Node *node);

/* The rest is for simulated scenarios. */

/* Shows `watcher` each datagram as it is sent. It returns false to lose it. NULL stops watching. */
void watch_wire(bool (*watcher)(const Datagram *));
/* Loses the next `count` datagrams from `node` that hold a command of this type. */
void lose_next(const Node *node, int type, size_t count);
/* Loses all from `node` that carries this reliable number, until the next call of `watch_wire`. */
void withhold(const Node *node, uint8_t channel, uint16_t sequence);
/* How many datagrams the present watcher has lost. */
extern size_t datagrams_lost;

/* Sets the links between `client` and `server`, both of which must be open. */
void set_links(RigConditions to_server, RigConditions to_client);
void set_link(RigConditions each_way);
void set_round_trip(uint32_t milliseconds);
extern RigLink link_to_server;
extern RigLink link_to_client;
/* Connects the pair over a clean link, and settles with a well-measured round trip. */
void connect_pair_over(uint32_t round_trip);

void forget_wire(void);

#endif
