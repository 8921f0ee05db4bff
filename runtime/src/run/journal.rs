//! Runs that note all that their probes record, for the bridge from PsyNeuLink. None of this is part of the stable interface.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use psyforge_core::graph::{ComponentId, CompositionId, Graph};
use psyforge_lower::kernels::{Moment, Observed, Probe};

use super::stream::Listener;
use super::{Request, RunResults};
use crate::trials::InputViews;
use crate::{Error, Result, Simulator};

/// Probes, resolved for one model.
#[derive(Clone, Debug)]
pub struct Probing(Arc<[Probe]>);

/// What a run's probes recorded.
#[derive(Debug, Default)]
pub struct Journal {
    /// The probe of each record, in order.
    pub events: Vec<u32>,
    /// The numbers of all records, one after another.
    pub numbers: Vec<f64>,
    /// The numbers of the probes that keep only their latest record.
    pub latest: Vec<f64>,
    /// Where each probe's numbers lie: in `latest`, or else within its record.
    pub places: Arc<[Range<usize>]>,
}

impl Listener for Journal {
    fn record(&mut self, probe: usize, numbers: &[f64]) -> Result<()> {
        self.events.push(probe as u32);
        self.numbers.extend(numbers);
        Ok(())
    }

    fn finish(&mut self, latest: Vec<f64>, places: &Arc<[Range<usize>]>) {
        (self.latest, self.places) = (latest, places.clone());
    }
}

impl Probing {
    /// Each probe is its moment, the full path of the node that has the moment, the kind of thing that it observes, the
    /// full path of that, and whether it keeps only its latest record.
    pub fn new(simulator: &Simulator, probes: &[(String, String, String, String, bool)]) -> Result<Probing> {
        let graph = simulator.model.graph();
        let unknown = |name: &str| Error::Internal(format!("a probe cannot find `{name}`"));
        let components: HashMap<String, ComponentId> = (graph.components.iter().enumerate())
            .map(|(index, component)| (component.path.to_string(), ComponentId(index)))
            .rev()
            .collect();
        let fields = simulator.state_fields()?;
        let probe = |(moment, node, kind, path, keeps_latest): &(String, String, String, String, bool)| {
            let node_id = components.get(node).copied();
            let observed = match kind.as_str() {
                "port" => Observed::Port(graph.find_port(path)?),
                "parameter" => Observed::Parameter(graph.find_parameter(path)?.parameter),
                "state" => {
                    let field = fields.iter().find(|(_, own, _)| own.to_string() == *path);
                    let (owner, path, _) = field.ok_or_else(|| unknown(path))?;
                    Observed::State(*owner, path.name().into())
                }
                "input" => Observed::Input,
                _ => Observed::Nothing,
            };
            let moment = node_id.and_then(|id| moment_of(graph, moment, id)).ok_or_else(|| unknown(node))?;
            Ok(Probe { moment, observed, keeps_latest: *keeps_latest })
        };
        probes.iter().map(probe).collect::<Result<_>>().map(Probing)
    }
}

fn moment_of(graph: &Graph, name: &str, node: ComponentId) -> Option<Moment> {
    let composition = || graph.compositions.iter().position(|own| own.component == node).map(CompositionId);
    match name {
        "arrival" => graph.mechanism_of(node).map(Moment::Arrival),
        "step" => graph.mechanism_of(node).map(Moment::Step),
        "call" => Some(Moment::Call(node)),
        "time step" => composition().map(Moment::TimeStep),
        "pass" => composition().map(Moment::Pass),
        "trial" => composition().map(Moment::Trial),
        _ => None,
    }
}

impl Simulator {
    /// Runs some trials with probes. Unless the trials `start_run`, they go on with the run before them.
    #[doc(hidden)]
    pub fn run_journaled(
        &mut self,
        inputs: &InputViews,
        count: Option<usize>,
        (learn, starts_run): (bool, bool),
        Probing(probes): &Probing,
        journal: &mut Journal,
    ) -> Result<RunResults> {
        let request = Request { inputs, count, outputs: None, learn, starts_run, probes: probes.clone() };
        let (results, flag) = self.run_trials(request, journal)?;
        results.unless(flag)
    }
}
