"""Sweeps, fits and samplers on a Dask cluster.

A job is an ordinary task's result, so the scheduler can make it again on any worker, and its parts are tasks
that depend on it. Each worker process compiles a job once. Losing a worker loses only its running tasks.
"""

from __future__ import annotations

import copy
import os
import socket
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from psyforge import _native
from psyforge._arguments import Floats
from psyforge.errors import InputError

if TYPE_CHECKING:
    from psyforge._native import _OnProgress

PackedPiece: TypeAlias = tuple[dict[str, Any], Floats]
Opener: TypeAlias = Callable[["_native._Record"], Any]

# A task grows until it takes this long, or until its results are this many numbers.
_TASK_SECONDS = 1.0
_MOST_NUMBERS = 1 << 22
_KEPT_JOBS = 4
# Before this release, a scheduler that lost the input of a queued task sent the task out anyway, and hung.
# The `dask` extra in pyproject.toml asks for the same.
_OLDEST_DASK = "2024.6.1"
# The key under which the scheduler notes a worker's GPU.
_CLAIM = "psyforge_gpu"

_T = TypeVar("_T")

_opened: dict[tuple[str, int], Any] = {}
_opening = threading.Lock()


def _own_gpu() -> str | None:
    """The GPU for this worker, if it sees any. The scheduler shares them out, since it knows who is alive."""
    from distributed import get_client, get_worker

    names = [name for name, _, lack in _native.devices() if name.startswith("cuda") and lack is None]
    if not names:
        return None
    # This variable renumbers the GPUs, so a card can be `cuda:0` to one worker and `cuda:1` to another.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    numbers = visible.split(",") if visible else [str(number) for number in range(len(names))]
    cards = [f"{socket.gethostname()}/{number.strip()}" for number in numbers[: len(names)]]
    return names[cards.index(get_client().run_on_scheduler(_claim, get_worker().address, cards))]


def _claim(address: str, cards: list[str], dask_scheduler: Any) -> str:
    """Gives a worker whichever of its cards the other workers use least. In a tie, it keeps its present card.

    This runs on the scheduler's one thread, so no two claims cross. A claim is kept with the scheduler's
    record of its worker, and so ends when the worker is lost.
    """
    claims = {name: worker.extra.get(_CLAIM) for name, worker in dask_scheduler.workers.items()}
    own = claims.pop(address, None)
    uses = Counter(claims.values())
    card = min(cards, key=lambda card: (uses[card], card != own))
    if address in dask_scheduler.workers:
        dask_scheduler.workers[address].extra[_CLAIM] = card
    return card


def _dask_version() -> str:
    import distributed

    return str(distributed.__version__)


def _require_recent_dask(where: str, version: str) -> None:
    from packaging.version import Version

    if Version(version) < Version(_OLDEST_DASK):
        raise InputError(
            f"{where} has Dask's `distributed` {version}, with which a job hangs if a worker is lost; "
            f"install {_OLDEST_DASK} or later: pip install 'distributed>={_OLDEST_DASK}'"
        )


class _Job:
    """What a worker needs to open its own simulator or likelihood."""

    def __init__(self, opener: Opener, settings: _native._Record) -> None:
        self.token = uuid.uuid4().hex
        self._opener = opener
        self._settings = settings

    def opened(self) -> Any:
        key = (self.token, os.getpid())
        with _opening:
            _opened[key] = _opened.pop(key, None) or self._opener(self._own_settings())
            if len(_opened) > _KEPT_JOBS:
                del _opened[next(iter(_opened))]
            return _opened[key]

    def _own_settings(self) -> _native._Record:
        settings = self._settings.copy()
        if settings["device"] in ("auto", "cuda"):
            # Where there is no GPU, opening `cuda` says what is missing.
            settings["device"] = _own_gpu() or ("cpu" if settings["device"] == "auto" else "cuda")
        if settings["device"] == "cpu" and settings["threads"] is None:
            # Dask runs a task on each of a worker's threads.
            settings["threads"] = 1
        return settings


class Cluster:
    """One job on a Dask client's workers. Leaving its `with` block cancels what is still running."""

    def __init__(self, client: Any, opener: Opener, settings: _native._Record) -> None:
        if not all(hasattr(client, method) for method in ("submit", "nthreads", "cancel")):
            raise InputError(f"`client` must be a dask.distributed.Client, not {client!r}")
        _require_recent_dask("this process", _dask_version())
        _require_recent_dask("the cluster's scheduler", client.run_on_scheduler(_dask_version))
        self._client = client
        self._job = client.submit(_as_it_is, _Job(opener, settings), pure=False)

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.cancel([self._job])

    def threads(self) -> int:
        """The threads of all workers just now. A cluster that is still starting counts as one."""
        return max(1, sum(self._client.nthreads().values()))

    def sweep(
        self, on_progress: _OnProgress | None, seed: int, start: int, end: int, numbers: int
    ) -> Iterator[PackedPiece]:
        """The pieces of some units of a sweep, in order, with a few tasks for each thread under way."""
        running: deque[tuple[int, Any]] = deque()
        submitted, done, size = start, start, 16
        while done < end:
            threads = self.threads()
            while submitted < end and len(running) < 3 * threads:
                fair_share = (end - start) // (4 * threads)
                units = max(1, min(size, fair_share, end - submitted, _MOST_NUMBERS // (numbers + 1)))
                task = self._client.submit(_sweep, self._job, seed, submitted, submitted + units, pure=False)
                running.append((units, task))
                submitted += units
            units, task = running.popleft()
            seconds, pieces = task.result()
            size = int(units * min(16, _TASK_SECONDS / max(seconds, 1e-6)))
            yield from _aligned(pieces)
            done += units
            if on_progress is not None:
                on_progress(done, end, None)

    def score(self, group: int, request: _native._Record) -> list[list[float]]:
        """The scores of a request's points, which are shared out among the threads."""
        points = request["points"]
        size = max(1, -(-len(points) // self.threads()))
        parts = ({**request, "points": points[at : at + size]} for at in range(0, len(points), size))
        tasks = [self._client.submit(_score, self._job, group, part, pure=False) for part in parts]
        return [score for scores in self._client.gather(tasks) for score in scores]

    def serve(self, job: str) -> str:
        """Has a worker take one of a sampler's chains some draws further."""
        return str(self._client.submit(_serve, self._job, job, pure=False).result())


class SweepOpener:
    """Opens a simulator, and keeps the request beside it."""

    def __init__(self, model: _native.Model, request: _native.SweepRequest) -> None:
        self._model = model
        self._request = request

    def __call__(self, settings: _native._Record) -> tuple[_native.Simulator, _native.SweepRequest]:
        return _native.Simulator(self._model, settings), _aligned(self._request)


def _aligned(received: _T) -> _T:
    """Arrays arrive as views of a message, at addresses that the engine may not read numbers from."""
    return copy.deepcopy(received)


def _as_it_is(job: _Job) -> _Job:
    return job


def _sweep(job: _Job, seed: int, start: int, end: int) -> tuple[float, list[PackedPiece]]:
    simulator, request = job.opened()
    began = time.perf_counter()
    pieces = simulator.sweep_units(request, seed, start, end)
    return time.perf_counter() - began, pieces


def _score(job: _Job, group: int, request: _native._Record) -> list[list[float]]:
    likelihoods: _native.Likelihoods = job.opened()
    return likelihoods.score(group, request)


def _serve(job: _Job, segment: str) -> str:
    return _native.serve(job.opened(), segment)
