"""Ctrl-C, progress, threads and forks."""

import io
import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from specimens import counter, diffusion

import psyforge as pf

# With no drift, and this step limit, each of these would take seconds at the least.
STEPS = 500_000_000
ENDLESS = {
    "run": lambda simulator, **options: simulator.run({"decision": [1, 0]}, **options),
    "sweep": lambda simulator, **options: simulator.sweep({"decision": [0]}, estimates=999, **options),
    "search": lambda simulator, **options: simulator.search(
        {"decision": [0]}, {"rate": range(999)}, maximize="decision", **options
    ),
}


@contextmanager
def interrupted(after: float):
    """Expects the block to end in Ctrl-C. A Python thread presses it, so the job must release the GIL."""
    timer = threading.Timer(after, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


@pytest.fixture(scope="module")
def simulator():
    simulator = diffusion().compile(step_limit=STEPS)
    simulator.run({"decision": [1]})
    simulator.sweep({"decision": [1]})
    return simulator


@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c_ends_a_job_and_leaves_the_simulator_as_it_was(simulator, job):
    trials_done = simulator.state["trials_done"]
    with interrupted(after=0.3):
        ENDLESS[job](simulator)
    assert simulator.state["trials_done"] == trials_done
    assert simulator.run({"decision": [2]})["decision"] == 0.5


@pytest.mark.parametrize(
    ("stream", "progress", "shown"),
    [(Terminal, None, True), (Terminal, False, False), (io.StringIO, None, False), (io.StringIO, True, True)],
)
def test_a_long_job_shows_a_bar_if_it_is_wanted(simulator, monkeypatch, stream, progress, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr("psyforge._progress.QUIET_SECONDS", 0.05)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    with interrupted(after=1):
        ENDLESS["sweep"](simulator, progress=progress)
    assert ("0/999" in sys.stderr.getvalue()) == shown


@pytest.mark.parametrize(("progress", "lines"), [(None, 1), (False, 0)])
def test_a_long_job_states_its_size_once_in_a_log(simulator, monkeypatch, capsys, progress, lines):
    monkeypatch.setattr("psyforge._progress.UNWATCHED_QUIET_SECONDS", 0.05)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    with interrupted(after=1):
        ENDLESS["sweep"](simulator, progress=progress)
    assert capsys.readouterr().err.count("has done 0 of 999") == lines


def test_a_short_job_is_silent_unless_a_bar_is_asked_for(simulator, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr("psyforge._progress.QUIET_SECONDS", 60)
    simulator.run({"decision": [1]})
    assert sys.stderr.getvalue() == ""
    simulator.run({"decision": [1]}, progress=True)
    assert "diffusion" in sys.stderr.getvalue()


def test_threads_that_share_a_simulator_take_turns():
    simulator = counter().compile()

    def work(value):
        assert simulator.sweep({"sum": [value]})["sum.OutputPort-0"] == value
        return simulator.run({"sum": [1]}, 1000)["sum"][-1, 0]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(32))) == list(range(1000, 33000, 1000))


def test_a_signal_handler_cannot_deadlock_the_job_that_it_interrupts(simulator):
    previous = signal.signal(signal.SIGINT, lambda *_: simulator.reset())
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    try:
        with pytest.raises(pf.Error, match="busy"):
            ENDLESS["sweep"](simulator)
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_fork_a_model_works_and_a_simulator_says_that_it_cannot(simulator):
    model = diffusion()
    arguments = ({"decision": [2]}, None, 100_000, 1)
    expected = model.sweep(*arguments, threads=2)

    def child():
        assert model.sweep(*arguments, threads=2).equals(expected)
        with pytest.raises(pf.Error, match="fork"):
            simulator.run({"decision": [1]})

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(timeout=60)
    assert process.exitcode == 0
