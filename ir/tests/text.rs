//! The text form reads back exactly, and says where bad text is.

use psyforge_ir::{Access, BinaryOp, Builder, CastOp, Expr, Program, Stmt, Type, UnaryOp, Value, verify};

const EVERY_STATEMENT: &str = r#"program "tour" temps 12
buffer b0 "in" shared 16
buffer b1 "out" write 0
var v0 "total" f64
var v1 "waiting" i32 uniform
array a0 "scratch" f64 4

function f0 "clear" {
    origin "node.function"
    set v0, -0.0:f64
}

body {
    call f0
    for %0:i32 < 4 {
        %1:f64 = load b0, %0
        store a0, %0, %1
    }
    map %2:i64 < 10 {
        %3:f64 = convert %2
    } yield %4:f64 = %3, %5:bool = true {
        if %5 {
            set v0, %4
        }
    }
    loop long {
        %6:f64 = get v0
        %7:f64 = fma %6, 1e-300:f64, inf:f64
        %8:bool = lt %7, 0.1:f64
    } while %8
    %9:i32 = count false
    if true {
        set v1, %9
    } else {
        %10:i32 = increment b1, 1
        %11:i32 = select false, %10, 0xffffffff:i32
        print "ticket", %11, 0.1:f32
    }
}
"#;

const EVERY_HIGH_LEVEL_STATEMENT: &str = r#"program "layer" temps 14
buffer b0 "weights" shared 0
var v0 "position" i32
var v1 "normal" f64
var v2 "has_normal" i32
array a0 "words" i32 624
array a1 "product" f64 20
array a2 "activity" f64 20
stream s0 "noise" mt19937 [a0, v0, v1, v2]

body {
    %0:f64 = draw normal s0
    %1:f64 = draw wald s0, 2.0:f64, %0
    %2:f64 = diffuse evidence %0, drift %1, noise 1.0:f64, step 0.001:f64, normal %0
    %3:f64 = diffuse native evidence %2, drift %1, noise 1.0:f64, step 0.001:f64, normal %0, leak 0.5:f64
    %4:f64 = pow native %3, 2.0:f64
    a1 = matrix_product 3x20 of [%0, %1, %4], 60 x f64 at b0[8:i32]
    each %5:i32 < 20 into a2[0:i32] {
        %6:f64 = load a1, %5
        %7:f64 = tanh %6
    } yield %7
    [%8:f64, %9:f64] = transposed_product 2x20 of 20 x f64 at a2[0:i32], 40 x %4
    a1 = outer_product of [%8, %9], 10 x 1.0:f64
    [%10:i32] = argmax of 20 x f64 at a1[0:i32]
    [%11:f64] = dot of [%8, %9], 2 x f64 at a1[%10]
}
"#;

fn assert_round_trip(program: &Program) {
    assert_eq!(program.to_string().parse().as_ref(), Ok(program));
}

#[test]
fn every_statement_prints_as_it_was_written() {
    for text in [EVERY_STATEMENT, EVERY_HIGH_LEVEL_STATEMENT] {
        let program: Program = text.parse().unwrap();
        assert_eq!(verify(&program), Ok(()));
        assert_eq!(program.to_string(), text);
    }
}

#[test]
fn every_operation_reads_back() {
    let b = Builder::new("operations");
    let x = b.item();
    let unary = UnaryOp::ALL.iter().map(|&op| Expr::Unary(op, x));
    let binary = BinaryOp::ALL.iter().map(|&op| Expr::Binary(op, x, 1u32.into()));
    for expr in unary.chain(binary).chain(CastOp::ALL.iter().map(|&op| Expr::Cast(op, x))) {
        b.emit(Stmt::Let(b.temp(Type::I32), expr));
    }
    assert_round_trip(&b.finish());
}

#[test]
fn constants_keep_their_bits() {
    let b = Builder::new("constants");
    let signalling_nans = [0x7F80_0001, 0xFFF0_0000_0000_0001];
    let edges = (0..64).flat_map(|bit| [1u64 << bit, u64::MAX << bit]).chain(signalling_nans);
    for bits in edges.chain((0..2000u64).map(|i| i.wrapping_mul(0x9E37_79B9_7F4A_7C15))) {
        b.emit(Stmt::Print("x".into(), Type::ALL.iter().map(|&ty| Value::from_bits(ty, bits)).collect()));
    }
    assert_round_trip(&b.finish());
}

#[test]
fn names_may_hold_anything() {
    for name in ["", "a, b # c }", "\"quoted\" \\", "line\nbreak\r\t\0'", "決定 e\u{301}\u{2028}\u{7f}"] {
        let b = Builder::new(name);
        b.buffer(name, Access::Read, 0);
        b.var(name, Type::Bool);
        b.function(name, || b.emit(Stmt::Origin(name.into())));
        assert_round_trip(&b.finish());
    }
}

#[test]
fn errors_give_the_line() {
    let cases = [
        ("var v1 \"x\" f64", "line 3: expected `v0`, found `v1`"),
        ("var v0 \"x f64", "line 3: expected a quoted string, found `\"x f64`"),
        ("array a0 \"x\" f16 2", "line 3: expected a type, found `f16`"),
        ("body {\n%0:i32 = frob 1:i32\n}", "line 4: expected an operation, found `frob`"),
        ("body {\nset v0, %0\n}", "line 4: expected a constant or a defined temporary, found `%0`"),
        (
            "body {\nset v0, 4294967296:i32\n}",
            "line 4: expected a constant or a defined temporary, found `4294967296:i32`",
        ),
        ("body {\nloop {\n}\n}", "line 5: expected `while`, found the end of the line"),
        ("body {\ncall f0 f1\n}", "line 4: expected the end of the line, found `f1`"),
        ("body {", "line 3: expected a statement or `}`, found the end of the text"),
        ("body {\n}\nbody", "line 5: expected the end of the text, found `body`"),
    ];
    for (text, message) in cases {
        let text = format!("# a comment\nprogram \"bad\" temps 1\n{text}");
        assert_eq!(text.parse::<Program>().unwrap_err().to_string(), message);
    }
}

#[test]
fn truncated_text_is_an_error() {
    for end in 0..EVERY_STATEMENT.trim_end().len() {
        assert!(EVERY_STATEMENT[..end].parse::<Program>().is_err(), "cut at {end}");
    }
}
