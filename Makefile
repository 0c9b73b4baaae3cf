PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# Without bytecode, every command starts several times slower.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-postgres cluster bench lint docs setup

demo: setup
	$(BIN)/stoker demo

test: setup
	$(BIN)/pytest -n 2

# These three need PostgreSQL, HAProxy or Chromium, from Debian or conda-forge.
test-slow: setup
	$(BIN)/pytest -n 2 -m slow

test-postgres: setup
	STOKER_TEST_DATABASE=postgres $(BIN)/pytest -n 2 tests/store tests/engine

cluster: setup
	$(BIN)/python tools/cluster.py

bench: setup
	$(BIN)/python bench/growth.py
	$(BIN)/python bench/database_load.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python tools/type_reference.py

setup: $(READY)

$(READY): requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Stoker needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	test -x $(BIN)/stoker || $(BIN)/pip install --quiet --no-deps --editable .
	touch $@
