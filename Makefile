CARGO ?= cargo

.PHONY: library
# Naming the crate types leaves out `rlib`, whose presence turns LTO off.
library:
	$(CARGO) rustc --release --lib --crate-type cdylib,staticlib
	ln -sf libenet.so target/release/libenet.so.7
