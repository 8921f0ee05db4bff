"""Fixtures that several files of tests share."""

import subprocess
import sys

import pandas as pd
import pytest


@pytest.fixture
def mock_gpus(tmp_path, monkeypatch, pytestconfig):
    """Gives each process that the test starts two GPUs, which can be opened but run nothing."""
    if sys.platform != "linux":
        pytest.skip("the mock of the driver is a Linux library")
    source = pytestconfig.rootpath / "backends/tests/devices/mocks/cuda.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "libcuda.so.1", source], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def published(pytestconfig):
    """Reads other people's data, which is kept beside the repository. Without it the test is skipped."""

    def read(name):
        path = pytestconfig.rootpath.parent / "shared/data" / f"{name}.csv"
        if not path.is_file():
            pytest.skip(f"{path.name} is not in ../shared/data")
        return pd.read_csv(path)

    return read
