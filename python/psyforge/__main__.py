"""The `psyforge` command, which is also `python -m psyforge`."""

import signal
import sys

from psyforge import _native


def main() -> int:
    """Runs the command on this process's arguments, and gives its exit status."""
    # The command listens for Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["psyforge", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
