# The test targets. Each tests/*/build.mk adds its programs to `test-programs`.
#
#   PYTHON=path    an interpreter that has tests/requirements.txt; with it, nothing is installed
#   TESTS="..."    arguments for pytest, such as tests/cli or -k jacobi

VENV := .venv
TEST_PYTHON := $(or $(PYTHON),$(VENV)/bin/python)
JOBS ?= $(shell nproc)
# A second make, because the first one looked for MPI and the libraries before they were installed.
REMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
PYTEST = SPARSED_BUILD=$(abspath $(BUILD)) $(TEST_PYTHON) -m pytest

.PHONY: test test-gpu test-slow test-programs test-ready
test-programs: all

$(VENV)/%.installed: tests/%.txt
	test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile --disable-pip-version-check -r $<
	touch $@

test-ready:
ifndef PYTHON
	deploy/install-packages build test
endif
	+$(REMAKE) $(if $(PYTHON),,$(VENV)/requirements.installed) test-programs

# It runs on the CPU, so it builds no GPU module unless GPU names one. Two at a time: most tests run several ranks, and
# wait for them.
test:
	+$(REMAKE) test-ready $(if $(filter file,$(origin GPU)),GPU=none)
	$(PYTEST) -n 2 --dist worksteal $(TESTS)

test-gpu: test-ready
	SPARSED_BACKEND=$${SPARSED_BACKEND:-$$(test -e /dev/kfd && echo hip || echo cuda)} $(PYTEST) $(TESTS)

test-slow: test-ready
	$(if $(PYTHON),,deploy/install-packages deb deploy)
	$(PYTEST) -m slow $(TESTS)
