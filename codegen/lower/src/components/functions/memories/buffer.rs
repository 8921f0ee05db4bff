//! A memory of the latest inputs.

use psyforge_builtins::Vector;
use psyforge_core::library::Buffer;

use super::entries::Entries;
use crate::components::functions::{Body, noise};
use crate::numeric::affine;
use crate::storage::{CauseKind, Tag};

pub(super) fn reset(f: &Body) -> Vector {
    let entries = Entries::at(f.site);
    entries.refill(|entry| store(f, &entries, entry));
    entries.all()
}

pub(in crate::components::functions) fn step(f: &Body) -> Vector {
    let (site, m, entries) = (f.site, f.site.m, Entries::at(f.site));
    if site.tag == Tag::Initialize {
        let unused = Vector::splat(m.number(0.0), (entries.capacity - 1) * entries.width);
        return Vector::concat(&m, &[f.input.clone(), unused]);
    }
    let (rate, noise) = (site.parameter(Buffer::FIELDS.rate), noise(site));
    entries.for_each(|index| {
        let operands = [entries.get(index), rate, noise];
        entries.set(index, &f.each_with(operands, |_, [old, rate, noise]| affine(&m, old, rate, noise)));
    });
    store(f, &entries, &f.input);
    entries.all()
}

fn store(f: &Body, entries: &Entries, entry: &Vector) {
    if let Some(capacity) = f.site.count(Buffer::FIELDS.capacity) {
        let complaint =
            format!("has no room beyond its {capacity} entries; give it a `history` or more `capacity`");
        f.site.flag_if(entries.is_full(), CauseKind::Memory, complaint);
    }
    entries.push(entry);
}
