# Every target makes its own environment in .venv. Only Python 3.11 or later and make are needed.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
CASE_STUDY := notebooks/10_nhanes.ipynb
CHAPTERS := $(filter-out $(CASE_STUDY),$(wildcard notebooks/[0-9][0-9]_*.ipynb))
WITHOUT_NUMBA := $(filter-out notebooks/04_%,$(CHAPTERS))

.PHONY: lab demo test notebooks students book benchmarks

lab: .venv/lab.done
	$(BIN)/jupyter lab notebooks/00_tour.ipynb --ServerApp.root_dir=. --allow-root \
		--LabApp.default_url=/lab/tree/notebooks/00_tour.ipynb $(ARGS)

demo: .venv/lab.done
	$(BIN)/python scripts/demo.py $(ARGS)

test: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
	$(BIN)/pytest --nbval --nbval-current-env $(CHAPTERS)
	PYTHONPATH=$(CURDIR)/tests/without_numba $(BIN)/pytest --nbval --nbval-current-env README.md $(WITHOUT_NUMBA)
	@if $(BIN)/python scripts/has_nhanes.py; then $(BIN)/pytest --nbval --nbval-current-env $(CASE_STUDY); \
	else echo "Chapter 10 was left out: call shapelab.datasets.fetch_nhanes() once, or set SHAPELAB_DATA."; \
		test -z "$$SHAPELAB_REQUIRE_NHANES"; fi

notebooks: .venv/lab.done
	$(BIN)/python scripts/build_notebooks.py

students: .venv/lab.done
	$(BIN)/python scripts/publish.py build/students

book: .venv/book.done
	$(BIN)/python scripts/build_book.py

benchmarks: .venv/test.done .venv/bench.done
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.done: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[$*]"
	touch $@
