/* Stock's fault: packets that vanish because the remote's disconnect follows them. */
#include "../harness/scenario.h"

enum { WORDS = 12 };

static void say_last_words(void) {
    for (uint32_t id = 0; id < WORDS; id++) {
        send_message(&client, 0, id % 3 == 1 ? UNRELIABLE : RELIABLE, id % 4 == 0 ? 3000 : 50, id);
    }
    client.enet->host_flush(client.host);
}

static void check_words_come_before_the_disconnect(void) {
    for (size_t heard = 0; heard < WORDS; heard++) {
        ENetEvent event = next_event(&server);
        CHECK_EQUAL(event.type, ENET_EVENT_TYPE_RECEIVE);
        CHECK_EQUAL(event.peer->state, ENET_PEER_STATE_CONNECTED);
        CHECK_EQUAL(event.peer->channelCount, DEFAULT_CHANNELS);
        CHECK_EQUAL(server.host->connectedPeers, 1);
        record(&server, &event);
    }
    check_series(&server, 0, WORDS);
    ENetEvent last = next_event(&server);
    CHECK(last.type == ENET_EVENT_TYPE_DISCONNECT && last.data == 6);
}

SCENARIO(packets_read_with_a_disconnect_are_delivered, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair();
    say_last_words();
    client.enet->peer_disconnect(client.peer, 6);
    client.enet->host_flush(client.host);
    check_words_come_before_the_disconnect();
}

SCENARIO(packets_read_with_a_disconnect_now_are_delivered, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair();
    say_last_words();
    client.enet->peer_disconnect_now(client.peer, 6);
    check_words_come_before_the_disconnect();
}

SCENARIO(acknowledged_packets_outlast_a_disconnect_later, OUR_SERVER | STOCK_FAILS) {
    connect_pair();
    server.hoards_events = true;
    say_last_words();
    client.enet->peer_disconnect_later(client.peer, 6);
    WAIT_FOR(client.disconnects == 1);
    check_words_come_before_the_disconnect();
}

SCENARIO(an_answer_to_last_words_is_released, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    Fate fate;
    connect_pair();
    say_last_words();
    client.enet->peer_disconnect_now(client.peer, 6);
    ENetEvent first = next_event(&server);
    CHECK_EQUAL(first.type, ENET_EVENT_TYPE_RECEIVE);
    track(first.packet, &fate);
    CHECK_EQUAL(server.enet->peer_send(first.peer, 0, first.packet), 0);
    server.paused = false;
    WAIT_WITHIN(10, server.disconnects == 1);
    CHECK(server.received == WORDS - 1 && fate.releases == 1);
}

SCENARIO(peer_receive_can_collect_last_words, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    connect_pair();
    server.hoards_events = true;
    say_last_words();
    client.enet->peer_disconnect_now(client.peer, 6);
    step();
    for (size_t heard = 0; heard < WORDS; heard++) {
        ENetPacket *packet = server.enet->peer_receive(server.peer, NULL);
        CHECK(packet != NULL);
        server.enet->packet_destroy(packet);
    }
    CHECK_EQUAL(next_event(&server).type, ENET_EVENT_TYPE_DISCONNECT);
}
