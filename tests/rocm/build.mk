# `make check-rocm` builds the AMD module with a current ROCm, which it sets up once in ROCM_ROOT. It fails on a
# warning, a spill of vector registers or any use of scratch memory. `make gpu-report` tries the GPU of this machine.

ROCM_ROOT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sparsed/rocm
CHECKED_TARGETS ?= gfx90a gfx942 gfx1100 gfx1201

.PHONY: check-rocm gpu-report
check-rocm:
	tests/rocm/in-root $(ROCM_ROOT) env -u MAKEFLAGS make --silent --keep-going -j$(JOBS) gpu-modules BUILD=build-rocm \
		CC=gcc GPU=hip HIPCC=tests/rocm/strict-hipcc HIP_TARGETS='$(CHECKED_TARGETS)' WERROR=1
	@echo 'The AMD module builds cleanly for $(CHECKED_TARGETS).'

gpu-report:
	+$(REMAKE) --silent all $(DIST_TESTS)
	@SPARSED_MPIEXEC="$${SPARSED_MPIEXEC:-$(MPI_LAUNCHER)}" tests/rocm/report $(BUILD)
