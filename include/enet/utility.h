/* Small arithmetic. Arguments may be evaluated more than once. */
#ifndef __ENET_UTILITY_H__
#define __ENET_UTILITY_H__

#define ENET_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ENET_MAX(a, b) ((a) > (b) ? (a) : (b))
#define ENET_DIFFERENCE(a, b) ((a) < (b) ? (b) - (a) : (a) - (b))

#endif
