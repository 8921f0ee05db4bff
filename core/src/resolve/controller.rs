//! Resolves a composition's grid-search controller.

use super::composition::Scope;
use super::output_ports::OpenSignal;
use super::{Resolver, function};
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Controller, Entry, Mechanism, MechanismId, Rule, Signal};
use crate::library::{ControllerMode, FunctionKind, NodeKind};
use crate::limits;
use crate::schema::{Extent, Reader, optional_parameter};

impl Resolver {
    pub(super) fn controller(&mut self, scope: &Scope, composition: &Reader) -> Result<Option<Controller>> {
        const KIND: NodeKind = NodeKind::OptimizationControlMechanism;
        let Some(stated) = composition.get("controller") else {
            return composition
                .refuse(&["controller_mode"], "has no effect without a `controller`")
                .map(|()| None);
        };
        let (kind, reader) =
            stated.clone().named_within(&scope.path)?.open_member(NodeKind::MEMBERS, Some(KIND))?;
        if kind != KIND {
            return Err(reader.error(format!(
                "a controller must be an {}, not {}",
                KIND.name(),
                kind.name()
            )));
        }
        if scope.readers.iter().any(|node| node.path == reader.path) {
            return Err(reader.error("a node has this name too"));
        }
        let outcome = reader.part("objective_mechanism");
        let objective = self.sender(&scope.path, &outcome)?;
        if self.graph[objective].width != 1 {
            let port = &self.graph[objective];
            return Err(
                outcome.error(format!("must give one number, but `{}` has {}", port.path, port.width))
            );
        }

        let component = self.declare(&reader, Some(scope.component));
        let mechanism = MechanismId(self.graph.mechanisms.len());
        self.graph.mechanisms.push(Mechanism {
            component,
            kind,
            input_ports: Vec::new(),
            value: vec![1; reader.items("control_signals").len()],
            output_ports: Vec::new(),
            stepping: None,
            reset_when: Rule::Fixed(false),
        });
        let (mut points, mut targets) = (1u64, Vec::new());
        for signal in self.signals(mechanism, &reader)? {
            let samples = self.searched_signal(&signal, component)?;
            let too_many = || reader.error("the grid has more than 2^63 points");
            points = points
                .checked_mul(samples as u64)
                .filter(|points| *points <= 1 << 63)
                .ok_or_else(too_many)?;
            for target in self.modulate(&scope.path, &signal)? {
                if target == mechanism {
                    return Err(signal.reader.part("modulates").error("a controller cannot modulate itself"));
                }
                targets.push((signal.port, target));
            }
        }
        self.search(&reader, component, points)?;
        let mode = composition.choice_or("controller_mode", ControllerMode::After)?;
        Ok(Some(Controller { mechanism, mode, objective, points, targets }))
    }

    /// Resolves a signal's samples and costs, and gives the number of samples.
    fn searched_signal(&mut self, signal: &OpenSignal, controller: ComponentId) -> Result<usize> {
        let reader = &signal.reader;
        let stated = reader.get_or("allocation_samples", crate::Numbers::from(Vec::<f64>::new()));
        let samples = stated.numbers()?;
        if samples.values().is_empty() || samples.rank() > 1 {
            return Err(stated.error("needs a list of at least one number to search over"));
        }
        if self.graph[signal.port].width != 1 {
            return Err(reader.part("function").error("must give one number in a controller"));
        }
        let component = self.declare(reader, Some(controller));
        let field = optional_parameter().extent(Extent::Free).unmodulable();
        self.parameter(component, "allocation_samples", &field, &stated, &[])?;

        for name in ["intensity_cost_function", "adjustment_cost_function", "duration_cost_function"] {
            let Some(stated) = reader.get(name) else { continue };
            let cost = self.function(function::open(stated, None)?, component, Shape::Vector(1))?;
            if self.output_of(cost) != [1] {
                return Err(stated.error("must give one number"));
            }
            self.enter(component, name, Entry::Function(cost));
        }
        let samples = samples.values().len();
        self.graph.ports[signal.port.0].signal = Some(Signal { component, samples });
        Ok(samples)
    }

    fn search(&mut self, controller: &Reader, parent: ComponentId, points: u64) -> Result<()> {
        let opened = function::open(&controller.part("function"), Some(FunctionKind::GridSearch))?;
        let reader = opened.require(|kind| kind == FunctionKind::GridSearch, "a GridSearch")?.reader;
        let id = self.declare(&reader, Some(parent));
        self.fields(id, &reader, &[], &[])?;
        if reader.flag_or("save_values", false)? && points > limits::SAVED_VALUES {
            let message =
                format!("cannot save the values of {points} points; the limit is {}", limits::SAVED_VALUES);
            return Err(reader.part("save_values").error(message));
        }
        match reader.flag_or("select_randomly_from_optimal_values", false)? {
            true => self.generator(id, &reader, 1)?,
            false => {
                reader.refuse(&["seed", "random_state"], "has no effect unless ties are broken at random")?
            }
        }
        self.enter(parent, "function", Entry::Function(id));
        Ok(())
    }
}
