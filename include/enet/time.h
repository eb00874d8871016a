/* Comparing values of enet_time_get, which wrap. Arguments may be evaluated more than once. */
#ifndef __ENET_TIME_H__
#define __ENET_TIME_H__

/* A day in milliseconds. An unsigned difference that large is taken to be a negative one. */
#define ENET_TIME_OVERFLOW 86400000

#define ENET_TIME_LESS(a, b) ((a) - (b) >= ENET_TIME_OVERFLOW)
#define ENET_TIME_GREATER(a, b) ENET_TIME_LESS(b, a)
#define ENET_TIME_LESS_EQUAL(a, b) (!ENET_TIME_LESS(b, a))
#define ENET_TIME_GREATER_EQUAL(a, b) (!ENET_TIME_LESS(a, b))

/* How far apart two times are, in either order. */
#define ENET_TIME_DIFFERENCE(a, b) (ENET_TIME_LESS(a, b) ? (b) - (a) : (a) - (b))

#endif
