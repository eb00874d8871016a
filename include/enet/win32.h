/* The part of the interface that is particular to Windows. enet.h includes it there. */
#ifndef __ENET_WIN32_H__
#define __ENET_WIN32_H__

#include <stdlib.h>
#include <winsock2.h>

#include "enet/sockets.h"

/* Define ENET_DLL when linking against enet.dll. */
#ifdef ENET_DLL
#define ENET_API __declspec(dllimport)
#else
#define ENET_API extern
#endif
#define ENET_CALLBACK __cdecl

/* A Winsock socket, and the one that stands for none. */
typedef SOCKET ENetSocket;
#define ENET_SOCKET_NULL INVALID_SOCKET

/* A run of bytes, which Winsock reads as a WSABUF. The order differs on Unix, so set members by name. */
typedef struct {
  size_t dataLength;
  void *data;
} ENetBuffer;

#endif
