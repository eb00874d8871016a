//! IPv6 addresses in the 32 bits of `ENetAddress.host`: an alias from 240.0.0.0/4 stands for each, as in RFC 6535.
//!
//! An `ENetAddress` belongs to no host, so the process has one table. Hosts keep the aliases of their own peers,
//! and take the table's lock only for other addresses. A process that never meets IPv6 never takes it.

#![forbid(unsafe_code)]

mod peers;
mod table;

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use peers::PeerAliases;
pub use table::Source;
use table::{Alias, Table, is_in_range};

use super::abi::{ENetAddress, ENetSocket};

static TABLE: Mutex<Table> = Mutex::new(Table::new());
static HAS_MET_IPV6: AtomicBool = AtomicBool::new(false);

/// Until it has, every address means what it does on stock.
#[inline]
pub fn has_met_ipv6() -> bool {
    HAS_MET_IPV6.load(Relaxed)
}

pub fn meet_ipv6() {
    HAS_MET_IPV6.store(true, Relaxed);
}

fn table() -> MutexGuard<'static, Table> {
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How a program is shown `address`.
pub fn to_enet(address: SocketAddr, source: Source) -> ENetAddress {
    plain(address).unwrap_or_else(|| show(&assign(address, source), address.port()))
}

/// How a program is shown where a socket is bound. A socket on `[::]` is on `ENET_HOST_ANY` too.
pub fn local_to_enet(mut address: SocketAddr) -> ENetAddress {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::UNSPECIFIED.into());
    }
    to_enet(address, Source::Program)
}

/// What a program means by `address`.
pub fn from_enet(address: ENetAddress) -> SocketAddr {
    find(address).map_or(SocketAddrV4::from(address).into(), |alias| resolve(&alias, address.port))
}

/// As [`from_enet`], for where the program sends from `socket`. A host with that socket then takes the answer.
pub fn contact(socket: ENetSocket, address: ENetAddress) -> SocketAddr {
    let Some(alias) = find(address) else { return SocketAddrV4::from(address).into() };
    table().note_contact(socket as _, &alias);
    resolve(&alias, address.port)
}

pub fn was_contacted(socket: ENetSocket, address: SocketAddr) -> bool {
    table().was_contacted(socket as _, without_port(address))
}

/// `address` as it is, unless it needs an alias.
#[inline]
fn plain(address: SocketAddr) -> Option<ENetAddress> {
    match address {
        SocketAddr::V4(v4) if !is_in_range(*v4.ip()) => Some(v4.into()),
        _ => None,
    }
}

fn without_port(mut address: SocketAddr) -> SocketAddr {
    address.set_port(0);
    address
}

fn assign(address: SocketAddr, source: Source) -> Arc<Alias> {
    if address.is_ipv6() {
        meet_ipv6();
    }
    let address = without_port(address);
    if has_met_ipv6() { table().assign(address, source) } else { Alias::preferred(address).into() }
}

fn find(address: ENetAddress) -> Option<Arc<Alias>> {
    let ip = *SocketAddrV4::from(address).ip();
    (is_in_range(ip) && has_met_ipv6()).then(|| table().find(ip))?
}

fn show(alias: &Alias, port: u16) -> ENetAddress {
    SocketAddrV4::new(alias.ip, port).into()
}

fn resolve(alias: &Alias, port: u16) -> SocketAddr {
    let mut address = alias.address;
    address.set_port(port);
    address
}
