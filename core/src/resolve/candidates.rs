//! Resolves what a search tries, and how it scores each try.

use super::output_ports::OpenSignal;
use super::{Resolver, function};
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Entry, PortId, Signal};
use crate::schema::{Extent, Reader, Stated, optional_parameter};
use crate::{Numbers, Path, limits};

const COSTS: [&str; 3] = ["intensity_cost_function", "adjustment_cost_function", "duration_cost_function"];

impl Resolver {
    /// The ports that a controller scores.
    pub(super) fn outcome(&self, scope: &Path, controller: &Reader) -> Result<Vec<PortId>> {
        let is_summed = controller.get("compute_net_outcome").is_none();
        let port = |stated: Stated| {
            let id = self.sender(scope, &stated)?;
            match &self.graph[id] {
                port if is_summed && port.width != 1 => {
                    Err(stated.error(format!("must give one number, but `{}` has {}", port.path, port.width)))
                }
                _ => Ok(id),
            }
        };
        let first = controller.part("objective_mechanism");
        [first].into_iter().chain(controller.items("objective_plus")).map(port).collect()
    }

    /// Resolves the functions with which a controller scores an outcome and the costs of its `signals`.
    pub(super) fn scoring(
        &mut self,
        reader: &Reader,
        controller: ComponentId,
        outcome: &[PortId],
        signals: usize,
    ) -> Result<()> {
        if signals == 0 {
            reader.refuse(&["combine_costs"], "has no effect without `control_signals`")?;
        }
        let rows: Vec<usize> = outcome.iter().map(|&port| self.graph[port].width).chain([1]).collect();
        self.measure(reader, "combine_costs", controller, &[signals])?;
        self.measure(reader, "compute_net_outcome", controller, &rows)
    }

    /// Resolves a signal's samples and costs, and gives the number of samples.
    pub(super) fn searched_signal(&mut self, signal: &OpenSignal, controller: ComponentId) -> Result<usize> {
        let reader = &signal.reader;
        let component = self.declare(reader, Some(controller));
        let samples = match reader.get("sample_function") {
            Some(function) => self.drawn_samples(reader, function, component)?,
            None => self.listed_samples(reader, component)?,
        };
        if self.graph[signal.port].width != 1 {
            return Err(reader.part("function").error("must give one number in a controller"));
        }
        for name in COSTS {
            let Some(stated) = reader.get(name) else { continue };
            let cost = self.function(function::open(stated, None)?, component, Shape::Vector(1))?;
            if self.output_of(cost) != [1] {
                return Err(stated.error("must give one number"));
            }
            self.enter(component, name, Entry::Function(cost));
        }
        if COSTS.iter().all(|name| reader.get(name).is_none()) {
            reader.refuse(&["combine_costs_function"], "has no effect on a signal without costs")?;
        }
        self.measure(reader, "combine_costs_function", component, &[COSTS.len()])?;
        self.graph.ports[signal.port.0].signal = Some(Signal { component, samples });
        Ok(samples)
    }

    fn listed_samples(&mut self, reader: &Reader, signal: ComponentId) -> Result<usize> {
        reader.refuse(&["num_samples"], "has no effect without a `sample_function`")?;
        let stated = reader.get_or("allocation_samples", Numbers::from(Vec::<f64>::new()));
        let samples = stated.numbers()?;
        if samples.values().is_empty() || samples.rank() > 1 {
            return Err(stated.error("needs a list of at least one number to search over"));
        }
        let field = optional_parameter().extent(Extent::Free).unmodulable();
        self.parameter(signal, "allocation_samples", &field, &stated, &[])?;
        Ok(samples.values().len())
    }

    fn drawn_samples(&mut self, reader: &Reader, function: &Stated, signal: ComponentId) -> Result<usize> {
        reader.refuse(&["allocation_samples"], "has no effect beside a `sample_function`")?;
        let count = reader.get("num_samples").ok_or_else(|| function.error("needs `num_samples`"))?;
        let count = count.count(1, limits::FUNCTION_NUMBERS as u64)? as usize;
        let id = self.distribution(function, signal, &[count])?;
        self.enter(signal, "sample_function", Entry::Function(id));
        Ok(count)
    }

    /// Resolves the field `name`, if it is stated: a function that makes one number of some `rows`.
    pub(super) fn measure(
        &mut self,
        reader: &Reader,
        name: &str,
        owner: ComponentId,
        rows: &[usize],
    ) -> Result<()> {
        let Some(stated) = reader.get(name) else { return Ok(()) };
        let opened =
            function::open(stated, None)?.require(|kind| !kind.keeps_state(), "a function without state")?;
        match self.add_function(name, opened, owner, rows)?[..] {
            [1] => Ok(()),
            _ => Err(stated.error("must give one number")),
        }
    }
}
