/* Each way of leaving, and sending, in each state that a peer can be in. */
#include "../harness/scenario.h"

enum { DATA = 1234, FIRST_DATA = 99 };

/* The end whose first slot is in the state under test, and the other one. */
static Node *local;
static Node *remote;

static ENetPeer *local_peer(void) {
    return &local->host->peers[0];
}

static void reach_handshake_state(ENetPeerState state) {
    bool is_caller =
        state == ENET_PEER_STATE_CONNECTING || state == ENET_PEER_STATE_CONNECTION_SUCCEEDED;
    local = is_caller ? &client : &server;
    remote = is_caller ? &server : &client;
    local->hoards_events = true;
    start_connect(&client, &server);
    WAIT_FOR(local_peer()->state == state);
    local->hoards_events = false;
}

static int ENET_CALLBACK interrupt_at_marker(ENetHost *host, ENetEvent *event) {
    (void)event;
    return host->receivedDataLength == 1 ? -1 : 0;
}

/* This state lasts only from reading a DISCONNECT to acknowledging it, so a failing intercept has
 * to end the service call in between. A library may already have gone on to ZOMBIE. */
static void reach_acknowledging_disconnect(void) {
    static Script stranger;
    script_open(&stranger, local);
    remote->enet->peer_disconnect(remote->peer, FIRST_DATA);
    remote->enet->host_flush(remote->host);
    pass_time(20);
    script_send_bytes(&stranger, "!", 1);
    local->host->intercept = interrupt_at_marker;
    CHECK_EQUAL(local->enet->host_service(local->host, NULL, 0), -1);
    CHECK_RANGE(local_peer()->state, ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT, ENET_PEER_STATE_ZOMBIE);
}

static void reach(ENetPeerState state) {
    close_all();
    open_pair();
    set_round_trip(20);
    local = &server;
    remote = &client;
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
        send_message(local, 0, RELIABLE, 20, 0);
        local->enet->peer_disconnect_later(local->peer, FIRST_DATA);
    } else if (state == ENET_PEER_STATE_DISCONNECTING) {
        local->enet->peer_disconnect(local->peer, FIRST_DATA);
    } else if (state == ENET_PEER_STATE_ZOMBIE) {
        remote->enet->peer_disconnect(remote->peer, FIRST_DATA);
        local->hoards_events = true;
        WAIT_FOR(local_peer()->state == state);
        local->hoards_events = false;
    }
    CHECK_EQUAL(local_peer()->state, state);
}

enum { UNCHANGED = -1, NO_EVENT = -1, ANY = -2 };

/* What follows a call: the state at once, and the data of each end's disconnect event. */
typedef struct Outcome {
    int state;
    int local_event;
    int remote_event;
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
        int before = (int)local_peer()->state;
        leave(local_peer(), DATA);
        CHECK_EQUAL(local_peer()->state,
                    outcomes[state].state == UNCHANGED ? before : outcomes[state].state);
        run_for(300);
        CHECK_EQUAL(local_peer()->state, ENET_PEER_STATE_DISCONNECTED);
        CHECK_EQUAL(local->host->connectedPeers, 0);
        check_event(local, outcomes[state].local_event);
        check_event(remote, outcomes[state].remote_event);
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
    local->enet->peer_disconnect(peer, data);
}

SCENARIO(disconnect_works_in_every_state, SIMULATED) {
    check_outcomes(disconnect, of_disconnect);
}

static void disconnect_later(ENetPeer *peer, uint32_t data) {
    if (peer->state == ENET_PEER_STATE_CONNECTED) {
        send_message(local, 0, RELIABLE, 20, 0);
    }
    local->enet->peer_disconnect_later(peer, data);
}

SCENARIO(disconnect_later_works_in_every_state, SIMULATED) {
    of_disconnect[ENET_PEER_STATE_CONNECTED].state = ENET_PEER_STATE_DISCONNECT_LATER;
    of_disconnect[ENET_PEER_STATE_DISCONNECT_LATER].state = UNCHANGED;
    check_outcomes(disconnect_later, of_disconnect);
}

static void disconnect_now(ENetPeer *peer, uint32_t data) {
    local->enet->peer_disconnect_now(peer, data);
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
    local->enet->peer_reset(peer);
}

SCENARIO(reset_works_in_every_state, SIMULATED) {
    Outcome outcomes[ENET_PEER_STATE_ZOMBIE + 1];
    for (size_t state = 0; state < COUNT(outcomes); state++) {
        bool remote_has_left = state >= ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT;
        outcomes[state] = (Outcome){FREE, NO_EVENT, remote_has_left ? ANY : NO_EVENT};
    }
    check_outcomes(reset, outcomes);
}

SCENARIO(only_a_connected_peer_accepts_a_packet, SIMULATED) {
    for (int state = 0; state <= ENET_PEER_STATE_ZOMBIE; state++) {
        during("state %d", state);
        reach((ENetPeerState)state);
        ENetPacket *packet = make_packet(local, RELIABLE, 20, 0);
        int result = local->enet->peer_send(local_peer(), 0, packet);
        CHECK_EQUAL(result, state == ENET_PEER_STATE_CONNECTED ? 0 : -1);
        if (result < 0) {
            CHECK_EQUAL(packet->referenceCount, 0);
            local->enet->packet_destroy(packet);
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
    CHECK_EQUAL(local_peer()->state, ENET_PEER_STATE_DISCONNECTED);
    CHECK_EQUAL(server.connects, server.enet->is_ours);
    CHECK_EQUAL(server.disconnects, server.connects);
}
