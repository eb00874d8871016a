CARGO ?= cargo
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
OUT := $(or $(CARGO_TARGET_DIR),target)$(addprefix /,$(CARGO_BUILD_TARGET))/release
export CARGO DESTDIR PREFIX LIBDIR INCLUDEDIR

# Rust links musl statically unless told otherwise, and then builds no shared library.
ifneq ($(findstring -linux-musl,$(CARGO_BUILD_TARGET)),)
export RUSTFLAGS += -Ctarget-feature=-crt-static
endif

.PHONY: library rig demo test bench bench-link lint header install uninstall dist

# Naming the crate types leaves out `rlib`, whose presence turns LTO off.
# The stamp lets `make && sudo make install` work when root has no cargo.
library $(OUT)/lto.stamp: Cargo.toml Cargo.lock build.rs $(shell find src -name '*.rs') $(wildcard $(OUT)/libenet.a)
	$(CARGO) rustc --locked --release --lib --crate-type cdylib,staticlib
	@if [ -f $(OUT)/libenet.so ]; then ln -sf libenet.so $(OUT)/libenet.so.7; fi
	@if [ -f $(OUT)/libenet.dylib ]; then ln -sf libenet.dylib $(OUT)/libenet.7.dylib; fi
	@touch $(OUT)/lto.stamp

demo: library
	$(CC) -Wall -Wextra -Werror -Iinclude examples/hello.c -L$(OUT) -lenet -o $(OUT)/hello
	LD_LIBRARY_PATH=$(OUT) $(OUT)/hello 0

rig:
	$(CARGO) build --locked --profile rig --package enet-rig

test: library rig lint
	ci/test

# The profile keeps this build of the crate, which lacks the C symbols, away from the release files.
bench: library
	ENET_STATIC_LIBRARY=$(abspath $(OUT)/libenet.a) $(CARGO) run --locked --quiet --profile measure --package enet-bench -- $(ARGS)

bench-link: library
	$(CARGO) run --locked --quiet --profile rig --package enet-bench-links -- $(ARGS)

lint:
	ci/install-packages
	ci/lint

header:
	$(CARGO) run --locked --quiet --package enet-abi

install: $(OUT)/lto.stamp
	packaging/install $(OUT)

uninstall:
	packaging/install --remove

dist:
	packaging/dist
