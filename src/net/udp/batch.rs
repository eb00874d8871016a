//! Linux's path: many datagrams for each system call, segmented and merged by the kernel.

use std::cell::OnceCell;
use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;

use socket2::SockAddr;

use super::control::{Control, Kind};
use super::endpoint::{Endpoint, SLOT, Setback, route_of};
use super::system::{self, Envelope, checked};
use crate::net::{Backlog, Inbox, Outbox, Run, Setting};

const UDP_SEGMENT: Kind = (libc::SOL_UDP, libc::UDP_SEGMENT);
const UDP_GRO: Kind = (libc::SOL_UDP, libc::UDP_GRO);

const MAX_RUNS: usize = 64;

/// Room for the most that the kernel merges.
const MERGED_SLOT: usize = 64 * 1024;
const FEWEST_SLOTS: usize = 4;
const MOST_SLOTS: usize = 32;
const MOST_MERGED_SLOTS: usize = 8;
const PATTERNS: u32 = u16::BITS;
const READ_ATTEMPTS: usize = 4;

/// A vain peek before a read costs about what this many peeks at an empty socket save.
const IDLE_READS: u32 = 8;

#[derive(Debug, Default)]
pub struct Batcher {
    /// Whether `UDP_SEGMENT` works. Most hosts never need to ask.
    segments: OnceCell<bool>,
    bursts_expected: bool,
    /// `UDP_GRO` is on.
    merging: bool,
    /// How many slots the last read filled, if that was all of them.
    filled: usize,
    /// A bit for each recent receive, the last one lowest: whether it found anything.
    history: u32,
    /// For each pattern of recent outcomes, whether the receive after it last found anything.
    sequels: u16,
}

impl Batcher {
    pub fn unless_turned_off() -> Option<Self> {
        (Setting::of("ENET_OFFLOAD") != Setting::Off).then(Self::default)
    }

    /// A kernel without `UDP_SEGMENT` ignores the control message, and would send a run as one datagram.
    pub fn segments(&self, endpoint: &Endpoint) -> bool {
        *self.segments.get_or_init(|| {
            let (raw, (level, name)) = (endpoint.descriptor.raw(), UDP_SEGMENT);
            let (mut value, mut size): (c_int, _) = (0, size_of::<c_int>() as libc::socklen_t);
            // SAFETY: the pointer and the size describe `value`.
            unsafe { libc::getsockopt(raw, level, name, (&raw mut value).cast(), &mut size) == 0 }
        })
    }

    /// Sends from the front of `outbox`. Returns whether the socket had room, or `None` if the first run is
    /// to be sent one datagram at a time.
    #[inline(always)]
    pub fn send(&mut self, endpoint: &Endpoint, outbox: &mut Outbox) -> io::Result<Option<bool>> {
        let alone = outbox.runs().len() == 1 && !outbox.runs().any(|run| is_segmented(&run));
        if alone || !self.segments(endpoint) {
            return Ok(None);
        }
        match send_runs(endpoint, outbox) {
            // A short count hides an error, which the next call meets first.
            Ok(count) => outbox.pop_runs(count),
            Err(error) => {
                if error.raw_os_error() == Some(libc::EIO) {
                    // The driver cannot segment.
                    self.segments = false.into();
                }
                match Setback::of(error)? {
                    Setback::WouldBlock => return Ok(Some(false)),
                    Setback::Interrupted => {}
                    // They may pass one by one, as those above the link's MTU do in fragments.
                    Setback::Loss => return Ok(None),
                }
            }
        }
        Ok(Some(true))
    }

    pub fn expect_bursts(&mut self, endpoint: &Endpoint, expected: bool) {
        self.bursts_expected = expected;
        if expected != self.merging {
            let raw = endpoint.descriptor.raw();
            // Datagrams that were merged just before stay so, and their size is told only while the option is
            // on. It then stays on until a receive has emptied the socket.
            let stopped = !expected && system::set_option(raw, UDP_GRO, false).is_ok() && is_empty(endpoint);
            self.merging = !stopped && system::set_option(raw, UDP_GRO, true).is_ok();
        }
    }

    #[inline(always)]
    pub fn receive(&mut self, endpoint: &Endpoint, inbox: &mut Inbox) -> io::Result<Backlog> {
        let backlog = if self.filled == 0 && self.finds_empty(endpoint, inbox)? {
            Backlog::Drained
        } else {
            self.receive_batch(endpoint, inbox)?
        };
        let (found, pattern) = (!inbox.is_empty(), self.history % PATTERNS);
        self.sequels = self.sequels & !(1 << pattern) | u16::from(found) << pattern;
        self.history = self.history << 1 | u32::from(found);
        if self.merging && !self.bursts_expected && backlog == Backlog::Drained {
            self.expect_bursts(endpoint, false);
        }
        Ok(backlog)
    }

    /// Tries `recvfrom` where the socket is probably empty: it says so a fifth sooner than `recvmmsg`.
    #[inline(always)]
    fn finds_empty(&self, endpoint: &Endpoint, inbox: &mut Inbox) -> io::Result<bool> {
        if endpoint.reports_local || self.merging {
            // It would lose the control messages, so it can only peek.
            return Ok(self.history.trailing_zeros() >= IDLE_READS && is_empty(endpoint));
        }
        // A program's loop repeats itself, so what followed these outcomes last time is the best guide.
        Ok(self.sequels >> (self.history % PATTERNS) & 1 == 0
            && endpoint.receive_one(inbox)? == Some(Setback::WouldBlock))
    }

    fn receive_batch(&mut self, endpoint: &Endpoint, inbox: &mut Inbox) -> io::Result<Backlog> {
        let (slot, most) = if self.merging { (MERGED_SLOT, MOST_MERGED_SLOTS) } else { (SLOT, MOST_SLOTS) };
        // Slots cost time to set up and memory to keep, so there are many only within a burst.
        let slots = match std::mem::take(&mut self.filled) {
            0 => FEWEST_SLOTS - usize::from(!inbox.is_empty()),
            filled => (filled + filled / 2).max(inbox.spare() / slot).min(most),
        };
        for _ in 0..READ_ATTEMPTS {
            match receive_into(endpoint, inbox, slot, slots) {
                Ok(count) if count < slots => break,
                Ok(count) => {
                    self.filled = count;
                    return Ok(Backlog::More);
                }
                Err(error) => {
                    if Setback::of(error)? == Setback::WouldBlock {
                        break;
                    }
                }
            }
        }
        Ok(Backlog::Drained)
    }
}

fn is_segmented(run: &Run) -> bool {
    run.bytes.len() > run.segment
}

fn is_empty(endpoint: &Endpoint) -> bool {
    let peek = endpoint.descriptor.socket().recv_with_flags(&mut [], libc::MSG_PEEK | system::RECEIVE_FLAGS);
    peek.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}

/// What the system needs to know about one run.
struct Parcel {
    destination: SockAddr,
    payload: libc::iovec,
    control: Control,
}

/// Returns how many runs have left, which is at least one.
#[inline(never)]
fn send_runs(endpoint: &Endpoint, outbox: &Outbox) -> io::Result<usize> {
    let mut parcels = [const { MaybeUninit::uninit() }; MAX_RUNS];
    let mut headers = [const { MaybeUninit::uninit() }; MAX_RUNS];
    for ((run, parcel), header) in outbox.runs().zip(&mut parcels).zip(&mut headers) {
        let Parcel { destination, payload, control } = parcel.write(Parcel {
            destination: endpoint.destination(run.route.remote),
            payload: libc::iovec { iov_base: run.bytes.as_ptr().cast_mut().cast(), iov_len: run.bytes.len() },
            control: Control::EMPTY,
        });
        if let Some(local) = run.route.local {
            system::push_source(control, local);
        }
        // Some drivers reject the message on a single segment.
        if is_segmented(&run) {
            control.push(UDP_SEGMENT, run.segment as u16);
        }
        let address = (destination.as_ptr().cast_mut(), destination.len());
        let msg_hdr = system::message_header(address, payload, &mut control.bytes[..control.length]);
        header.write(libc::mmsghdr { msg_hdr, msg_len: 0 });
    }
    let (raw, count) = (endpoint.descriptor.raw(), outbox.runs().len().min(MAX_RUNS));
    // SAFETY: `count` headers are written. They point into `parcels` and `outbox`, which the kernel only reads.
    checked(unsafe { libc::sendmmsg(raw, headers.as_mut_ptr().cast(), count as _, system::SEND_FLAGS as _) })
}

/// Returns how many of the `slots`, each of `slot` bytes, were filled.
fn receive_into(endpoint: &Endpoint, inbox: &mut Inbox, slot: usize, slots: usize) -> io::Result<usize> {
    let mut envelopes = [const { MaybeUninit::uninit() }; MOST_SLOTS];
    let mut headers = [const { MaybeUninit::uninit() }; MOST_SLOTS];
    let first = inbox.end();
    let room = inbox.room(slot * slots).chunks_exact_mut(slot);
    for ((bytes, envelope), header) in room.zip(&mut envelopes[..slots]).zip(&mut headers) {
        header.write(libc::mmsghdr { msg_hdr: envelope.write(Envelope::new(bytes)).header(), msg_len: 0 });
    }
    let (raw, flags) = (endpoint.descriptor.raw(), system::RECEIVE_FLAGS as _);
    // SAFETY: `slots` headers are written. They point into `envelopes` and `inbox`, which are ours for the call.
    let count = checked(unsafe {
        libc::recvmmsg(raw, headers.as_mut_ptr().cast(), slots as _, flags, std::ptr::null_mut())
    })?;
    for index in 0..count {
        // SAFETY: `count` is at most `slots`, and each envelope is read once.
        let (envelope, header) =
            unsafe { (envelopes[index].assume_init_read(), headers[index].assume_init_ref()) };
        let (sender, control) = envelope.open(&header.msg_hdr);
        let (start, length) = (first + index * slot, header.msg_len as usize);
        let segment = control.find::<c_int>(UDP_GRO).map_or(length, |size| size.max(1) as usize);
        if let Some(route) = route_of(&sender, system::find_local(&control)) {
            inbox.commit(route, start..start + length, segment);
        }
    }
    Ok(count)
}
