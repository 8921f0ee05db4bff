//! Each rule of the verifier with a program that breaks it, and the uniformity that some rest on.

use psyforge_ir::{Builder, Program, Stmt, Temp, Type, Uniformity, Value, verify};

const DECLARATIONS: &str = r#"program "test" temps 100
buffer b0 "in" read 0
buffer b1 "out" write 0
var v0 "x" f64
var v1 "shared" i32 uniform
var v2 "count" i32
array a0 "scratch" f32 4
array a1 "words" i32 624
array a2 "wide" f64 20
stream s0 "noise" mt19937 [a1, v2, v0, v2]
function f0 "waits" {; loop long {; } while false; }
function f1 "shares" {; set v1, 0:i32; }
function f2 "reads" {; %99:f64 = get v0; }
function f3 "writes" {; store b1, 0:i32, 0:i32; }
"#;

/// Semicolons stand for line breaks.
fn parse(functions: &str, body: &str) -> Program {
    format!("{DECLARATIONS}{functions}; body {{; {body}; }}").replace(';', "\n").parse().unwrap()
}

/// Bodies, each followed by its message.
const BROKEN: &str = "
    %0:i32 = exp 1:i32 => exp is not defined on i32
    %0:f64 = pow 1:f64, 1:f32 => an operand is f32, not f64
    %0:f64 = draw normal s9 => s9 is not declared
    %0:f32 = draw normal s0 => the result is f32, not f64
    %0:i32 = draw below s0, 2:f64 => below is not defined on f64
    %0:f64 = draw gamma s0, 2:i32 => gamma is not defined on i32
    %0:f64 = diffuse evidence 0:f64, drift 1:f32, noise 1:f64, step 1:f64, normal 0:f64 => the drift is f32, not f64
    [%0:f64] = sum of [] => sum is not defined on operands of the lengths [0]
    [%0:f64] = dot of 2 x 1:f64, 3 x 1:f64 => dot is not defined on operands of the lengths [2, 3]
    [%0:f64] = matrix_product 2x1 of 2 x 1:f64, 3 x 1:f64 => matrix_product 2x1 is not defined on operands of the lengths [2, 3]
    [%0:f64] = dot of 2 x 1:f64, 2 x 1:f32 => an operand is f32, not f64
    [%0:f64] = sum of [1:f64, 1:f32] => an element is f32, not f64
    [%0:f64] = sum of 4 x f64 at a0[0:i32] => the element is f64, not f32
    [%0:f64] = any of 2 x 1:f64 => any is not defined on f64
    [%0:f64] = argmax of 2 x 1:f64 => a result is f64, not i32
    [%0:f64] = outer_product of 2 x 1:f64, 2 x 1:f64 => there are 4 results, not 1
    [%0:f64] = outer_product of 5 x 1:f64, 4 x 1:f64 => 20 results need an array
    [%0:f32] = add_outer_product of 1 x 1:f32, 1 x 1:f32 => 1 results need an array
    a2 = outer_product of 5 x 1:f64, 5 x 1:f64 => there are 25 results, not 20
    a2 = outer_product of 5 x 1:f64, 4 x f64 at a2[0:i32] => an operand reads a2, which takes the results
    each %0:i32 < 0 into a0[0:i32] {; } yield 1:f32 => an each needs at least one element
    each %0:i32 < 2 into b0[0:i32] {; } yield 1:f32 => b0 is read-only
    each %0:i32 < 2 into a0[0:i32] {; set v2, %0; } yield 1:f32 => `set v2, %0` may not be inside an each that writes a0
    each %0:i32 < 2 into a0[0:i32] {; %1:f32 = load a0, %0; } yield %1 => `%1:f32 = load a0, %0` may not be inside an each that writes a0
    map %0:i64 < 2 {; %1:f64 = draw normal s0; } yield {; set v0, 1:f64; } => the body reads v0, which the fold writes
    set v9, 1:i32 => v9 is not declared
    %0:f32 = load a9, 0:i32 => a9 is not declared
    store b9, 0:i32, 0:i32 => b9 is not declared
    call f9 => f9 is not defined before this call
    %100:i32 = item => %100 is not among the program's 100 temporaries
    %0:i32 = item; %0:i32 = item => %0 is defined twice
    %99:i32 = item => %99 is defined twice
    %0:i32 = not %0 => %0 is not defined yet
    set v0, %99 => %99 is out of scope
    if true {; %0:f64 = get v0; } else {; set v0, %0; } => %0 is out of scope
    loop {; %0:f64 = get v0; } while false; set v0, %0 => %0 is out of scope
    for %0:i32 < 2 {; }; print \"\", %0 => %0 is out of scope
    map %0:i64 < 2 {; %1:i32 = item; } yield {; print \"\", %1; } => %1 is out of scope
    %0:f32 = get v0 => the result is f32, not f64
    %0:i32 = lt 1:i32, 2:i32 => the result is i32, not bool
    %0:i32 = add 1:i32, 2:i64 => an operand is i64, not i32
    %0:f64 = shl 1:f64, 2:f64 => shl is not defined on f64
    %0:f64 = native_sin 1:f64 => native_sin is not defined on f64
    %0:i32 = fma 1:i32, 1:i32, 1:i32 => fma is not defined on i32
    %0:i32 = convert 1:f32 => convert is not defined from f32 to i32
    %0:i32 = select 1:i32, 1:i32, 1:i32 => the condition is i32, not bool
    loop {; } while 1:i32 => the condition is i32, not bool
    set v0, 1:f32 => the value is f32, not f64
    store a0, 0:i32, 1:f64 => the element is f64, not f32
    store a0, 0:i64, 1:f32 => the index is i64, not i32
    for %0:i64 < 2 {; } => the index is i64, not i32
    map %0:i32 < 2 {; } yield {; } => the index is i32, not i64
    map %0:i64 < 2 {; } yield %1:i32 = %0 {; } => a yield is i64, not i32
    map %0:i64 < 0 {; } yield {; } => a map needs at least one evaluation
    %0:bool = load b0, 0:i32 => a buffer cannot hold a bool
    store b1, 0:i32, true => a buffer cannot hold a bool
    store b0, 0:i32, 1:f64 => b0 is read-only
    %0:i32 = increment b0, 0 => b0 is read-only
    loop {; call f0; } while false => `loop long` may not be inside a short loop
    for %0:i32 < 2 {; map %1:i64 < 2 {; } yield {; }; } => `map %1:i64 < 2` may not be inside a for
    map %0:i64 < 2 {; } yield {; call f0; } => `loop long` may not be inside a fold
    map %0:i64 < 2 {; call f3; } yield {; } => `store b1, 0:i32, 0:i32` may not be inside a map's body
    map %0:i64 < 2 {; call f2; } yield {; set v0, 1:f64; } => the body reads v0, which the fold writes
    map %0:i64 < 2 {; %1:f64 = load b1, 0:i32; } yield {; call f3; } => the body reads b1, which the fold writes
    map %0:i64 < 2 {; call f1; } yield {; } => `set v1, 0:i32` may not be inside a map
    %0:i32 = item; set v1, %0 => v1 is uniform, but %0 varies
    %0:i32 = item; %1:bool = eq %0, %0; if %1 {; call f1; } => `set v1, 0:i32` may not be inside varying control flow
    loop {; %0:i32 = count true; %1:i32 = item; %2:bool = eq %0, %1; } while %2 => `%0:i32 = count true` may not be inside varying control flow
";

#[test]
fn each_broken_rule_has_its_message() {
    for case in BROKEN.trim().lines() {
        let (body, message) = case.split_once(" => ").unwrap();
        assert_eq!(verify(&parse("", body)).map_err(|error| error.message), Err(message.into()), "{body}");
    }
}

#[test]
fn what_the_rules_allow_passes() {
    for body in [
        "loop long {; call f0; map %0:i64 < 2 {; call f0; call f2; } yield {; call f3; }; } while false",
        "map %0:i64 < 2 {; set v0, 1:f64; } yield {; call f2; set v0, 2:f64; }",
        "loop {; %0:f64 = get v0; %1:bool = lt %0, %0; %2:i32 = count %1; set v1, %2; %3:bool = ne %2, 0:i32; } while %3",
        "for %0:i32 < 2 {; %1:bool = eq %0, 0:i32; if %1 {; set v1, %0; }; }",
    ] {
        assert_eq!(verify(&parse("", body)), Ok(()), "{body}");
    }
}

#[test]
fn an_error_points_at_its_statement() {
    let program = parse("function f4 \"again\" {; call f1; if true {; call f4; }; }", "");
    let expected = "f4 \"again\", statement 1.0: `call f4`: f4 is not defined before this call";
    assert_eq!(verify(&program).unwrap_err().to_string(), expected);
}

#[test]
fn faults_that_text_cannot_hold_are_found_too() {
    for (id, message) in [(0, "%0 is defined as i32, but used as f32"), (7, "%7 is not defined yet")] {
        let b = Builder::new("forged");
        b.item();
        b.emit(Stmt::Print("x".into(), vec![Temp { id, ty: Type::F32 }.into()]));
        assert_eq!(verify(&b.finish()).unwrap_err().message, message);
    }
    let empty = parse("array a3 \"empty\" f32 0", "");
    assert_eq!(verify(&empty).unwrap_err().message, "an array needs at least one element");
}

#[test]
fn calls_are_not_expanded() {
    // Expanded, this would be 2^60 statements.
    let b = Builder::new("doubling");
    let first = b.function("leaf", || ());
    let last = (0..60).fold(first, |callee, _| b.function("twice", || (0..2).for_each(|_| b.call(callee))));
    let evaluate = |_| {
        b.call(last);
        Vec::new()
    };
    b.map(2, evaluate, |_, _| ());
    assert_eq!(verify(&b.finish()), Ok(()));
}

#[test]
fn uniformity_follows_its_sources() {
    let body = "for %0:i32 < 2 {; %1:i32 = get v1; %2:i32 = add %0, %1; %3:i32 = load b0, %2; %4:i32 = item
        %5:i32 = load b0, %4; %6:i32 = load b1, %2; %7:f32 = load a0, %2; %8:bool = eq %3, %4; %9:i32 = count %8
        %10:i32 = increment b1, 0; }; map %11:i64 < 2 {; } yield %12:i32 = 1:i32 {; }";
    let uniformity = Uniformity::of(&parse("", body));
    let uniform = (0..100).filter(|&id| uniformity.is_uniform(Temp { id, ty: Type::I32 }.into()));
    assert_eq!(uniform.collect::<Vec<_>>(), [0, 1, 2, 3, 9]);
    assert!(uniformity.is_uniform(Value::from(true)));
}

#[test]
fn a_stream_needs_the_state_of_its_generator() {
    let message =
        |state: &str| verify(&parse(&format!("stream s1 \"\" mt19937 [{state}]"), "")).unwrap_err().message;
    assert_eq!(message("a1, v2, v0"), "its state lacks the storage for `has_normal`");
    assert_eq!(message("a0, v2, v0, v2"), "its state lacks the storage for `words`");
    assert_eq!(message("a1, v1, v0, v2"), "v1 is uniform, but each lane has its own stream");
    assert_eq!(message("a1, v2, v0, v2, v9"), "v9 is not declared");
}
