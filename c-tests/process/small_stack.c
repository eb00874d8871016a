/* Hosts run on a thread with the least stack that pthreads allow, with and without the range coder and keys. */
#include "common.h"
#include <limits.h>

#define KEY "5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5"

static void *work(void *unused) {
    ENET(host_destroy)(echo(0));
    ENET(host_destroy)(echo(1));
    churn(20000, 1);
    return unused;
}

int main(int count, char **arguments) {
    pthread_attr_t attributes;
    CHECK(count == 2 && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    load(arguments[1]);
    run_thread(work, &attributes);
    setenv("ENET_SECRET", KEY, 1);
    run_thread(work, &attributes);
}
