/* A transcript of the address functions. The names are those of the hosts file beside this.
 * IPv6 literals, which stock refuses, are in process/ipv6.c. */
#include <string.h>

#include "transcript.h"

static const char *const texts[] = {
    "127.0.0.1", "0.0.0.0", "255.255.255.255", "192.0.2.7", "256.0.0.1", "1.2.3", "1.2.3.4.5", "1..3.4", "1",
    "1.2.3.4.", "01.2.3.4", "1.2.3.04", "2130706433", "1.2.3.4 ", "1.2.3.4\n", "1.2.3.-4",
    "1.2.3.4:80", "::1:", "[::1]:80", "\xff\xfe", "localhost", "LocalHost", "game.test", "GAME.test",
    " game.test", "game.test:80", "alias.test", "both.test", "six.test", "missing.test",
#ifndef _WIN32
    /* Winsock takes the first as this machine's name, and libenet's own parser there takes the others. */
    "", " 1.2.3.4", "+1.2.3.4",
    /* On Windows libenet asks gethostbyname, which under Wine refuses this; our getaddrinfo takes it. */
    "0x7f.0.0.1",
#endif
};

static void from_text(const char *text) {
    ENetAddress parsed = {0x01020304, 77};
    ENetAddress resolved = parsed;
    printf("from '%s'\n", text);
    /* Neither promises anything about errno. */
    SHOW(enet_address_set_host_ip(&parsed, text));
    SHOW(enet_address_set_host(&resolved, text));
    printf("%08x:%d %08x:%d\n", parsed.host, parsed.port, resolved.host, resolved.port);
}

static void to_text(enet_uint32 host, size_t room) {
    ENetAddress address = {ENET_HOST_TO_NET_32(host), 80};
    char number[40] = {0};
    char name[40] = {0};
    int result;
    memset(number, '#', sizeof number - 1);
    memset(name, '#', sizeof name - 1);
    printf("%08x into %d bytes\n", host, (int)room);
#ifdef _WIN32
    SHOW(result = enet_address_get_host_ip(&address, number, room));
#else
    result = CALL(enet_address_get_host_ip(&address, number, room));
#endif
    printf("'%s' then '%s'\n", result == 0 ? number : "", number + room);
    SHOW(result = enet_address_get_host(&address, name, room));
    printf("'%s' then '%s'\n", result == 0 ? name : "", name + room);
}

int main(void) {
    static const enet_uint32 hosts[] = {0x7F000001, 0xC0000207, 0xC0000263, 0xC63364C8, 0xFFFFFFFF};
    if (enet_initialize() != 0) {
        return 1;
    }
    for (size_t text = 0; text < COUNT(texts); text++) {
        from_text(texts[text]);
    }
    for (size_t host = 0; host < COUNT(hosts); host++) {
        for (size_t room = 0; room <= 18; room++) {
            to_text(hosts[host], room);
        }
    }
#ifndef _WIN32
    ENetAddress address = {0, 0};
    SHOW(enet_address_set_host(&address, NULL));
    CALL(enet_address_get_host_ip(&address, NULL, 0));
    CALL(enet_address_get_host(&address, NULL, 0));
#endif
    enet_deinitialize();
    return 0;
}
