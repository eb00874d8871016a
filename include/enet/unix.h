/* The part of the interface that is particular to Unix. enet.h includes it there. */
#ifndef __ENET_UNIX_H__
#define __ENET_UNIX_H__

/* Programs count on getting all of these through enet.h. */
#include <stdlib.h>
#include <sys/types.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <netinet/in.h>
#include <arpa/inet.h>
#include <unistd.h>

#include "enet/sockets.h"

#define ENET_API extern
#define ENET_CALLBACK

/* A file descriptor, and the one that stands for none. */
typedef int ENetSocket;
#define ENET_SOCKET_NULL (-1)

/* A run of bytes, laid out as struct iovec. The order differs on Windows, so set members by name. */
typedef struct {
  void *data;
  size_t dataLength;
} ENetBuffer;

#endif
