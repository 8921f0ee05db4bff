//! A sweep's grid, and how it is cut into launches.

use std::ops::Range;

use psyforge_backends::Parallelism;
use psyforge_core::Domain;
use psyforge_core::graph::{ComponentId, Graph, ParameterTarget};
use psyforge_core::library::Algorithm;
use psyforge_lower::Streams;
use psyforge_lower::kernels::has_wide_layer;
use serde::{Deserialize, Serialize};

use crate::launch::Purpose;
use crate::outputs::Outputs;
use crate::{DeviceSpec, Error, NoiseMode, Options, Result, Sweep};

/// Keeps a kernel's arithmetic on positions within 31 bits.
const MOST_VALUES: usize = 1 << 28;
/// A controller's search takes the lanes if it is this many times larger than the sweep around it.
const SEARCH_ADVANTAGE: u64 = 16;

/// One swept parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Axis {
    /// The parameter, as the sweep named it.
    pub path: String,
    /// Its values.
    #[serde(with = "crate::stored::numbers")]
    pub values: Vec<f64>,
}

/// `count` evenly spaced numbers from `start` to `stop`, both included.
pub fn linspace(start: f64, stop: f64, count: usize) -> Vec<f64> {
    let step = (stop - start) / (count.max(2) - 1) as f64;
    (0..count)
        .map(|index| if index > 0 && index + 1 == count { stop } else { start + index as f64 * step })
        .collect()
}

/// Whether a model has no controller's search, and has a mechanism that draws from MT19937 in each of its steps.
///
/// Such a model is several times faster without lanes. MT19937 refills its whole state every 624 words, and each lane
/// would do so at a different time while the other lanes wait. Scalar code leaves the vectors free for that refill.
fn draws_from_mt19937_in_steps(graph: &Graph) -> bool {
    let uses_mt19937 = |id: &ComponentId| {
        graph[*id].generator.as_ref().is_some_and(|own| own.algorithm == Algorithm::Mt19937)
    };
    let mut owners = (0..graph.components.len())
        .map(ComponentId)
        .filter(uses_mt19937)
        .filter_map(|id| graph.mechanism_of(id));
    graph.searches().next().is_none() && owners.any(|owner| graph[owner].stepping.is_some())
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Grid {
    pub axes: Vec<Axis>,
    #[serde(skip)]
    pub targets: Vec<ParameterTarget>,
    pub points: u64,
    pub estimates: u32,
}

/// The simulations of one launch: the same estimates of consecutive points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Chunk {
    pub first_point: u64,
    pub points: usize,
    pub first_estimate: u32,
    pub estimates: usize,
}

impl Chunk {
    pub(super) fn items(self) -> usize {
        self.points * self.estimates
    }
}

impl Grid {
    pub(crate) fn new(graph: &Graph, sweep: &Sweep) -> Result<Grid> {
        let refuse = |message: String| Err(Error::Argument(message));
        let mut targets: Vec<ParameterTarget> = Vec::new();
        for Axis { path, values } in &sweep.axes {
            let target = graph.find_parameter(path)?;
            let parameter = &graph[target.parameter];
            if values.is_empty() {
                return refuse(format!("the grid has no values for `{path}`"));
            } else if targets.iter().any(|other| other.overlaps(target)) {
                return refuse(format!("the grid sweeps `{}` twice", parameter.path));
            } else if parameter.domain == Domain::Seed {
                return refuse(format!(
                    "`{}` is a seed, which a sweep replaces; ask for more estimates",
                    parameter.path
                ));
            }
            targets.push(target);
        }
        if sweep.axes.iter().map(|axis| axis.values.len()).sum::<usize>() > MOST_VALUES {
            return refuse(format!("the axes of a grid hold at most {MOST_VALUES} values in all"));
        }
        let Some(estimates) = u32::try_from(sweep.options.estimates).ok().filter(|estimates| *estimates > 0)
        else {
            return refuse(format!(
                "estimates must be from 1 to {}, not {}",
                u32::MAX,
                sweep.options.estimates
            ));
        };
        let times_axes = |start: u64| {
            sweep.axes.iter().try_fold(start, |total, axis| total.checked_mul(axis.values.len() as u64))
        };
        let Some(points) = times_axes(estimates.into()).and(times_axes(1)) else {
            return refuse("the sweep has more than 2^64 simulations".into());
        };
        if sweep.options.noise == NoiseMode::Fresh && points > 1 << 32 {
            return refuse(format!("fresh noise can tell 2^32 points apart, but the grid has {points}"));
        }
        Ok(Grid { axes: sweep.axes.clone(), targets, points, estimates })
    }

    pub(crate) fn simulations(&self) -> u64 {
        self.points * u64::from(self.estimates)
    }

    /// Chooses the form of the sweep's kernel, so that the lanes have enough work.
    ///
    /// The sweep's simulations take the lanes, unless a controller's search is much larger than the sweep, or the
    /// model is faster in scalar code. With wide layers, the device needs to know about how many simulations there are.
    pub(crate) fn purpose(
        &self,
        graph: &Graph,
        outputs: &Outputs,
        options: &Options,
        streams: Streams,
        parallelism_for: impl FnOnce(u64) -> Parallelism,
    ) -> Purpose {
        let search_is_larger =
            graph.searches().any(|search| search.simulations() / SEARCH_ADVANTAGE >= self.simulations());
        let may_choose_lanes = options.compiler.device == DeviceSpec::Cpu && options.compiler.lanes.is_none();
        let parallelism = match () {
            () if search_is_larger => Parallelism::Maps,
            () if may_choose_lanes && streams != Streams::Fast && draws_from_mt19937_in_steps(graph) => {
                Parallelism::Cores
            }
            () if has_wide_layer(graph) => parallelism_for(self.simulations()),
            () => Parallelism::Items,
        };
        Purpose::Sweep { axes: self.targets.clone(), outputs: outputs.ports.clone(), parallelism }
    }

    /// A point's position on each axis.
    pub(super) fn positions(&self, point: u64) -> Vec<usize> {
        let (mut positions, mut rest) = (vec![0; self.axes.len()], point);
        for (position, axis) in positions.iter_mut().zip(&self.axes).rev() {
            let len = axis.values.len() as u64;
            (rest, *position) = (rest / len, (rest % len) as usize);
        }
        positions
    }

    /// Each swept parameter with its value at a point.
    pub(super) fn describe(&self, point: u64) -> Vec<(String, f64)> {
        self.axes
            .iter()
            .zip(self.positions(point))
            .map(|(axis, position)| (axis.path.clone(), axis.values[position]))
            .collect()
    }

    /// The first chunk of a range of simulations. The chunk has at most `most` simulations, or `grain` if that is more.
    ///
    /// A point is split only if it does not fit, and then at multiples of `grain`.
    pub(super) fn first_chunk(&self, simulations: Range<u64>, most: usize, grain: usize) -> Chunk {
        let (all, left) = (u64::from(self.estimates), simulations.end - simulations.start);
        let (first_point, first) = (simulations.start / all, simulations.start % all);
        let (points, estimates) = match left.min(most as u64) / all {
            points @ 1.. if first == 0 => (points, all),
            _ => (1, left.min(all - first).min(((most / grain).max(1) * grain) as u64)),
        };
        Chunk {
            first_point,
            points: points as usize,
            first_estimate: first as u32,
            estimates: estimates as usize,
        }
    }
}
