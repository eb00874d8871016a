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

/* Processor time, as in standard C. Microsoft's own gives the time since the start. */
clock_t clock(void) {
    enum { TICKS_PER_SECOND = 10000000 };
    FILETIME unused, kernel, user;
    CHECK(GetProcessTimes(GetCurrentProcess(), &unused, &unused, &kernel, &user));
    return (clock_t)((kernel.dwLowDateTime + user.dwLowDateTime) / (TICKS_PER_SECOND / CLOCKS_PER_SEC));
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
#ifdef _WIN32
    /* Someone has to start Winsock for the scenarios that do not initialize ENet. */
    WSADATA winsock;
    CHECK_EQUAL(WSAStartup(MAKEWORD(2, 2), &winsock), 0);
#endif
    started = system_milliseconds();
}

void stop_network(void) {
}

/* Runs that shared an address could take a port that another has just closed, and get its stray datagrams. */
uint32_t own_address(void) {
#ifdef __linux__
    /* All of 127.0.0.0/8 is this machine here, and a process ID has at most 22 bits. */
    return 0x7F800000 | (uint32_t)getpid();
#else
    return INADDR_LOOPBACK;
#endif
}

uint32_t now(void) {
    return system_milliseconds() - started;
}
