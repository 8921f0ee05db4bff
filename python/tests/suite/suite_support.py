"""Stands in for the root conftest.py that PsyNeuLink's source distribution lacks.

`python/tools/run_suite.py` loads this as a plugin.
Provides the mode parameters, `pytest.helpers` entries and per-test reset that the tests
expect. Double precision only; CUDA, PyTorch and stress tests are skipped.
"""

import inspect
import itertools

import numpy as np
import psyneulink as pnl
import pytest
from psyneulink.core import llvm as pnlvm
from psyneulink.core.globals import registry
from psyneulink.core.globals.utilities import set_global_seed

Mode = pnl.ExecutionMode
CPU = [pytest.mark.llvm]
GPU = [pytest.mark.llvm, pytest.mark.cuda]
COMP_MODES = {
    Mode.Python: [],
    Mode._LLVMPerNode: CPU,
    Mode._LLVMExec: CPU,
    Mode.LLVMRun: CPU,
    Mode.PTXRun: GPU,
}
UNIT_MODES = {"Python": [], "LLVM": CPU, "PTX": GPU}


def _params(table, without=None):
    return [pytest.param(mode, marks=marks) for mode, marks in table.items() if mode is not without]


def _comp_and_ocm_modes():
    whole = [(m, "Python" if m is Mode.Python else "None", str(m), k) for m, k in COMP_MODES.items()]
    search_only = [(Mode.Python, m, f"Python-{m}", k) for m, k in UNIT_MODES.items() if k]
    return [pytest.param(comp, ocm, id=name, marks=k) for comp, ocm, name, k in whole + search_only]


def _compiled(kind, obj, mode, tags):
    execution = getattr(pnlvm.execution, kind)(obj, tags=frozenset(tags))  # looked up late: this is a seam
    return getattr(execution, {"LLVM": "execute", "PTX": "cuda_execute"}[mode])


def _func_execution(func, mode, *, tags=frozenset(), member="function"):
    return getattr(func, member) if mode == "Python" else _compiled("FuncExecution", func, mode, tags)


def _mech_execution(mech, mode, *, tags=frozenset(), member="execute"):
    if mode == "Python":
        return lambda x: (getattr(mech, member)(x), mech.output_values)[1]
    return _compiled("MechExecution", mech, mode, tags)


def _flatten(x):
    return [leaf for item in x for leaf in _flatten(item)] if np.iterable(x) else [np.asarray(x).item()]


def _subclasses(type_=pnl.Component, module=pnl, exclude_type=(), include_abstract=True, sort=True):
    found = [
        c
        for c in (getattr(module, n) for n in module.__all__)
        if inspect.isclass(c)
        and issubclass(c, type_)
        and not issubclass(c, exclude_type or ())
        and (include_abstract or not inspect.isabstract(c))
    ]
    return sorted(found, key=lambda c: c.__name__) if sort else found


HELPERS = {
    "get_func_execution": _func_execution,
    "get_mech_execution": _mech_execution,
    "get_comp_execution_modes": lambda: _params(COMP_MODES),
    "get_comp_and_ocm_execution_modes": _comp_and_ocm_modes,
    "get_all_subclasses": _subclasses,
    "cuda_param": lambda value: pytest.param(value, marks=GPU),
    "llvm_current_fp_precision": lambda: "fp64",
    "expand_np_ndarray": lambda x: _flatten(x) if np.iterable(x) else x.tolist(),
    "power_set": lambda s: [c for n in range(len(s) + 1) for c in itertools.combinations(s, n)],
    "numpy_uses_avx512": lambda: (
        "AVX512" in str(np.show_config(mode="dicts")["SIMD Extensions"].get("found"))
    ),
}


def pytest_configure(config):
    pnl._called_from_pytest = True
    config.option.benchmark_disable = True  # each benchmarked call runs exactly once
    config.addinivalue_line("filterwarnings", "ignore::pytest.PytestUnknownMarkWarning")
    for name, helper in HELPERS.items():
        pytest.helpers.register(helper, name=name)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # Components built while importing test modules must not use up the default names.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_register_auto_name_prefix", "__pnl_pytest_")
        return (yield)


def pytest_generate_tests(metafunc):
    wanted = metafunc.fixturenames
    for name in ("func_mode", "mech_mode"):
        if name in wanted:
            metafunc.parametrize(name, _params(UNIT_MODES))
    if "comp_mode" in wanted:
        without = Mode._LLVMPerNode if "comp_mode_no_per_node" in wanted else None
        metafunc.parametrize("comp_mode", _params(COMP_MODES, without))
    if "autodiff_mode" in wanted:
        metafunc.parametrize(
            "autodiff_mode", _params({Mode.PyTorch: [pytest.mark.pytorch], Mode.LLVMRun: CPU})
        )


@pytest.fixture
def comp_mode_no_per_node():
    """Asking for this fixture drops the per-node mode from comp_mode."""


def skip_reason(item):
    marks = {m.name for m in item.iter_markers()}
    if {"llvm", "llvm_not_implemented"} <= marks:
        return "PsyNeuLink does not compile this"
    if "pytorch" in marks and not pnl.torch_available:
        return "needs torch"
    return next((f"{m} test" for m in ("cuda", "stress") if m in marks), None)


def pytest_runtest_setup(item):
    if reason := skip_reason(item):
        pytest.skip(reason)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    np.random.seed(0)
    set_global_seed(0)  # expected values depend on the default seeds counting up from here


def pytest_runtest_teardown():
    for names in pnl.primary_registries:
        pnl.clear_registry(names)
    pnlvm.cleanup()
