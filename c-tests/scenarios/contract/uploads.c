/* What programs rely on: lowering the limits for one peer does not make the peers wait for each other. */
#include "../harness/scenario.h"

static void check_uploads_finish(size_t uploaders, size_t largest, RigConditions link) {
    enum { PACKETS_EACH = 2 };
    Node *nodes[uploaders];
    during("%u uploaders of %u bytes", (unsigned)uploaders, (unsigned)largest);
    open_host(&server, uploaders + 1);
    server.host->maximumWaitingData = server.host->maximumPacketSize = largest;
    connect_pair_over(20);
    ENetPeer *quiet_peer = server.peer;
    for (size_t i = 0; i < uploaders; i++) {
        nodes[i] = add_node(client.enet, 1);
        rig_link(nodes[i]->address.port, server.address.port, &link);
        rig_link(server.address.port, nodes[i]->address.port, &(RigConditions){.delay = link.delay});
        join(nodes[i]);
    }
    idle_for(1500);
    for (size_t i = 0; i < uploaders; i++) {
        send_series(nodes[i], 0, RELIABLE, largest - i, PACKETS_EACH);
    }
    server.peer = quiet_peer;
    for (uint32_t began = now(), chats = 0; received_on(&server, 0) < uploaders * PACKETS_EACH; chats++) {
        CHECK(now() - began < 120000);
        send_message(&client, 1, RELIABLE, 200, chats);
        run_for(100);
        check_series(&server, 1, chats + 1);
        for (size_t i = 0; i < uploaders; i++) {
            CHECK_EQUAL(nodes[i]->disconnects + server.disconnects, 0);
        }
    }
    close_all();
}

SCENARIO(many_large_uploads_at_once_all_finish, SIMULATED | HEAVY) {
    check_uploads_finish(40, 200 * KIB, (RigConditions){.delay = 10 * RIG_MS, .rate = 10000000});
    check_uploads_finish(24, 500 * KIB, (RigConditions){.delay = 20 * RIG_MS, .rate = 8000000, .loss = 0.01});
}

/* One upload takes 3 s, so any that had to wait their turn would pass a sender's timeoutMinimum. */
SCENARIO(many_slow_uploads_at_once_all_finish, SIMULATED | HEAVY) {
    check_uploads_finish(30, 300 * KIB, (RigConditions){.delay = 15 * RIG_MS, .rate = 900000});
}
