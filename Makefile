# Each target sets up .venv and calls Python entry points, which work just as well without make.
# docs/installing.md explains these four options.
PYTHON ?= python3
JOBS ?= 2
TORCH ?=
UV ?= $(shell command -v uv)

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --no-compile --constraint constraints.txt
INSTALL := $(if $(UV),"$(UV)" pip install --python $(BIN)/python --constraint constraints.txt,$(PIP)) --editable
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(JOBS) --dist loadfile
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Packages are installed uncompiled. If Python may not keep its bytecode, every kernel compiles PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE

# Each of these files says that a set of packages is installed.
READY := .venv/.ready
SITE := .venv/.site
DEV := .venv/.dev
TOOLS := .venv/.tools

.PHONY: course install lab figures site test test-library test-notebooks check lint

course: $(READY)  # run every notebook into build/
	$(BIN)/clutrr course run --jobs $(JOBS)

install: $(READY)

lab: $(READY)
	$(BIN)/jupyter lab notebooks

figures: $(READY)  # redraw figures/ from figures/results/
	$(BIN)/clutrr course run 12 --preset paper -p output_dir "$(CURDIR)/figures"

site: $(SITE)  # from scratch, so that every link is checked and no old page stays
	rm -rf build/site build/doctrees
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/doctrees . build/site
	@echo "Open build/site/index.html"

test: lint test-library test-notebooks

test-library: $(TOOLS)
	$(PYTEST)

test-notebooks: $(DEV)  # from an empty cache, and with no released data
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && CLUTRR_CACHE="$$cache" CLUTRR_DATA= \
	$(PYTEST) --nbval-lax --nbval-current-env --nbval-cell-timeout 300 notebooks

check: lint
	$(PYTEST) -m "not slow"

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || \
	{ echo "This needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.13" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# torch goes first, since it is what a computer may have no wheel for. pip fetches it, from any index.
$(READY): pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --no-deps $(if $(TORCH),--index-url https://download.pytorch.org/whl/$(TORCH)) torch || \
	{ echo "PyTorch did not install. If you are online, see Platforms in docs/installing.md." >&2; exit 1; }
	$(INSTALL) .
	touch $@

$(SITE): $(READY)
	$(INSTALL) ".[site]"
	touch $@

$(DEV): $(READY)
	$(INSTALL) ".[dev,cluster,grading,site]"
	touch $@

$(TOOLS): $(DEV)  # the packages that our adapters are tested against
	$(INSTALL) ".[tools]"
	touch $@
