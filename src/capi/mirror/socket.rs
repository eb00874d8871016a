//! `host->socket`, which a program may replace, and which becomes IPv6 when that is first needed.

use std::io;
use std::net::SocketAddr;

use super::Mirror;
use crate::capi::abi::ENetSocket;
use crate::capi::alias;
use crate::capi::handle::{HostDriver, State};
use crate::capi::socket::family;
use crate::net::dual_stack;

/// What a host knows of its socket.
pub struct SocketState {
    /// As it was last shown.
    shown: ENetSocket,
    /// [`family::upgrades`] when the socket's family was last checked.
    upgrades: usize,
    /// The program has asked for callers by IPv6. Calling an IPv6 address does not: the port's firewall may know
    /// only IPv4.
    listens_on_ipv6: bool,
}

impl SocketState {
    pub fn new(socket: ENetSocket, is_ipv6: bool) -> Self {
        Self { shown: socket, upgrades: family::upgrades(), listens_on_ipv6: is_ipv6 }
    }
}

impl Mirror {
    /// Whether the program expects datagrams from an IPv6 address.
    pub(super) fn expects(&self, remote: SocketAddr) -> bool {
        self.socket.listens_on_ipv6
            || self.aliases.contains(remote)
            || alias::was_contacted(self.socket.shown, remote)
    }
}

#[inline]
pub fn import(driver: &mut HostDriver) {
    let mirror = &driver.endpoint.context.interface;
    // SAFETY: the host outlives its mirror.
    let socket = unsafe { (*mirror.host).socket };
    if (socket, family::upgrades()) != (mirror.socket.shown, mirror.socket.upgrades) {
        follow(driver, socket);
    }
}

#[cold]
fn follow(driver: &mut HostDriver, socket: ENetSocket) {
    let (known, transport) = (&mut driver.endpoint.context.interface.socket, driver.transport.socket_mut());
    known.upgrades = family::upgrades();
    if socket != known.shown {
        transport.adopt(socket);
        (known.shown, known.listens_on_ipv6) = (socket, transport.is_ipv6());
    } else if !transport.is_ipv6() && dual_stack::is_ipv6(socket) {
        transport.adopt(socket);
    }
}

impl State {
    /// Lets the host reach IPv6 addresses. On failure nothing has changed.
    pub fn use_ipv6(&mut self) -> io::Result<()> {
        let socket = self.driver.transport.socket_mut().upgrade()?;
        let mirror = &mut self.driver.endpoint.context.interface;
        mirror.socket.shown = socket;
        // SAFETY: the host outlives its mirror.
        unsafe { (*mirror.host).socket = socket };
        alias::meet_ipv6();
        Ok(())
    }

    /// As [`use_ipv6`](Self::use_ipv6), and takes datagrams from any of them.
    pub fn listen_on_ipv6(&mut self) -> io::Result<()> {
        self.use_ipv6()?;
        self.driver.endpoint.context.interface.socket.listens_on_ipv6 = true;
        Ok(())
    }
}
