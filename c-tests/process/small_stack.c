/* Hosts run on a thread with the least stack that pthreads allow, with the range coder and without. */
#include "common.h"
#include <limits.h>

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
}
