/* What programs rely on: start-up, exports and memory.
 *
 * That every symbol binds at start is checked by each run, when it loads our library. */
#include "../harness/scenario.h"

SCENARIO(a_program_need_not_initialize, UNINITIALIZED) {
    connect_pair();
    check_pair_talks();
}

SCENARIO(the_internal_counting_functions_work, ONE_LIBRARY) {
    connect_pair();
    ENetPeer *idle = &server.host->peers[1];
    idle->incomingBandwidth = 1000;
    server.enet->peer_on_connect(idle);
    CHECK(server.host->connectedPeers == 2 && server.host->bandwidthLimitedPeers == 1);
    server.enet->peer_on_connect(server.peer);
    CHECK_EQUAL(server.host->connectedPeers, 2);
    server.enet->peer_on_disconnect(server.peer);
    CHECK_EQUAL(server.host->connectedPeers, 1);
    server.enet->peer_on_disconnect(idle);
    CHECK_EQUAL(server.host->connectedPeers, 1);
}

SCENARIO(the_internal_throttle_step_works, ONE_LIBRARY) {
    connect_pair();
    ENetPeer *peer = client.peer;
    peer->lastRoundTripTime = 100;
    peer->lastRoundTripTimeVariance = 10;
    peer->packetThrottleDeceleration = 5;
    CHECK_EQUAL(client.enet->peer_throttle(peer, 121), -1);
    CHECK_EQUAL(peer->packetThrottle, 27);
    CHECK_EQUAL(client.enet->peer_throttle(peer, 120), 0);
    CHECK_EQUAL(client.enet->peer_throttle(peer, 100), 1);
    CHECK_EQUAL(peer->packetThrottle, 29);
}

SCENARIO(the_internal_queue_functions_work, ONE_LIBRARY) {
    Fate fate;
    connect_pair();
    track(send_message(&client, 0, RELIABLE, 20, 0), &fate);
    CHECK(client.enet->is_old || client.enet->peer_has_outgoing_commands(client.peer));
    client.enet->peer_reset_queues(client.peer);
    CHECK(client.enet->is_old || !client.enet->peer_has_outgoing_commands(client.peer));
    CHECK_EQUAL(fate.releases, 1);
    CHECK(client.peer->channels == NULL && client.peer->channelCount == 0);
    CHECK_EQUAL(client.peer->state, ENET_PEER_STATE_CONNECTED);
}

SCENARIO(the_internal_bandwidth_step_works, SIMULATED) {
    connect_pair_over(20);
    server.enet->host_bandwidth_limit(server.host, 0, 70000);
    server.paused = true;
    run_for(1000);
    server.enet->host_bandwidth_throttle(server.host);
    CHECK_EQUAL(server.host->bandwidthThrottleEpoch, server.enet->time_get());
    server.enet->host_flush(server.host);
    WAIT_WITHIN(50, client.peer->outgoingBandwidth == 70000);
}

SCENARIO(the_internal_size_random_and_memory_functions_work, ONE_LIBRARY | CALLBACKS) {
    const Library *enet = server.enet;
    const size_t sizes[] = {0, 8, 48, 44, 8, 4, 6, 8, 24, 8, 12, 16, 24};
    for (uint8_t command = 0; command < COUNT(sizes); command++) {
        CHECK_EQUAL(enet->protocol_command_size(command | 0x80), sizes[command]);
    }
    open_host(&server, 1);
    CHECK(enet->host_random_seed() != 0 || enet->host_random_seed() != 0);
    CHECK(enet->is_old || enet->host_random(server.host) != enet->host_random(server.host));
    void *block = enet->malloc(10);
    CHECK(starts_block(enet, block));
    enet->free(block);
}

SCENARIO(the_six_queue_node_functions_refuse_and_do_no_harm, OUR_CLIENT) {
    const Library *enet = client.enet;
    const ENetProtocol command = {.header = {SEND_RELIABLE, 0, 1}};
    ENetOutgoingCommand node = {.command = command};
    connect_pair();
    ENetPeer *peer = client.peer;
    ENetPacket *packet = make_packet(&client, RELIABLE, 10, 0);
    CHECK(enet->peer_queue_outgoing_command(peer, &command, packet, 0, 10) == NULL);
    CHECK(enet->peer_queue_incoming_command(peer, &command, "x", 1, RELIABLE, 0) == NULL);
    CHECK(enet->peer_queue_acknowledgement(peer, &command, 0) == NULL);
    enet->peer_setup_outgoing_command(peer, &node);
    enet->peer_dispatch_incoming_reliable_commands(peer, peer->channels, NULL);
    enet->peer_dispatch_incoming_unreliable_commands(peer, peer->channels, NULL);
    CHECK_EQUAL(packet->referenceCount, 0);
    enet->packet_destroy(packet);
    check_pair_talks();
    CHECK(client.received == 1 && server.received == 1);
}

/* The harness's allocator spoils what is freed, so anything that still used the host would fail. */
SCENARIO(a_host_can_be_freed_behind_the_librarys_back, ONE_LIBRARY | LEAKS | CALLBACKS) {
    connect_pair();
    client.enet->free(client.host);
    client.host = NULL;
    connect_pair();
    check_pair_talks();
    close_all();
    client.enet->deinitialize();
}

SCENARIO(the_callbacks_supply_all_that_a_program_can_see, CALLBACKS) {
    const Library *enet = server.enet;
    connect_pair();
    CHECK_EQUAL(enet->host_compress_with_range_coder(server.host), 0);
    CHECK(starts_block(enet, server.host));
    CHECK(starts_block(enet, server.host->peers));
    CHECK(starts_block(enet, server.host->compressor.context));
    CHECK(lies_in_block(enet, server.peer->channels));
    CHECK(lies_in_block(client.enet, &client.peer->channels[DEFAULT_CHANNELS - 1]));
    const size_t lengths[] = {10, 50000};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        ENetPacket *sent = send_message(&client, 0, RELIABLE, lengths[i], 0);
        CHECK(starts_block(client.enet, sent) && starts_block(client.enet, sent->data));
        ENetPacket *received = next_event(&server).packet;
        CHECK(starts_block(enet, received) && starts_block(enet, received->data));
        enet->packet_destroy(received);
    }
}

SCENARIO(a_destroyed_packet_or_coder_goes_back_at_once, ONE_LIBRARY | CALLBACKS) {
    const Heap *heap = heap_of(server.enet);
    ENetPacket *packet = make_packet(&server, 0, 100, 0);
    CHECK_EQUAL(heap->blocks, 2);
    server.enet->packet_destroy(packet);
    CHECK_EQUAL(heap->blocks, 0);
    void *coder = server.enet->range_coder_create();
    CHECK(starts_block(server.enet, coder));
    server.enet->range_coder_destroy(coder);
    CHECK_EQUAL(heap->blocks, 0);
}

SCENARIO(our_bookkeeping_does_not_go_through_the_callbacks, OUR_ENDS | CALLBACKS) {
    connect_pair();
    ENetPacket *packet = make_packet(&client, RELIABLE, 100000, 0);
    size_t calls = heap_of(client.enet)->calls;
    CHECK_EQUAL(client.enet->peer_send(client.peer, 0, packet), 0);
    client.enet->host_flush(client.host);
    CHECK_EQUAL(heap_of(client.enet)->calls, calls);
}
