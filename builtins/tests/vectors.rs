//! Vectors, places and matrices, unrolled and looped, against plain Rust and to the last bit.

mod common;

use common::Form;
use psyforge_builtins::{Matrix, Place, UNROLL_LIMIT, Vector};
use psyforge_ir::{Access, Builder, Program, Stmt, Storage, Type, Value};

const LENGTHS: [usize; 6] = [1, 3, UNROLL_LIMIT, UNROLL_LIMIT + 1, UNROLL_LIMIT + 2, 40];

/// Irregular numbers, so that summing in another order changes the bits.
fn numbers(len: usize, seed: usize) -> Vec<f64> {
    (0..len).map(|i| ((i * i + 7 * seed) as f64).sin() * 3.0).collect()
}

/// Checks what `build` makes of the inputs, given as scalars and as views, before and after it is expanded.
fn check(inputs: &[&[f64]], expected: &[f64], build: impl Fn(&Builder, &[Vector]) -> Vector) -> Program {
    let ways =
        [(true, Form::Written), (false, Form::Written), (true, Form::Expanded), (false, Form::Expanded)];
    let [.., from_views] = ways.map(|(as_scalars, form)| {
        let b = Builder::new("vectors");
        let (input, output) = (b.buffer("input", Access::Read, 0), b.buffer("output", Access::Write, 0));
        let mut offset = 0;
        let vectors = inputs.iter().map(|numbers| {
            let view = Vector::view(input, Type::F64, Value::from(offset), numbers.len());
            offset += numbers.len() as u32;
            if as_scalars { Vector::from_values(view.values(&b)) } else { view }
        });
        let result = build(&b, &vectors.collect::<Vec<_>>());
        assert_eq!(result.len(), expected.len());
        result.store_to(&b, output, 0u32.into());
        let results = Storage::zeroed(8 * expected.len());
        let program = common::run(b, form, 1, &[&Storage::from_f64s(Type::F64, &inputs.concat()), &results]);
        assert_eq!(results.to_f64s(Type::F64), expected);
        program
    });
    from_views
}

fn doubles(b: &Builder, values: &[Value]) -> Vector {
    Vector::from_values(values.iter().map(|&value| b.convert(value, Type::F64)).collect())
}

fn dot(x: &[f64], y: impl Iterator<Item = f64>) -> f64 {
    x.iter().zip(y).fold(0.0, |sum, (x, y)| x.mul_add(y, sum))
}

fn matrix(rows: usize, columns: usize, elements: &Vector) -> Matrix {
    Matrix { rows, columns, elements: elements.clone() }
}

#[test]
fn reductions_take_the_elements_in_order() {
    for len in LENGTHS {
        let (x, y) = (numbers(len, 1), numbers(len, 2));
        let [max, min] = [f64::max, f64::min].map(|pick| x.iter().copied().reduce(pick).unwrap());
        let halving = x.iter().fold(1.0, |total, x| total * 0.5 + x);
        let expected = [x.iter().sum(), x.iter().product(), max, min, dot(&x, y.iter().copied()), halving];
        check(&[&x, &y], &expected, |b, v| {
            let halving = v[0].fold(b, Value::number(Type::F64, 1.0), |total, x| b.add(b.mul(total, 0.5), x));
            doubles(b, &[v[0].sum(b), v[0].product(b), v[0].max(b), v[0].min(b), v[0].dot(b, &v[1]), halving])
        });
    }
}

#[test]
fn an_interleaved_sum_adds_in_the_order_of_numpy() {
    // np.sum([2.0**53] + [1.0] * (len - 1)) - 2.0**53. Added one by one, every 1 would be lost.
    for (len, kept) in [(7, 0.0), (9, 8.0), (21, 16.0), (128, 112.0)] {
        let x: Vec<f64> = [2f64.powi(53)].into_iter().chain(vec![1.0; len - 1]).collect();
        check(&[&x], &[x[0] + kept], |b, v| Vector::scalar(v[0].interleaved_sum(b)));
    }
}

#[test]
fn operations_on_constants_are_folded() {
    let b = Builder::new("constants");
    let constants =
        |numbers: &[f64]| Vector::from_values(numbers.iter().map(|&x| Value::number(Type::F64, x)).collect());
    let product = matrix(2, 2, &constants(&[1.0, 2.0, 3.0, 4.0])).vxm(&b, &constants(&[10.0, 1.0]));
    assert_eq!(product.values(&b), constants(&[13.0, 24.0]).values(&b));
    assert_eq!((product.argmax(&b), product.sum(&b)), (1u32.into(), Value::number(Type::F64, 37.0)));
    assert_eq!(b.finish().body, []);
}

#[test]
fn only_independent_elements_make_an_each() {
    let b = Builder::new("elements");
    let (place, total) = (Place::new(&b, "place", Type::I32, 40), b.var("total", Type::I32));
    let kind = |write: &dyn Fn()| match b.block(write).0[..] {
        [Stmt::Each(_)] => "each",
        [Stmt::For { .. }] => "for",
        _ => "other",
    };
    assert_eq!(kind(&|| _ = place.view(&b).map(&b, |x| b.add(x, b.get(total)))), "each");
    assert_eq!(
        kind(&|| _ = place.view(&b).map(&b, |x| {
            b.set(total, x);
            x
        })),
        "for"
    );
    assert_eq!(kind(&|| place.write_at(&b, 1u32.into(), &place.view_at(&b, 0u32.into(), 39))), "for");
}

#[test]
fn searches_find_the_first_of_equals() {
    for len in LENGTHS {
        let x: Vec<f64> = numbers(len, 5).iter().map(|x| x.round()).collect();
        let first = |pick| x.iter().position(|&y| Some(y) == x.iter().copied().reduce(pick)).unwrap() as f64;
        let (any, all) = (x.iter().any(|&x| x > 0.0), x.iter().all(|&x| x < 3.0));
        check(
            &[&x],
            &[first(f64::max as fn(f64, f64) -> f64), first(f64::min), any.into(), all.into()],
            |b, v| {
                let (positive, small) = (v[0].map(b, |x| b.gt(x, 0.0)), v[0].map(b, |x| b.lt(x, 3.0)));
                doubles(b, &[v[0].argmax(b), v[0].argmin(b), positive.any(b), small.all(b)])
            },
        );
    }
}

#[test]
fn zip_broadcasts_and_concat_joins() {
    for len in LENGTHS {
        let (x, y) = (numbers(len, 1), numbers(len, 2));
        let differences = x.iter().zip(&y).map(|(x, y)| 2.0 - (x - y));
        let expected: Vec<f64> = differences.chain(y[len / 2..].iter().copied()).chain([2.0; 2]).collect();
        check(&[&x, &y, &[2.0]], &expected, |b, v| {
            let differences = v[2].zip(b, &v[0].zip(b, &v[1], |x, y| b.sub(x, y)), |x, y| b.sub(x, y));
            let twos = Vector::splat(v[2].element(b, 99), 2);
            Vector::concat(b, &[differences, v[1].slice(b, len / 2, len - len / 2), twos])
        });
    }
}

#[test]
fn generate_runs_its_effects_once_each_and_in_order() {
    for len in LENGTHS {
        let expected: Vec<f64> = (0..len).map(|i| (i * (i + 1) / 2) as f64).collect();
        check(&[], &expected, |b, _| {
            let total = b.local("total", 0u32);
            Vector::generate(b, len, |index| {
                b.update(total, |total| b.add(total, index));
                b.convert(b.get(total), Type::F64)
            })
        });
    }
}

#[test]
fn a_snapshot_of_a_place_survives_writes() {
    for len in LENGTHS {
        let x = numbers(len, 1);
        let mut changed = vec![7.0; len];
        changed[len / 2] = x[len / 2];
        changed[len - 1] = x[0];
        check(&[&x, &[7.0]], &[x.clone(), changed].concat(), |b, v| {
            let place = Place::new(b, "place", Type::F64, len);
            place.write(b, &v[0]);
            let (middle, snapshot) = (b.add(b.item(), len / 2), place.read(b));
            let kept = place.element(b, middle);
            place.write(b, &v[1]);
            place.set_element(b, middle, kept);
            place.set_element(b, len + 5, snapshot.element(b, b.item()));
            Vector::concat(b, &[snapshot, place.view(b)])
        });
    }
}

#[test]
fn matrix_products_match_plain_loops() {
    for (rows, columns) in LENGTHS.into_iter().flat_map(|rows| LENGTHS.map(|columns| (rows, columns))) {
        let (weights, x, y) = (numbers(rows * columns, 1), numbers(rows, 2), numbers(columns, 3));
        let forward = (0..columns).map(|j| dot(&x, weights.iter().copied().skip(j).step_by(columns)));
        let backward = weights.chunks(columns).map(|row| dot(&y, row.iter().copied()));
        check(&[&weights, &x, &y], &forward.chain(backward).collect::<Vec<_>>(), |b, v| {
            let weights = matrix(rows, columns, &v[0]);
            Vector::concat(b, &[weights.vxm(b, &v[1]), weights.vxm_transposed(b, &v[2])])
        });

        let outer = x.iter().flat_map(|x| y.iter().map(move |y| x * y));
        let expected: Vec<f64> = outer.zip(&weights).map(|(o, w)| (w + o * 0.1) * w - o).collect();
        check(&[&weights, &x, &y], &expected, |b, v| {
            let (weights, outer) = (matrix(rows, columns, &v[0]), Matrix::outer(b, &v[1], &v[2]));
            let step = outer.scale(b, Value::number(Type::F64, 0.1));
            weights.add(b, &step).hadamard(b, &weights).sub(b, &outer).elements
        });
    }
}

#[test]
fn code_does_not_grow_with_width() {
    let [narrow, wide] = [20, 200].map(|len| {
        let program = check(&[&vec![1.0; len * len], &vec![1.0; len]], &[(len * len) as f64], |b, v| {
            Vector::scalar(matrix(len, len, &v[0]).vxm(b, &v[1]).map(b, |x| b.abs(x)).sum(b))
        });
        program.to_string().lines().count()
    });
    assert_eq!(narrow, wide);
}
