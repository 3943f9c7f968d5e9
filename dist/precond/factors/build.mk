# The helper process that runs SuperLU. It is built without sanitizers, which cannot work under its limit on memory.

SUPERLU_CPPFLAGS ?= -isystem /usr/include/superlu
SUPERLU_LIBS ?= -lsuperlu
LU_HELPER := $(BUILD)/bin/sparsed-lu

$(LU_HELPER): dist/precond/factors/helper/main.c dist/precond/factors/helper/protocol.h
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(SUPERLU_CPPFLAGS) -std=c11 $(WARNINGS) $(CFLAGS) $< $(LDFLAGS) $(SUPERLU_LIBS) -lm -o $@

HELPER_PROGRAMS += $(LU_HELPER)
all: $(LU_HELPER)
