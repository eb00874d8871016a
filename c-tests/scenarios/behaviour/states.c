/* Each way of leaving, and sending, in each state that a peer can be in. */
#include "../harness/scenario.h"

enum { DATA = 1234, FIRST_DATA = 99 };

/* The end whose first slot is in the state under test, and the other one. */
static Node *near;
static Node *far;

static ENetPeer *near_peer(void) {
    return &near->host->peers[0];
}

static void reach_handshake_state(ENetPeerState state) {
    bool is_caller =
        state == ENET_PEER_STATE_CONNECTING || state == ENET_PEER_STATE_CONNECTION_SUCCEEDED;
    near = is_caller ? &client : &server;
    far = is_caller ? &server : &client;
    near->hoards_events = true;
    start_connect(&client, &server);
    WAIT_FOR(near_peer()->state == state);
    near->hoards_events = false;
}

static int ENET_CALLBACK interrupt_at_marker(ENetHost *host, ENetEvent *event) {
    (void)event;
    return host->receivedDataLength == 1 ? -1 : 0;
}

/* This state lasts only from reading a DISCONNECT to acknowledging it, so a failing intercept has
 * to end the service call in between. A library may already have gone on to ZOMBIE. */
static void reach_acknowledging_disconnect(void) {
    static Script stranger;
    script_open(&stranger, near);
    far->enet->peer_disconnect(far->peer, FIRST_DATA);
    far->enet->host_flush(far->host);
    pass_time(20);
    script_send_bytes(&stranger, "!", 1);
    near->host->intercept = interrupt_at_marker;
    CHECK_EQUAL(near->enet->host_service(near->host, NULL, 0), -1);
    CHECK_RANGE(near_peer()->state, ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT, ENET_PEER_STATE_ZOMBIE);
}

static void reach(ENetPeerState state) {
    close_all();
    open_pair();
    set_round_trip(20);
    near = &server;
    far = &client;
    if (state == ENET_PEER_STATE_DISCONNECTED) {
        return;
    }
    if (state < ENET_PEER_STATE_CONNECTED) {
        reach_handshake_state(state);
        return;
    }
    connect_pair();
    if (state == ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT) {
        reach_acknowledging_disconnect();
        return;
    }
    if (state == ENET_PEER_STATE_DISCONNECT_LATER) {
        send_message(near, 0, RELIABLE, 20, 0);
        near->enet->peer_disconnect_later(near->peer, FIRST_DATA);
    } else if (state == ENET_PEER_STATE_DISCONNECTING) {
        near->enet->peer_disconnect(near->peer, FIRST_DATA);
    } else if (state == ENET_PEER_STATE_ZOMBIE) {
        far->enet->peer_disconnect(far->peer, FIRST_DATA);
        near->hoards_events = true;
        WAIT_FOR(near_peer()->state == state);
        near->hoards_events = false;
    }
    CHECK_EQUAL(near_peer()->state, state);
}

enum { UNCHANGED = -1, NO_EVENT = -1, ANY = -2 };

/* What follows a call: the state at once, and the data of each end's disconnect event. */
typedef struct Outcome {
    int state;
    int near_event;
    int far_event;
} Outcome;

static void check_event(const Node *node, int expected) {
    if (expected != ANY) {
        CHECK_EQUAL(node->disconnects, expected != NO_EVENT);
        CHECK_EQUAL(node->disconnect_data, expected != NO_EVENT ? expected : 0);
    }
}

/* `outcomes` has a row for each state, in the order of their numbers. */
static void check_outcomes(void (*leave)(ENetPeer *, uint32_t), const Outcome *outcomes) {
    for (int state = 0; state <= ENET_PEER_STATE_ZOMBIE; state++) {
        during("state %d", state);
        reach((ENetPeerState)state);
        int before = (int)near_peer()->state;
        leave(near_peer(), DATA);
        CHECK_EQUAL(near_peer()->state,
                    outcomes[state].state == UNCHANGED ? before : outcomes[state].state);
        run_for(300);
        CHECK_EQUAL(near_peer()->state, ENET_PEER_STATE_DISCONNECTED);
        CHECK_EQUAL(near->host->connectedPeers, 0);
        check_event(near, outcomes[state].near_event);
        check_event(far, outcomes[state].far_event);
    }
}

enum { FREE = ENET_PEER_STATE_DISCONNECTED, LEAVING = ENET_PEER_STATE_DISCONNECTING };

static Outcome of_disconnect[] = {
    [ENET_PEER_STATE_DISCONNECTED] = {UNCHANGED, NO_EVENT, NO_EVENT},
    [ENET_PEER_STATE_CONNECTING] = {FREE, NO_EVENT, NO_EVENT},
    [ENET_PEER_STATE_ACKNOWLEDGING_CONNECT] = {FREE, NO_EVENT, DATA},
    [ENET_PEER_STATE_CONNECTION_PENDING] = {FREE, NO_EVENT, DATA},
    [ENET_PEER_STATE_CONNECTION_SUCCEEDED] = {FREE, NO_EVENT, DATA},
    [ENET_PEER_STATE_CONNECTED] = {LEAVING, 0, DATA},
    [ENET_PEER_STATE_DISCONNECT_LATER] = {LEAVING, 0, DATA},
    [ENET_PEER_STATE_DISCONNECTING] = {UNCHANGED, 0, FIRST_DATA},
    [ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT] = {UNCHANGED, FIRST_DATA, 0},
    [ENET_PEER_STATE_ZOMBIE] = {UNCHANGED, FIRST_DATA, 0},
};

static void disconnect(ENetPeer *peer, uint32_t data) {
    near->enet->peer_disconnect(peer, data);
}

SCENARIO(disconnect_works_in_every_state, SIMULATED) {
    check_outcomes(disconnect, of_disconnect);
}

static void disconnect_later(ENetPeer *peer, uint32_t data) {
    if (peer->state == ENET_PEER_STATE_CONNECTED) {
        send_message(near, 0, RELIABLE, 20, 0);
    }
    near->enet->peer_disconnect_later(peer, data);
}

SCENARIO(disconnect_later_works_in_every_state, SIMULATED) {
    of_disconnect[ENET_PEER_STATE_CONNECTED].state = ENET_PEER_STATE_DISCONNECT_LATER;
    of_disconnect[ENET_PEER_STATE_DISCONNECT_LATER].state = UNCHANGED;
    check_outcomes(disconnect_later, of_disconnect);
}

static void disconnect_now(ENetPeer *peer, uint32_t data) {
    near->enet->peer_disconnect_now(peer, data);
}

SCENARIO(disconnect_now_works_in_every_state, SIMULATED) {
    const Outcome outcomes[] = {
        [ENET_PEER_STATE_DISCONNECTED] = {FREE, NO_EVENT, NO_EVENT},
        [ENET_PEER_STATE_CONNECTING] = {FREE, NO_EVENT, NO_EVENT},
        [ENET_PEER_STATE_ACKNOWLEDGING_CONNECT] = {FREE, NO_EVENT, DATA},
        [ENET_PEER_STATE_CONNECTION_PENDING] = {FREE, NO_EVENT, DATA},
        [ENET_PEER_STATE_CONNECTION_SUCCEEDED] = {FREE, NO_EVENT, DATA},
        [ENET_PEER_STATE_CONNECTED] = {FREE, NO_EVENT, DATA},
        [ENET_PEER_STATE_DISCONNECT_LATER] = {FREE, NO_EVENT, DATA},
        [ENET_PEER_STATE_DISCONNECTING] = {FREE, NO_EVENT, NO_EVENT},
        [ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT] = {FREE, NO_EVENT, ANY},
        [ENET_PEER_STATE_ZOMBIE] = {FREE, NO_EVENT, 0},
    };
    check_outcomes(disconnect_now, outcomes);
}

static void reset(ENetPeer *peer, uint32_t data) {
    (void)data;
    near->enet->peer_reset(peer);
}

SCENARIO(reset_works_in_every_state, SIMULATED) {
    Outcome outcomes[ENET_PEER_STATE_ZOMBIE + 1];
    for (size_t state = 0; state < COUNT(outcomes); state++) {
        bool far_has_left = state >= ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT;
        outcomes[state] = (Outcome){FREE, NO_EVENT, far_has_left ? ANY : NO_EVENT};
    }
    check_outcomes(reset, outcomes);
}

SCENARIO(only_a_connected_peer_accepts_a_packet, SIMULATED) {
    for (int state = 0; state <= ENET_PEER_STATE_ZOMBIE; state++) {
        during("state %d", state);
        reach((ENetPeerState)state);
        ENetPacket *packet = make_packet(near, RELIABLE, 20, 0);
        int result = near->enet->peer_send(near_peer(), 0, packet);
        CHECK_EQUAL(result, state == ENET_PEER_STATE_CONNECTED ? 0 : -1);
        if (result < 0) {
            CHECK_EQUAL(packet->referenceCount, 0);
            near->enet->packet_destroy(packet);
        }
    }
}

/* Stock forgets the client. We report it, since its last words may be waiting. */
SCENARIO(a_client_that_leaves_before_its_connect_is_collected_gives_both_events_or_none, SIMULATED) {
    reach(ENET_PEER_STATE_CONNECTION_PENDING);
    server.hoards_events = true;
    client.enet->peer_disconnect_now(client.peer, DATA);
    run_for(100);
    server.hoards_events = false;
    service(&server);
    CHECK_EQUAL(near_peer()->state, ENET_PEER_STATE_DISCONNECTED);
    CHECK_EQUAL(server.connects, server.enet->is_ours);
    CHECK_EQUAL(server.disconnects, server.connects);
}
