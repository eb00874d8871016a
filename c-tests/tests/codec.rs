//! Our CRC-32 and range coder give stock's bytes, through the C interface of both.

use std::ffi::c_void;
use std::path::Path;
use std::ptr::{null, null_mut};

use enet_c_tests::sys::{ENetBuffer, Enet};
use enet_c_tests::{load, paths};
use fastrand::Rng;

/// A library, and a range coder of its own.
struct Codec {
    enet: Enet,
    coder: *mut c_void,
}

impl Codec {
    fn new(library: &Path) -> Self {
        let enet = load(library);
        // SAFETY: it takes no arguments.
        let coder = unsafe { enet.enet_range_coder_create() };
        assert!(!coder.is_null());
        Self { enet, coder }
    }

    fn crc32(&self, parts: &[&[u8]]) -> u32 {
        // SAFETY: the buffers describe `parts`.
        unsafe { self.enet.enet_crc32(buffers(parts).as_ptr(), parts.len()) }
    }

    fn compress(&self, parts: &[&[u8]], limit: usize) -> Vec<u8> {
        let (buffers, length) = (buffers(parts), parts.iter().map(|part| part.len()).sum());
        // SAFETY: the coder is this library's, the buffers describe `parts`, and `out` has `limit` bytes.
        output(limit, |out| unsafe {
            self.enet.enet_range_coder_compress(self.coder, buffers.as_ptr(), parts.len(), length, out, limit)
        })
    }

    fn decompress(&self, input: &[u8], limit: usize) -> Vec<u8> {
        // SAFETY: the coder is this library's, and `out` has `limit` bytes.
        output(limit, |out| unsafe {
            self.enet.enet_range_coder_decompress(self.coder, input.as_ptr(), input.len(), out, limit)
        })
    }
}

impl Drop for Codec {
    fn drop(&mut self) {
        // SAFETY: the coder is this library's, and this is its last use.
        unsafe { self.enet.enet_range_coder_destroy(self.coder) }
    }
}

fn ours_and_stock() -> (Codec, Codec) {
    let (ours, stock) = (Codec::new(&paths::our_library()), Codec::new(&paths::reference_library()));
    let address =
        |codec: &Codec| *codec.enet.enet_range_coder_compress.as_ref().expect("is exported") as usize;
    assert_ne!(address(&ours), address(&stock));
    (ours, stock)
}

fn buffers(parts: &[&[u8]]) -> Vec<ENetBuffer> {
    parts
        .iter()
        .map(|part| ENetBuffer { data: part.as_ptr().cast_mut().cast(), dataLength: part.len() })
        .collect()
}

/// What `write` produced, having checked that it kept within `limit`. Empty if it failed.
fn output(limit: usize, write: impl FnOnce(*mut u8) -> usize) -> Vec<u8> {
    const GUARD: [u8; 8] = [0xA5; 8];
    let mut out = [&vec![0; limit][..], &GUARD].concat();
    let length = write(out.as_mut_ptr());
    assert!(length <= limit && out[limit..] == GUARD, "wrote past a limit of {limit}");
    out.truncate(length);
    out
}

/// Random, repetitive or game-like bytes: mostly of a datagram's length, sometimes enough to restart the model.
fn sample(random: &mut Rng) -> Vec<u8> {
    let longest = [16, 200, 1400, 4096, 20_000][random.usize(..5)];
    let (length, highest, filler) =
        (random.usize(1..=longest), random.u8(..) >> random.u8(..8), random.u8(..));
    let (kind, period, rarity) = (random.u8(..5), random.usize(1..40), random.u32(1..100));
    let mut bytes = Vec::with_capacity(length);
    for at in 0..length {
        let is_rare = random.u32(..rarity) == 0;
        bytes.push(match kind {
            0 => random.u8(..),
            1 => filler.wrapping_add(random.u8(..=highest)),
            2 if !is_rare => filler,
            3 if !is_rare && at >= period => bytes[at - period],
            4 if at % 8 >= 4 => 0,
            4 if at % 8 >= 2 => random.u8(..8),
            _ => random.u8(..),
        });
    }
    bytes
}

fn split<'a>(mut bytes: &'a [u8], shortest: usize, random: &mut Rng) -> Vec<&'a [u8]> {
    let longest = 1 << random.u32(..13);
    let mut parts = Vec::new();
    while !bytes.is_empty() {
        let part;
        (part, bytes) = bytes.split_at(random.usize(shortest..=longest).min(bytes.len()));
        parts.push(part);
    }
    parts
}

#[track_caller]
fn assert_same_coding(ours: &Codec, stock: &Codec, parts: &[&[u8]], case: &str) -> Vec<u8> {
    let input = parts.concat();
    let limit = 2 * input.len() + 8;
    let packed = stock.compress(parts, limit);
    assert!(!packed.is_empty() && ours.compress(parts, limit) == packed, "{case}: compressed differently");
    assert!(ours.decompress(&packed, input.len()) == input, "{case}: restored wrongly");
    packed
}

#[test]
fn checksums_agree_however_the_input_is_split() {
    let (ours, stock) = ours_and_stock();
    assert_eq!(ours.crc32(&[]), stock.crc32(&[]));
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let input = sample(random);
        let parts = split(&input, 0, random);
        assert_eq!(ours.crc32(&parts), stock.crc32(&parts), "seed {seed}");
    }
}

#[test]
fn compression_agrees_however_the_input_is_split_and_limited() {
    let (ours, stock) = ours_and_stock();
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let input = sample(random);
        // Stock reads a byte from an empty buffer.
        let parts = split(&input, 1, random);
        let packed = assert_same_coding(&ours, &stock, &parts, &format!("seed {seed}"));

        let (fits, any) = (packed.len(), random.usize(..=input.len()));
        for limit in [0, fits - 1, fits, fits + random.usize(1..5), any] {
            assert!(
                ours.compress(&parts, limit) == stock.compress(&parts, limit),
                "seed {seed}, limit {limit}"
            );
        }
        for limit in [0, input.len() - 1, any] {
            let expected = stock.decompress(&packed, limit);
            assert!(ours.decompress(&packed, limit) == expected, "seed {seed}, limit {limit}");
        }
    }
}

#[test]
fn compression_agrees_at_the_limits_of_the_model() {
    let (ours, stock) = ours_and_stock();
    let every_pair = |values: u8| (0..values).flat_map(move |a| (0..values).flat_map(move |b| [a, b]));
    let cases: [(&str, Vec<u8>); 4] = [
        ("a context's total overflows", (0..400 * 256).flat_map(|n| [254, 255, n as u8]).collect()),
        (
            "the root's weights are halved",
            (1..=255).flat_map(|value| [value, 0]).cycle().take(9000).collect(),
        ),
        ("the most contexts", every_pair(255).collect()),
        (
            "the most wide contexts",
            (0..8).flat_map(|c| every_pair(22).flat_map(move |v| [v, v, 30 + c])).collect(),
        ),
    ];
    for (case, input) in cases {
        assert_same_coding(&ours, &stock, &[&input], case);
    }
}

/// Stock makes bytes of some input that no encoder writes. We may refuse that, but never read it otherwise.
#[test]
fn damaged_input_is_refused_or_read_as_stock_reads_it() {
    let (ours, stock) = ours_and_stock();
    let mut read = 0;
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let mut packed = stock.compress(&[&sample(random)], 50_000);
        let at = random.usize(..packed.len());
        if random.bool() {
            packed[at] ^= 1 << random.u8(..8);
        } else {
            packed.truncate(at);
        }
        let restored = ours.decompress(&packed, 25_000);
        if !restored.is_empty() {
            read += 1;
            assert!(restored == stock.decompress(&packed, 25_000), "seed {seed}");
        }
    }
    assert!(read > 30, "only {read} were read");
}

#[test]
fn missing_arguments_give_zero() {
    let (ours, stock) = ours_and_stock();
    let (input, out) = (buffers(&[b"data"]), &mut [0; 16]);
    for Codec { enet, coder } in [&ours, &stock] {
        let (input, out) = (input.as_ptr(), out.as_mut_ptr());
        // SAFETY: each pointer is valid for its length, or comes with a length of zero or a missing coder.
        unsafe {
            assert_eq!(enet.enet_crc32(null(), 0), 0);
            assert_eq!(enet.enet_crc32(&ENetBuffer::default(), 1), 0);
            assert_eq!(enet.enet_range_coder_compress(null_mut(), input, 1, 4, out, 16), 0);
            assert_eq!(enet.enet_range_coder_compress(*coder, null(), 0, 4, out, 16), 0);
            assert_eq!(enet.enet_range_coder_compress(*coder, input, 1, 0, out, 16), 0);
            assert_eq!(enet.enet_range_coder_compress(*coder, input, 1, 4, null_mut(), 0), 0);
            assert_eq!(enet.enet_range_coder_decompress(null_mut(), b"data".as_ptr(), 4, out, 16), 0);
            assert_eq!(enet.enet_range_coder_decompress(*coder, null(), 0, out, 16), 0);
            enet.enet_range_coder_destroy(null_mut());
        }
    }
}
