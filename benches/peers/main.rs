//! Times psyforge beside hand-written peers on two workloads, and prints the ratios.
//!
//! ```sh
//! cargo bench --bench peers                      # one thread and all cores, against numba
//! cargo bench --bench peers -- --device cuda     # against CUDA with cuRAND
//! cargo bench --bench peers -- --device sycl     # against psyforge's own `cpu`, on all cores
//! ```

mod peer;
mod workload;

use std::error::Error;
use std::path::PathBuf;

use clap::Parser;
use psyforge::prelude::*;

use workload::{Rate, Workload};

#[derive(Parser)]
struct Arguments {
    /// `cpu`, `cuda`, a SYCL device, or several devices.
    #[arg(long, default_value = "cpu")]
    device: DeviceSpec,
    /// A Python that has numba, or for `cuda` CuPy.
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Means of so many trials that differ by more than this are not of the same model.
const MEAN_TOLERANCE: f64 = 0.02;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    if matches!(arguments.device, DeviceSpec::Sycl(_) | DeviceSpec::Several(_)) {
        return against_cpu(arguments.device);
    }
    let on_gpu = matches!(arguments.device, DeviceSpec::Cuda(_));
    let base = Options::new().device(arguments.device);
    let single = base.clone().precision(Precision::F32);
    let variants = match on_gpu {
        true => [
            ("f32, fast maths", single.clone().math(Math::Fast)),
            ("f32, portable maths", single),
            ("f64", base),
        ],
        false => [
            ("f32, one thread", single.clone().threads(1)),
            ("f64, one thread", base.threads(1)),
            ("f32, all cores", single),
        ],
    };
    let device = psyforge::devices().into_iter().find(|info| info.spec == arguments.device);
    println!("{}: {}", arguments.device, device.map(|info| info.description).unwrap_or_default());

    let mut peers = peer::baseline(&arguments.python, if on_gpu { "cuda" } else { "numba" })?;
    if !on_gpu {
        peers.extend(
            peer::cpu_limit().inspect_err(|error| println!("no limit kernel: {error}")).unwrap_or_default(),
        );
    }
    for workload in Workload::all()? {
        let rivals: Vec<_> = peers.iter().filter(|peer| peer.workload == workload.name).collect();
        println!(
            "\n{:<40} {:>10} {:>11}   ratio to each peer in turn",
            workload.name, "steps/s", "mean steps"
        );
        for peer in &rivals {
            println!("  {:<38} {:>10.3e} {:>11.1}", peer.peer, peer.steps_per_s, peer.mean_steps);
        }
        for (label, options) in &variants {
            let Rate { steps_per_s, mean_steps, .. } = workload.measure(options.clone())?;
            let ratios: String =
                rivals.iter().map(|peer| format!(" {:>7.2}x", steps_per_s / peer.steps_per_s)).collect();
            println!(
                "  {:<38} {steps_per_s:>10.3e} {mean_steps:>11.1} {ratios}",
                format!("psyforge, {label}")
            );
            if let Some(peer) =
                rivals.iter().find(|peer| (mean_steps / peer.mean_steps - 1.0).abs() > MEAN_TOLERANCE)
            {
                return Err(format!("the mean number of steps is not that of {}", peer.peer).into());
            }
        }
    }
    Ok(())
}

/// Here the peer is the `cpu` device, which must also give the same bits.
fn against_cpu(device: DeviceSpec) -> Result<(), Box<dyn Error>> {
    let usable = psyforge::devices().into_iter().filter(|info| info.unavailable.is_none());
    usable.for_each(|info| println!("{}: {}", info.spec, info.description));
    println!("\n{:<10} {:>12} {:>12} {:>7}", "steps/s", "cpu", device, "ratio");
    for workload in Workload::all()? {
        for precision in [Precision::F32, Precision::F64] {
            let options = Options::new().precision(precision);
            let (peer, own) = (workload.measure(options.clone())?, workload.measure(options.device(device))?);
            let (peer_rate, rate) = (peer.steps_per_s, own.steps_per_s);
            println!(
                "{}, {precision:<5} {peer_rate:>12.3e} {rate:>12.3e} {:>6.2}x",
                workload.name,
                rate / peer_rate
            );
            if own.fingerprint != peer.fingerprint {
                return Err(
                    format!("the mean is {}, and on `cpu` {}", own.fingerprint, peer.fingerprint).into()
                );
            }
        }
    }
    Ok(())
}
