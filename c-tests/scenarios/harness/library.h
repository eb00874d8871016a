/* An ENet library loaded by path, so that two can live in one process. */
#ifndef LIBRARY_H
#define LIBRARY_H

#include <enet/enet.h>
#include <stdbool.h>

/* The exports of 1.3.17, without their prefix. */
#define FUNCTIONS_OF_1_3_17(X)                                                                     \
    X(address_get_host) X(address_get_host_ip) X(address_set_host) X(address_set_host_ip) X(crc32) \
    X(deinitialize) X(free) X(host_bandwidth_limit) X(host_bandwidth_throttle) X(host_broadcast)   \
    X(host_channel_limit) X(host_check_events) X(host_compress) X(host_compress_with_range_coder)  \
    X(host_connect) X(host_create) X(host_destroy) X(host_flush) X(host_random_seed)               \
    X(host_service) X(initialize) X(initialize_with_callbacks) X(linked_version) X(list_clear)     \
    X(list_insert) X(list_move) X(list_remove) X(list_size) X(malloc) X(packet_create)             \
    X(packet_destroy) X(packet_resize) X(peer_disconnect) X(peer_disconnect_later)                 \
    X(peer_disconnect_now) X(peer_dispatch_incoming_reliable_commands)                             \
    X(peer_dispatch_incoming_unreliable_commands) X(peer_on_connect) X(peer_on_disconnect)         \
    X(peer_ping) X(peer_ping_interval) X(peer_queue_acknowledgement)                               \
    X(peer_queue_incoming_command) X(peer_queue_outgoing_command) X(peer_receive) X(peer_reset)    \
    X(peer_reset_queues) X(peer_send) X(peer_setup_outgoing_command) X(peer_throttle)              \
    X(peer_throttle_configure) X(peer_timeout) X(protocol_command_size) X(range_coder_compress)    \
    X(range_coder_create) X(range_coder_decompress) X(range_coder_destroy) X(socket_accept)        \
    X(socket_bind) X(socket_connect) X(socket_create) X(socket_destroy) X(socket_get_address)      \
    X(socket_get_option) X(socket_listen) X(socket_receive) X(socket_send) X(socket_set_option)    \
    X(socket_shutdown) X(socket_wait) X(socketset_select) X(time_get) X(time_set)

#define FUNCTIONS_SINCE_1_3_18(X) X(host_random) X(peer_has_outgoing_commands)

typedef struct Library {
    bool is_ours;
    /* Stock 1.3.17, where the newer functions are NULL. */
    bool is_old;
#define DECLARE(name) __typeof__(enet_##name) *name;
    FUNCTIONS_OF_1_3_17(DECLARE)
    FUNCTIONS_SINCE_1_3_18(DECLARE)
#undef DECLARE
    /* From our enet/ext.h, and NULL on stock. */
    int (*host_wake)(ENetHost *host);
} Library;

/* Stock, whatever the pairing: for sockets of the test's own, and as a yardstick. */
extern const Library *stock;

/* Fails unless every function is there and lies in the file at `path`. */
void load_library(Library *library, const char *path, bool is_ours);
/* Fails unless the library behaves as the one that it was named as. */
void check_identity(const Library *library);

#endif
