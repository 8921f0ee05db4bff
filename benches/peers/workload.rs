//! The peers' two workloads as ordinary models, timed through an ordinary sweep.

use std::time::{Duration, Instant};

use psyforge::prelude::*;

const STEP: f64 = 0.001;
/// A sweep grows until it takes this long.
const LEAST_TIME: Duration = Duration::from_millis(400);
const REPEATS: u64 = 3;

pub struct Workload {
    pub name: &'static str,
    model: Model,
    inputs: Inputs,
    /// The port that says how long a trial took, in seconds of the model's time.
    duration: &'static str,
}

pub struct Rate {
    pub steps_per_s: f64,
    pub mean_steps: f64,
    /// The mean in the first sweep, whose size and seed are the same on every device.
    pub fingerprint: f64,
}

impl Workload {
    pub fn all() -> psyforge::Result<[Workload; 2]> {
        let walk = DriftDiffusionIntegrator::new().noise(1.0).threshold(1.0).time_step_size(STEP);
        let ddm = DDM::new("decision").function(walk).output_ports(["DECISION_OUTCOME", "RESPONSE_TIME"]);

        // The peers floor each unit's state at 0, but an LCA floors only its output. So the integrator
        // forgets everything at each step, and the floored output comes back through self-excitation.
        let lca = LCAMechanism::new("race")
            .input_shapes(4)
            .function(ReLU::new())
            .leak(1.0 / STEP)
            .self_excitation(1.0 / STEP - 0.2)
            .competition(0.3)
            .noise(NormalDist::new().standard_deviation(0.3))
            .time_step_size(STEP)
            .termination_threshold(1.0)
            .output_ports(["RESULT", "DECISION_INDEX", "DECISION_TIME"]);
        Ok([
            Workload {
                name: "ddm",
                model: Composition::new("ddm").node(ddm).build()?,
                inputs: Inputs::new().with("decision", [0.5]),
                duration: "decision.RESPONSE_TIME",
            },
            Workload {
                name: "lca",
                model: Composition::new("lca")
                    .node(lca)
                    .outputs(["race.DECISION_INDEX", "race.DECISION_TIME"])
                    .build()?,
                inputs: Inputs::new().with("race", [[1.0, 0.9, 0.8, 0.7]]),
                duration: "race.DECISION_TIME",
            },
        ])
    }

    /// The best of a few whole sweeps, from the call to the means on the host. Compiling is left out.
    pub fn measure(&self, options: Options) -> psyforge::Result<Rate> {
        let simulator = self.model.compile(options)?;
        let sweep = |estimates: u64, seed: u64| -> psyforge::Result<(f64, Duration)> {
            let began = Instant::now();
            let means = simulator.sweep(
                &Sweep::new(self.inputs.clone()).estimates(estimates).seed(seed).reduce(Reduction::Mean),
            )?;
            let time = began.elapsed();
            Ok((means.get(self.duration)?.sum() / STEP, time))
        };
        let mut estimates = 1 << 14;
        let (fingerprint, _) = sweep(estimates, 0)?;
        let mut best = Rate { steps_per_s: 0.0, mean_steps: fingerprint, fingerprint };
        while sweep(estimates, 0)?.1 < LEAST_TIME {
            estimates *= 2;
        }
        for seed in 1..=REPEATS {
            let (mean_steps, time) = sweep(estimates, seed)?;
            let steps_per_s = mean_steps * estimates as f64 / time.as_secs_f64();
            if steps_per_s > best.steps_per_s {
                best = Rate { steps_per_s, mean_steps, fingerprint };
            }
        }
        Ok(best)
    }
}
