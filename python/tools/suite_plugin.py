"""A pytest plugin that runs PsyNeuLink's own tests under `accelerate`, and notes how each one ends."""

from __future__ import annotations

import gc
import json
from collections.abc import Generator
from pathlib import Path

import pytest

import psyforge


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--device", default="cpu", help="the device that psyforge runs on")
    parser.addoption("--share", default="0/1", help="I/N runs every Nth test, from the Ith")
    parser.addoption("--outcomes", type=Path, help="gains a line of JSON for each test")


def pytest_configure(config: pytest.Config) -> None:
    config.add_cleanup(psyforge.accelerate(device=config.option.device).stop)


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
    first, stride = map(int, config.option.share.split("/"))
    items[:] = items[first::stride]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    path = item.config.option.outcomes
    if path is not None and (report.when == "call" or not report.passed):
        error = call.excinfo
        reason = " ".join(f"{error.typename}: {error.value}".split()) if error else ""
        with path.open("a") as lines:
            print(json.dumps({"test": item.nodeid, "outcome": report.outcome, "reason": reason}), file=lines)
    return report
