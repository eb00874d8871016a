/* The rig's network and virtual clock. */
#include "../harness/network.h"

const bool network_is_simulated = true;

void start_network(uint64_t seed) {
    rig_reset(seed);
}

void stop_network(void) {
    rig_stop();
}

uint32_t now(void) {
    return (uint32_t)(rig_now() / RIG_MS);
}

void pass_time(uint32_t milliseconds) {
    rig_advance(milliseconds * RIG_MS);
}
