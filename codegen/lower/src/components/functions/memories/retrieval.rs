//! How an episodic memory finds the entry for a cue.

use psyforge_builtins::{Place, Vector};
use psyforge_core::library::{
    DictionaryMemory, Duplicates, Equidistant, Extreme, FunctionKind as Kind, OneHot, SelectionType,
};
use psyforge_ir::{Distribution, Type, Value};

use super::episodic::Memory;
use crate::components::functions::apply;
use crate::numeric::for_below;
use crate::storage::CauseKind;

impl Memory<'_> {
    /// Puts what the cue retrieves in place of the zeros in `result`. There must be an entry.
    pub(super) fn retrieve(&self, cue: &Vector, result: &Place) {
        let (m, entries, selection) = (self.site.m, &self.entries, self.select(cue));
        if self.selection_type == SelectionType::Single {
            return self.retrieve_one(|index| m.ne(selection.element(&m, index), 0.0), result);
        }
        entries.for_each(|index| {
            let weight = selection.element(&m, index);
            result.write(&m, &result.view(&m).zip(&m, &entries.get(index), |sum, x| m.fma(weight, x, sum)));
        });
    }

    /// The selection function of the distances to the entries.
    fn select(&self, cue: &Vector) -> Vector {
        let (site, m, entries) = (self.site, self.site.m, &self.entries);
        let distances = Place::new(&m, "distances", m.real(), entries.capacity);
        distances.write(&m, &Vector::scalar(m.number(self.least_favoured())));
        entries.for_each_apart(|index| {
            distances.set_element(&m, index, self.distance(cue, &entries.get(index)))
        });
        apply(
            site,
            self.part(DictionaryMemory::FIELDS.selection_function),
            site.inner_tag(),
            Some(&distances.view(&m)),
        )
    }

    /// A distance for the unused room that does not sway the selection.
    fn least_favoured(&self) -> f64 {
        let own = OneHot::FIELDS;
        let selection = self.site.at(self.part(DictionaryMemory::FIELDS.selection_function));
        match selection.cx.graph[selection.id].function.as_ref().map(|function| function.kind) {
            Some(Kind::OneHot) if selection.choice(own.direction) == Extreme::Min => f64::INFINITY,
            Some(Kind::OneHot) if selection.is_on(own.abs_val) => 0.0,
            _ => f64::NEG_INFINITY,
        }
    }

    fn retrieve_one(&self, is_selected: impl Fn(Value) -> Value + Copy, result: &Place) {
        let (site, m, entries) = (self.site, self.site.m, &self.entries);
        let indices = Place::new(&m, "selected", Type::I32, entries.capacity);
        let found = m.local("found", 0u32);
        entries.for_each(|index| {
            indices.set_element(&m, m.get(found), index);
            m.update(found, |found| m.add(found, m.convert(is_selected(index), Type::I32)));
        });
        let (found, selected) = (m.get(found), |rank: Value| entries.get(indices.element(&m, rank)));
        site.flag_if(m.eq(found, 0), CauseKind::Memory, "selected none of its entries");

        // Duplicates where there should be none retrieve nothing.
        let ambiguous = m.local("ambiguous", m.eq(found, 0));
        if self.duplicates == Duplicates::Skip {
            for_below(&m, found, |later| {
                for_below(&m, later, |earlier| {
                    let same = self.are_duplicates(&selected(earlier), &selected(later));
                    m.update(ambiguous, |ambiguous| m.or(ambiguous, same));
                });
            });
        }
        m.when(m.not(m.get(ambiguous)), || {
            let rank = match self.equidistant {
                Equidistant::Random => site.draw(Distribution::Below { bound: found }),
                Equidistant::Oldest => 0u32.into(),
                Equidistant::Newest => m.sub(found, 1),
                other => site.unknown(other, 0u32.into()),
            };
            result.write(&m, &selected(rank));
        });
    }
}
