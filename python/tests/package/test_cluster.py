"""Sweeps and fits on a Dask cluster of worker processes."""

import os
import signal

import distributed
import pytest
from distributed.diagnostics.plugin import WorkerPlugin
from specimens import diffusion

import psyforge as pf
from psyforge import _cluster


@pytest.fixture(scope="module")
def client():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def assassin(note):
    """Makes the first worker that begins its third part of a sweep kill itself, with that part in hand."""

    class Assassin(WorkerPlugin):
        begun = 0

        def transition(self, key, start, finish, **_):
            self.begun += finish == "executing" and "sweep" in key
            if self.begun == 3 and not note.exists():
                note.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

    return Assassin()


@pytest.mark.filterwarnings("ignore::psyforge.SimulationWarning")
@pytest.mark.parametrize("reduce", [None, "mean"])
def test_a_sweep_that_loses_a_worker_is_the_same_bit_for_bit(client, reduce, tmp_path):
    model, grid = diffusion(noise=0.7), {"threshold": [0.5, -1, 1.3], "non_decision_time": [0.1, 0.2]}
    options = {"estimates": 3000, "noise": "fresh", "reduce": reduce}
    client.register_plugin(assassin(tmp_path / "killed"), name="assassin")
    spread = model.sweep({"decision": [1, 2]}, grid, client=client, checkpoint=tmp_path / "work", **options)
    client.unregister_worker_plugin("assassin")
    assert (tmp_path / "killed").exists()

    alone = model.sweep({"decision": [1, 2]}, grid, seed=spread.attrs["seed"], **options)
    resumed = model.sweep({"decision": [1, 2]}, grid, checkpoint=tmp_path / "work", **options)
    for other in (spread, resumed):
        assert other.identical(alone)
        assert (
            other["decision.RESPONSE_TIME"].values.tobytes()
            == alone["decision.RESPONSE_TIME"].values.tobytes()
        )


def test_each_worker_compiles_once(client):
    def compilations():
        return [*_cluster._opened.values()][-1][0].compilations()

    client.wait_for_workers(2)
    diffusion(noise=0.7).sweep({"decision": [1]}, estimates=50_000, client=client, device="auto")
    assert list(client.run(compilations).values()) == [1, 1]


def test_fits_are_the_same_as_in_one_process(client):
    data = {"x": [1, 2] * 4, "rt": [0.6, 0.4, 1.5, 0.7, 0.9, 0.5, 2.1, 1.0], "who": list("aaaabbbb")}
    options = {
        "rt": ("RESPONSE_TIME", "rt"),
        "free": {"threshold": (0.2, 3)},
        "estimates": 500,
        "lapse": 0.05,
    }
    model, options = (
        diffusion(noise=0.7),
        {**options, "inputs": {"decision": "x"}, "by": "who", "bootstrap": 2},
    )
    spread = pf.fit(model, data, **options, client=client)
    assert spread.to_frame().equals(pf.fit(model, data, **options, seed=spread["a"].seed).to_frame())


def test_a_workers_error_reaches_the_caller(client):
    with pytest.raises(pf.DeviceError, match="cuda:99"):
        diffusion().sweep({"decision": [1]}, client=client, device="cuda:99")


def test_workers_that_see_the_same_gpus_take_one_each():
    ranks = _cluster.ranks({"a:1": ("a", None), "a:2": ("a", None), "b:1": ("b", "0"), "b:2": ("b", "1")})
    devices = [_cluster.choose_device("cuda", ["cuda:0", "cuda:1"], rank) for rank in ranks.values()]
    assert devices == ["cuda:0", "cuda:1", "cuda:0", "cuda:0"]
    assert _cluster.choose_device("auto", [], 1) == "cpu"
