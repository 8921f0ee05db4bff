//! What a picture shows. The command and the Python package each draw it in their own way.

use ndarray::{Array2, ArrayView2, s};
use psyforge_core::graph::{DECISION_OUTCOME, NO_CHOICE};
use psyforge_runtime::{Error, Every, Outline, Output, Result, SweepChunk, Trace};
use serde::Serialize;

/// More would be too small to read.
const MOST_PANELS: usize = 16;
/// A port with more units is a heat map.
const MOST_LINES: usize = 10;
/// The trials that a picture of traces lays over each other.
const MOST_TRIALS: usize = 50;
/// Points of a sweep that a picture can hold.
const MOST_POINTS: u64 = 1 << 18;

/// A picture: some panels under a title.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    /// What it is of. It may have several lines.
    pub title: String,
    /// In reading order.
    pub panels: Vec<Panel>,
    /// A legend for all panels, which stands below them. Each label has the colour of its line, if it has one.
    pub key: Vec<(String, Option<usize>)>,
}

/// One pair of axes.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Panel {
    /// What it is of. It may have several lines.
    pub title: String,
    /// What lies along the bottom.
    pub x_label: String,
    /// What lies along the side.
    pub y_label: String,
    /// If not empty, the bottom has these names at 0, 1 and so on.
    pub categories: Vec<String>,
    /// What is drawn, from back to front.
    pub series: Vec<Series>,
    /// The least and the greatest value that each axis must take in, besides those of the series. The bottom comes first.
    pub span: Option<[[f64; 2]; 2]>,
    /// Colours in place of series.
    pub heat: Option<Heat>,
}

/// Points that belong together. NaN leaves a gap.
#[derive(Clone, Debug, Serialize)]
pub struct Series {
    /// How they are drawn.
    pub style: Style,
    /// Its entry in the legend, unless that is empty.
    pub label: String,
    /// An index into a palette.
    pub colour: usize,
    /// Where each lies along the bottom.
    pub x: Vec<f64>,
    /// And along the side.
    pub y: Vec<f64>,
    /// Half the length of each dot's error bar, or nothing.
    pub error: Vec<f64>,
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    /// Joined up.
    Line,
    /// Joined up faintly, as a guide.
    Guide,
    /// Each on its own.
    Dots,
    /// Each on its own, as an open circle.
    Rings,
    /// A histogram, with each bar centred on its point.
    Bars,
}

/// A value in each cell of a grid.
#[derive(Clone, Debug, Serialize)]
pub struct Heat {
    /// The edges of the cells along the bottom, in rising order.
    pub x: Vec<f64>,
    /// And along the side.
    pub y: Vec<f64>,
    /// By x, then y.
    pub values: Vec<f64>,
}

impl Series {
    /// A series without error bars.
    pub fn new(style: Style, label: impl Into<String>, colour: usize, x: Vec<f64>, y: Vec<f64>) -> Series {
        Series { style, label: label.into(), colour, x, y, error: Vec::new() }
    }
}

impl Panel {
    /// An empty one.
    pub fn new(title: impl Into<String>, x_label: impl Into<String>, y_label: impl Into<String>) -> Panel {
        Panel { title: title.into(), x_label: x_label.into(), y_label: y_label.into(), ..Panel::default() }
    }
}

/// A name, and the values along a side of a picture.
pub type Side<'a> = (&'a str, &'a [f64]);

impl Figure {
    /// Each port's course over trials. `ports` gives names and values by trial and unit.
    pub fn of_trials(title: &str, ports: &[(&str, ArrayView2<f64>)]) -> Result<Figure> {
        let trials: Vec<f64> =
            (0..ports.first().map_or(0, |(_, values)| values.nrows())).map(|trial| trial as f64).collect();
        Figure::of_grid(title, &[("trial", &trials)], ports)
    }

    /// A panel for each trace. If a trial has several rows, the first trials lie over each other, with a line for each unit.
    pub fn of_traces(title: &str, traces: &[Trace]) -> Result<Figure> {
        check_size(1, traces.iter().map(|trace| trace.values.ncols()))?;
        Ok(Figure { title: title.into(), panels: traces.iter().map(trace_panel).collect(), key: Vec::new() })
    }

    /// Curves over one side, or heat maps over two. `ports` gives names and values by point and unit.
    pub fn of_grid(title: &str, sides: &[Side], ports: &[(&str, ArrayView2<f64>)]) -> Result<Figure> {
        check_size(sides.len(), ports.iter().map(|(_, values)| values.ncols()))?;
        let points: usize = sides.iter().map(|(_, values)| values.len()).product();
        if ports.iter().any(|(_, values)| values.nrows() != points) {
            return Err(Error::Argument("the values to draw do not fit their grid".into()));
        }
        let panels = ports.iter().flat_map(|&(name, values)| match *sides {
            [first, second] => {
                let unit_name =
                    |unit| if values.ncols() == 1 { name.to_owned() } else { format!("{name}[{unit}]") };
                let units = values.columns().into_iter().enumerate();
                units
                    .map(|(unit, values)| heat_map(unit_name(unit), first, second, |at| values[at]))
                    .collect()
            }
            _ => vec![curves(name, sides[0], values)],
        });
        Ok(Figure { title: title.into(), panels: panels.collect(), key: Vec::new() })
    }
}

fn check_size(sides: usize, widths: impl Iterator<Item = usize>) -> Result<()> {
    let panels: usize = widths.map(|width| if sides == 2 { width } else { 1 }).sum();
    Err(Error::Argument(match (sides, panels) {
        (1..=2, ..=MOST_PANELS) => return Ok(()),
        (1..=2, _) => format!("a picture holds {MOST_PANELS} panels, not {panels}; choose fewer outputs"),
        _ => format!("a picture shows one or two axes of a grid, not {sides}"),
    }))
}

/// The positions of the finite values, in rising order.
fn in_order(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).filter(|&at| values[at].is_finite()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

fn curves(name: &str, side: Side, values: ArrayView2<f64>) -> Panel {
    let (units, order) = (values.ncols(), in_order(side.1));
    if units > MOST_LINES {
        let numbers: Vec<f64> = (0..units).map(|unit| unit as f64).collect();
        return heat_map(name.into(), side, ("unit", &numbers), |at| values[[at / units, at % units]]);
    }
    let series = (0..units).flat_map(|unit| {
        let (x, y): (Vec<f64>, Vec<f64>) = order.iter().map(|&at| (side.1[at], values[[at, unit]])).unzip();
        let dots = (x.len() <= 30).then(|| Series::new(Style::Dots, "", unit, x.clone(), y.clone()));
        let label = if units > 1 { format!("unit {unit}") } else { String::new() };
        [Series::new(Style::Line, label, unit, x, y)].into_iter().chain(dots)
    });
    Panel { series: series.collect(), ..Panel::new(name, side.0, "") }
}

fn trace_panel(Trace { path, every, trials, steps, values, .. }: &Trace) -> Panel {
    let as_numbers = |counts: &[u32]| counts.iter().map(|&count| f64::from(count)).collect::<Vec<_>>();
    if steps.iter().all(|&step| step == 0) {
        return curves(path, ("trial", &as_numbers(trials)), values.view());
    }
    let (along, units) = (if *every == Every::Pass { "pass" } else { "step" }, values.ncols());
    let lengths: Vec<usize> = trials.chunk_by(|a, b| a == b).map(<[u32]>::len).collect();
    // A heat map has room for one trial.
    let shown = lengths.len().min(if units > MOST_LINES { 1 } else { MOST_TRIALS });
    let title = match shown {
        _ if shown == lengths.len() => path.clone(),
        1 => format!("{path}, first trial"),
        _ => format!("{path}, first {shown} trials"),
    };
    let (mut panel, mut start) = (Panel::new(&title, along, ""), 0);
    for (number, length) in lengths[..shown].iter().enumerate() {
        let rows = start..start + length;
        start = rows.end;
        let trial =
            curves(&title, (along, &as_numbers(&steps[rows.clone()])), values.slice(s![rows.clone(), ..]));
        panel.heat = trial.heat;
        panel.y_label = trial.y_label;
        let lines = trial.series.into_iter().filter(|series| series.style == Style::Line);
        let label = |label| if rows.start == 0 { label } else { String::new() };
        panel.series.extend(lines.map(|series| Series {
            label: label(series.label.clone()),
            // Colours tell the units apart if there are several, and else the trials.
            colour: if units == 1 { number } else { series.colour },
            ..series
        }));
    }
    panel
}

fn heat_map(title: String, x: Side, y: Side, value: impl Fn(usize) -> f64) -> Panel {
    let [across, up] = [x.1, y.1].map(in_order);
    let values = across.iter().flat_map(|i| up.iter().map(move |j| i * y.1.len() + j)).map(value).collect();
    let heat = Heat { x: edges(x.1, &across), y: edges(y.1, &up), values };
    Panel { heat: Some(heat), ..Panel::new(title, x.0, y.0) }
}

/// Halfway between neighbours, and as far again beyond the ends.
fn edges(values: &[f64], order: &[usize]) -> Vec<f64> {
    let centres: Vec<f64> = order.iter().map(|&at| values[at]).collect();
    let inner: Vec<f64> = centres.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
    match (&centres[..], &inner[..]) {
        ([], _) => vec![0.0],
        ([only], _) => vec![only - 0.5, only + 0.5],
        ([first, .., last], _) => {
            [&[2.0 * first - inner[0]], &inner[..], &[2.0 * last - inner[inner.len() - 1]]].concat()
        }
    }
}

/// Each port's part of rows of results.
pub fn by_port<'a>(outputs: &'a [Output], values: &'a Array2<f64>) -> Vec<(&'a str, ArrayView2<'a, f64>)> {
    outputs
        .iter()
        .map(|output| (output.name.as_str(), values.slice(s![.., output.columns.clone()])))
        .collect()
}

/// The means of a sweep that is streaming by: over estimates and trials or, without a grid, by trial.
#[derive(Debug)]
pub struct SweepFigure<'a> {
    outline: &'a Outline,
    sums: Array2<f64>,
    counts: Array2<f64>,
    /// For each column, the ports that tell when it holds an omission's stand-in.
    signs: Vec<Vec<&'a Output>>,
}

impl<'a> SweepFigure<'a> {
    /// Refuses a sweep that no picture could show.
    pub fn new(outline: &'a Outline) -> Result<SweepFigure<'a>> {
        let sides = outline.axes().iter().filter(|axis| axis.values.len() > 1).count();
        check_size(sides.max(1), outline.outputs().iter().map(|output| output.columns.len()))?;
        if outline.points() > MOST_POINTS {
            return Err(Error::Argument(format!(
                "a picture holds {MOST_POINTS} points, not {}",
                outline.points()
            )));
        }
        let rows = if sides == 0 { outline.trials() } else { outline.points() as usize };
        let mut signs = Vec::new();
        for output in outline.outputs() {
            let find = |name: &String| {
                let recorded = outline.outputs().iter().find(|sign| sign.name == *name);
                recorded.ok_or_else(|| unrecorded_sign(&output.name, name))
            };
            let names = outline.stand_ins().get(&output.name).filter(|_| !outline.is_reduced());
            let own: Vec<&Output> = names.into_iter().flatten().map(find).collect::<Result<_>>()?;
            signs.extend(output.columns.clone().map(|_| own.clone()));
        }
        Ok(SweepFigure {
            signs,
            outline,
            sums: Array2::zeros((rows, outline.width())),
            counts: Array2::zeros((rows, outline.width())),
        })
    }

    /// Takes in more results, by the rules of a reduced sweep's means.
    pub fn add(&mut self, chunk: &SweepChunk) {
        for ((point, estimate, trial, column), &value) in chunk.values.indexed_iter() {
            let row = if self.outline.points() == 1 { trial } else { chunk.first_point as usize + point };
            let tells_omission = |sign: &&Output| {
                let told = chunk.values[[point, estimate, trial, sign.columns.start]];
                if sign.name.ends_with(DECISION_OUTCOME) { told == NO_CHOICE } else { told != 0.0 }
            };
            if chunk.flagged[[point, estimate]] > 0 && !self.outline.skips_flagged() {
                self.sums[[row, column]] = f64::NAN;
            } else if !value.is_nan() && !self.signs[column].iter().any(tells_omission) {
                let weight = chunk.counts.as_ref().map_or(1.0, |counts| counts[[point, trial]].into());
                self.sums[[row, column]] += weight * value;
                self.counts[[row, column]] += weight;
            }
        }
    }

    /// The picture of a model with this name.
    pub fn finish(self, model: &str) -> Result<Figure> {
        let means = self.sums / self.counts;
        let axes = self.outline.axes().iter().filter(|axis| axis.values.len() > 1);
        let sides: Vec<Side> = axes.map(|axis| (axis.path.as_str(), &axis.values[..])).collect();
        Figure::of_means(model, &sides, &by_port(self.outline.outputs(), &means))
    }
}

fn unrecorded_sign(port: &str, sign: &str) -> Error {
    Error::Argument(format!(
        "the means of `{port}` must leave out omissions; record `{sign}` too, or reduce the sweep to means"
    ))
}

impl Figure {
    /// A sweep's means by point or, if it has no sides, by trial.
    pub fn of_means(model: &str, sides: &[Side], ports: &[(&str, ArrayView2<f64>)]) -> Result<Figure> {
        match sides {
            [] => Figure::of_trials(&format!("{model}: means over estimates"), ports),
            _ => Figure::of_grid(&format!("{model}: means over estimates and trials"), sides, ports),
        }
    }
}
