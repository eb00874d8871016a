/* What destroyed packets leave behind: at most 1 MiB on a thread, and nothing once it ends or unloads the library. */
#include "common.h"
#include <malloc.h>

/* NOISE covers the C library's own caches. */
enum { MOST_KEPT = 1 << 20, NOISE = 150 << 10 };

static size_t in_use(void) { return mallinfo2().uordblks; }

static void *work(void *unused) {
    churn(20000, 100);
    return unused;
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    load(arguments[1]);
    size_t before = in_use();
    for (int i = 0; i < 20; i++) run_thread(work, NULL);
    CHECK(in_use() < before + NOISE);

    /* Games make a packet with room to spare, and cut it to what they wrote. */
    churn(1, 10);
    for (int i = 0; i < 5000; i++) {
        ENetPacket *packet = ENET(packet_create)(NULL, 5000, 0);
        CHECK(ENET(packet_resize)(packet, 10) == 0);
        ENET(packet_destroy)(packet);
    }
    CHECK(in_use() < before + NOISE);

    for (size_t length = 256; length > 0; length--) churn(5000, length);
    CHECK(in_use() > before + NOISE && in_use() < before + MOST_KEPT + NOISE);
    CHECK(dlclose(library) == 0 && in_use() < before + NOISE);
}
