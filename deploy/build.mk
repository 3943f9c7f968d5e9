# `make demo`, `make install`, `make uninstall` and `make deb`.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
UNITDIR ?= $(PREFIX)/lib/systemd/system

.PHONY: demo install install-client install-daemon uninstall deb

demo:
	deploy/install-packages build
	+$(REMAKE) --silent all
	deploy/demo $(BUILD)/bin

# $(call put,MODE,FOLDER,FILES) installs files, and $(call fill,TEMPLATE,PATH) installs a template with its blanks filled.
put = $(if $(3),install -d '$(DESTDIR)$(2)' && install -m $(1) $(3) '$(DESTDIR)$(2)')
fill = sed -e 's|@PREFIX@|$(PREFIX)|g; s|@LIBDIR@|$(LIBDIR)|g; s|@VERSION@|$(VERSION)|g; s|@SOVERSION@|$(SOVERSION)|g' \
	-e 's|@LIBS@|$(LIBSPARSED_LIBS) -pthread|g; s|@MPIEXEC@|$(MPI_LAUNCHER)|g' \
	-e "s|@LIB_TO_PREFIX@|$$(realpath -ms --relative-to='$(LIBDIR)' '$(PREFIX)')|g" $(1) \
	| install -D -m 644 /dev/stdin '$(DESTDIR)$(2)'

install: install-client install-daemon

# Needs neither MPI nor a GPU library.
install-client: $(BUILD)/bin/sparsectl $(LIBSPARSED_STATIC) $(LIBSPARSED_SHARED)
	$(call put,755,$(PREFIX)/bin,$(BUILD)/bin/sparsectl)
	$(call put,644,$(PREFIX)/include,client/sparsed.h client/mpi/sparsed_mpi.h)
	$(call put,644,$(LIBDIR),$(LIBSPARSED_STATIC) $(LIBSPARSED_SHARED))
	ln -sf libsparsed.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/libsparsed.so.$(SOVERSION)'
	ln -sf libsparsed.so.$(SOVERSION) '$(DESTDIR)$(LIBDIR)/libsparsed.so'
	$(call fill,deploy/install/sparsed.pc.in,$(LIBDIR)/pkgconfig/sparsed.pc)
	$(call fill,deploy/install/sparsed-config.cmake.in,$(LIBDIR)/cmake/sparsed/sparsed-config.cmake)
	$(call fill,deploy/install/sparsed-config-version.cmake.in,$(LIBDIR)/cmake/sparsed/sparsed-config-version.cmake)
	$(call fill,deploy/install/libsparsed.3.in,$(PREFIX)/share/man/man3/libsparsed.3)
	$(BUILD)/bin/sparsectl --manual >$(BUILD)/sparsectl.1
	$(call put,644,$(PREFIX)/share/man/man1,$(BUILD)/sparsectl.1)
	$(call fill,deploy/install/completion.bash,$(PREFIX)/share/bash-completion/completions/sparsectl)
	$(call fill,deploy/install/completion.zsh,$(PREFIX)/share/zsh/site-functions/_sparsectl)
	$(call put,644,$(PREFIX)/share/sparsed,proto/sparsed.proto $(MPI_CLIENT_SOURCE))
	$(call put,644,$(PREFIX)/share/sparsed/fortran,$(wildcard client/fortran/*))
	$(call put,644,$(PREFIX)/share/sparsed/petsc,$(wildcard client/petsc/*.[ch]))
	$(call put,644,$(PREFIX)/share/sparsed/examples,$(wildcard client/examples/*.c client/examples/*/*) deploy/snakemake/Snakefile)
	$(if $(DESTDIR),,if [ "$$(id -u)" = 0 ] && grep -qsxF '$(LIBDIR)' /etc/ld.so.conf.d/*; then ldconfig; fi)

# The daemon finds its helpers and GPU modules by their place beside its own folder.
install-daemon: all
	$(call put,755,$(PREFIX)/bin,$(BUILD)/bin/sparsed)
	$(call put,755,$(PREFIX)/libexec/sparsed,$(BUILD)/bin/sparsed-*)
	$(call put,644,$(PREFIX)/lib/sparsed,$(GPU_MODULES:%=$(BUILD)/lib/sparsed/%.so))
	$(BUILD)/bin/sparsed --help | sed -nE 's/-/\\-/g; s/^  (\\[^ ]+( [^ ]+)*)  +/.TP\n.B \1\n/p' >$(BUILD)/options.man
	$(call fill,-e '/@OPTIONS@/{r $(BUILD)/options.man' -e 'd}' deploy/install/sparsed.1.in,$(PREFIX)/share/man/man1/sparsed.1)
	$(call fill,deploy/systemd/sparsed.service.in,$(UNITDIR)/sparsed.service)
	$(call put,644,$(PREFIX)/share/sparsed/examples,deploy/slurm/sparsed.sbatch)

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -rf bin/sparsed bin/sparsectl include/sparsed.h include/sparsed_mpi.h lib/sparsed libexec/sparsed \
		share/sparsed share/man/man1/sparsed.1 share/man/man1/sparsectl.1 share/man/man3/libsparsed.3 \
		share/bash-completion/completions/sparsectl share/zsh/site-functions/_sparsectl
	cd '$(DESTDIR)$(LIBDIR)' && rm -rf libsparsed.a libsparsed.so* libsparsed-petsc.so pkgconfig/sparsed.pc cmake/sparsed
	rm -f '$(DESTDIR)$(UNITDIR)/sparsed.service'

# Builds from a copy of the sources, and leaves the packages in $(BUILD)/deb.
deb:
	rm -rf $(BUILD)/deb
	mkdir -p $(BUILD)/deb/source
	cp -a Makefile $(wildcard README.md) docs $(filter-out tests,$(SOURCE_FOLDERS)) deploy/debian $(BUILD)/deb/source
	printf 'sparsed (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' $(VERSION) $(VERSION) \
		"$$(sed -n 's/^Maintainer: //p' deploy/debian/control)" "$$(date -R)" >$(BUILD)/deb/source/debian/changelog
	cd $(BUILD)/deb/source && env -u MAKEFLAGS -u MAKELEVEL -u BUILD DEB_BUILD_PROFILES='$(addprefix pkg.sparsed.,$(filter-out none,$(GPU)))' \
		dpkg-buildpackage --build=binary --no-sign
