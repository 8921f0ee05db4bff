//! Watching, interrupting and sharing launches, and what they print.

use std::ops::ControlFlow;
use std::process::Command;

use psyforge_backends::{DeviceError, LaunchProgress, Parallelism};
use psyforge_ir::{Access, Builder, Interpreter, Program, Stmt, Type, Value};

use crate::harness::{carry_on, cpu, each_kind, words};
use crate::programs::{search, uneven_items};

/// Each evaluation of a map counts on from its index, by the number in a buffer. With 0 there, it never ends.
fn counting() -> Program {
    let b = Builder::new("counting");
    let (goal, out) = (b.buffer("goal", Access::Shared, 8), b.buffer("out", Access::Write, 0));
    let count_up = |index| {
        let n = b.local("n", index);
        let counted = || b.sub(b.get(n), index);
        b.repeat_long(|| {
            b.update(n, |n| b.add(n, 1));
            b.ne(counted(), b.load(goal, Type::I64, 0))
        });
        vec![counted()]
    };
    b.map(200, count_up, |_, seen| b.store(out, b.item(), seen[0]));
    b.finish()
}

#[test]
fn an_endless_launch_is_watched_and_interrupted_and_the_next_one_works() {
    for device in each_kind() {
        for parallelism in [Parallelism::Items, Parallelism::Maps] {
            let executable = device.compile(&counting(), parallelism).unwrap();
            let (mut goal, out) = (device.allocate(8).unwrap(), device.allocate(8 * 100).unwrap());
            let (caller, mut seen) = (std::thread::current().id(), Vec::new());
            let outcome = executable.launch(100, &[&goal, &out], &mut |progress| {
                assert_eq!(std::thread::current().id(), caller);
                seen.push(progress);
                if seen.len() < 5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            assert_eq!(outcome, Err(DeviceError::Interrupted));
            let map = (parallelism == Parallelism::Maps).then_some((0, 200));
            assert_eq!(seen[4], LaunchProgress { items: 0, map });

            goal.write(0, &3u64.to_le_bytes()).unwrap();
            executable.launch(100, &[&goal, &out], &mut carry_on).unwrap();
            assert_eq!(words(&out), [3; 100]);
        }
    }
}

#[test]
fn a_map_may_count_beyond_32_bits() {
    let b = Builder::new("vast");
    let out = b.buffer("out", Access::Write, 0);
    b.map(1 << 40, |index| vec![b.mul(index, 3)], |_, seen| b.store(out, 0, seen[0]));
    let (device, program) = (cpu(2, None), b.finish());
    let out = device.allocate(8).unwrap();
    let mut watch = |progress: LaunchProgress| match progress.map {
        Some((done, total)) if done > 5_000_000 && total == 1 << 40 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let outcome = device.compile(&program, Parallelism::Maps).unwrap().launch(1, &[&out], &mut watch);
    assert_eq!(outcome, Err(DeviceError::Interrupted));
    assert!(words(&out)[0] > 3 * 2_000_000);
}

#[test]
fn helper_threads_join_a_launch_that_lasts() {
    let device = cpu(3, None);
    let (goal, out) = (device.upload(&100u64.to_le_bytes()).unwrap(), device.allocate(8).unwrap());
    let executable = device.compile(&counting(), Parallelism::Items).unwrap();
    let mut finished = 0;
    let mut watch = |progress: LaunchProgress| {
        assert!((finished..=50_000).contains(&progress.items));
        finished = progress.items;
        ControlFlow::Continue(())
    };
    assert!(executable.launch(50_000, &[&goal, &out], &mut watch).unwrap().threads > 1);
}

#[test]
fn threads_may_launch_one_executable_at_once() {
    let cases = [(uneven_items(3000), Parallelism::Items), (search(500, |_, i| vec![i]), Parallelism::Maps)];
    for device in each_kind() {
        for (case, parallelism) in &cases {
            let executable = device.compile(&case.program, *parallelism).unwrap();
            std::thread::scope(|scope| {
                (0..3).for_each(|_| _ = scope.spawn(|| case.check_compiled(&device, &executable)));
            });
        }
    }
}

fn chatty() -> Program {
    let b = Builder::new("chatty");
    let third = b.div(b.convert(b.item(), Type::F32), 3.0);
    b.emit(Stmt::Print("said".into(), vec![b.item(), third, b.lt(third, 1.0), Value::from(u64::MAX)]));
    b.when(b.eq(b.item(), 2), || b.emit(Stmt::Print("said twice".into(), vec![])));
    b.finish()
}

const CHATTY_ITEMS: u32 = 70_000;

#[test]
#[ignore = "the next test runs it in a process of its own, to read its standard error"]
fn print_on_each_device() {
    for device in each_kind() {
        device
            .compile(&chatty(), Parallelism::Items)
            .unwrap()
            .launch(CHATTY_ITEMS, &[], &mut carry_on)
            .unwrap();
    }
}

#[test]
fn devices_print_what_the_interpreter_does() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--ignored", "print_on_each_device"]).output().unwrap();
    assert!(output.status.success());
    let text = String::from_utf8(output.stderr).unwrap();
    let mut found: Vec<&str> = text.lines().filter(|line| line.starts_with("said")).collect();

    let program = chatty();
    let mut interpreter = Interpreter::new(&program);
    each_kind().iter().for_each(|_| interpreter.run_items(0..CHATTY_ITEMS, &[]));
    let mut expected = interpreter.take_printed();
    found.sort_unstable();
    expected.sort_unstable();
    assert!(found == expected, "{} lines were printed, and {} expected", found.len(), expected.len());
}
