//! Controllers and their searches.

use super::{ComponentId, CompositionId, InputPortId, MechanismId, ParameterId, PortId, Rule};
use crate::library::{ControllerMode, TimeScale};

/// A control mechanism that runs outside the scheduler.
#[derive(Clone, Debug)]
pub struct Controller {
    /// Its value is the allocation, and its output ports are the signals.
    pub mechanism: MechanismId,
    /// Whether its turn is at the start or the end of a span.
    pub mode: ControllerMode,
    /// That span.
    pub time_scale: TimeScale,
    /// Whether it takes its turn.
    pub condition: Rule,
    /// How it finds its allocation, unless it just applies its function.
    pub search: Option<Search>,
    /// The mechanisms that its signals act on.
    pub targets: Vec<(PortId, MechanismId)>,
}

/// A search of every allocation.
#[derive(Clone, Debug)]
pub struct Search {
    /// The controller.
    pub mechanism: MechanismId,
    /// The ports that give the outcome of a simulation; at least one.
    pub outcome: Vec<PortId>,
    /// Whether each simulation has a copy of the state.
    pub copies_state: bool,
    /// The size of its grid.
    pub points: u64,
    /// The controller's composition, which it simulates.
    pub simulated: CompositionId,
    /// The trials in each simulation. By default one, or as many as a feature's buffer has entries.
    pub trials: Option<u32>,
    /// Present if it seeds the simulations itself.
    pub estimates: Option<Estimates>,
    /// The inputs of its simulations that are not the trial's own.
    pub features: Vec<Feature>,
}

impl Search {
    /// The simulations at each point.
    pub fn repeats(&self) -> u32 {
        self.estimates.as_ref().map_or(1, |estimates| estimates.count)
    }

    /// The simulations in one search.
    pub fn simulations(&self) -> u64 {
        self.points * u64::from(self.repeats())
    }
}

/// Several simulations of each allocation. Their seeds come from a counter, through the controller's last signal.
#[derive(Clone, Debug)]
pub struct Estimates {
    /// How many there are.
    pub count: u32,
    /// Where the counter starts.
    pub initial_seed: u32,
    /// Whether the counter moves on after a search.
    pub advances: bool,
    /// The seeds that the signal overrides. A gap stands for a component of PsyNeuLink's that never draws.
    pub seeds: Vec<Option<ParameterId>>,
    /// Whether each of those has its position added, from a signal that is the counter times their number.
    pub independent: bool,
}

impl Estimates {
    /// Independent seeds stay below this, so that `f32` holds them exactly.
    pub const SEED_LIMIT: u32 = 1 << 24;

    /// What the counter is multiplied by.
    pub fn stride(&self) -> u32 {
        if self.independent { self.seeds.len() as u32 } else { 1 }
    }

    /// Where the counter wraps round.
    pub fn period(&self) -> u64 {
        if self.independent { (Self::SEED_LIMIT / self.stride()).into() } else { 1 << 32 }
    }
}

/// What a search's simulations give to one input port.
#[derive(Clone, Debug)]
pub struct Feature {
    /// Holds its `value` and its `function`.
    pub component: ComponentId,
    /// The port.
    pub input: InputPortId,
    /// Where it comes from.
    pub source: FeatureSource,
    /// What is added to that.
    pub plus: Vec<PortId>,
    /// Its function, if that is a buffer whose entries are the inputs of successive trials.
    pub buffer: Option<ComponentId>,
}

/// Where a state feature comes from.
#[derive(Clone, Copy, Debug)]
pub enum FeatureSource {
    /// The field `value`.
    Constant,
    /// An output port.
    Port(PortId),
    /// What arrives at an input port from outside its composition.
    Shadow(InputPortId),
}
