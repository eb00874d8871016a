/* What a scenario file includes: how to declare a scenario and how to check things in it. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "allocator.h"
#include "library.h"
#include "network.h"
#include "node.h"
#include "script.h"
#include "wire.h"

#include <enet/utility.h>
#include <stdio.h>
#include <string.h>

enum {
    ANYWHERE = 0,
    /* Needs the rig: virtual time, links, or a view of the wire. */
    SIMULATED = 1 << 0,
    /* Needs the kernel's own sockets. */
    LOOPBACK = 1 << 1,
    /* Runs only in the pairings that have our library at this end. */
    OUR_SERVER = 1 << 2,
    OUR_CLIENT = 1 << 3,
    OUR_ENDS = OUR_SERVER | OUR_CLIENT,
    /* Also runs with stock at both ends, where it must fail: that proves that it shows the fault. */
    STOCK_FAILS = 1 << 4,
    /* The same for a fault that 1.3.17 has and 1.3.18 has not. */
    OLD_STOCK_FAILS = 1 << 5,
    /* Does not depend on a second library, so the mixed pairings would add nothing. */
    ONE_LIBRARY = 1 << 6,
    /* Starts without enet_initialize, and so on the default allocator. */
    UNINITIALIZED = 1 << 7,
    /* Moves so much data that --light leaves it out. */
    HEAVY = 1 << 8,
    /* Abandons memory on purpose. --light leaves it out, and no leak check follows it. */
    LEAKS = 1 << 9,
    /* Looks at the allocator callbacks, so --malloc does not apply to it. */
    CALLBACKS = 1 << 10
};

typedef struct Scenario {
    const char *name;
    const char *file;
    unsigned traits;
    void (*run)(void);
    struct Scenario *next;
} Scenario;

void register_scenario(Scenario *scenario);

/* Declares a scenario. Each run has a process of its own, so static variables start afresh. */
#define SCENARIO(name, traits)                                                                     \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static Scenario scenario = {#name, __FILE__, traits, name, NULL};                          \
        register_scenario(&scenario);                                                              \
    }                                                                                              \
    static void name(void)

/* Ends the run as failed. */
_Noreturn void fail_at(const char *file, int line, const char *format, ...);
/* Says which round of a loop is under way, for the message of a later failure. */
void during(const char *format, ...);
void check_range_at(const char *file, int line, const char *text, long long value, long long least,
                    long long most);

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("not true: %s", #condition))
#define CHECK_RANGE(value, least, most)                                                            \
    check_range_at(__FILE__, __LINE__, #value, value, least, most)
#define CHECK_EQUAL(value, expected)                                                               \
    do {                                                                                           \
        long long wanted_ = expected;                                                              \
        check_range_at(__FILE__, __LINE__, #value, value, wanted_, wanted_);                       \
    } while (0)

/* Services every node until `condition` holds. Only simulated scenarios choose their own limit:
 * real time is not theirs to promise on a loaded machine. */
#define WAIT_WITHIN(milliseconds, condition)                                                       \
    for (uint32_t wait_began = now(); !(condition); step()) {                                      \
        if (now() - wait_began > (uint32_t)(milliseconds)) {                                       \
            FAIL("not within %u ms: %s", (unsigned)(milliseconds), #condition);                    \
        }                                                                                          \
    }
#define WAIT_FOR(condition) WAIT_WITHIN(60000, condition)

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* A timeout or an interval that no scenario reaches. */
#define NEVER_MS 1000000
#define KIB 1024
#define MIB (1024 * 1024)

#endif
