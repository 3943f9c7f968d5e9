# The daemon. $(DAEMON_OBJECTS) is all of it but main(), for tests and fuzzers to link with $(DAEMON_LIBS).

DAEMON_OBJECTS := $(call objects,$(wildcard daemon/*/*.c)) $(RPC_OBJECTS)
DAEMON_LIBS = $(CORE_LIBRARY) $(CORE_LIBS) $(RPC_LIBS) -lxxhash
MPI_LAUNCHER ?= $(if $(findstring mpicc,$(notdir $(MPICC))),$(subst mpicc,mpiexec,$(notdir $(MPICC))),mpiexec)

all: $(BUILD)/bin/sparsed

$(call objects,$(wildcard daemon/*.c daemon/*/*.c)): $(SCHEMA_HEADER)
$(call objects,daemon/front/private.c): ALL_CPPFLAGS += -DMPI_LAUNCHER='"$(MPI_LAUNCHER)"'

$(BUILD)/bin/sparsed: $(call objects,daemon/main.c) $(DAEMON_OBJECTS) $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $(filter %.o,$^) $(DAEMON_LIBS) -o $@
