# The benchmarks. `make bench` runs every row that this machine allows; BENCH="..." passes arguments to run.py.

BENCH_COMMON := $(call objects,tests/bench/figures.c client/cli/workloads.c)
LAYERS_BENCH := $(BUILD)/tests/layers_bench

$(LAYERS_BENCH): $(call objects,$(addprefix tests/bench/,bench.c multiply.c operations.c profile.c solve.c)) $(BENCH_COMMON) $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(CORE_LIBS) -o $@

$(BUILD)/tests/direct_bench: $(call objects,tests/bench/direct.c) $(BENCH_COMMON) $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(CORE_LIBS) -o $@

bench-programs: $(BUILD)/tests/direct_bench

$(LAYERS_BENCH)-%.so: $(BUILD)/obj/%/tests/bench/peer.o
	$($*_LINK) $< $($*_LIBS) -o $@

$(BUILD)/tests/client_bench: $(call objects,tests/bench/client.c) $(BENCH_COMMON) $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -lm -o $@

.PHONY: bench bench-programs
bench-programs: all $(LAYERS_BENCH) $(GPU_MODULES:%=$(LAYERS_BENCH)-%.so) $(BUILD)/tests/client_bench $(BUILD)/bin/service-bench
test-programs: bench-programs

bench: test-ready
	SPARSED_BUILD=$(BUILD) $(TEST_PYTHON) tests/bench/run.py $(BENCH)

# Whole solves of real systems. SYSTEMS="..." passes arguments to suite.py.
.PHONY: bench-systems
bench-systems: test-ready
	SPARSED_DAEMON=$(BUILD)/bin/sparsed PYTHONPATH=client/python $(TEST_PYTHON) tests/bench/systems/suite.py \
	    --folder $(BUILD)/systems $(SYSTEMS)

$(BUILD)/tests/analysis_bench: $(call objects,tests/bench/analysis.c) $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(CORE_LIBS) -o $@

bench-programs: $(BUILD)/tests/analysis_bench
