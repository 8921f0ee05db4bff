//! Brings array operations into the few forms that fusion and tiling know.

use crate::passes::Routines;
use crate::passes::copier::Copier;
use crate::passes::edit::{define, walk};
use crate::{
    ArrayOp, ArrayStmt, Builder, Destination, Each, Elements, Expr, Program, Reduction, Rounds, Stmt, Temp,
    Type, UNROLL_LIMIT, Value,
};

/// Whether an operation is too large to become separate scalars.
pub(super) fn is_wide(stmt: &ArrayStmt) -> bool {
    match stmt.op {
        ArrayOp::MatrixProduct(shape) | ArrayOp::TransposedProduct(shape) => {
            shape.rows.max(shape.columns) > UNROLL_LIMIT
        }
        _ => matches!(stmt.destination, Destination::Array(_)) || stmt.operands[0].len() > UNROLL_LIMIT,
    }
}

/// Rewrites an array operation. An outer product becomes an `each`, and a wide product gets its operands and its results
/// in memory. Anything else is expanded.
pub(super) fn rewrite(b: &Builder, routines: &dyn Routines, stmt: &ArrayStmt) {
    let in_memory = || stmt.operands.iter().map(|operand| in_memory(b, operand)).collect::<Vec<_>>();
    match (stmt.op, &stmt.destination) {
        _ if !is_wide(stmt) => expand(b, routines, stmt, &mut |temp, value| define(b, temp, value)),
        (ArrayOp::OuterProduct, &Destination::Array(array)) => {
            let factors = in_memory();
            let product = |index| {
                let (row, column) = div_rem(b, index, factors[1].len() as u32);
                b.mul(element(b, &factors[0], row), element(b, &factors[1], column))
            };
            b.each((factors[0].len() * factors[1].len()) as u32, product, |_| array.into(), 0);
        }
        (
            ArrayOp::MatrixProduct(_) | ArrayOp::TransposedProduct(_) | ArrayOp::AddOuterProduct,
            &Destination::Array(array),
        ) => {
            b.array_op_into(stmt.op, in_memory(), array);
        }
        (ArrayOp::MatrixProduct(_) | ArrayOp::TransposedProduct(_), Destination::Temps(temps)) => {
            let sums = b.array("sums", temps[0].ty, temps.len() as u32);
            b.array_op_into(stmt.op, in_memory(), sums);
            (0u32..)
                .zip(temps)
                .for_each(|(at, &temp)| b.emit(Stmt::Let(temp, Expr::Load(sums.into(), at.into()))));
        }
        (ArrayOp::Reduce(reduction @ (Reduction::Any | Reduction::All)), Destination::Temps(temps)) => {
            let wanted = reduction == Reduction::Any;
            define(b, temps[0], b.select(find(b, &in_memory()[0], wanted), wanted, !wanted));
        }
        _ => expand(b, routines, stmt, &mut |temp, value| define(b, temp, value)),
    }
}

fn expand(b: &Builder, routines: &dyn Routines, stmt: &ArrayStmt, give: &mut dyn FnMut(Temp, Value)) {
    match &stmt.destination {
        Destination::Array(array) => _ = routines.array(b, stmt.op, &stmt.operands, Some(*array)),
        Destination::Temps(temps) => {
            let results = routines.array(b, stmt.op, &stmt.operands, None);
            temps.iter().zip(results).for_each(|(&temp, result)| give(temp, result));
        }
    }
}

/// Whether some of the bools have this value. Unlike a fold, the search can be spread.
fn find(b: &Builder, truths: &Elements, wanted: bool) -> Value {
    let found = b.array("found", Type::Bool, 1);
    b.store(found, 0, false);
    b.for_rounds(truths.len() as u32, Rounds::Spread(1), |index| {
        let truth = element(b, truths, index);
        b.when(if wanted { truth } else { b.not(truth) }, || b.store(found, 0, true));
    });
    b.load(found, Type::Bool, 0)
}

/// Expands the array operations in the body of an `each`, and takes its draws out if they can all be made beforehand.
///
/// It gives nothing if the rounds still depend on each other, and then it has written them as a loop.
pub(super) fn make_independent(
    b: &Builder,
    source: &Program,
    routines: &dyn Routines,
    each: &Each,
) -> Option<Each> {
    let draws: Vec<_> = (each.body.iter())
        .filter_map(|stmt| match *stmt {
            Stmt::Let(_, Expr::Draw(stream, distribution)) => Some((source.stream(stream), distribution)),
            _ => None,
        })
        .collect();
    let drawn = match draws[..] {
        [(stream, distribution)] => routines.draw_ahead(b, stream, distribution, each.len),
        _ => None,
    };
    let mut copier = Copier::new(b);
    let (body, ()) = b.block(|| {
        copier.block(&each.body, &mut |copier, stmt| match (stmt, &drawn) {
            (&Stmt::Let(temp, draw @ Expr::Draw(..)), Some(drawn)) => {
                let Expr::Draw(stream, distribution) = draw.map_operands(|value| copier.value(value)) else {
                    return false;
                };
                let raw = element(b, drawn, each.index.into());
                copier.stand_for(temp, routines.finish_draw(b, source.stream(stream), distribution, raw));
                true
            }
            (Stmt::Array(inner), _) => {
                let mut inner = (**inner).clone();
                inner
                    .operands
                    .iter_mut()
                    .flat_map(Elements::values_mut)
                    .for_each(|value| *value = copier.value(*value));
                expand(b, routines, &inner, &mut |temp, value| copier.stand_for(temp, value));
                true
            }
            _ => false,
        });
    });
    let mut is_independent = true;
    walk(&body, |stmt| {
        is_independent &= !matches!(stmt, Stmt::Store(..) | Stmt::Each(_) | Stmt::Let(_, Expr::Draw(..)))
    });
    let each = Each { body, value: copier.value(each.value), ..*each };
    if !is_independent {
        b.emit(each.into_loop(b, Rounds::InTurn));
        return None;
    }
    Some(each)
}

/// The same elements as a slice of memory.
fn in_memory(b: &Builder, elements: &Elements) -> Elements {
    let (ty, len) = (elements.ty(), elements.len());
    let spare = || b.array("spilled", ty, len as u32).into();
    match elements {
        Elements::Slice { .. } => elements.clone(),
        Elements::Splat(value, _) => b.each(len as u32, |_| *value, |_| spare(), 0),
        Elements::List(values) => {
            let memory = spare();
            values.iter().enumerate().for_each(|(index, &value)| b.store(memory, index, value));
            Elements::Slice { memory, ty, offset: 0u32.into(), len }
        }
    }
}

/// An element of a slice.
fn element(b: &Builder, slice: &Elements, index: Value) -> Value {
    let Elements::Slice { memory, ty, offset, .. } = *slice else {
        unreachable!("the elements are in memory")
    };
    b.load(memory, ty, b.add(index, offset))
}

/// Like the builder's own, but the remainder of a division by 1 is a constant.
pub(super) fn div_rem(b: &Builder, index: Value, divisor: u32) -> (Value, Value) {
    if divisor == 1 { (index, 0u32.into()) } else { b.div_rem(index, divisor) }
}
