//! A stand-in for a TCP download: Reno's window (RFC 5681) on plain UDP.
//!
//! Each acknowledgement names its datagram and says how many have arrived, so the sender learns of
//! losses as precisely as with selective acknowledgements. A later datagram counts as the resend.

use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;

use crate::flow::Flow;
use crate::scenario::{FULL_ON_WIRE, FULL_PAYLOAD, FlowOutcome, HEADERS, MS, SECOND};

const DATAGRAM: usize = FULL_ON_WIRE - HEADERS;
/// A kernel answers at once, whatever the game's frame rate is.
const TICK: u64 = MS / 2;
const INITIAL_WINDOW: f64 = 10.0;
/// Linux's least margin between the round-trip time and a timeout.
const TIMEOUT_MARGIN: u64 = 200 * MS;

pub struct Reno {
    sender: UdpSocket,
    receiver: UdpSocket,
    received: u64,
    /// In datagrams, as is `threshold`.
    window: f64,
    threshold: f64,
    next: u64,
    /// Datagrams before this one are acknowledged or given up.
    oldest: u64,
    lost: u64,
    /// Losses of datagrams before this one have had their answer.
    recovery_ends: u64,
    rtt: Option<u64>,
    last_progress: u64,
    timeouts: u32,
}

impl Reno {
    pub fn new(start: u64) -> Self {
        let (sender, receiver) = (socket(), socket());
        sender.connect((Ipv4Addr::LOCALHOST, port(&receiver))).expect("the rig connects");
        receiver.connect((Ipv4Addr::LOCALHOST, port(&sender))).expect("the rig connects");
        Self {
            sender,
            receiver,
            received: 0,
            window: INITIAL_WINDOW,
            threshold: f64::INFINITY,
            next: 0,
            oldest: 0,
            lost: 0,
            recovery_ends: 0,
            rtt: None,
            last_progress: start,
            timeouts: 0,
        }
    }

    fn acknowledged(&mut self, [number, sent, received]: [u64; 3], now: u64) {
        let sample = now - sent;
        self.rtt = Some(self.rtt.map_or(sample, |rtt| (7 * rtt + sample) / 8));
        (self.last_progress, self.timeouts) = (now, 0);
        let lost_before = std::mem::replace(&mut self.lost, number + 1 - received);
        let newly_lost = self.lost - lost_before;
        let newly_settled = (number + 1).saturating_sub(self.oldest);
        self.oldest += newly_settled;
        if number < self.recovery_ends + newly_lost {
            return;
        }
        if newly_lost > 0 {
            self.back_off();
        } else if self.window < self.threshold {
            self.window += newly_settled as f64;
        } else {
            self.window += newly_settled as f64 / self.window;
        }
    }

    fn back_off(&mut self) {
        self.threshold = (self.window / 2.0).max(2.0);
        self.window = self.threshold;
        self.recovery_ends = self.next;
    }

    fn check_timeout(&mut self, now: u64) {
        let timeout = self.rtt.map_or(SECOND, |rtt| rtt + rtt.max(TIMEOUT_MARGIN));
        if now - self.last_progress > timeout << self.timeouts {
            if self.timeouts == 0 {
                self.back_off();
            }
            (self.window, self.oldest, self.recovery_ends) = (1.0, self.next, self.next);
            (self.last_progress, self.timeouts) = (now, self.timeouts + 1);
        }
    }
}

impl Flow for Reno {
    fn ports(&self) -> (u16, Vec<u16>) {
        (port(&self.sender), vec![port(&self.receiver)])
    }

    fn step(&mut self, now: u64) -> u64 {
        while let Some([number, sent, _]) = receive(&self.receiver) {
            self.received += 1;
            send(&self.receiver, [number, sent, self.received], FIELDS);
        }
        while let Some(acknowledgement) = receive(&self.sender) {
            self.acknowledged(acknowledgement, now);
        }
        self.check_timeout(now);
        while ((self.next - self.oldest + 1) as f64) <= self.window {
            send(&self.sender, [self.next, now, 0], DATAGRAM);
            self.next += 1;
        }
        now + TICK
    }

    fn downloaded(&self) -> usize {
        self.received as usize * FULL_PAYLOAD
    }

    fn socket_drops(&self) -> u64 {
        enet_rig::rig_socket_counters(self.receiver.as_raw_fd()).overflowed
    }

    fn state(&self) -> String {
        format!("window {:8.0} rtt {:4}", self.window * DATAGRAM as f64, self.rtt.unwrap_or(0) / MS)
    }

    fn outcome(&mut self, _: u64) -> FlowOutcome {
        FlowOutcome { delivered: self.downloaded(), ..FlowOutcome::default() }
    }
}

/// The length of a datagram's number, its time of sending, and the receiver's count.
const FIELDS: usize = 24;

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).expect("the rig has a free port");
    socket.set_nonblocking(true).expect("the rig's sockets can be non-blocking");
    socket
}

fn port(socket: &UdpSocket) -> u16 {
    socket.local_addr().expect("the socket is bound").port()
}

fn send(socket: &UdpSocket, fields: [u64; 3], length: usize) {
    let mut datagram = [0; DATAGRAM];
    datagram[..FIELDS].copy_from_slice(fields.map(u64::to_ne_bytes).as_flattened());
    socket.send(&datagram[..length]).expect("the rig takes every datagram");
}

fn receive(socket: &UdpSocket) -> Option<[u64; 3]> {
    let mut fields = [[0; 8]; 3];
    socket.recv(fields.as_flattened_mut()).ok()?;
    Some(fields.map(u64::from_ne_bytes))
}
