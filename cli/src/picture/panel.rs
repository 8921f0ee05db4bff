//! Draws one pair of axes.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use psyforge_formats::figure::{Heat, Panel, Series, Style};

use super::{Outcome, Pen, printable};

/// The height of a line of a panel's title.
pub(super) const TITLE_LINE: u32 = 17;
/// Okabe and Ito's colours, which the colour-blind can tell apart, with a grey where matplotlib has one, and a purple.
const PALETTE: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(128, 128, 128),
    RGBColor(200, 188, 30),
    RGBColor(102, 51, 153),
];
const FAINT: RGBColor = RGBColor(232, 232, 232);
const AXIS: RGBColor = RGBColor(110, 110, 110);
/// The arithmetic of an axis would overflow on larger numbers, so they are left out.
const LARGEST: f64 = 1e100;

type Chart<'a, B> = ChartContext<'a, B, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub(super) fn colour(index: usize) -> RGBColor {
    PALETTE[index % PALETTE.len()]
}

/// `title_lines` is the room for the title, which is the same in all panels so that their axes line up.
pub(super) fn draw<B: DrawingBackend>(
    panel: &Panel,
    title_lines: u32,
    area: &DrawingArea<B, Shift>,
    pen: Pen,
) -> Outcome<B> {
    let (top, area) = &area.split_vertically(pen.size(TITLE_LINE * title_lines + 4));
    let unused = title_lines.saturating_sub(panel.title.lines().count() as u32);
    pen.centre(top, &panel.title, 16, (4 + TITLE_LINE * unused, TITLE_LINE))?;
    let ends = |axis: usize| panel.span.into_iter().flat_map(move |span| span[axis]);
    if let Some(heat) = &panel.heat {
        return heat_map(panel, heat, area, pen);
    }
    let across = match panel.categories.len() {
        0 => span(panel.series.iter().flat_map(|series| series.x.iter().copied()).chain(ends(0)), 0.04),
        count => -0.5..count as f64 - 0.5,
    };
    let reach = |series: &'_ Series| -> Vec<f64> {
        let ends = series.y.iter().zip(&series.error).flat_map(|(y, error)| [y - error, y + error]);
        series.y.iter().copied().chain(ends).chain((series.style == Style::Bars).then_some(0.0)).collect()
    };
    let up = span(panel.series.iter().flat_map(reach).chain(ends(1)), 0.07);
    let corner = emptiest_corner(panel, &across, &up);
    let mut chart = axes(panel, area, pen, across, up)?;
    panel.series.iter().try_for_each(|series| draw_series(&mut chart, series, pen))?;
    if panel.series.iter().any(|series| !series.label.is_empty()) {
        let mut legend = chart.configure_series_labels();
        legend.position(corner).margin(pen.size(5)).legend_area_size(pen.size(20)).label_font(pen.text(13));
        legend.background_style(WHITE.mix(0.8)).draw()?;
    }
    Ok(())
}

fn axes<'a, B: DrawingBackend>(
    panel: &Panel,
    area: &'a DrawingArea<B, Shift>,
    pen: Pen,
    across: Range<f64>,
    up: Range<f64>,
) -> Outcome<B, Chart<'a, B>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin(pen.size(8)).margin_right(pen.size(14));
    builder.x_label_area_size(pen.size(38)).y_label_area_size(pen.size(54));
    let mut chart = builder.build_cartesian_2d(across.clone(), up.clone())?;
    let category = |x: &f64| match panel.categories.get(x.round() as usize) {
        Some(name) if (x - x.round()).abs() < 1e-6 => printable(name),
        _ if panel.categories.is_empty() => tick(*x, &across),
        _ => String::new(),
    };
    (chart.configure_mesh())
        .x_labels(if panel.categories.is_empty() { 7 } else { panel.categories.len() + 1 })
        .y_labels(7)
        .x_label_formatter(&category)
        .y_label_formatter(&|y| tick(*y, &up))
        .x_desc(printable(&panel.x_label))
        .y_desc(printable(&panel.y_label))
        .max_light_lines(0)
        .bold_line_style(FAINT.stroke_width(pen.size(1)))
        .axis_style(AXIS.stroke_width(pen.size(1)))
        .set_all_tick_mark_size(pen.size(4))
        .label_style(pen.text(13))
        .axis_desc_style(pen.text(14))
        .draw()?;
    Ok(chart)
}

fn draw_series<B: DrawingBackend>(chart: &mut Chart<B>, series: &Series, pen: Pen) -> Outcome<B> {
    let colour = colour(series.colour);
    let all: Vec<(f64, f64)> = series.x.iter().copied().zip(series.y.iter().copied()).collect();
    let points = || all.iter().copied().filter(is_drawable);
    let stroke = match series.style {
        Style::Guide => colour.mix(0.6).stroke_width(pen.size(1)),
        _ => colour.stroke_width(pen.size(if all.len() > 120 { 1 } else { 2 })),
    };
    let drawn = match series.style {
        Style::Line | Style::Guide => {
            // A stretch at a time, since the library makes spikes of sharp corners.
            let stretches = all.windows(2).filter(|pair| pair.iter().all(is_drawable));
            chart.draw_series(stretches.map(|pair| PathElement::new(pair, stroke)))?
        }
        Style::Bars => {
            let half = series.x.windows(2).next().map_or(0.5, |pair| (pair[1] - pair[0]) / 2.0);
            let bar = |(x, y): (f64, f64)| {
                Rectangle::new([(x - half, 0.0), (x + half, y)], colour.mix(0.3).filled())
            };
            chart.draw_series(points().filter(|(_, y)| *y != 0.0).map(bar))?
        }
        Style::Rings => chart.draw_series(
            points().map(|point| Circle::new(point, pen.size(4), colour.stroke_width(pen.size(1)))),
        )?,
        Style::Dots => {
            let bars = all.iter().zip(&series.error).map(|(&(x, y), error)| [(x, y - error), (x, y + error)]);
            let bars = bars.filter(|ends| ends.iter().all(is_drawable));
            chart.draw_series(bars.map(|ends| PathElement::new(ends, colour.stroke_width(pen.size(1)))))?;
            chart.draw_series(points().map(|point| Circle::new(point, pen.size(3), colour.filled())))?
        }
    };
    if !series.label.is_empty() {
        let sample =
            move |(x, y): (i32, i32)| PathElement::new([(x, y), (x + pen.size(15) as i32, y)], stroke);
        drawn.label(printable(&series.label)).legend(sample);
    }
    Ok(())
}

fn heat_map<B: DrawingBackend>(
    panel: &Panel,
    heat: &Heat,
    area: &DrawingArea<B, Shift>,
    pen: Pen,
) -> Outcome<B> {
    const SHADES: u32 = 64;
    let (map, key) = area.split_horizontally(area.dim_in_pixel().0 - pen.size(72));
    let scale = span(heat.values.iter().copied(), 0.0);
    let shade =
        |value: f64| ViridisRGB::get_color((value - scale.start) / (scale.end - scale.start)).filled();
    let [across, up] = [&heat.x, &heat.y].map(|edges| span(edges.iter().copied(), 0.0));
    let cells = heat.x.windows(2).flat_map(|x| heat.y.windows(2).map(move |y| [(x[0], y[0]), (x[1], y[1])]));
    let cells = cells
        .zip(&heat.values)
        .filter(|(corners, value)| value.abs() < LARGEST && corners.iter().all(is_drawable));
    axes(panel, &map, pen, across, up)?
        .draw_series(cells.map(|(corners, &value)| Rectangle::new(corners, shade(value))))?;

    let mut builder = ChartBuilder::on(&key);
    builder.margin_top(pen.size(8)).margin_bottom(pen.size(46)).right_y_label_area_size(pen.size(58));
    let mut key = builder.build_cartesian_2d(0.0..1.0, scale.clone())?;
    let level = |step: u32| scale.start + (scale.end - scale.start) * f64::from(step) / f64::from(SHADES);
    key.draw_series(
        (0..SHADES)
            .map(|step| Rectangle::new([(0.0, level(step)), (1.0, level(step + 1))], shade(level(step)))),
    )?;
    let (label, mut mesh) = (|y: &f64| tick(*y, &scale), key.configure_mesh());
    mesh.disable_mesh().y_labels(6).y_label_formatter(&label).axis_style(AXIS.stroke_width(pen.size(1)));
    mesh.set_all_tick_mark_size(pen.size(3)).label_style(pen.text(13)).draw()
}

fn is_drawable(&(x, y): &(f64, f64)) -> bool {
    x.abs() < LARGEST && y.abs() < LARGEST
}

/// A range around some values, which is never empty.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let ends = values.filter(|value| value.abs() < LARGEST).map(|value| (value, value));
    let (low, high) =
        ends.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or((0.0, 1.0));
    let is_flat = high - low <= (1e-9 * high.abs()).max(LARGEST.recip());
    let room = if is_flat { (0.1 * high.abs()).max(0.5) } else { margin * (high - low) };
    low - room..high + room
}

/// A tick's number, without the dust of rounding.
fn tick(value: f64, axis: &Range<f64>) -> String {
    let value = if value.abs() < 1e-9 * (axis.end - axis.start) { 0.0 } else { value };
    match format!("{value:.9e}").parse::<f64>().unwrap_or(value) + 0.0 {
        rounded if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) => rounded.to_string(),
        rounded => format!("{rounded:e}"),
    }
}

fn emptiest_corner(panel: &Panel, across: &Range<f64>, up: &Range<f64>) -> SeriesLabelPosition {
    use SeriesLabelPosition::{LowerLeft, LowerRight, UpperLeft, UpperRight};
    let share = |value: f64, range: &Range<f64>| (value - range.start) / (range.end - range.start);
    let crowd = |(x0, y0): (f64, f64)| {
        let points = panel.series.iter().flat_map(|series| series.x.iter().zip(&series.y));
        points
            .filter(|&(&x, &y)| (share(x, across) - x0).abs() < 0.45 && (share(y, up) - y0).abs() < 0.3)
            .count()
    };
    let corners = [
        ((1.0, 1.0), UpperRight),
        ((0.0, 1.0), UpperLeft),
        ((1.0, 0.0), LowerRight),
        ((0.0, 0.0), LowerLeft),
    ];
    corners.into_iter().min_by_key(|(corner, _)| crowd(*corner)).map_or(UpperRight, |(_, position)| position)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tick_is_zero_only_if_it_is_dust_for_its_axis() {
        assert_eq!(super::tick(0.3 - 0.1 - 0.2, &(-0.3..0.3)), "0");
        assert_eq!(super::tick(2e-17, &(0.0..1e-16)), "2e-17");
    }
}
