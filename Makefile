# `make run` opens the dashboard. `make test` runs every check. Both install what they need into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt

.PHONY: run test browser lock

run: .venv/installed
	$(BIN)/dustlab $(ARGS)

test: .venv/installed-test browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# A Chromium on PATH, or else Debian's, or else Playwright's own.
browser: .venv/installed-test
	@command -v chromium || command -v chromium-browser \
	|| { [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release \
	     && apt-get update -qq && apt-get install -y -qq chromium > /dev/null; } \
	|| $(BIN)/playwright install --with-deps chromium

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --all-extras --no-header --no-annotate \
	    pyproject.toml --output-file constraints.txt

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/installed-test: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[test]'
	touch $@ .venv/installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "DustLab needs Python 3.15 or later. Try: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
