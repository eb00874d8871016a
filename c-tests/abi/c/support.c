/* A transcript of the macros, lists, allocator callbacks and clock. */
#include <enet/time.h>
#include <enet/utility.h>
#include <time.h>

#include "transcript.h"

typedef struct {
    ENetListNode node;
    int number;
} Member;

static void macros(void) {
    static const enet_uint32 values[] = {0, 1, 0x010312, 86399999, 86400000, 0xFAD9A400, 0xFFFFFFFF};
    for (size_t pair = 0; pair < COUNT(values) * COUNT(values); pair++) {
        enet_uint32 a = values[pair / COUNT(values)];
        enet_uint32 b = values[pair % COUNT(values)];
        /* An argument with an operator in it shows a missing parenthesis. */
        SHOW(ENET_TIME_LESS(a | 0, b | 0));
        SHOW(ENET_TIME_GREATER(a | 0, b | 0));
        SHOW(ENET_TIME_LESS_EQUAL(a | 0, b | 0));
        SHOW(ENET_TIME_GREATER_EQUAL(a | 0, b | 0));
        SHOW(ENET_TIME_DIFFERENCE(a | 0, b | 0));
        SHOW(ENET_MIN(a | 0, b | 0));
        SHOW(ENET_MAX(a | 0, b | 0));
        SHOW(ENET_DIFFERENCE(a | 0, b | 0));
        SHOW(ENET_VERSION_CREATE(a & 255, b & 255, a & 15));
        SHOW(ENET_VERSION_GET_MAJOR(a ^ b));
        SHOW(ENET_VERSION_GET_MINOR(a ^ b));
        SHOW(ENET_VERSION_GET_PATCH(a ^ b));
        SHOW(ENET_HOST_TO_NET_16((enet_uint16)a));
        SHOW(ENET_NET_TO_HOST_16((enet_uint16)a));
        SHOW(ENET_HOST_TO_NET_32(a));
        SHOW(ENET_NET_TO_HOST_32(a));
    }
    ENetSocketSet set;
    ENET_SOCKETSET_EMPTY(set);
    ENET_SOCKETSET_ADD(set, 3);
    ENET_SOCKETSET_ADD(set, 4);
    ENET_SOCKETSET_REMOVE(set, 3);
    SHOW(ENET_SOCKETSET_CHECK(set, 3) != 0);
    SHOW(ENET_SOCKETSET_CHECK(set, 4) != 0);
    SHOW(enet_linked_version() == ENET_VERSION);
}

static void show_list(ENetList *list) {
    ENetListIterator end = enet_list_end(list);
    SHOW(enet_list_size(list));
    if (!enet_list_empty(list)) {
        SHOW(((Member *)enet_list_front(list))->number);
        SHOW(((Member *)enet_list_back(list))->number);
    }
    for (ENetListIterator at = enet_list_begin(list); at != end; at = enet_list_next(at)) {
        SHOW(((Member *)at)->number);
    }
    for (ENetListIterator at = enet_list_previous(end); at != end; at = enet_list_previous(at)) {
        SHOW(((Member *)at)->number);
    }
}

static void lists(void) {
    Member members[6];
    ENetList one;
    ENetList other;
    enet_list_clear(&one);
    enet_list_clear(&other);
    show_list(&one);
    for (int number = 0; number < 6; number++) {
        members[number].number = number;
        SHOW(enet_list_insert(enet_list_end(&one), &members[number]) == &members[number].node);
    }
    SHOW(enet_list_move(enet_list_end(&other), &members[1], &members[3]) == &members[1].node);
    SHOW(enet_list_move(enet_list_begin(&one), &members[5], &members[5]) == &members[5].node);
    SHOW(enet_list_remove(&members[2].node) == &members[2]);
    /* Programs remove a member and then step on from it. */
    SHOW(enet_list_next(&members[2].node) == &members[3].node);
    show_list(&one);
    show_list(&other);
}

static void *ENET_CALLBACK small_malloc(size_t size) {
    SHOW(size);
    return size > 100 ? NULL : malloc(size);
}

static void ENET_CALLBACK loud_free(void *memory) {
    SHOW(memory != NULL);
    free(memory);
}

static void ENET_CALLBACK no_memory(void) {
    puts("no memory");
}

static void allocator(void) {
    static const ENetCallbacks attempts[] = {
        {NULL, NULL, NULL},      {small_malloc, NULL, no_memory}, {NULL, loud_free, NULL},
        {NULL, NULL, no_memory}, {small_malloc, loud_free, NULL}, {NULL, NULL, NULL}};
    free(enet_malloc(1));
    for (size_t attempt = 0; attempt < COUNT(attempts); attempt++) {
        SHOW(enet_initialize_with_callbacks(ENET_VERSION_CREATE(1, 2, 255), &attempts[attempt]));
        enet_free(enet_malloc(2));
        SHOW(enet_initialize_with_callbacks(ENET_VERSION_CREATE(1, 3, 0), &attempts[attempt]));
        enet_free(enet_malloc(3));
    }
    enet_deinitialize();
    SHOW(enet_malloc(101) == NULL);
    enet_free(NULL);
}

static void clock_and_seed(void) {
    enum { SLACK = 60000 };
#ifndef _WIN32
    enet_uint32 calendar = (enet_uint32)time(NULL);
    SHOW(enet_time_get() - calendar * 1000 + SLACK < 2 * SLACK);
    SHOW(enet_host_random_seed() - calendar + 60 < 120);
#endif
    enet_time_set(0);
    SHOW(enet_time_get() < SLACK);
    enet_time_set(0xFFFFFFFE);
    while (enet_time_get() >= 0xFFFFFFFE) {
        continue;
    }
    SHOW(enet_time_get() < SLACK);
}

int main(void) {
    macros();
    lists();
    allocator();
    clock_and_seed();
    for (int command = 0; command < 256; command++) {
        /* libenet reads past its table for the three numbers that are no command. */
        if ((command & ENET_PROTOCOL_COMMAND_MASK) < ENET_PROTOCOL_COMMAND_COUNT) {
            SHOW(enet_protocol_command_size((enet_uint8)command));
        }
    }
    return 0;
}
