/* For programs that print what the library did, so that two libraries' transcripts can be compared. */
#ifndef TRANSCRIPT_H
#define TRANSCRIPT_H

#include <enet/enet.h>
#include <errno.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#ifdef _WIN32
#define CLEAR_ERROR() WSASetLastError(0)
#define LAST_ERROR() WSAGetLastError()
#else
#define CLEAR_ERROR() (errno = 0)
#define LAST_ERROR() errno
#endif

static inline int record(const char *call, int result) {
    int error = result < 0 ? LAST_ERROR() : 0;
    printf("%s = %d, error %d\n", call, result, error);
    return result;
}

/* Prints a call's result, and the system's error if it failed. Gives the result. */
#define CALL(call) (CLEAR_ERROR(), record(#call, (int)(call)))

#define SHOW(value) printf("%s is %ld\n", #value, (long)(value))

#endif
