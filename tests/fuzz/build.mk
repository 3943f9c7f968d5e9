# Each *_fuzzer.c is a libFuzzer target. `make test` links it with replay.c instead, which needs no clang.
#
#   make fuzz                    builds them with clang and sanitizers, and runs each briefly from a fixed seed
#   make fuzz FUZZ_SECONDS=600   runs each that long

FUZZ_CC ?= clang
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/tests/%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_DRIVER = $(call objects,tests/fuzz/$(if $(LIBFUZZER),mutate,replay).c)
FUZZ_SUPPORT := $(call objects,tests/fuzz/fuzz.c)

$(call objects,$(wildcard tests/fuzz/*.c)): $(SCHEMA_HEADER)

$(BUILD)/tests/config_fuzzer $(BUILD)/tests/request_fuzzer $(BUILD)/tests/snapshot_fuzzer: \
	$(call objects,tests/fuzz/one_rank.c) $(DAEMON_OBJECTS) $(CORE_LIBRARY)
$(BUILD)/tests/config_fuzzer $(BUILD)/tests/request_fuzzer: FUZZ_LIBS = $(DAEMON_LIBS)
$(BUILD)/tests/snapshot_fuzzer: FUZZ_LIBS = $(DAEMON_LIBS) \
	-Wl,--wrap=XXH3_64bits,--wrap=XXH3_64bits_withSeed,--wrap=fsync
$(BUILD)/tests/reply_fuzzer: $(filter-out %/link.o %/heartbeat.o,$(LIBSPARSED_OBJECTS))
$(BUILD)/tests/reply_fuzzer: FUZZ_LIBS = $(LIBSPARSED_LIBS)
$(BUILD)/tests/file_fuzzer: $(FILES_OBJECTS) $(call objects,rpc/arena.c) $(SCHEMA_OBJECT)
$(BUILD)/tests/file_fuzzer: FUZZ_LIBS = $(FILES_LIBS) $(RPC_LIBS) -Wl,--wrap=Mat_Open

# Their inputs are tiny, and optimising them with sanitizers takes a third of the build.
ifdef LIBFUZZER
$(CPU_OBJECTS): ALL_CFLAGS += -O0
endif

$(FUZZERS): $(BUILD)/tests/%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_DRIVER) $(FUZZ_SUPPORT)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $(if $(LIBFUZZER),-fsanitize=fuzzer) $(filter %.o,$^) $(FUZZ_LIBS) -o $@

.PHONY: fuzz fuzzers fuzz-programs
fuzz-programs: $(FUZZERS)
test-programs: fuzz-programs

# The kernels add zero to the null pointer of an empty array, which clang counts as an overflow.
fuzzers: test-ready
	$(if $(PYTHON),,deploy/install-packages fuzz)
	+$(REMAKE) fuzz-programs BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) GPU=none WERROR= LIBFUZZER=1 \
		SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g1 -fno-sanitize=pointer-overflow'

fuzz: fuzzers
	SPARSED_FUZZ_SECONDS=$(or $(FUZZ_SECONDS),0) $(PYTEST) -m slow tests/fuzz $(TESTS)

test-slow: fuzzers
