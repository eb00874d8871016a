/* Generated from the Rust source by `make header`. Do not edit. */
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

/**
 * The range of a connection's MTU, in bytes.
 */
#define ENET_PROTOCOL_MINIMUM_MTU 576

#define ENET_PROTOCOL_MAXIMUM_MTU 4096

/**
 * The most commands that libenet puts in a datagram. A receiver takes any number.
 */
#define ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS 32

/**
 * The range of the window in a handshake, in bytes.
 */
#define ENET_PROTOCOL_MINIMUM_WINDOW_SIZE 4096

#define ENET_PROTOCOL_MAXIMUM_WINDOW_SIZE 65536

/**
 * The range of a connection's number of channels.
 */
#define ENET_PROTOCOL_MINIMUM_CHANNEL_COUNT 1

#define ENET_PROTOCOL_MAXIMUM_CHANNEL_COUNT 255

/**
 * The most peers that a host can have, and the ID that stands for none.
 */
#define ENET_PROTOCOL_MAXIMUM_PEER_ID 4095

/**
 * The most fragments that a packet can have.
 */
#define ENET_PROTOCOL_MAXIMUM_FRAGMENT_COUNT (1024 * 1024)

/**
 * The low four bits of a command's first byte.
 */
typedef enum _ENetProtocolCommand {
  ENET_PROTOCOL_COMMAND_NONE = 0,
  ENET_PROTOCOL_COMMAND_ACKNOWLEDGE = 1,
  ENET_PROTOCOL_COMMAND_CONNECT = 2,
  ENET_PROTOCOL_COMMAND_VERIFY_CONNECT = 3,
  ENET_PROTOCOL_COMMAND_DISCONNECT = 4,
  ENET_PROTOCOL_COMMAND_PING = 5,
  ENET_PROTOCOL_COMMAND_SEND_RELIABLE = 6,
  ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE = 7,
  ENET_PROTOCOL_COMMAND_SEND_FRAGMENT = 8,
  ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED = 9,
  ENET_PROTOCOL_COMMAND_BANDWIDTH_LIMIT = 10,
  ENET_PROTOCOL_COMMAND_THROTTLE_CONFIGURE = 11,
  ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE_FRAGMENT = 12,
  ENET_PROTOCOL_COMMAND_COUNT = 13,
  ENET_PROTOCOL_COMMAND_MASK = 15
} ENetProtocolCommand;

/**
 * The high bits of a command's first byte, and of a datagram's `peerID`.
 */
typedef enum _ENetProtocolFlag {
  ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE = (1 << 7),
  ENET_PROTOCOL_COMMAND_FLAG_UNSEQUENCED = (1 << 6),
  ENET_PROTOCOL_HEADER_FLAG_COMPRESSED = (1 << 14),
  ENET_PROTOCOL_HEADER_FLAG_SENT_TIME = (1 << 15),
  ENET_PROTOCOL_HEADER_FLAG_MASK = (3 << 14),
  ENET_PROTOCOL_HEADER_SESSION_MASK = (3 << 12),
  ENET_PROTOCOL_HEADER_SESSION_SHIFT = 12
} ENetProtocolFlag;

/**
 * Starts a datagram. `sentTime` is present only if its flag is set.
 */
typedef struct ENET_PACKED _ENetProtocolHeader {
  enet_uint16 peerID;
  enet_uint16 sentTime;
} ENetProtocolHeader;

/**
 * Starts every command.
 */
typedef struct ENET_PACKED _ENetProtocolCommandHeader {
  enet_uint8 command;
  enet_uint8 channelID;
  enet_uint16 reliableSequenceNumber;
} ENetProtocolCommandHeader;

/**
 * Confirms one command, and echoes the time of the datagram that it came in.
 */
typedef struct ENET_PACKED _ENetProtocolAcknowledge {
  struct _ENetProtocolCommandHeader header;
  enet_uint16 receivedReliableSequenceNumber;
  enet_uint16 receivedSentTime;
} ENetProtocolAcknowledge;

/**
 * Asks for a connection, on the caller's terms.
 */
typedef struct ENET_PACKED _ENetProtocolConnect {
  struct _ENetProtocolCommandHeader header;
  enet_uint16 outgoingPeerID;
  enet_uint8 incomingSessionID;
  enet_uint8 outgoingSessionID;
  enet_uint32 mtu;
  enet_uint32 windowSize;
  enet_uint32 channelCount;
  enet_uint32 incomingBandwidth;
  enet_uint32 outgoingBandwidth;
  enet_uint32 packetThrottleInterval;
  enet_uint32 packetThrottleAcceleration;
  enet_uint32 packetThrottleDeceleration;
  enet_uint32 connectID;
  enet_uint32 data;
} ENetProtocolConnect;

/**
 * Accepts a connection, on the agreed terms.
 */
typedef struct ENET_PACKED _ENetProtocolVerifyConnect {
  struct _ENetProtocolCommandHeader header;
  enet_uint16 outgoingPeerID;
  enet_uint8 incomingSessionID;
  enet_uint8 outgoingSessionID;
  enet_uint32 mtu;
  enet_uint32 windowSize;
  enet_uint32 channelCount;
  enet_uint32 incomingBandwidth;
  enet_uint32 outgoingBandwidth;
  enet_uint32 packetThrottleInterval;
  enet_uint32 packetThrottleAcceleration;
  enet_uint32 packetThrottleDeceleration;
  enet_uint32 connectID;
} ENetProtocolVerifyConnect;

/**
 * Announces the sender's limits, in bytes a second.
 */
typedef struct ENET_PACKED _ENetProtocolBandwidthLimit {
  struct _ENetProtocolCommandHeader header;
  enet_uint32 incomingBandwidth;
  enet_uint32 outgoingBandwidth;
} ENetProtocolBandwidthLimit;

/**
 * Sets the receiver's throttle parameters.
 */
typedef struct ENET_PACKED _ENetProtocolThrottleConfigure {
  struct _ENetProtocolCommandHeader header;
  enet_uint32 packetThrottleInterval;
  enet_uint32 packetThrottleAcceleration;
  enet_uint32 packetThrottleDeceleration;
} ENetProtocolThrottleConfigure;

/**
 * Ends a connection.
 */
typedef struct ENET_PACKED _ENetProtocolDisconnect {
  struct _ENetProtocolCommandHeader header;
  enet_uint32 data;
} ENetProtocolDisconnect;

/**
 * Asks for nothing but an acknowledgement.
 */
typedef struct ENET_PACKED _ENetProtocolPing {
  struct _ENetProtocolCommandHeader header;
} ENetProtocolPing;

/**
 * Comes before the `dataLength` bytes of a reliable packet.
 */
typedef struct ENET_PACKED _ENetProtocolSendReliable {
  struct _ENetProtocolCommandHeader header;
  enet_uint16 dataLength;
} ENetProtocolSendReliable;

/**
 * Comes before the `dataLength` bytes of an unreliable packet.
 */
typedef struct ENET_PACKED _ENetProtocolSendUnreliable {
  struct _ENetProtocolCommandHeader header;
  enet_uint16 unreliableSequenceNumber;
  enet_uint16 dataLength;
} ENetProtocolSendUnreliable;

/**
 * Comes before the `dataLength` bytes of an unsequenced packet.
 */
typedef struct ENET_PACKED _ENetProtocolSendUnsequenced {
  struct _ENetProtocolCommandHeader header;
  enet_uint16 unsequencedGroup;
  enet_uint16 dataLength;
} ENetProtocolSendUnsequenced;

/**
 * Comes before `dataLength` bytes of a packet that takes several datagrams.
 */
typedef struct ENET_PACKED _ENetProtocolSendFragment {
  struct _ENetProtocolCommandHeader header;
  enet_uint16 startSequenceNumber;
  enet_uint16 dataLength;
  enet_uint32 fragmentCount;
  enet_uint32 fragmentNumber;
  enet_uint32 totalLength;
  enet_uint32 fragmentOffset;
} ENetProtocolSendFragment;

/**
 * Any command.
 */
typedef union ENET_PACKED _ENetProtocol {
  struct _ENetProtocolCommandHeader header;
  struct _ENetProtocolAcknowledge acknowledge;
  struct _ENetProtocolConnect connect;
  struct _ENetProtocolVerifyConnect verifyConnect;
  struct _ENetProtocolDisconnect disconnect;
  struct _ENetProtocolPing ping;
  struct _ENetProtocolSendReliable sendReliable;
  struct _ENetProtocolSendUnreliable sendUnreliable;
  struct _ENetProtocolSendUnsequenced sendUnsequenced;
  struct _ENetProtocolSendFragment sendFragment;
  struct _ENetProtocolBandwidthLimit bandwidthLimit;
  struct _ENetProtocolThrottleConfigure throttleConfigure;
} ENetProtocol;

#ifdef _MSC_VER
#pragma pack(pop)
#endif

#endif
