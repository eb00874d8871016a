/* What programs rely on: enet_peer_disconnect keeps asking, with its data, for as long as stock's. */
#include "../harness/scenario.h"

enum { REASON = 0x0BADCAFE, MAXIMUM_MS = ENET_PEER_TIMEOUT_MAXIMUM, LONGEST_RESEND_GAP_MS = 1000 };

static uint32_t last_asked;

static bool lose_all_and_note_goodbyes(const Datagram *datagram) {
    const Command *goodbye = find_command(datagram, DISCONNECT);
    if (goodbye != NULL) {
        CHECK_EQUAL(ntohl(goodbye->fields.disconnect.data), REASON);
        last_asked = now();
    }
    return false;
}

/* How long the client goes on asking a remote that hears nothing. */
static uint32_t time_asking(const Library *enet, uint32_t round_trip, uint32_t frame, bool leaves_on_event) {
    client.enet = enet;
    connect_pair_over(round_trip);
    watch_wire(lose_all_and_note_goodbyes);
    uint32_t began = last_asked = now();
    enet->peer_disconnect(client.peer, REASON);
    for (; now() - began < 70000 && !(leaves_on_event && client.disconnects > 0); pass_time(frame)) {
        service(&client);
        CHECK(!enet->is_ours || client.disconnects == 1 || now() - began <= MAXIMUM_MS + frame);
    }
    CHECK_EQUAL(client.disconnects, 1);
    uint32_t asked_for = last_asked - began;
    close_all();
    return asked_for;
}

static void check_asks_as_long_as_stock(bool leaves_on_event) {
    const uint32_t round_trips[] = {1, 35, 120, 300, 600}, frames[] = {10, 250};
    const Library *enet = client.enet;
    for (size_t i = 0; i < COUNT(round_trips) * COUNT(frames); i++) {
        uint32_t round_trip = round_trips[i / COUNT(frames)], frame = frames[i % COUNT(frames)];
        during("%u ms away, in frames of %u ms", round_trip, frame);
        uint32_t stocks = time_asking(stock, round_trip, frame, leaves_on_event);
        uint32_t least = ENET_MIN(stocks, MAXIMUM_MS - LONGEST_RESEND_GAP_MS);
        CHECK(least > 2000);
        CHECK_RANGE(time_asking(enet, round_trip, frame, leaves_on_event), least, MAXIMUM_MS + frame);
    }
}

SCENARIO(a_goodbye_is_repeated_for_as_long_as_on_stock, SIMULATED | HEAVY | ONE_LIBRARY) {
    check_asks_as_long_as_stock(false);
}

SCENARIO(a_goodbye_is_repeated_as_long_for_a_program_that_leaves_on_its_event,
         SIMULATED | HEAVY | ONE_LIBRARY) {
    check_asks_as_long_as_stock(true);
}

SCENARIO(a_goodbye_and_its_data_outlast_an_outage, SIMULATED) {
    for (int later = 0; later <= 1; later++) {
        during("%s", later ? "disconnect_later" : "disconnect");
        connect_pair_over(200);
        WAIT_FOR(enet_list_empty(&client.peer->sentReliableCommands));
        server.enet->peer_timeout(server.peer, 0, NEVER_MS, NEVER_MS);
        set_link((RigConditions){.outage = 1});
        (later ? client.enet->peer_disconnect_later : client.enet->peer_disconnect)(client.peer, REASON);
        idle_for(5500);
        set_round_trip(200);
        WAIT_WITHIN(5000, server.disconnects == 1 && client.disconnects == 1);
        CHECK_EQUAL(server.disconnect_data, REASON);
        close_all();
    }
}
