//! Draws each timed row's speed-ups, with their spread.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;

use crate::measure::Measured;
use crate::subject::Subject;

const SERIES: [(Subject, &str, RGBColor); 3] = [
    (Subject::Shared, "libenet-rs", RGBColor(0, 114, 178)),
    (Subject::Portable, "libenet-rs, portable path", RGBColor(230, 159, 0)),
    (Subject::Rusty, "rusty_enet", RGBColor(140, 140, 140)),
];
const ROW_HEIGHT: u32 = 20;

pub fn draw(path: &Path, all: &[Measured]) -> Result<(), Box<dyn Error>> {
    let rows: Vec<&Measured> = all.iter().filter(|measured| measured.row.is_timed()).rev().collect();
    let speeds = |subject| {
        let speed =
            move |(index, row): (usize, &&Measured)| Some((index, row.speed(subject, Subject::Stock)?));
        rows.iter().enumerate().filter_map(speed).map(|(index, speed)| (SegmentValue::CenterOf(index), speed))
    };
    let every = || SERIES.iter().flat_map(|series| speeds(series.0)).map(|(_, speed)| speed);
    let lowest = every().map(|speed| speed.lowest).fold(1.0, f64::min) / 1.2;
    let highest = every().map(|speed| speed.highest).fold(2.0, f64::max) * 1.2;

    let canvas = SVGBackend::new(path, (860, 90 + ROW_HEIGHT * rows.len() as u32)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let ticks = [0.2, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0];
    let ticks = ticks.into_iter().filter(|tick| (lowest..highest).contains(tick)).collect();
    let mut chart = ChartBuilder::on(&canvas)
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(140)
        .build_cartesian_2d(
            (lowest..highest).log_scale().with_key_points(ticks),
            (0..rows.len().saturating_sub(1)).into_segmented(),
        )?;
    chart
        .configure_mesh()
        .label_style(("sans-serif", 15))
        .bold_line_style(BLACK.mix(0.08))
        .x_desc("Times as fast as stock ENet: the median of the turns, and their range")
        .x_label_formatter(&|speed| format!("{speed}x"))
        .y_labels(rows.len())
        .y_label_formatter(&|position| match position {
            SegmentValue::CenterOf(index) => rows.get(*index).map_or("", |measured| measured.row.name).into(),
            _ => String::new(),
        })
        .draw()?;
    chart
        .draw_series([PathElement::new([(1.0, SegmentValue::Exact(0)), (1.0, SegmentValue::Last)], BLACK)])?;
    for (subject, label, colour) in SERIES.into_iter().rev() {
        chart.draw_series(speeds(subject).map(|(row, speed)| {
            PathElement::new([(speed.lowest, row.clone()), (speed.highest, row)], colour.stroke_width(2))
        }))?;
        chart
            .draw_series(
                speeds(subject).map(|(row, speed)| Circle::new((speed.median, row), 4, colour.filled())),
            )?
            .label(label)
            .legend(move |(x, y)| Circle::new((x + 10, y), 4, colour.filled()));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::MiddleRight).label_font(("sans-serif", 15));
    legend.background_style(WHITE).border_style(BLACK.mix(0.3)).draw()?;
    Ok(canvas.present()?)
}
