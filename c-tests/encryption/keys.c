/* Keys from `ext.h` and from the environment, with this library and stock at either end. The arguments are the two
   libraries and a scratch file. */
#include "../process/common.h"
#include <enet/ext.h>

#define SECRET "5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5"

enum { DATA = 77, MOST_ROUNDS = 3000, SILENT_ROUNDS = 100 };

static void *ours, *stock;

typedef struct {
    void *library;
    ENetHost *host;
    /* The last event. */
    ENetEvent event;
} End;

/* Makes `ENET` call the end's library. */
#define AT(end) (library = (end).library)

static End make(void *from) {
    End end = {.library = library = from};
    ENetAddress address = {0, 0};
    CHECK(ENET(address_set_host_ip)(&address, "127.0.0.1") == 0);
    end.host = ENET(host_create)(&address, 2, 1, 0, 0);
    return end;
}

static End with_keys(const char *secret, const char *private_key, const char *server_key, int required) {
    End end = make(ours);
    CHECK(ENET(host_set_encryption)(end.host, secret, private_key, server_key, required) == 0);
    return end;
}

static End with_variable(const char *name, const char *value) {
    setenv(name, value, 1);
    End end = make(ours);
    unsetenv(name);
    return end;
}

static void service(End *end) {
    ENetEvent event;
    AT(*end);
    if (ENET(host_service)(end->host, &event, 1) > 0) end->event = event;
}

/* Calls, and waits at most `rounds` for the server's connect event or the client's disconnect event. */
static int connects(End *client, End *server, int rounds) {
    client->event.type = server->event.type = ENET_EVENT_TYPE_NONE;
    AT(*client);
    CHECK(ENET(host_connect)(client->host, &server->host->address, 1, DATA));
    while (rounds-- && !server->event.type && client->event.type != ENET_EVENT_TYPE_DISCONNECT)
        service(client), service(server);
    library = ours;
    return server->event.type == ENET_EVENT_TYPE_CONNECT && server->event.data == DATA;
}

static int is_encrypted(End client, End server) {
    CHECK(connects(&client, &server, MOST_ROUNDS));
    return ENET(peer_is_encrypted)(server.event.peer);
}

static int is_ignored(End client, End server) {
    return !connects(&client, &server, SILENT_ROUNDS) && !client.event.type && !server.host->totalSentPackets;
}

static ENetDisconnectReason failure(End client, End server) {
    CHECK(!connects(&client, &server, MOST_ROUNDS) && client.event.type == ENET_EVENT_TYPE_DISCONNECT);
    return ENET(peer_disconnect_reason)(client.event.peer);
}

static void check_functions(const char *private_key, const char *public_key) {
    CHECK(is_encrypted(with_keys(SECRET, NULL, NULL, 0), with_keys(SECRET, NULL, NULL, 0)));
    CHECK(is_encrypted(with_keys(NULL, NULL, public_key, 0), with_keys(NULL, private_key, NULL, 1)));
    CHECK(failure(with_keys(SECRET, NULL, NULL, 0), with_keys(private_key, NULL, NULL, 0)) ==
          ENET_DISCONNECT_REASON_WRONG_KEY);

    End server = with_keys(SECRET, NULL, NULL, 0);
    CHECK(ENET(host_set_encryption)(server.host, "5f0c", NULL, NULL, 0) == -1);
    CHECK(ENET(host_set_encryption)(server.host, NULL, NULL, NULL, 1) == -1);
    CHECK(is_ignored(make(ours), server));
    CHECK(ENET(host_set_encryption)(server.host, NULL, NULL, NULL, 0) == 0);
    CHECK(!is_encrypted(make(ours), server));
}

static void check_stock(const char *private_key) {
    CHECK(!is_encrypted(make(stock), with_keys(NULL, private_key, NULL, 0)));
    CHECK(is_ignored(make(stock), with_keys(NULL, private_key, NULL, 1)));
    CHECK(is_ignored(make(stock), with_keys(SECRET, NULL, NULL, 0)));

    End server = make(stock);
    CHECK(ENET(host_compress_with_range_coder)(server.host) == 0);
    CHECK(failure(with_keys(SECRET, NULL, NULL, 0), server) == ENET_DISCONNECT_REASON_NOT_ENCRYPTED);
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void check_environment(const char *private_key, const char *public_key, const char *path) {
    write_file(path, "\xEF\xBB\xBF" SECRET "\r\n");
    CHECK(is_encrypted(with_variable("ENET_SECRET", " " SECRET " "), with_variable("ENET_SECRET", path)));
    CHECK(is_encrypted(with_variable("ENET_SERVER_KEY", public_key), with_variable("ENET_KEY", private_key)));
    setenv("ENET_KEY", private_key, 1);
    End strict = with_variable("ENET_REQUIRE_ENCRYPTION", "1");
    unsetenv("ENET_KEY");
    CHECK(is_ignored(make(stock), strict));

    /* The runner checks the lines that these write. */
    write_file(path, &SECRET[1]);
    CHECK(!with_variable("ENET_SECRET", &SECRET[1]).host && !with_variable("ENET_SECRET", "").host);
    CHECK(!with_variable("ENET_KEY", path).host && !with_variable("ENET_SERVER_KEY", "/dev/zero").host);
    CHECK(!with_variable("ENET_REQUIRE_ENCRYPTION", "1").host);
}

int main(int count, char **arguments) {
    CHECK(count == 4);
    load(arguments[2]), stock = library;
    load(arguments[1]), ours = library;
    char private_key[ENET_KEY_TEXT_SIZE], public_key[ENET_KEY_TEXT_SIZE];
    CHECK(ENET(key_generate)(private_key) == 0 && ENET(key_generate)(public_key) == 0);
    CHECK(strlen(private_key) == 64 && strcmp(private_key, public_key) != 0);
    CHECK(ENET(key_public)("short", public_key) == -1 && ENET(key_public)(private_key, public_key) == 0);

    check_functions(private_key, public_key);
    check_stock(private_key);
    check_environment(private_key, public_key, arguments[3]);
}
