/* The MTU: how it is agreed and that it is kept. */
#include "../harness/scenario.h"

static size_t longest_datagram;

static int ENET_CALLBACK note_length(ENetHost *host, ENetEvent *event) {
    (void)event;
    if (host->receivedDataLength > longest_datagram) {
        longest_datagram = host->receivedDataLength;
    }
    return 0;
}

static void set_mtu(Node *node, uint32_t mtu) {
    node->host->mtu = mtu;
    node->host->intercept = note_length;
    /* 1.3.17 gives a slot the host's MTU only when it resets the slot. */
    if (node->enet->is_old) {
        node->enet->peer_reset(&node->host->peers[0]);
    }
}

static void check_agreement(uint32_t at_server, uint32_t at_client, uint32_t agreed) {
    during("MTU %u at the server and %u at the client", (unsigned)at_server, (unsigned)at_client);
    open_pair();
    set_mtu(&server, at_server);
    set_mtu(&client, at_client);
    connect_pair();
    CHECK_EQUAL(client.peer->mtu, agreed);
    CHECK_EQUAL(server.peer->mtu, agreed);
    longest_datagram = 0;
    size_t fragment = fragment_size(client.peer);
    const size_t lengths[] = {fragment - 1, fragment, fragment + 1, 2 * fragment, 50000};
    for (uint32_t id = 0; id < COUNT(lengths); id++) {
        send_message(&client, 0, RELIABLE, lengths[id], id);
        send_message(&server, 0, RELIABLE, lengths[id], id);
    }
    WAIT_FOR(client.received == COUNT(lengths) && server.received == COUNT(lengths));
    check_series(&client, 0, COUNT(lengths));
    check_series(&server, 0, COUNT(lengths));
    CHECK_EQUAL(longest_datagram, agreed);
    close_all();
}

SCENARIO(every_mtu_from_576_to_4096_is_filled_and_kept, ANYWHERE) {
    const uint32_t sizes[] = {576, 577, 1000, 1392, 1400, 1500, 2048, 4095, 4096};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        check_agreement(sizes[i], sizes[i], sizes[i]);
    }
}

SCENARIO(a_clients_smaller_mtu_wins, ANYWHERE) {
    check_agreement(4096, 576, 576);
    check_agreement(1392, 1200, 1200);
}

SCENARIO(a_servers_smaller_mtu_wins_since_1_3_18, ANYWHERE) {
    check_agreement(576, 4096, server.enet->is_old ? 4096 : 576);
    check_agreement(1200, 1392, server.enet->is_old ? 1392 : 1200);
}

SCENARIO(a_requested_mtu_above_the_maximum_is_clamped, ANYWHERE) {
    check_agreement(4096, 9000, 4096);
}
