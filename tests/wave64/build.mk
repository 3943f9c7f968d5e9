# The AMD branch of kernels/gpu, compiled as C++ for an emulator of 64-lane wavefronts. After `make wave64`, any of our
# programs runs on it with SPARSED_MODULE_DIR=$(BUILD)/wave64 and the back end hip.
#
#   WAVE64_FLAGS='-O0 -g'   for a debugger

WAVE64 := $(BUILD)/wave64
WAVE64_FLAGS ?= -O2 -g1

# A sanitizer cannot follow the changes of stack, so it watches device memory and shared memory alone.
wave64_COMPILE = $(CXX) $(WAVE64_INCLUDES) -I. -Itests/wave64/include -std=c++17 -DSPARSED_VERSION='"$(VERSION)"' \
	-DGPU_TARGETS='"gfx90a"' $(WAVE64_ENTRY) -mfma -mpopcnt -ffp-contract=off -fno-strict-aliasing -fno-math-errno \
	-fno-exceptions -fcf-protection=none -fPIC -fvisibility=hidden -Wall -Wextra -Wno-sign-compare -Wno-unknown-pragmas \
	-Wno-psabi $(if $(WERROR),-Werror) $(if $(SANITIZE),$(SANITIZE_FLAGS) --param asan-stack=0) $(WAVE64_FLAGS) -x c++
wave64_LINK = $(CXX) $(ALL_LDFLAGS)
$(eval $(call gpu_object_rules,wave64))

$(BUILD)/obj/wave64/kernels/gpu/backend.o: WAVE64_ENTRY := -Dsparsed_backend=emulated_backend

$(BUILD)/obj/wave64/%.o: %.cpp
	@mkdir -p $(@D)
	$(wave64_COMPILE) -MMD -MP -c $< -o $@

WAVE64_OBJECTS := $(call gpu_objects,wave64) $(SHARED_KERNEL_OBJECTS) \
	$(patsubst %,$(BUILD)/obj/wave64/tests/wave64/%.o,threads runtime mapping sparse_library)

# A copy of the module with a planted fault: the teams of the steps believe that a wavefront has 32 lanes.
PLANTED := $(BUILD)/obj/planted/kernels/gpu/typed/steps.0.o
planted_COMPILE = $(wave64_COMPILE)
$(eval $(call gpu_object_rules,planted))

$(PLANTED): WAVE64_INCLUDES := -I$(WAVE64)/planted
$(PLANTED): $(WAVE64)/planted/kernels/gpu/vendor.hpp

$(WAVE64)/planted/kernels/gpu/vendor.hpp: kernels/gpu/vendor.hpp
	@mkdir -p $(@D)
	sed 's/__lane_id()/threadIdx.x % 32/' $< >$@

$(WAVE64)/hip.so: $(WAVE64_OBJECTS)
$(WAVE64)/planted/hip.so: $(PLANTED) $(filter-out %/steps.0.o,$(WAVE64_OBJECTS))
$(WAVE64)/hip.so $(WAVE64)/planted/hip.so:
	@mkdir -p $(@D)
	$(wave64_LINK) -shared -Wl,--no-undefined $^ -o $@

# What a client loads to map a device buffer.
$(WAVE64)/libamdhip64.so: $(BUILD)/obj/wave64/tests/wave64/mapping.o
	@mkdir -p $(@D)
	$(wave64_LINK) -shared $^ -o $@

$(WAVE64)/probes: $(BUILD)/obj/wave64/tests/wave64/probes.o $(WAVE64_OBJECTS)
	@mkdir -p $(@D)
	$(wave64_LINK) $^ -o $@

.PHONY: wave64 wave64-programs test-wave64
wave64: $(WAVE64)/hip.so
wave64-programs: wave64 $(WAVE64)/libamdhip64.so $(WAVE64)/planted/hip.so $(WAVE64)/probes

test-wave64: test-ready
	+$(REMAKE) wave64-programs
	SPARSED_MODULE_DIR=$(abspath $(WAVE64)) SPARSED_BACKEND=hip $(PYTEST) -n 2 --dist worksteal $(or $(TESTS),@tests/wave64/tests)
