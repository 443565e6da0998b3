PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# Compiling every library takes longer than installing it, so Python keeps bytecode of what it uses.
unexport PYTHONDONTWRITEBYTECODE
# The programs that generate clients. They need other versions of our libraries, so live apart.
GENERATORS := .venv/generators
PINS := tests/service/openapi/generators

.PHONY: serve test test-newest lint bench lock

serve: .venv/runtime
	exec $(BIN)/netfit serve $(ARGS)

# Many tests wait for a server or a browser, so three of them keep two cores busy.
test: .venv/development $(GENERATORS)/python $(if $(shell command -v npm),$(GENERATORS)/typescript)
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

# A server, a job and the main routes, on the newest Python for which every library has a wheel.
NEWEST ?= python3.14
QUICK_TESTS := tests/service/test_app.py tests/service/jobs/test_main_job.py \
	tests/service/serving/test_evaluate.py
test-newest:
	$(NEWEST) -m venv .venv-newest
	$(subst .venv,.venv-newest,$(PIP)) --only-binary :all: --constraint requirements-dev.txt \
		--editable . hypothesis pandas pytest pytest-timeout
	PYTHONWARNINGS=error .venv-newest/bin/pytest -W error -k 'not postgresql' $(QUICK_TESTS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/development
	$(BIN)/python -m benchmarks $(ARGS)

# Pins for every supported Python and platform, with no addresses. Needs uv.
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(COMPILE) --extra dev --output-file requirements-dev.txt
	$(COMPILE) --constraint requirements-dev.txt --output-file requirements.txt

# The pip that comes with Python 3.11 takes over twice as long to find the pinned files.
.venv/runtime: pyproject.toml requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) 'pip>=26'
	$(PIP) --no-deps --requirement requirements.txt --editable .
	touch $@

.venv/development: .venv/runtime requirements-dev.txt
	$(PIP) --requirement requirements-dev.txt
	touch $@

$(GENERATORS)/python: $(PINS)/requirements.txt | .venv/runtime
	$(BIN)/python -m venv $(GENERATORS)
	$(GENERATORS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(GENERATORS)/typescript: $(PINS)/package.json $(PINS)/package-lock.json | $(GENERATORS)/python
	cp $^ $(GENERATORS)
	npm ci --prefix $(GENERATORS) --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@
