//! Any bytes parse without a panic, and what parses is written back as it came.

#![no_main]

use enet::fuzzing::{Commands, Header, Writer};

libfuzzer_sys::fuzz_target!(|datagram: &[u8]| {
    let Some(header) = Header::parse(datagram) else { return };
    let mut copy = vec![0; datagram.len()];
    header.write(&mut copy);
    assert_eq!(copy[..header.size()], datagram[..header.size()]);

    let mut commands = Commands::new(&datagram[header.size()..]);
    while let (before, Some(command)) = (commands.rest(), commands.next()) {
        let original = &before[..before.len() - commands.rest().len()];
        let mut writer = Writer::new(&mut copy, original.len());
        writer.command(&command);
        assert_eq!(writer.len(), original.len());
        // The first byte has flag bits that mean nothing to a receiver.
        assert_eq!(copy[1..original.len()], original[1..]);
        assert_eq!(Commands::new(&copy).next(), Some(command));
        assert_eq!(Commands::new(&original[..original.len() - 1]).next(), None);
    }
});
