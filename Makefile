# Builds sparsed. Each folder's build.mk adds its own programs and libraries to `all`.
#
#   GPU="hip cuda"   the GPU modules to build; by default those whose compiler is found, `none` for none
#   BUILD=dir        where the outputs go
#   SANITIZE=list    a value for -fsanitize, such as address,undefined
#   WERROR=1         treat warnings as errors

VERSION := 0.2.0
BUILD ?= build
MPICC ?= $(if $(CRAYPE_VERSION),cc,$(firstword $(shell command -v mpicc.mpich || command -v mpicc.openmpi) mpicc))

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 $(if $(WERROR),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
ALL_CPPFLAGS = -I. -I$(BUILD)/gen -D_GNU_SOURCE -DSPARSED_VERSION='"$(VERSION)"' $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -pthread $(WARNINGS) $(SANITIZE_FLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread $(SANITIZE_FLAGS) $(LDFLAGS)

# Cray's wrapper has its own way to tell its flags. Those for the linker are kept, since they hold MPI's run path.
TO_LINKER := -Wl,
flags_of_mpi = $(shell $(1) -show 2>/dev/null || for part in cflags libs; do $(1) --cray-print-opts=$$part; done 2>/dev/null)
includes_among = $(patsubst -I%,-isystem %,$(filter -I%,$(1)))
libraries_among = $(filter -L% -l% $(TO_LINKER)% /%.so /%.a,$(subst -Xlinker ,$(TO_LINKER),$(1)))
MPI_FLAGS := $(call flags_of_mpi,$(MPICC))
MPI_CPPFLAGS := $(call includes_among,$(MPI_FLAGS))
MPI_LIBS := $(call libraries_among,$(MPI_FLAGS))

# $(call objects,SOURCES) names the objects of C sources.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
COMPILE = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all:

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE)

# The daemon and its modules compare versions.
$(call objects,$(shell grep -rl --include='*.c' SPARSED_VERSION client daemon kernels $(wildcard tests/mock))): Makefile

clean:
	rm -rf $(BUILD)

include $(wildcard $(addsuffix /build.mk,proto rpc kernels dist daemon client client/cli client/mpi client/petsc client/python deploy))
include $(wildcard tests/build.mk tests/*/build.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
