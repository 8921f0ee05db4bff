//! What becomes of each row, and what is refused.

use psyforge_fit::{Likelihood, Observation, Problem, TimeUnit};
use psyforge_formats::Table;
use psyforge_runtime::{Compile, Options};

use crate::{ANALYTIC, assert_refused, deciding, likelihood, model, problem};

#[test]
fn labels_and_milliseconds_give_what_codes_and_seconds_do() {
    let read = |data, problem: Problem| {
        likelihood(&model(ANALYTIC), data, &problem).map(|read| read.observations().to_vec())
    };
    let plain = read("x,choice,rt\n1,1,0.5\n1,0,0.75\n", problem()).unwrap();
    let (spelt, labelled) =
        ("x,choice,rt\n1,Hit,500\n1,miss,750\n", problem().choices([("miss", 0.0), ("hit", 1.0)]));
    assert_eq!(read(spelt, labelled.clone().rt_unit(TimeUnit::Milliseconds)).unwrap(), plain);
    assert_eq!(read("x,choice,rt\n1,TRUE,0.5\n1,False,0.75\n", problem()).unwrap(), plain);
    assert_refused(read(spelt, labelled), &["`rt`", "milliseconds"]);
}

#[test]
fn missing_responses_are_counted_unless_a_deadline_makes_them_omissions() {
    let data = "x,choice,rt\n1,1,0.5\n1,,\n1,0,NA\n1,,0.7\n1,1,3\n";
    let open = likelihood(&model(ANALYTIC), data, &problem()).unwrap();
    assert_eq!((open.trials().scored, open.trials().missing), (2, 3));
    assert!(open.warnings()[0].contains("3 of 5 responses missing, the first in row 3"));

    let timed = likelihood(&model(ANALYTIC), data, &problem().deadline(2.0)).unwrap();
    let [omission, missing] = [Observation::Omission, Observation::Missing];
    assert_eq!(timed.observations()[1..], [omission, omission, missing, omission]);
}

#[test]
fn a_stray_code_among_four_choices_is_named() {
    let problem = Problem::new().input("decision", ["x"; 4]).choice("decision", "choice");
    let race = "type = 'ProcessingMechanism', input_shapes = 4, function = { type = 'RacingDiffusion' }";
    // The library knows the codes of the first, and those of the second are taken from the data.
    for model in
        [model(race), model("type = 'ProcessingMechanism', input_shapes = 4, output_ports = ['MAX_VAL']")]
    {
        let data = "x,choice\n1,0\n1,1\n1,2\n1,3\n";
        assert_eq!(likelihood(&model, data, &problem).unwrap().choices(), ["0", "1", "2", "3"]);
        assert_refused(
            likelihood(&model, &format!("{data}1,7\n"), &problem),
            &["row 6, column `choice`: `7`"],
        );
    }
}

#[test]
fn mistakes_are_refused_by_name() {
    let (model, data) = (model(ANALYTIC), "x,choice,rt,late\n1,1,0.5,-1\n");
    for (problem, message) in [
        (Problem::new(), "needs a choice"),
        (problem().free("treshold", 0.0, 1.0), "no parameter `treshold`"),
        (problem().free("threshold", 2.0, 1.0), "must be finite and rise"),
        (problem().free("threshold", -1.0, 1.0), "bounds cannot be -1 and 1"),
        (problem().free("threshold", 0.1, 1.0).fixed("decision.threshold", 1.0), "given twice"),
        (problem().depends_on("threshold", "x"), "must be free"),
        (problem().column("threshold", "late"), "row 2, column `late`: `-1` cannot be `threshold`"),
        (problem().rt("RESPONSE_TIME", "late"), "row 2, column `late`: `-1` is no response time"),
        (problem().lapse(2.0), "share"),
        (problem().choices([("a", 0.0)]), "the model has 2 choices"),
        (problem().filter("x > 1"), "no row is left"),
        (problem().mask("x"), "no trial is left"),
        (problem().input("decision", ["x", "x"]), "each of its 1 units"),
    ] {
        assert_refused(likelihood(&model, data, &problem), &[message]);
    }
}

#[test]
fn trials_that_are_not_scored_add_no_parameter_and_no_group() {
    let data = "x,choice,rt,block\n1,1,0.5,practice\n1,,,late\n1,0,0.7,main\n";
    let problem = problem().mask("block == practice");
    let by_block = problem.clone().free("threshold", 0.1, 2.0).depends_on("threshold", "block");
    let free = likelihood(&model(ANALYTIC), data, &by_block).unwrap().free().to_vec();
    assert_eq!(free.iter().map(|free| &free.name[..]).collect::<Vec<_>>(), ["threshold[block=main]"]);

    let (simulator, table) = (model(ANALYTIC).compile(Options::new()), Table::parse(data, &["rt"]));
    let groups = Likelihood::by(simulator.unwrap(), table.unwrap(), &problem, "block").unwrap();
    assert_eq!(groups.len(), 1);
    assert_eq!(groups[0].warnings().iter().filter(|warning| warning.contains("is left out")).count(), 2);
}

#[test]
fn likely_slips_bring_a_warning() {
    let responses = Problem::new().choice("DECISION_OUTCOME", "choice").rt("RESPONSE_TIME", "rt");
    for (data, problem, warning) in [
        ("choice,rt\n1,0.5\n,\n0,0.7\n", responses.clone(), "row 3 is empty"),
        (
            "choice,rt,part\n1,0.5,practice\n",
            responses.clone().filter("part != practise"),
            "value `practise`",
        ),
        ("choice,rt\n1,0.5\n", responses.lapse_range(0.0, 2.0), "there are no lapses"),
    ] {
        let likelihood = likelihood(&model(ANALYTIC), data, &problem).unwrap();
        assert!(likelihood.warnings().concat().contains(warning), "{:?}", likelihood.warnings());
    }
}

#[test]
fn omissions_are_never_taken_for_choices() {
    let timed = deciding("type = 'GeneralizedDiffusion', deadline = 1");
    let choices = Problem::new().choice("DECISION_OUTCOME", "choice");
    assert_refused(likelihood(&timed, "choice\n1\n-1\n", &choices), &["a choice or an omission"]);
    let recoded = model(
        "type = 'ProcessingMechanism', function = { type = 'GeneralizedDiffusion', deadline = 1 }, \
         output_ports = ['RESPONSE_TIME', { name = 'side', item = 0, function = 'Logistic' }]",
    );
    let problem = problem().choice("side", "choice");
    assert_refused(
        likelihood(&recoded, "x,choice,rt\n1,1,0.5\n", &problem),
        &["deadline", "DECISION_OUTCOME"],
    );
}

#[test]
fn the_bandwidth_hides_a_step_that_the_problem_fixes() {
    let fine = deciding("type = 'GeneralizedDiffusion', time_step_size = 0.001");
    let coarse = likelihood(
        &fine,
        "x,choice,rt\n1,1,0.5\n",
        &problem().fixed("time_step_size", 0.1).estimates(20_000),
    )
    .unwrap();
    assert!(coarse.bandwidth().unwrap() > 0.5 * 0.1 / 0.5);
}
