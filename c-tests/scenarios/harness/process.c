/* A process for each run: a crash or a hang fails that run alone, and no run sees another's state. */
#include "runner.h"

#ifdef _WIN32
#include <windows.h>

enum { PATIENCE_MS = 300000 };

/* Without fork, the program starts itself again with the number of the run, one at a time. */
void perform_isolated(const Run *runs, size_t count, size_t jobs) {
    (void)jobs;
    for (size_t i = 0; i < count; i++) {
        char command[4096];
        STARTUPINFOA startup = {.cb = sizeof startup};
        PROCESS_INFORMATION child;
        DWORD status = 0;
        snprintf(command, sizeof command, "%s --run %u", GetCommandLineA(), (unsigned)i);
        CHECK(CreateProcessA(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child));
        if (WaitForSingleObject(child.hProcess, PATIENCE_MS) == WAIT_TIMEOUT) {
            TerminateProcess(child.hProcess, WAIT_TIMEOUT);
        }
        GetExitCodeProcess(child.hProcess, &status);
        CloseHandle(child.hProcess);
        CloseHandle(child.hThread);
        conclude(&runs[i], (int)status);
    }
}
#else
#include <sys/wait.h>

enum { PATIENCE_SECONDS = 300 };

void perform_isolated(const Run *runs, size_t count, size_t jobs) {
    pid_t children[count];
    size_t started = 0;
    for (size_t ended = 0; ended < count; ended++) {
        for (; started < count && started - ended < jobs; started++) {
            fflush(stdout);
            children[started] = fork();
            CHECK(children[started] >= 0);
            if (children[started] == 0) {
                alarm(PATIENCE_SECONDS);
                perform(&runs[started]);
            }
        }
        int status;
        pid_t child = wait(&status);
        CHECK(child > 0);
        /* The newest first, since the system may have used an ID again. */
        size_t i = started - 1;
        while (children[i] != child) {
            i--;
        }
        conclude(&runs[i], WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    }
}
#endif
