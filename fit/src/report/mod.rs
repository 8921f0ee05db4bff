//! What a fit found.

mod candidate;
mod comparison;
mod digest;
mod pictures;
mod table;

use psyforge_runtime::{Origin, Result};
use serde::{Deserialize, Deserializer, Serialize};

pub use candidate::Candidate;
pub use comparison::{Comparison, Criterion, Standing};
pub use digest::DataDigest;
pub(crate) use pictures::shortened;
pub use pictures::{Picture, PictureKind};

use crate::{DensityKind, Free, Group, Likelihood, Method, Trials, moments, quantile};

/// A fitted value within this share of its range from a bound is at that bound.
const NEAR_BOUND: f64 = 0.002;

/// One free parameter, and what the fit found of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FittedParameter {
    /// Which it is.
    pub free: Free,
    /// Its value at the maximum.
    pub value: f64,
    /// Its standard error, from the curvature of the log-likelihood. It has none at a bound, or if it is undetermined.
    #[serde(default)]
    pub standard_error: Option<f64>,
    /// Whether the value is at one of its bounds.
    pub at_bound: bool,
    /// Its value in each resampling.
    pub bootstrap: Vec<f64>,
    /// Its value in each fit of data that was simulated at the fitted values.
    pub recovered: Vec<f64>,
    /// If the data cannot determine it, the least and the greatest value that fit about as well.
    #[serde(default)]
    pub undetermined: Option<(f64, f64)>,
}

impl FittedParameter {
    /// The central 95% of the bootstrap, if there was one. It takes in all that is [undetermined](Self::undetermined).
    pub fn interval(&self) -> Option<(f64, f64)> {
        let (low, high) = (quantile(&self.bootstrap, 0.025), quantile(&self.bootstrap, 0.975));
        let (least, most) = self.undetermined.unwrap_or((low, high));
        (!self.bootstrap.is_empty()).then(|| (low.min(least), high.max(most)))
    }

    /// The mean error of the recoveries, and the root of their mean squared error, if there were any.
    pub fn recovery(&self) -> Option<(f64, f64)> {
        let errors: Vec<f64> = self.recovered.iter().map(|value| value - self.value).collect();
        let squares: Vec<f64> = errors.iter().map(|error| error * error).collect();
        (!errors.is_empty()).then(|| (moments(&errors).0, moments(&squares).0.sqrt()))
    }
}

/// The maximum of a likelihood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// Whose trials were fitted, if it is one of several fits.
    pub group: Option<Group>,
    /// In the order of the likelihood's coordinates.
    pub parameters: Vec<FittedParameter>,
    /// The correlation between the errors of each two parameters that have a standard error. It is empty if none has.
    #[serde(default)]
    pub correlations: Vec<Vec<Option<f64>>>,
    /// How the density was computed. A fit that psyforge 0.1.0 stored reads [`DensityKind::Auto`].
    #[serde(default)]
    pub density: DensityKind,
    /// The natural log, of densities per second.
    #[serde(deserialize_with = "null_as_nan")]
    pub log_likelihood: f64,
    /// The standard error that simulating gives it, or 0 if it has none.
    #[serde(deserialize_with = "null_as_nan")]
    pub log_likelihood_error: f64,
    /// Akaike's information criterion.
    #[serde(deserialize_with = "null_as_nan")]
    pub aic: f64,
    /// The Bayesian information criterion, which counts only scored trials.
    #[serde(deserialize_with = "null_as_nan")]
    pub bic: f64,
    /// What became of the rows.
    pub trials: Trials,
    /// Tells whether another fit scored the same trials. Fits that psyforge 0.1.0 stored lack it.
    #[serde(default)]
    pub data_digest: Option<DataDigest>,
    /// The log-likelihood of each scored trial, from which a comparison takes its sampling error.
    #[serde(default)]
    pointwise: Vec<f32>,
    /// The optimiser.
    pub method: Method,
    /// Whether a check of the best point found nothing better.
    pub converged: bool,
    /// The likelihoods that it took.
    pub evaluations: usize,
    /// The simulations of each condition, or of the sequence.
    pub estimates: u32,
    /// The bandwidth of the Gaussian that smoothed simulated times, if any were.
    pub bandwidth: Option<f64>,
    /// The model, the options and the seed.
    pub origin: Origin,
    /// What the modeller should know.
    pub warnings: Vec<String>,
    /// Why this group has no fit, if it has none. Its log-likelihood is then NaN.
    pub failure: Option<String>,
}

/// JSON has no NaN.
fn null_as_nan<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

/// Akaike's criterion and the Bayesian one.
fn criteria(log_likelihood: f64, parameters: usize, trials: usize) -> (f64, f64) {
    let penalised = |weight: f64| weight * parameters as f64 - 2.0 * log_likelihood;
    (penalised(2.0), penalised(libm::log(trials as f64)))
}

impl Fit {
    pub(crate) fn new(
        likelihood: &Likelihood,
        method: Method,
        point: &[f64],
        converged: bool,
        evaluations: usize,
    ) -> Fit {
        let parameter = |(free, &value): (&Free, &f64)| {
            let at_bound = !(NEAR_BOUND..1.0 - NEAR_BOUND).contains(&free.place_of(value));
            FittedParameter {
                free: free.clone(),
                value,
                standard_error: None,
                at_bound,
                bootstrap: Vec::new(),
                recovered: Vec::new(),
                undetermined: None,
            }
        };
        let parameters: Vec<FittedParameter> = likelihood.free().iter().zip(point).map(parameter).collect();
        let at_bounds = parameters.iter().filter(|parameter| parameter.at_bound);
        let warnings = at_bounds.map(|parameter| format!("`{}` is at a bound", parameter.free.name));
        let unconverged =
            (!converged).then(|| format!("the search did not converge within {evaluations} evaluations"));
        Fit {
            group: likelihood.group().cloned(),
            warnings: likelihood.warnings().iter().cloned().chain(warnings).chain(unconverged).collect(),
            parameters,
            correlations: Vec::new(),
            density: likelihood.density(),
            log_likelihood: f64::NAN,
            log_likelihood_error: 0.0,
            aic: f64::NAN,
            bic: f64::NAN,
            trials: likelihood.trials(),
            data_digest: Some(DataDigest::of(likelihood)),
            pointwise: Vec::new(),
            method,
            converged,
            evaluations,
            estimates: likelihood.estimates(),
            bandwidth: likelihood.bandwidth(),
            origin: likelihood.origin().clone(),
            failure: None,
        }
    }

    pub(crate) fn set_log_likelihood(&mut self, log_likelihood: f64) {
        self.log_likelihood = log_likelihood;
        (self.aic, self.bic) = criteria(log_likelihood, self.parameters.len(), self.trials.scored);
    }

    /// Adds each trial's log-likelihood at the fitted values.
    pub(crate) fn with_pointwise(self, likelihood: &Likelihood) -> Result<Fit> {
        if self.failure.is_some() {
            return Ok(self);
        }
        let logs = likelihood.pointwise(&self.point())?.into_iter().filter(|log| !log.is_nan());
        // JSON has no infinity.
        let pointwise = logs.map(|log| log.is_finite().then_some(log as f32)).collect::<Option<_>>();
        Ok(Fit { pointwise: pointwise.unwrap_or_default(), ..self })
    }

    pub(crate) fn failed(self, failure: String) -> Fit {
        Fit {
            converged: false,
            log_likelihood_error: f64::NAN,
            warnings: Vec::new(),
            failure: Some(failure),
            ..self
        }
    }

    /// The fitted values, as a point of the likelihood.
    pub fn point(&self) -> Vec<f64> {
        self.parameters.iter().map(|parameter| parameter.value).collect()
    }

    /// The free parameter with this name.
    pub fn get(&self, name: &str) -> Option<&FittedParameter> {
        self.parameters.iter().find(|parameter| parameter.free.name == name)
    }

    /// The seed that repeats it.
    pub fn seed(&self) -> u64 {
        self.origin.seed.unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_criteria_are_those_of_the_textbook() {
        let (aic, bic) = super::criteria(-100.0, 3, 80);
        assert!(aic == 206.0 && (bic - 213.146).abs() < 5e-4);
    }
}
