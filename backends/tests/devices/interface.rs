//! Names, options, buffers, and what is refused.

use psyforge_backends::{Device, DeviceError, DeviceOptions, DeviceSpec, Parallelism, devices};
use psyforge_ir::{Access, Builder, Type};

use crate::harness::{Case, carry_on, cpu, each_kind, gpu, host, simulated_gpu};

#[test]
fn device_names_parse_and_print() {
    let sycl = [
        "sycl",
        "sycl:opencl:cpu:0",
        "sycl:gpu,cpu/equally=2",
        "sycl/counts=1,3",
        "sycl:cpu/affinity=L3_cache",
    ];
    for name in ["host", "cpu", "cuda", "cuda:3", "cuda+cuda:1+sycl:gpu+cpu"].into_iter().chain(sycl) {
        assert_eq!(name.parse::<DeviceSpec>().unwrap().to_string(), name);
    }
    assert_eq!("cuda:0".parse(), Ok(DeviceSpec::Cuda(0)));
    assert_eq!("cuda:0+cpu".parse::<DeviceSpec>().unwrap().members(), [DeviceSpec::Cuda(0), DeviceSpec::Cpu]);
    for (name, hint) in [
        ("gpu", "choose host"),
        ("cpu:1", "unknown"),
        ("cuda:x", "number"),
        ("cpu+", "each side"),
        ("cpu/equally=2", "only a SYCL device"),
        ("sycl:", "a filter"),
        ("sycl/halves", "choose equally=N"),
        ("sycl/equally=0", "count of 0"),
        ("sycl/equally=two", "`two` is not a count"),
        ("sycl/counts=", "no counts"),
        ("sycl/counts=2,0", "count of 0"),
        ("sycl/affinity=L5", "unknown domain; choose one of numa"),
    ] {
        let message = name.parse::<DeviceSpec>().unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(hint), "{message}");
    }
}

#[test]
fn options_are_honoured_or_refused() {
    let refused = [
        (DeviceSpec::Cuda(0), Some(2), None),
        (DeviceSpec::Cuda(0), None, Some(8)),
        (DeviceSpec::Host, Some(2), None),
        (DeviceSpec::Host, None, Some(3)),
        ("sycl".parse().unwrap(), Some(2), None),
        ("host+sycl".parse().unwrap(), None, Some(8)),
        (DeviceSpec::Cpu, Some(0), None),
        (DeviceSpec::Cpu, None, Some(0)),
        (DeviceSpec::Cpu, None, Some(12)),
        (DeviceSpec::Cpu, None, Some(128)),
    ];
    for (spec, threads, lanes) in refused {
        let outcome = Device::open(spec, &DeviceOptions { threads, lanes, ..DeviceOptions::default() });
        assert!(matches!(outcome, Err(DeviceError::InvalidOption(_))), "{outcome:?}");
    }
}

#[test]
fn a_missing_gpu_is_explained() {
    let Err(DeviceError::Unavailable(message)) =
        Device::open(DeviceSpec::Cuda(999), &DeviceOptions::default())
    else {
        panic!("there is no such GPU");
    };
    assert!(message.contains("`cuda:999`") && message.contains("work here: host, cpu"), "{message}");
    let first = devices().into_iter().find(|info| info.spec == DeviceSpec::Cuda(0)).unwrap();
    assert!(first.unavailable.is_none_or(|why| message.contains(&why)));
}

#[test]
fn buffers_are_read_and_written_at_any_offset() {
    for device in each_kind() {
        let (mut buffer, mut model) = (device.allocate(13).unwrap(), [0; 13]);
        for (start, end) in (0..=13).flat_map(|start| (start..=13).map(move |end| (start, end))) {
            model[start..end].iter_mut().zip(end as u8..).for_each(|(byte, step)| *byte ^= step);
            buffer.write(start, &model[start..end]).unwrap();
            let mut found = [0; 13];
            let (head, tail) = found.split_at_mut(start);
            buffer.read(0, head).and(buffer.read(start, tail)).unwrap();
            assert_eq!(found, model);
        }
        assert!(matches!(buffer.write(12, &[0; 2]), Err(DeviceError::InvalidArgument(_))));
        assert!(matches!(buffer.read(usize::MAX, &mut [0]), Err(DeviceError::InvalidArgument(_))));
        assert!(matches!(device.allocate(usize::MAX), Err(DeviceError::OutOfMemory { .. })));
    }
}

#[test]
#[ignore = "it takes all of a GPU's memory, so nothing may run beside it"]
fn a_gpu_that_runs_out_of_memory_says_so_and_recovers() {
    let Some(device) = gpu(&DeviceOptions::default()) else { return };
    let b = Builder::new("number");
    b.store(b.buffer("out", Access::Write, 0), b.item(), b.item());
    let executable = device.compile(&b.finish(), Parallelism::Items).unwrap();
    let (out, mut held) = (device.allocate(4 << 20).unwrap(), Vec::new());
    for bytes in [1 << 30, 1 << 20, 1 << 10] {
        let error = std::iter::repeat_with(|| device.allocate(bytes).map(|buffer| held.push(buffer)));
        assert!(matches!(error.into_iter().find_map(Result::err), Some(DeviceError::OutOfMemory { .. })));
    }
    let starved = executable.launch(1 << 20, &[&out], &mut carry_on);
    assert!(matches!(starved, Err(DeviceError::OutOfMemory { .. })), "{starved:?}");

    drop(held);
    executable.launch(1 << 20, &[&out], &mut carry_on).unwrap();
    let mut word = [0; 4];
    out.read(4 * 1234, &mut word).unwrap();
    assert_eq!(u32::from_le_bytes(word), 1234);
}

#[test]
fn a_launch_checks_its_arguments() {
    let b = Builder::new("checked");
    b.store(b.buffer("out", Access::Write, 16), 3, 1u32);
    let device = host();
    let executable = device.compile(&b.finish(), Parallelism::Items).unwrap();
    let [good, small, foreign] =
        [(&device, 16), (&device, 15), (&cpu(1, None), 16)].map(|(d, n)| d.allocate(n).unwrap());
    let mistakes = [
        (1, vec![], "takes 1 buffers"),
        (1, vec![&small], "needs 16 bytes"),
        (1, vec![&foreign], "is on `cpu`"),
        (u32::MAX, vec![&good], "at most"),
    ];
    for (items, buffers, hint) in mistakes {
        let message = executable.launch(items, &buffers, &mut carry_on).unwrap_err().to_string();
        assert!(message.contains(hint), "{message}");
    }
}

#[test]
fn a_malformed_program_is_an_error() {
    let b = Builder::new("malformed");
    b.store(b.buffer("input", Access::Read, 0), 0, 1u32);
    assert!(matches!(cpu(1, None).compile(&b.finish(), Parallelism::Items), Err(DeviceError::Internal(_))));
}

#[test]
fn lanes_in_flight_obey_the_memory_budget() {
    let b = Builder::new("roomy");
    let (out, scratch) = (b.buffer("out", Access::Write, 0), b.array("scratch", Type::I64, 1000));
    b.for_each(1000, |i| b.store(scratch, i, b.convert(b.mul(i, b.item()), Type::I64)));
    b.store(out, b.item(), b.load(scratch, Type::I64, b.item()));
    let case = Case::new(b.finish(), 500, vec![vec![0; 500]]);
    let budget = |lane_memory| DeviceOptions { lane_memory, ..DeviceOptions::default() };
    let open = |lane_memory| Device::open(DeviceSpec::Cpu, &budget(lane_memory)).unwrap();

    let report = case.check(&open(10_000), Parallelism::Items);
    assert_eq!((report.lanes, report.threads), (1, 1));
    assert!(matches!(
        open(7000).compile(&case.program, Parallelism::Items),
        Err(DeviceError::OutOfMemory { .. })
    ));
    let two_warps = budget(600_000);
    for device in gpu(&two_warps).into_iter().chain([simulated_gpu(32, &two_warps)]) {
        case.check(&device, Parallelism::Items);
    }
}
