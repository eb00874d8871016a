/* A plain UDP socket that speaks the protocol by hand, to send what no library would. */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "wire.h"

typedef struct Script {
    ENetSocket socket;
    ENetAddress address;
    ENetAddress remote;
    /* The first field of each header: the remote's peer ID and the session. */
    uint16_t remote_peer;
    uint16_t sent_time;
    uint8_t outgoing[2 * ENET_PROTOCOL_MAXIMUM_MTU];
    size_t outgoing_length;
    uint8_t incoming[2 * ENET_PROTOCOL_MAXIMUM_MTU];
    /* The latest one received. */
    Datagram datagram;
} Script;

void script_open(Script *script, const Node *remote);
void script_send_bytes(Script *script, const void *data, size_t length);
/* Reads one datagram into `incoming` and returns its length, or 0 if none waits. */
size_t script_read_bytes(Script *script);

/* These add a command to the next datagram. */
void script_add(Script *script, const ENetProtocol *command, const void *payload, size_t length);
void script_add_acknowledgement(Script *script, const Command *command);
void script_add_reliable(Script *script, uint8_t channel, uint16_t sequence, size_t length,
                         uint32_t id);

typedef struct Fragment {
    uint8_t channel;
    uint16_t first_sequence;
    uint32_t number;
    uint32_t count;
    uint32_t offset;
    uint16_t length;
    uint32_t total;
} Fragment;

/* `packet` is the whole packet's content. */
void script_add_fragment(Script *script, Fragment fragment, const uint8_t *packet);
/* Sends the commands that were added. */
void script_flush(Script *script);

/* Parses one datagram into `datagram`, or returns false if none waits. */
bool script_receive(Script *script);
/* Services the nodes until a command of this type comes. */
const Command *script_await(Script *script, int type);

/* Opens the script and sends the server a CONNECT. */
void script_request(Script *script);
/* Answers the server's VERIFY_CONNECT. */
void script_confirm(Script *script);
/* Both, and waits for the server's event. */
void script_connect(Script *script);

#endif
