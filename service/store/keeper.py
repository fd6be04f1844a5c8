"""Keeps a server running until standard input closes: `python keeper.py SERVER ARGUMENT...`.

The parent holds the other end of the pipe, so however it ends, even by SIGKILL, the server stops.
The server inherits the data folder's lock, so no second one can start while it lives.
"""

import select
import signal
import subprocess
import sys
import time

_FALSE_STARTS = 5  # this many exits in a row, each with an error of its own, and it is left dead


def keep(command: list[str]) -> int:
    """Run the command, and again whenever it dies. Returns an exit status."""
    false_starts = 0
    while false_starts < _FALSE_STARTS:
        started = time.monotonic()
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, close_fds=False) as server:
            while server.poll() is None:
                if select.select([sys.stdin], [], [], 0.1)[0]:
                    server.terminate()
                    return 0
        gave_up = server.returncode > 0 and time.monotonic() - started < 60
        false_starts = false_starts + 1 if gave_up else 0
    return 1


if __name__ == "__main__":
    # A supervisor may signal every process at once. The parent says when it has drained.
    signal.signal(signal.SIGTERM, lambda *_: None)
    sys.exit(keep(sys.argv[1:]))
