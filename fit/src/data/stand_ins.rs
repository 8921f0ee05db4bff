//! Finds the times that are no times: codes such as 999, and a time limit that was saved for each miss.

use psyforge_formats::Column;
use psyforge_runtime::Result;

use super::reader::NO_RESPONSE;

/// Ties at a time are compared with those at this many other times on either side.
const NEIGHBOURS: usize = 25;
/// With fewer distinct times than this, ties show nothing.
const LEAST_TIMES: usize = 9;
/// How often chance alone may get a table refused for ties at its slowest time, and for those at any one other.
const RISKS: [f64; 2] = [1e-4, 1e-10];
/// Software that saves the moment at which it gave up is late by up to this share of the time limit, or by a frame.
const JITTER: f64 = 0.01;
const FRAME: f64 = 0.017;
/// The times within that of the slowest are compared with those in this many stretches before.
const STRETCHES: usize = 30;

/// A time in seconds, and the rows that have it.
struct Tie {
    time: f64,
    count: usize,
    first_row: usize,
}

/// Refuses responses, each a time in seconds and a row, among which some are stand-ins. `tests` is the number of
/// such checks that the table gets.
pub(crate) fn check(column: Column, mut responses: Vec<(f64, usize)>, tests: usize) -> Result<()> {
    responses.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let ties = responses.chunk_by(|a, b| a.0 == b.0);
    let ties: Vec<Tie> =
        ties.map(|rows| Tie { time: rows[0].0, count: rows.len(), first_row: rows[0].1 }).collect();
    let risks = RISKS.map(|risk| risk / tests as f64);
    let piled =
        (0..ties.len()).rev().find(|&index| ties.len() >= LEAST_TIMES && is_pile_up(&ties, index, risks));
    let (tie, fault) = match (code(column, &ties), piled, crowd_at_the_end(&ties, risks[0])) {
        (Some(tie), ..) => (tie, "looks like a code, and no time".into()),
        (_, Some(index), _) => {
            (&ties[index], format!("is the time of {} rows, far more than any near it", ties[index].count))
        }
        (.., Some((tie, count))) => (tie, format!("is one of {count} times that crowd at the very end")),
        _ => return Ok(()),
    };
    let advice = format!(
        "if these are misses, say so {NO_RESPONSE} and state the `deadline`; if they are responses, set `no_response` to `none`"
    );
    Err(column.refuse(tie.first_row, format_args!("{fault}; {advice}")).into())
}

/// A number that lies far beyond all real times, and is written like 999, 1000 or 65535 or is in several rows.
fn code<'a>(column: Column, ties: &'a [Tie]) -> Option<&'a Tie> {
    // How many times the slowest real time it must be to count as a code, if it is written like one.
    let margin = |tie: &Tie| {
        let number = column.number(tie.first_row).ok()?;
        let digits = (number as f32).to_string().replace('.', "");
        let repeats = |digit: char| digits.len() > 1 && digits.chars().all(|own| own == digit);
        let is_greatest_integer =
            [8, 15, 16, 31, 32].into_iter().any(|bits| number == 2_f64.powi(bits) - 1.0);
        let is_known = ['7', '8', '9'].into_iter().any(repeats) || is_greatest_integer;
        is_known.then_some(2.0).or((tie.time % 10.0 == 0.0).then_some(20.0))
    };
    if let [.., before, last] = ties
        && ties.len() >= LEAST_TIMES
        && last.count > 1
        && last.time > 10.0 * before.time
    {
        return Some(last);
    }
    let real = ties.iter().rposition(|tie| margin(tie).is_none())?;
    ties[real + 1..].iter().find(|tie| margin(tie).is_some_and(|margin| tie.time > margin * ties[real].time))
}

/// Whether a time has more rows than the rounding of the times around it can explain.
fn is_pile_up(ties: &[Tie], index: usize, [at_the_end, elsewhere]: [f64; 2]) -> bool {
    let Tie { time, count, .. } = ties[index];
    if count < 3 {
        return false;
    }
    let around = &ties[index.saturating_sub(NEIGHBOURS)..ties.len().min(index + NEIGHBOURS + 1)];
    let others = || around.iter().filter(|tie| tie.time != time).map(|tie| tie.count as f64);
    let (rows, most) = (others().sum::<f64>(), others().fold(0.0, f64::max));
    let resolution = around.windows(2).map(|pair| pair[1].time - pair[0].time).fold(f64::MAX, f64::min);
    // The further rows that a row's time has by chance: as many as its neighbours' have, or as their density implies.
    let by_density = rows * resolution / (around[around.len() - 1].time - around[0].time);
    let expected = (others().map(|count| count * (count - 1.0)).sum::<f64>() / rows).max(by_density);
    let chance = chance_of_at_least(count - 1, expected);
    if index + 1 < ties.len() {
        // Some browsers round to a tenth of a second, so their users' times pile up at every tenth.
        let is_tenth_away = |tie: &&Tie| ((tie.time - time).abs() - 0.1).abs() < 1e-5;
        let is_rounded =
            || ties.iter().filter(is_tenth_away).any(|tie| tie.count > 2 && 4 * tie.count >= count);
        return count as f64 > 3.0 * most && chance < elsewhere && !is_rounded();
    }
    // People choose round time limits.
    let is_round = ((10.0 * time).round() - 10.0 * time).abs() < 1e-5;
    count as f64 > most && chance * if is_round { (10.0 * resolution).min(1.0) } else { 1.0 } < at_the_end
}

/// The first of the slowest times and their number, if far more lie just below the slowest than a little before.
fn crowd_at_the_end(ties: &[Tie], risk: f64) -> Option<(&Tie, usize)> {
    let slowest = ties.last().filter(|_| ties.len() >= LEAST_TIMES)?.time;
    let width = FRAME.max(JITTER * slowest);
    let stretch = |tie: &Tie| ((slowest - tie.time) / width) as usize;
    let stretches = STRETCHES.min(stretch(&ties[0]));
    let (before, last) = ties.split_at(ties.partition_point(|tie| stretch(tie) > 0));
    let mut counts = vec![0; stretches + 1];
    ties.iter().filter(|tie| stretch(tie) <= stretches).for_each(|tie| counts[stretch(tie)] += tie.count);
    // Rounding, or resampling, puts rows into one stretch together.
    let nearest = &before[before.len().saturating_sub(NEIGHBOURS)..];
    let sum = |of: fn(f64) -> f64| nearest.iter().map(|tie| of(tie.count as f64)).sum::<f64>();
    let together = sum(|count| count * count) / sum(|count| count);
    let mean = counts[1..].iter().sum::<usize>().max(1) as f64 / stretches as f64;
    let (count, most) = (counts[0], counts[1..].iter().copied().max()?);
    let is_crowd = before.len() >= LEAST_TIMES && last.len() > 1 && count > most && count as f64 > 3.0 * mean;
    let clusters = (count as f64 / together) as usize;
    (is_crowd && clusters > 2 && chance_of_at_least(clusters - 1, mean / together) < risk)
        .then(|| (&last[0], count))
}

/// An upper bound on the chance that a Poisson count reaches `count`: its first term, with the rest as a geometric series.
fn chance_of_at_least(count: usize, mean: f64) -> f64 {
    let count = count as f64;
    let first = libm::exp(count * libm::log(mean) - mean - libm::lgamma(count + 1.0));
    if count > mean { first / (1.0 - mean / (count + 1.0)) } else { 1.0 }
}
