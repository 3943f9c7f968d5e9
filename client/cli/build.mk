# sparsectl. The file readers are a unit of their own, which tests and fuzzers link.

FILES_SOURCES := $(wildcard client/cli/files/*.c client/cli/files/*/*.c)
FILES_OBJECTS := $(call objects,$(FILES_SOURCES)) $(BUILD)/obj/client/cli/files/input/decimal.o
FILES_LIBS := -larchive -lz -lcsv -licuuc -lmatio -lm
SPARSECTL_SOURCES := $(filter-out $(FILES_SOURCES),$(wildcard client/cli/*.c client/cli/*/*.c))

# fast_float is a C++ header that needs no C++ library, so the C compiler's driver does for it. GCC's vectoriser
# would pass the argument through memory, and stall.
$(BUILD)/obj/client/cli/%.o: client/cli/%.cpp
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -std=c++17 -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti -Wall $(SANITIZE_FLAGS) $(CFLAGS) \
		-fno-tree-slp-vectorize -MMD -MP -c $< -o $@

all: $(BUILD)/bin/sparsectl

$(BUILD)/bin/sparsectl: $(call objects,$(SPARSECTL_SOURCES)) $(FILES_OBJECTS) $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -ljansson $(FILES_LIBS) -o $@
