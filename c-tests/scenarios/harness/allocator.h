/* Allocator callbacks that count, and fail on request. Each library has its own, for one thread. */
#ifndef ALLOCATOR_H
#define ALLOCATOR_H

#include "library.h"

typedef struct Heap {
    union Header *newest;
    size_t blocks;
    size_t bytes;
    size_t calls;
    /* The call that returns NULL, counting from 1; 0 for none. */
    size_t failing_call;
    size_t no_memory_calls;
    /* Run inside the callbacks, unless they are NULL. */
    void (*on_malloc)(void);
    void (*on_free)(void);
    void (*on_no_memory)(void);
} Heap;

Heap *heap_of(const Library *library);
void initialize_with_heap(const Library *library);
/* Whether a block from this library's callback starts at `memory`. */
bool starts_block(const Library *library, const void *memory);
bool lies_in_block(const Library *library, const void *memory);

#endif
