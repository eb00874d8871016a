//! What the run asks of a flow, whichever protocol it speaks.

use crate::scenario::FlowOutcome;

pub trait Flow {
    /// The server's port, and each client's.
    fn ports(&self) -> (u16, Vec<u16>);
    /// Does what is due, and returns when to be called again.
    fn step(&mut self, now: u64) -> u64;
    /// Bytes of the download that have arrived.
    fn downloaded(&self) -> usize;
    /// Datagrams that met a full socket at a client.
    fn socket_drops(&self) -> u64;
    /// The sender's state, for a trace.
    fn state(&self) -> String;
    /// Everything but the goodput, which the run works out.
    fn outcome(&mut self, now: u64) -> FlowOutcome;
}
