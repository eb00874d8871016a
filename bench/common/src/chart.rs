//! Dot charts as SVG: a row for each workload, with a dot at each subject's median and a line through its range.

use std::error::Error;
use std::path::Path;

use plotters::coord::Shift;
use plotters::coord::ranged1d::ValueFormatter;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::spread::Spread;

/// Colours that stay apart under the common kinds of colour blindness.
pub const BLUE: RGBColor = RGBColor(0, 114, 178);
pub const ORANGE: RGBColor = RGBColor(230, 159, 0);
pub const GREY: RGBColor = RGBColor(140, 140, 140);

const FONT: (&str, u32) = ("sans-serif", 15);
// Sizes in pixels.
const WIDTH: u32 = 860;
const LEGEND_HEIGHT: u32 = 28;
const ROW_HEIGHT: u32 = 20;
const AXIS_HEIGHT: u32 = 48;
const MARGIN: u32 = 16;
const LETTER_WIDTH: u32 = 8;
const DOT_RADIUS: u32 = 4;
/// Each subject is drawn this much lower than the one before, so that equal figures do not hide each other.
const STAGGER: i32 = 4;
/// The factor by which a logarithmic axis reaches beyond the outermost figures.
const ROOM: f64 = 1.2;
/// A logarithmic axis cannot show zero, so smaller figures are drawn here.
const SMALLEST: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Percent,
    Logarithmic,
    /// Logarithmic, with a line at 1.
    Ratio,
}

/// Rows whose figures have one unit.
pub struct Panel {
    pub caption: &'static str,
    pub scale: Scale,
    /// Each row's name, and a figure for each subject that has one.
    pub rows: Vec<(String, Vec<Option<Spread>>)>,
}

/// Draws the panels one above the other. Earlier `subjects` are drawn over later ones.
pub fn draw(path: &Path, subjects: &[(&str, RGBColor)], panels: &[Panel]) -> Result<(), Box<dyn Error>> {
    let panels = || panels.iter().filter(|panel| !panel.rows.is_empty());
    let height = |panel: &Panel| 2 * MARGIN + AXIS_HEIGHT + ROW_HEIGHT * panel.rows.len() as u32;
    let longest_name = panels().flat_map(|panel| &panel.rows).map(|(name, _)| name.len()).max();
    let names_width = MARGIN + LETTER_WIDTH * longest_name.unwrap_or(0) as u32;

    let canvas =
        SVGBackend::new(path, (WIDTH, LEGEND_HEIGHT + panels().map(height).sum::<u32>())).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut left = names_width + 2 * MARGIN;
    for (name, colour) in subjects {
        let dot = EmptyElement::at((left as i32, MARGIN as i32 + 6))
            + Circle::new((0, 0), DOT_RADIUS, colour.filled());
        canvas.draw(&(dot + Text::new(name.to_string(), (10, -5), FONT)))?;
        left += 2 * MARGIN + LETTER_WIDTH * name.len() as u32;
    }

    let (_, mut rest) = canvas.split_vertically(LEGEND_HEIGHT);
    for panel in panels() {
        let area;
        (area, rest) = rest.split_vertically(height(panel));
        if panel.scale == Scale::Percent {
            draw_panel(&area, panel, subjects, names_width, RangedCoordf64::from(0.0..100.0))?;
            continue;
        }
        let figures = || panel.rows.iter().flat_map(|(_, figures)| figures).flatten();
        let lowest = figures().map(|figure| figure.lowest).fold(f64::MAX, f64::min).max(SMALLEST);
        let highest = figures().map(|figure| figure.highest).fold(lowest, f64::max);
        let range = match panel.scale {
            Scale::Ratio => lowest.min(1.0) / ROOM..highest.max(1.0) * ROOM,
            _ => lowest / ROOM..highest * ROOM,
        };
        let ticks = (-1..6).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
        let ticks = ticks.filter(|tick| range.contains(tick)).collect();
        draw_panel(&area, panel, subjects, names_width, range.log_scale().with_key_points(ticks))?;
    }
    Ok(canvas.present()?)
}

fn draw_panel(
    area: &DrawingArea<SVGBackend, Shift>,
    panel: &Panel,
    subjects: &[(&str, RGBColor)],
    names_width: u32,
    axis: impl Ranged<ValueType = f64> + ValueFormatter<f64>,
) -> Result<(), Box<dyn Error>> {
    let from_the_bottom: Vec<_> = panel.rows.iter().rev().collect();
    let mut chart = ChartBuilder::on(area)
        .margin(MARGIN)
        .x_label_area_size(AXIS_HEIGHT)
        .y_label_area_size(names_width)
        .build_cartesian_2d(axis, (0..panel.rows.len() - 1).into_segmented())?;
    chart
        .configure_mesh()
        .label_style(FONT)
        .bold_line_style(BLACK.mix(0.08))
        .light_line_style(TRANSPARENT)
        .x_desc(panel.caption)
        .x_label_formatter(&|value| format!("{value}{}", if panel.scale == Scale::Ratio { "x" } else { "" }))
        .y_labels(panel.rows.len())
        .y_label_formatter(&|position| match position {
            SegmentValue::CenterOf(index) => from_the_bottom.get(*index).map_or("", |(name, _)| name).into(),
            _ => String::new(),
        })
        .draw()?;
    if panel.scale == Scale::Ratio {
        chart
            .plotting_area()
            .draw(&PathElement::new([(1.0, SegmentValue::Exact(0)), (1.0, SegmentValue::Last)], BLACK))?;
    }
    let (left, top) = area.get_base_pixel();
    for (row, (_, figures)) in from_the_bottom.iter().enumerate() {
        for (index, (figure, (_, colour))) in figures.iter().zip(subjects).enumerate().rev() {
            let Some(figure) = figure else { continue };
            let shift = STAGGER * (2 * index as i32 + 1 - subjects.len() as i32) / 2;
            let at = |value: f64| {
                let (x, y) = chart.backend_coord(&(value.max(SMALLEST), SegmentValue::CenterOf(row)));
                (x - left, y - top + shift)
            };
            area.draw(&PathElement::new([at(figure.lowest), at(figure.highest)], colour.stroke_width(2)))?;
            area.draw(&Circle::new(at(figure.median), DOT_RADIUS, colour.filled()))?;
        }
    }
    Ok(())
}
