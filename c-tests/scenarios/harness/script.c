#include "scenario.h"

enum { NEEDS_ACKNOWLEDGEMENT = ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE };

void script_open(Script *script, const Node *remote) {
    script->socket = stock->socket_create(ENET_SOCKET_TYPE_DATAGRAM);
    script->address = loopback(ENET_PORT_ANY);
    script->remote = remote->address;
    script->remote_peer = ENET_PROTOCOL_MAXIMUM_PEER_ID;
    script->sent_time = 0;
    script->outgoing_length = sizeof(ENetProtocolHeader);
    CHECK_EQUAL(stock->socket_bind(script->socket, &script->address), 0);
    CHECK_EQUAL(stock->socket_get_address(script->socket, &script->address), 0);
    CHECK_EQUAL(stock->socket_set_option(script->socket, ENET_SOCKOPT_NONBLOCK, 1), 0);
}

void script_send_bytes(Script *script, const void *data, size_t length) {
    ENetBuffer buffer = {.data = (void *)data, .dataLength = length};
    CHECK_EQUAL(stock->socket_send(script->socket, &script->remote, &buffer, 1), length);
}

size_t script_read_bytes(Script *script) {
    ENetBuffer buffer = {.data = script->incoming, .dataLength = sizeof script->incoming};
    int length = stock->socket_receive(script->socket, &script->datagram.from, &buffer, 1);
    CHECK(length >= 0);
    return (size_t)length;
}

void script_add(Script *script, const ENetProtocol *command, const void *payload, size_t length) {
    size_t size = stock->protocol_command_size(command->header.command);
    uint8_t *end = script->outgoing + script->outgoing_length;
    CHECK(script->outgoing_length + size + length <= sizeof script->outgoing);
    memcpy(end, command, size);
    if (length > 0) {
        memcpy(end + size, payload, length);
    }
    script->outgoing_length += size + length;
}

void script_add_acknowledgement(Script *script, const Command *command) {
    ENetProtocol acknowledgement = {.acknowledge = {
        .header = {ACKNOWLEDGE, command->channel, htons(command->sequence)},
        .receivedReliableSequenceNumber = htons(command->sequence),
        .receivedSentTime = htons(script->datagram.sent_time),
    }};
    script_add(script, &acknowledgement, NULL, 0);
}

void script_add_reliable(Script *script, uint8_t channel, uint16_t sequence, size_t length,
                         uint32_t id) {
    uint8_t payload[sizeof script->outgoing];
    ENetProtocol command = {.sendReliable = {
        .header = {SEND_RELIABLE | NEEDS_ACKNOWLEDGEMENT, channel, htons(sequence)},
        .dataLength = htons((uint16_t)length),
    }};
    CHECK(length <= sizeof payload);
    fill_payload(payload, length, id);
    script_add(script, &command, payload, length);
}

void script_add_fragment(Script *script, Fragment fragment, const uint8_t *packet) {
    uint16_t sequence = (uint16_t)(fragment.first_sequence + fragment.number);
    ENetProtocol command = {.sendFragment = {
        .header = {SEND_FRAGMENT | NEEDS_ACKNOWLEDGEMENT, fragment.channel, htons(sequence)},
        .startSequenceNumber = htons(fragment.first_sequence),
        .dataLength = htons(fragment.length),
        .fragmentCount = htonl(fragment.count),
        .fragmentNumber = htonl(fragment.number),
        .totalLength = htonl(fragment.total),
        .fragmentOffset = htonl(fragment.offset),
    }};
    script_add(script, &command, packet + fragment.offset, fragment.length);
}

void script_flush(Script *script) {
    ENetProtocolHeader header = {
        .peerID = htons(script->remote_peer | ENET_PROTOCOL_HEADER_FLAG_SENT_TIME),
        .sentTime = htons(script->sent_time),
    };
    memcpy(script->outgoing, &header, sizeof header);
    script_send_bytes(script, script->outgoing, script->outgoing_length);
    script->outgoing_length = sizeof header;
}

bool script_receive(Script *script) {
    size_t length = script_read_bytes(script);
    if (length > 0) {
        parse_datagram(&script->datagram, script->incoming, length, false);
    }
    return length > 0;
}

const Command *script_await(Script *script, int type) {
    WAIT_FOR(script_receive(script) && find_command(&script->datagram, type) != NULL);
    return find_command(&script->datagram, type);
}

void script_request(Script *script) {
    script_open(script, &server);
    ENetProtocol command = {.connect = {
        .header = {CONNECT | NEEDS_ACKNOWLEDGEMENT, CONTROL_CHANNEL, htons(1)},
        .incomingSessionID = 0xFF,
        .outgoingSessionID = 0xFF,
        .mtu = htonl(ENET_HOST_DEFAULT_MTU),
        .windowSize = htonl(ENET_PROTOCOL_MAXIMUM_WINDOW_SIZE),
        .channelCount = htonl(DEFAULT_CHANNELS),
        .packetThrottleInterval = htonl(ENET_PEER_PACKET_THROTTLE_INTERVAL),
        .packetThrottleAcceleration = htonl(ENET_PEER_PACKET_THROTTLE_ACCELERATION),
        .packetThrottleDeceleration = htonl(ENET_PEER_PACKET_THROTTLE_DECELERATION),
        .connectID = script->address.port,
    }};
    script_add(script, &command, NULL, 0);
    script_flush(script);
}

void script_confirm(Script *script) {
    const Command *reply = script_await(script, VERIFY_CONNECT);
    unsigned session = reply->fields.verifyConnect.outgoingSessionID;
    script->remote_peer = (uint16_t)(ntohs(reply->fields.verifyConnect.outgoingPeerID) |
                                     session << ENET_PROTOCOL_HEADER_SESSION_SHIFT);
    script_add_acknowledgement(script, reply);
    script_flush(script);
}

void script_connect(Script *script) {
    size_t before = server.connects;
    script_request(script);
    script_confirm(script);
    WAIT_FOR(server.connects > before);
}
