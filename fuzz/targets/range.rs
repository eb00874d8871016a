//! The range decoder takes any bytes, and restores whatever the encoder made.

#![no_main]

use std::cell::RefCell;

use enet::codec::RangeCoder;

thread_local! {
    // Kept between inputs, as a host keeps it between datagrams.
    static CODER: RefCell<Box<RangeCoder>> = RefCell::new(RangeCoder::new());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&room, input)) = input.split_first() else { return };
    CODER.with_borrow_mut(|coder| {
        let mut plain = vec![0; (usize::from(room) + 1) * 16];
        if let Some(length) = coder.decompress(input, &mut plain) {
            survives_a_round_trip(coder, &plain[..length]);
        }
        survives_a_round_trip(coder, input);
    });
});

fn survives_a_round_trip(coder: &mut RangeCoder, plain: &[u8]) {
    let (mut packed, mut restored) = (vec![0; 4 * plain.len() + 16], vec![0; plain.len()]);
    let (front, back) = plain.split_at(plain.len() / 3);
    let Some(length) = coder.compress([front, back], &mut packed) else {
        return assert!(plain.is_empty());
    };
    assert_eq!(coder.decompress(&packed[..length], &mut restored), Some(plain.len()));
    assert_eq!(restored, plain);
}
