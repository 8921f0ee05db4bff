//! Maxima, and how sure they are.

use std::io::Write;
use std::path::Path;

use psyforge_core::Model;
use psyforge_fit::{Fitter, Hooks, Likelihood, Method, Problem, Request};
use psyforge_formats::Checkpoint;
use psyforge_runtime::{Compile, Error, Options, Precision, Shard};

use crate::{ANALYTIC, assert_near, assert_refused, deciding, likelihood, model, problem};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

/// Some trials of judging dots, with the maximum of their likelihood that SciPy finds on the exact series.
struct Dots {
    file: &'static str,
    rows: &'static str,
    trials: usize,
    /// The drift rate, the threshold and the non-decision time.
    best: [f64; 3],
    log_likelihood: f64,
}

const SIMULATED: Dots = Dots {
    file: "simulated/dots.csv",
    rows: "participant == 1",
    trials: 1800,
    best: [10.3682, 0.79307, 0.29948],
    log_likelihood: -591.349,
};

/// Roitman and Shadlen's first monkey. The file is not part of the project.
const ROITMAN: Dots = Dots {
    file: "../../shared/data/roitman_rts.csv",
    rows: "monkey == 1 and 0.1 < rt < 1.65",
    trials: 2611,
    best: [10.3079, 0.74602, 0.30790],
    log_likelihood: -205.487,
};

fn data_sets() -> Vec<Dots> {
    if Path::new(EXAMPLES).join(ROITMAN.file).is_file() {
        return vec![SIMULATED, ROITMAN];
    }
    // The test harness would hide what `eprintln!` prints.
    _ = writeln!(
        std::io::stderr(),
        "SKIPPED: a fit of Roitman and Shadlen's data, which is not in ../shared/data"
    );
    vec![SIMULATED]
}

fn of_dots(dots: &Dots, model: &str, rate: &str, problem: Problem) -> Likelihood {
    let problem = (problem.input("decision", ["coh"]).filter(dots.rows))
        .choice("DECISION_OUTCOME", "correct")
        .rt("RESPONSE_TIME", "rt")
        .free(rate, 0.0, 20.0)
        .free("threshold", 0.3, 2.0)
        .free("non_decision_time", 0.0, 0.5)
        .lapse(0.02)
        .lapse_range(0.0, 2.0)
        .ignore_window()
        .seed(1);
    let simulator = Model::load(format!("{EXAMPLES}/roitman/{model}.toml"))
        .unwrap()
        .compile(Options::new().precision(Precision::F32));
    Likelihood::new(simulator.unwrap(), problem.read(Path::new(EXAMPLES).join(dots.file)).unwrap(), &problem)
        .unwrap()
}

/// 80 correct choices in 100 and 20 further rows, for a diffusion whose accuracy is the logistic of twice its rate.
fn choices() -> (String, Problem) {
    let data = format!(
        "x,choice,practice\n{}{}{}",
        "1,1,0\n".repeat(80),
        "1,0,0\n".repeat(20),
        "1,0,1\n".repeat(20)
    );
    (
        data,
        Problem::new().input("decision", ["x"]).choice("DECISION_OUTCOME", "choice").mask("practice").seed(1),
    )
}

#[test]
fn every_method_finds_the_maximum_of_the_exact_series() {
    for dots in data_sets() {
        let likelihood = of_dots(&dots, "analytic", "drift_rate", Problem::new());
        for method in [Method::CmaEs, Method::DifferentialEvolution, Method::NelderMead] {
            let fit = Fitter::new().method(method).fit(&likelihood).unwrap();
            assert!(fit.converged && fit.warnings.is_empty() && fit.trials.scored == dots.trials, "{fit:?}");
            fit.point()
                .into_iter()
                .zip(dots.best)
                .for_each(|(value, known)| assert_near(value, known, 0.005 * known));
            assert_near(fit.log_likelihood, dots.log_likelihood, 0.005);
        }
    }
}

#[test]
fn simulation_finds_it_too() {
    for dots in data_sets() {
        let (step, coarse) = (0.002, Problem::new().estimates(12_000));
        let fit = Fitter::new()
            .fit(&of_dots(&dots, "integrating", "rate", coarse.fixed("time_step_size", step)))
            .unwrap();
        assert!(fit.converged && fit.log_likelihood_error > 0.0, "{fit:?}");
        // A bound that is tested only after each step acts like one that lies further out.
        let mut point = fit.point();
        point[1] += 0.5826 * f64::sqrt(step);
        point.into_iter().zip(dots.best).for_each(|(value, known)| assert_near(value, known, 0.05 * known));
    }
}

#[test]
fn a_binomial_has_its_textbook_estimate_criteria_and_spread() {
    let (data, problem) = choices();
    let likelihood = likelihood(&model(ANALYTIC), &data, &problem.free("drift_rate", -3.0, 3.0)).unwrap();
    let fitter = Fitter::new().method(Method::NelderMead).bootstrap(200).recover(100);
    let fit = fitter.fit(&likelihood).unwrap();
    let (parameter, binomial) =
        (&fit.parameters[0], |share: f64| 80.0 * share.ln() + 20.0 * (1.0 - share).ln());
    assert_near(parameter.value, 4f64.ln() / 2.0, 1e-3);
    assert_near(fit.aic, 2.0 - 2.0 * binomial(0.8), 1e-4);
    assert_near(fit.bic, 100f64.ln() - 2.0 * binomial(0.8), 1e-4);
    assert_eq!((fit.trials.scored, fit.trials.masked, fit.log_likelihood_error), (100, 20, 0.0));

    // The standard error of half a log odds is 1 / (2 sqrt(n p q)).
    let ((low, high), (bias, error)) = (parameter.interval().unwrap(), parameter.recovery().unwrap());
    assert_near(high - low, 2.0 * 1.96 * 0.125, 0.1);
    assert_near(error, 0.125, 0.03);
    assert_near(bias, 0.0, 0.04);

    let profile = fitter.profile(&likelihood, &fit, Hooks::default()).unwrap().remove(0);
    assert!(profile.values[0] < low && profile.values[profile.values.len() - 1] > high);
    for (rate, log_likelihood) in profile.values.into_iter().zip(profile.log_likelihoods) {
        assert_near(log_likelihood, binomial(1.0 / (1.0 + (-2.0 * rate).exp())), 1e-9);
    }
}

#[test]
fn the_monte_carlo_error_is_that_of_a_simulated_share() {
    let (data, problem) = choices();
    let diffusion = deciding("type = 'GeneralizedDiffusion', rate = 0, time_step_size = 0.05");
    let fit = Fitter::new().fit(&likelihood(&diffusion, &data, &problem.estimates(10_000)).unwrap()).unwrap();
    // The slope in the share is (80 - 20) / 0.5, and the share's standard error 0.5 / 100.
    assert_near(fit.log_likelihood_error, 0.6, 0.35);
}

#[test]
fn a_bound_and_a_spent_budget_are_reported() {
    let (data, problem) = choices();
    let likelihood = likelihood(&model(ANALYTIC), &data, &problem.free("drift_rate", 0.0, 0.5)).unwrap();
    let fit = Fitter::new().fit(&likelihood).unwrap();
    assert!(fit.parameters[0].at_bound && fit.warnings == ["`drift_rate` is at a bound"]);
    assert!(!Fitter::new().max_evaluations(10).fit(&likelihood).unwrap().converged);
    assert_refused(Fitter::new().start("drift_rate", 1.0).fit(&likelihood), &["outside its bounds"]);
}

#[test]
fn an_interrupted_fit_resumes_without_repeating_its_work() {
    let (folder, diffusion) =
        (tempfile::tempdir().unwrap(), deciding("type = 'GeneralizedDiffusion', time_step_size = 0.02"));
    let problem = problem().free("threshold", 0.2, 2.0).lapse(0.05).estimates(1000);
    let open = |rows: &str| [likelihood(&diffusion, &format!("x,choice,rt\n{rows}"), &problem).unwrap()];
    let resuming = |likelihoods: &[Likelihood]| {
        Fitter::new().checkpoint(Checkpoint::open(folder.path().join("work"))?, likelihoods, Shard::WHOLE)
    };
    let likelihoods = open("1,1,0.5\n1,0,0.9\n1,1,0.3\n");
    let attempt = |fitter: Fitter, most: usize| {
        let (mut requests, mut watcher) = (0, |_: psyforge_fit::FitProgress| Ok(()));
        let mut scorer = |request: &Request| {
            requests += 1;
            if requests > most { Err(Error::Interrupted) } else { likelihoods[0].score(request) }
        };
        (fitter.fit_with(&likelihoods[0], Hooks::watch(&mut watcher).scored_by(&mut scorer)).ok(), requests)
    };
    let (whole, requests) = attempt(Fitter::new(), usize::MAX);
    assert!(whole.is_some() && attempt(resuming(&likelihoods).unwrap(), 5).0.is_none());
    assert_eq!(attempt(resuming(&likelihoods).unwrap(), usize::MAX), (whole, requests - 5));
    assert_refused(resuming(&open("1,1,0.6\n")), &["another job", "`data`"]);
}
