"""Memory over the life of a long process."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import psyforge as pf

def resident():
    with open("/proc/self/statm") as file:
        _, pages, of_files, *_ = map(int, file.read().split())
    # The system drops and reloads the pages of libraries as it pleases.
    return (pages - of_files) * 4096

def use(slope):
    node = pf.ProcessingMechanism("a", function=pf.Linear(slope=slope))
    simulator = pf.Composition("line", nodes=[node]).build().compile(threads=1)
    assert simulator.run({"a": [2]})["a"] == 2 * slope
    return simulator

def growth(slopes, keep):
    before = resident()
    kept = [simulator for simulator in map(use, slopes) if keep]
    return (resident() - before) // len(slopes)

growth(range(100), keep=False)
print(growth(range(100, 1100), keep=False), growth(range(100), keep=True))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_compiling_a_thousand_models_leaks_nothing():
    environment = os.environ | {"PSYFORGE_CACHE": "off"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, check=True)
    dropped, kept = map(int, done.stdout.split())
    # In bytes for each model. The code of one takes a page at the least.
    assert dropped < 512
    assert kept > 4096
