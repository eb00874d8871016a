//! The codecs through their Rust interface. `c-tests/tests/codec.rs` compares them with stock's.

use enet::codec::{RangeCoder, crc32};
use fastrand::Rng;

fn compress(coder: &mut RangeCoder, input: &[u8]) -> Vec<u8> {
    let mut packed = vec![0; 2 * input.len() + 8];
    let length = coder.compress([input], &mut packed).expect("there is room");
    packed[..length].to_vec()
}

#[test]
fn the_examples_in_the_protocol_description_hold() {
    assert_eq!(crc32([&b"123456789"[..]]).to_be_bytes(), [0xCB, 0xF4, 0x39, 0x26]);
    let coder = &mut RangeCoder::new();
    assert_eq!(compress(coder, b"a"), b"\x61\x9E\x61\x9E");
    assert_eq!(compress(coder, b"abracadabra"), b"\x62\x02\xDF\x74\xD8\x20\x4C\xDA\x03\x31\x1D");
    assert_eq!(compress(coder, &[0; 1000]), b"\x01\x03\xE8\x61\xFD\x98\xCF\x36");
}

#[test]
fn nothing_to_do_is_no_result() {
    let coder = &mut RangeCoder::new();
    assert_eq!(coder.compress([], &mut [0; 8]), None);
    assert_eq!(coder.compress([&b""[..]], &mut [0; 8]), None);
    assert_eq!(coder.decompress(b"", &mut [0; 8]), None);
    assert_eq!(coder.decompress(&[0; 8], &mut [0; 8]), None);
}

#[test]
fn empty_parts_add_nothing() {
    let coder = &mut RangeCoder::new();
    let mut packed = [0; 32];
    let length = coder.compress([&b""[..], b"abra", b"", b"", b"cadabra", b""], &mut packed).unwrap();
    assert_eq!(packed[..length], compress(coder, b"abracadabra"));
}

/// Overflow checks are on here, and random bytes lead the decoder through models that no encoder builds.
#[test]
fn damaged_input_leaves_the_coder_usable() {
    let (coder, mut random) = (&mut RangeCoder::new(), Rng::with_seed(1));
    let mut restored = [0; 8192];
    let mut refused = 0;
    for round in 0..2000 {
        let highest = random.u8(..) >> random.u8(..8);
        let input: Vec<u8> = (0..random.usize(1..6000)).map(|_| random.u8(..=highest)).collect();
        let mut packed = compress(coder, &input);
        let length = coder.decompress(&packed, &mut restored);
        assert_eq!(length.map(|length| &restored[..length]), Some(&input[..]), "round {round}");

        let from = random.usize(..packed.len());
        match round % 3 {
            0 => random.fill(&mut packed[from..]),
            1 => packed[from..].fill(0xFF),
            _ => packed.truncate(from),
        }
        refused += usize::from(coder.decompress(&packed, &mut restored).is_none());
    }
    assert!(refused > 1000, "only {refused} were refused");
}
