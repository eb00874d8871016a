/* Reliable UDP for games: the interface of libenet 1.3.18, as libenet-rs provides it. */
#ifndef __ENET_ENET_H__
#define __ENET_ENET_H__

#ifdef _WIN32
#include "enet/win32.h"
#else
#include "enet/unix.h"
#endif

#include "enet/callbacks.h"
#include "enet/list.h"
#include "enet/protocol.h"
#include "enet/types.h"

/* The version of this header as one number, and how to make such numbers and take them apart. */
#define ENET_VERSION ENET_VERSION_CREATE(ENET_VERSION_MAJOR, ENET_VERSION_MINOR, ENET_VERSION_PATCH)
#define ENET_VERSION_CREATE(major, minor, patch) (((major) << 16) | ((minor) << 8) | (patch))
#define ENET_VERSION_GET_MAJOR(version) (((version) >> 16) & 255)
#define ENET_VERSION_GET_MINOR(version) (((version) >> 8) & 255)
#define ENET_VERSION_GET_PATCH(version) ((version) & 255)

/* As an address's `host`: the local network. `enet_host_connect` takes the first server that answers. */
#define ENET_HOST_BROADCAST 0xFFFFFFFFU

/* How many buffers `ENetHost` has room for: a header, and two for each command. */
#ifndef ENET_BUFFER_MAXIMUM
#define ENET_BUFFER_MAXIMUM (1 + 2 * ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS)
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct _ENetEvent;
struct _ENetHost;
struct _ENetPacket;
struct _ENetPeer;

@DECLARATIONS@

#ifdef __cplusplus
}
#endif

#endif
