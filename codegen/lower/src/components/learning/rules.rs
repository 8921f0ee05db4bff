//! The rules of learning mechanisms.

use psyforge_builtins::{Matrix, Vector};
use psyforge_core::graph::{InputPort, Learning, Mechanism, Weights};
use psyforge_core::library::{BackPropagation, LearningKind, TrainingLoss};

use super::gradient::{At, through_combination, through_function};
use crate::components::functions::{hebbian, reinforcement};
use crate::numeric::split;
use crate::storage::{NET_INPUT, Site, Tag, VALUE};

/// A learning mechanism's value: the change to its matrix, and then any error that it passes on.
pub(crate) fn signals(site: Site, mechanism: &Mechanism, variable: &Vector) -> Vector {
    let (m, rule) = (site.m, site.at(site.own_function()));
    let Some(learning) = mechanism.learning.as_ref().filter(|_| site.tag != Tag::Initialize) else {
        return Vector::splat(m.number(0.0), mechanism.value.iter().sum());
    };
    let (items, rate) = (
        split(&m, variable, &mechanism.input_widths()),
        rule.parameter(BackPropagation::FIELDS.learning_rate),
    );
    let total =
        |terms: Vec<Vector>| terms.into_iter().reduce(|sum, term| sum.zip(&m, &term, |a, b| m.add(a, b)));
    match learning.kind {
        LearningKind::Hebbian | LearningKind::ContrastiveHebbian => hebbian(m, &items[0], &rate),
        LearningKind::Reinforcement | LearningKind::TDLearning => {
            reinforcement(m, &items[1], &total(items[2..].to_vec()).unwrap_or(items[1].clone()), &rate)
        }
        LearningKind::BackPropagation => {
            let errors = items[2..].iter().zip(&learning.error_matrices).map(|(error, matrix)| {
                let through = |id| Matrix {
                    rows: items[1].len(),
                    columns: error.len(),
                    elements: site.cx.current_value(id),
                };
                let factor = loss_factor(rule, error.len());
                matrix
                    .map_or(error.clone(), |id| through(id).vxm_transposed(&m, error))
                    .map(&m, |x| m.mul(x, factor))
            });
            let error = total(errors.collect()).unwrap_or(items[1].clone());
            let delta = local_error(site, learning, &items[1], &error);
            let scaled = items[0].zip(&m, &rate, |x, rate| m.mul(rate, x));
            Vector::concat(&m, &[Matrix::outer(&m, &scaled, &delta).elements, delta])
        }
    }
}

fn loss_factor(rule: Site, units: usize) -> f64 {
    match rule.optional_choice(BackPropagation::FIELDS.loss_spec) {
        Some(TrainingLoss::MeanSquared) => 2.0 / units as f64,
        Some(_) => 2.0,
        None => 1.0,
    }
}

/// The error at the input of the receiver's function, from that at its output.
fn local_error(site: Site, learning: &Learning, activity: &Vector, error: &Vector) -> Vector {
    let (graph, m) = (site.cx.graph, site.m);
    let Some(port) = learning.activation_output.map(|port| &graph[port]) else { return error.clone() };
    let receiver = site.at(graph[port.owner].component);
    let value = receiver.state(VALUE).view(&m);
    if graph.combines_ports(port.owner) && port.plain_part().is_some() {
        let projection = graph[learning.matrix].component;
        let is_reached = |port: &InputPort| {
            port.afferents
                .iter()
                .any(|afferent| matches!(afferent.weights, Weights::Matrix(id) if id == projection))
        };
        let position = graph[port.owner].input_ports.iter().position(is_reached).unwrap_or(0);
        return through_combination(receiver, &receiver.state(NET_INPUT).view(&m), error)
            .swap_remove(position);
    }
    let fitting = port
        .readings
        .first()
        .map(|reading| reading.part.clone())
        .filter(|part| part.len() == error.len() && part.end <= value.len());
    let Some(part) = fitting else {
        site.unsupported(format!("backpropagation through `{}`, which is not part of a value,", port.path));
        return error.clone();
    };
    // The function takes all of its mechanism's ports at once.
    let within = |whole: &Vector, own: &Vector| {
        Vector::concat(
            &m,
            &[whole.slice(&m, 0, part.start), own.clone(), whole.slice(&m, part.end, whole.len() - part.end)],
        )
    };
    let errors = within(&Vector::splat(m.number(0.0), value.len()), error);
    through_function(receiver, At::Output(&within(&value, activity)), &errors).slice(
        &m,
        part.start,
        part.len(),
    )
}
