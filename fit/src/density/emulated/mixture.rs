//! The distribution of a response that an emulator's outputs stand for.
//!
//! The first outputs are the log odds of each choice, of an omission and of any other response. Each choice then has a
//! mixture of log-normal distributions for its time. All components but the last are shifted by one more output, so that
//! they can start as abruptly as response times do. The last gives every positive time some density.

use std::f64::consts::{SQRT_2, TAU};

use serde::{Deserialize, Serialize};

use crate::{moments, quantile};

const COMPONENTS: usize = 6;
/// The outputs of one choice's time: the shift, and each component's log weight, mean and log standard deviation.
const PER_CHOICE: usize = 1 + 3 * COMPONENTS;
/// No component is narrower than this in log time.
const LEAST_SPREAD: f64 = 0.003;

/// Something that can happen in a trial.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    /// A choice at a time.
    At(usize, f64),
    /// A choice between two times.
    Between(usize, [f64; 2]),
    /// No choice before a deadline. If that is infinite, a response that is none of the choices counts too.
    Omitted(f64),
    Unlisted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mixture {
    choices: usize,
    /// If times are fitted, the seconds in one unit of the shift.
    unit: Option<f64>,
}

/// Turns log weights into shares that add up to 1.
fn normalise(weights: &mut [f64]) {
    let most = weights.iter().copied().fold(f64::MIN, f64::max);
    weights.iter_mut().for_each(|weight| *weight = libm::exp(*weight - most));
    let share = weights.iter().sum::<f64>().recip();
    weights.iter_mut().for_each(|weight| *weight *= share);
}

impl Mixture {
    /// Also gives the outputs at which it is roughly like some observed times, of which there may be none.
    pub(super) fn new(choices: usize, times: Option<&[f64]>) -> (Mixture, Vec<f32>) {
        let mut outputs = [vec![0.0; choices], vec![-3.0; 2]].concat();
        let Some(times) = times else { return (Mixture { choices, unit: None }, outputs) };
        let times = if times.is_empty() { &[1.0] } else { times };
        let shift = quantile(times, 0.01).max(1e-6) / 2.0;
        let (mean, spread) =
            moments(&times.iter().map(|time| libm::log((time - shift).max(shift))).collect::<Vec<_>>());
        let spread = spread.max(0.3);
        for _ in 0..choices {
            outputs.push(1.0);
            for component in 0..COMPONENTS - 1 {
                let place = 2.0 * component as f64 / (COMPONENTS - 2) as f64 - 1.0;
                outputs.extend(
                    [0.0, mean + place * spread, libm::log(0.7 * spread)].map(|output| output as f32),
                );
            }
            outputs.extend([0.0, mean, libm::log(2.0 * spread)].map(|output| output as f32));
        }
        (Mixture { choices, unit: Some(shift) }, outputs)
    }

    pub(super) fn has_times(&self) -> bool {
        self.unit.is_some()
    }

    /// The number of outputs.
    pub(super) fn len(&self) -> usize {
        self.choices + 2 + if self.has_times() { self.choices * PER_CHOICE } else { 0 }
    }

    /// The chance or the density of an event. `slopes` gets its derivative with respect to each output.
    pub(super) fn of(&self, event: Event, outputs: &[f32], slopes: &mut [f64]) -> f64 {
        slopes.fill(0.0);
        let (choices, (shares, of_times)) = (self.choices, slopes.split_at_mut(self.choices + 2));
        shares.iter_mut().zip(outputs).for_each(|(share, &output)| *share = output.into());
        normalise(shares);
        // The chance of the event together with one class of response.
        let mut part = |class: usize, share: f64| {
            let mut timed = |time: f64, is_density: bool, weight: f64| match self.unit {
                Some(unit) if time > 0.0 && time.is_finite() => {
                    let (own, slopes) =
                        (&outputs[choices + 2 + class * PER_CHOICE..], &mut of_times[class * PER_CHOICE..]);
                    weight
                        * of_time(
                            &own[..PER_CHOICE],
                            unit,
                            time,
                            is_density,
                            (&mut slopes[..PER_CHOICE], weight),
                        )
                }
                _ => weight * f64::from(time <= 0.0 && !is_density),
            };
            match event {
                Event::At(choice, time) if choice == class => timed(time, true, share),
                Event::Between(choice, [from, to]) if choice == class => {
                    timed(from, false, share) + timed(to, false, -share)
                }
                Event::Omitted(deadline) if class < choices => timed(deadline, false, share),
                Event::Omitted(deadline) if class == choices || deadline.is_infinite() => share,
                Event::Unlisted if class > choices => share,
                _ => 0.0,
            }
        };
        let parts: Vec<f64> = shares.iter().enumerate().map(|(class, &share)| part(class, share)).collect();
        let total: f64 = parts.iter().sum();
        shares.iter_mut().zip(parts).for_each(|(share, part)| *share = part - total * *share);
        total.max(0.0)
    }
}

/// The density of one choice's time, or else its chance of being later. Its derivatives, times `weight`, are added to `slopes`.
fn of_time(
    outputs: &[f32],
    unit: f64,
    time: f64,
    is_density: bool,
    (slopes, weight): (&mut [f64], f64),
) -> f64 {
    let output = |component: usize, kind: usize| f64::from(outputs[1 + 3 * component + kind]);
    let mut shares: [f64; COMPONENTS] = std::array::from_fn(|component| output(component, 0));
    normalise(&mut shares);
    let [shifted, whole] = [time - unit * f64::from(outputs[0]), time].map(|since| (since, libm::log(since)));
    let mut values = [f64::from(!is_density); COMPONENTS];
    for component in 0..COMPONENTS {
        let is_shifted = component + 1 < COMPONENTS;
        let (since, log) = if is_shifted { shifted } else { whole };
        if since <= 0.0 {
            continue;
        }
        let free_spread = libm::exp(output(component, 2));
        let spread = LEAST_SPREAD + free_spread;
        let z = (log - output(component, 1)) / spread;
        let in_log_time = libm::exp(-z * z / 2.0) / (TAU.sqrt() * spread);
        // The value, and its derivatives with respect to the mean, the spread and the log of the time since the shift.
        let (value, [of_mean, of_spread, of_log]) = match in_log_time / since {
            density if is_density => (
                density,
                [z / spread, (z * z - 1.0) / spread, -z / spread - 1.0].map(|of_log| density * of_log),
            ),
            _ => (libm::erfc(z / SQRT_2) / 2.0, [in_log_time, in_log_time * z, -in_log_time]),
        };
        let share = weight * shares[component];
        values[component] = value;
        slopes[2 + 3 * component] += share * of_mean;
        slopes[3 + 3 * component] += share * of_spread * free_spread;
        slopes[0] -= if is_shifted { share * of_log * unit / since } else { 0.0 };
    }
    let total: f64 = shares.iter().zip(values).map(|(share, value)| share * value).sum();
    (0..COMPONENTS).for_each(|component| {
        slopes[1 + 3 * component] += weight * shares[component] * (values[component] - total)
    });
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_adds_up_to_one_and_its_derivatives_match_differences() {
        let ((mixture, mut outputs), mut draws) =
            (Mixture::new(2, Some(&[0.4, 0.6, 1.1])), crate::random::Draws::new(1));
        outputs.iter_mut().for_each(|output| *output += 0.3 * draws.uniform() as f32);
        let of = |event: Event, outputs: &[f32]| {
            let mut slopes = vec![0.0; mixture.len()];
            (mixture.of(event, outputs, &mut slopes), slopes)
        };
        let all = [
            Event::Between(0, [0.0, 0.8]),
            Event::Between(1, [0.0, 0.8]),
            Event::Omitted(0.8),
            Event::Unlisted,
        ];
        assert!((all.map(|event| of(event, &outputs).0).iter().sum::<f64>() - 1.0).abs() < 1e-12);
        let densities = (0..800).map(|step| of(Event::At(1, (f64::from(step) + 0.5) / 1000.0), &outputs).0);
        assert!((densities.sum::<f64>() / 1000.0 - of(all[1], &outputs).0).abs() < 1e-5);
        for event in all.into_iter().chain([
            Event::At(1, 0.5),
            Event::At(0, 0.1),
            Event::Between(1, [0.4, f64::INFINITY]),
        ]) {
            for (index, slope) in of(event, &outputs).1.into_iter().enumerate() {
                let [below, above] = [-1.0, 1.0].map(|sign: f32| {
                    let mut moved = outputs.clone();
                    moved[index] += sign / 256.0;
                    of(event, &moved).0
                });
                assert!(((above - below) * 128.0 - slope).abs() < 1e-4, "{event:?} {index}");
            }
        }
    }
}
