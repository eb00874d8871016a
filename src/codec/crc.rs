//! The datagram checksum.

/// The CRC-32 (as in zlib and Ethernet) of `parts` joined together.
///
/// A datagram carries it with the most significant byte first.
///
/// ```
/// assert_eq!(enet::codec::crc32([&b"1234"[..], b"56789"]), 0xCBF4_3926);
/// ```
pub fn crc32<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for part in parts {
        hasher.update(part);
    }
    hasher.finalize()
}
