//! Resolves a controller that searches a grid.

use super::composition::Scope;
use super::output_ports::OpenSignal;
use super::{Resolver, function};
use crate::document::Setting;
use crate::error::Result;
use crate::graph::{
    ComponentId, CompositionId, Entry, Estimates, Feature, FeatureSource, Mechanism, MechanismId,
    ParameterId, PortId, Search,
};
use crate::library::{ControlSignal, FunctionKind, NodeKind, NoiseStreamPolicy, StateFeature};
use crate::schema::{Reader, Stated};
use crate::{Numbers, Path, limits};

/// The signal that carries the estimates' seeds.
const SEED_SIGNAL: &str = "RANDOMIZATION_CONTROL_SIGNAL";

impl Resolver {
    /// Resolves the controller's mechanism and its search, and gives its signals.
    pub(super) fn search(&mut self, scope: &Scope, reader: &Reader) -> Result<(Search, Vec<OpenSignal>)> {
        let outcome = self.outcome(&scope.path, reader)?;
        let (simulated, seeds) =
            (CompositionId(self.graph.compositions.len()), self.seeds_within(scope.component));

        let component = self.declare(reader, Some(scope.component));
        let mechanism = MechanismId(self.graph.mechanisms.len());
        let items =
            reader.items("control_signals").len() + usize::from(reader.get("num_estimates").is_some());
        let kind = NodeKind::OptimizationControlMechanism;
        self.graph.mechanisms.push(Mechanism::new(component, kind, Vec::new(), vec![1; items]));
        let signals = self.signals(mechanism, reader)?;
        let estimates = self.estimates(&scope.path, reader, mechanism, seeds)?;
        let repeats = estimates.as_ref().map_or(1, |estimates| estimates.count.into());
        let mut points = 1u64;
        for signal in &signals {
            let more = points.checked_mul(self.searched_signal(signal, component)? as u64);
            let fitting = more.filter(|points| *points <= (1 << 63) / repeats);
            points = fitting.ok_or_else(|| reader.error("the grid has more than 2^63 points"))?;
        }
        self.grid_search(reader, component, points)?;
        let trials = reader.get("num_trials_per_estimate").map(|stated| stated.count(1, i32::MAX as u64));
        let trials = trials.transpose()?.map(|count| count as u32);
        let mut features = Vec::new();
        for stated in reader.items("state_features") {
            features.push(self.feature(&scope.path, stated, component, &features)?);
        }
        self.scoring(reader, component, &outcome, signals.len())?;
        let copies_state = reader.bool_or("search_statefulness", true)?;
        Ok((
            Search { mechanism, outcome, copies_state, points, simulated, trials, estimates, features },
            signals,
        ))
    }

    /// The seeds of the random components in a composition, but for those that break a controller's ties.
    fn seeds_within(&self, whole: ComponentId) -> Vec<ParameterId> {
        let graph = &self.graph;
        let random = graph
            .components
            .iter()
            .filter(|component| component.type_name != FunctionKind::GridSearch.name());
        let within = random.filter(|component| {
            std::iter::successors(component.parent, |&id| graph[id].parent).any(|id| id == whole)
        });
        within.filter_map(|component| Some(component.generator.as_ref()?.seed)).collect()
    }

    fn estimates(
        &mut self,
        scope: &Path,
        reader: &Reader,
        mechanism: MechanismId,
        all: Vec<ParameterId>,
    ) -> Result<Option<Estimates>> {
        let Some(stated) = reader.get("num_estimates") else {
            let unused =
                ["initial_seed", "same_seed_for_all_allocations", "noise_stream_policy", "random_variables"];
            return reader.refuse(&unused, "has no effect without `num_estimates`").map(|()| None);
        };
        let seed = |stated: &Stated| match self.graph.parameter_within(scope, stated.text()?) {
            _ if stated.text()?.is_empty() => Ok(None),
            Ok(id) if all.contains(&id) => Ok(Some(id)),
            Ok(_) => Err(stated.error("must be the `seed` of a random component that is simulated")),
            Err(message) => Err(stated.error(message)),
        };
        let seeds = match reader.get("random_variables") {
            Some(list) => list.items().iter().map(seed).collect::<Result<Vec<_>>>()?,
            None => all.iter().copied().map(Some).collect(),
        };
        if seeds.is_empty() {
            return Err(stated.error("has no effect, since nothing that is simulated is random"));
        }
        let policy = reader.choice_or("noise_stream_policy", NoiseStreamPolicy::Independent)?;
        let estimates = Estimates {
            count: stated.count(1, u64::from(Estimates::SEED_LIMIT) / seeds.len() as u64)? as u32,
            initial_seed: reader
                .get("initial_seed")
                .map_or(Ok(0), |stated| stated.count(0, u32::MAX.into()))? as u32,
            advances: !reader.bool_or("same_seed_for_all_allocations", false)?,
            independent: policy == NoiseStreamPolicy::Independent,
            seeds,
        };
        let port = self.seed_signal(stated, mechanism, estimates.count)?;
        for &seed in estimates.seeds.iter().flatten() {
            self.override_parameter(port, seed).map_err(|message| stated.error(message))?;
        }
        Ok(Some(estimates))
    }

    /// Until the first search, PsyNeuLink's signal holds the number of estimates.
    fn seed_signal(&mut self, estimates: &Stated, mechanism: MechanismId, count: u32) -> Result<PortId> {
        let signal = Stated {
            setting: ControlSignal::new(SEED_SIGNAL, Vec::<String>::new()).into(),
            ..estimates.clone()
        };
        let reader = signal.named_within(self.graph.path_of(mechanism))?.open(ControlSignal::DEFINITION)?;
        let item = self.item(mechanism, self.graph[mechanism].value.len() - 1);
        let initial = reader.get_or("default_allocation", Setting::from(Numbers::from(f64::from(count))));
        self.add_port(mechanism, &reader, item, None, Some(initial))
    }

    fn feature(
        &mut self,
        scope: &Path,
        mut stated: Stated,
        controller: ComponentId,
        earlier: &[Feature],
    ) -> Result<Feature> {
        let named = stated.open(StateFeature::DEFINITION)?.part("input");
        let input = self.receiver(scope, &named)?;
        if earlier.iter().any(|feature| feature.input == input) {
            return Err(named.error("has a state feature already"));
        }
        stated.path = self.graph[controller].path.join(&format!("state_feature_{}", earlier.len()));
        let reader = stated.open(StateFeature::DEFINITION)?;
        let component = self.declare(&reader, Some(controller));
        self.fields(component, &reader, &[], &[])?;
        let shadow = |port| (FeatureSource::Shadow(port), self.graph.input_port(port).socket_width());
        let (source, mut width) = match ["source", "shadow", "value"].map(|name| reader.get(name)) {
            [None, None, None] => shadow(input),
            [None, Some(port), None] => shadow(self.receiver(scope, port)?),
            [Some(port), None, None] => {
                self.sender(scope, port).map(|port| (FeatureSource::Port(port), self.graph[port].width))?
            }
            [None, None, Some(value)] => (FeatureSource::Constant, value.numbers()?.values().len()),
            _ => return Err(reader.error("takes only one of `source`, `shadow` and `value`")),
        };
        let mut buffer = None;
        if let Some(function) = reader.get("function") {
            let output =
                self.add_function("function", function::open(function, None)?, component, &[width])?;
            let is_buffer = |id: &ComponentId| self.graph[*id].type_name == FunctionKind::Buffer.name();
            buffer = self.graph.function_of(component, "function").filter(is_buffer);
            width = if buffer.is_some() { width } else { output.iter().sum() };
        }
        let port = self.graph.input_port(input);
        if port.keeps_apart() || width != port.socket_width() {
            return Err(reader.error(format!("gives {width} numbers, which do not fit `{}`", port.path)));
        }
        let plus = reader.items("plus").iter().map(|port| self.sender(scope, port)).collect::<Result<_>>()?;
        Ok(Feature { component, input, source, plus, buffer })
    }

    fn grid_search(&mut self, controller: &Reader, parent: ComponentId, points: u64) -> Result<()> {
        let opened = function::open(&controller.part("function"), Some(FunctionKind::GridSearch))?;
        let reader = opened.require(|kind| kind == FunctionKind::GridSearch, "a GridSearch")?.reader;
        let id = self.declare(&reader, Some(parent));
        self.fields(id, &reader, &[], &[])?;
        if reader.bool_or("save_values", false)? && points > limits::SAVED_VALUES {
            let message =
                format!("cannot save the values of {points} points; the limit is {}", limits::SAVED_VALUES);
            return Err(reader.part("save_values").error(message));
        }
        match reader.bool_or("select_randomly_from_optimal_values", false)? {
            true => self.generator(id, &reader, 1)?,
            false => {
                reader.refuse(&["seed", "random_state"], "has no effect unless ties are broken at random")?
            }
        }
        self.enter(parent, "function", Entry::Function(id));
        Ok(())
    }
}
