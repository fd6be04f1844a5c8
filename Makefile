# Each target sets up all that it needs. Only Python 3.11 or later and make must be there.
PYTHON ?= python3
UV := .tools/bin/uv
RUN := $(UV) run --frozen --quiet --python $(PYTHON) --no-python-downloads

.PHONY: run demo test test-e2e test-reference lint openapi dashboards bench bench-fits soak sizing quality

run: $(UV)  ## serve on loopback; pass flags as ARGS="--port 9000"
	$(RUN) --no-dev switchpoint serve $(ARGS)

demo: $(UV)
	$(RUN) --no-dev switchpoint demo $(ARGS)

test: $(UV)
	$(RUN) pytest $(ARGS)

test-e2e: $(UV)  ## needs Chromium, Prometheus, Alertmanager, git and the package index
	$(RUN) pytest -m e2e $(ARGS)

test-reference: $(UV)  ## needs DATA=folder of reference data
	DATA="$(DATA)" $(RUN) pytest -m reference $(ARGS)

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-logo

openapi: $(UV)  ## rewrite openapi/openapi.json
	$(RUN) python -m service.api > openapi/openapi.json

dashboards: $(UV)  ## rewrite docker/grafana/dashboards
	$(RUN) python docker/grafana/build.py

bench: $(UV)  ## builds a peer that is written in C, so needs a compiler
	$(RUN) --group bench python -m benchmarks.speed

bench-fits: $(UV)  ## needs DATA, and a C++ compiler for PyMC
	$(RUN) python -m benchmarks.fits "$(DATA)"

soak: $(UV)  ## 100,000 streams, then ten minutes of load; needs 8 GB of memory
	$(RUN) python -m benchmarks.soak

sizing: $(UV)  ## memory for each stream and each point
	$(RUN) python -m benchmarks.sizing

quality: $(UV)  ## likewise, and needs DATA
	$(RUN) --group bench python -m benchmarks.quality "$(DATA)"

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==0.14.0
