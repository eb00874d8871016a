//! How much a transport and its queues hold.

#[path = "../support/heap.rs"]
mod heap;

use heap::HELD;

use super::*;

const QUIET_LIMIT: isize = 48 * 1024;

#[test]
fn a_quiet_host_holds_little_and_a_burst_leaves_nothing_behind() {
    for (path, address) in PATHS.into_iter().flat_map(|path| [(path, "127.0.0.1:0"), (path, "0.0.0.0:0")]) {
        let before = HELD.get();
        let mut transport = path.bind(address);
        let own = route_via("127.0.0.1", &transport);
        let (mut inbox, mut outbox) = (Inbox::default(), Outbox::default());
        let mut exchange = |count, bursts| {
            transport.expect_bursts(bursts);
            for _ in 0..count {
                outbox.room(4096);
                outbox.commit(own, 1392);
            }
            transport.send(&mut outbox).unwrap();
            read(&mut transport, &mut inbox, count, |_, _| {});
            let held = HELD.get() - before;
            if count > 5 {
                inbox.shrink();
                outbox.shrink();
            }
            held
        };
        for (burst, merged) in [(90, false), (90, true)] {
            for count in [0, 1, 2, 3, 4, 5, 5, 1] {
                assert!(exchange(count, false) <= QUIET_LIMIT, "{path:?}, {count} at a time");
            }
            assert!(exchange(burst, merged) > QUIET_LIMIT);
            assert!(HELD.get() - before <= QUIET_LIMIT);
        }
    }
}
