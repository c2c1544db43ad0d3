PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
ifeq ($(CUDA),no)
	$(BIN)/pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch torchvision
endif
	$(BIN)/pip install --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/mothwatch demo

test: install
	$(BIN)/pytest

lint: install build/typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=build/typing $(BIN)/mypy -p mothwatch
	PYTHONPATH=build/typing $(BIN)/lint-imports

# Static tools cannot follow setuptools' package-dir, so they get the installed layout as links.
build/typing:
	mkdir -p $@/mothwatch
	ln -s $(addprefix ../../../,api/__init__.py api/py.typed dashboard orchestration pipeline storage) $@/mothwatch
