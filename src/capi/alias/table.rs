//! Which alias stands for which address, and for how long.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Weak};

use crate::codec::crc32;
use crate::net::random_u32;

/// 240.0.0.0/4, which is reserved and not routed on the Internet.
const PREFIX: u32 = 0xF000_0000;

/// How many addresses of each [`Source`] are kept at least, and half of the most. A server browser's list fits, and
/// a full table takes a few megabytes.
const GENERATION: usize = 8192;

/// Whether `ip` is in the range that aliases come from.
#[inline]
pub fn is_in_range(ip: Ipv4Addr) -> bool {
    ip.to_bits() >= PREFIX && !ip.is_broadcast()
}

/// An alias and what it stands for. That holds for as long as anything has a reference to this.
#[derive(Debug, PartialEq, Eq)]
pub struct Alias {
    pub ip: Ipv4Addr,
    /// An IPv6 address with its scope, or a real IPv4 address in the range. The port is 0.
    pub address: SocketAddr,
}

impl Alias {
    /// The alias that `address` gets unless another has it. Ban lists store these, so this must never change.
    pub fn preferred(address: SocketAddr) -> Self {
        let ip = match address {
            SocketAddr::V4(v4) => *v4.ip(),
            // Without the scope, whose number may differ after a restart.
            SocketAddr::V6(v6) => {
                Ipv4Addr::from_bits((PREFIX | crc32([&v6.ip().octets()[..]])).min(u32::MAX - 1))
            }
        };
        Self { ip, address }
    }
}

/// How the process has come by an address. Those of one source never push out those of another.
#[derive(Clone, Copy)]
pub enum Source {
    Program,
    Network,
}

/// Keeps aliases alive until [`GENERATION`] other keys have been inserted after them.
struct Recent<K> {
    young: BTreeMap<K, Arc<Alias>>,
    old: BTreeMap<K, Arc<Alias>>,
}

impl<K: Ord> Recent<K> {
    const fn new() -> Self {
        Self { young: BTreeMap::new(), old: BTreeMap::new() }
    }

    fn insert(&mut self, key: K, alias: &Arc<Alias>) {
        self.young.insert(key, Arc::clone(alias));
        if self.young.len() == GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
    }

    fn contains(&self, key: &K) -> bool {
        self.young.contains_key(key) || self.old.contains_key(key)
    }
}

pub struct Table {
    by_ip: BTreeMap<Ipv4Addr, Weak<Alias>>,
    by_address: BTreeMap<SocketAddr, Weak<Alias>>,
    /// Aliases made since the dead ones were last removed.
    made: usize,
    from_program: Recent<Ipv4Addr>,
    from_network: Recent<Ipv4Addr>,
    /// Each socket, with the addresses that the program has sent to from it.
    contacted: Recent<(usize, SocketAddr)>,
}

impl Table {
    pub const fn new() -> Self {
        Self {
            by_ip: BTreeMap::new(),
            by_address: BTreeMap::new(),
            made: 0,
            from_program: Recent::new(),
            from_network: Recent::new(),
            contacted: Recent::new(),
        }
    }

    pub fn find(&self, ip: Ipv4Addr) -> Option<Arc<Alias>> {
        self.by_ip.get(&ip)?.upgrade()
    }

    /// The alias of `address`, which is made if there is none.
    pub fn assign(&mut self, address: SocketAddr, source: Source) -> Arc<Alias> {
        let alias =
            self.by_address.get(&address).and_then(Weak::upgrade).unwrap_or_else(|| self.make(address));
        match source {
            Source::Program => self.from_program.insert(alias.ip, &alias),
            Source::Network => self.from_network.insert(alias.ip, &alias),
        }
        alias
    }

    fn make(&mut self, address: SocketAddr) -> Arc<Alias> {
        let mut alias = Alias::preferred(address);
        // At random, or addresses that were picked to collide could make this search long.
        while !is_in_range(alias.ip) || self.find(alias.ip).is_some() {
            alias.ip = Ipv4Addr::from_bits(PREFIX | random_u32());
        }
        self.made = (self.made + 1) % GENERATION;
        if self.made == 0 {
            self.by_ip.retain(|_, alias| alias.strong_count() > 0);
            self.by_address.retain(|_, alias| alias.strong_count() > 0);
        }
        let alias = Arc::new(alias);
        self.by_ip.insert(alias.ip, Arc::downgrade(&alias));
        self.by_address.insert(address, Arc::downgrade(&alias));
        alias
    }

    pub fn note_contact(&mut self, socket: usize, alias: &Arc<Alias>) {
        self.contacted.insert((socket, alias.address), alias);
    }

    pub fn was_contacted(&self, socket: usize, address: SocketAddr) -> bool {
        self.contacted.contains(&(socket, address))
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv6Addr;

    use super::*;

    fn address(text: &str) -> SocketAddr {
        format!("{text}:0").parse().unwrap()
    }

    fn flood(table: &mut Table, source: Source, count: usize) {
        for number in 0..count as u128 {
            table.assign((Ipv6Addr::from_bits(0xfd00 << 112 | number), 0).into(), source);
        }
    }

    #[test]
    fn an_alias_is_the_same_in_every_run_and_release() {
        let alias = Table::new().assign(address("[2001:db8::1]"), Source::Network);
        assert_eq!(alias.ip, Ipv4Addr::new(255, 146, 176, 88));
    }

    #[test]
    fn addresses_that_want_one_alias_each_get_and_keep_their_own() {
        let mut table = Table::new();
        let wanted = Alias::preferred(address("[fe80::1%1]")).ip;
        let rivals = ["[fe80::1%1]", "[fe80::1%2]", &wanted.to_string()].map(address);
        let ips = rivals.map(|rival| table.assign(rival, Source::Network).ip);
        assert_eq!(ips[0], wanted);
        for (rival, ip) in rivals.into_iter().zip(ips) {
            assert!(is_in_range(ip));
            assert_eq!(table.find(ip).unwrap().address, rival);
            assert_eq!(table.assign(rival, Source::Program).ip, ip);
        }
    }

    #[test]
    fn a_real_address_in_the_range_stands_for_itself() {
        let alias = Table::new().assign(address("240.1.2.3"), Source::Network);
        assert_eq!(alias.ip, Ipv4Addr::new(240, 1, 2, 3));
    }

    #[test]
    fn strangers_push_out_only_strangers_and_the_table_stays_bounded() {
        let mut table = Table::new();
        let named = table.assign(address("[2001:db8::1]"), Source::Program).ip;
        let peer = table.assign(address("[2001:db8::2]"), Source::Network);
        let stranger = table.assign(address("[2001:db8::3]"), Source::Network).ip;
        flood(&mut table, Source::Network, GENERATION);
        assert!(table.find(stranger).is_some());
        flood(&mut table, Source::Network, 10 * GENERATION);
        assert!(
            table.find(named).is_some() && table.find(peer.ip).is_some() && table.find(stranger).is_none()
        );
        assert!(table.by_ip.len().max(table.by_address.len()) <= 3 * GENERATION + 2);
    }

    #[test]
    fn a_contact_counts_for_one_socket() {
        let mut table = Table::new();
        let alias = table.assign(address("[::1]"), Source::Program);
        table.note_contact(3, &alias);
        assert!(table.was_contacted(3, alias.address) && !table.was_contacted(4, alias.address));
    }
}
