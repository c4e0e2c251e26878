PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/.installed
# Only Linux can confine students' code. The demo's class is made here, so it can be trusted.
UNCONFINED := $(if $(filter Linux,$(shell uname -s)),,--no-sandbox)
# The tests compare with these. Their own requirements clash with JupyterLab's.
ORACLES := cox foolbox pyautoattack robustness torchattacks
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: setup learn demo site lint test test-gpu quick

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt -e ".[lab,grader,site,dev]"
	$(BIN)/python -m pip install --constraint constraints.txt --no-deps $(ORACLES)
	touch $@

learn: setup
	$(BIN)/advlab start

demo: setup
	$(BIN)/python -m advgrade.sample_class demo/submissions
	$(BIN)/advgrade grade demo/submissions --out demo/graded $(UNCONFINED)

site: setup
	$(BIN)/python -m advgrade.site site
	@echo "To read it: python3 -m http.server --bind 127.0.0.1 --directory site"

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/advgrade build --check

test: lint
	$(PYTEST)

test-gpu: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 12 tests/gpu
	$(BIN)/python benchmarks/gpu_training.py

quick: setup
	$(PYTEST) -m "not slow and not browser"
