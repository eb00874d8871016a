/* Stock's faults: the windows of sequence numbers. */
#include "../harness/scenario.h"

static void check_each_arrives_once(uint32_t count, uint32_t per_datagram, uint32_t lateness) {
    uint8_t *arrivals = calloc(count, 1);
    CHECK(arrivals != NULL);
    connect_pair_over(10);
    set_link((RigConditions){
        .delay = 5 * RIG_MS, .duplicate = 0.2, .reorder = 0.3, .reorder_by = lateness * RIG_MS});
    for (uint32_t id = 0; id < count; id++) {
        send_message(&client, id % 2, UNSEQUENCED, 8, id);
        if (id % per_datagram == 0) {
            step();
        }
    }
    run_for(lateness + 50);
    for (size_t i = 0; i < server.received; i++) {
        arrivals[server.messages[i].id]++;
    }
    for (uint32_t id = 0; id < count; id++) {
        during("packet %u", (unsigned)id);
        CHECK_EQUAL(arrivals[id], 1);
    }
    free(arrivals);
}

SCENARIO(late_unsequenced_packets_arrive_once, SIMULATED | OUR_SERVER | STOCK_FAILS) {
    check_each_arrives_once(5000, 3, 20);
}

SCENARIO(very_late_unsequenced_packets_arrive_once_across_the_wrap,
         SIMULATED | HEAVY | OUR_SERVER | STOCK_FAILS) {
    check_each_arrives_once(70000, 30, 30);
}

/* Starts at the end of a block of numbers, where the fewest fragments fit a stock receiver. */
static void check_many_fragments_arrive(size_t fragments) {
    enum { BEFORE = ENET_PEER_RELIABLE_WINDOW_SIZE - 2 };
    connect_pair_over(2);
    client.peer->mtu = ENET_PROTOCOL_MINIMUM_MTU;
    send_series(&client, 0, RELIABLE, 4, BEFORE);
    WAIT_FOR(server.received == BEFORE);
    send_message(&client, 0, RELIABLE, fragments * fragment_size(client.peer), BEFORE);
    send_message(&client, 0, RELIABLE, 4, BEFORE + 1);
    WAIT_WITHIN(20000, server.received == BEFORE + 2 || client.disconnects > 0);
    check_series(&server, 0, BEFORE + 2);
}

SCENARIO(we_send_a_packet_of_26000_fragments, SIMULATED | HEAVY | OUR_CLIENT | STOCK_FAILS) {
    check_many_fragments_arrive(26000);
}

SCENARIO(we_send_32768_fragments_and_refuse_more, SIMULATED | HEAVY | OUR_CLIENT) {
    check_many_fragments_arrive(32768);
    ENetPacket *packet = make_packet(&client, RELIABLE, 32768 * fragment_size(client.peer) + 1, 0);
    CHECK_EQUAL(client.enet->peer_send(client.peer, 0, packet), -1);
    CHECK_EQUAL(packet->referenceCount, 0);
    client.enet->packet_destroy(packet);
}

SCENARIO(we_receive_32_mib_from_stock_at_the_smallest_mtu, SIMULATED | HEAVY | OUR_ENDS) {
    client.enet = stock;
    check_many_fragments_arrive(32 * MIB / 548);
}
