#include "scenario.h"

size_t datagrams_lost;
RigLink link_to_server;
RigLink link_to_client;

static bool (*current_watcher)(const Datagram *);
static bool links_exist;

/* What `lose_next` or `withhold` was asked for. */
static struct {
    const Node *sender;
    int type;
    size_t count;
    uint8_t channel;
    uint16_t sequence;
} doomed;

static size_t payload_length(const Command *command) {
    switch (command->type) {
    case SEND_RELIABLE:
        return ntohs(command->fields.sendReliable.dataLength);
    case SEND_UNRELIABLE:
        return ntohs(command->fields.sendUnreliable.dataLength);
    case SEND_UNSEQUENCED:
        return ntohs(command->fields.sendUnsequenced.dataLength);
    case SEND_FRAGMENT:
    case SEND_UNRELIABLE_FRAGMENT:
        return ntohs(command->fields.sendFragment.dataLength);
    default:
        return 0;
    }
}

void parse_datagram(Datagram *datagram, const uint8_t *data, size_t length, bool has_checksum) {
    CHECK_RANGE(length, 6, ENET_PROTOCOL_MAXIMUM_MTU + sizeof(uint32_t));
    unsigned flags = (unsigned)data[0] << 8;
    bool has_time = (flags & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME) != 0;
    datagram->data = data;
    datagram->length = length;
    datagram->compressed = (flags & ENET_PROTOCOL_HEADER_FLAG_COMPRESSED) != 0;
    datagram->sent_time = has_time ? (uint16_t)(data[2] << 8 | data[3]) : 0;
    datagram->count = 0;
    if (datagram->compressed) {
        return;
    }
    size_t offset = (has_time ? 4 : 2) + (has_checksum ? sizeof(uint32_t) : 0);
    while (offset < length) {
        /* A probe of the path is one ping, and padding that no release takes for a command. */
        if (datagram->count == 1 && datagram->commands[0].type == ENET_PROTOCOL_COMMAND_PING &&
            data[offset] == ENET_PROTOCOL_COMMAND_MASK) {
            return;
        }
        Command *command = &datagram->commands[datagram->count++];
        command->type = data[offset] & ENET_PROTOCOL_COMMAND_MASK;
        CHECK_RANGE(command->type, 1, ENET_PROTOCOL_COMMAND_COUNT - 1);
        size_t size = stock->protocol_command_size(data[offset]);
        CHECK(offset + size <= length);
        memcpy(&command->fields, data + offset, size);
        command->channel = command->fields.header.channelID;
        command->sequence = ntohs(command->fields.header.reliableSequenceNumber);
        offset += size + payload_length(command);
    }
    CHECK_EQUAL(offset, length);
}

const Command *find_command(const Datagram *datagram, int type) {
    for (size_t i = 0; i < datagram->count; i++) {
        if (datagram->commands[i].type == type) {
            return &datagram->commands[i];
        }
    }
    return NULL;
}

bool carries(const Datagram *datagram, uint8_t channel, uint16_t sequence) {
    for (size_t i = 0; i < datagram->count; i++) {
        const Command *command = &datagram->commands[i];
        bool is_reliable_data = command->type == SEND_RELIABLE || command->type == SEND_FRAGMENT;
        if (is_reliable_data && command->channel == channel && command->sequence == sequence) {
            return true;
        }
    }
    return false;
}

bool is_from(const Datagram *datagram, const Node *node) {
    return datagram->from.port == node->address.port;
}

static int show_to_watcher(void *context, const RigDatagram *sent) {
    static Datagram datagram;
    (void)context;
    datagram.from = (ENetAddress){sent->from.host, sent->from.port};
    datagram.to = (ENetAddress){sent->to.host, sent->to.port};
    bool has_checksum = server.host != NULL && server.host->checksum != NULL;
    parse_datagram(&datagram, sent->data, sent->length, has_checksum);
    bool passes = current_watcher(&datagram);
    datagrams_lost += !passes;
    return passes;
}

void watch_wire(bool (*watcher)(const Datagram *)) {
    current_watcher = watcher;
    datagrams_lost = 0;
    rig_filter(watcher != NULL ? show_to_watcher : NULL, NULL);
}

static bool pass_unless_of_doomed_type(const Datagram *datagram) {
    return datagrams_lost == doomed.count || !is_from(datagram, doomed.sender) ||
           find_command(datagram, doomed.type) == NULL;
}

void lose_next(const Node *node, int type, size_t count) {
    doomed.sender = node;
    doomed.type = type;
    doomed.count = count;
    watch_wire(pass_unless_of_doomed_type);
}

static bool pass_unless_withheld(const Datagram *datagram) {
    return !is_from(datagram, doomed.sender) || !carries(datagram, doomed.channel, doomed.sequence);
}

void withhold(const Node *node, uint8_t channel, uint16_t sequence) {
    doomed.sender = node;
    doomed.channel = channel;
    doomed.sequence = sequence;
    watch_wire(pass_unless_withheld);
}

void set_links(RigConditions to_server, RigConditions to_client) {
    if (links_exist) {
        rig_link_set(link_to_server, &to_server);
        rig_link_set(link_to_client, &to_client);
    } else {
        link_to_server = rig_link(client.address.port, server.address.port, &to_server);
        link_to_client = rig_link(server.address.port, client.address.port, &to_client);
        links_exist = true;
    }
}

void set_link(RigConditions each_way) {
    set_links(each_way, each_way);
}

void set_round_trip(uint32_t milliseconds) {
    set_link((RigConditions){.delay = milliseconds * RIG_MS / 2});
}

void connect_pair_over(uint32_t round_trip) {
    open_pair();
    set_round_trip(round_trip);
    connect_pair();
    for (int sample = 0; sample < 30; sample++) {
        client.enet->peer_ping(client.peer);
        server.enet->peer_ping(server.peer);
        run_for(10);
    }
    settle();
}

void forget_wire(void) {
    if (current_watcher != NULL) {
        watch_wire(NULL);
    }
    if (links_exist) {
        set_round_trip(0);
        links_exist = false;
    }
}
