/* The rig's network and virtual clock. */
#include "../harness/network.h"

const bool network_is_simulated = true;

/* AddressSanitizer's allocator would otherwise read the rig's clock from inside the rig. */
const char *__asan_default_options(void) {
    return "allocator_release_to_os_interval_ms=-1";
}

void start_network(uint64_t seed) {
    rig_reset(seed);
}

void stop_network(void) {
    rig_stop();
}

uint32_t own_address(void) {
    return 0x7F000001;
}

uint32_t now(void) {
    return (uint32_t)(rig_now() / RIG_MS);
}

void pass_time(uint32_t milliseconds) {
    rig_advance(milliseconds * RIG_MS);
}
