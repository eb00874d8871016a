/* ENet's datagrams. On the wire, every number but `connectID` is in network byte order. */
#ifndef __ENET_PROTOCOL_H__
#define __ENET_PROTOCOL_H__

#include "enet/types.h"

#if defined(__GNUC__) || defined(__clang__)
#define ENET_PACKED __attribute__((packed))
#else
#define ENET_PACKED
#endif

#ifdef _MSC_VER
#pragma pack(push, 1)
#endif

@DECLARATIONS@

#ifdef _MSC_VER
#pragma pack(pop)
#endif

#endif
