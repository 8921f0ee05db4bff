//! Other ways to use a device: beside others, in parts, and with or without local memory.

use psyforge::Inspection;
use psyforge::models::Entry;
use psyforge::prelude::*;

use crate::Outcome;
use crate::subjects::{diffusion, given};
use crate::target::{Target, bits};

crate::checks! {
    a_sweep_gives_the_bits_of_the_cpu_however_it_is_spread,
}

fn a_sweep_gives_the_bits_of_the_cpu_however_it_is_spread(target: Target) -> Outcome {
    let (model, name) = (diffusion(1.0, 0.01), target.device.to_string());
    let sweep = Sweep::new(given("decision", [0.5])).grid("threshold", [0.5, 1.0]).seed(2);
    let sweep = sweep.estimates(target.estimates() / 2);
    let on = |name: &str| Ok::<_, psyforge::Error>(target.options().device(name.parse()?));
    let mut ways = vec![on(&format!("{name}+cpu"))?];
    match target.device {
        DeviceSpec::Host => ways.push(target.options().lanes(4)),
        DeviceSpec::Cpu => ways.push(on("cpu+host")?),
        _ => ways.push(target.options().shared_memory(false)),
    }
    let has_cores = std::thread::available_parallelism()?.get() > 1;
    if name == "sycl" && has_cores {
        ways.push(on("sycl:cpu/counts=1,1")?);
    }
    let expected = bits(&model.compile(on("cpu")?)?.sweep(&sweep)?.values);
    for options in ways {
        assert!(bits(&model.compile(options.clone())?.sweep(&sweep)?.values) == expected, "{options:?}");
    }
    Ok(())
}

/// Stands in for a GPU where there is none: the kernel that it would run gives the plain interpreter's bits.
pub fn on_a_simulated_gpu(entry: &Entry) -> Outcome {
    let (model, host) = (entry.model()?, Options::new().device(DeviceSpec::Host));
    let sweep = Sweep::new(entry.inputs()).trials(2).estimates(5).seed(3);
    let gpu = host.clone().lanes(2);
    let simulated = model.compile(gpu.clone())?.sweep(&sweep)?;
    // A work-group that shares one simulation's units counts as one lane.
    let mapping = Inspection::of_sweep(&model, &gpu, &sweep)?.statistics()?.mapping;
    let is_shared = mapping.starts_with("each simulation takes") && mapping.contains("work items share");
    assert_eq!(simulated.report.usage.lanes, if is_shared { 1 } else { 2 }, "{mapping}");
    assert!(bits(&simulated.values) == bits(&model.compile(host)?.sweep(&sweep)?.values));
    Ok(())
}
