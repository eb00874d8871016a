/* A range coder takes no more from the program's allocator than stock's 64 KiB, and gives it back. */
#include "common.h"

static size_t taken, blocks;

static void *take(size_t size) {
    taken += size, blocks++;
    return malloc(size);
}

static void give_back(void *block) {
    blocks--;
    free(block);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    load(arguments[1]);
    CHECK(ENET(initialize_with_callbacks)(ENET_VERSION, &(ENetCallbacks){take, give_back, NULL}) == 0);
    void *coder = ENET(range_coder_create)();
    CHECK(coder && blocks == 1 && taken <= 64 * 1024);
    ENET(range_coder_destroy)(coder);
    CHECK(blocks == 0);
}
