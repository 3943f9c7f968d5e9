# libsparsed, shared and static, and the examples. Both forms of the library export only what sparsed.h declares.

SOVERSION := 0
OBJCOPY ?= objcopy
LIBSPARSED_SOURCES := $(wildcard client/transport/*.c client/calls/*.c client/api/*.c)
LIBSPARSED_OBJECTS := $(call objects,$(LIBSPARSED_SOURCES)) $(RPC_CLIENT_OBJECTS)
LIBSPARSED_LIBS := $(RPC_LIBS) -ldl
LIBSPARSED_STATIC := $(BUILD)/lib/libsparsed.a
LIBSPARSED_SHARED := $(BUILD)/lib/libsparsed.so.$(VERSION)
LIBSPARSED_LINKS := $(BUILD)/lib/libsparsed.so.$(SOVERSION) $(BUILD)/lib/libsparsed.so
EXAMPLES := $(patsubst client/examples/%.c,$(BUILD)/examples/%,$(wildcard client/examples/*.c))

all: $(LIBSPARSED_STATIC) $(LIBSPARSED_LINKS) $(EXAMPLES)

$(call objects,$(LIBSPARSED_SOURCES)): $(SCHEMA_HEADER)
$(call objects,$(wildcard client/examples/*.c)): ALL_CPPFLAGS += -Iclient

$(BUILD)/obj/libsparsed.o: $(LIBSPARSED_OBJECTS)
	$(LD) -r $^ -o $@
	$(OBJCOPY) --localize-hidden $@

$(LIBSPARSED_STATIC): $(BUILD)/obj/libsparsed.o
	@mkdir -p $(@D)
	$(AR) rcs $@ $<

$(LIBSPARSED_SHARED): $(LIBSPARSED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-soname,libsparsed.so.$(SOVERSION) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@

$(LIBSPARSED_LINKS): $(LIBSPARSED_SHARED)
	ln -sf $(<F) $@

$(BUILD)/examples/%: $(BUILD)/obj/client/examples/%.o $(LIBSPARSED_STATIC)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBSPARSED_LIBS) -o $@
