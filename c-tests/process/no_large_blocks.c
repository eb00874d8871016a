/* Bursts get through when there is no memory for a large batch of datagrams. Stock needs none for them. */
#include "common.h"

/* The packets of `echo` are just smaller. */
enum { LARGEST_BLOCK = 61000 };

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static int refusals;

static int is_refused(size_t size) {
    refusals += size > LARGEST_BLOCK;
    return size > LARGEST_BLOCK;
}

void *malloc(size_t size) { return is_refused(size) ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return is_refused(count * size) ? NULL : __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return is_refused(size) ? NULL : __libc_realloc(block, size); }

int main(int count, char **arguments) {
    CHECK(count == 2);
    load(arguments[1]);
    unsetenv("ENET_OFFLOAD");
    echo(0);
    CHECK(refusals > 0);
}
