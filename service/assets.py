"""The files that a browser is given: ours from service/web, and the chart library."""

from functools import cache
from importlib import resources
from importlib.metadata import distribution
from pathlib import Path


@cache
def names() -> frozenset[str]:
    """All that there are."""
    ours = (resources.files(__package__) / "web").iterdir()
    return frozenset({"plotly.js", *(file.name for file in ours)})


@cache
def read(name: str) -> bytes:
    """A file's bytes."""
    if name == "plotly.js":  # the package is needed only for this file, so it is never imported
        found = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
        return Path(str(found)).read_bytes()
    return (resources.files(__package__) / "web" / name).read_bytes()
