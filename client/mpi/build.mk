# The collective client is installed as source, for users' own MPI. Here it is built with the daemon's, for its example.

MPI_CLIENT_SOURCE := client/mpi/sparsed_mpi.c
MPI_CLIENT_CPPFLAGS := -Iclient -Iclient/mpi
MPI_CLIENT := $(call objects,$(MPI_CLIENT_SOURCE)) $(LIBSPARSED_STATIC)

all: $(BUILD)/examples/heat_mpi

$(call objects,$(MPI_CLIENT_SOURCE) client/examples/mpi/heat_mpi.c): ALL_CPPFLAGS += $(MPI_CLIENT_CPPFLAGS) $(MPI_CPPFLAGS)

$(BUILD)/examples/heat_mpi: $(call objects,client/examples/mpi/heat_mpi.c) $(MPI_CLIENT)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) $(MPI_LIBS) -o $@
