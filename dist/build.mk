# The distributed layer and the kernels below it, as one archive. Link $(CORE_LIBRARY) and then $(CORE_LIBS).

DIST_SOURCES := $(shell find dist -name '*.c' -not -path '*/helper/*' | sort)
CORE_LIBRARY := $(BUILD)/obj/libcore.a
CORE_LIBS := $(MPI_LIBS) -ldl -lm

$(call objects,$(wildcard dist/comm/*.c)): ALL_CPPFLAGS += $(MPI_CPPFLAGS)

$(CORE_LIBRARY): $(call objects,$(DIST_SOURCES)) $(KERNEL_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

all: $(CORE_LIBRARY)

include $(wildcard dist/*/build.mk dist/*/*/build.mk)
