"""The package as a whole: its command, its imports, its stubs and its manual."""

import importlib.metadata
import io
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
from specimens import ROOT, published

import psyforge as pf

COMMAND = Path(sysconfig.get_path("scripts")) / "psyforge"


def execute(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*map(str, arguments)], capture_output=True, text=True, cwd=ROOT, check=False)


def test_the_command_gives_psyneulinks_answer():
    done = execute(COMMAND, "run", "models/ddm/model.toml", "--inputs", "models/ddm/inputs.csv")
    assert done.returncode == 0, done.stderr
    answer = published("ddm")[2]
    table = np.loadtxt(io.StringIO(done.stdout), delimiter=",", skiprows=1)
    np.testing.assert_allclose(table[:, 1:], np.squeeze(answer["results"]), **answer["tolerance"])


def test_the_commands_exit_status_comes_through():
    done = execute(sys.executable, "-m", "psyforge", "graph", "absent.toml")
    assert (done.returncode, done.stdout) == (2, "")
    assert "absent.toml" in done.stderr


def test_importing_leaves_out_the_heavy_packages():
    done = execute(sys.executable, "-c", "import sys; from psyforge import Model; print(*sys.modules)")
    assert "psyforge" in done.stdout.split()
    assert not {"pandas", "psyneulink", "tqdm", "xarray"} & set(done.stdout.split())


def test_the_version_is_the_distributions():
    assert pf.__version__ == importlib.metadata.version("psyforge")


def test_the_stubs_agree_with_the_native_module(tmp_path):
    # Reading all that the rest of the package imports would take a minute.
    (tmp_path / "mypy.ini").write_text("[mypy]\nfollow_imports = skip\n")
    settings = ["--mypy-config-file", tmp_path / "mypy.ini"]
    done = execute(sys.executable, "-m", "mypy.stubtest", *settings, "psyforge._native")
    assert done.returncode == 0, done.stdout
