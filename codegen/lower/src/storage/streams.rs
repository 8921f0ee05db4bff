//! Each component's random stream. `docs/reference/randomness.md` defines what they draw.

use std::collections::{BTreeMap, HashMap};

use psyforge_builtins::random::{self, Coordinates, Distribution, ExactStream, FastStream, Tables, mix_key};
use psyforge_builtins::{Maths, Place, UNROLL_LIMIT, Vector};
use psyforge_core::graph::{ComponentId, Generator, Graph};
use psyforge_core::library::Algorithm;
use psyforge_ir::{Buffer, Builder, Type, Value, Var};

use super::abi::Word;
use super::{Context, State};
use crate::Streams as Kind;

/// Starts the names of the state fields of an exact stream.
pub(super) const GENERATOR_PREFIX: &str = "random_state.";

pub(crate) struct Streams {
    by_component: BTreeMap<ComponentId, Stream>,
    /// For each component, those that draw among itself and its parts.
    within: HashMap<ComponentId, Vec<ComponentId>>,
    /// How many draws each shared exact stream has given in this launch.
    draws_made: BTreeMap<ComponentId, Var>,
    point: Place,
    estimate: Place,
    /// Trials since the model was compiled or reset, so that a second run does not repeat the first.
    trial: Place,
}

enum Stream {
    Exact(ExactStream),
    /// `key` is `root`, mixed with the seed if that is modulated.
    Fast {
        stream: Box<FastStream>,
        root: Place,
        key: Place,
    },
}

impl Streams {
    pub(super) fn declare(m: Maths, graph: &Graph, kind: Kind, tables: Buffer, state: &mut State) -> Streams {
        let mut by_component = BTreeMap::new();
        let [point, estimate, trial] =
            ["point", "estimate", "trials_done"].map(|name| Place::new(&m, name, Type::I32, 1));
        for (index, component) in graph.components.iter().enumerate() {
            let Some(generator) = &component.generator else { continue };
            let name = component.path.join("random_state").to_string();
            let stream = if kind == Kind::Fast {
                let pair = || Place::new(&m, &format!("{name}.key"), Type::I32, 2);
                let root = pair();
                let key = if graph[generator.seed].modulators.is_empty() { root.clone() } else { pair() };
                let at = Coordinates {
                    key: key.clone(),
                    point: point.clone(),
                    estimate: estimate.clone(),
                    trial: trial.clone(),
                };
                Stream::Fast { stream: FastStream::new(m, &name, at).into(), root, key }
            } else {
                let philox = generator.algorithm == Algorithm::Philox;
                let algorithm =
                    if philox { random::Algorithm::Philox4x64 } else { random::Algorithm::Mt19937 };
                let stream = ExactStream::new(&m, &name, algorithm, Tables::new(tables));
                for (field, place) in stream.fields() {
                    state.keep(ComponentId(index), &format!("{GENERATOR_PREFIX}{field}"), &place);
                }
                Stream::Exact(stream)
            };
            by_component.insert(ComponentId(index), stream);
        }
        let mut within = HashMap::<_, Vec<_>>::new();
        for &id in by_component.keys() {
            let wholes = std::iter::successors(Some(id), |&id| graph[id].parent);
            wholes.for_each(|whole| within.entry(whole).or_default().push(id));
        }
        state.keep(graph.top().component, "trials_done", &trial);
        let is_shared = |id: &&ComponentId| {
            kind != Kind::Fast && graph[**id].generator.as_ref().is_some_and(|generator| generator.is_shared)
        };
        let draws_made =
            by_component.keys().filter(is_shared).map(|&id| (id, m.var("draws_made", Type::I32)));
        Streams { draws_made: draws_made.collect(), by_component, within, point, estimate, trial }
    }
}

impl Context<'_> {
    fn generators(&self) -> impl Iterator<Item = (ComponentId, &Generator, &Stream)> {
        let generator = |id: ComponentId| self.graph[id].generator.as_ref();
        self.streams.by_component.iter().filter_map(move |(&id, stream)| Some((id, generator(id)?, stream)))
    }

    /// The streams of a component and its parts.
    fn generators_within(&self, whole: ComponentId) -> impl Iterator<Item = (&Generator, &Stream)> {
        let ids = self.streams.within.get(&whole).into_iter().flatten();
        ids.filter_map(|id| Some((self.graph[*id].generator.as_ref()?, &self.streams.by_component[id])))
    }

    fn key_at(&self, position: usize) -> [Value; 2] {
        [0, 1].map(|word| self.m.load(self.buffers.keys, Type::I32, 2 * position + word))
    }

    /// Tells the streams which simulation this is.
    pub(crate) fn locate_streams(&self, point: Value, estimate: Value) {
        self.streams.point.set(&self.m, point);
        self.streams.estimate.set(&self.m, estimate);
        for (position, (_, generator, stream)) in self.generators().enumerate() {
            self.consume_parameter(generator.seed);
            if let Stream::Fast { root, key, .. } = stream {
                self.set_keys(&[root, key], self.key_at(position));
            }
        }
    }

    fn set_keys(&self, keys: &[&Place], words: [Value; 2]) {
        keys.iter().for_each(|key| key.write(&self.m, &Vector::from_values(words.into())));
    }

    fn words_of(&self, key: &Place) -> [Value; 2] {
        [0, 1].map(|word| key.element(&self.m, word))
    }

    /// Puts every stream at its start.
    pub(crate) fn seed_streams(&self) {
        let m = self.m;
        self.streams.trial.set(&m, 0);
        for (position, (_, generator, stream)) in self.generators().enumerate() {
            let Stream::Exact(stream) = stream else { continue };
            if self.options.streams == Kind::Seeded {
                stream
                    .seed_item(&m, &|ahead| mix_key(&m, self.key_at(position), self.simulation_after(ahead)));
            } else {
                stream.seed(&m, &[self.base_value(generator.seed).element(&m, 0)]);
                stream.skip(&m, generator.position);
                generator
                    .kept_normal
                    .into_iter()
                    .for_each(|normal| stream.keep_normal(&m, Value::number(Type::F64, normal)));
            }
        }
    }

    /// The point and the estimate that seed the streams of a sweep's item, if it is `ahead` of this item.
    fn simulation_after(&self, ahead: Value) -> [Value; 2] {
        let m = self.m;
        let [point, estimate] = [&self.streams.point, &self.streams.estimate].map(|place| place.get(&m));
        if ahead == 0u32.into() {
            return [point, estimate];
        }
        let [first, estimates, is_fresh] = [Word::FirstEstimate, Word::Estimates, Word::FreshNoise]
            .map(|word| word.load(&m, self.buffers.launch));
        let (points, estimate) = m.div_rem(m.add(m.sub(estimate, first), ahead), estimates);
        [m.add(point, m.mul(points, is_fresh)), m.add(first, estimate)]
    }

    /// Changes how the exact streams of stepping mechanisms draw, unless a search copies them.
    pub(crate) fn adapt_stepping_streams(&mut self, adapt: fn(&mut ExactStream, &Builder)) {
        let graph = self.graph;
        let searching = graph.compositions.iter().filter(|composition| composition.controller.is_some());
        let searched: Vec<ComponentId> = searching.map(|composition| composition.component).collect();
        for (&id, stream) in &mut self.streams.by_component {
            let steps = graph.mechanism_of(id).is_some_and(|mechanism| graph[mechanism].stepping.is_some());
            let mut wholes = std::iter::successors(Some(id), |&id| graph[id].parent);
            if let Stream::Exact(stream) = stream
                && steps
                && !wholes.any(|whole| searched.contains(&whole))
            {
                adapt(stream, &self.m);
            }
        }
    }

    /// Follows a modulated seed. An exact stream restarts only if the seed has changed.
    pub(crate) fn reseed(&self, component: ComponentId, old: Value, new: Value) {
        let m = self.m;
        match &self.streams.by_component[&component] {
            Stream::Exact(stream) => m.when(m.ne(old, new), || stream.seed(&m, &[new])),
            Stream::Fast { root, key, .. } => {
                self.set_keys(&[key], mix_key(&m, self.words_of(root), [new, u32::MAX.into()]));
            }
        }
    }

    pub(crate) fn start_streams_trial(&self) {
        for (id, generator, stream) in self.generators() {
            if let Stream::Fast { stream, .. } = stream {
                stream.restart(&self.m);
                // A reset may draw before its mechanism runs, and no key outlasts a launch.
                if let Some(seed) = self.state.modulated(generator.seed).map(|seed| seed.get(&self.m)) {
                    self.reseed(id, seed, seed);
                }
            }
        }
    }

    /// The trials that fast streams have counted.
    pub(crate) fn trials_done(&self) -> &Place {
        &self.streams.trial
    }

    pub(crate) fn end_streams_trial(&self) {
        self.streams.trial.set(&self.m, self.m.add(self.streams.trial.get(&self.m), 1));
    }

    /// Gives a controller's simulation fast streams of its own, the same for every candidate.
    ///
    /// Exact streams go on from where they are, as PsyNeuLink's do.
    pub(crate) fn branch_streams(&self, composition: ComponentId, except: ComponentId) {
        let m = self.m;
        let own = self.graph[except].generator.as_ref().map(|generator| generator.seed);
        for (_, stream) in
            self.generators_within(composition).filter(|(generator, _)| Some(generator.seed) != own)
        {
            if let Stream::Fast { stream, root, key } = stream {
                let search = [self.streams.trial.get(&m), stream.blocks_used(&m)];
                self.set_keys(&[root, key], mix_key(&m, self.words_of(root), search));
                stream.restart(&m);
            }
        }
    }

    /// The components within a whole whose streams a controller's simulations move on.
    pub(crate) fn shared_streams(&self, whole: ComponentId) -> Vec<ComponentId> {
        let ids = self.streams.within.get(&whole).into_iter().flatten().copied();
        ids.filter(|id| self.streams.draws_made.contains_key(id)).collect()
    }

    pub(crate) fn draws_made(&self, shared: ComponentId) -> Value {
        self.m.get(self.streams.draws_made[&shared])
    }

    /// Moves a shared stream on to where a copy of it has made so many draws.
    pub(crate) fn catch_up(&self, shared: ComponentId, draws: Value) {
        let is_behind = || self.m.ne(self.draws_made(shared), draws);
        self.m.when(is_behind(), || {
            self.m.repeat_long(|| {
                self.draw(shared, Distribution::Uniform);
                is_behind()
            })
        });
    }

    /// Makes the next draws of a component's fast streams start a block.
    pub(crate) fn align_streams(&self, whole: ComponentId) {
        for (_, stream) in self.generators_within(whole) {
            if let Stream::Fast { stream, .. } = stream {
                stream.align(&self.m);
            }
        }
    }

    /// After how many iterations a mechanism's streams have used whole blocks, if it pays to know.
    ///
    /// A gradual MT19937 counts too, with a pair of normals as its block: a GPU's lanes then make their pairs together.
    pub(crate) fn iterations_per_block(&self, mechanism: ComponentId) -> Option<usize> {
        let quarters = |(generator, stream): (&Generator, &Stream)| match stream {
            Stream::Fast { .. } => Some(generator.draws),
            Stream::Exact(stream) => stream.is_gradual().then_some(2 * generator.draws),
        };
        let draws: Vec<usize> = self.generators_within(mechanism).filter_map(quarters).collect();
        let whole_blocks =
            |iterations: &usize| draws.iter().all(|draws| (draws * iterations).is_multiple_of(4));
        [1, 2, 4].into_iter().find(whole_blocks).filter(|_| draws.iter().all(|draws| *draws <= UNROLL_LIMIT))
    }

    /// The step limit up to which no fast stream's block counter can overflow.
    pub(crate) fn highest_step_limit(&self) -> u32 {
        let fast = self.generators().filter(|(.., stream)| matches!(stream, Stream::Fast { .. }));
        // A stream can be called for each iteration, twice for each pass, and a few times besides.
        let blocks = fast.map(|(_, generator, _)| 4 * (generator.draws as u32).div_ceil(4) + 4).max();
        u32::MAX / blocks.unwrap_or(4)
    }

    /// The stream that a component draws from.
    fn stream_for(&self, component: ComponentId) -> &Stream {
        let shared = self.graph[component].generator.as_ref().and_then(|own| own.stream_of);
        &self.streams.by_component[&shared.filter(|_| self.options.streams == Kind::Own).unwrap_or(component)]
    }

    /// The next draw of a component. A continuous one has the model's precision.
    pub(super) fn draw(&self, component: ComponentId, distribution: Distribution) -> Value {
        let m = self.m;
        if let Some(&made) = self.streams.draws_made.get(&component) {
            m.update(made, |made| m.add(made, 1));
        }
        let drawn = match self.stream_for(component) {
            Stream::Exact(stream) => stream.draw(&m, distribution),
            Stream::Fast { stream, .. } => stream.draw(&m, distribution),
        };
        if drawn.ty().is_float() { m.convert(drawn, m.real()) } else { drawn }
    }
}
