//! ENet's compressor: an adaptive model of order two under a range coder.
//!
//! `docs/protocol.md` gives the format.

mod context;
mod interval;
mod lanes;
mod model;
mod table;

use interval::{Decoder, Encoder};
use model::{Decoded, Memory, Model};

/// Compresses and restores datagrams, in the format of ENet's range coder.
///
/// Each call stands alone: the coder is only working memory, about 470 KiB of it. It holds no
/// pointer, and all-zero bytes are a valid coder.
///
/// ```
/// let mut coder = enet::codec::RangeCoder::new();
/// let (mut packed, mut restored) = ([0; 64], [0; 64]);
/// let length = coder.compress([&b"to be or "[..], b"not to be"], &mut packed).unwrap();
/// let length = coder.decompress(&packed[..length], &mut restored).unwrap();
/// assert_eq!(&restored[..length], b"to be or not to be");
/// ```
pub struct RangeCoder {
    memory: Memory,
}

impl RangeCoder {
    /// Makes a coder, on the heap because of its size.
    pub fn new() -> Box<Self> {
        Box::new(const { Self { memory: Memory::ZEROED } })
    }

    /// Compresses `parts`, joined together, into `out` and returns the compressed length.
    ///
    /// Returns `None` if there is no input or the result does not fit. Random bytes grow by a few
    /// percent. Up to four bytes of `out` beyond the returned length may be set to zero.
    pub fn compress<'a>(
        &mut self,
        parts: impl IntoIterator<Item = &'a [u8]>,
        out: &mut [u8],
    ) -> Option<usize> {
        self.compress_parts(&mut parts.into_iter(), out)
    }

    // Not generic, so that the large inlined loop is compiled once.
    fn compress_parts(&mut self, parts: &mut dyn Iterator<Item = &[u8]>, out: &mut [u8]) -> Option<usize> {
        let (mut model, mut encoder) = (Model::new(&mut self.memory), Encoder::new(out));
        for part in parts {
            for &byte in part {
                model.encode(byte, &mut encoder)?;
            }
        }
        encoder.finish().filter(|&length| length > 0)
    }

    /// Restores `input` into `out` and returns the restored length.
    ///
    /// Returns `None` if the result is empty or does not fit, or if `input` is seen to be damaged.
    /// The format has no checksum, so damage can also give wrong bytes. Whatever the input, the
    /// time taken is at most proportional to the length of `out`.
    pub fn decompress(&mut self, input: &[u8], out: &mut [u8]) -> Option<usize> {
        let (mut model, mut decoder) = (Model::new(&mut self.memory), Decoder::new(input));
        let mut length = 0;
        loop {
            match model.decode(&mut decoder) {
                Decoded::Byte(byte) => *out.get_mut(length)? = byte,
                Decoded::End => return (length > 0).then_some(length),
                Decoded::Damaged => return None,
            }
            length += 1;
        }
    }
}

impl std::fmt::Debug for RangeCoder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("RangeCoder").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::RangeCoder;

    #[test]
    fn a_zeroed_buffer_stays_so_beyond_the_result() {
        let (mut coder, mut random) = (RangeCoder::new(), fastrand::Rng::with_seed(1));
        for _ in 0..20_000 {
            // A long run at the end is coded without writing ahead, which leaves the earlier bytes standing.
            let (start, run) = (random.u64(..).to_le_bytes(), &[7; 100][random.usize(..50)..]);
            let mut packed = [0; 64];
            let length = coder.compress([&start[..], run], &mut packed).unwrap();
            assert_eq!(packed[length..], [0; 64][length..]);
        }
    }
}
