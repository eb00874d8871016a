//! libc's ways to send, with Linux's segmentation and choice of source address.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use enet::net::Route;
use enet::net::sim::Datagram;
use libc::{c_int, c_uint, c_void, iovec, mmsghdr, msghdr, sockaddr, socklen_t};

use crate::socket::read_address;
use crate::{Errno, RigDatagram, array, report, world};

pub(crate) const MAX_PAYLOAD: usize = 65_507;
/// The limit of older kernels, for sending and for merging.
pub(crate) const MAX_SEGMENTS: usize = 64;

/// One `msghdr`, read.
#[derive(Default)]
struct Message {
    to: Option<SocketAddr>,
    from: Option<IpAddr>,
    segment: Option<usize>,
    data: Vec<u8>,
}

impl Message {
    /// # Safety
    ///
    /// `header` is fit for `sendmsg`.
    unsafe fn read(header: &msghdr) -> Result<Self, Errno> {
        let mut message = Self::default();
        // SAFETY: the caller's promise covers the name, the buffers and each control message's data.
        unsafe {
            if !header.msg_name.is_null() {
                message.to = Some(read_address(header.msg_name.cast(), header.msg_namelen)?);
            }
            let buffers = array(header.msg_iov, header.msg_iovlen);
            message.data.reserve_exact(buffers.iter().map(|buffer| buffer.iov_len).sum());
            for buffer in buffers {
                message.data.extend_from_slice(array(buffer.iov_base.cast(), buffer.iov_len));
            }
            let mut control = libc::CMSG_FIRSTHDR(header);
            while !control.is_null() {
                let value = libc::CMSG_DATA(control);
                let length = (*control).cmsg_len - libc::CMSG_LEN(0) as usize;
                match ((*control).cmsg_level, (*control).cmsg_type) {
                    (libc::SOL_UDP, libc::UDP_SEGMENT) if length == size_of::<u16>() => {
                        message.segment = Some(value.cast::<u16>().read_unaligned().into());
                    }
                    (libc::IPPROTO_IP, libc::IP_PKTINFO) if length == size_of::<libc::in_pktinfo>() => {
                        let source = value.cast::<libc::in_pktinfo>().read_unaligned().ipi_spec_dst;
                        message.from = Some(source.s_addr.to_ne_bytes().into());
                    }
                    (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO) if length == size_of::<libc::in6_pktinfo>() => {
                        message.from =
                            Some(value.cast::<libc::in6_pktinfo>().read_unaligned().ipi6_addr.s6_addr.into());
                    }
                    _ => return Err(libc::EINVAL),
                }
                control = libc::CMSG_NXTHDR(header, control);
            }
        }
        Ok(message)
    }

    fn send(self, fd: c_int) -> Result<isize, Errno> {
        let length = self.data.len();
        let (whole, segment) = world::with_socket(fd, |descriptor| {
            let remote = self.to.or(descriptor.connected_to).ok_or(libc::EDESTADDRREQ)?;
            descriptor.check_family(remote)?;
            let segment = self.segment.unwrap_or(descriptor.options.segment);
            if length > MAX_PAYLOAD {
                Err(libc::EMSGSIZE)
            } else if remote.port() == 0 || (segment > 0 && length > segment * MAX_SEGMENTS) {
                Err(libc::EINVAL)
            } else if remote.ip() == Ipv4Addr::BROADCAST && !descriptor.options.broadcast {
                Err(libc::EACCES)
            } else {
                let route = Route { remote, local: self.from };
                Ok((descriptor.bound().datagram(route, self.data), segment))
            }
        })?;
        fail_if_told(&whole)?;
        if segment == 0 || length <= segment {
            send_one(fd, whole);
        } else if segments_leave(length.div_ceil(segment)) {
            for data in whole.data.chunks(segment) {
                send_one(fd, Datagram { data: data.to_vec(), ..whole });
            }
        }
        Ok(length as isize)
    }
}

/// Counts the datagrams of a segmented send, and says whether they get out.
fn segments_leave(count: usize) -> bool {
    world::with(|world| {
        world.offloaded.segmented += count as u64;
        !world.loses_segmented
    })
}

fn fail_if_told(datagram: &Datagram) -> Result<(), Errno> {
    world::with(|world| {
        let (from, to) = (datagram.from.port(), datagram.to.port());
        let mut faults = world.send_faults.iter_mut();
        let Some(fault) = faults.find(|fault| fault.applies_to_sender(from) && [0, to].contains(&fault.to))
        else {
            return Ok(());
        };
        fault.left -= u32::from(fault.left != u32::MAX);
        world.failed_sends += 1;
        Err(fault.errno)
    })
}

fn send_one(fd: c_int, datagram: Datagram) {
    let (data, length) = (datagram.data.as_ptr(), datagram.data.len());
    world::with_socket(fd, |descriptor| {
        descriptor.sent += 1;
        descriptor.sent_bytes += length as u64;
    });
    let passes = world::with(|world| world.filter).is_none_or(|(filter, context)| {
        let shown = RigDatagram { from: datagram.from.into(), to: datagram.to.into(), data, length };
        // SAFETY: promised to `rig_filter`.
        unsafe { filter(context, &shown) != 0 }
    });
    if passes {
        world::with(|world| world.network.send(datagram));
    }
}

/// A header for the one `buffer`, without control messages.
pub(crate) fn plain_header(buffer: &mut iovec, address: *mut sockaddr, address_length: socklen_t) -> msghdr {
    // SAFETY: all zeroes is an empty header.
    let empty = unsafe { std::mem::zeroed() };
    msghdr { msg_name: address.cast(), msg_namelen: address_length, msg_iov: buffer, msg_iovlen: 1, ..empty }
}

/// Works through `messages` as Linux does: an error is reported only if it comes first.
pub(crate) fn each_message(
    messages: &mut [mmsghdr],
    mut transfer: impl FnMut(usize, &mut msghdr) -> Result<isize, Errno>,
) -> Result<c_int, Errno> {
    for (done, message) in messages.iter_mut().enumerate() {
        match transfer(done, &mut message.msg_hdr) {
            Ok(length) => message.msg_len = length as c_uint,
            Err(errno) if done == 0 => return Err(errno),
            Err(_) => return Ok(done as c_int),
        }
    }
    Ok(messages.len() as c_int)
}

interpose! {
    fn sendmsg(fd: c_int, header: *const msghdr, _flags: c_int) -> isize {
        world::if_simulated(fd, |_| ())?;
        // SAFETY: the caller gives such a header.
        Some(report(unsafe { Message::read(&*header) }.and_then(|message| message.send(fd))))
    }

    fn sendmmsg(fd: c_int, messages: *mut mmsghdr, count: c_uint, _flags: c_int) -> c_int {
        world::if_simulated(fd, |_| ())?;
        // SAFETY: the caller gives `count` such headers.
        Some(report(unsafe {
            each_message(crate::array_mut(messages, count as usize), |_, header| Message::read(header)?.send(fd))
        }))
    }

    fn sendto(fd: c_int, data: *const c_void, length: usize, flags: c_int, to: *const sockaddr, to_length: socklen_t) -> isize {
        world::if_simulated(fd, |_| ())?;
        let mut buffer = iovec { iov_base: data.cast_mut(), iov_len: length };
        // SAFETY: the header holds the caller's buffer and address.
        Some(unsafe { sendmsg(fd, &plain_header(&mut buffer, to.cast_mut(), to_length), flags) })
    }

    fn send(fd: c_int, data: *const c_void, length: usize, flags: c_int) -> isize {
        world::if_simulated(fd, |_| ())?;
        // SAFETY: the caller gives `length` bytes, and the address may be NULL.
        Some(unsafe { sendto(fd, data, length, flags, std::ptr::null(), 0) })
    }
}
