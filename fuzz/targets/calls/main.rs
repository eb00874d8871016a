//! Sequences of C calls and field writes on two hosts, also from inside `intercept` and `freeCallback`.
//!
//! The hosts run on the rig, so time is virtual and no datagram reaches the system. AddressSanitizer watches the
//! memory; the program checks that the structs agree with one another and that every block is given back.

#![no_main]

mod calls;
mod fields;
mod ipv6;

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use enet::fuzzing::c::*;
use enet::net::sim::Conditions;
use enet_fuzz::Choices;

const SLOTS: usize = 3;
const DEEPEST_CALLBACK: u8 = 3;

thread_local! {
    static CHOICES: RefCell<Choices> = RefCell::default();
    static HOSTS: Cell<[*mut ENetHost; 2]> = const { Cell::new([null_mut(); 2]) };
    /// A packet of which the program holds one reference.
    static KEPT: Cell<*mut ENetPacket> = const { Cell::new(null_mut()) };
    static DEPTH: Cell<u8> = const { Cell::new(0) };
    static BLOCKS: Cell<usize> = const { Cell::new(0) };
    /// The allocation that fails, counted from one.
    static FAILS_IN: Cell<u8> = const { Cell::new(0) };
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    CHOICES.set(Choices::new(input));
    FAILS_IN.set(0);
    watch_for_hangs();
    enet_rig::rig_reset(0);
    let link = choose(|choices| choices.one_of(&[Conditions::PERFECT, Conditions::MOBILE, ROUGH]));
    enet_rig::with_network(|network| network.route(None, None, network.add_link(link)));
    // SAFETY: the hosts live until they are destroyed at the end, and the callbacks are an allocator.
    unsafe {
        let callbacks = ENetCallbacks { malloc: Some(allocate), free: Some(free), no_memory: Some(carry_on) };
        // Callbacks stay for the life of a process, and turn the packet pool off.
        if std::env::var_os("ENET_FUZZ_POOL").is_none() {
            assert_eq!(enet_initialize_with_callbacks(enet_linked_version(), &callbacks), 0);
        }
        HOSTS.set([0, 1].map(|index| enet_host_create(&ipv6::place(index), SLOTS, 0, 0, 0)));
        enet_host_connect(HOSTS.get()[0], &address(1), 2, 0);
        for host in HOSTS.get().repeat(3) {
            calls::service(host, true, 100);
        }
        while !choose(|choices| choices.is_empty()) {
            calls::act();
        }
        calls::keep(null_mut());
        HOSTS.replace([null_mut(); 2]).into_iter().for_each(|host| enet_host_destroy(host));
    }
    enet_rig::rig_stop();
    assert_eq!(BLOCKS.get(), 0, "blocks were not given back");
});

const ROUGH: Conditions = Conditions { loss: 0.2, duplicate: 0.2, reorder: 0.2, ..Conditions::PERFECT };

fn choose<T>(choice: impl FnOnce(&mut Choices) -> T) -> T {
    CHOICES.with_borrow_mut(choice)
}

fn address(index: usize) -> ENetAddress {
    ENetAddress { host: u32::from_ne_bytes([10, 0, 0, 1]), port: 7000 + index as u16 }
}

/// libFuzzer's own alarm would judge a run by the rig's clock.
fn watch_for_hangs() {
    extern "C" fn give_up(_: c_int) {
        std::process::abort();
    }
    // SAFETY: the handler only aborts.
    unsafe {
        libc::signal(libc::SIGALRM, give_up as *const () as usize);
        libc::alarm(600);
    }
}

/// Makes a few calls from inside a callback.
fn re_enter() {
    if DEPTH.get() < DEEPEST_CALLBACK && !HOSTS.get()[0].is_null() {
        DEPTH.set(DEPTH.get() + 1);
        // SAFETY: the hosts are alive.
        (0..choose(|choices| choices.below(3))).for_each(|_| unsafe { calls::act() });
        DEPTH.set(DEPTH.get() - 1);
    }
}

extern "C" fn allocate(size: usize) -> *mut c_void {
    if FAILS_IN.replace(FAILS_IN.get().saturating_sub(1)) == 1 {
        return null_mut();
    }
    BLOCKS.set(BLOCKS.get() + 1);
    // SAFETY: any size is valid.
    unsafe { libc::malloc(size) }
}

unsafe extern "C" fn free(block: *mut c_void) {
    BLOCKS.set(BLOCKS.get() - usize::from(!block.is_null()));
    // SAFETY: the library gives back what `allocate` gave it.
    unsafe { libc::free(block) }
}

extern "C" fn carry_on() {}
