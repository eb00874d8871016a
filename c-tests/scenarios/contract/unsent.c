/* What programs built against 1.3.17 rely on: outgoingCommands holds every unsent command. */
#include "../harness/scenario.h"

/* Stock 1.3.18 alone keeps reliable packets apart. */
static size_t unsent(void) {
    const Library *enet = client.enet;
    size_t count = enet->list_size(&client.peer->outgoingCommands);
    CHECK_EQUAL(enet_list_empty(&client.peer->outgoingCommands), count == 0);
    bool has_two_queues = !enet->is_ours && !enet->is_old;
    return count + (has_two_queues ? enet->list_size(&client.peer->outgoingSendReliableCommands) : 0);
}

SCENARIO(outgoing_commands_counts_each_kind_until_it_leaves, SIMULATED | ONE_LIBRARY) {
    connect_pair_over(20);
    prove_full_mtu();
    WAIT_FOR(enet_list_empty(&client.peer->sentReliableCommands));
    CHECK_EQUAL(unsent(), 0);
    send_message(&client, 2, RELIABLE, 10, 0);
    CHECK_EQUAL(unsent(), 1);
    send_message(&client, 0, RELIABLE, 6 * fragment_size(client.peer) + 1, 0);
    CHECK_EQUAL(unsent(), 8);
    send_message(&client, 1, UNSEQUENCED, 10, 0);
    send_message(&client, 1, UNRELIABLE_FRAGMENT, 2 * fragment_size(client.peer), 0);
    CHECK_EQUAL(unsent(), 11);
    client.enet->host_broadcast(client.host, 3, make_packet(&client, RELIABLE, 10, 0));
    CHECK_EQUAL(unsent(), 12);
    client.enet->peer_ping(client.peer);
    CHECK_EQUAL(unsent(), 13);
    client.enet->host_flush(client.host);
    CHECK_EQUAL(unsent(), 0);
}

SCENARIO(a_sender_that_tops_up_outgoing_commands_keeps_a_short_queue, SIMULATED) {
    enum { LONGEST_QUEUE = 25, PACKETS = 1500 };
    connect_pair_over(40);
    uint32_t queued = 0;
    for (uint32_t began = now(); server.received < PACKETS; step()) {
        for (; queued < PACKETS && unsent() < LONGEST_QUEUE; queued++) {
            send_message(&client, 1, RELIABLE, 1300, queued);
        }
        /* Each packet takes a datagram, so no more than this have left. */
        uint64_t left = rig_link_counters(link_to_server).sent;
        CHECK_RANGE(queued, 0, left + LONGEST_QUEUE);
        CHECK(now() - began < 10000);
    }
    check_series(&server, 1, PACKETS);
    CHECK_EQUAL(unsent(), 0);
}
