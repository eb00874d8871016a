/* The system's loopback sockets and real clock. */
#include "../harness/scenario.h"

#include <time.h>

const bool network_is_simulated = false;

static uint32_t started;

#ifdef _WIN32
static uint32_t system_milliseconds(void) {
    return GetTickCount();
}

void pass_time(uint32_t milliseconds) {
    Sleep(milliseconds);
}
#else
static uint32_t system_milliseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint32_t)time.tv_sec * 1000 + (uint32_t)(time.tv_nsec / 1000000);
}

void pass_time(uint32_t milliseconds) {
    usleep(milliseconds * 1000);
}
#endif

void start_network(uint64_t seed) {
    (void)seed;
    started = system_milliseconds();
}

void stop_network(void) {
}

uint32_t now(void) {
    return system_milliseconds() - started;
}
