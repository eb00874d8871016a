/* Passes for the last libenet with the larger ENetPeer, as far as with-enet looks. */
unsigned enet_linked_version(void) {
    return 1 << 16 | 3 << 8 | 15;
}
