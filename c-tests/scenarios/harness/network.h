/* The network and clock under a scenario. A program links one of the two files in ../network. */
#ifndef NETWORK_H
#define NETWORK_H

#include "../../rig/rig.h"

#include <stdbool.h>

extern const bool network_is_simulated;

void start_network(uint64_t seed);
void stop_network(void);
/* The address of every host in this run, in host byte order. */
uint32_t own_address(void);
/* Milliseconds since the network started. */
uint32_t now(void);
/* Lets time pass with no host serviced. */
void pass_time(uint32_t milliseconds);

#endif
