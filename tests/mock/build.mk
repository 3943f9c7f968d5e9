# The test back end, as a module. It has its own copy of the steps, which run backwards.

MOCK_STEPS := $(foreach id,$(SCALAR_IDS),$(BUILD)/obj/tests/mock/steps.$(id).o)

$(MOCK_STEPS): $(BUILD)/obj/tests/mock/steps.%.o: kernels/cpu/typed/steps.c
	@mkdir -p $(@D)
	$(COMPILE) $(KERNEL_FLAGS) -O1 -DREVERSED_STEPS -DSCALAR_ID=$*

$(BUILD)/lib/sparsed/mock.so: $(call objects,$(wildcard tests/mock/*.c)) $(MOCK_STEPS) $(SHARED_KERNEL_OBJECTS) \
		$(filter-out $(BUILD)/obj/kernels/cpu/typed/steps.%,$(CPU_OBJECTS))
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) $^ -lm -o $@

test-programs: $(BUILD)/lib/sparsed/mock.so
