/* What programs rely on: the intercept callback. */
#include "../harness/scenario.h"

enum { PASS = 0, TAKEN = 1, WAKE_UP = 42 };

static Script stranger;
static size_t seen;

static int ENET_CALLBACK check_each(ENetHost *host, ENetEvent *event) {
    (void)event;
    CHECK(host == server.host);
    CHECK_EQUAL(host->receivedAddress.host, stranger.address.host);
    CHECK_EQUAL(host->receivedAddress.port, stranger.address.port);
    CHECK_EQUAL(host->receivedDataLength, 4 + seen);
    CHECK_EQUAL(check_payload(host->receivedData, host->receivedDataLength), seen);
    seen++;
    CHECK_EQUAL(host->totalReceivedPackets, seen);
    return seen % 2 == 0 ? PASS : TAKEN;
}

SCENARIO(intercept_sees_each_datagram_in_order, ONE_LIBRARY) {
    uint8_t data[200];
    open_host(&server, 1);
    server.host->intercept = check_each;
    script_open(&stranger, &server);
    for (uint32_t id = 0; id < 100; id++) {
        fill_payload(data, 4 + id, id);
        script_send_bytes(&stranger, data, 4 + id);
    }
    WAIT_FOR(seen == 100);
}

static int ENET_CALLBACK check_single(ENetHost *host, ENetEvent *event) {
    static Datagram datagram;
    (void)event;
    CHECK(host->receivedDataLength <= server.peer->mtu);
    parse_datagram(&datagram, host->receivedData, host->receivedDataLength, false);
    seen++;
    return PASS;
}

SCENARIO(intercept_sees_a_burst_as_single_datagrams, ANYWHERE) {
    connect_pair();
    server.host->intercept = check_single;
    server.host->totalReceivedPackets = 0;
    send_message(&client, 0, RELIABLE, 2 * MIB, 0);
    WAIT_FOR(server.received == 1);
    CHECK_EQUAL(seen, server.host->totalReceivedPackets);
    CHECK(seen > 2 * MIB / server.peer->mtu);
}

static int ENET_CALLBACK take_all(ENetHost *host, ENetEvent *event) {
    (void)event;
    seen += host->receivedDataLength > 1000;
    return TAKEN;
}

SCENARIO(a_datagram_that_intercept_takes_goes_no_further, ANYWHERE) {
    connect_pair();
    server.host->intercept = take_all;
    send_message(&client, 0, UNRELIABLE, 1000, 0);
    WAIT_FOR(seen == 1);
    CHECK_EQUAL(server.received, 0);
}

enum { WRAPPING = 3 };

/* A relay's view: the real datagram lies inside another, which comes from another address. */
static int ENET_CALLBACK unwrap(ENetHost *host, ENetEvent *event) {
    static uint8_t copy[ENET_PROTOCOL_MAXIMUM_MTU];
    (void)event;
    if (host->receivedAddress.port != stranger.address.port) {
        return PASS;
    }
    host->receivedAddress = server.peer->address;
    host->receivedDataLength -= WRAPPING;
    switch (host->receivedData[0]) {
    case 0:
        host->receivedData += WRAPPING;
        break;
    case 1:
        memmove(host->receivedData, host->receivedData + WRAPPING, host->receivedDataLength);
        break;
    default:
        memcpy(copy, host->receivedData + WRAPPING, host->receivedDataLength);
        host->receivedData = copy;
    }
    return PASS;
}

SCENARIO(intercept_can_change_data_length_and_address, ONE_LIBRARY) {
    static Script sender;
    open_host(&server, 1);
    script_connect(&sender);
    script_open(&stranger, &server);
    server.host->intercept = unwrap;
    for (uint8_t way = 0; way < 3; way++) {
        uint8_t wrapped[200] = {way};
        ENetProtocolHeader header = {htons(sender.remote_peer | ENET_PROTOCOL_HEADER_FLAG_SENT_TIME), 0};
        sender.outgoing_length = sizeof header;
        script_add_reliable(&sender, 0, way + 1, 50, way);
        memcpy(sender.outgoing, &header, sizeof header);
        memcpy(wrapped + WRAPPING, sender.outgoing, sender.outgoing_length);
        script_send_bytes(&stranger, wrapped, WRAPPING + sender.outgoing_length);
        WAIT_FOR(server.received == way + 1u);
    }
    check_series(&server, 0, 3);
}

static int ENET_CALLBACK obey(ENetHost *host, ENetEvent *event) {
    if (host->receivedDataLength != 1) {
        return PASS;
    }
    ENetBuffer reply = {.data = "pong", .dataLength = 4};
    seen++;
    switch (host->receivedData[0]) {
    case 's':
        CHECK_EQUAL(server.enet->socket_send(host->socket, &host->receivedAddress, &reply, 1), 4);
        server.enet->host_broadcast(host, 0, make_packet(&server, RELIABLE, 5000, 0));
        server.enet->host_flush(host);
        return TAKEN;
    case 'k':
        server.enet->peer_disconnect_now(server.peer, 8);
        return TAKEN;
    case '!':
        return -1;
    default:
        if (event != NULL) {
            event->type = (ENetEventType)WAKE_UP;
            event->data = host->receivedData[0];
        }
        return TAKEN;
    }
}

static void start_obeying(void) {
    connect_pair();
    script_open(&stranger, &server);
    server.host->intercept = obey;
}

SCENARIO(intercept_can_call_the_library, ANYWHERE) {
    start_obeying();
    script_send_bytes(&stranger, "s", 1);
    WAIT_FOR(script_read_bytes(&stranger) == 4);
    WAIT_FOR(client.received == 1);
    script_send_bytes(&stranger, "k", 1);
    WAIT_FOR(client.disconnects == 1);
    CHECK_EQUAL(client.disconnect_data, 8);
    CHECK_EQUAL(server.host->connectedPeers, 0);
}

SCENARIO(intercept_can_end_a_blocking_call_with_its_own_event, ANYWHERE) {
    ENetEvent event;
    start_obeying();
    script_send_bytes(&stranger, "w", 1);
    CHECK_EQUAL(server.enet->host_service(server.host, &event, 30000), 1);
    CHECK(event.type == (ENetEventType)WAKE_UP && event.data == 'w' && event.peer == NULL);
}

static int ENET_CALLBACK expect_no_event(ENetHost *host, ENetEvent *event) {
    (void)host;
    CHECK(event == NULL);
    seen++;
    return TAKEN;
}

SCENARIO(intercept_gets_the_null_event_of_its_service_call, ONE_LIBRARY) {
    open_host(&server, 1);
    server.host->intercept = expect_no_event;
    server.hoards_events = true;
    script_open(&stranger, &server);
    script_send_bytes(&stranger, "w", 1);
    WAIT_FOR(seen == 1);
}

/* Fills the server's socket: a digit stands for a packet from the client. */
static void queue_batch(const char *batch) {
    for (; *batch != '\0'; batch++) {
        if (*batch >= '0' && *batch <= '9') {
            send_message(&client, 0, RELIABLE, 10, (uint32_t)(*batch - '0'));
            client.enet->host_flush(client.host);
        } else {
            script_send_bytes(&stranger, batch, 1);
        }
    }
}

SCENARIO(events_and_errors_in_a_batch_come_in_order_and_lose_nothing, SIMULATED) {
    char results[20] = "";
    size_t count = 0;
    ENetEvent event;
    start_obeying();
    queue_batch("0a1b!2c!!d3");
    for (int result; (result = server.enet->host_service(server.host, &event, 0)) != 0;) {
        CHECK(count + 1 < sizeof results);
        if (result < 0) {
            results[count++] = '!';
        } else if (event.type == (ENetEventType)WAKE_UP) {
            results[count++] = (char)event.data;
        } else {
            record(&server, &event);
        }
    }
    CHECK(strcmp(results, "ab!c!!d") == 0);
    check_series(&server, 0, 4);
}

SCENARIO(a_packet_that_waits_at_one_result_comes_before_the_next, SIMULATED) {
    ENetEvent event;
    start_obeying();
    queue_batch("0ab");
    CHECK_EQUAL(next_event(&server).data, 'a');
    event = next_event(&server);
    record(&server, &event);
    CHECK_EQUAL(server.received, 1);
    CHECK_EQUAL(next_event(&server).data, 'b');
}

SCENARIO(a_batch_is_finished_when_intercept_yields_an_event, SIMULATED | OUR_SERVER) {
    ENetEvent event;
    start_obeying();
    queue_batch("a0b1");
    size_t events = 0;
    while (rig_socket_counters((int)server.host->socket).waiting > 0) {
        CHECK_EQUAL(server.enet->host_service(server.host, &event, 0), 1);
        server.enet->packet_destroy(event.packet);
        events++;
    }
    CHECK_EQUAL(seen, 2);
    for (; server.enet->host_check_events(server.host, &event) > 0; events++) {
        server.enet->packet_destroy(event.packet);
    }
    CHECK_EQUAL(events, 4);
}
