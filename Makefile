PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: setup ngspice demo test compiled lint results constraints

setup: .venv/installed ngspice

# compileall does pip's compiling on all cores, and for our own packages too.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	-$(BIN)/python -m compileall -qq -j 0 -x '/tests?/' .venv/lib circuits fusion spicesim
	touch $@

ngspice: .venv/installed
	@if ! command -v ngspice >/dev/null || ! $(BIN)/spicesim doctor >/dev/null 2>&1; then \
		echo "ngspice is missing: installing Debian's ngspice and libngspice0."; \
		command -v apt-get >/dev/null || { echo "There is no apt-get here; see the README for conda-forge."; exit 1; }; \
		$(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --reinstall ngspice libngspice0 >/dev/null && \
		$(BIN)/spicesim doctor; \
	fi

demo: setup
	$(BIN)/spicesim demo

test: setup
	$(MAKE) --jobs 2 lint compiled
	$(BIN)/pytest --quiet -ra --numprocesses auto --dist worksteal

# Or else each of pytest's workers would compile the solver.
compiled: setup
	$(BIN)/spicesim check --design bench --no-budget >/dev/null

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

results: setup
	$(BIN)/spicesim reproduce --out results

constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt
