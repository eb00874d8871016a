/* What programs rely on: a silent remote is kept for as long as stock keeps it, within
 * timeoutMaximum. Each trial is played twice against a stock remote, by stock and by the library
 * under test. `--seed` draws other trials. */
#include "../harness/scenario.h"

#include <unistd.h>

enum { TRIALS = 200, MOST_REPORTS = 8, WARM_UP_MS = 2500, STREAM_GAP_MS = 30 };

/* How a program calls the library, in each round of its loop. */
typedef struct Pattern {
    const char *name;
    uint32_t timeout;
    uint32_t sleep;
    /* Frames of `sleep` each in which it only flushes. */
    uint32_t flushes;
    bool null_event;
} Pattern;

static const Pattern patterns[] = {
    {.name = "a tight loop", .sleep = 1},
    {.name = "frames of 16 ms", .sleep = 16},
    {.name = "frames of 70 ms", .sleep = 70},
    {.name = "frames of 300 ms", .sleep = 300},
    {.name = "frames of 1 s", .sleep = 1000},
    {.name = "waits of 50 ms", .timeout = 50},
    {.name = "waits of 1 s", .timeout = 1000},
    {.name = "waits of 4 s", .timeout = 4000},
    {.name = "a service call in 40 flushes", .sleep = 20, .flushes = 40},
    {.name = "NULL events in frames of 33 ms", .sleep = 33, .null_event = true},
    {.name = "NULL events in waits of 700 ms", .timeout = 700, .null_event = true},
};

typedef struct Timeouts {
    uint32_t limit;
    uint32_t minimum;
    uint32_t maximum;
} Timeouts;

static const Timeouts settings[] = {
    {32, 5000, 30000}, {32, 5000, 30000}, {32, 5000, 30000}, {4, 1500, 20000},
    {100, 300, 12000}, {1, 8000, 9000},   {32, 5000, 3000},  {512, 10000, 45000},
};

static const uint32_t round_trips[] = {1, 3, 8, 20, 45, 80, 130, 200, 330, 600};

typedef enum Traffic { IDLE, ONE_PACKET, STREAM, TRAFFIC_KINDS } Traffic;
static const char *const traffic_names[] = {"idle", "one packet", "a stream"};

typedef struct Trial {
    bool is_server;
    uint32_t round_trip;
    const Pattern *pattern;
    Timeouts timeouts;
    Traffic traffic;
    /* The silence begins with the connect event. */
    bool is_fresh;
    /* Either end stalls while the last packet before the silence is under way. */
    uint32_t own_hitch;
    uint32_t remote_hitch;
    /* The program itself pauses, this long into the silence. */
    uint32_t pause_at;
    uint32_t pause;
} Trial;

static Trial trial;
static Node *subject;
static Node *remote;
static bool is_streaming;
static uint32_t last_streamed;

static uint32_t draw(uint32_t count) {
    return (uint32_t)(rig_random() % count);
}

static void draw_trial(void) {
    trial = (Trial){.is_server = draw(2)};
    trial.round_trip = round_trips[draw(COUNT(round_trips))];
    trial.pattern = &patterns[draw(COUNT(patterns))];
    trial.timeouts = settings[draw(COUNT(settings))];
    trial.traffic = draw(TRAFFIC_KINDS);
    trial.is_fresh = draw(5) == 0;
    trial.own_hitch = !trial.is_fresh && draw(4) == 0 ? 50 + draw(900) : 0;
    trial.remote_hitch = !trial.is_fresh && draw(4) == 0 ? 50 + draw(900) : 0;
    trial.pause_at = draw(3) * draw(1500);
    trial.pause = draw(3) == 0 ? 500 + draw(14000) : 0;
}

static void stream(void) {
    if (is_streaming && now() - last_streamed >= STREAM_GAP_MS) {
        send_message(subject, 0, RELIABLE, 40, 0);
        last_streamed = now();
    }
}

/* Ends early at a connect or disconnect event. */
static void play_round(void) {
    const Pattern *pattern = trial.pattern;
    const Library *enet = subject->enet;
    ENetEvent event;
    stream();
    int result = enet->host_service(subject->host, pattern->null_event ? NULL : &event, pattern->timeout);
    if (pattern->null_event && result == 0) {
        result = enet->host_check_events(subject->host, &event);
    }
    CHECK(result >= 0);
    if (result > 0) {
        record(subject, &event);
        return;
    }
    usleep(pattern->sleep * 1000);
    for (uint32_t frame = 0; frame < pattern->flushes; frame++) {
        stream();
        enet->host_flush(subject->host);
        usleep(pattern->sleep * 1000);
    }
}

static uint32_t length_of_round(void) {
    return trial.pattern->timeout + trial.pattern->sleep * (1 + trial.pattern->flushes);
}

static void play_until(const size_t *count) {
    for (uint32_t began = now(); *count == 0; play_round()) {
        CHECK(now() - began < 100000);
    }
}

/* Leaves both libraries at the same point: just told that all has arrived. */
static void warm_up(void) {
    static Fate last;
    play_until(&remote->connects);
    remote->enet->peer_timeout(remote->peer, 0, NEVER_MS, NEVER_MS);
    is_streaming = trial.traffic == STREAM;
    for (uint32_t began = now(); now() - began < WARM_UP_MS;) {
        play_round();
    }
    is_streaming = false;
    track(send_message(subject, 1, RELIABLE, 40, 0), &last);
    subject->enet->host_flush(subject->host);
    remote->paused = true;
    pass_time(trial.remote_hitch);
    remote->paused = false;
    usleep(trial.own_hitch * 1000);
    for (service(subject); last.releases == 0; service(subject)) {
        usleep(1000);
    }
    CHECK(last.marked_sent);
    /* A hitch makes our library hold the remote's throttle open, which takes one more command. */
    for (; !enet_list_empty(&subject->peer->sentReliableCommands); service(subject)) {
        usleep(1000);
    }
}

static bool has_asked;
static uint32_t first_asked;

static bool lose_all_and_note_the_first_question(const Datagram *datagram) {
    for (size_t i = 0; i < datagram->count && !has_asked; i++) {
        has_asked = datagram->commands[i].fields.header.command & ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE;
        first_asked = now();
    }
    return false;
}

/* All count from the start of the silence. */
typedef struct Outcome {
    uint32_t gave_up;
    /* When timeoutMaximum has run from the first unanswered command. */
    uint32_t deadline;
    /* The same, or the earliest that it can be if a command was already under way. */
    uint32_t earliest_deadline;
    uint32_t resumed;
} Outcome;

static Outcome play_trial(const Library *enet) {
    Outcome outcome = {0};
    subject = trial.is_server ? &server : &client;
    remote = trial.is_server ? &client : &server;
    subject->enet = enet;
    remote->enet = stock;
    /* Stock counts whole milliseconds, so both plays start on one. */
    usleep(RIG_MS - rig_now() % RIG_MS);
    open_pair();
    set_round_trip(trial.round_trip);
    subject->paused = true;
    service_during_waits(true);
    start_connect(&client, &server);
    play_until(&subject->connects);
    if (!trial.is_fresh) {
        warm_up();
    }
    service_during_waits(false);

    uint32_t began = now();
    has_asked = false;
    bool was_waiting = !enet_list_empty(&subject->peer->sentReliableCommands);
    watch_wire(lose_all_and_note_the_first_question);
    enet->peer_timeout(subject->peer, trial.timeouts.limit, trial.timeouts.minimum, trial.timeouts.maximum);
    if (trial.traffic != IDLE) {
        send_message(subject, 0, RELIABLE, 40, 0);
        enet->host_flush(subject->host);
    }
    is_streaming = trial.traffic == STREAM;
    last_streamed = now();
    while (subject->disconnects == 0) {
        CHECK(now() - began < 200000);
        if (trial.pause > 0 && outcome.resumed == 0 && now() - began >= trial.pause_at) {
            pass_time(trial.pause);
            outcome.resumed = now() - began;
        }
        play_round();
    }
    is_streaming = false;
    outcome.gave_up = now() - began;
    outcome.deadline = (has_asked ? first_asked - began : 0) + trial.timeouts.maximum;
    uint32_t head_start = ENET_MIN(trial.round_trip + length_of_round(), trial.timeouts.maximum);
    outcome.earliest_deadline = was_waiting ? trial.timeouts.maximum - head_start : outcome.deadline;
    close_all();
    return outcome;
}

static void report(size_t number, Outcome outcome, uint32_t least, uint32_t most) {
    printf("  trial %u gave up after %u ms, not from %u to %u: a %s%s, %u ms away, %s, %s, timeouts "
           "%u/%u/%u, hitches %u own and %u remote, a pause of %u at %u\n",
           (unsigned)number, outcome.gave_up, least, most, trial.is_fresh ? "fresh " : "",
           trial.is_server ? "server" : "client", trial.round_trip, trial.pattern->name,
           traffic_names[trial.traffic], trial.timeouts.limit, trial.timeouts.minimum,
           trial.timeouts.maximum, trial.own_hitch, trial.remote_hitch, trial.pause, trial.pause_at);
}

SCENARIO(a_silent_remote_is_given_up_between_stocks_time_and_the_maximum, SIMULATED | HEAVY | ONE_LIBRARY) {
    const Library *enet = server.enet;
    size_t too_soon = 0, too_late = 0, within_maximum = 0;
    for (size_t number = 0; number < TRIALS; number++) {
        during("trial %u", (unsigned)number);
        draw_trial();
        Outcome stocks = play_trial(stock);
        Outcome outcome = play_trial(enet);
        uint32_t least = ENET_MIN(stocks.gave_up, outcome.earliest_deadline);
        /* Stock overshoots the maximum, but must agree with itself. */
        uint32_t most = stocks.gave_up;
        if (enet->is_ours) {
            most = ENET_MAX(outcome.deadline, outcome.resumed) + length_of_round() + 1;
        }
        too_soon += outcome.gave_up < least;
        too_late += outcome.gave_up > most;
        within_maximum += stocks.gave_up < stocks.deadline;
        if ((outcome.gave_up < least || outcome.gave_up > most) && too_soon + too_late <= MOST_REPORTS) {
            report(number, outcome, least, most);
        }
    }
    during("%u trials", TRIALS);
    if (too_soon + too_late > 0) {
        FAIL("%u too soon and %u too late", (unsigned)too_soon, (unsigned)too_late);
    }
    /* Stock's schedule and the maximum must each decide a good part of the trials. */
    CHECK_RANGE(within_maximum, TRIALS / 5, TRIALS * 4 / 5);
}
