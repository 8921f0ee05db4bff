//! A memory of the latest inputs.

use psyforge_builtins::Vector;

use super::entries::Entries;
use crate::CauseKind;
use crate::context::Tag;
use crate::functions::{Body, noise};
use crate::numeric::affine;

pub(super) fn reset(f: &Body) -> Vector {
    let entries = Entries::at(f.site);
    entries.refill(|entry| store(f, &entries, entry));
    entries.all()
}

pub(in crate::functions) fn step(f: &Body) -> Vector {
    let (site, m, entries) = (f.site, f.site.m, Entries::at(f.site));
    if site.tag == Tag::Initialize {
        let unused = Vector::splat(m.number(0.0), (entries.capacity - 1) * entries.width);
        return Vector::concat(&m, &[f.input.clone(), unused]);
    }
    let (rate, noise) = (site.parameter("rate"), noise(site));
    entries.for_each(|index| {
        let operands = [entries.get(index), rate, noise];
        entries.set(index, &f.each_with(operands, |_, [old, rate, noise]| affine(&m, old, rate, noise)));
    });
    store(f, &entries, &f.input);
    entries.all()
}

fn store(f: &Body, entries: &Entries, entry: &Vector) {
    if let Some(capacity) = f.site.count("capacity") {
        let complaint =
            format!("has no room beyond its {capacity} entries; give it a `history` or more `capacity`");
        f.site.flag_if(entries.is_full(), CauseKind::Memory, complaint);
    }
    entries.push(entry);
}
