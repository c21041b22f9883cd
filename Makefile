# Shortcuts over Meson. Each target first installs the packages that it lacks.

PREFIX ?= /usr/local
# The distribution's Python is the one that sees the distribution's packages.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
MESON_OPTIONS ?=
BENCH_OPTIONS ?=
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= trace elf kernel import pt spe

VERSION := $(shell sed -n "s/^  version: '\(.*\)',$$/\1/p" meson.build)
FULL_PREFIX := $(abspath $(PREFIX:~/%=$(HOME)/%))

.PHONY: all demo test test-aarch64 bench lint format fuzz dist deb install clean
.NOTPARALLEL:

all: packages-build build/build.ninja
	@ninja -C build products

demo: packages-demo all
	build/weft record -F 'sqlite3_step@libsqlite3' -F 'sqlite3Btree*@libsqlite3' \
		-- /usr/bin/sqlite3 -init /dev/null <examples/orders.sql
	build/weft report --no-pager --limit 6

# Meson looks again for cmocka, which may have come since `make`.
test: packages-test all build-sanitize/build.ninja
	@meson configure build -Dtests=enabled
	@ninja -C build
	@$(PYTHON) scripts/run_tests.py build build-sanitize

test-aarch64: packages-aarch64 all build-aarch64/build.ninja
	@ninja -C build-aarch64 weft
	@PYTEST_ADDOPTS=tests/aarch64 $(PYTHON) scripts/run_tests.py build-aarch64

bench: packages-bench all
	@ninja -C build bench/pt_flow
	@$(PYTHON) -m bench $(BENCH_OPTIONS)

lint: packages-lint packages-build build/build.ninja
	@meson configure build -Dtests=enabled
	@ninja -C build products tests/unit/own_system_calls.h
	@scripts/lint

format: packages-lint
	@scripts/lint --format

fuzz: packages-fuzz packages-build
	@for target in $(FUZZ_TARGETS); do scripts/fuzz $$target $(FUZZ_SECONDS) || exit; done

dist:
	@mkdir -p build
	git archive --prefix=weft-$(VERSION)/ -o build/weft-$(VERSION).tar.gz HEAD

deb: packages-build packages-deb dist
	scripts/build-deb build/weft-$(VERSION).tar.gz

# Reconfiguring only for a new prefix keeps `sudo make install` from rewriting the build as root.
install: packages-build build/build.ninja
	@meson introspect build --buildoptions | grep -qF '"prefix", "value": "$(FULL_PREFIX)"' || \
		meson configure build --prefix="$(FULL_PREFIX)"
	@ninja -C build products
	DESTDIR="$(abspath $(DESTDIR))" meson install -C build --no-rebuild

clean:
	rm -rf build build-aarch64 build-sanitize build-fuzz

packages-%:
	@scripts/install-packages $*

build/build.ninja:
	meson setup build $(MESON_OPTIONS)

build-sanitize/build.ninja:
	meson setup build-sanitize -Db_sanitize=address,undefined -Doptimization=1 \
		-Ddebug=false -Dc_args=-g1 \
		-Dtests=enabled -Dman=disabled

build-aarch64/build.ninja:
	scripts/cross-setup build-aarch64 -Doptimization=1 -Ddebug=false -Dtests=enabled -Dman=disabled
