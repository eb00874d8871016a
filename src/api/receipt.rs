//! Learning what became of one reliable packet.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;

use super::lock;

/// What became of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The remote host has all of it. Its program may not have read it yet.
    Acknowledged,
    /// The connection ended first. The packet may have arrived all the same.
    GivenUp,
}

/// Tells what became of a packet, from [`Peer::send_with_receipt`](super::Peer::send_with_receipt). Ask it, or
/// await it while something else services the host.
#[derive(Debug)]
pub struct Receipt(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    outcome: Option<Outcome>,
    waiting: Option<Waker>,
}

impl Receipt {
    /// `None` while the packet is queued or on its way.
    pub fn outcome(&self) -> Option<Outcome> {
        lock(&self.0).outcome
    }
}

impl Future for Receipt {
    type Output = Outcome;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        let mut state = lock(&self.0);
        state.waiting = state.outcome.is_none().then(|| context.waker().clone());
        state.outcome.map_or(Poll::Pending, Poll::Ready)
    }
}

/// The bytes of a packet that has a receipt. To drop them unacknowledged, wherever that happens, is to give up.
pub struct Tracked {
    pub bytes: Bytes,
    state: Arc<Mutex<State>>,
}

impl Tracked {
    pub fn new(bytes: Bytes) -> (Self, Receipt) {
        let state = Arc::default();
        (Self { bytes, state: Arc::clone(&state) }, Receipt(state))
    }

    #[cold]
    pub fn on_acknowledged(&self) {
        self.finish(Outcome::Acknowledged);
    }

    fn finish(&self, outcome: Outcome) {
        let waiting = {
            let mut state = lock(&self.state);
            state.outcome.get_or_insert(outcome);
            state.waiting.take()
        };
        if let Some(task) = waiting {
            task.wake();
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.finish(Outcome::GivenUp);
    }
}
