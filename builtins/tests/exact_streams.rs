//! Exact streams against what NumPy draws.

mod common;

use std::str::FromStr;

use common::Form;
use psyforge_builtins::random::{Algorithm, Distribution, ExactStream, Tables};
use psyforge_builtins::{Place, Vector};
use psyforge_ir::{Access, Builder, Const, Storage, Type, Value};

/// A generator whose state lives in a buffer, so that each step also tests that `fields` is complete.
struct Generator {
    algorithm: Algorithm,
    form: Form,
    looks_ahead: bool,
    state: Storage,
    tables: Storage,
}

impl Generator {
    fn new(algorithm: Algorithm) -> Generator {
        let tables = Storage::zeroed(Tables::bytes().len());
        for (index, entry) in Tables::bytes().chunks(8).enumerate() {
            tables.set(index, Const::from_bits(Type::I64, u64::from_le_bytes(entry.try_into().unwrap())));
        }
        Generator {
            algorithm,
            form: Form::Expanded,
            looks_ahead: false,
            state: Storage::zeroed(8 * 1024),
            tables,
        }
    }

    /// Runs `step` with each index below `rounds`, and gives all that it returns.
    fn draw(&self, rounds: usize, step: impl Fn(&Builder, &ExactStream, Value) -> Vec<Value>) -> Vec<Const> {
        let b = Builder::new("exact");
        let [state, output] = ["state", "output"].map(|name| b.buffer(name, Access::Write, 0));
        let mut stream =
            ExactStream::new(&b, "rng", self.algorithm, Tables::new(b.buffer("tables", Access::Read, 0)));
        let fields = stream.fields();
        let each_field = |transfer: &dyn Fn(&Place, Value)| {
            fields.iter().fold(0, |byte, (_, place)| {
                transfer(place, Value::from((byte / place.ty().bytes()) as u32));
                byte + 8 * place.len()
            })
        };
        each_field(&|place, offset| place.load_from(&b, state, offset));
        if self.looks_ahead {
            stream.look_ahead(&b);
        }
        let mut types = Vec::new();
        b.for_each(rounds as u32, |round| {
            let values = step(&b, &stream, round);
            types = values.iter().map(|value| value.ty()).collect();
            let bits = values
                .iter()
                .map(|&x| if x.ty().is_float() { b.bitcast(x, Type::I64) } else { b.convert(x, Type::I64) });
            Vector::from_values(bits.collect()).store_to(&b, output, b.mul(round, values.len()));
        });
        each_field(&|place, offset| place.store_to(&b, state, offset));

        let results = Storage::zeroed(8 * rounds * types.len());
        common::run(b, self.form, 1, &[&self.state, &results, &self.tables]);
        types
            .repeat(rounds)
            .iter()
            .enumerate()
            .map(|(i, &ty)| Const::from_bits(ty, results.get(Type::I64, i).bits()))
            .collect()
    }

    fn each(&self, count: usize, step: impl Fn(&Builder, &ExactStream) -> Value) -> Vec<Const> {
        self.draw(count, |b, stream, _| vec![step(b, stream)])
    }

    fn act(&self, action: impl Fn(&Builder, &ExactStream)) -> Vec<Const> {
        self.draw(1, |b, stream, _| {
            action(b, stream);
            Vec::new()
        })
    }
}

fn number<T: FromStr>(text: &str) -> T {
    text.parse().unwrap_or_else(|_| panic!("bad number {text}"))
}

fn word(text: &str) -> Value {
    number::<u32>(text).into()
}

fn double(x: f64) -> Value {
    Value::number(Type::F64, x)
}

fn digest(integers: Vec<Const>) -> Const {
    let total = integers.iter().fold(0u64, |total, x| total.wrapping_mul(1_000_003).wrapping_add(x.bits()));
    Const::from_bits(Type::I64, total)
}

fn distribution(name: &[&str]) -> Distribution {
    match *name {
        ["exponential"] => Distribution::Exponential,
        ["inversion"] => Distribution::NormalByInversion,
        ["gamma", shape] => Distribution::Gamma { shape: double(number(shape)) },
        ["wald", mean, scale] => {
            Distribution::Wald { mean: double(number(mean)), scale: double(number(scale)) }
        }
        _ => panic!("unknown distribution {name:?}"),
    }
}

/// Carries out a step of the fixture. Gives its results, and the relative error allowed in floats.
fn perform(generator: &Generator, step: &[&str], count: usize) -> (Vec<Const>, f64) {
    // A normal may pass through a logarithm, whose last bit is the C library's in NumPy.
    let normal_tolerance = 2.0 * f64::EPSILON;
    let exact = match *step {
        ["seed", ref words @ ..] => generator
            .act(|b, stream| stream.seed(b, &words.iter().map(|text| word(text)).collect::<Vec<_>>())),
        ["skip", words] => generator.act(|b, stream| stream.skip(b, number(words))),
        ["raw"] => generator.each(count, |b, stream| stream.raw(b)),
        ["uniform"] => generator.each(count, |b, stream| stream.draw(b, Distribution::Uniform)),
        ["below", bound] => {
            generator.each(count, |b, stream| stream.draw(b, Distribution::Below { bound: word(bound) }))
        }
        ["binomials", rounds, n, p] => {
            vec![digest(
                generator.each(number(rounds), |b, stream| stream.binomial(b, word(n), double(number(p)))),
            )]
        }
        ["normal"] => {
            return (
                generator.each(count, |b, stream| stream.draw(b, Distribution::Normal)),
                normal_tolerance,
            );
        }
        ["tails", rounds, limit] => {
            let mut normals =
                generator.each(number(rounds), |b, stream| stream.draw(b, Distribution::Normal));
            normals.retain(|x| x.to_f64().abs() > number(limit));
            return (normals, normal_tolerance);
        }
        ["magnitudes", rounds, ref name @ ..] => {
            let draws = generator.each(number(rounds), |b, stream| stream.draw(b, distribution(name)));
            return (vec![Const::from_f64(Type::F64, draws.iter().map(|x| x.to_f64().abs()).sum())], 1e-13);
        }
        ["mixed", rounds] => {
            let draws = generator.draw(number(rounds), |b, stream, round| {
                let (normal, below) = (
                    stream.draw(b, Distribution::Normal),
                    stream.draw(b, Distribution::Below { bound: b.add(round, 1) }),
                );
                vec![
                    normal,
                    below,
                    stream.draw(b, Distribution::Uniform),
                    stream.binomial(b, round, double(0.3)),
                    stream.raw(b),
                ]
            });
            let (integers, floats): (Vec<_>, Vec<_>) = draws.into_iter().partition(|x| x.ty().is_int());
            let total = Const::from_f64(Type::F64, floats.iter().map(|x| x.to_f64()).sum());
            return (vec![digest(integers), total], 1e-14);
        }
        _ => panic!("unknown step {step:?}"),
    };
    (exact, 0.0)
}

fn replay(generator: Generator, name: &str) {
    let (_, script) =
        include_str!("fixtures/numpy_streams.txt").split_once(&format!("algorithm {name} =\n")).unwrap();
    for line in script.lines().take_while(|line| !line.starts_with("algorithm")) {
        let [step, expected] =
            [0, 1].map(|side| Vec::from_iter(line.split('=').nth(side).unwrap().split_whitespace()));
        let (results, tolerance) = perform(&generator, &step, expected.len());
        assert_eq!(results.len(), expected.len(), "{line}");
        for (found, expected) in results.iter().zip(expected) {
            if found.ty().is_int() {
                assert_eq!(found.bits(), number(expected), "{line}");
            } else {
                let (found, expected) = (found.to_f64(), number::<f64>(expected));
                assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} in {line}");
            }
        }
    }
}

#[test]
fn mt19937_draws_what_random_state_draws() {
    replay(Generator::new(Algorithm::Mt19937), "mt19937");
}

#[test]
fn looking_ahead_draws_what_random_state_draws() {
    replay(Generator { looks_ahead: true, ..Generator::new(Algorithm::Mt19937) }, "mt19937");
}

#[test]
fn looking_ahead_changes_no_bit_of_a_draw_or_of_the_state() {
    let [plain, ahead] = [false, true].map(|looks_ahead| {
        let generator = Generator { looks_ahead, ..Generator::new(Algorithm::Mt19937) };
        generator.act(|b, stream| stream.seed(b, &[5u32.into()]));
        generator.draw(4000, |b, stream, round| {
            let every = |period: u32| b.eq(b.div_rem(round, period).1, period - 1);
            b.when(every(150), || _ = stream.draw(b, Distribution::Uniform));
            b.when(every(700), || _ = stream.raw(b));
            b.when(every(3100), || stream.seed(b, &[round]));
            let normal = stream.draw(b, Distribution::Normal);
            [normal].into_iter().chain(stream.fields().iter().map(|(_, place)| place.element(b, 0))).collect()
        })
    });
    assert_eq!(plain, ahead);
}

/// The draws of each of some items, as bits. `prepare` adapts the stream and seeds it.
fn draws_of_items(items: u32, prepare: impl Fn(&Builder, &mut ExactStream)) -> Vec<u64> {
    const ROUNDS: u32 = 700;
    let b = Builder::new("items");
    let output = b.buffer("output", Access::Write, 0);
    let tables = Tables::new(b.buffer("tables", Access::Read, 0));
    let mut stream = ExactStream::new(&b, "rng", Algorithm::Mt19937, tables);
    prepare(&b, &mut stream);
    b.for_each(ROUNDS, |round| {
        // Other draws leave the position at each remainder of 4, and the normals then cross the end of a block.
        let every = |period: u32| b.eq(b.div_rem(round, period).1, period - 1);
        b.when(every(190), || _ = stream.draw(&b, Distribution::Uniform));
        b.when(b.eq(round, b.add(b.item(), 200)), || _ = stream.raw(&b));
        b.when(every(650), || stream.seed(&b, &[round]));
        b.store(output, b.add(b.mul(b.item(), ROUNDS), round), stream.draw(&b, Distribution::Normal));
    });
    let results = Storage::zeroed(8 * (items * ROUNDS) as usize);
    common::run(b, Form::Expanded, items as usize, &[&results, &Storage::zeroed(8)]);
    (0..(items * ROUNDS) as usize).map(|at| results.get(Type::I64, at).bits()).collect()
}

/// The first is all zeros, like an array that has never been written. Later ones repeat, and share their second word.
fn key_of_item(b: &Builder, item: Value) -> [Value; 2] {
    [b.div_rem(item, 7).1, b.shr(b.div_rem(item, 7).1, 1)]
}

#[test]
fn gradual_renewal_and_seeding_in_batches_change_no_draw() {
    let seed = |b: &Builder, stream: &ExactStream| stream.seed(b, &key_of_item(b, b.item()));
    let plain = draws_of_items(11, |b, stream| seed(b, stream));
    let gradual = draws_of_items(11, |b, stream| {
        stream.renew_gradually(b);
        seed(b, stream);
    });
    assert!(gradual == plain);
    // A stride of 1 foretells the keys of the next items. Any other guesses wrongly.
    for stride in [1u32, 0, 3] {
        let batched = draws_of_items(11, |b, stream| {
            stream.look_ahead(b);
            stream.seed_item(b, &|ahead| key_of_item(b, b.add(b.item(), b.mul(ahead, stride))));
        });
        assert!(batched == plain, "stride {stride}");
    }
}

#[test]
fn philox_draws_what_generator_draws() {
    replay(Generator::new(Algorithm::Philox4x64), "philox4x64");
}

#[test]
fn a_kept_normal_comes_first_and_leaves_the_stream_where_it_was() {
    let generator = Generator::new(Algorithm::Mt19937);
    generator.act(|b, stream| stream.seed(b, &[1u32.into()]));
    generator.act(|b, stream| stream.keep_normal(b, double(1.25)));
    let draws = generator.draw(1, |b, stream, _| vec![stream.draw(b, Distribution::Normal), stream.raw(b)]);
    assert_eq!([draws[0].to_f64(), draws[1].to_f64()], [1.25, 577_090_037.0]);
}

#[test]
fn one_trial_gives_the_same_whether_or_not_its_count_is_folded() {
    for algorithm in [Algorithm::Mt19937, Algorithm::Philox4x64] {
        let draws = |n: fn(&Builder) -> Value| {
            let generator = Generator::new(algorithm);
            generator.act(|b, stream| stream.seed(b, &[3u32.into()]));
            generator.draw(1001, |b, stream, round| {
                vec![stream.binomial(b, n(b), b.div(b.convert(round, Type::F64), 1000.0))]
            })
        };
        assert_eq!(draws(|_| 1u32.into()), draws(|b| b.add(b.item(), 1)));
    }
}

#[test]
fn absurd_chances_are_clamped() {
    for algorithm in [Algorithm::Mt19937, Algorithm::Philox4x64] {
        let generator = Generator::new(algorithm);
        generator.act(|b, stream| stream.seed(b, &[3u32.into()]));
        for (p, expected) in
            [(f64::NAN, 0), (-1.0, 0), (1e-320, 0), (7.0, u32::MAX), (f64::INFINITY, u32::MAX)]
        {
            let draws = generator.each(1, |b, stream| stream.binomial(b, u32::MAX.into(), double(p)));
            assert_eq!(draws[0].bits(), expected.into(), "p = {p}");
        }
    }
}

#[test]
fn a_state_of_zeros_does_not_hang() {
    // Every pair of uniforms is then rejected by the polar method.
    assert!(
        Generator::new(Algorithm::Mt19937).each(1, |b, stream| stream.draw(b, Distribution::Normal))[0]
            .to_f64()
            .is_nan()
    );
}

/// Enough rounds to reach the ziggurat's tails. A draw that took a word too many would spoil all later ones.
#[test]
fn the_routines_draw_what_the_interpreter_means() {
    for algorithm in [Algorithm::Mt19937, Algorithm::Philox4x64] {
        let [meant, found] = [Form::Written, Form::Expanded].map(|form| {
            let generator = Generator { form, ..Generator::new(algorithm) };
            generator.act(|b, stream| stream.seed(b, &[7u32.into()]));
            generator.draw(8000, |b, stream, _| {
                common::distributions(Type::F64)
                    .into_iter()
                    .map(|distribution| stream.draw(b, distribution))
                    .collect()
            })
        });
        for (found, meant) in found.iter().zip(meant).map(|(found, meant)| (found.to_f64(), meant.to_f64())) {
            assert!((found - meant).abs() <= 1e-13 * meant.abs().max(1.0), "{found} is not {meant}");
        }
    }
}
