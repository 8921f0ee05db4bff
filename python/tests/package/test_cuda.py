"""Forks of a process that has started CUDA. The mock driver crashes if a child calls it."""

import subprocess
import sys

SCRIPT = """
import multiprocessing
import psyforge as pf

model = pf.load("models/ddm/model.toml")
data = {"x": [0.5, 0.1], "rt": [0.6, 0.9]}
problem = {"inputs": {"decision": "x"}, "rt": ("RESPONSE_TIME", "rt"), "free": {"threshold": (0.2, 3)}}
# The mock runs nothing, and a simulated density is the one that launches nothing before it is called.
inherited = {"likelihood": pf.Likelihood(model, data, **problem, density="simulated", device="cuda")}
inherited["simulator"] = model.compile(device="cuda")

def child():
    for attempt in (lambda: inherited["likelihood"]([1.0]), lambda: model.compile(device="cuda")):
        try:
            attempt()
        except pf.DeviceError as error:
            print(error)
    inherited.clear()
    print(model.sweep({"decision": [0.5]}, estimates=3, seed=1, device="cpu").sizes["estimate"])

process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()
raise SystemExit(process.exitcode)
"""


def test_a_forked_child_is_told_to_spawn_and_can_use_the_processor(mock_gpus, pytestconfig):
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    likelihood, simulator, estimates = done.stdout.splitlines()
    assert all(
        "CUDA was started before a fork" in line and "`spawn`" in line for line in (likelihood, simulator)
    )
    assert estimates == "3"
