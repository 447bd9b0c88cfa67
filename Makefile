PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install -q --only-binary :all: -c constraints.txt

.PHONY: demo test test-quick lint

demo: $(VENV)/installed
	$(BIN)/featsift run example:breast-cancer

test: $(VENV)/tools-installed
	$(BIN)/pytest -q -n auto --dist worksteal $(PYTEST_FLAGS)

test-quick: $(VENV)/tools-installed
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow" $(PYTEST_FLAGS)

lint: $(VENV)/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

$(VENV)/tools-installed: $(VENV)/installed
	$(INSTALL) -e '.[dev]'
	touch $@
