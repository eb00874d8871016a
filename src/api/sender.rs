//! Sending through a host that another thread or task services.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{fmt, task};

use super::{Error, Packet, PeerId, Receipt, lock};
use crate::{Delivery, Waker};

/// Queues packets for a host from any thread or task, and wakes the host to send them. It never blocks, and does
/// not keep the host open. Clones share one queue, which keeps its order and has no limit.
///
/// The host looks at the peer only later. If that has gone by then, or lacks the channel, the packet is dropped;
/// [`send_with_receipt`](Self::send_with_receipt) tells of that.
#[derive(Clone)]
pub struct Sender(pub(super) Arc<Mailbox>);

/// What a sender has asked of the host.
pub enum Order {
    Send { peer: PeerId, channel: u8, delivery: Delivery, data: Packet },
    Broadcast { except: Option<PeerId>, channel: u8, delivery: Delivery, data: Packet },
    DisconnectLater { peer: PeerId, data: u32 },
}

pub struct Mailbox {
    state: Mutex<State>,
    /// Saves the host the lock while there are no orders.
    has_orders: AtomicBool,
    waker: Waker,
    maximum_packet_size: usize,
}

#[derive(Default)]
struct State {
    orders: Vec<Order>,
    is_closed: bool,
    /// The task that awaits the host, which is cheaper to wake than the socket is.
    task: Option<task::Waker>,
}

impl Sender {
    /// As [`Host::send`](super::Host::send).
    ///
    /// # Errors
    /// [`Error::HostDropped`] or [`Error::PacketTooLarge`], here and below.
    pub fn send(
        &self,
        peer: PeerId,
        channel: u8,
        delivery: Delivery,
        data: impl Into<Packet>,
    ) -> Result<(), Error> {
        self.post(Order::Send { peer, channel, delivery, data: data.into() })
    }

    /// As [`Peer::send_with_receipt`](super::Peer::send_with_receipt).
    pub fn send_with_receipt(
        &self,
        peer: PeerId,
        channel: u8,
        data: impl Into<Packet>,
    ) -> Result<Receipt, Error> {
        let (data, receipt) = data.into().tracked();
        self.send(peer, channel, Delivery::Reliable, data).map(|()| receipt)
    }

    /// As [`Host::broadcast`](super::Host::broadcast).
    pub fn broadcast(&self, channel: u8, delivery: Delivery, data: impl Into<Packet>) -> Result<(), Error> {
        self.post(Order::Broadcast { except: None, channel, delivery, data: data.into() })
    }

    /// As [`Host::broadcast_except`](super::Host::broadcast_except).
    pub fn broadcast_except(
        &self,
        except: PeerId,
        channel: u8,
        delivery: Delivery,
        data: impl Into<Packet>,
    ) -> Result<(), Error> {
        self.post(Order::Broadcast { except: Some(except), channel, delivery, data: data.into() })
    }

    /// As [`Peer::disconnect_later`](super::Peer::disconnect_later).
    pub fn disconnect_later(&self, peer: PeerId, data: u32) -> Result<(), Error> {
        self.post(Order::DisconnectLater { peer, data })
    }

    fn post(&self, order: Order) -> Result<(), Error> {
        let (mailbox, limit) = (&self.0, self.0.maximum_packet_size);
        if let Order::Send { data, .. } | Order::Broadcast { data, .. } = &order
            && data.len() > limit
        {
            return Err(Error::PacketTooLarge { length: data.len(), limit });
        }
        let mut state = lock(&mailbox.state);
        if state.is_closed {
            return Err(Error::HostDropped);
        }
        state.orders.push(order);
        if !mailbox.has_orders.swap(true, Relaxed) {
            let task = state.task.take();
            drop(state);
            match task {
                Some(task) => task.wake(),
                // If the host cannot send to itself, the order waits for its next pass.
                None => _ = mailbox.waker.nudge(),
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sender").finish_non_exhaustive()
    }
}

impl Mailbox {
    pub fn new(waker: Waker, maximum_packet_size: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), has_orders: false.into(), waker, maximum_packet_size })
    }

    #[inline]
    pub fn has_orders(&self) -> bool {
        self.has_orders.load(Relaxed)
    }

    pub fn take_orders(&self) -> Vec<Order> {
        let mut state = lock(&self.state);
        self.has_orders.store(false, Relaxed);
        std::mem::take(&mut state.orders)
    }

    /// Has the next order wake `task`. Those that are here already do not.
    #[cfg(feature = "tokio")]
    pub fn register(&self, task: &task::Waker) {
        lock(&self.state).task = Some(task.clone());
    }

    /// Refuses further orders.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
    }
}
