//! libc's ways to receive, with Linux's merging of datagrams and its control messages.

use std::net::{IpAddr, Ipv4Addr};

use enet::net::sim::{Datagram, Socket};
use libc::{c_int, c_uint, c_void, cmsghdr, in_addr, iovec, mmsghdr, msghdr, sockaddr, socklen_t, timespec};

use crate::send::{MAX_PAYLOAD, MAX_SEGMENTS, each_message, plain_header};
use crate::socket::{Descriptor, write_address};
use crate::{Errno, RigAddress, report, wait, world};

pub(crate) fn peek(descriptor: &Descriptor) -> Option<Datagram> {
    let mut oldest = None;
    descriptor.socket()?.take_if(|datagram| {
        oldest = Some(datagram.clone());
        false
    });
    oldest
}

/// Appends all that a network card with `UDP_GRO` could have merged with `first`.
fn merge(socket: &Socket, first: &mut Datagram) {
    let segment = first.data.len();
    for count in 1..MAX_SEGMENTS {
        let room = if first.data.len() == count * segment { MAX_PAYLOAD - first.data.len() } else { 0 };
        let follows = |next: &Datagram| {
            (next.from, next.to) == (first.from, first.to)
                && (1..=segment.min(room)).contains(&next.data.len())
        };
        let Some(next) = socket.take_if(follows) else { break };
        first.data.extend(next.data);
    }
}

/// What one read gets, with the length of its first datagram.
fn take(descriptor: &Descriptor, flags: c_int) -> Option<(Datagram, usize)> {
    let (socket, peeking) = (descriptor.socket()?, flags & libc::MSG_PEEK != 0);
    let mut datagram = if peeking { peek(descriptor) } else { socket.take() }?;
    let segment = datagram.data.len();
    if descriptor.options.merge && !peeking {
        merge(socket, &mut datagram);
    }
    Some((datagram, segment))
}

/// Counts the datagrams of a merged read, and says whether they get in.
fn merged_arrive(count: usize) -> bool {
    world::with(|world| {
        world.offloaded.merged += count as u64;
        !world.loses_merged
    })
}

/// Adds a control message to the `room` bytes at `header.msg_control`, or says that it did not fit.
///
/// # Safety
///
/// There are `room` bytes, of which `header.msg_controllen` have been used.
unsafe fn add_control<T>(header: &mut msghdr, room: usize, level: c_int, kind: c_int, value: T) {
    // SAFETY: nothing is written beyond `room`.
    unsafe {
        let length = libc::CMSG_LEN(size_of::<T>() as c_uint) as usize;
        if header.msg_controllen + length > room {
            header.msg_flags |= libc::MSG_CTRUNC;
            return;
        }
        let control = header.msg_control.byte_add(header.msg_controllen).cast::<cmsghdr>();
        control.write_unaligned(cmsghdr { cmsg_len: length, cmsg_level: level, cmsg_type: kind });
        libc::CMSG_DATA(control).cast::<T>().write_unaligned(value);
        header.msg_controllen =
            room.min(header.msg_controllen + libc::CMSG_SPACE(size_of::<T>() as c_uint) as usize);
    }
}

fn packet_info(datagram: &Datagram) -> libc::in_pktinfo {
    let called = RigAddress::from(datagram.to).host;
    let loopback = u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets());
    let local = if called == libc::INADDR_BROADCAST { loopback } else { called };
    libc::in_pktinfo {
        ipi_ifindex: 1,
        ipi_spec_dst: in_addr { s_addr: local },
        ipi_addr: in_addr { s_addr: called },
    }
}

/// # Safety
///
/// `header` is fit for `recvmsg`.
unsafe fn receive(fd: c_int, header: &mut msghdr, flags: c_int) -> Result<isize, Errno> {
    let options = world::with_socket(fd, |descriptor| descriptor.options);
    if !options.nonblocking && flags & libc::MSG_DONTWAIT == 0 {
        wait::block(options.receive_timeout, || {
            world::with_socket(fd, |socket| socket.arrivals().waiting > 0)
        })?;
    }
    let (datagram, segment) = loop {
        let (datagram, segment) =
            world::with_socket(fd, |descriptor| take(descriptor, flags)).ok_or(libc::EAGAIN)?;
        if datagram.data.len() == segment || merged_arrive(datagram.data.len().div_ceil(segment)) {
            break (datagram, segment);
        }
    };

    let mut rest = &datagram.data[..];
    let room = std::mem::take(&mut header.msg_controllen);
    // SAFETY: the caller's promise covers the name, the buffers and the room for control messages.
    unsafe {
        write_address(datagram.from, options.is_ipv6, header.msg_name.cast(), &mut header.msg_namelen);
        for buffer in crate::array(header.msg_iov, header.msg_iovlen) {
            let (part, after) = rest.split_at(rest.len().min(buffer.iov_len));
            buffer.iov_base.cast::<u8>().copy_from_nonoverlapping(part.as_ptr(), part.len());
            rest = after;
        }
        header.msg_flags = if rest.is_empty() { 0 } else { libc::MSG_TRUNC };
        if datagram.data.len() > segment {
            add_control(header, room, libc::SOL_UDP, libc::UDP_GRO, segment as c_int);
        }
        match datagram.to.ip() {
            IpAddr::V4(_) if options.packet_info => {
                add_control(header, room, libc::IPPROTO_IP, libc::IP_PKTINFO, packet_info(&datagram));
            }
            IpAddr::V6(called) if options.packet_info_v6 => {
                let info = libc::in6_pktinfo {
                    ipi6_addr: libc::in6_addr { s6_addr: called.octets() },
                    ipi6_ifindex: 1,
                };
                add_control(header, room, libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, info);
            }
            _ => {}
        }
    }
    Ok((datagram.data.len() - if flags & libc::MSG_TRUNC == 0 { rest.len() } else { 0 }) as isize)
}

interpose! {
    fn recvmsg(fd: c_int, header: *mut msghdr, flags: c_int) -> isize {
        world::if_simulated(fd, |_| ())?;
        // SAFETY: the caller gives such a header.
        Some(report(unsafe { receive(fd, &mut *header, flags) }))
    }

    fn recvmmsg(fd: c_int, messages: *mut mmsghdr, count: c_uint, flags: c_int, _timeout: *mut timespec) -> c_int {
        world::if_simulated(fd, |_| ())?;
        let later_flags = if flags & libc::MSG_WAITFORONE == 0 { flags } else { flags | libc::MSG_DONTWAIT };
        // SAFETY: the caller gives `count` such headers.
        Some(report(unsafe {
            each_message(crate::array_mut(messages, count as usize), |done, header| {
                receive(fd, header, if done == 0 { flags } else { later_flags })
            })
        }))
    }

    fn recvfrom(fd: c_int, data: *mut c_void, length: usize, flags: c_int, from: *mut sockaddr, from_length: *mut socklen_t) -> isize {
        world::if_simulated(fd, |_| ())?;
        let mut buffer = iovec { iov_base: data, iov_len: length };
        // SAFETY: the header holds the caller's buffer and address, whose length may be NULL only if it is.
        unsafe {
            let mut header = plain_header(&mut buffer, from, if from.is_null() { 0 } else { *from_length });
            let result = recvmsg(fd, &mut header, flags);
            if !from.is_null() {
                *from_length = header.msg_namelen;
            }
            Some(result)
        }
    }

    fn recv(fd: c_int, data: *mut c_void, length: usize, flags: c_int) -> isize {
        world::if_simulated(fd, |_| ())?;
        // SAFETY: the caller gives room for `length` bytes, and the address may be NULL.
        Some(unsafe { recvfrom(fd, data, length, flags, std::ptr::null_mut(), std::ptr::null_mut()) })
    }
}
