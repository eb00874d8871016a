/* Generated from the Rust source by `make header`. Do not edit. */
/* What libenet-rs adds to libenet's interface. A program that calls any of it cannot run on libenet. */
#ifndef __ENET_EXT_H__
#define __ENET_EXT_H__

#include <stdint.h>

#include "enet/enet.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Why a connection ended.
 */
typedef enum _ENetDisconnectReason {
  /**
   * It has not, or the slot has never been used.
   */
  ENET_DISCONNECT_REASON_NONE = 0,
  /**
   * This program asked for it.
   */
  ENET_DISCONNECT_REASON_LOCAL = 1,
  /**
   * The remote program asked for it.
   */
  ENET_DISCONNECT_REASON_REMOTE = 2,
  /**
   * The remote stopped answering.
   */
  ENET_DISCONNECT_REASON_TIMED_OUT = 3,
  /**
   * The handshake got no usable answer.
   */
  ENET_DISCONNECT_REASON_NEVER_CONNECTED = 4
} ENetDisconnectReason;

/**
 * A snapshot of one connection. Totals count from its start. Later releases may add members at the end.
 */
typedef struct _ENetPeerStatistics {
  /**
   * The smoothed round trip.
   */
  uint64_t roundTripMicros;
  /**
   * The lowest recent round trip; 0 until one has been measured.
   */
  uint64_t minimumRoundTripMicros;
  uint64_t datagramsSent;
  uint64_t datagramsReceived;
  /**
   * Of whole datagrams, before compression.
   */
  uint64_t bytesSent;
  /**
   * Of whole datagrams, after decompression.
   */
  uint64_t bytesReceived;
  /**
   * A command is a reliable packet, one of its fragments, or a ping.
   */
  uint64_t commandsAcknowledged;
  /**
   * Those of them whose first copy, or its acknowledgement, was lost.
   */
  uint64_t commandsLost;
  /**
   * Copies sent again after a loss or a timeout.
   */
  uint64_t commandsResent;
  /**
   * Copies sent ahead of need on a lossy path.
   */
  uint64_t commandsRepeated;
  /**
   * Unreliable packets that were dropped here instead of being sent.
   */
  uint64_t packetsThrottled;
  /**
   * Payload that has not been sent yet, on all channels.
   */
  uint64_t bytesQueued;
  /**
   * Reliable payload that was sent and is not yet acknowledged, on all channels.
   */
  uint64_t bytesInFlight;
  /**
   * The bytes that congestion control allows in flight.
   */
  uint64_t congestionWindow;
} ENetPeerStatistics;

/**
 * A snapshot of what one channel has to send. Later releases may add members at the end.
 */
typedef struct _ENetChannelStatistics {
  /**
   * Payload that has not been sent yet.
   */
  uint64_t bytesQueued;
  /**
   * Reliable payload that was sent and is not yet acknowledged.
   */
  uint64_t bytesInFlight;
} ENetChannelStatistics;

/**
 * Returns how many milliseconds an outside event loop may wait for `host->socket` to become readable before it
 * calls `enet_host_service` again, or -1 for no limit, as `poll` takes it. Ask again after any other call.
 *
 * The caller must uphold:
 * `host` is valid.
 */
ENET_API int enet_host_next_timeout(ENetHost *host);

/**
 * Makes the `enet_host_service` call that is waiting, or else the next one that would wait, return 0.
 * `host->socket` also becomes readable. Returns 0, or -1 if the host cannot send to itself.
 *
 * The caller must uphold:
 * `host` is valid, and is not being destroyed.
 */
ENET_API int enet_host_wake(ENetHost *host);

/**
 * Fills in `statistics`; pass its `sizeof` as `size`. Members that this release does not know are set to 0.
 * Returns 0, or -1 if the slot is free.
 *
 * The caller must uphold:
 * `peer` is valid, and `statistics` is NULL or has `size` writable bytes.
 */
ENET_API int enet_peer_get_statistics(ENetPeer *peer, ENetPeerStatistics *statistics, size_t size);

/**
 * As `enet_peer_get_statistics`, for one channel. Returns -1 if the peer does not have it.
 *
 * The caller must uphold:
 * `peer` is valid, and `statistics` is NULL or has `size` writable bytes.
 */
ENET_API int enet_peer_get_channel_statistics(ENetPeer *peer, enet_uint8 channelID, ENetChannelStatistics *statistics, size_t size);

/**
 * Returns why the slot's last connection ended. Ask on the disconnect event: a new connection clears it.
 *
 * The caller must uphold:
 * `peer` is valid.
 */
ENET_API ENetDisconnectReason enet_peer_disconnect_reason(ENetPeer *peer);

/**
 * Makes a host on `ENET_HOST_ANY`, or one without an address, take callers by IPv6 too, as `ENET_IPV6=1` does.
 * Call it right after `enet_host_create`: the socket is replaced, and on Windows `host->socket` changes.
 *
 * Returns 0, or -1 with no change if the host is bound to one IPv4 address, the system lacks IPv6 or the port is
 * taken there.
 *
 * The caller must uphold:
 * `host` is valid.
 */
ENET_API int enet_host_enable_ipv6(ENetHost *host);

/**
 * Sets `address` from the `sockaddr_in` or `sockaddr_in6` in the `length` bytes at `source`. An IPv6 address gets
 * an alias. Returns 0, or -1 with no change for another family or too short a length.
 *
 * The caller must uphold:
 * `address` is writable, and `source` has `length` readable bytes.
 */
ENET_API int enet_address_from_sockaddr(ENetAddress *address, const struct sockaddr *source, size_t length);

/**
 * Writes what `address` stands for to `target`: a `sockaddr_in6` for an alias, and otherwise a `sockaddr_in`.
 * Returns its length, or -1 with no change if that exceeds `room`. A `sockaddr_storage` always has enough.
 *
 * The caller must uphold:
 * `address` is readable, and `target` has `room` writable bytes.
 */
ENET_API int enet_address_to_sockaddr(const ENetAddress *address, struct sockaddr *target, size_t room);

#ifdef __cplusplus
}
#endif

#endif
