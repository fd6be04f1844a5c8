"""The `switchpoint` command. Commands import what they need when they run, so help is instant."""

import sys
from importlib.metadata import version

from cyclopts import App, Parameter

from service.cli.backup import backup, restore
from service.cli.demo import demo
from service.cli.detect import detect
from service.cli.fit import fit
from service.cli.serve import serve
from service.cli.worker import worker
from service.errors import ServiceError

app = App(
    name="switchpoint",
    help="Tells you when a metric changed, by how much, and how sure it is.",
    version=lambda: version("switchpoint"),
    default_parameter=Parameter(negative=()),
)
app.command(serve)
app.command(worker)
app.command(detect)
app.command(fit)
app.command(demo)
app.command(backup)
app.command(restore)


def main() -> None:
    """Run a command. A mistake gets one line, and exit status 2."""
    try:
        app()
    except ServiceError as error:
        print(f"switchpoint: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # as when the output goes to `head`
        sys.stdout = None
