/* A seeded network and a virtual clock under any ENet library.
 *
 * The rig defines libc's clock, random, waiting and socket functions, so it must come before libc in
 * the search order: link with -lenet_rig, which `make rig` leaves in `ci/path rig-dir`. Libraries
 * that are opened later with dlopen, without RTLD_DEEPBIND, then call it too.
 *
 * It acts on a thread only between rig_reset and rig_stop, and each thread has a world of its own.
 * At other times, and for anything but UDP sockets, every call goes to libc.
 *
 * The world is one machine that owns every address and routes as Linux's loopback does: a socket
 * bound to INADDR_ANY gets whatever is sent to its port, broadcasts included, and sends from
 * 127.0.0.1 unless IP_PKTINFO says otherwise. Sockets are therefore told apart by port. Until a link
 * is set up, datagrams arrive at once. A socket's receive buffer follows SO_RCVBUF: with ENet's
 * 256 KiB it holds about 200 full datagrams or 500 tiny ones, and drops the rest.
 *
 * An IPv6 socket always serves IPv4 too, sends from ::1 by default, and knows no scopes.
 *
 * A seed fixes the run, except that stock ENet mixes a host's address in memory into its connect IDs.
 *
 * Times are microseconds and ports are in host byte order. Misuse aborts with a message.
 */
#ifndef ENET_RIG_H
#define ENET_RIG_H

#include <stddef.h>
#include <stdint.h>

#define RIG_MS UINT64_C(1000)
#define RIG_SECOND UINT64_C(1000000)
#define RIG_NEVER UINT64_MAX
#define RIG_ANY_PORT 0

/* The world */

/* Starts an empty world at time 0, without links, callbacks or sockets. */
void rig_reset(uint64_t seed);
/* The same, with the clocks' count of milliseconds wrapping 32 bits at time `wrap_after`. */
void rig_reset_near_wrap(uint64_t seed, uint64_t wrap_after);
/* Gives the thread back to the real clock and network. */
void rig_stop(void);
/* A seeded number for the test's own use. Drawing one does not change what the links do. */
uint64_t rig_random(void);

/* Time. It passes only in rig_advance and while the thread blocks (poll, select, sleep). */

uint64_t rig_now(void);
/* Lets time pass, and datagrams arrive. Does not call the wait hook. */
void rig_advance(uint64_t duration);
/* Moves the wall clock (gettimeofday, time, CLOCK_REALTIME) alone. */
void rig_step_wall_clock(int64_t step);
/* No datagram comes out of a link before this time. RIG_NEVER if all links are empty. */
uint64_t rig_next_delivery(void);

/* Runs while the thread blocks, to service the other hosts: when the wait starts, whenever a
 * datagram comes out of a link, and at least every `interval` (0 for 1 ms). A wait inside the hook
 * does not call it again. NULL removes the hook. */
typedef void (*RigWaitHook)(void *context);
void rig_on_wait(RigWaitHook hook, void *context, uint64_t interval);
/* Ends the next `count` waits at once with EINTR. */
void rig_interrupt_waits(uint32_t count);

/* Links. Each carries one direction. A zeroed RigConditions is a perfect link. */

typedef struct RigConditions {
    uint64_t delay;       /* one way */
    uint64_t jitter;      /* each datagram takes up to this much more or less; order is kept */
    double loss;          /* share of datagrams lost, from 0 to 1 */
    double burst;         /* mean length of a run of losses; 1 or less for independent losses */
    double duplicate;     /* share that arrive twice */
    double reorder;       /* share that are held back, so that later ones overtake them */
    uint64_t reorder_by;  /* for how long; 0 for 10 ms */
    uint64_t rate;        /* bits a second, counting 28 bytes of headers a datagram; 0 for no limit */
    uint64_t queue;       /* bytes that may wait for `rate`, beyond which datagrams drop; 0 for 256 KiB */
    int outage;           /* nonzero: all that enters is lost */
} RigConditions;

typedef struct RigCounters {
    uint64_t sent;        /* datagrams that entered */
    uint64_t sent_bytes;  /* their UDP payload */
    uint64_t delivered;   /* datagrams that came out, copies included */
    uint64_t delivered_bytes;
    uint64_t lost;        /* by loss or outage */
    uint64_t overflowed;  /* dropped at a full queue */
    uint64_t duplicated;
    uint64_t reordered;
    uint64_t queued_bytes; /* waiting for `rate` now, headers included */
} RigCounters;

typedef uint32_t RigLink;

/* Makes a link and routes datagrams from port `from` to port `to` over it. */
RigLink rig_link(uint16_t from, uint16_t to, const RigConditions *conditions);
/* Makes a link that nothing uses yet. */
RigLink rig_link_new(const RigConditions *conditions);
/* Routes datagrams from port `from` to port `to` over `link`. Either may be RIG_ANY_PORT; an exact
 * pair wins over (from, any), that over (any, to), and that over (any, any). All routes over one
 * link share its queue and rate: that is a bottleneck. */
void rig_route(uint16_t from, uint16_t to, RigLink link);
/* Feeds what leaves `link` into `next`: flows with delays of their own can share a bottleneck. */
void rig_link_chain(RigLink link, RigLink next);
/* Changes a link. A new rate also applies to what is already queued. */
void rig_link_set(RigLink link, const RigConditions *conditions);
RigCounters rig_link_counters(RigLink link);

/* Datagrams */

typedef struct RigAddress {
    uint32_t host; /* network byte order, as in ENetAddress; 0 for an IPv6 address */
    uint16_t port;
} RigAddress;

typedef struct RigDatagram {
    RigAddress from;
    RigAddress to;
    const uint8_t *data;
    size_t length;
} RigDatagram;

/* Sees each datagram as it is sent, before any link, and returns 0 to drop it. It may call the rig,
 * but no ENet host. Segmented sends are shown one datagram at a time. NULL removes the filter. */
typedef int (*RigFilter)(void *context, const RigDatagram *datagram);
void rig_filter(RigFilter filter, void *context);
/* Puts a datagram into the socket at `to` now, past the filter and the links. */
void rig_inject(RigAddress from, RigAddress to, const void *data, size_t length);

/* Sockets */

typedef struct RigSocketCounters {
    uint64_t sent; /* datagrams, the filtered ones included */
    uint64_t sent_bytes;
    uint64_t received; /* datagrams that got into the receive buffer */
    uint64_t received_bytes;
    uint64_t overflowed; /* dropped at a full receive buffer */
    uint64_t waiting;    /* in the receive buffer now */
} RigSocketCounters;

/* The port of a descriptor such as host->socket. An unbound one is bound first, as by sending. */
uint16_t rig_port(int socket);
RigSocketCounters rig_socket_counters(int socket);

/* Makes the next `count` sends from port `from` to port `to` (either may be RIG_ANY_PORT) fail with
 * `error`: EAGAIN, ENOBUFS, ENETUNREACH, EINTR or any other. UINT32_MAX is for ever. A later call for
 * the same ports replaces this one, so a count of 0 ends it. While its sends fail with EAGAIN, a
 * socket does not poll as writable. */
void rig_fail_sends(uint16_t from, uint16_t to, int error, uint32_t count);
/* How many sends have been made to fail. */
uint64_t rig_failed_sends(void);

/* Offload. A firewall's rule on length, or a faulty driver, loses these without an error. */

/* While nonzero, a send that UDP_SEGMENT cuts into several datagrams succeeds and nothing leaves. */
void rig_lose_segmented(int lose);
/* While nonzero, datagrams that UDP_GRO would merge into one read are dropped. */
void rig_lose_merged(int lose);

typedef struct RigOffloadCounters {
    uint64_t segmented; /* datagrams sent as one of several segments, the lost ones included */
    uint64_t merged;    /* datagrams merged with another, the dropped ones included */
} RigOffloadCounters;

RigOffloadCounters rig_offload_counters(void);

#endif
