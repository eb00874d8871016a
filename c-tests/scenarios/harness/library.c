#define _GNU_SOURCE
#include "scenario.h"

#ifdef _WIN32
#include <windows.h>

static void *open_library(const char *path) {
    HMODULE module = LoadLibraryA(path);
    if (module == NULL) {
        FAIL("cannot load %s: error %lu", path, GetLastError());
    }
    return module;
}

/* GetProcAddress looks in this module alone. */
static void *find_function(void *module, const char *path, const char *name) {
    (void)path;
    return (void *)GetProcAddress(module, name);
}
#else
#include <dlfcn.h>

static void *open_library(const char *path) {
    /* A library in the global scope would take over the calls that stock makes to itself. */
    if (dlsym(RTLD_DEFAULT, "enet_host_create") != NULL) {
        FAIL("an ENet library is already linked or preloaded");
    }
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (module == NULL) {
        FAIL("%s", dlerror());
    }
    return module;
}

static void *find_function(void *module, const char *path, const char *name) {
    void *function = dlsym(module, name);
    Dl_info found;
    if (function != NULL && (!dladdr(function, &found) || strcmp(found.dli_fname, path) != 0)) {
        FAIL("%s does not come from %s", name, path);
    }
    return function;
}
#endif

void load_library(Library *library, const char *path, bool is_ours) {
    void *module = open_library(path);
#define BIND(name) library->name = find_function(module, path, "enet_" #name);
#define REQUIRE(name)                                                                              \
    if (library->name == NULL) {                                                                   \
        FAIL("%s lacks enet_%s", path, #name);                                                     \
    }
    FUNCTIONS_OF_1_3_17(BIND)
    FUNCTIONS_SINCE_1_3_18(BIND)
    FUNCTIONS_OF_1_3_17(REQUIRE)
    if (is_ours) {
        FUNCTIONS_SINCE_1_3_18(REQUIRE)
        BIND(host_wake)
        REQUIRE(host_wake)
    }
    library->is_ours = is_ours;
    library->is_old = library->host_random == NULL;
}

/* Only stock has queue nodes to hand out. */
void check_identity(const Library *library) {
    const ENetProtocol ping = {.header = {ENET_PROTOCOL_COMMAND_PING, 0xFF, 1}};
    ENetHost *host = library->host_create(NULL, 1, 1, 0, 0);
    CHECK(host != NULL);
    bool behaves_as_ours = library->peer_queue_acknowledgement(host->peers, &ping, 0) == NULL;
    library->host_destroy(host);
    if (behaves_as_ours != library->is_ours) {
        FAIL("the library named as %s is the other one", library->is_ours ? "ours" : "stock");
    }
}
