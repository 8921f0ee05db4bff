//! Memories that retrieve by distance: a dictionary compares keys, and the other compares whole entries.

use psyforge_builtins::{Place, Vector};
use psyforge_core::Key;
use psyforge_core::graph::ComponentId;
use psyforge_core::library::{
    ContentAddressableMemory, DictionaryMemory, Distance, Duplicates, Equidistant, Function,
    FunctionKind as Kind, SelectionType,
};
use psyforge_ir::{Type, Value};

use super::entries::Entries;
use crate::components::functions::{Body, apply, noise, objective};
use crate::numeric::{affine, count, cycled, plus, split};
use crate::storage::{CauseKind, Site, Tag};

pub(super) struct Memory<'a> {
    f: &'a Body<'a>,
    pub site: Site<'a>,
    pub entries: Entries<'a>,
    /// The size of a dictionary's keys.
    key: Option<usize>,
    pub duplicates: Duplicates,
    pub equidistant: Equidistant,
    pub selection_type: SelectionType,
}

pub(super) fn reset(f: &Body) {
    let memory = Memory::of(f);
    memory.entries.refill(|entry| match memory.key {
        Some(_) => memory.store(entry),
        None => memory.store(&memory.with_noise(entry)),
    });
}

pub(in crate::components::functions) fn step(f: &Body) -> Vector {
    let own = ContentAddressableMemory::FIELDS;
    let (site, m, memory) = (f.site, f.site.m, Memory::of(f));
    if site.tag == Tag::Initialize {
        // The reset before this drew from streams that may not be seeded yet.
        if memory.key.is_none() && site.parameter_id(ContentAddressableMemory::FIELDS.noise).is_none() {
            reset(f);
        }
        return f.input.clone();
    }
    // A dictionary draws its noise whether or not it stores.
    let keyed = memory.key.map(|key| memory.with_noisy_key(key));

    let retrieved = Place::new(&m, "retrieved", m.real(), f.input.len());
    retrieved.write(&m, &Vector::scalar(m.number(0.0)));
    let chance = m.select(memory.can_retrieve(), site.scalar(own.retrieval_prob), 0.0);
    m.when(m.and(happens(site, chance), m.gt(memory.entries.len(), 0)), || {
        memory.retrieve(&f.input, &retrieved)
    });
    m.when(happens(site, site.scalar(own.storage_prob)), || {
        memory.store(&keyed.unwrap_or_else(|| memory.with_noise(&f.input)));
    });
    retrieved.view(&m)
}

/// Whether something with this chance happens. A certainty draws nothing.
fn happens(site: Site, chance: Value) -> Value {
    let m = site.m;
    let happens = m.local("happens", m.eq(chance, 1.0));
    m.when(m.and(m.gt(chance, 0.0), m.lt(chance, 1.0)), || m.set(happens, m.gt(chance, site.uniform())));
    m.get(happens)
}

impl<'a> Memory<'a> {
    fn of(f: &'a Body<'a>) -> Memory<'a> {
        let (site, is_dictionary) = (f.site, f.function.kind == Kind::DictionaryMemory);
        let (keyed, whole) = (DictionaryMemory::FIELDS, ContentAddressableMemory::FIELDS);
        let (duplicates, equidistant) = match is_dictionary {
            true => (keyed.duplicate_keys, keyed.equidistant_keys_select),
            false => (whole.duplicate_entries_allowed, whole.equidistant_entries_select),
        };
        Memory {
            f,
            site,
            entries: Entries::at(f.site),
            key: is_dictionary.then_some(f.function.input[0]),
            duplicates: site.choice(duplicates),
            equidistant: site.choice(equidistant),
            selection_type: if is_dictionary {
                SelectionType::Single
            } else {
                site.choice(whole.selection_type)
            },
        }
    }

    /// One of the two functions that every such memory has.
    pub(super) fn part(&self, key: Key<Function>) -> ComponentId {
        self.site.function(key).expect("the resolver gives a memory both of its functions")
    }

    fn with_noise(&self, entry: &Vector) -> Vector {
        self.f.each_with([entry.clone(), noise(self.site)], |_, [x, noise]| plus(&self.site.m, x, noise))
    }

    /// The input as a dictionary stores it.
    fn with_noisy_key(&self, key: usize) -> Vector {
        let (m, x) = (self.site.m, &self.f.input);
        let (rate, noise) = (self.site.parameter(DictionaryMemory::FIELDS.rate), noise(self.site));
        let noisy = Vector::generate(&m, key, |unit| {
            affine(&m, x.element(&m, unit), rate.element(&m, unit), cycled(&m, &noise, unit, x.len()))
        });
        Vector::concat(&m, &[noisy, x.slice(&m, key, x.len() - key)])
    }

    fn can_retrieve(&self) -> Value {
        let (m, weights) =
            (self.site.m, self.site.optional(ContentAddressableMemory::FIELDS.distance_field_weights));
        weights.map_or(true.into(), |weights| weights.map(&m, |weight| m.ne(weight, 0.0)).any(&m))
    }

    pub(super) fn distance(&self, a: &Vector, b: &Vector) -> Value {
        let own = ContentAddressableMemory::FIELDS;
        let (site, m, id) = (self.site, self.site.m, self.part(own.distance_function));
        let between = |len: usize| {
            let pair = Vector::concat(&m, &[a.slice(&m, 0, len), b.slice(&m, 0, len)]);
            apply(site, id, site.inner_tag(), Some(&pair)).element(&m, 0)
        };
        if let Some(key) = self.key {
            return between(key);
        }
        let (weights, distance) = (site.parameter(own.distance_field_weights), m.var("distance", m.real()));
        let first = weights.element(&m, 0);
        let others = weights.slice(&m, 1, weights.len() - 1);
        m.branch(
            others.map(&m, |weight| m.eq(weight, first)).all(&m),
            || m.set(distance, m.mul(between(a.len()), first)),
            || m.set(distance, self.distance_by_port(site.at(id), &weights, a, b)),
        );
        m.get(distance)
    }

    /// The mean of the weighted distances of the ports whose weight is not 0.
    fn distance_by_port(&self, function: Site, weights: &Vector, a: &Vector, b: &Vector) -> Value {
        let m = function.m;
        let [a, b] = [a, b].map(|entry| split(&m, entry, &self.f.function.input));
        let terms = a.iter().zip(&b).zip(weights.values(&m)).map(|((a, b), weight)| {
            let distance = objective::measure(function, function.choice(Distance::FIELDS.metric), a, b);
            m.select(m.eq(weight, 0.0), 0.0, m.mul(distance, weight))
        });
        let weighed = count(&m, weights, |weight| m.ne(weight, 0.0));
        m.div(Vector::from_values(terms.collect()).sum(&m), m.convert_signed(weighed, m.real()))
    }

    pub(super) fn are_duplicates(&self, a: &Vector, b: &Vector) -> Value {
        let m = self.site.m;
        if let Some(key) = self.key {
            return a.slice(&m, 0, key).zip(&m, &b.slice(&m, 0, key), |a, b| m.eq(a, b)).all(&m);
        }
        // In f32, the cosine distance from an entry to itself can be far above the epsilon of f64.
        let rounding = if m.real() == Type::F32 { 2.0 * f64::from(f32::EPSILON) } else { 0.0 };
        m.le(
            self.distance(a, b),
            m.max(self.site.scalar(ContentAddressableMemory::FIELDS.duplicate_threshold), rounding),
        )
    }

    fn store(&self, entry: &Vector) {
        let (site, m, entries) = (self.site, self.site.m, &self.entries);
        if self.duplicates == Duplicates::Allow {
            // The threshold has no effect then.
            site.parameter_id(ContentAddressableMemory::FIELDS.duplicate_threshold);
            return entries.push(entry);
        }
        let (matches, matched) = (m.local("matches", 0u32), m.local("matched", 0u32));
        entries.for_each(|index| {
            let same = self.are_duplicates(entry, &entries.get(index));
            m.update(matches, |count| m.add(count, m.convert(same, Type::I32)));
            m.update(matched, |earlier| m.select(same, index, earlier));
        });
        let overwrite = || {
            if self.duplicates == Duplicates::Overwrite {
                site.flag_if(
                    m.gt(m.get(matches), 1),
                    CauseKind::Memory,
                    "has several duplicates to overwrite",
                );
                entries.set(m.get(matched), entry);
            }
        };
        m.branch(m.eq(m.get(matches), 0), || entries.push(entry), overwrite);
    }
}
