"""The SYCL runtime that pip installs, in a process that has nothing to point at it."""

import importlib.util
import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, signal
import psyforge as pf

# A job in the background starts with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
model = pf.load("models/ddm/model.toml")
def sweep(device):
    return model.sweep({"decision": [0.5]}, estimates=100, seed=1, device=device)

assert sweep("sycl").equals(sweep("cpu"))
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted", flush=True)

if os.fork() == 0:
    try:
        model.compile(device="sycl")
    except pf.DeviceError as error:
        print(error)
else:
    os.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="SYCL is for Linux")
def test_sycl_needs_no_setting_keeps_ctrl_c_and_refuses_a_fork(pytestconfig):
    if not importlib.util.find_spec("dpctl") and "sycl" not in os.environ.get("PSYFORGE_TEST_DEVICES", ""):
        pytest.skip("dpctl is not installed")
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(
        command, env={}, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("interrupted\n")
    assert "loaded before a fork" in done.stdout
