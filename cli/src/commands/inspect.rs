//! `psyforge inspect`

use psyforge_core::graph::MechanismId;
use psyforge_core::{Model, Path};
use psyforge_runtime::{CompileStatistics, ExecutionOptions, Inputs, Inspection, Listing, Maybe, Sweep};
use serde_json::{Map, Value, json};

use crate::arguments::InspectArguments;
use crate::failure::Result;
use crate::messages::counted;
use crate::output::{print, print_json};

/// A parameter with more numbers is listed by its shape.
const MOST_LISTED_NUMBERS: usize = 64;

pub(super) fn inspect(arguments: &InspectArguments) -> Result {
    let (model, views) = (arguments.model.load()?, &arguments.views);
    let inspection = inspection(&model, arguments)?;
    if arguments.json {
        return print_json(&summary_as_json(&model));
    }
    let mut sections = Vec::new();
    sections.extend(views.parameters.then(|| parameters(&model)));
    sections.extend(views.schedule.then(|| inspection.schedule()));
    sections.extend(views.structs.then(|| structs(&inspection)).transpose()?);
    sections.extend(views.lowered.then(|| inspection.lowered_ir()).transpose()?);
    sections.extend(views.ir.then(|| inspection.simplified_ir()).transpose()?);
    let listings = [
        (views.mapping, Listing::Mapping),
        (views.expanded, Listing::Ir),
        (views.llvm, Listing::Llvm),
        (views.assembly, Listing::Assembly),
        (views.ptx, Listing::Ptx),
        (views.spirv, Listing::Spirv),
    ];
    for (wanted, form) in listings {
        sections.extend(wanted.then(|| inspection.listing(form)).transpose()?);
    }
    sections.extend(views.statistics.then(|| inspection.statistics().map(statistics)).transpose()?);
    print(&if sections.is_empty() { summary(&model) } else { sections.join("\n") })
}

fn inspection(model: &Model, arguments: &InspectArguments) -> Result<Inspection> {
    let options = arguments
        .compiler
        .options(ExecutionOptions::default(), arguments.views.ptx || arguments.views.spirv)?;
    if !arguments.sweep && arguments.grid.is_empty() && arguments.estimates.is_none() {
        return Ok(Inspection::of_run(model, &options));
    }
    let sweep =
        arguments.model.sweep(model, Inputs::new(), &arguments.grid, arguments.compiler.declared.rng)?;
    Ok(Inspection::of_sweep(model, &options, &sweep.maybe(arguments.estimates, Sweep::estimates))?)
}

fn summary(model: &Model) -> String {
    let graph = model.graph();
    let units = |count: usize| counted(count as u64, "unit");
    let name = |id| graph.path_of(id).to_string();
    let mechanisms = (0..graph.mechanisms.len()).map(MechanismId).map(|id| {
        let ports: Vec<&str> = graph[id].output_ports.iter().map(|&port| graph[port].path.name()).collect();
        (name(id), format!("{}, with ports {}", graph[id].kind.name(), ports.join(", ")))
    });
    let inputs = graph.top().inputs.iter().map(|&id| (name(id), units(graph[id].default_input().len())));
    let outputs =
        graph.top().outputs.iter().map(|&port| (graph[port].path.to_string(), units(graph[port].width)));
    format!(
        "model {}\n\nmechanisms\n{}\ninputs\n{}\noutputs\n{}\n{}; list them with --parameters",
        model.name(),
        aligned(mechanisms),
        aligned(inputs),
        aligned(outputs),
        counted(model.parameters().count() as u64, "parameter"),
    )
}

fn summary_as_json(model: &Model) -> Value {
    let graph = model.graph();
    let mechanisms = (0..graph.mechanisms.len()).map(MechanismId).map(|id| {
        let ports: Vec<&str> = graph[id].output_ports.iter().map(|&port| graph[port].path.name()).collect();
        json!({"name": graph.path_of(id).to_string(), "type": graph[id].kind.name(), "ports": ports})
    });
    let sized = |name: &Path, units: usize| json!({"name": name.to_string(), "units": units});
    let inputs =
        graph.top().inputs.iter().map(|&id| sized(graph.path_of(id), graph[id].default_input().len()));
    let outputs = graph.top().outputs.iter().map(|&port| sized(&graph[port].path, graph[port].width));
    let parameters = model.parameters().map(|(path, value)| {
        let value = match value.rank() {
            0 => json!(value.as_scalar()),
            1 => json!(value.values()),
            _ => value.rows().collect(),
        };
        (path.to_string(), value)
    });
    json!({
        "name": model.name(),
        "mechanisms": mechanisms.collect::<Value>(),
        "inputs": inputs.collect::<Value>(),
        "outputs": outputs.collect::<Value>(),
        "parameters": parameters.collect::<Map<_, _>>(),
    })
}

fn parameters(model: &Model) -> String {
    let lines = model.parameters().map(|(path, value)| match value.values().len() {
        ..=MOST_LISTED_NUMBERS => format!("{path} = {value}\n"),
        _ => format!("{path} = {}\n", value.describe_shape()),
    });
    lines.collect()
}

/// The model's own structs, which nest those of all its components.
fn structs(inspection: &Inspection) -> Result<String> {
    let mut sections = Vec::new();
    for (_, structs) in inspection.structs()?.iter().take(1) {
        let layouts = [
            ("input", &structs.input),
            ("output", &structs.output),
            ("parameters", &structs.parameters),
            ("state", &structs.state),
            ("data", &structs.data),
        ];
        sections.extend(layouts.map(|(name, layout)| format!("{name}, {} bytes\n{layout}", layout.bytes())));
    }
    Ok(sections.join("\n"))
}

fn statistics(compiled: CompileStatistics) -> String {
    let counts = [
        ("struct types", compiled.structs),
        ("functions", compiled.functions),
        ("functions reused", compiled.function_reuses),
        ("kernels", compiled.kernels),
        ("IR statements", compiled.statements),
        ("lanes", compiled.lanes),
        ("bytes in a lane's frame", compiled.frame_bytes),
        ("bytes of code", compiled.code_bytes),
    ];
    let times =
        [("lowering", compiled.lowering), ("passes", compiled.passes), ("code generation", compiled.codegen)];
    let counts = counts.map(|(name, count)| (name.to_owned(), count.to_string()));
    let times = times.map(|(name, time)| (name.to_owned(), format!("{:.1} ms", time.as_secs_f64() * 1e3)));
    format!(
        "compile statistics\n{}",
        aligned(counts.into_iter().chain(times).chain([("mapping".into(), compiled.mapping)]))
    )
}

/// Indented lines of two columns.
fn aligned(rows: impl Iterator<Item = (String, String)>) -> String {
    let rows: Vec<_> = rows.collect();
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(name, detail)| format!("  {name:width$}  {detail}\n")).collect()
}
