/* The functions that need no connection: start-up, time, packets, lists and addresses. */
#include "../harness/scenario.h"

SCENARIO(the_linked_version_is_of_the_1_3_series, ONE_LIBRARY | UNINITIALIZED) {
    CHECK_EQUAL(server.enet->initialize(), 0);
    CHECK_RANGE(server.enet->linked_version(), ENET_VERSION_CREATE(1, 3, 17),
                ENET_VERSION_CREATE(1, 3, 18));
}

SCENARIO(callbacks_need_a_1_3_version_and_both_halves_of_an_allocator, ONE_LIBRARY | UNINITIALIZED) {
    const Library *enet = server.enet;
    const ENetCallbacks none = {NULL, NULL, NULL};
    CHECK_EQUAL(enet->initialize_with_callbacks(ENET_VERSION_CREATE(1, 2, 5), &none), -1);
    CHECK_EQUAL(enet->initialize_with_callbacks(ENET_VERSION, &(ENetCallbacks){.malloc = malloc}), -1);
    CHECK_EQUAL(enet->initialize_with_callbacks(ENET_VERSION, &(ENetCallbacks){.free = free}), -1);
    CHECK_EQUAL(enet->initialize_with_callbacks(ENET_VERSION, &none), 0);
}

SCENARIO(the_clock_counts_milliseconds_from_where_it_is_set, SIMULATED | ONE_LIBRARY) {
    server.enet->time_set(1000);
    CHECK_EQUAL(server.enet->time_get(), 1000);
    pass_time(250);
    CHECK_EQUAL(server.enet->time_get(), 1250);
}

SCENARIO(a_new_packet_copies_its_data, ONE_LIBRARY) {
    char text[] = "hello";
    ENetPacket *packet = server.enet->packet_create(text, sizeof text, RELIABLE);
    text[0] = 'j';
    CHECK(strcmp((const char *)packet->data, "hello") == 0);
    CHECK(packet->dataLength == sizeof text && packet->flags == RELIABLE);
    CHECK(packet->referenceCount == 0 && packet->freeCallback == NULL && packet->userData == NULL);
    server.enet->packet_destroy(packet);
}

SCENARIO(an_empty_packet_has_no_data_and_can_grow, ONE_LIBRARY | CALLBACKS) {
    ENetPacket *packet = server.enet->packet_create("x", 0, 0);
    CHECK(packet->data == NULL);
    CHECK_EQUAL(server.enet->packet_resize(packet, 100), 0);
    CHECK(starts_block(server.enet, packet->data));
    server.enet->packet_destroy(packet);
    server.enet->packet_destroy(NULL);
}

SCENARIO(resizing_keeps_the_content, ONE_LIBRARY) {
    ENetPacket *packet = make_packet(&server, 0, 100, 7);
    const uint8_t *data = packet->data;
    CHECK_EQUAL(server.enet->packet_resize(packet, 50), 0);
    CHECK(packet->data == data && packet->dataLength == 50);
    CHECK_EQUAL(server.enet->packet_resize(packet, 100000), 0);
    CHECK_EQUAL(packet->dataLength, 100000);
    CHECK_EQUAL(check_payload(packet->data, 50), 7);
    server.enet->packet_destroy(packet);
}

SCENARIO(resizing_a_lent_buffer_changes_only_the_length, ONE_LIBRARY) {
    uint8_t buffer[100] = {0};
    ENetPacket *packet = server.enet->packet_create(buffer, 10, ENET_PACKET_FLAG_NO_ALLOCATE);
    CHECK_EQUAL(server.enet->packet_resize(packet, sizeof buffer), 0);
    CHECK(packet->data == buffer && packet->dataLength == sizeof buffer);
    server.enet->packet_destroy(packet);
}

SCENARIO(lists_insert_remove_and_move_nodes, ONE_LIBRARY) {
    const Library *enet = server.enet;
    ENetList from;
    ENetList to;
    ENetListNode nodes[4];
    enet->list_clear(&from);
    enet->list_clear(&to);
    for (size_t i = 0; i < COUNT(nodes); i++) {
        CHECK(enet->list_insert(enet_list_end(&from), &nodes[i]) == &nodes[i]);
    }
    CHECK(enet->list_move(enet_list_end(&to), &nodes[1], &nodes[2]) == &nodes[1]);
    CHECK(enet_list_front(&to) == &nodes[1] && enet_list_back(&to) == &nodes[2]);
    CHECK(nodes[0].next == &nodes[3] && nodes[3].previous == &nodes[0]);
    CHECK(enet->list_remove(&nodes[0]) == &nodes[0]);
    CHECK(enet->list_size(&from) == 1 && enet->list_size(&to) == 2);
}

SCENARIO(dotted_addresses_are_parsed_and_printed, ONE_LIBRARY) {
    ENetAddress address = {0, 1234};
    char text[16];
    CHECK_EQUAL(server.enet->address_set_host_ip(&address, "192.0.2.255"), 0);
    CHECK(address.host == htonl(0xC00002FF) && address.port == 1234);
    CHECK_EQUAL(server.enet->address_get_host_ip(&address, text, 12), 0);
    CHECK(strcmp(text, "192.0.2.255") == 0);
    CHECK_EQUAL(server.enet->address_get_host_ip(&address, text, 11), -1);
    CHECK_EQUAL(server.enet->address_set_host_ip(&address, "localhost"), -1);
}

/* Both directions are answered from the hosts file, so nothing leaves the machine. */
SCENARIO(the_loopback_name_is_looked_up_both_ways, LOOPBACK | ONE_LIBRARY) {
    ENetAddress address = {0, 1234};
    char name[256];
    char stocks_name[256];
    CHECK_EQUAL(server.enet->address_set_host(&address, "localhost"), 0);
    CHECK(address.host == htonl(INADDR_LOOPBACK) && address.port == 1234);
    CHECK_EQUAL(server.enet->address_get_host(&address, name, sizeof name), 0);
    CHECK_EQUAL(stock->address_get_host(&address, stocks_name, sizeof stocks_name), 0);
    CHECK(strcmp(name, stocks_name) == 0);
}
