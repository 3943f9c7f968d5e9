# sparsectl. The file readers are a unit of their own, which tests and fuzzers link.

FILES_SOURCES := $(wildcard client/cli/files/*.c)
FILES_LIBS := -larchive -lz -lm
SPARSECTL_SOURCES := $(wildcard client/cli/*.c client/cli/*/*.c)

all: $(BUILD)/bin/sparsectl

$(BUILD)/bin/sparsectl: $(call objects,$(SPARSECTL_SOURCES)) $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -ljansson $(FILES_LIBS) -o $@
