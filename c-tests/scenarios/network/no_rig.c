/* Lets the simulated scenarios link into the loopback program, which never runs them. */
_Noreturn void fail_at(const char *file, int line, const char *format, ...);

#define ABSENT(name)                                                                               \
    void name(void) {                                                                              \
        fail_at(__FILE__, __LINE__, "a scenario that calls %s must be SIMULATED", #name);          \
    }

ABSENT(rig_fail_sends)
ABSENT(rig_failed_sends)
ABSENT(rig_filter)
ABSENT(rig_inject)
ABSENT(rig_interrupt_waits)
ABSENT(rig_link)
ABSENT(rig_link_counters)
ABSENT(rig_link_set)
ABSENT(rig_lose_merged)
ABSENT(rig_lose_segmented)
ABSENT(rig_now)
ABSENT(rig_offload_counters)
ABSENT(rig_on_wait)
ABSENT(rig_random)
ABSENT(rig_reset_near_wrap)
ABSENT(rig_socket_counters)
ABSENT(rig_step_wall_clock)
