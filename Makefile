PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-more test-install interop lint bench schema picture vendor

demo: $(VENV)/has-demo
	$(BIN)/typeahead demo

test: $(VENV)/has-dev
	$(BIN)/pytest -n 2 --dist worksteal -m 'not more and not install and not interop' $(ARGS)

# Needs MariaDB, MySQL, Firebird, Chromium and Firefox. Also runs DuckDB, outages, the full demo and a tiny benchmark.
test-more: $(VENV)/has-dev
	$(BIN)/pytest -n 2 --dist loadgroup -m 'more and not install and not interop' $(ARGS)

test-install: $(VENV)/has-dev
	$(BIN)/pytest -m install $(ARGS)

# Needs Node 22 or later, git, Meilisearch, Redis, and Kubernetes as .ci/run installs it.
interop: $(VENV)/has-dev .tools/has-interop .tools/has-drafted-hosts
	$(BIN)/pytest -m interop $(ARGS)

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/has-dev
	$(BIN)/python -m benchmarks $(ARGS)

schema: $(VENV)/has-dev
	$(BIN)/typeahead schema > config/typeahead.schema.json

# Needs Chromium.
picture: demo $(VENV)/has-dev
	$(BIN)/python -m docs.picture typeahead-demo/geo.yaml docs/form.png

# Needs Node. Its output is committed, so that installing needs none.
vendor: .tools/has-interop
	node tests/interop/vendor.mjs providers/mcp_typeahead/form/static/vendor

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[demo]'
	touch $@

$(VENV)/has-dev: pyproject.toml $(wildcard providers/*/pyproject.toml) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]' \
		--editable providers/typeahead-iso --editable providers/typeahead-git
	touch $@

.tools/has-drafted-hosts:
	$(PYTHON) -m venv .tools/hosts
	.tools/hosts/bin/python -m pip install --quiet mcp-grafana==2.1.1 excel-mcp-server==2.2.2
	touch $@

.tools/has-interop: tests/interop/package.json
	cd tests/interop && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	$(PYTHON) -m venv .tools/redis-mcp
	.tools/redis-mcp/bin/python -m pip install --quiet redis-mcp-server==0.5.1
	$(PYTHON) -m venv .tools/mcp1
	.tools/mcp1/bin/python -m pip install --quiet 'mcp>=1.30,<2' mcp-server-sqlite 'mcp-server-git>=2026.10'
	touch $@
