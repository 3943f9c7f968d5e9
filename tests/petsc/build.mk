# The plug-in's tests, which need PETSc or FEniCSx from conda-forge, and so micromamba. PETSC_ENV=DIR and FENICS_ENV=DIR
# name environments that have them already.

PETSC_ENV ?= $(BUILD)/petsc
FENICS_ENV ?= $(BUILD)/fenics
CONDA_CREATE = micromamba create --quiet --yes --override-channels -c conda-forge -p $(abspath $(@D)/..) \
	'petsc=3.25.*=real*' petsc4py mpich scipy

.PHONY: test-petsc test-fenics petsc-example

$(BUILD)/petsc/bin/python:
	$(CONDA_CREATE)

$(BUILD)/fenics/bin/python:
	$(CONDA_CREATE) 'fenics-dolfinx=0.11.*'

test-petsc: test-ready $(PETSC_ENV)/bin/python
	PETSC_ENV=$(PETSC_ENV) $(PYTEST) tests/petsc -k 'not fenics' $(TESTS)

test-fenics: test-ready $(FENICS_ENV)/bin/python
	FENICS_ENV=$(FENICS_ENV) $(PYTEST) tests/petsc -k fenics $(TESTS)

petsc-example:
	$(CC) $(PETSC_CPPFLAGS) $(ALL_CFLAGS) client/examples/petsc/rod.c $(PETSC_LIBS) -o $(PETSC_EXAMPLE)
