//! This machine's own IPv4 addresses.
//!
//! The BSDs and macOS report the address that a datagram was sent to, which may be a subnet's broadcast address.
//! FreeBSD would even send from it, and the caller could not use the answer.

use std::net::Ipv4Addr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::Time;
use crate::net::clock;

/// Broadcasts have the list read no more often than this, and a new address is known as soon.
const SHORTEST_LIFE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct Interfaces(Mutex<List>);

#[derive(Debug, Default)]
struct List {
    addresses: Vec<Ipv4Addr>,
    read_at: Option<Time>,
}

impl Interfaces {
    /// Whether an interface has `address`. False if the system does not tell, which leaves the source to it.
    pub fn have(&self, address: Ipv4Addr) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).has(address, clock::now, read)
    }
}

impl List {
    fn has(
        &mut self,
        address: Ipv4Addr,
        now: impl Fn() -> Time,
        read: impl FnOnce() -> Vec<Ipv4Addr>,
    ) -> bool {
        if !self.addresses.contains(&address) && self.read_at.is_none_or(|time| now() >= time + SHORTEST_LIFE)
        {
            *self = Self { addresses: read(), read_at: Some(now()) };
        }
        self.addresses.contains(&address)
    }
}

fn read() -> Vec<Ipv4Addr> {
    let mut first = std::ptr::null_mut();
    // SAFETY: the system makes a list that is valid until it is freed. An IPv4 entry has a `sockaddr_in`.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return Vec::new();
        }
        let addresses = std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref())
            .map(|entry| entry.ifa_addr)
            .filter(|address| address.as_ref().is_some_and(|address| address.sa_family == libc::AF_INET as _))
            .map(|address| {
                address.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr.to_ne_bytes().into()
            })
            .collect();
        libc::freeifaddrs(first);
        addresses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subnets_broadcast_address_is_not_ours() {
        let interfaces = Interfaces::default();
        assert!(interfaces.have(Ipv4Addr::LOCALHOST));
        assert!(!interfaces.have(Ipv4Addr::new(127, 255, 255, 255)));
    }

    #[test]
    fn strange_addresses_have_the_list_read_once_a_second() {
        let (mut list, new) = (List::default(), Ipv4Addr::new(192, 0, 2, 1));
        let at = |millis| move || Time::ZERO + Duration::from_millis(millis);
        assert!(!list.has(new, at(0), Vec::new));
        assert!(!list.has(new, at(999), || vec![new]));
        assert!(list.has(new, at(1000), || vec![new]));
        assert!(list.has(new, at(9000), Vec::new));
    }
}
