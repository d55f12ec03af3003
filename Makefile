# `make help` lists the targets.

VERSION := $(shell sed -n 's/.*define TRACEMILL_VERSION "\(.*\)"/\1/p' include/tracemill/tracemill.h)
SOVERSION := $(firstword $(subst ., ,$(VERSION)))

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
OBJDUMP ?= objdump

PACKAGES := zlib libdeflate libzstd libxxhash libdw libelf
# These would slow every start, so they are loaded when needed, by the sonames that the build finds.
LOADED_PACKAGES := libarchive libdebuginfod capstone sqlite3
# libiberty demangles names, and libresolv decodes base64.
SYSTEM_LIBS := -liberty -lresolv -ldl -lm -pthread
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(SYSTEM_LIBS)

WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Wwrite-strings
PROJECT_FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Isrc -I$(BUILD)/generated \
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null)

# The native recorder knows one architecture. On others, GDB does its work.
UNSUPPORTED := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),,src/live/native/% src/record/native/% \
	src/inject/native/%)
SOURCES := $(filter-out $(UNSUPPORTED),$(sort $(shell find src -name '*.c')))
TEST_SOURCES := $(filter %_test.c,$(SOURCES))
SUPPORT_SOURCES := $(filter src/testing/%,$(SOURCES))
PRODUCT_SOURCES := $(filter-out $(TEST_SOURCES) $(SUPPORT_SOURCES),$(SOURCES))
PROGRAM_SOURCES := $(filter src/cli/% src/live/% src/record/% src/inject/%,$(PRODUCT_SOURCES))
LIBRARY_SOURCES := $(filter-out $(PROGRAM_SOURCES),$(PRODUCT_SOURCES))

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES))
SHARED := libtracemill.so.$(VERSION)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all help clean dependencies

all: $(BUILD)/tracemill $(BUILD)/libtracemill.a $(BUILD)/libtracemill.so ## the program and the libraries

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 18

dependencies:
	@$(PKG_CONFIG) --print-errors --exists $(PACKAGES) $(LOADED_PACKAGES) || \
		{ echo "Libraries are missing. Run: tools/bootstrap build" >&2; exit 1; }

SONAMES := $(BUILD)/generated/sonames.h

$(SONAMES): Makefile | dependencies
	@mkdir -p $(@D)
	for package in $(LOADED_PACKAGES); do \
		name=$${package#lib}; \
		$(OBJDUMP) -p "$$($(PKG_CONFIG) --variable=libdir $$package)/lib$$name.so" | \
			awk -v name=$$name '$$1 == "SONAME" { found = $$2 } END { \
				printf "#define SONAME_%s \"%s\"\n", toupper(name), found; exit !found }' || exit; \
	done > $@

$(BUILD)/objects/%.o: %.c | $(SONAMES)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(WARNINGS) -fPIC -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS) -c $< -o $@

# The page's template, style and script, and the database's schema, are ordinary files, embedded as
# lists of bytes. The script's modules are joined into one, each after those that it imports.
PAGE := src/exporters/html/page
PAGE_MODULES := dom trace words names state totals changes palette plots counters tracks waits lanes \
	range timeline layout graph search table details findings header main
AS_BYTES := od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'

vpath page.% $(PAGE)
vpath schema.sql src/exporters/sqlite

$(BUILD)/generated/%.bytes: %
	@mkdir -p $(@D)
	< $< $(AS_BYTES) > $@

$(BUILD)/generated/page.js.bytes: $(PAGE_MODULES:%=$(PAGE)/%.js)
	@mkdir -p $(@D)
	sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' -e 's/^export //' $^ | $(AS_BYTES) > $@

EMBEDDED := $(patsubst %,$(BUILD)/generated/%.bytes,page.html page.css page.js schema.sql)
$(call objects,src/exporters/html/document.c src/exporters/sqlite/sqlite.c): $(EMBEDDED)

$(BUILD)/tracemill: $(call objects,$(PROGRAM_SOURCES)) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

# One object with its inner names made local, so that they cannot clash with a program's own.
$(BUILD)/libtracemill.a: $(LIBRARY_OBJECTS)
	$(LD) -r $^ -o $(BUILD)/objects/libtracemill.o
	$(OBJCOPY) --localize-hidden $(BUILD)/objects/libtracemill.o
	$(AR) rcs $@ $(BUILD)/objects/libtracemill.o

$(BUILD)/libtracemill.so: $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,libtracemill.so.$(SOVERSION),--exclude-libs,ALL \
		$^ $(LIBS) -o $(BUILD)/$(SHARED)
	ln -sf $(SHARED) $(BUILD)/libtracemill.so.$(SOVERSION)
	ln -sf $(SHARED) $@

clean: ## remove all that was built
	rm -rf $(BUILD)

include tools/install.mk
include tools/checks.mk
-include $(patsubst %.o,%.d,$(call objects,$(SOURCES) $(wildcard tools/fuzz/*.c tests/*.c)))
