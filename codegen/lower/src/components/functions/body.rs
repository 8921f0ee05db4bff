//! Ways to go over a function's input.

use psyforge_builtins::Vector;
use psyforge_core::graph::Function;
use psyforge_core::library::SoftMax;
use psyforge_core::{Key, Numbers};
use psyforge_ir::Value;

use crate::numeric::{cycled, split};
use crate::storage::Site;

/// A function whose body is being generated.
#[derive(Clone)]
pub(super) struct Body<'a> {
    pub site: Site<'a>,
    pub function: &'a Function,
    pub input: Vector,
}

impl Body<'_> {
    /// Computes each unit from its input and its share of some parameters.
    pub(super) fn each<const N: usize>(
        &self,
        keys: [Key<Numbers>; N],
        unit: impl Fn(Value, [Value; N]) -> Value,
    ) -> Vector {
        self.each_with(keys.map(|key| self.site.parameter(key)), unit)
    }

    /// Computes each unit from its input and its share of some vectors. A vector that is shorter than the input repeats.
    pub(super) fn each_with<const N: usize>(
        &self,
        vectors: [Vector; N],
        unit: impl Fn(Value, [Value; N]) -> Value,
    ) -> Vector {
        let (m, len) = (self.site.m, self.input.len());
        Vector::generate(&m, len, |index| {
            unit(
                self.input.element(&m, index),
                vectors.each_ref().map(|vector| cycled(&m, vector, index, len)),
            )
        })
    }

    pub(super) fn items(&self) -> Vec<Vector> {
        split(&self.site.m, &self.input, &self.function.input)
    }

    /// Transforms each item, and joins the results.
    pub(super) fn each_item(&self, transform: impl Fn(&Vector) -> Vector) -> Vector {
        Vector::concat(&self.site.m, &self.items().iter().map(transform).collect::<Vec<_>>())
    }

    /// Transforms each item, or all as one if the option `per_item` is off.
    pub(super) fn per_item(&self, transform: impl Fn(&Vector) -> Vector) -> Vector {
        if self.site.is_on(SoftMax::FIELDS.per_item) {
            self.each_item(transform)
        } else {
            transform(&self.input)
        }
    }
}
