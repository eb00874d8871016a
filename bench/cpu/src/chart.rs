//! Draws each timed row's speed-ups, with their spread.

use std::error::Error;
use std::path::Path;

use enet_bench_common::chart::{self, BLUE, GREY, ORANGE, Panel, Scale};

use crate::measure::Measured;
use crate::subject::Subject;

pub fn draw(path: &Path, all: &[Measured]) -> Result<(), Box<dyn Error>> {
    let subjects = [
        (Subject::Shared, ("libenet-rs", BLUE)),
        (Subject::Portable, ("libenet-rs, portable path", ORANGE)),
        (Subject::Rusty, ("rusty_enet", GREY)),
    ];
    let row = |measured: &Measured| {
        (
            measured.row.name.into(),
            subjects.map(|(subject, _)| measured.speed(subject, Subject::Stock)).into(),
        )
    };
    let panel = Panel {
        caption: "Times as fast as stock ENet: the median of the turns, and their range",
        scale: Scale::Ratio,
        rows: all.iter().filter(|measured| measured.row.is_timed()).map(row).collect(),
    };
    chart::draw(path, &subjects.map(|(_, legend)| legend), &[panel])
}
