//! Resolves a composition's controller.

use super::Resolver;
use super::composition::Scope;
use super::input_ports::monitored;
use super::output_ports::OpenSignal;
use crate::error::Result;
use crate::graph::{Controller, Counter, MechanismId, Rule, Test};
use crate::library::{ControllerMode, NodeKind, TimeScale};
use crate::schema::Reader;

impl Resolver {
    pub(super) fn controller(&mut self, scope: &Scope, composition: &Reader) -> Result<Option<Controller>> {
        const SEARCHING: NodeKind = NodeKind::OptimizationControlMechanism;
        let Some(stated) = composition.get("controller") else {
            let unused = ["controller_mode", "controller_time_scale", "controller_condition"];
            return composition.refuse(&unused, "has no effect without a `controller`").map(|()| None);
        };
        let (kind, mut reader) =
            stated.clone().named_within(&scope.path)?.open_member(NodeKind::MEMBERS, Some(SEARCHING))?;
        if !kind.is_modulatory() {
            return Err(
                reader.error(format!("a controller must be a control mechanism, not {}", kind.name()))
            );
        }
        if scope.readers.iter().any(|node| node.path == reader.path) {
            return Err(reader.error("a node has this name too"));
        }
        let (mechanism, signals, search) = if kind == SEARCHING {
            let (search, signals) = self.search(scope, &reader)?;
            (search.mechanism, signals, Some(search))
        } else {
            let (mechanism, signals) = self.plain_controller(scope, kind, &mut reader)?;
            (mechanism, signals, None)
        };
        let mut targets = Vec::new();
        for signal in signals {
            for target in self.modulate(&scope.path, &signal)? {
                if target == mechanism {
                    return Err(signal.reader.part("modulates").error("a controller cannot modulate itself"));
                }
                targets.push((signal.port, target));
            }
        }
        let mut time_scale = composition.choice_or("controller_time_scale", TimeScale::Trial)?;
        if time_scale == TimeScale::Life {
            return Err(composition.part("controller_time_scale").error("cannot be longer than RUN"));
        }
        if time_scale < TimeScale::Trial && search.as_ref().is_some_and(|search| !search.copies_state) {
            let message =
                "cannot be false where the controller runs within a trial, which its simulations would end";
            return Err(reader.part("search_statefulness").error(message));
        }
        // The stated condition joins this once the sets are known, on which absolute time depends.
        let mut condition = Rule::Fixed(true);
        let mode = composition.choice_or("controller_mode", ControllerMode::After)?;
        // PsyNeuLink gives it this turn within the first trial, after the resets.
        if (time_scale, mode) == (TimeScale::Run, ControllerMode::Before) {
            let first_trial = Rule::Count(Counter::Clock(TimeScale::Trial, TimeScale::Run), Test::Equal, 0);
            (time_scale, condition) = (TimeScale::Trial, first_trial);
        }
        Ok(Some(Controller { mechanism, mode, time_scale, condition, search, targets }))
    }

    fn plain_controller(
        &mut self,
        scope: &Scope,
        kind: NodeKind,
        reader: &mut Reader,
    ) -> Result<(MechanismId, Vec<OpenSignal>)> {
        reader.refuse(&["condition"], "has no effect on a controller; use `controller_condition`")?;
        reader.refuse(&["reset_stateful_function_when"], "has no effect on a controller")?;
        let monitors = monitored(reader);
        let senders =
            monitors.iter().map(|stated| self.sender(&scope.path, stated)).collect::<Result<Vec<_>>>()?;
        let (id, signals) = self.mechanism(kind, reader, scope.component, &senders)?;
        for (port, (stated, sender)) in monitors.iter().zip(senders).enumerate() {
            self.add_afferent(stated, sender, (id, port), None, false)?;
        }
        signals.iter().try_for_each(OpenSignal::refuse_search_fields).map(|()| (id, signals))
    }
}
