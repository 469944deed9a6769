# `make test` runs every test, and `make lint` every linter. Both set up .venv the first time.

PYTHON ?= python3
BIN := .venv/bin
SHARED := $(if $(filter Darwin,$(shell uname)),dylib,so)
export CARGO_TARGET_DIR := $(CURDIR)/target
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python
export PYO3_BUILD_EXTENSION_MODULE := 1

.PHONY: test lint

# One build serves the Rust tests and the Python module; maturin would compile every dependency a second time.
test: .venv/ready
	cargo build --locked --workspace --lib --tests --examples
	cargo test --locked --workspace
	target/debug/examples/custom_lift
	target/debug/examples/custom_structure
	rm -f python/polycone/_native.so
	cp target/debug/lib_native.$(SHARED) python/polycone/_native.so
	PYTHONPATH="$(CURDIR)/python" $(BIN)/pytest -q

lint: .venv/ready
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked -p polycone --no-default-features -- -D warnings
	cargo clippy --manifest-path fuzz/Cargo.toml -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

.venv/ready: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
