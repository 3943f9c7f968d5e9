# The Python package. `make wheel` builds it, and `make python-schema` brings its compiled schema up to date.

.PHONY: wheel python-schema

wheel:
	$(or $(PYTHON),python3) -m pip wheel --quiet --no-deps --wheel-dir $(BUILD)/wheel ./client/python

# The result is checked in, so that installing the package needs no protoc.
python-schema:
	protoc --proto_path=proto --descriptor_set_out=client/python/sparsed/schema.binpb sparsed.proto
