"""Run reference models under PsyNeuLink and store the answers in <name>.json.

    python record.py ddm lca      record these models
    python record.py --all        record every model in `scripts`
    python record.py --check ...  rerun and compare with the stored files; write nothing

Every execution mode runs in a forked process of its own, so a crash or a hang in
one mode is written down as a result and cannot affect the next.
"""

import argparse
import importlib.util
import json
import multiprocessing
import pathlib
import re
import sys
import time
import traceback
import warnings

import numpy as np

warnings.simplefilter("ignore")
import psyneulink as pnl  # noqa: E402

RTOL, ATOL = 1e-7, 1e-9


def load(path):
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def flat(value):
    """Any nest of arrays and lists, as one list of floats."""
    if isinstance(value, (list, tuple)) or getattr(value, "dtype", None) == np.dtype(object):
        return [x for item in value for x in flat(item)]
    return np.asarray(value, dtype=float).ravel().tolist()


def output_labels(comp):
    labels = []
    for cim_port in comp.output_CIM.input_ports:
        port = cim_port.path_afferents[0].sender
        while isinstance(port.owner, pnl.CompositionInterfaceMechanism):
            inner = next(i for i, o in port.owner.port_map.values() if o is port)
            port = inner.path_afferents[0].sender
        labels.append({"node": port.owner.name, "port": port.name})
    return labels


def schedule(comp):
    """Node names by consideration set, with nested compositions listed under their own name."""
    found = {comp.name: [sorted(n.name for n in group) for group in comp.scheduler.consideration_queue]}
    for node in comp.nodes:
        if isinstance(node, pnl.Composition):
            found.update(schedule(node))
    return found


def simulate(path, mode):
    module = load(path)
    comp, inputs = module.build()
    searches = isinstance(comp.controller, pnl.OptimizationControlMechanism)
    facts, options = {}, {}
    if mode == "python_with_llvm_search":
        comp.controller.comp_execution_mode = "LLVM"
    if mode == "llvm_run":
        options["execution_mode"] = pnl.ExecutionMode.LLVMRun
    elif searches:

        def note_search():
            ocm = comp.controller
            grid = ocm.function.parameters
            facts["control_signals"] = [s.name for s in ocm.control_signals]
            facts["allocation_samples"] = [flat(list(s)) for s in grid.search_space.get(comp)]
            facts.setdefault("grid_values", []).append(flat(grid.saved_values.get(comp)))
            facts.setdefault("chosen_allocation", []).append(flat(ocm.parameters.value.get(comp)))

        options["call_after_trial"] = note_search

    learns = getattr(module, "LEARN", False)
    began = time.process_time()
    (comp.learn if learns else comp.run)(inputs=inputs, **options)
    print(f"  {path.stem}, {mode}: {time.process_time() - began:.1f} CPU s", file=sys.stderr, flush=True)

    if learns:
        facts["final_matrices"] = {
            p.name: np.asarray(p.parameters.matrix.get(comp)).tolist()
            for p in comp.projections
            if isinstance(p, pnl.MappingProjection) and p.parameter_ports["matrix"].mod_afferents
        }
    return {
        "outputs": output_labels(comp),
        "schedule": schedule(comp),
        "searches": searches,
        "results": [[flat(port) for port in trial] for trial in comp.results],
        "facts": facts,
    }


def isolated(path, mode, limit):
    def work(pipe):
        try:
            pipe.send(simulate(path, mode))
        except BaseException as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            text = re.sub(r"0x[0-9a-f]+", "0x..", " ".join(str(error).split()))[:300]
            pipe.send({"error": f"{type(error).__name__} in {where.name}: {text}"})

    forks = multiprocessing.get_context("fork")
    receiver, sender = forks.Pipe(duplex=False)
    child = forks.Process(target=work, args=(sender,))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else {"error": f"no answer in {limit} s"}
    except EOFError:
        child.join()
        return {"error": f"process died with exit code {child.exitcode}"}
    finally:
        child.kill()
        child.join()


def compare(a, b):
    a, b = np.array(flat(a)), np.array(flat(b))
    if a.shape != b.shape:
        return {"agrees": False, "max_abs_diff": None, "note": f"{a.size} numbers against {b.size}"}
    return {
        "agrees": bool(np.allclose(a, b, rtol=RTOL, atol=ATOL)),
        "max_abs_diff": float(np.abs(a - b).max()),
    }


def second_opinion(first, other):
    """How another mode compares with Python mode. Its numbers are kept only where they differ."""
    if "error" in other:
        return {"agrees": None, "error": other["error"]}
    verdict = compare(first["results"], other["results"])
    if not verdict["agrees"]:
        verdict["results"] = other["results"]
    for key in ("grid_values", "chosen_allocation", "final_matrices"):
        if key in other["facts"]:
            mine, theirs = first["facts"][key], other["facts"][key]
            verdict[key] = compare(*(list(x.values()) if isinstance(x, dict) else x for x in (mine, theirs)))
            if not verdict[key]["agrees"]:
                verdict[key]["values"] = theirs
    return verdict


def record(path, limit):
    first = isolated(path, "python", limit)
    if "error" in first:
        return first
    entry = {
        "model": path.stem,
        "psyneulink_version": pnl.__version__,
        "numpy_version": np.__version__,
        "tolerance": {"rtol": RTOL, "atol": ATOL},
        "outputs": first["outputs"],
        "schedule": first["schedule"],
        "llvm_run": second_opinion(first, isolated(path, "llvm_run", limit)),
    }
    if first["searches"]:
        mode = "python_with_llvm_search"
        entry[mode] = second_opinion(first, isolated(path, mode, limit))
    return {**entry, "facts": first["facts"], "results": first["results"]}


def brief(verdict):
    return {
        k: brief(v) if isinstance(v, dict) else v
        for k, v in verdict.items()
        if k not in ("results", "values")
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--check", action="store_true")
    parser.add_argument(
        "--dir",
        type=pathlib.Path,
        default=pathlib.Path(__file__).with_name("scripts"),
        help="folder of models",
    )
    parser.add_argument("--limit", type=int, default=600, help="seconds allowed per mode")
    args = parser.parse_args()
    if not args.models and not args.all:
        parser.error("name a model or give --all")
    names = args.models or sorted(
        p.stem for p in args.dir.glob("*.py") if re.search(r"^def build\(", p.read_text(), re.M)
    )

    failed = False
    for name in names:
        entry = record(args.dir / f"{name}.py", args.limit)
        target = args.dir.parent / f"{name}.json"
        if "error" in entry:
            failed = True
            print(name, "FAILED in Python mode:", entry["error"], flush=True)
        elif args.check:
            stored = json.loads(target.read_text())
            same = (
                compare(stored["results"], entry["results"])["agrees"]
                and stored["outputs"] == entry["outputs"]
                and stored["llvm_run"]["agrees"] == entry["llvm_run"]["agrees"]
            )
            failed |= not same
            print(
                name,
                "identical" if stored == entry else "within tolerance" if same else "DIFFERS",
                flush=True,
            )
        else:
            # Which answers are mostly rounding error is worked out by hand, so it outlasts a recording.
            stored = json.loads(target.read_text()) if target.exists() else {}
            entry |= {key: stored[key] for key in stored.keys() & {"ill_conditioned"}}
            fields = (f" {json.dumps(k)}: {json.dumps(v, separators=(',', ':'))}" for k, v in entry.items())
            target.write_text("{\n" + ",\n".join(fields) + "\n}\n")
            modes = {k: brief(entry[k]) for k in ("llvm_run", "python_with_llvm_search") if k in entry}
            print(name, len(entry["results"]), "trials", json.dumps(modes), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
