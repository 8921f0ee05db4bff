"""Compares many models. Run `python -m random_models COUNT` in `python/tests/bridge`."""

import argparse
import collections
import functools
import gc
import itertools
import multiprocessing
import signal
import sys
import warnings

import psyneulink as pnl

import psyforge as pf

from .compare import AGREES, INVALID, compare


def compare_or_give_up(seed, device):
    def give_up(*_):
        raise TimeoutError("it does not end")

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 120, 10)
    try:
        return compare(seed, device)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "count", type=int, help="how many models to compare, of those that PsyNeuLink can run"
    )
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--jobs", type=int, default=None, help="one for each core by default")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    judge = functools.partial(compare_or_give_up, device=options.device)
    tally, seeds = collections.Counter(), itertools.count(options.first)
    # A worker takes only a few models, since PsyNeuLink slows down with each. It inherits
    # PsyNeuLink's caches, and collects no garbage.
    warnings.simplefilter("ignore")
    first = pnl.TransferMechanism()
    pf.check(pnl.Composition([first, pnl.ProcessingMechanism()]), {first: [0]}, device="host")
    pnl.clear_registry()
    gc.disable()
    with multiprocessing.get_context("fork").Pool(options.jobs, maxtasksperchild=8) as pool:
        while missing := options.count - (tally.total() - tally[INVALID]):
            batch = list(itertools.islice(seeds, missing))
            for seed, (verdict, detail) in zip(batch, pool.imap(judge, batch), strict=True):
                tally[verdict] += 1
                print(f"{seed}: {verdict}" + ("" if verdict == AGREES else f": {detail}"), flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(bool(tally.keys() - {AGREES, INVALID}))


if __name__ == "__main__":
    sys.exit(main())
