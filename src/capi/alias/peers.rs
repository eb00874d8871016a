//! The aliases that one host's peers show. The host keeps them alive, and converts them without the table.

use std::collections::BTreeMap;
use std::net::{SocketAddr, SocketAddrV4};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Alias, Source, assign, from_enet, is_in_range, plain, resolve, show, without_port};
use crate::capi::abi::ENetAddress;
use crate::protocol::Slot;

/// A slot keeps its alias until it shows another address, since `peer->address` outlasts the connection.
#[derive(Default)]
pub struct PeerAliases {
    /// As long as the last slot that has had one needs.
    by_slot: Vec<Option<Arc<Alias>>>,
    by_address: BTreeMap<(SocketAddr, Slot), Arc<Alias>>,
}

impl PeerAliases {
    /// What the address in the struct of `slot` means.
    #[inline]
    pub fn import(&self, slot: Slot, address: ENetAddress) -> SocketAddr {
        let v4 = SocketAddrV4::from(address);
        if !is_in_range(*v4.ip()) {
            return v4.into();
        }
        match self.by_slot.get(slot) {
            Some(Some(alias)) if alias.ip == *v4.ip() => resolve(alias, address.port),
            _ => from_enet(address),
        }
    }

    /// What the struct of `slot` is to show for `address`.
    #[inline]
    pub fn export(&mut self, slot: Slot, address: SocketAddr) -> ENetAddress {
        match (self.by_slot.get(slot).and_then(Option::as_ref), plain(address)) {
            (None, Some(plain)) => plain,
            (Some(alias), None) if alias.address == without_port(address) => show(alias, address.port()),
            _ => self.replace(slot, address),
        }
    }

    #[cold]
    fn replace(&mut self, slot: Slot, address: SocketAddr) -> ENetAddress {
        self.by_slot.resize(self.by_slot.len().max(slot + 1), None);
        if let Some(former) = self.by_slot[slot].take() {
            self.by_address.remove(&(former.address, slot));
        }
        plain(address).unwrap_or_else(|| {
            let alias = self.by_slot[slot].insert(assign(address, Source::Network));
            self.by_address.insert((alias.address, slot), Arc::clone(alias));
            show(alias, address.port())
        })
    }

    /// Whether a slot shows `address`, with any port.
    pub fn contains(&self, address: SocketAddr) -> bool {
        self.by_address.range(in_any_slot(address)).next().is_some()
    }

    /// How to show the sender of a datagram. A stranger enters the table only if the program `may_answer` it, so a
    /// flood costs other hosts no lock.
    #[inline]
    pub fn sender(&self, address: SocketAddr, may_answer: impl FnOnce() -> bool) -> ENetAddress {
        plain(address).unwrap_or_else(|| match self.by_address.range(in_any_slot(address)).next() {
            Some((_, alias)) => show(alias, address.port()),
            None if may_answer() => super::to_enet(address, Source::Network),
            None => show(&Alias::preferred(address), address.port()),
        })
    }
}

fn in_any_slot(address: SocketAddr) -> RangeInclusive<(SocketAddr, Slot)> {
    (without_port(address), 0)..=(without_port(address), Slot::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peers_address_is_converted_while_the_table_is_locked() {
        let (mut peers, address) = (PeerAliases::default(), "[fe80::7%3]:7777".parse().unwrap());
        let shown = peers.export(2, address);
        let _locked = crate::capi::alias::table();
        assert_eq!(peers.import(2, shown), address);
        assert_eq!((peers.export(2, address), peers.sender(address, || true)), (shown, shown));
        assert_ne!(peers.sender("[2001:db8::5]:7777".parse().unwrap(), || false), shown);
    }

    #[test]
    fn an_address_is_kept_until_no_slot_shows_it() {
        let (mut peers, address) = (PeerAliases::default(), "[2001:db8::6]:1".parse().unwrap());
        assert_eq!(peers.export(0, address), peers.export(1, address));
        peers.export(0, "192.0.2.1:1".parse().unwrap());
        assert!(peers.contains(address));
        peers.export(1, "[2001:db8::7]:1".parse().unwrap());
        assert!(!peers.contains(address));
    }
}
