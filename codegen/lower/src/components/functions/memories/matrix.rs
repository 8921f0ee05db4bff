//! A memory with a fixed number of rows, which its caller scores and chooses among.

use psyforge_builtins::{Matrix, Vector};
use psyforge_core::graph::Function;
use psyforge_core::library::{MatrixMemory, MemoryOperation};
use psyforge_ir::{Type, Value};

use crate::components::functions::{Body, matrix};
use crate::storage::{CauseKind, Declarations, Site, Tag};

const MEMORY: &str = "memory";

pub(super) fn declare_state(function: &Function, state: &mut Declarations) {
    state.reals(MEMORY, function.input[0] * function.input[1]);
}

pub(super) fn reset(f: &Body) {
    let (site, m) = (f.site, f.site.m);
    site.state(MEMORY)
        .write(&m, &site.optional(MatrixMemory::FIELDS.memory).unwrap_or(Vector::scalar(m.number(0.0))));
}

pub(in crate::components::functions) fn step(f: &Body) -> Vector {
    let own = MatrixMemory::FIELDS;
    let (site, m, items) = (f.site, f.site.m, f.items());
    let (query, scores, row) = (&items[0], &items[1], items[2].element(&m, 0));
    let memory = Matrix { rows: scores.len(), columns: query.len(), elements: site.state(MEMORY).view(&m) };
    let zeros = Vector::splat(m.number(0.0), memory.rows);
    let operation =
        if site.tag == Tag::Access { MemoryOperation::AccessMemory } else { site.choice(own.operation) };
    let results = match operation {
        _ if site.tag == Tag::Initialize => [query.clone(), zeros.clone(), zeros],
        MemoryOperation::ComputeScores => {
            [query.clone(), score(site, query, &memory), lengths(site, &memory)]
        }
        MemoryOperation::Store => [query.clone(), scores.clone(), zeros],
        _ => [memory.vxm(&m, scores), scores.clone(), zeros],
    };
    if site.tag != Tag::Initialize
        && matches!(operation, MemoryOperation::Store | MemoryOperation::AccessMemory)
    {
        m.when(m.lt(site.uniform(), site.scalar(own.storage_prob)), || store(site, &memory, query, row));
    }
    Vector::concat(&m, &results)
}

fn score(site: Site, query: &Vector, memory: &Matrix) -> Vector {
    let own = MatrixMemory::FIELDS;
    let (m, Matrix { rows, columns, elements }) = (site.m, memory);
    let elements = Vector::generate(&m, elements.len(), |index| {
        let (column, row) = m.div_rem(index, *rows);
        elements.element(&m, m.add(m.mul(row, *columns), column))
    });
    let transposed = Matrix { rows: *columns, columns: *rows, elements };
    matrix::compare(m, query, &transposed, site.choice(own.scores_metric), site.is_on(own.normalize_memories))
}

fn lengths(site: Site, memory: &Matrix) -> Vector {
    let (m, ones) = (site.m, Vector::splat(site.m.number(1.0), memory.columns));
    memory.hadamard(&m, memory).vxm_transposed(&m, &ones).map(&m, |square| m.sqrt(square))
}

/// The row is cut to a whole number, and counts from the end if it is negative.
fn store(site: Site, memory: &Matrix, entry: &Vector, row: Value) {
    let (m, place) = (site.m, site.state(MEMORY));
    let whole = m.to_signed(row, Type::I32);
    let whole = m.select(m.lt_signed(whole, 0), m.add(whole, memory.rows), whole);
    let complaint = format!("was told to store in a row that is not one of its {}", memory.rows);
    site.flag_if(m.or(m.ge(whole, memory.rows), m.is_nan(row)), CauseKind::IndexOutOfRange, complaint);
    place.write(&m, &memory.scale(&m, m.sub(1.0, site.scalar(MatrixMemory::FIELDS.decay_rate))).elements);
    place.write_at(&m, m.mul(whole, memory.columns), entry);
}
