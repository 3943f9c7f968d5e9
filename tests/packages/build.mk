# The tests against PyTorch and FiPy. PyTorch's wheel on PyPI brings gigabytes of CUDA, so it comes from conda-forge,
# through micromamba. FiPy's examples are only in its source archive.

PACKAGES_ENV := $(BUILD)/packages
FIPY_VERSION := 4.0.3

$(PACKAGES_ENV)/installed: tests/requirements.txt
	rm -rf $(@D)
	micromamba create --quiet --yes --override-channels -c conda-forge -p $(abspath $(@D)) \
	    python=3.11 pip 'pytorch=*=cpu_generic*'
	$(@D)/bin/pip install --quiet -r $< fipy==$(FIPY_VERSION)
	$(@D)/bin/pip download --quiet --no-deps --no-binary fipy --dest $(@D) fipy==$(FIPY_VERSION)
	tar -xzf $(@D)/fipy-$(FIPY_VERSION).tar.gz -C $(@D) --strip-components 1 fipy-$(FIPY_VERSION)/examples
	touch $@

.PHONY: test-packages
test-packages: test-ready $(PACKAGES_ENV)/installed
	SPARSED_BUILD=$(abspath $(BUILD)) $(PACKAGES_ENV)/bin/python -m pytest $(or $(TESTS),tests/packages)
