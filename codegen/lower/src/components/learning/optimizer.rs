//! An optimiser: a backward pass after each trial, and a step after each minibatch.

use std::collections::HashMap;

use psyforge_builtins::{Matrix, Vector};
use psyforge_core::graph::{Afferent, ComponentId, LEARNT_MATRIX, MechanismId, Optimizer, PortId, Weights};
use psyforge_core::library::{MappingProjection, OptimizerKind, SGD, TransferMechanism};
use psyforge_ir::Value;

use super::gradient::{self, At};
use crate::numeric::split;
use crate::storage::{Context, Declarations, NET_INPUT, Site, Tag, VALUE};

/// A projection's gradient, summed over the minibatch so far.
const GRADIENT: &str = "gradient";
/// Adam's running means of a gradient and of its square.
const MOMENTS: [&str; 2] = ["first_moment", "second_moment"];
const DECAYS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;
/// Those decay rates to the power of the steps taken.
const DECAYED: &str = "decayed";
const IN_MINIBATCH: &str = "trials_in_minibatch";
const IN_EPOCH: &str = "trials_in_epoch";

/// Declares the state of an optimiser, or of one of its projections.
pub(crate) fn declare_state(optimizer: &Optimizer, mut state: Declarations) {
    let (is_adam, batches) = (optimizer.kind == OptimizerKind::Adam, optimizer.minibatch_size > 1);
    if let Some(matrix) = state.fields().parameter(MappingProjection::FIELDS.matrix) {
        let names = MOMENTS.into_iter().filter(|_| is_adam).chain(batches.then_some(GRADIENT));
        names.for_each(|name| state.reals(name, state.graph[matrix].value.values().len()));
        return;
    }
    if is_adam {
        state.reals(DECAYED, 2);
    }
    [IN_MINIBATCH, IN_EPOCH].into_iter().filter(|_| batches).for_each(|name| state.count(name));
}

/// Gives an optimiser its first state.
pub(crate) fn initialize(cx: &Context, optimizer: &Optimizer) {
    for &id in optimizer.projections.iter().chain([&optimizer.component]) {
        for (name, slot) in cx.state.slots(id).filter(|(name, _)| *name != LEARNT_MATRIX) {
            slot.now.write(&cx.m, &Vector::scalar(Value::number(slot.now.ty(), f64::from(name == DECAYED))));
        }
    }
}

/// Learns from the trial that has just run.
pub(super) fn train(cx: &Context, optimizer: &Optimizer) {
    let (site, m) = (cx.site(optimizer.component, Tag::Execute), cx.m);
    let loss = site.choice(SGD::FIELDS.loss_spec);
    let mut pass = BackwardPass { site, optimizer, at_values: HashMap::new(), at_matrices: Vec::new() };
    for &(sample, target) in &optimizer.pairs {
        let [sample_value, target] = [sample, target].map(|port| cx.state.port(port).view(&m));
        pass.reach(sample, &gradient::of_loss(m, loss, &sample_value, &target));
    }
    optimizer.route.iter().for_each(|&mechanism| pass.through(mechanism));
    if optimizer.minibatch_size == 1 {
        let gradients = pass
            .at_matrices
            .iter()
            .map(|(id, sent, gradient)| (*id, Matrix::outer(&m, sent, gradient).elements));
        return step(site, optimizer.kind, &gradients.collect::<Vec<_>>());
    }
    for (projection, sent, gradient) in &pass.at_matrices {
        site.at(*projection).state(GRADIENT).add_outer_product(&m, sent, gradient);
    }
    let is_top = cx.graph.top().optimizer.as_ref().is_some_and(|top| top.component == optimizer.component);
    if !(is_top && cx.defers_step.get()) {
        end_trials(cx, optimizer, 1u32.into());
    }
}

/// Whether so many more trials would all belong to the current minibatch.
pub(crate) fn minibatch_has_room(cx: &Context, optimizer: &Optimizer, trials: u32) -> Value {
    let (site, m) = (cx.site(optimizer.component, Tag::Execute), cx.m);
    let fits = |name, size: u32| m.le(site.state(name).get(&m), size - trials);
    m.and(
        fits(IN_MINIBATCH, optimizer.minibatch_size),
        optimizer.epoch_size.map_or(true.into(), |size| fits(IN_EPOCH, size)),
    )
}

/// Counts trials whose gradients have been added up, and takes a step if they end a minibatch.
pub(crate) fn end_trials(cx: &Context, optimizer: &Optimizer, count: Value) {
    let (site, m) = (cx.site(optimizer.component, Tag::Execute), cx.m);
    let sum = |projection| site.at(projection).state(GRADIENT);
    let [trials, in_epoch] = [IN_MINIBATCH, IN_EPOCH].map(|name| m.add(site.state(name).get(&m), count));
    let ends_epoch = optimizer.epoch_size.map_or(false.into(), |size| m.ge(in_epoch, size));
    let is_due = m.or(ends_epoch, m.ge(trials, optimizer.minibatch_size));
    site.state(IN_EPOCH).set(&m, m.select(ends_epoch, 0, in_epoch));
    site.state(IN_MINIBATCH).set(&m, m.select(is_due, 0, trials));
    m.when(is_due, || {
        let is_averaged = gradient::is_averaged(site.choice(SGD::FIELDS.loss_spec));
        let divisor = if is_averaged { m.convert(trials, m.real()) } else { m.number(1.0) };
        let gradients =
            optimizer.projections.iter().map(|&id| (id, sum(id).view(&m).map(&m, |x| m.div(x, divisor))));
        step(site, optimizer.kind, &gradients.collect::<Vec<_>>());
        optimizer.projections.iter().for_each(|&id| sum(id).write(&m, &Vector::scalar(m.number(0.0))));
    });
}

struct BackwardPass<'a> {
    site: Site<'a>,
    optimizer: &'a Optimizer,
    /// The gradient at the value of each mechanism that it has reached.
    at_values: HashMap<MechanismId, Vector>,
    /// For each projection, the two vectors whose outer product is the gradient at its matrix.
    at_matrices: Vec<(ComponentId, Vector, Vector)>,
}

impl BackwardPass<'_> {
    /// Adds the gradient at an output port to that at its mechanism's value.
    fn reach(&mut self, port: PortId, gradient: &Vector) {
        let (graph, m) = (self.site.cx.graph, self.site.m);
        let Some(part) = graph[port].plain_part() else { return };
        let zeros = |len| Vector::splat(m.number(0.0), len);
        let rest = graph[graph[port].owner].value.iter().sum::<usize>() - part.end;
        let mut whole = Vector::concat(&m, &[zeros(part.start), gradient.clone(), zeros(rest)]);
        if let Some(earlier) = self.at_values.get(&graph[port].owner) {
            whole = earlier.zip(&m, &whole, |a, b| m.add(a, b));
        }
        self.at_values.insert(graph[port].owner, whole);
    }

    fn through(&mut self, id: MechanismId) {
        let (mechanism, m) = (&self.site.cx.graph[id], self.site.m);
        let site = self.site.at(mechanism.component);
        let Some(mut gradient) = self.at_values.remove(&id) else { return };
        if let Some(bounds) = site.optional(TransferMechanism::FIELDS.clip) {
            let is_free = |x| m.and(m.gt(x, bounds.element(&m, 0)), m.lt(x, bounds.element(&m, 1)));
            gradient = gradient
                .zip(&m, &site.state(VALUE).view(&m), |gradient, x| m.select(is_free(x), gradient, 0.0));
        }
        let input = site.state(NET_INPUT).view(&m);
        let at_ports = match site.cx.graph.combines_ports(id) {
            true => gradient::through_weighted_combination(site, &input, &gradient),
            false => split(
                &m,
                &gradient::through_function(site, At::Input(&input), &gradient),
                &mechanism.input_widths(),
            ),
        };
        for (port, gradient) in mechanism.input_ports.iter().zip(at_ports) {
            port.afferents.iter().for_each(|afferent| self.along(afferent, &gradient));
        }
    }

    fn along(&mut self, afferent: &Afferent, gradient: &Vector) {
        let (cx, m) = (self.site.cx, self.site.m);
        let sent = cx.state.port(afferent.sender).view(&m);
        if let Weights::Matrix(projection) = afferent.weights
            && self.optimizer.projections.contains(&projection)
        {
            self.at_matrices.push((projection, sent.clone(), gradient.clone()));
        }
        if cx.graph[cx.graph[afferent.sender].owner].is_trained {
            let back = match afferent.weights {
                Weights::Identity => Some(gradient.clone()),
                Weights::Ones(_) => Some(Vector::splat(gradient.sum(&m), sent.len())),
                Weights::Matrix(id) => self
                    .site
                    .at(id)
                    .matrix(MappingProjection::FIELDS.matrix, sent.len())
                    .map(|matrix| matrix.vxm_transposed(&m, gradient)),
            };
            back.into_iter().for_each(|back| self.reach(afferent.sender, &back));
        }
    }
}

/// Moves each projection's matrix against its gradient.
fn step(optimizer: Site, kind: OptimizerKind, gradients: &[(ComponentId, Vector)]) {
    let own = SGD::FIELDS;
    let m = optimizer.m;
    let corrections = (kind == OptimizerKind::Adam).then(|| {
        let decayed = optimizer.state(DECAYED);
        [0, 1].map(|order| {
            decayed.set_element(&m, order, m.mul(decayed.element(&m, order), DECAYS[order]));
            m.sub(1.0, decayed.element(&m, order))
        })
    });
    let (shared_rate, decay) = (optimizer.parameter(own.learning_rate), optimizer.scalar(own.weight_decay));
    for (id, gradient) in gradients {
        let projection = optimizer.at(*id);
        let rate = projection
            .optional(MappingProjection::FIELDS.learning_rate)
            .unwrap_or(shared_rate.clone())
            .element(&m, 0);
        let weights = projection.parameter(MappingProjection::FIELDS.matrix);
        let mut direction = gradient.zip(&m, &weights, |gradient, weight| m.fma(decay, weight, gradient));
        if let Some(corrections) = corrections {
            let [mean, square] = [0, 1].map(|order| {
                let moment = projection.state(MOMENTS[order]);
                let updated = moment.view(&m).zip(&m, &direction, |old, x| {
                    m.fma(
                        DECAYS[order],
                        old,
                        m.mul(1.0 - DECAYS[order], if order == 0 { x } else { m.mul(x, x) }),
                    )
                });
                moment.write(&m, &updated);
                updated.map(&m, |x| m.div(x, corrections[order]))
            });
            direction = mean.zip(&m, &square, |mean, square| m.div(mean, m.add(m.sqrt(square), EPSILON)));
        }
        let moved = weights.zip(&m, &direction, |weight, direction| m.sub(weight, m.mul(rate, direction)));
        projection
            .parameter_id(MappingProjection::FIELDS.matrix)
            .into_iter()
            .for_each(|matrix| super::replace(optimizer.cx, matrix, &moved));
    }
}
