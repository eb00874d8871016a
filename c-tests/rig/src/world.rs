//! The state of a thread's rig.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::Once;
use std::time::Duration;

use enet::net::sim::{LinkId, Network};
use fastrand::Rng;
use libc::{c_int, c_void};

use crate::socket::Descriptor;
use crate::{Errno, RigFilter, RigOffloadCounters, RigWaitHook};

/// Sends that are to fail. Port 0 matches any.
pub(crate) struct SendFault {
    pub from: u16,
    pub to: u16,
    pub errno: Errno,
    pub left: u32,
}

impl SendFault {
    pub fn applies_to_sender(&self, port: u16) -> bool {
        self.left > 0 && [0, port].contains(&self.from)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct WaitHook {
    pub run: RigWaitHook,
    pub context: *mut c_void,
    pub interval: Duration,
}

pub(crate) struct World {
    pub network: Network,
    pub links: Vec<LinkId>,
    pub descriptors: BTreeMap<c_int, Descriptor>,
    /// What each clock shows at time 0, in microseconds.
    pub monotonic_start: i64,
    pub wall_start: i64,
    pub test_random: Rng,
    pub system_random: Rng,
    pub filter: Option<(RigFilter, *mut c_void)>,
    pub wait_hook: Option<WaitHook>,
    pub in_wait_hook: bool,
    pub interruptions: u32,
    pub send_faults: Vec<SendFault>,
    pub failed_sends: u64,
    pub loses_segmented: bool,
    pub loses_merged: bool,
    pub offloaded: RigOffloadCounters,
}

impl World {
    pub fn new(seed: u64, monotonic_start: i64, wall_start: i64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            network: Network::new(random.u64(..)),
            links: Vec::new(),
            descriptors: BTreeMap::new(),
            monotonic_start,
            wall_start,
            test_random: random.fork(),
            system_random: random.fork(),
            filter: None,
            wait_hook: None,
            in_wait_hook: false,
            interruptions: 0,
            send_faults: Vec::new(),
            failed_sends: 0,
            loses_segmented: false,
            loses_merged: false,
            offloaded: RigOffloadCounters::default(),
        }
    }
}

thread_local! {
    // Without a destructor, it can be read while a thread starts or ends.
    static WORLD: ManuallyDrop<RefCell<Option<World>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

pub(crate) fn replace(world: Option<World>) {
    static ONCE: Once = Once::new();
    ONCE.call_once(clear_process_secret);
    WORLD.with(|cell| cell.replace(world));
}

/// A library may draw on the random bytes that the kernel gives a program, and a seed must repeat in any process.
fn clear_process_secret() {
    // SAFETY: these 16 bytes are on the first thread's stack, and libc has long since taken its copy.
    unsafe { (libc::getauxval(libc::AT_RANDOM) as *mut [u8; 16]).write([0; 16]) }
}

/// Runs `action` if this thread is in the rig. What the rig's own code calls meanwhile goes to libc.
pub(crate) fn if_active<T>(action: impl FnOnce(&mut World) -> T) -> Option<T> {
    WORLD.with(|cell| cell.try_borrow_mut().ok()?.as_mut().map(action))
}

pub(crate) fn with<T>(action: impl FnOnce(&mut World) -> T) -> T {
    if_active(action).expect("call rig_reset on this thread first")
}

/// Runs `action` if `fd` is a simulated socket.
pub(crate) fn if_simulated<T>(fd: c_int, action: impl FnOnce(&mut Descriptor) -> T) -> Option<T> {
    if_active(|world| world.descriptors.get_mut(&fd).map(action))?
}

pub(crate) fn with_socket<T>(fd: c_int, action: impl FnOnce(&mut Descriptor) -> T) -> T {
    if_simulated(fd, action).expect("not a UDP socket that this thread opened since rig_reset")
}
