/* What the files of the runner share. Scenarios do not include it. */
#ifndef RUNNER_H
#define RUNNER_H

#include "scenario.h"

/* The exit status of a run whose check failed, as opposed to one that crashed. */
enum { CHECK_FAILED = 3 };

/* One scenario in one pairing. */
typedef struct Run {
    const Scenario *scenario;
    const char *pairing;
    const Library *server;
    const Library *client;
    bool must_fail;
} Run;

extern char run_label[200];
extern bool failure_is_quiet;

/* Does a run in this process, and exits. */
_Noreturn void perform(const Run *run);
/* Takes the exit status of a run's process, or minus the signal that ended it. */
void conclude(const Run *run, int status);

/* Performs each run in a process of its own, up to `jobs` at once, and concludes it. */
void perform_isolated(const Run *runs, size_t count, size_t jobs);

#endif
