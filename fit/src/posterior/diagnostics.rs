//! Summaries of draws, and whether the chains have mixed, by the methods of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

use serde::Serialize;
use statrs::function::erf::erfc_inv;

use super::{Posterior, Variable};
use crate::moments;
use crate::statistics::sorted_quantile;

/// Chains have mixed if R-hat is at most this, and there are this many effective draws for each.
const MOST_R_HAT: f64 = 1.01;
const LEAST_EFFECTIVE: f64 = 100.0;
/// A greater share of divergent draws shows a cliff in the posterior, which no step is short enough for.
const SELDOM: f64 = 0.05;
/// Chains with a higher R-hat are stuck in different places.
const HOPELESS_R_HAT: f64 = 1.5;
/// A warning names at most so many numbers.
const NAMED: usize = 3;

/// What the draws say of one number.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Such as `threshold_Intercept` or `drift_rate_stim[WL]`.
    pub name: String,
    /// The mean of the draws.
    pub mean: f64,
    /// Their standard deviation.
    pub sd: f64,
    /// The lower end of their central 95%.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// The share of draws above 0.
    pub p_positive: f64,
    /// The Monte Carlo error of the mean.
    pub mcse_mean: f64,
    /// How many independent draws would tell as much about its middle.
    pub ess_bulk: f64,
    /// The same for its 5% and 95% quantiles.
    pub ess_tail: f64,
    /// Close to 1 if the chains, and the halves of each, agree.
    pub r_hat: f64,
}

impl Summary {
    /// A summary of each number of some variables. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn of_variables(variables: &[Variable], chains: usize) -> Vec<Summary> {
        let mut scores = Vec::new();
        let entries = variables
            .iter()
            .flat_map(|variable| variable.entries().into_iter().map(move |entry| (variable, entry)));
        entries
            .map(|(variable, (index, name))| {
                Summary::new(name, &variable.draws_of(index), chains, &mut scores)
            })
            .collect()
    }

    /// `scores` keeps the normal score of each half of a rank, which is the same for every number.
    fn new(name: String, draws: &[f64], chains: usize, scores: &mut Vec<f64>) -> Summary {
        let (mut sorted, (mean, sd), len) = (draws.to_vec(), moments(draws), draws.len() / chains.max(1));
        sorted.sort_by(f64::total_cmp);
        let [low, early, median, late, high] =
            [0.025, 0.05, 0.5, 0.95, 0.975].map(|share| sorted_quantile(&sorted, share));
        let halves: Vec<f64> = draws
            .chunks(len.max(1))
            .flat_map(|chain| [&chain[..len / 2], &chain[len - len / 2..]].concat())
            .collect();
        let of = |map: &dyn Fn(f64) -> f64| halves.iter().map(|&draw| map(draw)).collect::<Vec<_>>();
        let [bulk, folded] =
            [halves.clone(), of(&|draw| (draw - median).abs())].map(|values| normal_scores(&values, scores));
        let [first, last] = [early, late].map(|end| effective(&of(&|draw| f64::from(draw <= end)), len / 2));
        Summary {
            name,
            mean,
            sd,
            low,
            high,
            p_positive: draws.iter().filter(|draw| **draw > 0.0).count() as f64 / draws.len() as f64,
            mcse_mean: sd / effective(&halves, len / 2).sqrt(),
            ess_bulk: effective(&bulk, len / 2),
            ess_tail: first.min(last),
            r_hat: r_hat(&bulk, len / 2).max(r_hat(&folded, len / 2)),
        }
    }
}

/// Replaces each value by the normal quantile of its rank. Ties share their mean rank.
fn normal_scores(values: &[f64], scores: &mut Vec<f64>) -> Vec<f64> {
    let count = values.len();
    if scores.len() != 2 * count {
        let share = |twice: usize| (twice as f64 / 2.0 + 0.625) / (count as f64 + 0.25);
        *scores = (0..2 * count)
            .map(|twice| -std::f64::consts::SQRT_2 * erfc_inv(2.0 * share(twice).min(1.0)))
            .collect();
    }
    let (mut order, mut result, mut before) = (Vec::from_iter(0..count), vec![0.0; count], 0);
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    for run in order.chunk_by(|&a, &b| values[a] == values[b]) {
        run.iter().for_each(|&index| result[index] = scores[2 * before + run.len() - 1]);
        before += run.len();
    }
    result
}

/// The mean variance within chains of `len` draws, and the estimate of the whole variance that also counts their differences.
fn variances(draws: &[f64], len: usize) -> [f64; 2] {
    let (means, spreads): (Vec<f64>, Vec<f64>) = draws.chunks(len).map(moments).unzip();
    let within = spreads.iter().map(|spread| spread * spread).sum::<f64>() / spreads.len() as f64;
    [within, within * (1.0 - 1.0 / len as f64) + moments(&means).1.powi(2)]
}

fn r_hat(draws: &[f64], len: usize) -> f64 {
    if len < 2 {
        f64::NAN
    } else {
        variances(draws, len).into_iter().reduce(|within, whole| whole / within).map_or(f64::NAN, f64::sqrt)
    }
}

/// The effective number of draws. Autocorrelations are added in pairs for as long as those are positive and fall (Geyer, 1992).
fn effective(draws: &[f64], len: usize) -> f64 {
    if len < 2 {
        return f64::NAN;
    }
    let ([within, whole], count) = (variances(draws, len), draws.len() as f64);
    let centre = |chain: &[f64]| {
        let mean = moments(chain).0;
        chain.iter().map(|draw| draw - mean).collect()
    };
    let centred: Vec<Vec<f64>> = draws.chunks(len).map(centre).collect();
    let correlation = |lag: usize| {
        let products =
            centred.iter().map(|chain| chain.iter().zip(&chain[lag..]).map(|(a, b)| a * b).sum::<f64>());
        if lag == 0 { 1.0 } else { 1.0 - (within - products.sum::<f64>() / count) / whole }
    };
    let (mut time, mut latest) = (-1.0, f64::INFINITY);
    for lag in (0..len - 1).step_by(2) {
        let (even, odd) = (correlation(lag), correlation(lag + 1));
        if even + odd <= 0.0 {
            time += even.max(0.0);
            break;
        }
        latest = latest.min(even + odd);
        time += 2.0 * latest;
    }
    if whole > 0.0 { count / time.max(1.0 / libm::log10(count)) } else { f64::NAN }
}

impl Posterior {
    /// Whether some draws diverged, but so few that shorter steps are likely to cure that.
    pub(crate) fn diverges_seldom(&self) -> bool {
        self.divergent_share() > 0.0 && self.divergent_share() < SELDOM
    }

    fn divergent_share(&self) -> f64 {
        self.statistics[0].values.iter().sum::<f64>() / (self.chains * self.draws) as f64
    }

    /// Whether the chains have not mixed, but would if they ran a few times as long. So few draws that they cannot pass,
    /// divergences and chains that lie far apart are not cured in that way.
    pub(crate) fn is_mixing_slowly(&self) -> bool {
        let (summaries, all) = (self.summary(), (self.chains * self.draws) as f64);
        let wanted = LEAST_EFFECTIVE * self.chains as f64;
        let is_slow = |own: &Summary| own.r_hat > MOST_R_HAT || own.ess_bulk.min(own.ess_tail) < wanted;
        let is_sound = self.divergent_share() < SELDOM;
        all >= 4.0 * wanted
            && is_sound
            && summaries.iter().all(|own| own.r_hat < HOPELESS_R_HAT)
            && summaries.iter().any(is_slow)
    }

    /// Says what is wrong with the chains, and what to try.
    pub(crate) fn warnings_of_chains(&self, target_accept: f64) -> Vec<String> {
        let count = |index: usize| self.statistics[index].values.iter().sum::<f64>();
        let (all, mut summaries, mut warnings) = (self.chains * self.draws, self.summary(), Vec::new());
        if count(0) > 0.0 {
            let higher = if target_accept < 0.95 { 0.95 } else { 0.99_f64.max(target_accept.midpoint(1.0)) };
            warnings.push(format!(
                "{} of {all} draws diverged, so part of the posterior may have been missed; set `target_accept` to {higher}, give a \
                 parameter that must be positive a log link, or state narrower priors",
                count(0)
            ));
        }
        let worst = |summaries: &[Summary], is_bad: &dyn Fn(&Summary) -> bool| {
            let bad: Vec<String> =
                summaries.iter().filter(|own| is_bad(own)).map(|own| format!("`{}`", own.name)).collect();
            let more =
                if bad.len() > NAMED { format!(" and {} more", bad.len() - NAMED) } else { String::new() };
            (!bad.is_empty()).then(|| bad[..bad.len().min(NAMED)].join(", ") + &more)
        };
        let least = |own: &Summary| own.ess_bulk.min(own.ess_tail);
        summaries.sort_by(|a, b| b.r_hat.total_cmp(&a.r_hat));
        // A chain that never moved, or is too short to tell, has no R-hat.
        if let Some(names) = worst(&summaries, &|own| own.r_hat > MOST_R_HAT || own.r_hat.is_nan()) {
            warnings.push(format!(
                "the chains have not mixed: R-hat is up to {:.3} for {names}, where it should be under {MOST_R_HAT}; take more draws \
                 and, if that does not help, fix a parameter or state narrower priors",
                summaries[0].r_hat
            ));
        }
        summaries.sort_by(|a, b| least(a).total_cmp(&least(b)));
        if let Some(names) = worst(&summaries, &|own| least(own) < LEAST_EFFECTIVE * self.chains as f64) {
            warnings.push(format!("there are as few as {:.0} effective draws of {names}, so intervals are rough; take more draws", least(&summaries[0])));
        }
        if count(1) > 0.01 * all as f64 {
            warnings.push(format!("{} of {all} draws were cut short for taking too many steps; some parameters probably undo each other", count(1)));
        }
        warnings
    }
}
