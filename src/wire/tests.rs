use super::*;

fn written(command: &Command<'_>) -> Vec<u8> {
    let mut buffer = vec![0; 256];
    let mut writer = Writer::new(&mut buffer, 256);
    writer.command(command);
    let length = writer.len();
    buffer.truncate(length);
    buffer
}

#[test]
fn a_fragment_has_the_documented_bytes() {
    let part = Fragment { start: 0x0102, count: 3, number: 1, total: 5, offset: 2, payload: b"ab" };
    let command =
        Command { channel: 7, sequence: Sequence(0x0103), wants_ack: true, body: Body::Fragment(part) };
    let expected = b"\x88\x07\x01\x03\x01\x02\0\x02\0\0\0\x03\0\0\0\x01\0\0\0\x05\0\0\0\x02ab";
    assert_eq!(written(&command), expected);
}

#[test]
fn every_kind_survives_writing_and_no_prefix_of_it_parses() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut seen = [false; 13];
    for _ in 0..20_000 {
        // Mostly zeros, so that length fields stay within the bytes.
        let mut bytes: Vec<u8> = (0..200).map(|_| if random.bool() { 0 } else { random.u8(..100) }).collect();
        bytes[0] = random.u8(..);
        let Some(command) = Commands::new(&bytes).next() else { continue };
        seen[command.body.kind() as usize] = true;
        let again = written(&command);
        assert_eq!(again[1..], bytes[1..again.len()]);
        assert_eq!(Commands::new(&again).collect::<Vec<_>>(), [command]);
        assert_eq!(Commands::new(&again[..random.usize(..again.len())]).next(), None);
    }
    assert_eq!(seen[1..], [true; 12]);
}

#[test]
fn every_header_survives_writing() {
    for word in 0..=u16::MAX {
        let [high, low] = word.to_be_bytes();
        let bytes = [high, low, 0xAB, 0xCD];
        let header = Header::parse(&bytes).unwrap();
        let mut again = [0; 4];
        header.write(&mut again);
        assert_eq!(again[..header.size()], bytes[..header.size()]);
        assert_eq!(Header::parse(&bytes[..header.size() - 1]), None);
    }
}
