/* What unix.h and win32.h have in common. Include enet.h, not this. */
#ifndef __ENET_SOCKETS_H__
#define __ENET_SOCKETS_H__

/* Between this machine's byte order and the network's. */
#define ENET_HOST_TO_NET_16(value) (htons(value))
#define ENET_HOST_TO_NET_32(value) (htonl(value))
#define ENET_NET_TO_HOST_16(value) (ntohs(value))
#define ENET_NET_TO_HOST_32(value) (ntohl(value))

/* A set of sockets for enet_socketset_select. The macros take the set itself, not its address. */
typedef fd_set ENetSocketSet;

#define ENET_SOCKETSET_EMPTY(set) FD_ZERO(&(set))
#define ENET_SOCKETSET_ADD(set, socket) FD_SET(socket, &(set))
#define ENET_SOCKETSET_REMOVE(set, socket) FD_CLR(socket, &(set))
#define ENET_SOCKETSET_CHECK(set, socket) FD_ISSET(socket, &(set))

#endif
