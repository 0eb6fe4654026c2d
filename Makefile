PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test integration lint benchmarks clean

demo: $(VENV)/.package
	@mkdir -p build
	$(BIN)/brierly score examples/forecasts.csv --html build/report.html
	@echo "The data is simulated. The report is in build/report.html."

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder

integration: $(VENV)/.integration
	$(BIN)/pytest tests/integration

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.peers
	$(BIN)/python -m benchmarks.speed

clean:
	rm -rf $(VENV) build

# Dependency groups need pip 25.1.
$(VENV)/.package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.test $(VENV)/.integration $(VENV)/.lint $(VENV)/.peers: $(VENV)/.package
	$(BIN)/python -m pip install --quiet --editable ".[web,notify,sql,xarray,dask]" --group $(subst .,,$(@F))
	@touch $@
