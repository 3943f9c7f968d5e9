# `make petsc-plugin PETSC_DIR=DIR` builds the plug-in for one PETSc, and `make install-petsc-plugin` installs that too.
# It uses PETSc's private headers and its MPI, so it is always built anew.

PETSC_PLUGIN ?= $(BUILD)/lib/libsparsed-petsc.so
PETSC_PLUGIN_SOURCES := $(wildcard client/petsc/*.c)

PETSC_CONFIG = PKG_CONFIG_PATH='$(PETSC_DIR)/$(PETSC_ARCH)/lib/pkgconfig':"$$PKG_CONFIG_PATH" pkg-config PETSc
# conda's PETSc names its MPI wrapper without a path, and that wrapper names a compiler which may be absent.
PETSC_MPICC = $(shell PATH='$(PETSC_DIR)/bin':"$$PATH" command -v "$$($(PETSC_CONFIG) --variable=ccompiler)")
PETSC_FLAGS = $(shell $(PETSC_CONFIG) --cflags --libs) $(call flags_of_mpi,$(PETSC_MPICC))
PETSC_CPPFLAGS = $(call includes_among,$(PETSC_FLAGS))
PETSC_LIBS = $(call libraries_among,$(PETSC_FLAGS)) $(TO_LINKER)-rpath,$(shell $(PETSC_CONFIG) --variable=libdir)

.PHONY: petsc-plugin install-petsc-plugin

petsc-plugin: $(LIBSPARSED_STATIC)
	@test -f '$(PETSC_DIR)/include/petscksp.h' || { echo 'Set PETSC_DIR, and PETSC_ARCH if your PETSc has one.' >&2; exit 1; }
	$(CC) -shared $(MPI_CLIENT_CPPFLAGS) $(PETSC_CPPFLAGS) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(ALL_LDFLAGS) \
		$(PETSC_PLUGIN_SOURCES) $(MPI_CLIENT_SOURCE) $(LIBSPARSED_STATIC) $(LIBSPARSED_LIBS) $(PETSC_LIBS) -ldl \
		-Wl,--exclude-libs,ALL -Wl,-z,nodelete -o $(PETSC_PLUGIN)

install-petsc-plugin: petsc-plugin
	$(call put,644,$(LIBDIR),$(PETSC_PLUGIN))
