//! One launch on several devices.

use std::ops::ControlFlow;

use psyforge_backends::{Device, DeviceError, DeviceOptions, Parallelism};
use psyforge_ir::{Access, Builder, Expr, Program, Type};

use crate::harness::{carry_on, sycl_device, words};
use crate::programs::search;
use crate::sycl::divisible;

const ITEMS: u32 = 4000;

fn open(name: &str) -> Device {
    let options = DeviceOptions {
        threads: name.split('+').any(|name| name == "cpu").then_some(1),
        ..Default::default()
    };
    Device::open(name.parse().unwrap(), &options).unwrap()
}

/// Each item takes some steps, adds their number and its own to what its slot holds, and counts itself.
fn tallying(keeps_ticket: bool) -> Program {
    let b = Builder::new("tallying");
    let steps = b.buffer("steps", Access::Shared, 8);
    let [out, counter] = ["out", "counter"].map(|name| b.buffer(name, Access::Write, 0));
    let taken = b.local("taken", 0u64);
    b.repeat_long(|| {
        b.update(taken, |taken| b.add(taken, 1));
        b.ne(b.get(taken), b.load(steps, Type::I64, 0))
    });
    let ticket = b.compute(Type::I32, Expr::Increment(counter, 0));
    let own = b.convert(if keeps_ticket { ticket } else { b.item() }, Type::I64);
    b.store(out, b.item(), b.add(b.load(out, Type::I64, b.item()), b.add(b.get(taken), own)));
    b.finish()
}

/// What the items added to slots that held 2^32 - 1, less their steps; and how many devices ran any.
fn tally(device: &Device, steps: u64, keeps_ticket: bool) -> (Vec<u64>, usize) {
    let start = u64::from(u32::MAX);
    let upload =
        |words: &[u64]| device.upload(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    let [goal, out, counter] =
        [&[steps][..], &[start; ITEMS as usize], &[5]].map(|words| upload(words).unwrap());
    let executable = device.compile(&tallying(keeps_ticket), Parallelism::Items).unwrap();
    let report = executable.launch(ITEMS, &[&goal, &out, &counter], &mut carry_on).unwrap();
    assert_eq!(words(&counter), [5 + u64::from(ITEMS)]);
    (words(&out).iter().map(|word| word - start - steps).collect(), report.threads)
}

/// The first device may finish before the second has started, so the work grows until it does not.
fn assert_shared_out(name: &str, steps: u64) {
    let device = open(name);
    let is_shared = |growth: u32| {
        let (added, devices) = tally(&device, steps << growth, false);
        assert!(added.into_iter().eq(0..ITEMS.into()), "{name} does not run each item once");
        devices == 2
    };
    assert!((0..8).any(is_shared), "{name} leaves a device idle");
}

#[test]
fn devices_of_any_kind_share_out_the_items() {
    assert_shared_out("host+cpu", 3000);
    if sycl_device().is_some() {
        assert_shared_out("host+sycl", 3000);
    }
    if let Some(device) = divisible() {
        assert_shared_out(&format!("sycl:{device}/counts=1,1"), 800_000);
    }
}

#[test]
fn items_that_draw_tickets_stay_on_one_device() {
    let (mut tickets, devices) = tally(&open("host+cpu"), 30, true);
    tickets.sort_unstable();
    assert_eq!((tickets, devices), ((5..5 + u64::from(ITEMS)).collect(), 1));
}

#[test]
fn a_map_is_shared_out_too() {
    let case = search(30_000, |b, index| {
        let mixed = b.local("mixed", index);
        b.for_each(100, |_| b.update(mixed, |x| b.xor(b.mul(x, 5), b.shr(x, 7))));
        vec![b.get(mixed)]
    });
    assert_eq!(case.check(&open("host+cpu"), Parallelism::Maps).threads, 2);
}

#[test]
fn an_interrupt_stops_every_device() {
    let device = open("host+cpu");
    let [never, out, counter] = [(); 3].map(|()| device.allocate(8).unwrap());
    let mut calls = 0..20;
    let mut watch = |_| calls.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let executable = device.compile(&tallying(false), Parallelism::Items).unwrap();
    assert_eq!(
        executable.launch(ITEMS, &[&never, &out, &counter], &mut watch),
        Err(DeviceError::Interrupted)
    );
}
