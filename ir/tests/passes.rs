//! What the passes do to a program's shape. The device tests check that they keep its results.

use psyforge_ir::passes::{
    Control, Liveness, flatten, frame_bytes, outline_maps, serialise_maps, share_map_work, simplify, size,
};
use psyforge_ir::{
    Access, BinaryOp, Buffer, Builder, Const, Expr, Interpreter, Memory, Program, Stmt, Storage, Type,
    Uniformity, Value, verify,
};

fn program(write: impl FnOnce(&Builder, Buffer, Buffer)) -> Program {
    let b = Builder::new("test");
    write(&b, b.buffer("input", Access::Read, 0), b.buffer("out", Access::Write, 0));
    b.finish()
}

fn simplified(write: impl FnOnce(&Builder, Buffer, Buffer)) -> Program {
    let simple = simplify(&program(write));
    verify(&simple).unwrap();
    simple
}

fn find(program: &Program, test: impl Fn(&Stmt) -> bool) -> Vec<&Stmt> {
    let mut found = Vec::new();
    for outer in &program.body {
        outer.walk(&mut |stmt| found.extend(test(stmt).then_some(stmt)));
    }
    found
}

#[test]
fn a_bool_that_became_a_number_is_tested_as_it_was() {
    let casts_left = |compared_with: f64| {
        let simple = simplified(|b, _, out| {
            let number = b.convert(b.lt(b.item(), 3), Type::F64);
            b.when(b.ne(number, compared_with), || b.store(out, b.item(), 1u32));
        });
        find(&simple, |stmt| matches!(stmt, Stmt::Let(_, Expr::Cast(..)))).len()
    };
    assert_eq!([0.0, 1.0].map(casts_left), [0, 1]);
}

#[test]
fn a_known_phase_folds_through_calls_and_nested_branches() {
    let simple = simplified(|b, input, out| {
        let (phase, x) = (b.var("phase", Type::I32), b.local("x", b.item()));
        let step = b.function("step", || {
            b.when(b.eq(b.get(phase), 0), || b.update(x, |x| b.load(input, Type::I32, x)));
            b.update(phase, |phase| b.add(phase, 1));
            b.update(x, |x| b.mul(x, 3));
        });
        let go_on = || b.lt(b.get(x), 1000);
        b.repeat_long(|| {
            b.set(phase, 0);
            b.call(step);
            b.when(go_on(), || {
                b.call(step);
                b.when(go_on(), || b.call(step));
            });
            go_on()
        });
        b.store(out, 0, b.get(x));
    });
    assert_eq!(find(&simple, |stmt| matches!(stmt, Stmt::Let(_, Expr::Load(..)))).len(), 1);
    assert_eq!(find(&simple, |stmt| matches!(stmt, Stmt::If { .. })).len(), 2);
    assert_eq!((simple.vars.len(), simple.functions.len()), (1, 0));
}

#[test]
fn a_value_is_known_across_a_loop_that_cannot_change_it() {
    let simple = simplified(|b, _, out| {
        let (kept, reset) = (b.local("kept", 5u32), b.local("reset", 2u32));
        b.for_each(9, |i| {
            b.store(out, i, b.add(b.get(kept), b.get(reset)));
            b.set(reset, 2);
        });
    });
    assert_eq!(
        find(&simple, |stmt| matches!(stmt, Stmt::Store(.., value) if *value == 7u32.into())).len(),
        1
    );
}

#[test]
fn only_read_only_loads_are_shared() {
    let simple = simplified(|b, input, out| {
        for _ in 0..2 {
            b.store(out, 0, b.add(b.load(input, Type::I32, b.item()), b.load(out, Type::I32, 0)));
        }
    });
    let loads = |buffer| {
        find(&simple, |stmt| matches!(stmt, Stmt::Let(_, Expr::Load(Memory::Buffer(b), _)) if b.0 == buffer))
            .len()
    };
    assert_eq!((loads(0), loads(1)), (1, 2));
}

#[test]
fn state_that_only_feeds_itself_goes_and_a_long_loop_stays() {
    let simple = simplified(|b, input, _| {
        let (count, history) = (b.local("count", 0u32), b.array("history", Type::I32, 100));
        b.repeat_long(|| {
            b.store(history, b.get(count), b.load(history, Type::I32, 0));
            b.update(count, |count| b.add(count, b.load(history, Type::I32, 1)));
            b.eq(b.load(input, Type::I32, 0), 0)
        });
    });
    assert_eq!((simple.vars.len(), simple.arrays.len(), size(&simple.body)), (0, 0, 3));
}

#[test]
fn only_an_assignment_that_waiting_lanes_would_see_needs_a_mask() {
    let program = program(|b, _, out| {
        let (kept, scratch) = (b.local("kept", 0u32), b.var("scratch", Type::I32));
        b.when(b.eq(b.item(), 0), || {
            b.set(scratch, 1);
            b.set(kept, b.get(scratch));
        });
        b.store(out, b.item(), b.get(kept));
    });
    let liveness = Liveness::of(&program);
    let sets = find(&program, |stmt| matches!(stmt, Stmt::Set(..)));
    assert_eq!(
        sets.into_iter().map(|set| liveness.needs_mask(set)).collect::<Vec<_>>(),
        [false, false, true]
    );
}

/// A map whose body reads a large array, and whose work on `input` is the same for every evaluation.
fn map_over_a_table() -> Program {
    simplified(|b, input, out| {
        let table = b.array("table", Type::F32, 624);
        b.for_each(624, |i| b.store(table, i, b.load(input, Type::F32, i)));
        let scale = b.load(input, Type::F32, b.item());
        let body =
            |index| vec![b.mul(b.div(1.0, scale), b.load(table, Type::F32, b.convert(index, Type::I32)))];
        b.map(1 << 40, body, |_, seen| b.store(out, 0, seen[0]));
    })
}

#[test]
fn a_map_copies_no_array_that_it_only_reads() {
    assert_eq!(frame_bytes(&serialise_maps(map_over_a_table())), 4 * 624);
    assert_eq!(frame_bytes(&simplify(&outline_maps(map_over_a_table()).children[0].0)), 0);
}

#[test]
fn work_on_the_snapshot_alone_is_uniform() {
    let child = simplify(&outline_maps(map_over_a_table()).children[0].0);
    let divisions = find(&child, |stmt| matches!(stmt, Stmt::Let(_, Expr::Binary(BinaryOp::Div, ..))));
    assert!(
        matches!(divisions[..], [Stmt::Let(temp, _)] if Uniformity::of(&child).is_uniform((*temp).into()))
    );
}

#[test]
fn a_map_keeps_only_the_work_that_its_index_reaches() {
    let is_division = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Expr::Binary(BinaryOp::Div, ..)));
    let is_product = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Expr::Binary(BinaryOp::Mul, ..)));
    let shared = share_map_work(map_over_a_table());
    verify(&shared).unwrap();
    let child = simplify(&outline_maps(simplify(&shared)).children[0].0);
    assert_eq!(find(&shared, is_division).len(), 1);
    assert_eq!(find(&child, is_division).len(), 0);
    assert!(!find(&child, is_product).is_empty());
}

#[test]
fn work_on_one_axis_of_a_grid_is_done_once_for_each_position() {
    let grid = simplified(|b, _, out| {
        let evaluate = |index| {
            let (row, column) = b.div_rem(b.convert(index, Type::I32), 5);
            let root = |number| b.unary(psyforge_ir::UnaryOp::Sqrt, number);
            let of_column = root(root(root(b.convert(b.add(column, b.item()), Type::F64))));
            vec![root(b.add(of_column, b.convert(row, Type::F64)))]
        };
        b.map(100, evaluate, |index, values| b.store(out, b.convert(index, Type::I32), values[0]));
    });
    let shared = simplify(&share_map_work(grid));
    verify(&shared).unwrap();
    let child = simplify(&outline_maps(shared.clone()).children[0].0);
    let is_root = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Expr::Unary(psyforge_ir::UnaryOp::Sqrt, _)));
    assert_eq!(find(&child, is_root).len(), 1);

    let [input, out] = [8, 800].map(Storage::zeroed);
    Interpreter::new(&shared).run_items(3..4, &[&input, &out]);
    let expected = |index: u32| (f64::from(index % 5 + 3).sqrt().sqrt().sqrt() + f64::from(index / 5)).sqrt();
    assert_eq!(out.to_f64s(Type::F64), (0..100).map(expected).collect::<Vec<_>>());
}

#[test]
fn a_parameter_stays_uniform_and_out_of_the_frame_across_a_long_loop() {
    let simple = simplified(|b, input, out| {
        let key = b.mul_high(b.load(input, Type::I64, 0), 99);
        let x = b.local("x", b.item());
        b.repeat_long(|| {
            b.update(x, |x| b.add(x, b.convert(key, Type::I32)));
            b.lt(b.get(x), 1000)
        });
        b.store(out, 0, key);
    });
    let flat = flatten(simple, 8).program;
    let uniformity = Uniformity::of(&flat);
    let keys = find(&flat, |stmt| matches!(stmt, Stmt::Let(_, Expr::Binary(BinaryOp::MulHigh, ..))));
    assert_eq!(keys.len(), 2);
    assert!(
        keys.iter().all(|key| matches!(key, Stmt::Let(temp, _) if uniformity.is_uniform(Value::Temp(*temp))))
    );
    assert!(flat.arrays.iter().all(|array| array.ty != Type::I64));
}

#[test]
fn a_lane_program_pauses_when_its_budget_is_spent() {
    let simple = simplified(|b, _, out| {
        let n = b.local("n", 0u32);
        b.repeat_long(|| {
            b.update(n, |n| b.add(n, 1));
            b.store(out, b.item(), b.get(n));
            b.lt(b.get(n), 10)
        });
    });
    let flat = flatten(simple, 1);
    let [input, out, control] = [8, 8, flat.control_bytes()].map(Storage::zeroed);
    let mut interpreter = Interpreter::new(&flat.program);
    let mut slice = |order: Control| {
        for (at, &word) in order.encode().as_chunks().0.iter().enumerate() {
            control.set(at, Const::from_bits(Type::I32, u32::from_le_bytes(word).into()));
        }
        interpreter.run_items(0..1, &[&input, &out, &control, &control]);
        let after = Control::decode(std::array::from_fn(|at| {
            control.get(Type::I32, at / 4).bits().to_le_bytes()[at % 4]
        }));
        (out.to_f64s(Type::I32), after.busy)
    };
    let order = Control { end: 2, budget: 1, drain: true, ..Control::default() };
    assert_eq!(slice(order), (vec![1.0, 0.0], 1));
    assert_eq!(slice(Control { next: 1, ..order }), (vec![2.0, 0.0], 1));
    assert_eq!(slice(Control { next: 1, budget: 10_000, ..order }), (vec![10.0, 10.0], 0));
}

#[test]
fn many_short_loops_make_a_program_large() {
    let is_divided = |loops: u32| {
        let b = psyforge_ir::Builder::new("loops");
        let out = b.buffer("out", psyforge_ir::Access::Write, 0);
        (0..loops).for_each(|number| b.for_each(30, |index| b.store(out, index, number)));
        flatten(b.finish(), 1).is_divided
    };
    assert_eq!([100, 500].map(is_divided), [false, true]);
}
