"""A caller written from docs/protocol.md on another Noise library, against a server of the library in argv[1]."""

import ctypes
import socket
import struct
import sys

from dissononce.cipher.aesgcm import AESGCMCipher
from dissononce.dh.x25519.public import PublicKey
from dissononce.dh.x25519.x25519 import X25519DH
from dissononce.hash.sha256 import SHA256Hash
from dissononce.processing.handshakepatterns.interactive.NK import NKHandshakePattern
from dissononce.processing.handshakepatterns.interactive.NN import NNHandshakePattern
from dissononce.processing.impl.cipherstate import CipherState
from dissononce.processing.impl.handshakestate import HandshakeState
from dissononce.processing.impl.symmetricstate import SymmetricState
from dissononce.processing.modifiers.psk import PSKPatternModifier

SECRET = bytes(range(32))
# Alice's key pair in RFC 7748, section 6.1.
PRIVATE = bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
PUBLIC = bytes.fromhex("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a")
OUR_ID, CONNECT_ID, DATA = 9, 0x01020304, 0xC0FFEE42
STAMPED = 0x8000
CONNECT_EVENT, RECEIVE_EVENT = 1, 3
COMMANDS, CHALLENGE, RESPONSE = range(3)
POINTER = ctypes.c_void_p


class Address(ctypes.Structure):
    _fields_ = [("host", ctypes.c_ubyte * 4), ("port", ctypes.c_uint16)]


class Host(ctypes.Structure):
    _fields_ = [("socket", ctypes.c_int), ("address", Address)]


class Packet(ctypes.Structure):
    _fields_ = [("references", ctypes.c_size_t), ("flags", ctypes.c_uint32), ("data", POINTER),
                ("length", ctypes.c_size_t)]


class Event(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("peer", POINTER), ("channel", ctypes.c_uint8), ("data", ctypes.c_uint32),
                ("packet", ctypes.POINTER(Packet))]


enet = ctypes.CDLL(sys.argv[1])
enet.enet_host_create.restype = POINTER


def open_socket(port):
    opened = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    opened.settimeout(10)
    opened.connect(("127.0.0.1", port))
    return opened


def service(host):
    event = Event()
    assert enet.enet_host_service(host, ctypes.byref(event), 50) >= 0
    return event


def seal(key, header, content, counter, text):
    nonce = content << 56 | counter
    key.set_nonce(nonce)
    return header + key.encrypt_with_ad(header, text) + struct.pack(">Q", nonce)


def unseal(key, datagram):
    start = 4 if datagram[0] & STAMPED >> 8 else 2
    key.set_nonce(int.from_bytes(datagram[-8:], "big"))
    return datagram[-8], key.decrypt_with_ad(datagram[:start], datagram[start:-8])


def talk(secret, private):
    size = ctypes.c_size_t
    host = POINTER(enet.enet_host_create(ctypes.byref(Address((127, 0, 0, 1), 0)), size(1), size(0), 0, 0))
    port = Host.from_address(host.value).address.port
    texts = [key and key.hex().encode() for key in (secret, private)]
    assert host and enet.enet_host_set_encryption(host, *texts, None, 1) == 0

    connect = struct.pack(">BBHHBB10I", 0x82, 0xFF, 1, OUR_ID, 0xFF, 0xFF, 1200, 65536, 1, 0, 0, 5000, 2, 2,
                          CONNECT_ID, 0)
    prologue = connect + bytes([0xED, 0x4E, 1, bool(secret) + 2 * bool(private)])
    pattern = NKHandshakePattern() if private else NNHandshakePattern()
    noise = HandshakeState(SymmetricState(CipherState(AESGCMCipher()), SHA256Hash()), X25519DH())
    noise.initialize(PSKPatternModifier(0).modify(pattern) if secret else pattern, True, prologue,
                     rs=private and PublicKey(PUBLIC), psks=secret and (secret,))
    message = bytearray()
    noise.write_message(struct.pack(">I", DATA), message)
    old = open_socket(port)
    old.send(struct.pack(">HH", STAMPED | 0xFFF, 0) + prologue + bytes(16) + message)
    service(host)

    answer = old.recv(4096)
    assert answer[-52:-48] == struct.pack(">I", CONNECT_ID)
    sending, receiving = noise.read_message(answer[-48:], bytearray())
    content, verify = unseal(receiving, answer[:-52])
    assert content == COMMANDS and verify[0] == 0x83 and len(verify) == 44
    word = int.from_bytes(verify[4:6], "big") | verify[7] << 12
    header = struct.pack(">H", word)
    old.send(seal(sending, header, COMMANDS, 0, struct.pack(">BBHH", 1, 0xFF, 1, 1) + answer[2:4]))
    event = service(host)
    assert (event.type, event.data) == (CONNECT_EVENT, DATA)

    new = open_socket(port)
    hello = struct.pack(">BBHH", 0x86, 0, 1, 5) + b"hello"
    new.send(seal(sending, struct.pack(">HH", STAMPED | word, 0), COMMANDS, 1, hello))
    event = service(host)
    assert event.type == RECEIVE_EVENT
    assert ctypes.string_at(event.packet[0].data, event.packet[0].length) == b"hello"
    content, token = unseal(receiving, new.recv(4096))
    assert content == CHALLENGE
    new.send(seal(sending, header, RESPONSE, 2, token))
    service(host)

    enet.enet_peer_send(POINTER(event.peer), 0, event.packet)
    service(host)
    assert any(unseal(receiving, new.recv(4096))[1].endswith(hello) for _ in range(5))
    enet.enet_host_destroy(host)


for keys in [(SECRET, None), (None, PRIVATE), (SECRET, PRIVATE)]:
    talk(*keys)
