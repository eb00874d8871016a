"""An echo through pyenet, with checksums, the range coder and an intercept. `play` sets ROLE and PORT."""

import os
import random
import sys

import enet  # type: ignore[import-not-found]

ADDRESS = enet.Address("127.0.0.1", int(os.environ["PORT"]))
CHANNELS = 3
GREETING, FAREWELL = 0xC0FFEE, 0xB1E
KNOCK = b"not an ENet datagram"

chance = random.Random(1)
MESSAGES = [bytes(chance.choices(range(1 + n * 3), k=1 + n**3 // 5)) for n in range(80)]
EXPECTED = [MESSAGES[channel::CHANNELS] for channel in range(CHANNELS)]


def require(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(complaint)


def main() -> None:
    is_server = os.environ["ROLE"] == "server"
    host = enet.Host(ADDRESS if is_server else None, 1, CHANNELS)
    host.checksum = enet.ENET_CRC32
    require(host.compress_with_range_coder() == 0, "cannot compress")
    knocks: list[bytes] = []
    received: list[list[bytes]] = [[] for _ in range(CHANNELS)]

    def intercept(_sender: object, datagram: bytes) -> bool:
        if datagram == KNOCK:
            knocks.append(datagram)
        return datagram == KNOCK

    def send(peer: enet.Peer, channel: int, data: bytes) -> None:
        packet = enet.Packet(data, enet.PACKET_FLAG_RELIABLE)
        require(peer.send(channel, packet) == 0, "cannot send")

    host.intercept = intercept
    if not is_server:
        host.connect(ADDRESS, CHANNELS, GREETING)
    while (event := host.service(10)).type != enet.EVENT_TYPE_DISCONNECT:
        if event.type == enet.EVENT_TYPE_CONNECT:
            require(event.data == (GREETING if is_server else 0), "wrong connect data")
            host.socket.send(event.peer.address, KNOCK)
            for serial, data in enumerate([] if is_server else MESSAGES):
                send(event.peer, serial % CHANNELS, data)
        elif event.type == enet.EVENT_TYPE_RECEIVE:
            received[event.channelID].append(event.packet.data)
            if is_server:
                send(event.peer, event.channelID, event.packet.data)
            elif sum(map(len, received)) == len(MESSAGES):
                event.peer.disconnect(FAREWELL)

    require(event.data == (FAREWELL if is_server else 0), "wrong disconnect data")
    require(received == EXPECTED, "wrong messages")
    require(knocks == [KNOCK], "the intercept did not see exactly one knock")
    print("all echoed")


main()
