# An echo through Godot's ENet peer. `play` sets ROLE, PORT and COMPRESSION.
extends SceneTree

const RELIABLE = NetworkedMultiplayerPeer.TRANSFER_MODE_RELIABLE
const LOSSY_MODES = [
	NetworkedMultiplayerPeer.TRANSFER_MODE_UNRELIABLE,
	NetworkedMultiplayerPeer.TRANSFER_MODE_UNRELIABLE_ORDERED,
]
const RELIABLE_MESSAGES = 100

var peer = NetworkedMultiplayerENet.new()
var is_server = OS.get_environment("ROLE") == "server"
var connected = false
var failed = false
var lossy_modes_left = LOSSY_MODES.duplicate()
var reliable_received = 0


# A message starts with its mode. Their lengths grow from a few bytes to a dozen fragments.
func message(mode, serial):
	var bytes = PoolByteArray([mode, serial])
	bytes.append_array("tick ".repeat(1 + serial * serial / 3).to_ascii())
	return bytes


func send(bytes):
	peer.transfer_mode = bytes[0]
	require(peer.put_packet(bytes) == OK, "cannot send")


func require(holds, complaint):
	if not holds:
		failed = true
		printerr(complaint)
		quit(1)


func _initialize():
	Engine.target_fps = 250
	var port = int(OS.get_environment("PORT"))
	var compression = "COMPRESS_" + OS.get_environment("COMPRESSION")
	peer.compression_mode = ClassDB.class_get_integer_constant(peer.get_class(), compression)
	peer.connect("peer_connected", self, "on_connected")
	peer.connect("peer_disconnected", self, "finish")
	peer.connect("server_disconnected", self, "require", [false, "the server left"])
	peer.connect("connection_failed", self, "require", [false, "cannot connect"])
	var opened = peer.create_server(port) if is_server else peer.create_client("127.0.0.1", port)
	require(opened == OK, "cannot create the host")


func on_connected(id):
	peer.set_target_peer(id)
	connected = true


func finish(_id = 0):
	require(reliable_received == RELIABLE_MESSAGES, "disconnected early")
	if not failed:
		print("all echoed")
		quit()


func _idle(_delta):
	peer.poll()
	while peer.get_available_packet_count() > 0:
		receive(peer.get_packet())
	# Any one of these may be dropped, so they are repeated until each mode has come back.
	if connected and not is_server:
		for mode in lossy_modes_left:
			send(message(mode, 5))


func receive(bytes):
	var mode = bytes[0]
	require(bytes == message(mode, reliable_received if mode == RELIABLE else 5), "wrong message")
	if mode == RELIABLE:
		reliable_received += 1
	if is_server:
		send(bytes)
	elif mode in lossy_modes_left:
		lossy_modes_left.erase(mode)
		if lossy_modes_left.empty():
			for serial in RELIABLE_MESSAGES:
				send(message(RELIABLE, serial))
	elif mode == RELIABLE and reliable_received == RELIABLE_MESSAGES:
		peer.close_connection()
		finish()
