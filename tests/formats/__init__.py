"""A sample of each stored format, which every later release must open.

`python -m tests.formats` writes samples for the current versions. Never rewrite a released one.
"""

from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
