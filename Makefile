PYTHON ?= python3
# Pinned, since an open range can pull several GB of CUDA packages. See the README for the CPU build.
TORCH ?= torch==2.13.0
BIN := .venv/bin
READY := .venv/.installed
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test browser downloads lab lint bench clean

# -W makes a failing cell fail the build. Only what has changed is run again.
book: $(READY)
	$(BIN)/jupyter-book build . -W --keep-going
	@echo "Open _build/html/index.html"

test: $(READY)
	$(BIN)/pytest --nbmake --numprocesses auto --dist loadfile

browser: book
	$(BIN)/pytest -m browser --numprocesses auto --dist worksteal tests/browser

downloads: book
	$(BIN)/pytest -m slow tests/browser

lab: notebooks
	$(BIN)/jupyter lab notebooks

# The reader's own copy, which is made once and never overwritten.
notebooks: | $(READY)
	$(MAKE) book
	cp -R _build/html/notebooks $@
	$(BIN)/jupyter trust $@/*.ipynb $@/*/*.ipynb

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check acdfrepro tests conftest.py book/_ext
	rm -rf _build/lint && mkdir -p _build/lint && cp -R book _build/lint
	$(BIN)/jupytext --quiet --to ipynb $$(grep -rl '^jupytext:' _build/lint --include='*.md')
	$(BIN)/ruff check $$(find _build/lint -name '*.ipynb')
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/acdfrepro reproduce speed
	$(BIN)/acdfrepro reproduce logs

clean:
	rm -rf _build

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[dev]"
	touch $@
