/* What programs rely on: the fields that they write and read.
 *
 * The host's mtu, checksum, intercept and three limits are written throughout ../behaviour. */
#include "../harness/scenario.h"

#include <enet/time.h>
#include <stddef.h>

static size_t longest_from_client;
static size_t from_client;

static bool measure_client(const Datagram *datagram) {
    if (is_from(datagram, &client)) {
        from_client++;
        if (datagram->length > longest_from_client) {
            longest_from_client = datagram->length;
        }
    }
    return true;
}

SCENARIO(a_written_peer_mtu_applies_to_the_next_send, SIMULATED) {
    connect_pair_over(20);
    watch_wire(measure_client);
    client.peer->mtu = 700;
    send_message(&client, 0, RELIABLE, 10000, 0);
    WAIT_FOR(server.received == 1);
    CHECK_EQUAL(longest_from_client, 700);
    CHECK_EQUAL(client.peer->mtu, 700);
}

SCENARIO(the_four_totals_count_on_from_what_is_written, SIMULATED) {
    connect_pair_over(20);
    ENetHost *host = client.host;
    RigSocketCounters before = rig_socket_counters((int)host->socket);
    host->totalSentData = 0;
    host->totalSentPackets = 0;
    host->totalReceivedData = UINT32_MAX;
    host->totalReceivedPackets = 1000;
    send_message(&client, 0, RELIABLE, 30000, 0);
    send_message(&server, 0, RELIABLE, 20000, 0);
    run_for(100);
    service(&client);
    RigSocketCounters after = rig_socket_counters((int)host->socket);
    CHECK_EQUAL(host->totalSentData, after.sent_bytes - before.sent_bytes);
    CHECK_EQUAL(host->totalSentPackets, after.sent - before.sent);
    CHECK_EQUAL(host->totalReceivedData, after.received_bytes - before.received_bytes - 1);
    CHECK_EQUAL(host->totalReceivedPackets, after.received - before.received + 1000);
}

SCENARIO(a_round_trip_time_written_before_the_handshake_hastens_retries, SIMULATED) {
    open_pair();
    lose_next(&client, CONNECT, 1);
    start_connect(&client, &server)->roundTripTime = 50;
    WAIT_WITHIN(100, client.connects == 1);
}

SCENARIO(a_written_round_trip_time_is_where_the_estimate_goes_on_from, SIMULATED) {
    connect_pair_over(20);
    client.peer->roundTripTime = 820;
    client.peer->lastRoundTripTime = 777;
    client.enet->peer_ping(client.peer);
    WAIT_FOR(client.peer->roundTripTime != 820);
    CHECK_RANGE(client.peer->roundTripTime, 600, 725);
    CHECK_EQUAL(client.peer->lastRoundTripTime, 777);
}

SCENARIO(throttle_settings_written_on_a_slot_ride_in_the_handshake, ANYWHERE) {
    open_pair();
    ENetPeer *slot = &client.host->peers[0];
    slot->packetThrottleInterval = 1111;
    slot->packetThrottleAcceleration = 3;
    slot->packetThrottleDeceleration = 4;
    const ENetPeer *called = join(&client);
    CHECK_EQUAL(called->packetThrottleInterval, 1111);
    CHECK(called->packetThrottleAcceleration == 3 && called->packetThrottleDeceleration == 4);
}

SCENARIO(a_written_ping_interval_applies_to_an_idle_peer, SIMULATED) {
    connect_pair_over(20);
    server.enet->peer_ping_interval(server.peer, 60000);
    client.peer->pingInterval = 80;
    run_for(600);
    watch_wire(measure_client);
    run_for(2000);
    CHECK_RANGE(from_client, 18, 25);
}

SCENARIO(written_timeouts_apply, SIMULATED) {
    connect_pair_over(20);
    close_host(&server);
    client.peer->timeoutLimit = 2;
    client.peer->timeoutMinimum = 300;
    client.peer->timeoutMaximum = 1000;
    WAIT_WITHIN(1600, client.disconnects == 1);
}

SCENARIO(no_written_value_breaks_our_library, SIMULATED | OUR_CLIENT) {
    const uint32_t values[] = {0, 1, 0x7FFFFFFF, UINT32_MAX};
    size_t first = offsetof(ENetPeer, incomingBandwidth);
    for (size_t offset = first; offset <= offsetof(ENetPeer, reliableDataInTransit); offset += 4) {
        for (size_t i = 0; i < COUNT(values); i++) {
            during("%u in field %u", (unsigned)values[i], (unsigned)(offset - first) / 4);
            connect_pair();
            memcpy((uint8_t *)client.peer + offset, &values[i], sizeof values[i]);
            send_message(&client, 0, RELIABLE, 5000, 0);
            send_message(&client, 1, UNRELIABLE, 50, 0);
            send_message(&server, 0, RELIABLE, 5000, 0);
            for (int frame = 0; frame < 12; frame++) {
                step();
                pass_time(100);
            }
            CHECK(client.received == 1 || client.disconnects == 1);
            close_all();
        }
    }
}

SCENARIO(times_are_on_the_scale_of_enet_time_get, SIMULATED) {
    client.enet->time_set(7000000);
    connect_pair_over(20);
    send_message(&client, 0, RELIABLE, 100, 0);
    uint32_t sent = client.enet->time_get();
    service(&client);
    const ENetPeer *peer = client.peer;
    CHECK_EQUAL(client.host->serviceTime, sent);
    CHECK_EQUAL(peer->lastSendTime, sent);
    CHECK_RANGE(peer->nextTimeout, sent, sent + 200);
    CHECK_RANGE(peer->packetLossEpoch, 7000000, sent);
    CHECK_RANGE(peer->packetThrottleEpoch, 7000000, sent);
    CHECK_RANGE(client.host->bandwidthThrottleEpoch, sent - 1000, sent);
    run_for(30);
    CHECK_RANGE(peer->lastReceiveTime, sent + 20, sent + 22);
    CHECK_EQUAL(peer->earliestTimeout, 0);
    set_link((RigConditions){.outage = 1});
    sent = client.enet->time_get();
    send_message(&client, 0, RELIABLE, 100, 1);
    run_for(400);
    CHECK_RANGE(peer->earliestTimeout, sent, sent + 400);
}

SCENARIO(setting_the_clock_moves_the_fields_and_no_timer, SIMULATED | OUR_CLIENT | STOCK_FAILS) {
    const uint32_t times[] = {0, 3600000, 0, 0x80000000};
    client.enet->time_set(600000);
    connect_pair_over(20);
    for (uint32_t i = 0; i < COUNT(times); i++) {
        lose_next(&client, SEND_RELIABLE, 1);
        send_message(&client, 0, RELIABLE, 100, i);
        step();
        client.enet->time_set(times[i]);
        WAIT_WITHIN(200, server.received == i + 1);
        run_for(30);
        CHECK_RANGE(ENET_TIME_DIFFERENCE(client.enet->time_get(), client.peer->lastReceiveTime), 0, 30);
        CHECK_RANGE(client.peer->roundTripTime, 19, 25);
    }
    CHECK_EQUAL(client.disconnects, 0);
}

SCENARIO(data_in_transit_and_data_totals_are_in_bytes, SIMULATED) {
    connect_pair_over(20);
    prove_full_mtu();
    uint32_t out_before = client.peer->outgoingDataTotal;
    uint32_t in_before = server.peer->incomingDataTotal;
    uint32_t commands_before = client.peer->packetsSent;
    send_series(&client, 0, RELIABLE, 1000, 10);
    CHECK_EQUAL(client.peer->reliableDataInTransit, 0);
    client.enet->host_flush(client.host);
    CHECK_EQUAL(client.peer->reliableDataInTransit, 10000);
    CHECK_RANGE(client.peer->packetsSent - commands_before, 10, 11);
    run_for(30);
    CHECK_EQUAL(client.peer->reliableDataInTransit, 0);
    CHECK_RANGE(client.peer->outgoingDataTotal - out_before, 10000, 10200);
    CHECK_RANGE(server.peer->incomingDataTotal - in_before, 10000, 10200);
}

SCENARIO(packet_loss_is_a_share_of_65536, SIMULATED | HEAVY) {
    connect_pair_over(40);
    set_links((RigConditions){.delay = 20 * RIG_MS, .loss = 0.1}, (RigConditions){.delay = 20 * RIG_MS});
    /* The mean moves an eighth of the way every ten seconds: two thirds of it in this time. */
    for (uint32_t id = 0; id < 1700; id++) {
        send_message(&client, 0, RELIABLE, 1000, id);
        run_for(50);
    }
    CHECK_RANGE(client.peer->packetLoss, 65536 * 4 / 100, 65536 * 11 / 100);
    CHECK(client.peer->packetLossVariance > 0);
}

SCENARIO(losses_are_counted_while_a_peer_is_silent, SIMULATED) {
    connect_pair_over(20);
    CHECK_EQUAL(client.peer->packetsLost, 0);
    server.paused = true;
    send_message(&client, 0, RELIABLE, 20, 0);
    run_for(1000);
    CHECK_RANGE(client.peer->packetsLost, 2, 6);
}

SCENARIO(the_round_trip_fields_follow_the_link, SIMULATED) {
    connect_pair_over(100);
    set_link((RigConditions){.delay = 50 * RIG_MS, .jitter = 15 * RIG_MS});
    for (uint32_t id = 0; id < 250; id++) {
        send_message(&client, 0, RELIABLE, 20, id);
        run_for(50);
    }
    const ENetPeer *peer = client.peer;
    CHECK_RANGE(peer->roundTripTime, 85, 115);
    CHECK_RANGE(peer->roundTripTimeVariance, 3, 25);
    CHECK_RANGE(peer->lowestRoundTripTime, 80, peer->roundTripTime);
    CHECK_RANGE(peer->lastRoundTripTime, 80, 105);
    CHECK_RANGE(peer->highestRoundTripTimeVariance, peer->roundTripTimeVariance, 35);
    CHECK_RANGE(peer->lastRoundTripTimeVariance, 5, 35);
}

SCENARIO(channels_show_their_sequence_numbers, SIMULATED) {
    connect_pair_over(20);
    send_series(&client, 2, RELIABLE, 10, 5);
    send_series(&client, 2, UNRELIABLE, 10, 3);
    WAIT_FOR(server.received == 8);
    CHECK_EQUAL(client.peer->channels[2].outgoingReliableSequenceNumber, 5);
    CHECK_EQUAL(client.peer->channels[2].outgoingUnreliableSequenceNumber, 3);
    CHECK_EQUAL(server.peer->channels[2].incomingReliableSequenceNumber, 5);
    CHECK_EQUAL(server.peer->channels[2].incomingUnreliableSequenceNumber, 3);
}

/* The three ways to ask must agree, and the walk must end. */
static size_t length_of(const Node *node, ENetList *list) {
    size_t walked = 0;
    for (ENetListIterator at = enet_list_begin(list); at != enet_list_end(list); at = at->next) {
        CHECK(at->previous != NULL && ++walked < 100000);
    }
    CHECK_EQUAL(enet_list_empty(list), walked == 0);
    size_t size = node->enet->list_size(list);
    CHECK_EQUAL(size == 0, walked == 0);
    return size;
}

SCENARIO(the_queues_of_a_sender_tell_their_lengths, SIMULATED) {
    connect_pair_over(20);
    prove_full_mtu();
    ENetPeer *peer = client.peer;
    client.enet->peer_ping_interval(peer, 60000);
    run_for(50);
    send_series(&client, 0, RELIABLE, 100, 5);
    send_message(&client, 0, RELIABLE, 3 * fragment_size(peer), 5);
    send_series(&client, 1, UNRELIABLE, 100, 2);
    /* 1.3.17 has one queue for both, and ours counts both in it for the programs built against that. */
    CHECK_EQUAL(length_of(&client, &peer->outgoingSendReliableCommands), client.enet->is_old ? 0 : 8);
    CHECK_EQUAL(length_of(&client, &peer->outgoingCommands), client.enet->is_old || client.enet->is_ours ? 10 : 2);
    CHECK_EQUAL(length_of(&client, &peer->sentReliableCommands), 0);
    client.enet->host_flush(client.host);
    CHECK_EQUAL(length_of(&client, &peer->outgoingSendReliableCommands), 0);
    CHECK_EQUAL(length_of(&client, &peer->outgoingCommands), 0);
    CHECK_EQUAL(length_of(&client, &peer->sentReliableCommands), 8);
    run_for(30);
    CHECK_EQUAL(length_of(&client, &peer->sentReliableCommands), 0);
    send_message(&client, 0, RELIABLE, 100, 6);
    client.enet->peer_reset(peer);
    CHECK_EQUAL(length_of(&client, &peer->outgoingSendReliableCommands), 0);
}

SCENARIO(the_queues_of_a_receiver_tell_their_lengths, SIMULATED) {
    connect_pair_over(20);
    server.hoards_events = true;
    send_series(&client, 0, RELIABLE, 3000, 6);
    run_for(30);
    for (size_t left = 6; left > 0; left--) {
        CHECK_EQUAL(length_of(&server, &server.peer->dispatchedCommands), left);
        server.enet->packet_destroy(server.enet->peer_receive(server.peer, NULL));
    }
    CHECK_EQUAL(length_of(&server, &server.peer->dispatchedCommands), 0);
    CHECK_EQUAL(length_of(&server, &server.peer->acknowledgements), 0);
    CHECK_EQUAL(length_of(&server, &server.peer->channels[0].incomingReliableCommands), 0);
    CHECK_EQUAL(length_of(&server, &server.host->peers[1].sentReliableCommands), 0);
}
