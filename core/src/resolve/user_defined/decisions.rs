//! Writes each decision model as the user-defined function that it stands for.
//!
//! Every source of variability is drawn even where it is 0, so that the points of a sweep share their noise.

use super::checked;
use crate::Numbers;
use crate::error::Result;
use crate::expression::{Checker, Given, Role, Shape};
use crate::graph::{ComponentId, DECISION_OUTCOME, OMISSION};
use crate::library::{FunctionKind as Kind, UserDefinedFunction};
use crate::resolve::Resolver;
use crate::schema::{Reader, Stated};

const PORTS: [&str; 4] = [DECISION_OUTCOME, "RESPONSE_TIME", OMISSION, "DECISION_VARIABLE"];

const DRAW_DELAY: &str = "delay = max(non_decision_time + non_decision_range * (uniform() - 0.5), 0)";

/// What the leak leaves of the evidence in half a step, and what the drift adds in a whole one.
const PUSH: &str = "_decay = exp(-0.5 * leak * time_step_size)
    push = (rate * variable[0] + drift_shift) * (time_step_size * _decay)";

/// A walk that is looked at only after each step misses the crossings in between, as if its bound lay this many of a
/// step's standard deviations further out (Siegmund, 1979). So the bound is tested that much further in.
const OVERSHOOT: f64 = 0.582_597_157_939_010_7;

/// What tells a diffusion between two bounds from a race. The texts are in terms of the evidence `x` and the `bound`.
struct Boundary {
    /// A start's offset, as a share of its range.
    offset: &'static str,
    /// The directions in which the evidence can meet the bound.
    directions: &'static [i8],
    /// In terms of `_reach`, the bound as it is tested. Put this way round, a NaN ends the decision and is flagged.
    undecided: &'static str,
    /// 1 if the evidence is compared with the bound, and -1 if its negative is.
    side: &'static str,
    /// In terms of `_early`, the share of the last step by which each unit crossed before its end.
    choice: &'static str,
    evidence: &'static str,
}

const BETWEEN_BOUNDS: Boundary = Boundary {
    offset: "uniform(len(x)) - 0.5",
    directions: &[1, -1],
    undecided: "abs(x[0]) < _reach",
    side: "where(x > 0, 1, -1)",
    choice: "x[0] > 0",
    evidence: "min(max(x, -max(bound, 0)), max(bound, 0)) if _undecided else _side * max(bound, 0)",
};

const RACE: Boundary = Boundary {
    offset: "uniform(len(x))",
    directions: &[1],
    undecided: "max(x - _reach) < 0",
    side: "1",
    choice: "argmax(_early)",
    evidence: "where(not _undecided and _early == max(_early), bound, min(x, bound))",
};

impl Resolver {
    /// Resolves a decision model's own fields, and gives the function to check in its place.
    pub(super) fn write_decision(
        &mut self,
        kind: Kind,
        id: ComponentId,
        reader: &Reader,
        variable: &Shape,
    ) -> Result<Reader> {
        let units = match (kind, variable.as_matrix()) {
            (Kind::GeneralizedDiffusion, Some((1, 1))) => 1,
            (Kind::GeneralizedDiffusion, _) => return Err(reader.error("needs one input port of one unit")),
            (_, Some((1, units))) => units,
            _ => return Err(reader.error("needs one input port, with a unit for each choice")),
        };
        let (bound, reads_threshold) = self.bound(id, reader, units)?;
        self.fields(id, reader, &[units], if reads_threshold { &[] } else { &["threshold"] })?;

        let has_deadline = reader.get("deadline").is_some();
        let function = match kind {
            Kind::GeneralizedDiffusion => diffusion(&BETWEEN_BOUNDS, units, &bound, has_deadline),
            Kind::RacingDiffusion => diffusion(&RACE, units, &bound, has_deadline),
            _ => ballistic(units, has_deadline),
        };
        let written = Stated { setting: function.into(), path: reader.path.clone(), ..reader.part("bound") };
        written.open(UserDefinedFunction::DEFINITION)
    }

    /// The bound in brackets, and whether it reads `threshold`. It is checked alone, so that errors quote it.
    fn bound(&self, id: ComponentId, reader: &Reader, units: usize) -> Result<(String, bool)> {
        let own = self.parameter_shapes(id);
        if let Some((name, _)) = own.iter().find(|(name, _)| name == "t" || reader.field(name).is_some()) {
            return Err(reader.part("parameters").error(format!("cannot hold `{name}`, which is taken")));
        }
        let source = reader.get_or("bound", String::from("threshold"));
        let standard = ["t", "threshold"].map(|name| (name.to_owned(), Shape::Scalar));
        let parameters = own.iter().cloned().chain(standard).collect();
        let given = Given { variable: Shape::Vector(units), parameters, state: Vec::new() };
        let mut checker = Checker::new(given).map_err(|message| source.error(message))?;
        let bound = checked(&source, |text| checker.expression(text, Role::Test))?;

        if !bound.script.body.is_empty() || source.text()?.contains(';') {
            return Err(source.error("must be one expression, without statements"));
        }
        if ![1, units].contains(&bound.result.shape.size()) || bound.items().len() > 1 {
            let shape = &bound.result.shape;
            return Err(source.error(format!("must give one number, or one for each unit, not {shape}")));
        }
        if let Some((name, _)) = own.iter().find(|(name, _)| !checker.has_read(name)) {
            return Err(source.error(format!("never reads its parameter `{name}`")));
        }
        if !checker.has_read("threshold") {
            reader.refuse(&["threshold"], "has no effect unless `bound` reads it")?;
        }
        Ok((format!("({}\n)", source.text()?), checker.has_read("threshold")))
    }
}

/// Time is a count of steps, since a running sum of thousands drifts in `f32`. A step is arranged so that little
/// of it waits for the last, and so that a leak of 0 folds away.
///
/// A leading `_` keeps a name apart from those of the modeller's own `parameters`.
///
/// The time of a crossing is placed within the last step once the walk has ended, so that a step costs no more. It
/// goes back by how far the evidence is `_beyond` the bound, over what a step would `_gain` on that without noise. The
/// terms with `_margin` allow for the noise: with them, the mean time is right to 0.01 steps at any drift.
fn diffusion(boundary: &Boundary, units: usize, bound: &str, has_deadline: bool) -> UserDefinedFunction {
    let Boundary { offset, directions, undecided, side, choice, evidence } = boundary;
    let nudges: Vec<String> = directions.iter().map(|&direction| nudge(direction, bound)).collect();
    let nudges = nudges.join("\n");
    let test = format!(
        "_margin = {OVERSHOOT} * noise * sqrt(time_step_size)
        t = steps * time_step_size
        _reach = {bound} - _margin
        _undecided = {undecided}"
    );
    // The factors keep rounding from adding a step, or from making a response at the deadline late.
    let (last, out_of_time, omitted, time) = match has_deadline {
        true => (
            "last = -floor((delay - deadline) / time_step_size * 0.999999)",
            "or steps >= last",
            "_undecided or t + delay > deadline * 1.000001",
            "deadline if omitted else min(t + delay, deadline)",
        ),
        false => ("", "", "0", "t + delay"),
    };
    // A step that gains nothing gives 0 / 0, which is no time at all. A NaN in the evidence must still show.
    let value = format!(
        "{test}
        _side = {side}
        _beyond = _side * x - _reach
        t = max(steps - 1, 0) * time_step_size
        {PUSH}
        _gain = abs(_side * (x - (x - push) / (_decay * _decay)) + {bound} - _margin - _reach)
        _early = (_beyond - _margin * _gain / (_gain + 5 * _margin)) / sqrt(_gain * _gain + 16 * _margin * _margin)
        _early = 0 * _beyond + where(_early == _early, min(_early, 1), 0)
        _early = where(_beyond < 0, -1, _early)
        t = (steps if _undecided else max(steps - max(_early), 0)) * time_step_size
        bound = {bound}
        omitted = {omitted}
        [-1 if omitted else {choice}, {time}, omitted, {evidence}]"
    );
    let (each, one) = (Numbers::from(vec![0.0; units]), Numbers::from(0.0));
    UserDefinedFunction::new(value)
        .outputs(PORTS)
        .state([
            ("x", each.clone()),
            ("drift_shift", each),
            ("steps", one.clone()),
            ("delay", one.clone()),
            ("last", one),
        ])
        .setup(format!(
            "drift_shift = drift_sd * normal(len(x))
            x = starting_value + start_range * ({offset})
            t = time_step_size
            _start = x
            {nudges}
            {DRAW_DELAY}
            {last}"
        ))
        .update(format!(
            "{PUSH}
            x = x * (_decay * _decay) + (push + noise * sqrt(time_step_size) * _decay * normal(len(x)))
            steps += 1"
        ))
        .finished_when(format!("{test}; not _undecided {out_of_time}"))
}

/// Moves a start that lies within two steps' noise of a bound towards it, and one beyond it out of reach of return.
///
/// From so near, a walk's first step takes it away more often than [`OVERSHOOT`] allows for. The curve is fitted so that
/// the walk escapes as often as a diffusion from the stated start does, to within 0.006 of a step's standard deviation.
fn nudge(direction: i8, bound: &str) -> String {
    format!(
        "_room = ({bound} - {direction} * _start) / (noise * sqrt(time_step_size))
        _near = max(1 - _room / 1.63, 0)
        x += {direction} * noise * sqrt(time_step_size) * where(_room > 0, 0.35 * _near * _near / sqrt(_room + 0.03), 10)"
    )
}

/// If no drift is positive, nothing ever arrives, which is an omission even without a deadline.
fn ballistic(units: usize, has_deadline: bool) -> UserDefinedFunction {
    let (limit, time_of_omission) =
        if has_deadline { ("time > deadline", "deadline") } else { ("time == never", "0") };
    let value = format!(
        "never = 1 / 0
        drift = rate * variable[0] + drift_sd * normal({units})
        distance = max(threshold - start_range * uniform({units}), 0)
        {DRAW_DELAY}
        arrival = where(drift <= 0, never, distance / drift)
        time = min(arrival) + delay
        omitted = {limit}
        [-1 if omitted else argmin(arrival), {time_of_omission} if omitted else time, omitted]"
    );
    UserDefinedFunction::new(value).outputs(PORTS[..3].to_vec())
}
