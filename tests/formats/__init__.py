"""A sample of each stored format, which every later release must open.

`python -m tests.formats streams jobs` writes the current versions'. Never rewrite an old one.
"""

from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
