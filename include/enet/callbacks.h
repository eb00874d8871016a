/* ENetCallbacks, enet_malloc and enet_free are declared in enet.h. */
#ifndef __ENET_CALLBACKS_H__
#define __ENET_CALLBACKS_H__

#include "enet/enet.h"

#endif
