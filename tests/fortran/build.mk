# The Fortran modules, with their test and their examples, where gfortran and MPI's wrapper for it are found.

FORTRAN_BUILD := $(BUILD)/tests/fortran
MPIFC ?= $(subst mpicc,mpifort,$(MPICC))
FORTRAN_FLAGS := -std=f2018 -O2 -g -Wall -Wextra $(if $(WERROR),-Werror) -J$(FORTRAN_BUILD) $(SANITIZE_FLAGS)
FORTRAN_MODULES := $(FORTRAN_BUILD)/sparsed.o $(FORTRAN_BUILD)/sparsed_collective.o

ifneq ($(and $(shell command -v gfortran),$(findstring mpifort,$(shell command -v $(MPIFC)))),)
test-programs: $(addprefix $(FORTRAN_BUILD)/,calls first_solve rod_mpi)
endif

$(FORTRAN_BUILD)/%.o: client/fortran/%.F90 $(wildcard client/fortran/*.inc)
	@mkdir -p $(@D)
	$(MPIFC) $(FORTRAN_FLAGS) -c $< -o $@

$(FORTRAN_BUILD)/sparsed_collective.o: $(FORTRAN_BUILD)/sparsed.o

LINK_FORTRAN = $(MPIFC) $(FORTRAN_FLAGS) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@

$(FORTRAN_BUILD)/calls: tests/fortran/calls.f90 $(FORTRAN_MODULES) $(MPI_CLIENT)
	$(LINK_FORTRAN)

$(FORTRAN_BUILD)/%: client/examples/fortran/%.f90 $(FORTRAN_MODULES) $(MPI_CLIENT)
	$(LINK_FORTRAN)
