#!/bin/sh
# Install the locked package into the folder that is given, without what a server never reads.
set -eu
UV_PROJECT_ENVIRONMENT="$1" uv sync --quiet --frozen --no-dev --no-editable --no-cache \
  --no-python-downloads --link-mode copy
site=$(echo "$1"/lib/python*/site-packages)
find "$site/plotly" -type f ! -name plotly.min.js -delete
find "$site/numba" "$site/numpy" "$site/scipy" -type d -name tests -prune -exec rm -r {} +
rm -r "$site"/pyarrow/include "$site"/pyarrow/tests "$site"/holidays/locale/[!e]*
for part in azure flight gcs s3; do rm "$site"/pyarrow/*"$part"*; done
# An image keeps times to the second, and caches are checked against their sources' times.
find "$1" -type f -exec touch -d @1700000000 {} +
"$1/bin/python" -m compileall -qq "$site" || true
