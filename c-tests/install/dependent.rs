//! A program outside the checkout: a packet that it receives must come from its own allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use enet::{Bytes, Config, Delivery, Event, Host};

const LENGTH: usize = 54_321;

/// Counts the blocks that have the packet's length.
struct Counting(AtomicUsize);

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(usize::from(layout.size() == LENGTH), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut server = Host::server("127.0.0.1:0".parse()?, Config::default())?;
    let mut client = Host::client(Config::default())?;
    client.connect(server.local_address()?, 1, 0)?;
    for _ in 0..30_000 {
        if let Some(Event::Connect { peer, .. }) = client.service(Duration::ZERO)? {
            client.send(peer, 0, Delivery::Reliable, Bytes::from_static(&[7; LENGTH]))?;
        }
        if let Some(Event::Receive { data, .. }) = server.service(Duration::from_millis(1))? {
            assert!(data == [7; LENGTH][..]);
            assert_eq!(ALLOCATOR.0.load(Relaxed), 1, "the packet came from another allocator");
            return Ok(());
        }
    }
    Err("the packet did not arrive".into())
}
