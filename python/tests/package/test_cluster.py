"""Sweeps and fits on a Dask cluster of worker processes."""

import contextlib
import os
import signal
from types import SimpleNamespace

import distributed
import pytest
from distributed.diagnostics.plugin import SchedulerPlugin, WorkerPlugin
from specimens import diffusion

import psyforge as pf
from psyforge import _cluster, _options

# Windows has no SIGKILL, and there SIGTERM cannot be caught either.
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@contextlib.contextmanager
def local_client(workers):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=workers, threads_per_worker=1, processes=True, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with local_client(2) as client:
        yield client


def assassin(note):
    """Makes the first worker that begins its third part of a sweep kill itself, with that part in hand."""

    class Assassin(WorkerPlugin):
        begun = 0

        def transition(self, key, start, finish, **_):
            self.begun += finish == "executing" and "sweep" in key
            if self.begun == 3 and not note.exists():
                note.write_text(str(os.getpid()))
                os.kill(os.getpid(), KILL)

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


def test_a_sweep_outlives_the_only_worker_that_held_its_job(tmp_path):
    """An old scheduler hangs if a task is in its queue at that moment."""
    model, options = diffusion(noise=0.7), {"estimates": 3000, "seed": 1}
    with local_client(1) as client:
        [worker] = client.run(os.getpid).values()

        class KillOnceQueued(SchedulerPlugin):
            def transition(self, key, start, finish, *_, **__):
                if finish == "queued" and "sweep" in key and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os.kill(worker, KILL)

        client.register_plugin(KillOnceQueued())
        spread = model.sweep({"decision": [1]}, client=client, **options)
    assert (tmp_path / "killed").exists()
    assert spread.identical(model.sweep({"decision": [1]}, **options))


def test_an_old_dask_is_refused(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(distributed, "__version__", "2024.6.0")
        with pytest.raises(pf.InputError, match=r"this process has .* 2024\.6\.0.*distributed>=2024\.6\.1"):
            diffusion().sweep({"decision": [1]}, client=client)
    monkeypatch.setattr(client, "run_on_scheduler", lambda _: "2023.12.1")
    with pytest.raises(pf.InputError, match=r"scheduler has .* 2023\.12\.1"):
        diffusion().sweep({"decision": [1]}, client=client)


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


def test_a_worker_that_joins_takes_the_gpu_that_is_least_used(mock_gpus):
    def device_of(settings):
        return settings["device"]

    settings = _options.checked(_options.SETTINGS, {"device": "cuda"})
    with local_client(2) as client, _cluster.Cluster(client, device_of, settings) as cluster:

        def devices(count):
            client.wait_for_workers(count)
            tasks = {
                address: client.submit(_cluster._Job.opened, cluster._job, workers=[address], pure=False)
                for address in client.nthreads()
            }
            return client.gather(tasks)

        before = devices(2)
        assert sorted(before.values()) == ["cuda", "cuda:1"]
        for lost in ("cuda:1", "cuda"):
            client.restart_workers([address for address, device in before.items() if device == lost])
            after = devices(2)
            assert [device for address, device in after.items() if address not in before] == [lost]
            before = after
        client.cluster.scale(4)
        assert sorted(devices(4).values()) == ["cuda", "cuda", "cuda:1", "cuda:1"]


def test_only_workers_that_see_a_card_compete_for_it():
    scheduler = SimpleNamespace(workers={name: SimpleNamespace(extra={}) for name in "abcd"})
    sees = {"a": ["x/1"], "b": ["x/1", "x/0"], "c": ["y/1", "y/0"], "d": ["x/0", "x/1"]}
    claims = [_cluster._claim(name, cards, scheduler) for name, cards in sees.items()]
    assert claims == ["x/1", "x/0", "y/1", "x/0"]
    # At its next job, a worker keeps its card unless another has become less used.
    assert _cluster._claim("b", sees["b"], scheduler) == "x/0"
    del scheduler.workers["a"]
    assert _cluster._claim("d", sees["d"], scheduler) == "x/1"
