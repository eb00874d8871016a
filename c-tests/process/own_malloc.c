/* A program that replaces malloc with one that rounds nothing up, and then changes its packets' blocks. With
   MEASURES it also replaces malloc_usable_size; without, the C library's would misread these blocks. */
#include "common.h"

/* A block has its size in the word before it, and is never used twice. */
enum { ALIGNMENT = 16 };
static _Alignas(ALIGNMENT) char heap[32 << 20];
static size_t used;
#define SIZE(block) ((size_t *)(block))[-1]

void *malloc(size_t size) {
    char *block = heap + used + ALIGNMENT;
    used += (size / ALIGNMENT + 2) * ALIGNMENT;
    SIZE(block) = size;
    return block;
}

void free(void *block) {
    if (block) SIZE(block) = 0;
}

void *calloc(size_t count, size_t size) { return malloc(count * size); }

void *realloc(void *block, size_t size) {
    if (!block) return malloc(size);
    if (size > SIZE(block)) return memcpy(malloc(size), block, SIZE(block));
    SIZE(block) = size;
    return block;
}

#ifdef MEASURES
size_t malloc_usable_size(void *block) { return SIZE(block); }
#endif

static void expect_room_for_every_length(void) {
    for (size_t length = 1; length < 300; length++) CHECK(SIZE(ENET(packet_create)(NULL, length, 0)->data) >= length);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    load(arguments[1]);
    ENetPacket *packet = ENET(packet_create)(NULL, 40, 0);
    ENET(packet_destroy)(packet);
#ifdef MEASURES
    CHECK(ENET(packet_create)(NULL, 40, 0) == packet);
#else
    CHECK(SIZE(packet) == 0);
#endif
    for (int is_swapped = 0; is_swapped < 2; is_swapped++)
        for (size_t size = 1; size < 80; size += 12)
            for (size_t length = 1; length < 80; length += 13) {
                packet = ENET(packet_create)(NULL, 40, 0);
                packet->data = realloc(is_swapped ? NULL : packet->data, size);
                packet->dataLength = length;
                ENET(packet_destroy)(packet);
                expect_room_for_every_length();
            }
}
