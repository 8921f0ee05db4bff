"""A pytest plugin that runs PsyNeuLink's own tests under `accelerate`, and notes how each one ends."""

from __future__ import annotations

import gc
import json
import multiprocessing
from collections.abc import Generator
from pathlib import Path

import pytest

import psyforge
from psyforge.bridge.accelerate.report import Report

_ACCELERATION = pytest.StashKey[psyforge.Acceleration]()
# The tests that one process runs.
_BATCH = 12


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--device", default="cpu", help="the device that psyforge runs on")
    parser.addoption("--share", default="0/1", help="I/N runs every Nth test, from the Ith")
    parser.addoption("--outcomes", type=Path, help="gains a line of JSON for each test")
    parser.addoption("--when", default="asked", help="which calls in Python mode are compiled")
    parser.addoption("--only", type=Path, help="a file that lists tests to run without psyforge")


def pytest_configure(config: pytest.Config) -> None:
    acceleration = psyforge.accelerate(device=config.option.device, when=config.option.when, report=False)
    config.stash[_ACCELERATION] = acceleration
    config.add_cleanup(acceleration.stop)
    if config.option.only is not None:
        acceleration.stop()


@pytest.fixture
def set_threads_to_one() -> None:
    """The missing conftest has this too. It is about PsyNeuLink's own threads, of which none start here."""


def pytest_collection_finish() -> None:
    # Scanning all that the test modules have built would slow down every later collection of garbage.
    gc.freeze()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # These are skipped only because PsyNeuLink's own compiler lacks something.
    for node in (node for item in items for node in item.listchain()):
        node.own_markers[:] = [mark for mark in node.own_markers if mark.name != "llvm_not_implemented"]
    if config.option.only is not None:
        listed = set(config.option.only.read_text().splitlines())
        items[:] = [item for item in items if item.nodeid in listed]
    first, stride = map(int, config.option.share.split("/"))
    items[:] = items[first::stride]


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool:
    """Runs a few tests at a time in a fork, since PsyNeuLink slows down with each model that it has built."""

    def run(items: list[pytest.Item]) -> None:
        gc.disable()
        for item, following in zip(items, [*items[1:], None], strict=True):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)

    for start in range(0, len(session.items), _BATCH):
        batch = session.items[start : start + _BATCH]
        child = multiprocessing.get_context("fork").Process(target=run, args=[batch])
        child.start()
        child.join()
        if child.exitcode:
            pytest.exit(f"the tests from {batch[0].nodeid} ended with status {child.exitcode}", returncode=2)
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    path = item.config.option.outcomes
    if path is not None and (report.when == "call" or not report.passed):
        error = call.excinfo
        reason = " ".join(f"{error.typename}: {error.value}".split()) if error else ""
        acceleration = item.config.stash[_ACCELERATION]
        calls = [(each.is_compiled, each.reason, each.calls) for each in acceleration.report.tallies]
        acceleration.report = Report()
        outcome = {"test": item.nodeid, "outcome": report.outcome, "reason": reason, "calls": calls}
        with path.open("a") as lines:
            print(json.dumps(outcome), file=lines)
    return report
