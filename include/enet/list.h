/* Walking an ENetList. Its types and functions are declared in enet.h. */
#ifndef __ENET_LIST_H__
#define __ENET_LIST_H__

#include "enet/enet.h"

/* Positions. The end is one past the last member, and the ring closes there. */
#define enet_list_next(position) ((position)->next)
#define enet_list_previous(position) ((position)->previous)
#define enet_list_end(list) (&(list)->sentinel)
#define enet_list_begin(list) enet_list_next(enet_list_end(list))

#define enet_list_empty(list) (enet_list_begin(list) == enet_list_end(list))

/* The first and the last member of a list that is not empty. */
#define enet_list_front(list) ((void *)enet_list_begin(list))
#define enet_list_back(list) ((void *)enet_list_previous(enet_list_end(list)))

#endif
