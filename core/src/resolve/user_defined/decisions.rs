//! Writes each decision model as the user-defined function that it stands for.
//!
//! Every source of variability is drawn even where it is 0, so that the points of a sweep share their noise.

use super::checked;
use crate::Numbers;
use crate::error::Result;
use crate::expression::{Checker, Given, Role, Shape};
use crate::graph::ComponentId;
use crate::library::{FunctionKind as Kind, UserDefinedFunction};
use crate::resolve::Resolver;
use crate::schema::{Reader, Stated};

const PORTS: [&str; 4] = ["DECISION_OUTCOME", "RESPONSE_TIME", "OMISSION", "DECISION_VARIABLE"];

const DRAW_DELAY: &str = "delay = max(non_decision_time + non_decision_range * (uniform() - 0.5), 0)";

/// What tells a diffusion between two bounds from a race, in terms of the evidence `x` and the `bound`.
struct Boundary {
    /// A start's offset, as a share of its range.
    offset: &'static str,
    /// Put this way round, a NaN ends the decision too, and is then flagged.
    undecided: &'static str,
    choice: &'static str,
    evidence: &'static str,
}

const BETWEEN_BOUNDS: Boundary = Boundary {
    offset: "uniform(len(x)) - 0.5",
    undecided: "abs(x[0]) < bound",
    choice: "x[0] > 0",
    evidence: "min(max(x, -max(bound, 0)), max(bound, 0))",
};

const RACE: Boundary = Boundary {
    offset: "uniform(len(x))",
    undecided: "max(x - bound) < 0",
    choice: "argmax(x - bound)",
    evidence: "min(x, bound)",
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
fn diffusion(boundary: &Boundary, units: usize, bound: &str, has_deadline: bool) -> UserDefinedFunction {
    let Boundary { offset, undecided, choice, evidence } = boundary;
    let now = format!("t = steps * time_step_size; bound = {bound}");
    // The steps that fit before the deadline. The factor keeps rounding from losing the last of them.
    let (last, out_of_time, omitted, time) = match has_deadline {
        true => (
            "last = floor((deadline - delay) / time_step_size * 1.000001)",
            "or steps >= last",
            format!("{undecided} or steps > last"),
            "deadline if omitted else min(t + delay, deadline)",
        ),
        false => ("", "", "0".into(), "t + delay"),
    };
    let value =
        format!("{now}; omitted = {omitted}; [-1 if omitted else {choice}, {time}, omitted, {evidence}]");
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
            {DRAW_DELAY}
            {last}"
        ))
        .update(
            "push = (rate * variable[0] + drift_shift) * time_step_size
            x = x * (1 - leak * time_step_size) + (push + noise * sqrt(time_step_size) * normal(len(x)))
            steps += 1",
        )
        .finished_when(format!("{now}; not ({undecided}) {out_of_time}"))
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
