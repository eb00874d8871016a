//! `Outbox` and `Inbox` by themselves.

use super::*;

fn port(port: u16) -> Route {
    route(([127, 0, 0, 1], port).into())
}

fn run_lengths(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    outbox_of(port(1), &datagrams(sizes)).runs().map(|run| run.datagrams().len()).collect()
}

#[test]
fn a_run_ends_at_a_shorter_datagram_or_before_a_longer_one() {
    assert_eq!(run_lengths([100, 100, 40, 40, 100, 100]), [3, 1, 2]);
}

#[test]
fn a_run_keeps_within_the_kernels_limits() {
    assert_eq!(run_lengths([10; 65]), [64, 1]);
    assert_eq!(run_lengths([1392; 48]), [47, 1]);
}

#[test]
fn an_outbox_gives_back_what_was_put_in_however_the_two_interleave() {
    let mut random = fastrand::Rng::with_seed(2);
    let (mut outbox, mut model) = (Outbox::default(), std::collections::VecDeque::new());
    let sizes: Vec<_> = (0..5000).map(|_| [1, 700, 1392, 1392, 1392, 4096][random.usize(..6)]).collect();
    for datagram in datagrams(sizes) {
        let route = port(random.u16(..8) / 7);
        outbox.room(4096)[..datagram.len()].copy_from_slice(&datagram);
        outbox.commit(route, datagram.len());
        model.push_back((route, datagram));
        while !model.is_empty() && random.bool() {
            let (route, datagram) = model.pop_front().unwrap();
            assert_eq!(outbox.front(), Some((route, &datagram[..])));
            outbox.pop_front();
            outbox.shrink();
        }
        assert_eq!(outbox.is_empty(), model.is_empty());
    }
}

#[test]
fn an_outbox_fills_by_bytes_or_by_destinations() {
    let count_until_full = |size, route: fn(u16) -> Route| {
        let mut outbox = Outbox::default();
        (1..).find(|&count| {
            outbox.push(route(count), &vec![0; size]);
            outbox.is_full()
        })
    };
    assert_eq!(count_until_full(1392, |_| port(1)), Some(93));
    assert_eq!(count_until_full(10, port), Some(64));
}

#[test]
fn an_inbox_leaves_out_empty_and_overlong_datagrams() {
    let sent = datagrams([0, 1, 4097, 4096, 0]);
    let mut inbox = Inbox::default();
    (0..).zip(&sent).for_each(|(index, datagram)| inbox.push(port(index), datagram));
    inbox.shrink();
    assert_eq!(inbox.pop(), Some((port(1), &sent[1][..])));
    assert_eq!(inbox.pop(), Some((port(3), &sent[3][..])));
    assert!(inbox.is_empty());
}
