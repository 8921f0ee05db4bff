//! Summaries of a list of numbers.

/// The mean, and the standard deviation of a sample.
pub(crate) fn moments(values: &[f64]) -> (f64, f64) {
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}

/// The value below which some share of the values lie, by linear interpolation. It is NaN if there are none.
pub(crate) fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = share * (sorted.len() as f64 - 1.0);
    let neighbours = sorted.get(position.floor() as usize).zip(sorted.get(position.ceil() as usize));
    neighbours.map_or(f64::NAN, |(low, high)| low + (high - low) * position.fract())
}
