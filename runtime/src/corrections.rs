//! The results that psyforge 0.1.0 got wrong, so that work stored by it is never mixed with new work.

use psyforge_core::Choice;
use psyforge_core::graph::{ComponentId, Entry, Graph, ParameterTarget, Source};
use psyforge_core::library::{DiffusionConvention, FunctionKind, NodeKind};
use serde::{Deserialize, Serialize};

/// The numbers in an analytic DDM's value that come before the moments.
const BEFORE_MOMENTS: usize = 4;

/// A change to a job's numbers. Shards and checkpoints list those of their job. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "`reason` describes each")]
pub enum Correction {
    Start,
    Moments,
    Crossings,
    Omissions,
    RunStart,
    Misses,
    Window,
    Refits,
    Search,
    Density,
    Accuracy,
}

impl Correction {
    /// What was wrong, as a clause.
    pub fn reason(self) -> &'static str {
        match self {
            Correction::Start => {
                "an analytic diffusion's `starting_value` meant one thing in sweeps and another in fits"
            }
            Correction::Moments => "an analytic diffusion's moments lost their digits at a small drift",
            Correction::Crossings => "diffusions missed the crossings between their steps",
            Correction::Omissions => "the stand-ins of omissions entered means",
            Correction::RunStart => "simulations went on with the run at which the model was saved",
            Correction::Misses => "some trials without a response were misread",
            Correction::Window => "the likelihood was not renormalised to the responses that are kept",
            Correction::Refits => "refits started at the best point, and groups shared their simulated data",
            Correction::Search => "searches and resamplings drew from another random generator",
            Correction::Density => "the likelihood was simulated, although the model has an exact one",
            Correction::Accuracy => {
                "simulated likelihoods were biased by smoothing and fitted to their own noise"
            }
        }
    }

    /// The corrections that follow from a model, in a job that gives values to `varied`.
    ///
    /// `is_exact` says that the job is an exact likelihood, which always took a start for a position.
    pub fn of_model(graph: &Graph, varied: &[ParameterTarget], is_exact: bool) -> Vec<Correction> {
        let of_kind = |kinds: &'static [FunctionKind]| {
            let ids = (0..graph.components.len()).map(ComponentId);
            ids.filter(move |&id| {
                graph[id].function.as_ref().is_some_and(|function| kinds.contains(&function.kind))
            })
        };
        let analytic = || of_kind(&[FunctionKind::DriftDiffusionAnalytical]);
        let has_new_start = |id: ComponentId| {
            let Some(start) = graph.parameter_of(id, "starting_value") else { return false };
            let is_standard = graph[id].fields.get("convention")
                == Some(&Entry::Keyword(DiffusionConvention::Standard.keyword()));
            let is_biased = graph[start].value.values() != [0.0] || !graph[start].modulators.is_empty();
            let is_varied = varied.iter().any(|target| target.parameter == start);
            is_biased && (is_standard || is_exact) || is_varied && is_standard != is_exact
        };
        let shows_moments = |id: ComponentId| {
            let Some(ddm) = graph.mechanism_of(id).filter(|&id| graph[id].kind == NodeKind::DDM) else {
                return true;
            };
            let mut readings = graph[ddm].output_ports.iter().flat_map(|&port| &graph[port].readings);
            readings.any(|reading| reading.source == Source::Value && reading.part.end > BEFORE_MOMENTS)
        };
        let stand_ins = graph.stand_ins();
        let is_within_run = |(path, count): (&String, &psyforge_core::Numbers)| {
            let counts =
                path.ends_with(" in run") || path.ends_with("_in_run") || path.ends_with("num_executions");
            counts && count.values() != [0.0]
        };
        let found = [
            (Correction::Start, analytic().any(has_new_start)),
            (Correction::Moments, !is_exact && analytic().any(shows_moments)),
            (
                Correction::Crossings,
                of_kind(&[FunctionKind::GeneralizedDiffusion, FunctionKind::RacingDiffusion])
                    .next()
                    .is_some(),
            ),
            (
                Correction::Omissions,
                graph.searches().flat_map(|search| &search.outcome).any(|port| stand_ins.contains_key(port)),
            ),
            (Correction::RunStart, graph.state.iter().any(is_within_run)),
        ];
        found.into_iter().filter(|(_, applies)| *applies).map(|(correction, _)| correction).collect()
    }
}
