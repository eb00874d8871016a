//! Encrypted hosts. The engine's own tests put someone on the wire.

use enet::{Admission, Config, DisconnectReason, Encryption, Event, Key};

use crate::pair::{Pair, ms};

#[test]
fn a_server_decides_by_the_encrypted_data_and_its_refusal_arrives() {
    let mut pair = Pair::apart(Config::default(), Config::default());
    let keys = Encryption { secret: Some(Key::generate().unwrap()), ..Encryption::default() };
    pair.server.host.set_encryption(keys.clone()).unwrap();
    pair.client.host.set_encryption(keys).unwrap();
    pair.server
        .host
        .set_admission(|call| if call.data == 2 { Admission::Accept } else { Admission::Refuse(426) });

    let peer = pair.call(1, 1);
    assert!(pair.wait_for_client() <= ms(42));
    assert_eq!(
        pair.client.take(),
        [Event::Disconnect { peer, data: 426, reason: DisconnectReason::NeverConnected }]
    );

    pair.call(1, 2);
    pair.run(200);
    assert_eq!(pair.server.take(), [Event::Connect { peer: pair.server.id(), data: 2 }]);
    assert!(pair.server.peer().is_encrypted() && pair.client.peer().is_encrypted());
}
