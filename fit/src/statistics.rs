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
    sorted_quantile(&sorted, share)
}

/// The same for values that are in order.
pub(crate) fn sorted_quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() as f64 - 1.0);
    let neighbours = sorted.get(position.floor() as usize).zip(sorted.get(position.ceil() as usize));
    neighbours.map_or(f64::NAN, |(low, high)| low + (high - low) * position.fract())
}

/// The mean of each coordinate of at least one point.
pub(crate) fn mean_point(points: &[Vec<f64>]) -> Vec<f64> {
    let mean = |index: usize| points.iter().map(|point| point[index]).sum::<f64>() / points.len() as f64;
    (0..points[0].len()).map(mean).collect()
}
