/* Generated from the Rust source by `make header`. Do not edit. */
/* What libenet-rs adds to libenet's interface. A program that calls any of it cannot run on libenet. */
#ifndef __ENET_EXT_H__
#define __ENET_EXT_H__

#include <stdint.h>

#include "enet/enet.h"

#ifdef __cplusplus
extern "C" {
#endif



#ifdef __cplusplus
}
#endif

#endif
