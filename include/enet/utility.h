/* Small arithmetic. Arguments may be evaluated more than once. */
#ifndef __ENET_UTILITY_H__
#define __ENET_UTILITY_H__

#include <stddef.h>

#define ENET_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ENET_MAX(a, b) ((a) > (b) ? (a) : (b))
#define ENET_DIFFERENCE(a, b) ((a) < (b) ? (b) - (a) : (a) - (b))

/* How many bytes into a struct its member lies. */
#define ENET_OFFSETOF(type, member) offsetof(type, member)

#endif
