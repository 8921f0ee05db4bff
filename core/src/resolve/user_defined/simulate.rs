//! Builds, from a [`DecisionProcess`], the function that simulates it.
//!
//! Every source of variability is drawn even where it is 0, so that the points of a sweep share their noise. The
//! locals have a leading `_`, which keeps them apart from the names of the modeller's own `parameters`.
//!
//! Floating-point arithmetic is not associative, so regrouping any formula here changes simulated results.

use crate::Numbers;
use crate::expression::DIFFUSE;
use crate::expression::syntax::{Expr, Program, Stmt};
use crate::graph::{
    DECISION_OUTCOME, DECISION_VARIABLE, DecisionProcess, NO_CHOICE, OMISSION, ProcessKind, RESPONSE_TIME,
    Spread, Varying,
};

/// The bound is tested this many of a step's standard deviations further in, for the crossings between steps.
const OVERSHOOT: f64 = crate::graph::Method::OVERSHOOT;

/// The parts of a function that simulates a decision. They mean what a user-defined function's fields do.
pub(super) struct Simulation {
    pub value: Program,
    pub outputs: &'static [&'static str],
    pub steps: Option<Steps>,
}

/// The further parts of a simulation that takes steps.
pub(super) struct Steps {
    pub state: Vec<(String, Numbers)>,
    pub setup: Vec<Stmt>,
    pub update: Vec<Stmt>,
    pub finished_when: Program,
}

pub(super) fn simulation(process: &DecisionProcess, deadline: Option<Expr>) -> Simulation {
    match process.kind {
        ProcessKind::Diffusion | ProcessKind::Race => Walk::new(process, deadline).simulation(),
        ProcessKind::Ballistic => ballistic(process, deadline),
    }
}

/// Statements, in the order in which they are added.
#[derive(Default)]
struct Block(Vec<Stmt>);

impl Block {
    /// Assigns to a name, and gives that name.
    fn set(&mut self, name: &str, value: impl Into<Expr>) -> Expr {
        self.0.push(Stmt::assign(name, value));
        Expr::name(name)
    }

    fn giving(self, result: Expr) -> Program {
        Program { body: self.0, result: Some(result) }
    }
}

/// One number from all those of a value, by `min`, `max`, `argmin` or `argmax`.
fn reduce(function: &str, value: &Expr) -> Expr {
    Expr::call(function, [value.clone()])
}

/// What a trial adds to the base of one of a process's quantities: a draw for each of `units`, or else one number.
fn draw_offset(process: &DecisionProcess, quantity: &Varying, units: Option<usize>) -> Expr {
    let draw = |distribution| Expr::call(distribution, units.map(Expr::from));
    match &quantity.spread {
        Some(Spread::Normal(deviation)) => deviation * draw("normal"),
        Some(Spread::UniformAbout(width)) => width * (draw("uniform") - 0.5),
        Some(Spread::UniformAbove(width)) => width * draw("uniform"),
        Some(Spread::Beta(shape)) => {
            let first_bound = process.bound.replacing(DecisionProcess::TIME, &0.into());
            first_bound * (2.0 * Expr::call("beta", [shape.clone(), shape.clone()]) - 1)
        }
        None => 0.into(),
    }
}

/// A quantity's value in one trial.
fn draw(process: &DecisionProcess, quantity: &Varying, units: Option<usize>) -> Expr {
    let offset = draw_offset(process, quantity, units);
    if quantity.base == 0.into() { offset } else { &quantity.base + offset }
}

fn draw_delay(process: &DecisionProcess) -> Expr {
    draw(process, &process.non_decision_time, None).max(0)
}

/// If no drift is positive, nothing ever arrives, which is an omission even without a deadline.
fn ballistic(process: &DecisionProcess, deadline: Option<Expr>) -> Simulation {
    let (mut block, units) = (Block::default(), Some(process.units));
    let never = block.set("_never", f64::INFINITY);
    let drift = match &process.drift.spread {
        Some(Spread::Normal(deviation)) if process.has_positive_drifts => Expr::call(
            "truncated_normal",
            [process.drift.base.clone(), deviation.clone(), 0.into(), never.clone()],
        ),
        _ => draw(process, &process.drift, units),
    };
    let drift = block.set("_drift", drift);
    let distance = block.set("_distance", (&process.bound - draw(process, &process.start, units)).max(0));
    let delay = block.set("_delay", draw_delay(process));
    let arrival = block.set("_arrival", drift.le(0).select(&never, distance / &drift));
    let time = block.set("_time", reduce("min", &arrival) + delay);
    let omitted =
        block.set("_omitted", deadline.as_ref().map_or(time.equals(never), |deadline| time.gt(deadline)));
    let choice = omitted.if_else(NO_CHOICE, reduce("argmin", &arrival));
    let time = omitted.if_else(deadline.unwrap_or(0.into()), time);
    Simulation {
        value: block.giving(Expr::list([choice, time, omitted])),
        outputs: &[DECISION_OUTCOME, RESPONSE_TIME, OMISSION],
        steps: None,
    }
}

/// A diffusion or a race of diffusions, as a random walk.
struct Walk<'p> {
    process: &'p DecisionProcess,
    deadline: Option<Expr>,
    has_lower_bound: bool,
    dt: Expr,
    /// The evidence. This and the fields below it name state variables.
    x: Expr,
    /// What this trial adds to the drift.
    drift_shift: Expr,
    /// Time is a count of steps, since a running sum of thousands drifts in `f32`.
    steps: Expr,
    /// This trial's non-decision time.
    delay: Expr,
    /// The step by which the deadline has passed.
    last: Expr,
    /// The drift of the latest step. It is kept only if the drift changes from step to step.
    latest_drift: Option<Expr>,
    /// A share of a step, from -1/2 to 1/2, that this trial adds to the time of its crossing.
    ///
    /// Without it, times gather near the ends of steps. That shows in the cumulative distribution where a pulse of drift
    /// or a start near a bound brings many crossings within a few steps, so such processes have it.
    dither: Option<Expr>,
}

/// The locals of a test of the evidence against the bound.
struct Test {
    /// How far inside the bound the evidence is tested.
    margin: Expr,
    /// The bound less that margin.
    reach: Expr,
    undecided: Expr,
}

impl<'p> Walk<'p> {
    fn new(process: &'p DecisionProcess, deadline: Option<Expr>) -> Walk<'p> {
        let [dt, x, drift_shift, steps, delay, last] =
            ["time_step_size", "x", "drift_shift", "steps", "delay", "last"].map(Expr::name);
        let has_lower_bound = process.kind == ProcessKind::Diffusion;
        let latest_drift = process.has_changing_drift().then(|| Expr::name("latest_drift"));
        let has_beta_start = matches!(process.start.spread, Some(Spread::Beta(_)));
        let dither = (process.has_changing_drift() || has_beta_start).then(|| Expr::name("crossing_dither"));
        Walk {
            process,
            deadline,
            has_lower_bound,
            dt,
            x,
            drift_shift,
            steps,
            delay,
            last,
            latest_drift,
            dither,
        }
    }

    fn simulation(&self) -> Simulation {
        let (each, one) = (Numbers::from(vec![0.0; self.process.units]), Numbers::from(0.0));
        let state = [(&self.x, &each), (&self.drift_shift, &each)].into_iter();
        let state = state.chain([&self.steps, &self.delay, &self.last].map(|name| (name, &one)));
        let state = state.chain(self.latest_drift.iter().chain(&self.dither).map(|name| (name, &one)));
        Simulation {
            value: self.value(),
            outputs: &[DECISION_OUTCOME, RESPONSE_TIME, OMISSION, DECISION_VARIABLE],
            steps: Some(Steps {
                state: state.map(|(name, initial)| (name.to_string(), initial.clone())).collect(),
                setup: self.setup(),
                update: self.update(),
                finished_when: self.finished_when(),
            }),
        }
    }

    /// The standard deviation of one step.
    fn step_noise(&self) -> Expr {
        &self.process.noise * self.dt.sqrt()
    }

    fn setup(&self) -> Vec<Stmt> {
        let Walk { process, dt, x, delay, .. } = self;
        let (mut block, units) = (Block::default(), Some(process.units));
        block.0.push(Stmt::store(&self.drift_shift, draw_offset(process, &process.drift, units)));
        block.0.push(Stmt::store(x, draw(process, &process.start, units)));
        block.set(DecisionProcess::TIME, dt);
        let start = block.set("_start", x);
        self.nudge(&mut block, &start, 1.0);
        if self.has_lower_bound {
            self.nudge(&mut block, &start, -1.0);
        }
        block.0.push(Stmt::store(delay, draw_delay(process)));
        if let Some(deadline) = &self.deadline {
            // The factor keeps rounding from adding a step.
            block.0.push(Stmt::store(&self.last, -((delay - deadline) / dt * 0.999999).floor()));
        }
        if let Some(dither) = &self.dither {
            block.0.push(Stmt::store(dither, Expr::call("uniform", []) - 0.5));
            // A crossing in the step after the deadline can be moved to before it.
            block.0.extend(self.deadline.iter().map(|_| Stmt::add_to(&self.last, 1)));
        }
        block.0
    }

    /// Moves a start that lies within two steps' noise of a bound towards it, and a start beyond it out of reach of
    /// return. `direction` is 1 for the upper bound and -1 for the lower.
    ///
    /// From so near, a walk's first step takes it away more often than [`OVERSHOOT`] allows for. The curve is fitted so
    /// that the walk escapes as often as a diffusion from the stated start does, to within 0.006 of a step's standard
    /// deviation.
    fn nudge(&self, block: &mut Block, start: &Expr, direction: f64) {
        let room = block.set("_room", (&self.process.bound - direction * start) / self.step_noise());
        let near = block.set("_near", (1.0 - &room / 1.63).max(0));
        let shift = room.gt(0).select(0.35 * &near * &near / (&room + 0.03).sqrt(), 10);
        block.0.push(Stmt::add_to(&self.x, direction * &self.process.noise * self.dt.sqrt() * shift));
    }

    /// What the leak leaves of the evidence in half a step, and what the drift adds in a whole one.
    /// The IR's diffusion step has the same terms.
    fn decay_and_push(&self, block: &mut Block) -> (Expr, Expr) {
        let Walk { process, dt, .. } = self;
        let decay = block.set("_decay", (-0.5 * &process.leak * dt).exp());
        let push = block.set("_push", self.drift() * (dt * &decay));
        (decay, push)
    }

    /// The drift of the step that is being taken, or of the last one.
    fn drift(&self) -> Expr {
        self.latest_drift.clone().unwrap_or_else(|| &self.process.drift.base + &self.drift_shift)
    }

    /// The evidence after a step.
    fn step(&self, normal: Expr) -> Expr {
        let Walk { process, dt, x, .. } = self;
        Expr::call(
            DIFFUSE,
            [x.clone(), self.drift(), process.noise.clone(), dt.clone(), normal, process.leak.clone()],
        )
    }

    /// How far inside the bound the evidence is tested.
    fn margin(&self) -> Expr {
        OVERSHOOT * &self.process.noise * self.dt.sqrt()
    }

    /// A drift that changes is taken at the middle of the step. If it depends on the evidence, it is the mean of its
    /// values before and after a trial step with the same noise, which is Heun's method. Both are of second order.
    fn update(&self) -> Vec<Stmt> {
        let Walk { process, dt, x, .. } = self;
        let (mut block, mut normal) = (Block::default(), Expr::call("normal", [process.units.into()]));
        if let Some(latest) = &self.latest_drift {
            let drift_at = |position: Expr| {
                process.drift.base.replacing(DecisionProcess::POSITION, &position) + &self.drift_shift
            };
            block.set(DecisionProcess::TIME, (&self.steps + 0.5) * dt);
            block.0.push(Stmt::store(latest, drift_at(x.at(0))));
            if process.drift.base.reads(DecisionProcess::POSITION) {
                normal = block.set("_normal", normal);
                // A drift need not be defined beyond the bounds.
                let reach = block.set("_reach", &process.bound - self.margin());
                let ahead = reduce("max", &self.step(normal.clone()).max(-&reach).min(&reach));
                let ahead = block.set("_ahead", ahead);
                block.0.push(Stmt::store(latest, 0.5 * (latest + drift_at(ahead))));
            }
        }
        block.0.extend([Stmt::store(x, self.step(normal)), Stmt::add_to(&self.steps, 1)]);
        block.0
    }

    fn test(&self, block: &mut Block) -> Test {
        let Walk { process, dt, x, .. } = self;
        let margin = block.set("_margin", self.margin());
        block.set(DecisionProcess::TIME, &self.steps * dt);
        let reach = block.set("_reach", &process.bound - &margin);
        // Asking whether it is undecided, and not the reverse, lets a NaN end the decision and be reported.
        let undecided = match self.has_lower_bound {
            true => x.at(0).abs().lt(&reach),
            false => reduce("max", &(x - &reach)).lt(0),
        };
        Test { margin, reach, undecided: block.set("_undecided", undecided) }
    }

    fn finished_when(&self) -> Program {
        let mut block = Block::default();
        let decided = !self.test(&mut block).undecided;
        block.giving(if self.deadline.is_some() { decided.or(self.steps.ge(&self.last)) } else { decided })
    }

    /// The share of the last step by which each unit crossed the bound before that step's end, or -1 if it did not.
    ///
    /// This is worked out once the walk has ended, so that a step costs no more. It is how far the evidence is beyond
    /// the bound, over what a step would gain on the bound without noise. The terms with `margin` allow for the noise:
    /// with them, the mean time is right to 0.01 steps at any drift.
    fn crossing(&self, block: &mut Block, Test { margin, reach, .. }: &Test, side: &Expr) -> Expr {
        let Walk { process, dt, x, .. } = self;
        let beyond = block.set("_beyond", side * x - reach);
        block.set(DecisionProcess::TIME, (&self.steps - 1).max(0) * dt);
        let (decay, push) = self.decay_and_push(block);
        let before = (x - push) / (&decay * &decay);
        let gain = block.set("_gain", (side * (x - before) + &process.bound - margin - reach).abs());
        let overshoot = &beyond - margin * &gain / (&gain + 5.0 * margin);
        let early = block.set("_early", overshoot / (&gain * &gain + 16.0 * margin * margin).sqrt());
        // A step that gains nothing gives 0 / 0, which is no time at all. A NaN in the evidence must still show.
        block.set("_early", 0.0 * &beyond + early.equals(&early).select(early.min(1), 0));
        block.set("_early", beyond.lt(0).select(-1, early))
    }

    fn value(&self) -> Program {
        let Walk { process, dt, x, steps, delay, .. } = self;
        let mut block = Block::default();
        let test = self.test(&mut block);
        let side = block.set("_side", if self.has_lower_bound { x.gt(0).select(1, -1) } else { 1.into() });
        let early = self.crossing(&mut block, &test, &side);
        let (undecided, earliest) = (test.undecided, reduce("max", &early));
        let mut crossed = steps - &earliest;
        if let Some(dither) = &self.dither {
            // The less of a step is noise, the better the time of its crossing is known already.
            let (gain, spread) = (Expr::name("_gain"), 4.0 * &test.margin);
            let share = spread.gt(0).select(&spread / (&gain * &gain + &spread * &spread).sqrt(), 0);
            crossed = crossed + earliest.lt(1).select(reduce("max", &share) * dither, 0);
        }
        let t = block.set(DecisionProcess::TIME, undecided.if_else(steps, crossed.max(0)) * dt);
        let bound = block.set("_bound", &process.bound);

        // The factor keeps rounding from making a response at the deadline late.
        let is_late = |deadline| undecided.or((&t + delay).gt(deadline * 1.000001));
        let omitted = block.set("_omitted", self.deadline.clone().map_or(0.into(), is_late));
        let time = match &self.deadline {
            Some(deadline) => omitted.if_else(deadline, (t + delay).min(deadline)),
            None => t + delay,
        };
        let (choice, evidence) = if self.has_lower_bound {
            let height = bound.max(0);
            (x.at(0).gt(0), undecided.if_else(x.max(-&height).min(&height), side * height))
        } else {
            let has_won = (!undecided).and(early.equals(earliest));
            (reduce("argmax", &early), has_won.select(&bound, x.min(&bound)))
        };
        block.giving(Expr::list([omitted.if_else(NO_CHOICE, choice), time, omitted, evidence]))
    }
}
