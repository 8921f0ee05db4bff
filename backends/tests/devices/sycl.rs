//! The layer over the SYCL runtime: memory, events, sub-devices, refusals, and its manners in a process.

use psyforge_backends::Parallelism;
use psyforge_ir::kernel::{
    self, AddressSpace, Argument, ArrayLayout, DataModel, Grid, Index, KernelBuilder, Member,
};
use psyforge_ir::{Access, Builder, Const, Type};
use psyforge_sycl::{
    AffinityDomain, Array, BuiltKernel, Bundle, Context, Device, DeviceKind, Effort, Error, Event, Order,
    Partition, Queue, Usm,
};

use crate::harness::{carry_on, in_own_process, sycl, sycl_device};

pub fn build(queue: &Queue, kernel: &kernel::Kernel) -> BuiltKernel {
    let module = psyforge_llvm::spirv(kernel).unwrap();
    Bundle::build(queue.context(), queue.device(), &module, Effort::Full).unwrap().kernel().unwrap()
}

pub fn upload(queue: &Queue, usm: Usm, words: &[u32]) -> Array {
    let array = Array::zeroed(queue, usm, ArrayLayout::new(4, &[words.len()]).unwrap()).unwrap();
    array.write(0, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    array
}

pub fn download(array: &Array) -> Vec<u32> {
    let mut bytes = vec![0; 4 * array.layout().item_count()];
    array.read(0, &mut bytes).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Replaces each `x` of an array by `3x + term`, so that the order of launches matters.
pub fn step() -> kernel::Kernel {
    let k = KernelBuilder::new("step", 1);
    let words = k.data(k.parameter("words", DataModel::array(1)), Access::Write);
    let term = k.member(k.parameter("term", DataModel::Scalar(Type::I32)), Member::Value);
    let at = k.index(Index::GlobalId, 0);
    k.store(words, at, k.add(k.mul(k.load(words, Type::I32, at), 3), term));
    k.finish().unwrap()
}

pub fn submit(
    queue: &Queue,
    step: &BuiltKernel,
    array: &Array,
    term: u32,
    after: &[&Event],
) -> Result<Event, Error> {
    let term = Argument::Scalar(Const::from_bits(Type::I32, term.into()));
    queue.submit(step, &Grid::range(array.layout().shape()).unwrap(), &[array.argument(), term], after)
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, reason: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn filters_select_devices_or_say_why_not() {
    let Some(device) = sycl_device() else { return };
    for found in Device::all().unwrap() {
        assert_eq!(Device::select(&found.to_string()), Ok(found));
    }
    for malformed in ["", "CPU", "bogus", "opencl:*", "cpu\0"] {
        assert_refused(Device::select(malformed), "is not a SYCL filter");
    }
    assert_refused(Device::select("opencl:cpu:99"), "nothing matches the filter `opencl:cpu:99`");
    assert_refused(Device::select("opencl:cpu:99"), &device.to_string());
}

#[test]
fn each_kind_of_memory_is_computed_on_and_copied() {
    let Some(device) = sycl_device() else { return };
    let queue = Queue::on(&device, Order::OutOfOrder).unwrap();
    let (step, other_handle) = (build(&queue, &step()), queue.clone());
    for usm in [Usm::Device, Usm::Shared, Usm::Host] {
        let (mut array, copy) =
            (upload(&queue, usm, &[1, 2, 3]), upload(&other_handle, Usm::Device, &[7; 3]));
        let stepped = submit(&other_handle, &step, &array, 1, &[]).unwrap();
        let copied = queue.memcpy(&copy, 0, &array, 4..12, &[&stepped]).unwrap();
        queue.wait().unwrap();
        assert!(stepped.is_complete() && copied.is_complete());
        assert_eq!(download(&copy), [7, 10, 7]);
        match array.host_bytes() {
            Ok(bytes) => assert!(usm != Usm::Device && bytes == [4, 0, 0, 0, 7, 0, 0, 0, 10, 0, 0, 0]),
            Err(_) => assert_eq!(usm, Usm::Device),
        }
        assert_refused(array.write(15, &[0; 2]), "do not fit");
        assert_refused(queue.memcpy(&array, 4, &array, 0..8, &[]), "overlaps");
        assert_refused(queue.memcpy(&array, 0, &copy, 0..0, &[]), "is empty");
    }
    let vast = ArrayLayout::new(8, &[1 << 40]).unwrap();
    assert_refused(Array::zeroed(&queue, Usm::Shared, vast), "no room");
}

#[test]
fn a_long_copy_arrives_whole() {
    let Some(device) = sycl_device() else { return };
    let words: Vec<u32> = (0..(2 << 20) + 5).collect();
    assert!(download(&upload(&Queue::on(&device, Order::InOrder).unwrap(), Usm::Device, &words)) == words);
}

#[test]
fn events_order_a_queue_that_is_out_of_order() {
    let Some(device) = sycl_device() else { return };
    let queue = Queue::on(&device, Order::OutOfOrder).unwrap();
    let (step, array) = (build(&queue, &step()), upload(&queue, Usm::Shared, &[0; 1 << 16]));
    let mut last = submit(&queue, &step, &array, 0, &[]).unwrap();
    for term in 1..100 {
        last = submit(&queue, &step, &array, term, &[&last]).unwrap();
    }
    let expected = (1..100).fold(0u32, |x, term| x.wrapping_mul(3).wrapping_add(term));
    assert!(download(&array).iter().all(|&word| word == expected));

    let pending = (0..100).fold(last, |last, term| submit(&queue, &step, &array, term, &[&last]).unwrap());
    drop(array);
    assert!(pending.is_complete());
}

#[test]
fn what_the_runtime_would_take_in_silence_is_refused() {
    let Some(device) = sycl_device() else { return };
    let [queue, stranger] = [(); 2].map(|()| Queue::on(&device, Order::InOrder).unwrap());
    let k = KernelBuilder::new("pair", 1);
    ["a", "b"].iter().for_each(|name| _ = k.parameter(name, DataModel::array(1)));
    k.parameter("shared", DataModel::Array { space: AddressSpace::Local, rank: 1 });
    let kernel = build(&queue, &k.finish().unwrap());
    let [own, foreign] = [&queue, &stranger].map(|queue| upload(queue, Usm::Shared, &[0]));
    let local = |words| Argument::Local(ArrayLayout::new(8, &[words]).unwrap());
    let (grid, good) = (Grid::nd_range(&[4], &[2]).unwrap(), [own.argument(), own.argument(), local(1)]);
    let event = queue.submit(&kernel, &grid, &good, &[]).unwrap();

    let launch = |grid: &Grid, arguments: &[_]| queue.submit(&kernel, grid, arguments, &[]);
    assert_refused(launch(&grid, &good[..2]), "takes 3 arguments, not 2");
    assert_refused(
        launch(&grid, &[good[0], foreign.argument(), good[2]]),
        "`b` was allocated on an unrelated queue",
    );
    assert_refused(launch(&grid, &[good[0], good[1], local(1 << 24)]), "bytes of local memory");
    assert_refused(launch(&Grid::range(&[4]).unwrap(), &good), "needs an nd-range");
    assert_refused(
        launch(&Grid::nd_range(&[1 << 20], &[1 << 20]).unwrap(), &good),
        "work items, not 1048576",
    );
    assert_refused(stranger.submit(&kernel, &grid, &good, &[]), "built for another");
    assert_refused(queue.memcpy(&own, 0, &foreign, 0..4, &[]), "unrelated queue");
    assert_refused(
        stranger.memcpy(&foreign, 4, &foreign, 0..4, &[&event]),
        "event to wait for is from an unrelated",
    );
    assert_refused(Context::new(&[]), "needs a device");
}

/// A processor that can be divided.
pub fn divisible() -> Option<Device> {
    let is_fit = |device: &Device| {
        device.properties().kind == DeviceKind::Cpu && device.properties().compute_units > 1
    };
    let found = sycl_device().filter(is_fit);
    found.is_none().then(|| eprintln!("skipped: there is no SYCL processor with several cores"));
    found
}

#[test]
fn sub_devices_share_memory_and_events_within_a_context() {
    let Some(device) = divisible() else { return };
    let units = device.properties().compute_units;
    assert_eq!(device.partition(&Partition::Equally(1)).unwrap().len(), units);
    let parts = device.partition(&Partition::Counts(vec![1, units - 1])).unwrap();
    assert_eq!(parts.iter().map(|part| part.properties().compute_units).collect::<Vec<_>>(), [1, units - 1]);
    assert_eq!((parts[1].parent(), device.parent()), (Some(&device), None));

    let context = Context::new(&parts).unwrap();
    let [first, second] = [0, 1].map(|part| Queue::new(&context, &parts[part], Order::OutOfOrder).unwrap());
    let steps = [&first, &second].map(|queue| build(queue, &step()));
    let array = upload(&first, Usm::Shared, &[1, 2]);
    let event = submit(&first, &steps[0], &array, 1, &[]).unwrap();
    submit(&second, &steps[1], &array, 2, &[&event]).unwrap();
    assert_eq!(download(&array), [14, 23]);

    assert_refused(submit(&second, &steps[0], &array, 0, &[]), "built for another");
    assert_refused(
        submit(&second, &steps[1], &upload(&first, Usm::Device, &[0]), 0, &[]),
        "another device's memory",
    );
    assert_refused(Queue::new(&context, &device, Order::InOrder), "not one of the context's");
}

#[test]
fn a_bad_partition_is_explained() {
    let Some(device) = sycl_device() else { return };
    for (partition, reason) in [
        (Partition::Counts(vec![]), "has no counts"),
        (Partition::Counts(vec![1, 0]), "has a count of 0"),
        (Partition::Equally(0), "has a count of 0"),
        (Partition::Counts(vec![5000, 5000]), "needs 10000 compute units"),
        (Partition::Affinity(AffinityDomain::L4Cache), "does not support partition `affinity=L4_cache`"),
    ] {
        assert_refused(device.partition(&partition), reason);
    }
}

fn status(field: &str) -> String {
    let text = std::fs::read_to_string("/proc/self/status").unwrap();
    text.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().into()
}

#[test]
fn the_runtime_leaves_signal_handlers_and_the_environment_alone() {
    in_own_process(|| {
        // The C library takes two of the higher signals for itself when a thread starts.
        let caught = || u64::from_str_radix(&status("SigCgt:"), 16).unwrap() & 0x7fff_ffff;
        let before = (caught(), std::env::var_os("OCL_ICD_FILENAMES"));
        let Some(device) = sycl_device() else { return };
        let queue = Queue::on(&device, Order::InOrder).unwrap();
        submit(&queue, &build(&queue, &step()), &upload(&queue, Usm::Shared, &[0; 999]), 0, &[]).unwrap();
        assert_eq!((caught(), std::env::var_os("OCL_ICD_FILENAMES")), before);
    });
}

#[test]
fn ten_thousand_launches_leak_nothing() {
    in_own_process(|| {
        let (Some(device), Some(raw)) = (sycl(&Default::default()), sycl_device()) else { return };
        let b = Builder::new("count");
        let out = b.buffer("out", Access::Write, 0);
        b.store(out, b.item(), b.add(b.load(out, Type::I32, b.item()), 1));
        let executable = device.compile(&b.finish(), Parallelism::Items).unwrap();
        let queue = Queue::on(&raw, Order::OutOfOrder).unwrap();
        let (step, array) = (build(&queue, &step()), upload(&queue, Usm::Shared, &[0; 2]));

        let growth = |launch: &mut dyn FnMut()| {
            let resident = || status("VmRSS:").trim_end_matches(" kB").parse::<i64>().unwrap();
            (0..2000).for_each(|_| launch());
            let before = resident();
            (0..10_000).for_each(|_| launch());
            resident() - before
        };
        let tidy =
            growth(&mut || _ = executable.launch(2, &[&device.allocate(8).unwrap()], &mut carry_on).unwrap());
        let mut kept = Vec::new();
        let leaky = growth(&mut || {
            kept.extend(submit(&queue, &step, &array, 0, &[]).inspect(|event| event.wait().unwrap()))
        });
        println!("10,000 launches added {tidy} KiB, and with one event kept from each, {leaky} KiB");
        // That is 32 bytes, the least that can be allocated, for each launch.
        assert!(tidy < 312 && leaky > 312, "{tidy} KiB, and {leaky} KiB with a leak");
    });
}

#[test]
fn threads_may_open_build_launch_and_close_at_once() {
    let Some(device) = sycl_device() else { return };
    let life = |term: u32| {
        let queue = Queue::on(&device, Order::InOrder).unwrap();
        let module = psyforge_llvm::spirv(&step()).unwrap();
        let step = Bundle::build(queue.context(), &device, &module, Effort::Quick).unwrap().kernel().unwrap();
        let array = upload(&queue, Usm::Device, &[1; 100]);
        submit(&queue, &step, &array, term, &[]).unwrap();
        assert_eq!(download(&array), [3 + term; 100]);
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..5).for_each(life))));
}
