# Not 3.15, for which opm, the deck parser, has no build.
PYTHON ?= python$(shell cat .python-version)
# To use an environment that is already active, such as environment.yml's: make book VENV=
VENV ?= .venv
READY := $(if $(VENV),$(VENV)/.ready)

export PATH := $(if $(VENV),$(abspath $(VENV))/bin:)$(PATH)
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: book test test-book lint reproduce bench clean

book: $(READY) ## execute every chapter and write _build/html
	env jupyter-book build . --all -W --keep-going

test: $(READY)
	env python -m pytest -n auto --maxprocesses 4 -q

test-book: $(READY) ## after make book: read every page in a browser
	env python -m pytest -q tests/browser.py tests/browser_report.py

lint: $(READY)
	env ruff check .
	env ruff format --check .
	env mypy
	env lint-imports

reproduce: $(READY) ## remake the tables in data/; resumes if stopped
	env python -m stratauq.cases.reproduce
	env python benchmarks/bench_calibration.py own
	env python book/headline.py

bench: $(READY) ## remake benchmarks/results, on an otherwise idle machine
	env python -m pip install -q -c constraints.txt -e ".[bench]"
	for script in benchmarks/bench_*.py; do python $$script || exit; done

clean:
	rm -rf _build

# Commands start with `env` because make 3.81, as on macOS, otherwise ignores the PATH above.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install -q -c constraints.txt -e ".[book,dev]"
	touch $@
