"""The `switchpoint` command. Commands import what they need when they run, so help is instant."""

import atexit
import gc
import signal
import sys
from importlib.metadata import version
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from service.cli import terminal
from service.cli.backup import backup, restore
from service.cli.demo import demo
from service.cli.detect import detect
from service.cli.fit import fit
from service.cli.send import send
from service.cli.serve import serve
from service.cli.watch import watch
from service.cli.worker import worker
from service.errors import ServiceError

app = App(
    name="switchpoint",
    help="Tells you when a metric changed, by how much, and how sure it is.",
    version=lambda: version("switchpoint"),
    default_parameter=Parameter(negative=()),
)
_COMMANDS: list[Any] = [demo, serve, detect, fit, send, watch, worker, backup, restore]
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)


def main() -> None:
    """Run a command. A mistake gets one line, and exit status 2."""
    # Collections would walk a big file's rows again and again, and all of numba on the way out.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
    try:
        app(exit_on_error=False, print_error=False)
    except (ServiceError, CycloptsError) as error:
        hint = " Try --help." * isinstance(error, CycloptsError)
        terminal.say(" ".join(str(error).split()) + hint)
        sys.exit(2)
    except BrokenPipeError:  # as when the output goes to `head`, which must not pass a gate
        sys.stdout = None
        sys.exit(128 + signal.SIGPIPE)
