# `make test` runs every test, and `make lint` every linter. Both set up .venv the first time.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint

test: .venv/ready
	cargo test --locked
	cargo run --locked --example custom_lift
	VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --locked --quiet
	$(BIN)/pytest -q

lint: .venv/ready
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked -p polycone --no-default-features -- -D warnings
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

.venv/ready: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
