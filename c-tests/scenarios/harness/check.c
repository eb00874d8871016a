#include "runner.h"

#include <stdarg.h>

static char round_name[200];

void during(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(round_name, sizeof round_name, format, arguments);
    va_end(arguments);
}

void fail_at(const char *file, int line, const char *format, ...) {
    char message[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const char *slash = strrchr(file, '/');
    if (!failure_is_quiet) {
        printf("  %s %s:%d: %s%s%s\n", run_label, slash != NULL ? slash + 1 : file, line, message,
               round_name[0] != '\0' ? "; during " : "", round_name);
        fflush(stdout);
    }
    /* No exit handlers: a leak report about the abandoned hosts would only bury the message. */
    _Exit(CHECK_FAILED);
}

void check_range_at(const char *file, int line, const char *text, long long value, long long least,
                    long long most) {
    if (least == most && value != least) {
        fail_at(file, line, "%s is %lld, not %lld", text, value, least);
    }
    if (value < least || value > most) {
        fail_at(file, line, "%s is %lld, not from %lld to %lld", text, value, least, most);
    }
}
