//! The lines that `ENET_LOG=1` asks for.

use std::fmt;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Once;

use super::Driver;
use crate::net::{Setting, Transport};
use crate::protocol::{DisconnectReason, Interface, Slot};

/// Whether the environment asks for the log.
pub fn is_wanted() -> bool {
    matches!(Setting::of("ENET_LOG"), Setting::Other(_))
}

/// Writes one line to standard error in one piece, so that threads do not mix theirs.
pub fn line(text: fmt::Arguments<'_>) {
    // A game without a console must not fail for it.
    let _ = std::io::stderr().write_all(format!("libenet-rs: {text}\n").as_bytes());
}

/// Announces a new host, with what `describe` says of its transport.
pub fn start<T: Transport>(driver: &Driver<impl Interface, T>, describe: impl FnOnce(&T) -> &'static str) {
    static BANNER: Once = Once::new();
    if driver.logs {
        BANNER.call_once(|| {
            line(format_args!("version {}, in place of ENet 1.3.18", env!("CARGO_PKG_VERSION")))
        });
        line(format_args!(
            "host {}: {} slot{}, {}",
            name(&driver.transport),
            driver.endpoint.slots.count(),
            if driver.endpoint.slots.count() == 1 { "" } else { "s" },
            describe(&driver.transport)
        ));
    }
}

/// Reports a connection's start, or with a reason its end.
#[cold]
pub(super) fn peer(
    driver: &Driver<impl Interface, impl Transport>,
    slot: Slot,
    reason: Option<DisconnectReason>,
) {
    let Some(connection) = driver.endpoint.slots.get(slot) else { return };
    let figures = connection.statistics();
    let what = reason.map_or("connected".into(), |reason| format!("disconnected ({reason})"));
    let (micros, permille) = (figures.round_trip.as_micros() as u64, (figures.loss() * 1000.0) as u32);
    line(format_args!(
        "host {}: peer {slot} at {} {what}, round trip {}.{} ms, loss {}.{}%, {} bytes sent, {} received",
        name(&driver.transport),
        connection.path.route.remote,
        micros / 1000,
        micros % 1000 / 100,
        permille / 10,
        permille % 10,
        figures.bytes_sent,
        figures.bytes_received,
    ));
}

fn name(transport: &impl Transport) -> String {
    let bound = transport.local_address().ok().filter(|address: &SocketAddr| address.port() != 0);
    bound.map_or("(no port yet)".into(), |address| address.to_string())
}
