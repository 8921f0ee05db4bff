//! The elementary functions against Rust's, in ulps. `--nocapture` shows the worst errors.

mod common;

use std::f64::consts::FRAC_PI_2;

use common::Form;
use psyforge_builtins::Maths;
use psyforge_ir::{Access, Builder, Const, Diffusion, Expr, Interpreter, MathsOp, Storage, Type, Value};

const PRECISIONS: [Type; 2] = [Type::F32, Type::F64];
const SAMPLES: usize = 40_000;

type Routine = fn(&Maths, Value) -> Value;
type Reference = fn(f64) -> f64;

fn rounded(ty: Type, x: f64) -> f64 {
    Const::from_f64(ty, x).to_f64()
}

/// Applies `f` to each pair of arguments, which the program sees only at run time.
fn evaluate(
    ty: Type,
    native: bool,
    pairs: &[[f64; 2]],
    f: impl Fn(&Maths, Value, Value) -> Value,
) -> Vec<f64> {
    evaluate_in(Form::Expanded, (ty, native), pairs, f)
}

fn evaluate_in(
    form: Form,
    (ty, native): (Type, bool),
    pairs: &[[f64; 2]],
    f: impl Fn(&Maths, Value, Value) -> Value,
) -> Vec<f64> {
    let b = Builder::new("maths");
    let (input, output) = (b.buffer("input", Access::Read, 0), b.buffer("output", Access::Write, 0));
    let [x, y] = [0, 1].map(|i| b.load(input, ty, b.add(b.mul(b.item(), 2), i)));
    b.store(output, b.item(), b.convert(f(&Maths::new(&b, ty, native), x, y), Type::F64));
    let results = Storage::zeroed(8 * pairs.len());
    common::run(b, form, pairs.len(), &[&Storage::from_f64s(ty, pairs.as_flattened()), &results]);
    results.to_f64s(Type::F64)
}

/// Infinite unless NaNs, signs, infinities and exact zeros agree.
fn ulps(ty: Type, found: f64, expected: f64) -> f64 {
    let nearest = rounded(ty, expected);
    if expected.is_nan() || found.is_nan() || nearest.is_infinite() || expected == 0.0 {
        let same = found.to_bits() == nearest.to_bits() || found.is_nan() && expected.is_nan();
        return if same { 0.0 } else { f64::INFINITY };
    }
    let ulp = match ty {
        Type::F32 => f64::from((nearest.abs() as f32).next_up() - nearest.abs() as f32),
        _ => nearest.abs().next_up() - nearest.abs(),
    };
    if found.signum() == expected.signum() { (found - expected).abs() / ulp } else { f64::INFINITY }
}

fn check(name: &str, ty: Type, pairs: &[[f64; 2]], found: &[f64], expected: impl Fn(f64, f64) -> f64) {
    let mut worst = 0.0f64;
    for (pair, &found) in pairs.iter().zip(found) {
        let [x, y] = pair.map(|argument| rounded(ty, argument));
        let error = ulps(ty, found, expected(x, y));
        assert!(error <= 4.0, "{name} at {x:e}, {y:e} in {ty} is {found:e}, not {:e}", expected(x, y));
        worst = worst.max(error);
    }
    println!("{name} in {ty}: {worst:.2} ulp");
}

/// An even spread over the 64-bit words.
fn words(step: u64) -> impl Iterator<Item = u64> {
    (1..=SAMPLES as u64).map(move |i| i.wrapping_mul(step))
}

fn spread(low: f64, high: f64) -> impl Iterator<Item = f64> {
    words(0x9E37_79B9_7F4A_7C15).map(move |word| low + (high - low) * (word as f64 / u64::MAX as f64))
}

fn any_bits(ty: Type) -> impl Iterator<Item = f64> {
    words(0xB504_F333_F9DE_6485).map(move |word| Const::from_bits(ty, word >> (64 - ty.bits())).to_f64())
}

fn special_values(ty: Type) -> Vec<f64> {
    let extremes = match ty {
        Type::F32 => [f32::from_bits(1), f32::MIN_POSITIVE, f32::MAX, 16_777_215.0].map(f64::from),
        _ => [f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX, 9_007_199_254_740_991.0],
    };
    let plain = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 20.0, f64::INFINITY, f64::NAN];
    plain.into_iter().chain(extremes).flat_map(|x| [x, -x]).collect()
}

/// The sum of two doubles, for references that the C library is too rough to give.
#[derive(Clone, Copy)]
struct Wide(f64, f64);

impl Wide {
    fn plus(self, other: Wide) -> Wide {
        let (large, small) = if self.0 > other.0 { (self.0, other.0) } else { (other.0, self.0) };
        Wide(large + small, (small - (large + small - large)) + self.1 + other.1)
    }

    fn times(self, x: f64) -> Wide {
        Wide(self.0 * x, self.0.mul_add(x, -self.0 * x) + self.1 * x)
    }

    fn over(self, other: Wide) -> Wide {
        let high = self.0 / other.0;
        let low = (high.mul_add(-other.0, self.0) + self.1 - high * other.1) / other.0;
        Wide(high, if high.is_finite() { low } else { 0.0 })
    }
}

/// An odd function: `near` of the Taylor series of sinh and cosh, or `far` where the two are equal.
fn hyperbolic(x: f64, near: fn(Wide, Wide) -> Wide, far: fn(f64) -> f64) -> f64 {
    if x.abs() > 21.0 {
        return far(x.abs()).copysign(x);
    }
    let (mut term, mut sums) = (Wide(1.0, 0.0), [Wide(1.0, 0.0), Wide(0.0, 0.0)]);
    for power in 1..20 + 4 * x.abs().ceil() as usize {
        term = term.times(x.abs()).over(Wide(power as f64, 0.0));
        sums[power % 2] = sums[power % 2].plus(term);
    }
    let Wide(high, low) = near(sums[1], sums[0]);
    (high + low).copysign(x)
}

// Near the ends of the range, halving the argument keeps `exp` normal.

fn far_sinh(x: f64) -> f64 {
    if x < 700.0 { 0.5 * x.exp() } else { 0.5 * (x / 2.0).exp() * (x / 2.0).exp() }
}

fn far_csch(x: f64) -> f64 {
    if x < 700.0 { 2.0 * (-x).exp() } else { 2.0 * (-x / 2.0).exp() * (-x / 2.0).exp() }
}

#[test]
fn functions_of_one_argument_are_within_four_ulp() {
    let functions: [(&str, Routine, Reference); 12] = [
        ("exp", |m, x| m.exp(x), f64::exp),
        ("log", |m, x| m.log(x), f64::ln),
        ("sin", |m, x| m.sin(x), f64::sin),
        ("cos", |m, x| m.cos(x), f64::cos),
        ("arctan", |m, x| m.arctan(x), f64::atan),
        ("arcsin", |m, x| m.arcsin(x), f64::asin),
        ("arccos", |m, x| m.arccos(x), f64::acos),
        ("root", |m, x| m.root(x), f64::sqrt),
        ("tanh", |m, x| m.tanh(x), |x| hyperbolic(x, Wide::over, |_| 1.0)),
        ("coth", |m, x| m.coth(x), |x| hyperbolic(x, |sinh, cosh| cosh.over(sinh), |_| 1.0)),
        ("sinh", |m, x| m.sinh(x), |x| hyperbolic(x, |sinh, _| sinh, far_sinh)),
        ("csch", |m, x| m.csch(x), |x| hyperbolic(x, |sinh, _| Wide(1.0, 0.0).over(sinh), far_csch)),
    ];
    for ty in PRECISIONS {
        let quarter_turns = (1..2000).flat_map(|i| [1.0, 13.0, 4e5].map(|by| f64::from(i) * by * FRAC_PI_2));
        let arguments = (special_values(ty).into_iter().chain(any_bits(ty)))
            .chain([2.0, 110.0, 760.0].into_iter().flat_map(|limit| spread(-limit, limit)))
            .chain(quarter_turns);
        let pairs: Vec<_> = arguments.map(|x| [x, 0.0]).collect();
        for (name, routine, reference) in functions {
            check(name, ty, &pairs, &evaluate(ty, false, &pairs, |m, x, _| routine(m, x)), |x, _| {
                reference(x)
            });
        }
    }
}

#[test]
fn cos_is_right_at_the_double_nearest_to_a_quarter_turn() {
    // The answer is mpmath's, because the C library can be several ulp out here.
    let pairs = [[6_381_956_970_095_103.0 * 2f64.powi(797), 0.0]];
    let found = evaluate(Type::F64, false, &pairs, |m, x, _| m.cos(x));
    check("hardest cos", Type::F64, &pairs, &found, |_, _| -4.687_165_924_254_628e-19);
}

#[test]
fn pow_is_within_four_ulp() {
    for (ty, range) in [(Type::F32, 106.0), (Type::F64, 750.0)] {
        let special = special_values(ty);
        let mut pairs: Vec<_> = special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y])).collect();
        // Results over the whole range, where the logarithm's error is magnified most.
        let bases = any_bits(ty).map(f64::abs).chain(spread(0.6, 1.5)).chain(spread(0.9999, 1.0001));
        let logs = words(0x6A09_E667_F3BC_C909).map(|word| range * (word as i64 as f64 / i64::MAX as f64));
        pairs.extend(bases.zip(logs.collect::<Vec<_>>().iter().cycle()).map(|(x, log)| [x, log / x.ln()]));
        pairs.extend(spread(-9.0, 9.0).zip((-9..=9).cycle()).map(|(x, y)| [x, y.into()]));
        check("pow", ty, &pairs, &evaluate(ty, false, &pairs, |m, x, y| m.pow(x, y)), f64::powf);
    }
}

#[test]
fn folding_an_exponent_keeps_the_bits() {
    for (ty, native) in [(Type::F32, false), (Type::F32, true), (Type::F64, false)] {
        for exponent in [0.0, -0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -2.0, 1.7] {
            let bases = special_values(ty).into_iter().chain(spread(-9.0, 9.0).take(500));
            let pairs: Vec<_> = bases.map(|x| [x, exponent]).collect();
            let folded = evaluate(ty, native, &pairs, |m, x, _| m.pow(x, m.number(exponent)));
            let computed = evaluate(ty, native, &pairs, |m, x, y| m.pow(x, y));
            assert_eq!(format!("{folded:?}"), format!("{computed:?}"), "exponent {exponent} in {ty}");
        }
    }
}

#[test]
fn native_formulas_are_close_and_leave_doubles_alone() {
    let functions: [(Routine, Reference); 7] = [
        (|m, x| m.exp(x), f64::exp),
        (|m, x| m.log(m.abs(x)), |x| x.abs().ln()),
        (|m, x| m.sin(x), f64::sin),
        (|m, x| m.cos(x), f64::cos),
        (|m, x| m.tanh(x), f64::tanh),
        (|m, x| m.root(m.abs(x)), |x| x.abs().sqrt()),
        (|m, x| m.pow(x, m.number(5.0)), |x| x.powi(5)),
    ];
    let pairs: Vec<_> = spread(-8.0, 8.0).take(2000).map(|x| [rounded(Type::F32, x), 0.0]).collect();
    for (routine, reference) in functions {
        let results = |ty, native| evaluate(ty, native, &pairs, |m, x, _| routine(m, x));
        for (&[x, _], found) in pairs.iter().zip(results(Type::F32, true)) {
            assert!((found - reference(x)).abs() <= 2e-6 * reference(x).abs().max(0.2), "{found} at {x}");
        }
        assert_eq!(results(Type::F64, true), results(Type::F64, false));
    }
}

#[test]
fn each_routine_computes_what_the_interpreter_means() {
    let pairs: Vec<_> =
        spread(-3.0, 3.0).take(500).map(|x| [x, 1.7]).chain([[0.0, 0.0], [f64::NAN, 1.0]]).collect();
    for ty in PRECISIONS {
        let check = |name: &str, f: &dyn Fn(&Maths, Value, Value) -> Value| {
            let [meant, found] =
                [Form::Written, Form::Expanded].map(|form| evaluate_in(form, (ty, false), &pairs, f));
            // The interpreter's own result is within 2 ulp of the truth.
            assert!(
                found.iter().zip(meant).all(|(&found, meant)| ulps(ty, found, meant) <= 6.0),
                "{name} in {ty}"
            );
        };
        for &op in MathsOp::ALL {
            check(op.name(), &|m, x, _| m.compute(ty, Expr::Maths(op, m.accuracy(ty), x)));
        }
        check("pow", &|m, x, y| m.pow(x, y));
    }
}

#[test]
fn a_diffusion_step_follows_its_formula() {
    let (drift, noise, step, leak) = (1.5, 0.75, 0.25, 2.0);
    let pairs = [[0.5, -1.25], [-2.0, 0.5]];
    for (form, has_leak) in
        [Form::Written, Form::Expanded].into_iter().flat_map(|form| [(form, false), (form, true)])
    {
        let found = evaluate_in(form, (Type::F64, false), &pairs, |m, evidence, normal| {
            let [drift, noise, step, leak] = [drift, noise, step, leak].map(|x| m.number(x));
            let (leak, accuracy) = (has_leak.then_some(leak), m.accuracy(Type::F64));
            m.diffuse(Diffusion { evidence, drift, noise, step, normal, leak, accuracy })
        });
        let decay = if has_leak { f64::exp(-leak * step / 2.0) } else { 1.0 };
        for ([evidence, normal], found) in pairs.into_iter().zip(found) {
            let expected = (evidence * decay + drift * step + noise * step.sqrt() * normal) * decay;
            assert!((found - expected).abs() < 1e-15, "{found} is not {expected}");
        }
    }
}

#[test]
fn predicates_follow_numpy() {
    let (infinity, nan) = (f64::INFINITY, f64::NAN);
    let pairs = [[1.0, 2.0], [2.0, 1.0], [0.2, 0.0], [infinity, infinity], [1.0, infinity], [nan, nan]];
    for ty in PRECISIONS {
        let close = evaluate(ty, false, &pairs, |m, x, y| m.is_close(x, y, 0.5, 0.25));
        assert_eq!(close, [1.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
        assert_eq!(evaluate(ty, false, &pairs, |m, _, y| m.is_finite(y)), [1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
        assert_eq!(evaluate(ty, false, &pairs, |m, _, y| m.is_nan(y)), [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    }
}

#[test]
fn print_writes_its_label_and_values() {
    let b = Builder::new("print");
    let m = Maths::new(&b, Type::F32, false);
    m.print("state", &[m.number(1.5), m.item()]);
    let program = b.finish();
    let mut interpreter = Interpreter::new(&program);
    interpreter.run_items(7..8, &[]);
    assert_eq!(interpreter.take_printed(), ["state: 1.5 7"]);
}
