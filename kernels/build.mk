# The rank-local numerics. Files in cpu/typed/ are compiled once for each scalar type.

SCALAR_IDS := 0 1 2 3

# No contraction, so that every vector level gives the same bits. Nothing reads errno or traps after arithmetic.
KERNEL_FLAGS := -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing \
	$(if $(SANITIZE),,$(if $(filter -O2,$(CFLAGS)),-O3))

CPU_TYPED_SOURCES := $(wildcard kernels/cpu/typed/*.c)
CPU_OBJECTS := $(call objects,$(wildcard kernels/cpu/*.c)) \
	$(foreach id,$(SCALAR_IDS),$(CPU_TYPED_SOURCES:%.c=$(BUILD)/obj/%.$(id).o))
LOADER_SOURCES := kernels/backends.c kernels/gpu_presence.c
SHARED_KERNEL_OBJECTS := $(call objects,$(filter-out $(LOADER_SOURCES),$(wildcard kernels/*.c kernels/formats/*.c)))
KERNEL_OBJECTS := $(call objects,$(LOADER_SOURCES)) $(SHARED_KERNEL_OBJECTS) $(CPU_OBJECTS)

$(CPU_OBJECTS): ALL_CFLAGS += $(KERNEL_FLAGS)

# GCC would turn the multiply's loops over 32 lanes into memset and memcpy, which are slower at that size.
KEEP_LOOPS := -fno-tree-loop-distribute-patterns
KEEP_LOOPS := $(shell $(CC) -Werror $(KEEP_LOOPS) -fsyntax-only -x c /dev/null 2>/dev/null && echo $(KEEP_LOOPS))
$(BUILD)/obj/kernels/cpu/typed/multiply.%.o: ALL_CFLAGS += $(KEEP_LOOPS)

define cpu_typed_rule
$(BUILD)/obj/kernels/cpu/typed/%.$(1).o: kernels/cpu/typed/%.c
	@mkdir -p $$(@D)
	$$(COMPILE) -DSCALAR_ID=$(1)
endef
$(foreach id,$(SCALAR_IDS),$(eval $(call cpu_typed_rule,$(id))))

-include kernels/gpu/build.mk
