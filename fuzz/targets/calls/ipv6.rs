//! Addresses of both families, and the calls that take them.

use std::ffi::CStr;

use enet::fuzzing::c::*;
use enet_fuzz::{Choices, pattern};

use crate::{address, choose};

/// The last is a real IPv4 address, or else the alias of the one before it.
const LITERALS: [&CStr; 6] = [c"::1", c"[::]", c"fe80::1%1", c"240.0.0.1", c"2001:db8::1", c"255.146.176.88"];

/// Where the host at `side` is bound. Only one on any address can change its family.
pub fn place(side: usize) -> ENetAddress {
    if choose(Choices::flag) { ENetAddress { host: ENET_HOST_ANY, ..address(side) } } else { address(side) }
}

/// An address with the port of the host at `side`.
pub fn any_address(side: usize) -> ENetAddress {
    let (mut address, literal) = (address(side), choose(|choices| choices.one_of(&LITERALS)));
    // SAFETY: the pointers are valid.
    assert_eq!(unsafe { enet_address_set_host_ip(&mut address, literal.as_ptr()) }, 0);
    address
}

/// Sends or receives on a host's socket, behind its back.
pub unsafe fn use_socket(socket: ENetSocket, other_side: usize) {
    let (mut bytes, mut address) = (pattern(0, 100).to_vec(), any_address(other_side));
    let mut buffer = ENetBuffer { data: bytes.as_mut_ptr().cast(), data_length: bytes.len() };
    // SAFETY: the pointers are valid.
    unsafe {
        if choose(Choices::flag) {
            enet_socket_send(socket, &address, &buffer, 1);
        } else {
            enet_socket_receive(socket, &mut address, &mut buffer, 1);
        }
    }
    check(address);
}

/// An address that is printed and read back must be the same.
pub fn check(address: ENetAddress) {
    let (mut text, mut read_back) = ([0; 64], ENetAddress { host: 0, ..address });
    // SAFETY: the pointers are valid, and the text is terminated before it is read.
    unsafe {
        assert_eq!(enet_address_get_host_ip(&address, text.as_mut_ptr(), text.len()), 0);
        assert_eq!(enet_address_set_host_ip(&mut read_back, text.as_ptr()), 0);
    }
    assert_eq!(read_back, address);
}
