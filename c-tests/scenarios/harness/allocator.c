#include "scenario.h"

#include <stddef.h>

/* Precedes each block. It also makes a block that is handed to plain `free` crash. */
typedef union Header {
    struct {
        Heap *owner;
        size_t size;
        union Header *older;
        union Header *newer;
    };
    max_align_t alignment;
} Header;

static Heap stock_heap;
static Heap our_heap;

Heap *heap_of(const Library *library) {
    return library->is_ours ? &our_heap : &stock_heap;
}

static void run_hook(void (*hook)(void)) {
    if (hook != NULL) {
        hook();
    }
}

static void *allocate(Heap *heap, size_t size) {
    run_hook(heap->on_malloc);
    if (++heap->calls == heap->failing_call) {
        return NULL;
    }
    Header *header = malloc(sizeof *header + size);
    CHECK(header != NULL);
    *header = (Header){.owner = heap, .size = size, .older = heap->newest};
    if (heap->newest != NULL) {
        heap->newest->newer = header;
    }
    heap->newest = header;
    heap->blocks++;
    heap->bytes += size;
    return header + 1;
}

static void release(Heap *heap, void *memory) {
    if (memory == NULL) {
        return;
    }
    run_hook(heap->on_free);
    Header *header = (Header *)memory - 1;
    if (header->owner != heap) {
        FAIL("freed a block twice, or one that this library's callback did not supply");
    }
    if (header->older != NULL) {
        header->older->newer = header->newer;
    }
    *(header->newer != NULL ? &header->newer->older : &heap->newest) = header->older;
    heap->blocks--;
    heap->bytes -= header->size;
    /* Spoils what a later reader would find. The volatile call keeps the compiler from dropping it. */
    void *(*volatile spoil)(void *, int, size_t) = memset;
    spoil(header, 0xDD, sizeof *header + header->size);
    free(header);
}

/* The callbacks take no context, so each heap needs its own three. */
#define CALLBACKS_OF(heap)                                                                         \
    static void *ENET_CALLBACK heap##_malloc(size_t size) {                                        \
        return allocate(&heap, size);                                                              \
    }                                                                                              \
    static void ENET_CALLBACK heap##_free(void *memory) {                                          \
        release(&heap, memory);                                                                    \
    }                                                                                              \
    static void ENET_CALLBACK heap##_no_memory(void) {                                             \
        heap.no_memory_calls++;                                                                    \
        run_hook(heap.on_no_memory);                                                               \
    }                                                                                              \
    static const ENetCallbacks heap##_callbacks = {heap##_malloc, heap##_free, heap##_no_memory}

CALLBACKS_OF(stock_heap);
CALLBACKS_OF(our_heap);

void initialize_with_heap(const Library *library) {
    const ENetCallbacks *callbacks = library->is_ours ? &our_heap_callbacks : &stock_heap_callbacks;
    CHECK_EQUAL(library->initialize_with_callbacks(ENET_VERSION, callbacks), 0);
}

static const void *block_around(const Library *library, const void *memory) {
    for (const Header *header = heap_of(library)->newest; header != NULL; header = header->older) {
        if ((uintptr_t)memory - (uintptr_t)(header + 1) < header->size) {
            return header + 1;
        }
    }
    return NULL;
}

bool starts_block(const Library *library, const void *memory) {
    return memory != NULL && block_around(library, memory) == memory;
}

bool lies_in_block(const Library *library, const void *memory) {
    return block_around(library, memory) != NULL;
}
