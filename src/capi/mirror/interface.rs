//! How the engine sees a C program: it reads settings from the structs, and calls the program's callbacks.

use std::ffi::c_int;

use super::{Mirror, PeerStorage, peer};
use crate::capi::abi::ENetBuffer;
use crate::capi::alias::{self, Source};
use crate::capi::ext::{ENetAdmission, ENetCall};
use crate::capi::packet::{PacketRef, Received};
use crate::capi::pool;
use crate::net::Route;
use crate::protocol::{Admission, Call, HostSettings, Interface, PeerSettings, Slot};
use crate::wire::Bandwidth;

fn buffer(bytes: &[u8]) -> ENetBuffer {
    ENetBuffer { data: bytes.as_ptr().cast_mut().cast(), data_length: bytes.len() }
}

impl Interface for Mirror {
    type Outgoing = PacketRef;
    type Incoming = Received;

    #[inline]
    fn settings(&self) -> HostSettings {
        let host = self.host;
        // SAFETY: the host outlives `self`.
        unsafe {
            HostSettings {
                mtu: (*host).mtu,
                channel_limit: (*host).channel_limit,
                bandwidth: Bandwidth {
                    incoming: (*host).incoming_bandwidth,
                    outgoing: (*host).outgoing_bandwidth,
                },
                usable_slots: (*host).peer_count,
                peers_per_address: (*host).duplicate_peers,
                maximum_packet_size: (*host).maximum_packet_size,
                maximum_waiting_data: (*host).maximum_waiting_data,
                checksummed: { (*host).checksum }.is_some(),
            }
        }
    }

    #[inline]
    fn peer_settings(&self, slot: Slot) -> Option<PeerSettings> {
        // SAFETY: the peer outlives `self`.
        unsafe {
            let peer = self.peer(slot);
            Some(peer::read_settings(peer, self.aliases.import(slot, (*peer).address)))
        }
    }

    #[inline]
    fn peer_mtu(&self, slot: Slot) -> Option<u32> {
        // SAFETY: the peer outlives `self`.
        Some(unsafe { (*self.peer(slot)).mtu })
    }

    fn decide_call(&mut self, call: Call) -> Admission {
        let (Some(callback), context) = self.admission else { return Admission::Accept };
        let call = ENetCall {
            address: alias::to_enet(call.address, Source::Network),
            data: call.data,
            has_room: call.has_room.into(),
        };
        let mut refusal = 0;
        // SAFETY: the program vouches for its callback.
        match unsafe { callback(context, &call, &mut refusal) } {
            verdict if verdict == ENetAdmission::ENET_ADMISSION_ACCEPT as c_int => Admission::Accept,
            verdict if verdict == ENetAdmission::ENET_ADMISSION_REFUSE as c_int => Admission::Refuse(refusal),
            _ => Admission::Ignore,
        }
    }

    fn open(&mut self, slot: Slot, channels: u8) -> bool {
        let peer = self.peer(slot);
        let Some(storage) = PeerStorage::new(peer, channels) else { return false };
        if self.storage[slot].is_some() {
            // SAFETY: the structs outlive `self`. They still show a connection that ended within this step.
            unsafe { peer::clear(peer, (*self.host).mtu) }
        }
        self.storage[slot] = Some(storage);
        true
    }

    fn checksum(&mut self, parts: &[&[u8]]) -> u32 {
        let buffers = [0, 1].map(|index| buffer(parts.get(index).copied().unwrap_or_default()));
        // SAFETY: the program vouches for its callback, and the buffers are readable.
        unsafe { (*self.host).checksum.map_or(0, |checksum| checksum(buffers.as_ptr(), parts.len().min(2))) }
    }

    #[inline]
    fn compresses(&self) -> bool {
        // SAFETY: the host outlives `self`.
        !unsafe { (*self.host).compressor.context }.is_null()
    }

    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> usize {
        // SAFETY: the program vouches for its compressor, and the lengths are those of the slices.
        unsafe {
            let compressor = (*self.host).compressor;
            compressor.compress.map_or(0, |compress| {
                compress(
                    compressor.context,
                    &buffer(input),
                    1,
                    input.len(),
                    output.as_mut_ptr(),
                    output.len(),
                )
            })
        }
    }

    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> usize {
        // SAFETY: as for `compress`.
        unsafe {
            let compressor = (*self.host).compressor;
            compressor.decompress.filter(|_| self.compresses()).map_or(0, |decompress| {
                decompress(compressor.context, input.as_ptr(), input.len(), output.as_mut_ptr(), output.len())
            })
        }
    }

    #[inline]
    fn intercepts(&self) -> bool {
        // SAFETY: the host outlives `self`.
        unsafe { (*self.host).intercept }.is_some()
    }

    #[inline]
    fn hears(&self, route: Route) -> bool {
        route.remote.is_ipv4() || self.expects(route.remote)
    }

    fn free_spare_packets(&mut self) {
        pool::clear();
    }

    #[inline]
    fn count_sent(&mut self, length: usize) {
        let host = self.host;
        // SAFETY: the host outlives `self`.
        unsafe {
            (*host).total_sent_data = (*host).total_sent_data.wrapping_add(length as u32);
            (*host).total_sent_packets = (*host).total_sent_packets.wrapping_add(1);
        }
    }

    #[inline]
    fn count_received(&mut self, route: Route, length: usize) {
        let host = self.host;
        // SAFETY: the host outlives `self`.
        unsafe {
            (*host).received_address = self.aliases.sender(route.remote, || self.intercepts());
            (*host).total_received_data = (*host).total_received_data.wrapping_add(length as u32);
            (*host).total_received_packets = (*host).total_received_packets.wrapping_add(1);
        }
    }
}
