//! The mechanisms of an episodic memory that is spread over several nodes.

use psyforge_builtins::{Matrix, Place, Vector};
use psyforge_core::graph::{ParameterId, Storage};
use psyforge_core::library::EMStorageMechanism;
use psyforge_ir::{Type, Value};

use super::Lowering;
use crate::components::functions::apply;
use crate::numeric::{nonzero, split};
use crate::storage::{Site, Tag};

/// Where an external memory's function [`Tag::AccessIsDue`] leaves its answer. The scheduler defines that function.
pub(crate) fn access_is_due(memory: Site) -> Place {
    memory.cx.scratch(memory.id, "access_is_due", Type::Bool, 1)
}

impl Lowering<'_> {
    /// An external memory's value.
    pub(super) fn score_or_access(self, variable: &Vector) -> Vector {
        let (site, m) = (self.site, self.site.m);
        if site.tag == Tag::Initialize {
            return self.own_function(variable);
        }
        let is_due = site.cx.defined(site.id, Tag::AccessIsDue).map_or(false.into(), |test| {
            site.cx.call(test);
            access_is_due(site).get(&m)
        });
        let value = site.cx.scratch(site.id, "outcome", m.real(), self.mechanism.value.iter().sum());
        let call = |tag| value.write(&m, &apply(site, site.own_function(), tag, Some(variable)));
        // Each is written even if it is never due, so that all the function's fields are accounted for.
        [Tag::Access, Tag::Execute].into_iter().for_each(|tag| _ = m.block(|| call(tag)));
        m.branch(is_due, || call(Tag::Access), || call(Tag::Execute));
        value.view(&m)
    }

    /// Replaces the weakest entry in each matrix, and gives its row.
    pub(super) fn store_entry(self, storage: &Storage, variable: &Vector) -> Vector {
        let (cx, m) = (self.site.cx, self.site.m);
        if self.site.tag == Tag::Initialize {
            return Vector::scalar(m.number(0.0));
        }
        let fields = split(&m, variable, &self.mechanism.input_widths());
        let weakest = self.strengths(storage, &fields).argmin(&m);
        for &(matrix, sender) in &storage.by_column {
            let key = cx.read_port(sender, self.id);
            self.store_in(matrix, &key, weakest, storage.capacity);
        }
        for (&matrix, field) in storage.by_row.iter().zip(&fields) {
            self.store_in(matrix, field, m.mul(weakest, field.len()), 1);
        }
        Vector::scalar(m.convert(weakest, m.real()))
    }

    /// For each entry, the weighted sum of its fields' lengths.
    fn strengths(self, storage: &Storage, fields: &[Vector]) -> Vector {
        let (site, m) = (self.site, self.site.m);
        let weights = site
            .optional(EMStorageMechanism::FIELDS.field_weights)
            .unwrap_or(Vector::splat(m.number(1.0), fields.len()));
        let mut strengths = Vector::splat(m.number(0.0), storage.capacity);
        for (position, (&id, field)) in storage.by_row.iter().zip(fields).enumerate() {
            let matrix =
                Matrix { rows: storage.capacity, columns: field.len(), elements: site.cx.current_value(id) };
            let squares =
                matrix.hadamard(&m, &matrix).vxm_transposed(&m, &Vector::splat(m.number(1.0), field.len()));
            let weight = weights.element(&m, position);
            strengths = strengths.zip(&m, &squares, |sum, square| m.add(sum, m.mul(m.sqrt(square), weight)));
        }
        strengths
    }

    /// If the draw allows, decays a matrix and puts an entry at every `stride`-th weight from `first` on.
    fn store_in(self, matrix: ParameterId, entry: &Vector, first: Value, stride: usize) {
        let own = EMStorageMechanism::FIELDS;
        let (site, m) = (self.site, self.site.m);
        let Some(weights) = site.cx.state.plastic(matrix) else { return };
        let kept = nonzero(&m, site.scalar(own.decay_rate), 1.0);
        m.when(m.lt(site.uniform(), site.scalar(own.storage_prob)), || {
            weights.write(&m, &weights.view(&m).map(&m, |weight| m.mul(weight, kept)));
            entry.fold(&m, first, |index, x| {
                weights.set_element(&m, index, x);
                m.add(index, stride)
            });
        });
    }
}
