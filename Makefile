# `make test` runs every test, and `make lint` every linter. Both set up .venv the first time.
# `make targets` checks other processors and systems.
# The tests often keep one core busy and no more. The checks have a low priority and a build folder apart from theirs,
# so that in `make -j5 test lint targets` they take up the rest.

PYTHON ?= python3
BIN := .venv/bin
SHARED := $(if $(filter Darwin,$(shell uname)),dylib,so)
TESTED := --locked --workspace --exclude polycone-kernel-benchmarks --exclude polycone-fuzz
export CARGO_TARGET_DIR := $(CURDIR)/target
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python
export PYO3_BUILD_EXTENSION_MODULE := 1

# Cargo shares out the cores itself.
unexport MAKEFLAGS MFLAGS

.PHONY: test lint targets build rust-test python-test rust-lint python-lint page-lint

test: rust-test python-test
lint: rust-lint python-lint page-lint

targets:
	nice scripts/check-targets.sh

# One build serves the Rust tests and the Python module; maturin would compile every dependency a second time.
build: .venv/pyvenv.cfg
	cargo build $(TESTED) --lib --tests --examples
	rm -f python/polycone/_native.so
	cp target/debug/lib_native.$(SHARED) python/polycone/_native.so

rust-test: build
	cargo test $(TESTED)
	target/debug/examples/custom_lift
	target/debug/examples/custom_structure

# OpenMP's threads spin while they wait, which is slow where the Rust tests share the cores.
python-test: export OMP_NUM_THREADS := 1
python-test: build .venv/ready
	PYTHONPATH="$(CURDIR)/python" $(BIN)/pytest -q

rust-lint: export CARGO_TARGET_DIR := $(CURDIR)/target/checks
rust-lint: .venv/pyvenv.cfg
	cargo fmt --all --check
	nice cargo clippy --locked --workspace --all-targets -- -D warnings
	nice cargo clippy --locked -p polycone --no-default-features -- -D warnings

python-lint: .venv/ready
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

page-lint: node_modules/.package-lock.json
	npm run --silent check

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/ready: requirements-dev.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --no-compile -r requirements-dev.txt
# Without its telemetry, which is all that it would bring.
	$(BIN)/pip install --quiet --no-compile --no-deps openvino
# The oldest runtime that the manual names. It has no wheel for a newer Python, and its tests then skip.
	-$(BIN)/pip install --quiet --no-compile --no-deps --upgrade --only-binary :all: --target .venv/oldest onnxruntime==1.18.0 'numpy<2'
	touch $@
