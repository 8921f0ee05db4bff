//! The fast stream against its definition in `docs/reference/randomness.md`, written again in plain Rust.

mod common;

use std::f64::consts::PI;

use common::Form;
use psyforge_builtins::random::{Coordinates, Distribution, FastStream, mix_key, philox4x32};
use psyforge_builtins::{Maths, Place, Vector};
use psyforge_ir::{Access, Builder, Storage, Type, Value};

const KEY: [u32; 2] = [0x1234_5678, 42];
const POINT: u32 = 5;
const TRIAL: u32 = 9;

fn plain_philox(mut key: [u32; 2], mut words: [u32; 4]) -> [u32; 4] {
    for _ in 0..10 {
        let (first, second) = (u64::from(words[0]) * 0xD251_1F53, u64::from(words[2]) * 0xCD9E_8D57);
        let high = |product: u64| (product >> 32) as u32;
        words =
            [high(second) ^ words[1] ^ key[0], second as u32, high(first) ^ words[3] ^ key[1], first as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    words
}

fn block(estimate: usize, index: u32) -> [u32; 4] {
    plain_philox(KEY, [POINT, estimate as u32, TRIAL, index])
}

fn plain_normals(words: [u32; 4]) -> Vec<f64> {
    let pair = |words: &[u32]| {
        let u = ((words[0] >> 1) as f32 + 0.5) / 2f32.powi(31);
        let half_turns = f64::from((words[1] << 1) as i32) / 2f64.powi(32) + f64::from(words[1] >> 31);
        let radius = (-2.0 * f64::from(u).ln()).sqrt();
        // Taking off the whole half turn keeps the reference's own rounding small.
        let (sign, angle) = if half_turns >= 0.5 { (-1.0, half_turns - 1.0) } else { (1.0, half_turns) };
        [sign * radius * (PI * angle).cos(), sign * radius * (PI * angle).sin()]
    };
    words.chunks(2).flat_map(pair).collect()
}

/// What `draws` returns for each estimate, just after a restart.
fn sample(
    maths: (Type, bool),
    estimates: usize,
    draws: impl Fn(Maths, &FastStream) -> Vec<Value>,
) -> Vec<Vec<f64>> {
    sample_in(Form::Expanded, maths, estimates, draws)
}

fn sample_in(
    form: Form,
    (real, native): (Type, bool),
    estimates: usize,
    draws: impl Fn(Maths, &FastStream) -> Vec<Value>,
) -> Vec<Vec<f64>> {
    let b = Builder::new("fast");
    let m = Maths::new(&b, real, native);
    let output = b.buffer("output", Access::Write, 0);
    let place = |words: &[Value]| {
        let place = Place::new(&b, "coordinate", Type::I32, words.len());
        place.write(&b, &Vector::from_values(words.into()));
        place
    };
    let [point, estimate, trial] = [POINT.into(), b.item(), TRIAL.into()].map(|word| place(&[word]));
    let stream = FastStream::new(
        m,
        "noise",
        Coordinates { key: place(&KEY.map(Value::from)), point, estimate, trial },
    );
    stream.restart(&b);
    let row = Vector::from_values(draws(m, &stream).iter().map(|&x| b.convert(x, Type::F64)).collect());
    row.store_to(&b, output, b.mul(b.item(), row.len()));
    let results = Storage::zeroed(8 * estimates * row.len());
    common::run(b, form, estimates, &[&results]);
    results.to_f64s(Type::F64).chunks(row.len()).map(<[f64]>::to_vec).collect()
}

/// Checks that the mean of `terms` is within five standard errors of `expected`.
fn assert_mean(terms: impl Iterator<Item = f64>, expected: f64) {
    let terms: Vec<f64> = terms.collect();
    let count = terms.len() as f64;
    let mean = terms.iter().sum::<f64>() / count;
    let error = terms.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / count;
    assert!((mean - expected).abs() <= 5.0 * error, "{mean} is not {expected} ± {error}");
}

#[test]
fn philox_gives_the_known_answers_of_random123() {
    let b = Builder::new("philox");
    let answers = [
        ([0; 2], [0; 4], [0x6627_E8D5, 0xE169_C58D, 0xBC57_AC4C, 0x9B00_DBD8]),
        ([u32::MAX; 2], [u32::MAX; 4], [0x408F_276D, 0x41C8_3B0E, 0xA20B_C7C6, 0x6D54_51FD]),
        (
            [0xA409_3822, 0x299F_31D0],
            [0x243F_6A88, 0x85A3_08D3, 0x1319_8A2E, 0x0370_7344],
            [0xD16C_FE09, 0x94FD_CCEB, 0x5001_E420, 0x2412_6EA1u32],
        ),
    ];
    for (key, counter, expected) in answers {
        assert_eq!(philox4x32(&b, key.map(Value::from), counter.map(Value::from)), expected.map(Value::from));
    }
    let derived = plain_philox(KEY, [7, 8, u32::MAX, u32::MAX]).map(Value::from);
    assert_eq!(mix_key(&b, KEY.map(Value::from), [7u32, 8].map(Value::from)), derived[..2]);
}

#[test]
fn normals_follow_the_definition_in_every_precision() {
    let single = f64::from(f32::EPSILON);
    for (maths, epsilon) in
        [((Type::F32, false), single), ((Type::F32, true), single), ((Type::F64, false), f64::EPSILON)]
    {
        let rows = sample(maths, 25_000, |m, stream| {
            (0..8).map(|_| stream.draw(&m, Distribution::Normal)).collect()
        });
        let mut worst = 0.0f64;
        for (estimate, row) in rows.iter().enumerate() {
            let expected = [0, 1].map(|index| plain_normals(block(estimate, index))).concat();
            for (found, expected) in row.chunks(2).zip(expected.chunks(2)) {
                let distance = (found[0] - expected[0]).hypot(found[1] - expected[1]);
                let error = distance / (epsilon * expected[0].hypot(expected[1]));
                assert!(error <= 4.0, "{found:?} is not {expected:?} with {maths:?}");
                worst = worst.max(error);
            }
        }
        println!("{maths:?}: {worst:.2} epsilon of the radius");
    }
}

#[test]
fn normals_have_the_right_moments_and_are_uncorrelated() {
    let rows = sample((Type::F32, false), 50_000, |m, stream| {
        (0..5).map(|_| stream.draw(&m, Distribution::Normal)).collect()
    });
    for (power, moment) in [(1, 0.0), (2, 1.0), (3, 0.0), (4, 3.0), (6, 15.0)] {
        assert_mean(rows.iter().flatten().map(|x| x.powi(power)), moment);
    }
    for (i, j) in (0..5).flat_map(|i| (0..i).map(move |j| (i, j))) {
        assert_mean(rows.iter().map(|row| row[i] * row[j]), 0.0);
        assert_mean(rows.iter().map(|row| (row[i] * row[j]).powi(2)), 1.0);
    }
}

#[test]
fn the_queues_share_blocks_and_align_empties_them() {
    for (real, bits) in [(Type::F32, 24), (Type::F64, 31)] {
        let rows = sample((real, false), 100, |m, stream| {
            let mut draws = vec![
                stream.draw(&m, Distribution::Uniform),
                stream.draw(&m, Distribution::Normal),
                stream.draw(&m, Distribution::Below { bound: 1000u32.into() }),
            ];
            draws.extend([
                stream.binomial(m, 1u32.into(), m.number(0.25)),
                stream.draw(&m, Distribution::Normal),
            ]);
            stream.align(&m);
            draws.extend([
                stream.draw(&m, Distribution::Normal),
                stream.draw(&m, Distribution::Uniform),
                stream.blocks_used(&m),
            ]);
            stream.restart(&m);
            draws.push(stream.draw(&m, Distribution::Uniform));
            draws
        });
        let uniform = |word: u32| f64::from(word >> (32 - bits)) / 2f64.powi(bits);
        for (estimate, row) in rows.iter().enumerate() {
            let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| block(estimate, index));
            let below = (f64::from(first[1]) * 1000.0 / 2f64.powi(32)).floor();
            let success = f64::from(uniform(first[2]) < 0.25);
            let exact = [uniform(first[0]), below, success, uniform(fourth[0]), 4.0, uniform(first[0])];
            assert_eq!([0, 2, 3, 6, 7, 8].map(|i| row[i]), exact);
            let normals = [plain_normals(second)[0], plain_normals(second)[1], plain_normals(third)[0]];
            assert!([1, 4, 5].iter().zip(normals).all(|(&i, normal)| (row[i] - normal).abs() < 1e-5));
        }
    }
}

#[test]
fn binomials_have_the_right_mean_and_variance() {
    for (n, p) in [(0u32, 0.5), (1, 0.25), (12, 0.75), (400, 0.375), (1_000_000, 0.875)] {
        let rows =
            sample((Type::F32, false), 10_000, |m, stream| vec![stream.binomial(m, n.into(), m.number(p))]);
        let mean = f64::from(n) * p;
        assert_mean(rows.iter().map(|row| row[0]), mean);
        assert_mean(rows.iter().map(|row| (row[0] - mean).powi(2)), mean * (1.0 - p));
    }
}

#[test]
fn continuous_distributions_have_the_right_mean_and_variance() {
    for real in [Type::F32, Type::F64] {
        let number = |x| Value::number(real, x);
        let gammas =
            [0.3, 1.0, 6.0].map(|shape| (Distribution::Gamma { shape: number(shape) }, shape, shape));
        let others = [
            (Distribution::Exponential, 1.0, 1.0),
            (Distribution::NormalByInversion, 0.0, 1.0),
            (Distribution::Wald { mean: number(2.0), scale: number(5.0) }, 2.0, 1.6),
        ];
        for (distribution, mean, variance) in gammas.into_iter().chain(others) {
            let rows = sample((real, false), 10_000, |m, stream| vec![stream.draw(&m, distribution)]);
            assert_mean(rows.iter().map(|row| row[0]), mean);
            assert_mean(rows.iter().map(|row| (row[0] - mean).powi(2)), variance);
        }
    }
}

#[test]
fn the_routines_draw_what_the_interpreter_means() {
    for (real, tolerance) in [(Type::F32, 1e-4), (Type::F64, 1e-12)] {
        let [meant, found] = [Form::Written, Form::Expanded].map(|form| {
            sample_in(form, (real, false), 200, |m, stream| {
                common::distributions(real)
                    .into_iter()
                    .map(|distribution| stream.draw(&m, distribution))
                    .collect()
            })
        });
        for (found, meant) in found.concat().into_iter().zip(meant.concat()) {
            assert!((found - meant).abs() <= tolerance * meant.abs().max(1.0), "{found} is not {meant}");
        }
    }
}
