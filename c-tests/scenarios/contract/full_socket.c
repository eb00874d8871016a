/* What programs rely on when the socket has no room to send. */
#include "../harness/scenario.h"

#include <errno.h>

enum { FRAME_MS = 16, PACKET_SIZE = 1100 };

/* Datagrams that the server's socket still takes. As in the kernel, a segmented run may overdraw it. */
static int room;

static void set_room(int datagrams) {
    room = datagrams;
    rig_fail_sends(server.address.port, RIG_ANY_PORT, EAGAIN, room > 0 ? 0 : UINT32_MAX);
}

static bool use_room(const Datagram *datagram) {
    if (is_from(datagram, &server)) {
        set_room(room - 1);
    }
    return true;
}

static void limit_room(int datagrams) {
    watch_wire(use_room);
    set_room(datagrams);
}

static void lift_limit(void) {
    watch_wire(NULL);
    set_room(1);
}

static void check_one_call_releases(int datagrams, bool by_flush, size_t reliable_backlog) {
    const uint32_t kinds[] = {UNRELIABLE, UNSEQUENCED, UNRELIABLE_FRAGMENT};
    static Fate fates[150];
    during("room for %d, flush %d, behind %u", datagrams, by_flush, (unsigned)reliable_backlog);
    connect_pair_over(30);
    limit_room(datagrams);
    send_series(&server, 0, RELIABLE, PACKET_SIZE, reliable_backlog);
    for (uint32_t id = 0; id < COUNT(fates); id++) {
        uint32_t kind = kinds[id % COUNT(kinds)];
        size_t length = kind == UNRELIABLE_FRAGMENT ? 4000 : 10 + 7 * id;
        track(send_message(&server, id % 2, kind, length, id), &fates[id]);
    }
    if (by_flush) {
        server.enet->host_flush(server.host);
    } else {
        CHECK_EQUAL(server.enet->host_service(server.host, NULL, 0), 0);
    }
    size_t released = 0;
    for (size_t id = 0; id < COUNT(fates); id++) {
        released += fates[id].releases;
    }
    CHECK_EQUAL(released, COUNT(fates));
    lift_limit();
    close_all();
}

SCENARIO(a_full_socket_holds_no_unreliable_packet_past_the_first_call, SIMULATED | ONE_LIBRARY) {
    for (int by_flush = 0; by_flush <= 1; by_flush++) {
        check_one_call_releases(0, by_flush, 0);
        check_one_call_releases(5, by_flush, 0);
        check_one_call_releases(0, by_flush, 20);
        check_one_call_releases(70, by_flush, 300);
    }
}

SCENARIO(a_reused_buffer_never_arrives_changed_from_a_full_socket, SIMULATED) {
    const uint32_t flags = UNRELIABLE_FRAGMENT | ENET_PACKET_FLAG_NO_ALLOCATE;
    static uint8_t buffer[5000];
    connect_pair_over(10);
    limit_room(0);
    for (uint32_t id = 0; id < 400; id++) {
        size_t length = id % 3 ? 300 : sizeof buffer;
        fill_payload(buffer, length, id);
        server.enet->host_broadcast(server.host, 0, server.enet->packet_create(buffer, length, flags));
        server.enet->host_flush(server.host);
        memset(buffer, 0xEE, sizeof buffer);
        if (id % 10 == 9) {
            set_room(7);
            run_for(FRAME_MS);
        }
    }
    lift_limit();
    run_for(500);
    /* The client has checked every byte. */
    CHECK(client.received >= 60);
}

SCENARIO(nothing_piles_up_behind_a_full_socket, SIMULATED | CALLBACKS) {
    enum { FRAMES = 200, OFFERED = 40, ROOM = 10 };
    /* A datagram that is already built may wait about as long as one in a real socket's queue. */
    enum { MOST_FRAMES_OLD = 100 / FRAME_MS };
    connect_pair_over(20);
    limit_room(ROOM);
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        size_t before = client.received;
        set_room(ENET_MIN(room, 0) + ROOM);
        service(&server);
        for (int i = 0; i < OFFERED; i++) {
            send_message(&server, 0, UNRELIABLE, PACKET_SIZE, frame);
        }
        server.enet->host_flush(server.host);
        pass_time(FRAME_MS);
        service(&client);
        for (size_t i = before; i < client.received; i++) {
            CHECK_RANGE(frame - client.messages[i].id, 0, MOST_FRAMES_OLD);
        }
    }
    CHECK(client.received >= FRAMES * ROOM / 2);
    size_t received = client.received;
    lift_limit();
    run_for(1000);
    CHECK_RANGE(client.received - received, 0, OFFERED);
}

enum { PLAYERS = 6, ROOM = 48, STREAMED = 120 };

static Node *players[PLAYERS];

static void gather_players(void) {
    open_host(&server, PLAYERS);
    for (size_t i = 0; i < PLAYERS; i++) {
        players[i] = add_node(client.enet, 1);
        keep_throttle_open(join(players[i]));
    }
    settle();
    limit_room(ROOM);
}

static void queue(size_t slot, uint8_t channel, uint32_t flags, size_t length, size_t count, uint32_t id) {
    server.peer = &server.host->peers[slot];
    for (size_t i = 0; i < count; i++) {
        send_message(&server, channel, flags, length, id);
    }
}

static void end_frame(void) {
    server.enet->host_flush(server.host);
    pass_time(FRAME_MS);
    for (size_t i = 0; i < PLAYERS; i++) {
        service(players[i]);
        CHECK_EQUAL(players[i]->disconnects + server.disconnects, 0);
    }
    set_room(ENET_MIN(room, 0) + ROOM);
}

SCENARIO(a_stream_that_fills_the_socket_starves_no_other_slot, SIMULATED | HEAVY) {
    enum { STREAM_SLOT = 1, MOST_FRAMES_LATE = 6 };
    gather_players();
    for (uint32_t frame = 0; frame < 300; frame++) {
        service(&server);
        queue(STREAM_SLOT, 1, UNRELIABLE, PACKET_SIZE, STREAMED, frame);
        for (size_t slot = 0; slot < PLAYERS; slot++) {
            during("frame %u, slot %u", frame, (unsigned)slot);
            if (slot != STREAM_SLOT) {
                queue(slot, 0, RELIABLE, 30, 1, frame);
                CHECK_RANGE(frame - players[slot]->received, 0, MOST_FRAMES_LATE);
            }
        }
        end_frame();
    }
}

SCENARIO(streams_share_a_full_socket, SIMULATED | HEAVY) {
    enum { FRAMES = 120 };
    gather_players();
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        service(&server);
        for (size_t slot = 0; slot < PLAYERS; slot++) {
            queue(slot, 1, UNRELIABLE, PACKET_SIZE, STREAMED / 4, frame);
        }
        end_frame();
    }
    for (size_t slot = 0; slot < PLAYERS; slot++) {
        during("slot %u", (unsigned)slot);
        CHECK(players[slot]->received >= FRAMES * ROOM / PLAYERS / 2);
    }
}

/* Stock sends its queue before it reads, and then loses the acknowledgements. */
SCENARIO(acknowledgements_go_first_into_a_full_socket, SIMULATED | HEAVY | OUR_SERVER | STOCK_FAILS) {
    enum { FRAMES_PER_INPUT = 6 };
    static Fate inputs[PLAYERS];
    gather_players();
    for (uint32_t frame = 0; frame < 40 * FRAMES_PER_INPUT; frame++) {
        for (size_t slot = 0; slot < PLAYERS && frame % FRAMES_PER_INPUT == 0; slot++) {
            during("frame %u, slot %u", frame, (unsigned)slot);
            CHECK(frame == 0 || inputs[slot].marked_sent);
            track(send_message(players[slot], 0, RELIABLE, 20, frame), &inputs[slot]);
            client.enet->host_flush(players[slot]->host);
        }
        queue(0, 1, UNRELIABLE, PACKET_SIZE, STREAMED, frame);
        service(&server);
        end_frame();
    }
}

SCENARIO(reliable_data_gets_through_a_socket_that_a_stream_fills, SIMULATED | HEAVY) {
    enum { PACKETS = 50 };
    gather_players();
    for (uint32_t frame = 0; received_on(players[0], 0) + players[4]->received < 2 * PACKETS; frame++) {
        CHECK(frame < 4 * PACKETS);
        service(&server);
        if (frame < PACKETS) {
            queue(0, 0, RELIABLE, 6000, 1, frame);
            queue(4, 0, RELIABLE, 6000, 1, frame);
        }
        queue(0, 1, UNRELIABLE, PACKET_SIZE, STREAMED, frame);
        end_frame();
    }
    check_series(players[0], 0, PACKETS);
    check_series(players[4], 0, PACKETS);
}
