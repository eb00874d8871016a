/* A name lookup asks only about IPv4 if that gives a reachable address or the resolver is down, on a machine with any
 * addresses, and passes the name on unchanged. */
#include "common.h"
#include <netdb.h>

static const char NAME[] = "caf\xe9.test";
static int is_down;

/* Stands in for the resolver, so nothing leaves the process. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    CHECK(strcmp(name, NAME) == 0 && hints && hints->ai_family == AF_INET && !(hints->ai_flags & AI_ADDRCONFIG));
    if (is_down) return EAI_AGAIN;
    return ((__typeof__(&getaddrinfo))dlsym(RTLD_NEXT, "getaddrinfo"))("127.0.0.9", service, hints, found);
}

int main(int count, char **arguments) {
    ENetAddress address = {0, 7};
    CHECK(count == 2);
    load(arguments[1]);
    CHECK(ENET(address_set_host)(&address, NAME) == 0 && address.host == htonl(0x7F000009) && address.port == 7);
    is_down = 1;
    CHECK(ENET(address_set_host)(&address, NAME) == -1);
}
