# `make lint` runs every linter, each of which is also a target; `make format` applies the formatters.

SOURCE_FOLDERS := proto rpc kernels dist daemon client deploy tests
sources_named = $(sort $(shell find $(wildcard $(SOURCE_FOLDERS)) -type f \( $(foreach end,$(1),-name '*.$(end)' -o) -false \) \
	-not -path '*/build/*' -not -name '*_pb2.py'))
FORMATTED = $(call sources_named,c h cpp hpp hip)
SCRIPTS = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh|^. shellcheck shell=' .ci $(SOURCE_FOLDERS) --exclude='*.py')
# Tests need no type annotations.
TYPED = $(filter-out tests/%,$(call sources_named,py))
LINT_MAKE := MAKEFLAGS= $(MAKE) BUILD=$(BUILD)
LINTERS := lint-includes lint-launches lint-format lint-python lint-shell lint-tidy

.PHONY: lint lint-ready format $(LINTERS)

lint-ready:
ifndef PYTHON
	deploy/install-packages build test lint
	+$(REMAKE) $(VENV)/requirements.installed $(VENV)/requirements-lint.installed
endif

lint: lint-ready
	+$(REMAKE) --keep-going $(LINTERS)

$(VENV)/requirements-lint.installed: | $(VENV)/requirements.installed

lint-includes:
	@$(TEST_PYTHON) -m tests.lint.includes $(FORMATTED)

lint-launches:
	@$(TEST_PYTHON) -m tests.lint.launches $(FORMATTED)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-python:
	$(TEST_PYTHON) -m ruff check --quiet .
	$(TEST_PYTHON) -m ruff format --check --quiet .
	$(TEST_PYTHON) -m mypy --no-error-summary $(TYPED) tests/support.py $(filter-out tests/lint/test_%,$(wildcard tests/lint/*.py))

lint-shell:
	shellcheck $(SCRIPTS)

format: lint-ready
	@clang-format -i $(FORMATTED)
	$(TEST_PYTHON) -m ruff check --quiet --select I --fix .
	$(TEST_PYTHON) -m ruff format .

# A dry run gives each source's own flags. TIDY narrows it to some files or folders.
lint-tidy: $(SCHEMA_HEADER)
	$(LINT_MAKE) --always-make --dry-run GPU=none test-programs | $(TEST_PYTHON) tests/lint/tidy.py $(TIDY)
