# The collective client's test program.

test-programs: $(BUILD)/tests/collective_test

$(call objects,tests/mpi/collective_test.c): ALL_CPPFLAGS += $(MPI_CLIENT_CPPFLAGS) $(MPI_CPPFLAGS)

$(BUILD)/tests/collective_test: $(call objects,tests/mpi/collective_test.c) $(MPI_CLIENT)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) $(MPI_LIBS) -lm -o $@
