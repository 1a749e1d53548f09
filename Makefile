# A thin layer over Meson. docs/testing.md describes the targets.
BUILD ?= build
PREFIX ?= /usr/local
MESON_ARGS ?=
PYTEST_ARGS ?=
BENCH_ARGS ?=
RUNS ?= 1000
KILLS ?= 200
SEED ?= 1
FUZZ_SECONDS ?= 600
FUZZ_ARGS ?=
# The distribution's python3-* packages belong to this one, whichever is first on PATH.
PYTHON ?= /usr/bin/python3
# Each has a record of failures of its own, since several may run at once.
PYTEST = $(PYTHON) -m pytest -o cache_dir=$(BUILD)/pytest-$@ $(PYTEST_ARGS)
HOST_TESTS = $(PYTEST) --ignore-glob='*/test_guest_*'
CROSS_ARGS = --cross-file build-guest/cross.ini -Dauto_features=enabled -Ddebuginfod=disabled \
	-Dmpi=disabled -Dotf2=disabled -Dviewer=disabled -Ddebug=false

export DWELL_BUILD := $(abspath $(BUILD))
MAKEFLAGS += --no-print-directory

.PHONY: all full guest demo test test-host test-built test-guest install lint format bench fuzz clean

all: $(BUILD)/build.ninja
	ninja -C $(BUILD)

# Again when the viewer's packages have changed, or have only now arrived.
$(BUILD)/build.ninja: web/package-lock.json $(wildcard web/node_modules/.package-lock.json)
	@scripts/packages check build
	@scripts/packages fetch build || echo "Going on without the viewer's packages."
	meson setup $(BUILD) $(if $(wildcard $@),--reconfigure) $(MESON_ARGS)

# Optional parts are found at set-up, which may have come before their packages were installed.
full: $(BUILD)/build.ninja
	meson configure $(BUILD) -Dauto_features=enabled
	ninja -C $(BUILD)

# Dwell for AArch64, and the system in which QEMU runs it.
guest:
	@scripts/guest build-guest
	test -e build-aarch64/build.ninja || meson setup build-aarch64 $(CROSS_ARGS)
	ninja -C build-aarch64

demo:
	@scripts/packages install build i386
	@$(MAKE) all
	$(CC) -O2 -g -o $(BUILD)/wordfreq examples/wordfreq.c
	$(BUILD)/dwell run -o $(BUILD)/wordfreq.dwell $(BUILD)/wordfreq
	$(BUILD)/dwell export $(BUILD)/wordfreq.dwell --format html -o $(BUILD)/wordfreq.html
	@echo "To explore it, open $(BUILD)/wordfreq.html, or run: $(BUILD)/dwell view $(BUILD)/wordfreq.dwell"

# The host's tests keep one CPU busy, so the guest's take another. PYTEST_ARGS choose among the first.
test:
	@scripts/packages install build test guest
	@$(MAKE) full
ifeq ($(PYTEST_ARGS),)
	@nice -n 19 $(MAKE) -o full test-guest >$(BUILD)/guest.log 2>&1 & \
	$(MAKE) -o full test-host; host=$$?; wait $$!; guest=$$?; cat $(BUILD)/guest.log; exit $$((host | guest))
else
	@$(MAKE) -o full test-host
endif

test-host: full
	meson test -C $(BUILD) --print-errorlogs
	@$(MAKE) test-built

# Samples are statistics, and a hypervisor may stall a test at any moment.
test-built:
	$(HOST_TESTS) || $(HOST_TESTS) --last-failed || $(HOST_TESTS) --last-failed

test-guest: full guest
	$(PYTEST) tests/test_guest_*.py || $(PYTEST) tests/test_guest_*.py --last-failed

.PHONY: stress
stress:
	@scripts/packages install build test stress
	@$(MAKE) full
	STRESS_RUNS=$(RUNS) STRESS_KILLS=$(KILLS) STRESS_SEED=$(SEED) env --default-signal \
		$(PYTEST) tests/test_survival.py tests/stress_scale.py tests/stress_suite.py

# Configuring looks for each tool again, and sudo's PATH may lack one. Nor may sudo leave files of
# root's in a user's build folder, where they would stop the next `make install` or `make deb`.
install: export NEW_PREFIX = $(PREFIX)
install: $(BUILD)/build.ninja
	@meson introspect $(BUILD) --buildoptions | grep -F "\"prefix\", \"value\": \"$$NEW_PREFIX\"" \
		>/dev/null || meson configure $(BUILD) --prefix "$$NEW_PREFIX"
	@DESTDIR="$${DESTDIR:+$$(realpath -ms "$$DESTDIR")}" meson install -C $(BUILD); status=$$?; \
		[ -O $(BUILD)/. ] || chown -hR --reference=$(BUILD)/. $(BUILD)/.; exit $$status

.PHONY: deb dist test-install

deb:
	rm -rf $(BUILD)/staged
	@$(MAKE) install DESTDIR=$(BUILD)/staged
	scripts/deb '$(BUILD)/staged$(PREFIX)' $(BUILD)

dist:
	scripts/dist $(BUILD)

test-install:
	@scripts/packages install build i386 package
	scripts/test-install $(BUILD) $(PROOFS)

lint:
	@scripts/packages install build test guest lint
	@$(MAKE) full
	scripts/lint check $(BUILD)

format:
	@scripts/packages install lint
	scripts/lint format

bench:
	@scripts/packages install build i386 bench
	@$(MAKE) all
	$(PYTHON) -m bench $(BENCH_ARGS)

fuzz:
	@scripts/packages install build fuzz
	PYTHON='$(PYTHON)' scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_ARGS)

clean:
	rm -rf $(BUILD) build-aarch64 build-guest build-conda build-fuzz build-sanitized \
		.pytest_cache .mypy_cache
