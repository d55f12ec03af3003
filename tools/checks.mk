# Tests, linters, fuzzers and benchmarks. The Makefile includes this.

PYTHON ?= python3
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer \
	-DTRACEMILL_CHECK_INVARIANTS
SANITIZED := BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)'
RUN_TESTS := NEW_PYTHON=$(wildcard $(CURDIR)/build/new-python/bin/python3) \
	TRACEMILL=$(abspath $(BUILD))/tracemill PYTHONPATH=tools PYTHONDONTWRITEBYTECODE=1 \
	$(PYTHON) tools/run_tests.py

.PHONY: test test-all test-unit test-extended-unit test-program test-threads test-sanitized test-consumers
.PHONY: lint format strict fuzz fuzzers bench

TESTED := all $(BUILD)/write-trace
TEST_FOLDERS := tests/record tests/commands tests/promises tests/install

test: test-unit $(TESTED) ## the basic tests, which cover every command
	$(RUN_TESTS) basic $(TEST_FOLDERS)

test-all: test-extended-unit $(TESTED) ## the rest: with other compilers, languages, debuggers and emulators
	$(RUN_TESTS) extended $(TEST_FOLDERS)

UNIT_TESTS := $(patsubst src/%.c,$(BUILD)/tests/%,$(TEST_SOURCES))

$(BUILD)/tests/pipeline/hardship_test: WRAPPED := -Wl,--wrap=calloc,--wrap=realloc,--wrap=read
$(BUILD)/tests/pipeline/write_failure_test: WRAPPED := -Wl,--wrap=write
$(BUILD)/tests/record/native/runtimes_test: $(call objects,src/record/native/runtimes.c)
$(BUILD)/tests/%: $(call objects,src/%.c $(SUPPORT_SOURCES)) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(WRAPPED) $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka) -o $@

$(BUILD)/write-trace: $(call objects,tests/write_trace.c) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

EXTENDED_UNIT_TESTS := $(BUILD)/tests/unwind/backtrace_test

test-unit: $(filter-out $(EXTENDED_UNIT_TESTS),$(UNIT_TESTS))
test-extended-unit: $(EXTENDED_UNIT_TESTS)
test-unit test-extended-unit:
	@set -e; for test in $^; do $$test; done

test-program: $(BUILD)/tracemill $(BUILD)/write-trace
	$(RUN_TESTS) all $(FOLDERS)

test-sanitized: ## the tests again, under AddressSanitizer and UBSan, with conda-forge's GDB for the recorder
	tools/bootstrap newest-gdb
	$(MAKE) $(SANITIZED) test-unit test-extended-unit
	$(MAKE) $(SANITIZED) test-program FOLDERS=tests/commands
	PATH="$(CURDIR)/build/newest-gdb/alone:$$PATH" $(MAKE) $(SANITIZED) test-program FOLDERS=tests/record

THREADED_TESTS := $(addprefix $(BUILD)/threads/tests/,api/api_test pipeline/threads_test \
	pipeline/write_failure_test)

test-threads: ## the unit tests that start threads, under ThreadSanitizer
	$(MAKE) BUILD=$(BUILD)/threads CC=clang CFLAGS='-O1 -g -fsanitize=thread' $(THREADED_TESTS)
	@set -e; for test in $(THREADED_TESTS); do setarch -R $$test; done

test-consumers: $(BUILD)/tracemill $(BUILD)/write-trace ## load the exports in the real analyzers, which it installs
	tools/bootstrap consumers
	$(RUN_TESTS) all tests/consumers

strict: ## compile with gcc and with clang, warnings as errors
	$(MAKE) BUILD=$(BUILD)/strict-gcc CC=gcc CFLAGS='-O2 -Werror' all
	$(MAKE) BUILD=$(BUILD)/strict-clang CC=clang CFLAGS='-O2 -Werror' all

C_FILES = $(shell find src include tools tests testdata docs -name node_modules -prune -o -name '*.[ch]' -print)
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
WEB_FILES = $(PAGE)/* tools/web/*.mjs
WEB_TOOLS := tools/web/node_modules/.bin

$(BUILD)/tidy/%.ok: % .clang-tidy $(wildcard src/*/*.h src/*/*/*.h) | $(EMBEDDED) $(SONAMES)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(PROJECT_FLAGS) 2>/dev/null
	@touch $@

lint: $(TIDY_STAMPS) ## formatters in check mode, linters and mypy; see `tools/bootstrap lint`
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck .ci/run tools/bootstrap tools/debian/build tools/debian/check tools/tracemill.bash
	black --quiet --check --diff --line-length 100 tools tests
	flake8 --max-line-length 100 --extend-ignore E203 --exclude node_modules tools tests
	mypy --strict --cache-dir $(BUILD)/mypy tools/*.py tools/bench
	$(WEB_TOOLS)/prettier --print-width 100 --check $(WEB_FILES)
	$(WEB_TOOLS)/eslint --config tools/web/eslint.config.mjs $(filter %js,$(wildcard $(WEB_FILES)))

format: ## apply the formatters
	clang-format -i $(C_FILES)
	black --quiet --line-length 100 tools tests
	$(WEB_TOOLS)/prettier --print-width 100 --log-level warn --write $(WEB_FILES)

FUZZ_SECONDS ?= 10
FUZZ_FLAGS := -O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

$(BUILD)/fuzz-%: $(call objects,tools/fuzz/%.c) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

fuzzers: $(addprefix $(BUILD)/fuzz-,trace symbols mi uftrace)

fuzz: $(BUILD)/tracemill $(BUILD)/write-trace ## each fuzzer for FUZZ_SECONDS, from the fixtures
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' fuzzers
	$(PYTHON) -B tools/run_fuzzers.py $(BUILD) $(FUZZ_SECONDS)

bench: $(BUILD)/tracemill ## each speed and size target beside its baseline; see `tools/bootstrap bench`
	PYTHONPATH=tools $(PYTHON) -B -m bench $(BUILD) $(ONLY)
