"""Runs a PsyNeuLink script, unedited, on psyforge.

python -m psyforge.accelerate [--device cuda] script.py [its arguments]
"""

from __future__ import annotations

import argparse
import os
import runpy
import sys
from types import ModuleType
from typing import Any


def main() -> None:
    """The command."""
    parser = argparse.ArgumentParser(
        prog="python -m psyforge.accelerate", description=(__doc__ or "").splitlines()[0]
    )
    parser.add_argument(
        "--device", default="cpu", help="host, cpu, cuda[:n] or sycl[:filter]; cpu by default"
    )
    parser.add_argument("--precision", default="f64", choices=["f64", "f32"])
    parser.add_argument("--math", default="portable", choices=["portable", "fast"])
    parser.add_argument("--threads", type=int, help="one for each core by default")
    parser.add_argument("--step-limit", type=int, help="the most steps that one trial may take")
    parser.add_argument(
        "--when",
        default="auto",
        choices=["auto", "always", "asked"],
        help="which calls in Python mode to compile: those that repay it (the default), all, or none",
    )
    parser.add_argument("--strict", action="store_true", help="refuse a call that cannot be compiled")
    parser.add_argument(
        "--no-report", dest="report", action="store_false", help="leave out the closing report"
    )
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")
    options = vars(parser.parse_args())
    script, arguments = options.pop("script"), options.pop("arguments")
    if not os.path.exists(script):
        parser.error(f"there is no script `{script}`")

    from psyforge.bridge.accelerate.patches import accelerate
    from psyforge.errors import Error, InputError

    try:
        accelerate(**options)
    except Error as error:
        parser.exit(2 if isinstance(error, InputError) else 1, f"error: {error}\n")
    sys.argv = [script, *arguments]
    sys.path[0] = os.path.dirname(os.path.abspath(script))
    runpy.run_path(script, run_name="__main__")


class _Callable(ModuleType):
    """Importing this module hides the function `psyforge.accelerate`, so it stands in for that."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from psyforge.bridge.accelerate.patches import accelerate

        return accelerate(*arguments, **options)


if __name__ == "__main__":
    main()
else:
    sys.modules[__name__].__class__ = _Callable
