# One loadable module for each GPU toolchain, from the same source. Files in typed/ are compiled once for each scalar type.
#
#   HIP_TARGETS="gfx90a gfx1030"   the AMD architectures; by default what hip-targets finds
#   CUDA_TARGETS="80 90"           the NVIDIA ones; newer GPUs compile the last one's PTX when they start
#
# A build folder remembers both, so that a later `make install` keeps them. Giving others rebuilds the module.

HIPCC ?= hipcc
NVCC ?= nvcc
FOUND_GPUS := $(if $(shell command -v $(HIPCC)),hip) $(if $(shell command -v $(NVCC)),cuda)
GPU ?= $(FOUND_GPUS)
GPU_MODULES := $(filter-out none,$(GPU))

hip_RECORD := $(BUILD)/obj/hip/targets
cuda_RECORD := $(BUILD)/obj/cuda/targets
ifndef HIP_TARGETS
HIP_TARGETS := $(or $(file <$(hip_RECORD)),$(if $(filter hip,$(GPU)),$(shell kernels/gpu/hip-targets $(HIPCC))))
endif
CUDA_TARGETS ?= $(or $(file <$(cuda_RECORD)),80 90)
hip_TARGETS := $(strip $(HIP_TARGETS))
cuda_TARGETS := $(strip $(CUDA_TARGETS))

.PHONY: other-targets
$(hip_RECORD) $(cuda_RECORD): $(BUILD)/obj/%/targets:
	$(if $($*_TARGETS),,$(error The $* compiler builds for no GPU. Is its toolchain whole? GPU=none builds without it))
	@mkdir -p $(@D)
	echo '$($*_TARGETS)' >$@
ifneq ($(hip_TARGETS),$(file <$(hip_RECORD)))
$(hip_RECORD): other-targets
endif
ifneq ($(cuda_TARGETS),$(file <$(cuda_RECORD)))
$(cuda_RECORD): other-targets
endif

GPU_FLAGS = -std=c++17 -O3 -I. -DSPARSED_VERSION='"$(VERSION)"' $(GPU_EXTRA_FLAGS)

hip_DRIVER = HIP_PLATFORM=amd $(HIPCC) $(HIP_TARGETS:%=--offload-arch=%)
hip_COMPILE = $(hip_DRIVER) $(GPU_FLAGS) -DGPU_TARGETS='"$(hip_TARGETS)"' \
	-ffp-contract=off -fPIC -fvisibility=hidden -Wall -Wextra -Wno-sign-compare $(if $(WERROR),-Werror) -x hip
hip_LINK = $(hip_DRIVER) -shared -Wl,--no-undefined
hip_LIBS = -lhipsparse -lpthread

CUDA_HOME ?= $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..)
cuda_DRIVER = $(NVCC) $(foreach t,$(CUDA_TARGETS),-gencode arch=compute_$(t),code=sm_$(t)) \
	-gencode arch=compute_$(lastword $(CUDA_TARGETS)),code=compute_$(lastword $(CUDA_TARGETS))
cuda_COMPILE = $(cuda_DRIVER) $(GPU_FLAGS) --fmad=false -Xcompiler -fPIC,-fvisibility=hidden,-Wall $(if $(WERROR),-Werror all-warnings) -x cu
cuda_LINK = $(cuda_DRIVER) -shared -Xlinker --no-undefined -Xlinker -rpath=$(CUDA_HOME)/lib64
cuda_LIBS = -lcusparse -lpthread

GPU_SOURCES := $(wildcard kernels/gpu/*.hip)
GPU_TYPED_SOURCES := $(wildcard kernels/gpu/typed/*.hip)

define gpu_typed_rule
$(BUILD)/obj/$(1)/%.$(2).o: %.hip $($(1)_RECORD)
	@mkdir -p $$(@D)
	$$($(1)_COMPILE) -DSCALAR_ID=$(2) -MMD -MP -MF $$(@:.o=.d) -c $$< -o $$@
endef

# $(call gpu_objects,TOOLCHAIN) names the objects of every GPU source, and these rules make them with TOOLCHAIN_COMPILE.
gpu_objects = $(GPU_SOURCES:%.hip=$(BUILD)/obj/$(1)/%.o) \
	$(foreach id,$(SCALAR_IDS),$(GPU_TYPED_SOURCES:%.hip=$(BUILD)/obj/$(1)/%.$(id).o))

define gpu_object_rules
$(BUILD)/obj/$(1)/kernels/gpu/backend.o: Makefile

$(BUILD)/obj/$(1)/%.o: %.hip $($(1)_RECORD)
	@mkdir -p $$(@D)
	$$($(1)_COMPILE) -MMD -MP -MF $$(@:.o=.d) -c $$< -o $$@

$$(foreach id,$(SCALAR_IDS),$$(eval $$(call gpu_typed_rule,$(1),$$(id))))
endef

# A module has its own copy of the allocator's code, which keeps all its state in the Device.
define gpu_module_rule
$(call gpu_object_rules,$(1))

$(BUILD)/lib/sparsed/$(1).so: $(call gpu_objects,$(1)) $(SHARED_KERNEL_OBJECTS)
	@mkdir -p $$(@D)
	$$($(1)_LINK) $$^ $$($(1)_LIBS) -o $$@
endef
$(foreach toolchain,hip cuda,$(eval $(call gpu_module_rule,$(toolchain))))

.PHONY: gpu-modules
all: gpu-modules
gpu-modules: $(GPU_MODULES:%=$(BUILD)/lib/sparsed/%.so)
ifeq ($(origin GPU),file)
	@$(foreach missing,$(filter-out $(FOUND_GPUS),hip cuda),\
		echo "The $(missing) module is not built: there is no $(if $(filter hip,$(missing)),$(HIPCC),$(NVCC)).";) true
endif
