#!/usr/bin/env bash
# Runs the kernels' tests for 64-bit Arm under qemu, and type-checks the command for Windows and macOS.
# It needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -euo pipefail
cd "$(dirname "$0")/.."

arm=aarch64-unknown-linux-gnu
others=(x86_64-pc-windows-msvc aarch64-apple-darwin)
export CARGO_TARGET_DIR="$PWD/target/checks"
flags=(--locked --quiet)

# Where rustup has no standard library for them, conda-forge's nearest Rust that has all three stands in.
if ! timeout 30 rustup target add "$arm" "${others[@]}" 2>/dev/null; then
    version=1.94.0
    toolchain="$CARGO_TARGET_DIR/toolchain"
    targets=(x86_64-unknown-linux-gnu "$arm" "${others[@]}")
    libraries=("${targets[@]/#/rust-std-}")
    test -x "$toolchain/bin/cargo" ||
        micromamba create --quiet --yes --no-deps -p "$toolchain" -c conda-forge "rust=$version" "${libraries[@]/%/=$version}"
    PATH="$toolchain/bin:$PATH"
    flags+=(--ignore-rust-version)
fi

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
# Unoptimised, they build in half the time, and the tests are small.
for crate in polycone-learn polycone-nn polycone-vision rten-gemm fast_image_resize; do
    flags+=(--config "profile.dev.package.$crate.opt-level=0")
done
cargo test "${flags[@]}" --target "$arm" -p polycone-learn -p polycone-nn -p polycone-vision --lib -- \
    kernels:: scan:: image:: features::hog features::lbp features::colour integral:: pose::tree

# Nothing is linked, so the few C files of dependencies need no compiler for those systems: empty archives do.
archiver="$CARGO_TARGET_DIR/empty-archive"
cat >"$archiver" <<'END'
#!/bin/sh
for word; do case "$word" in *.a | *.lib) touch "${word#-out:}" ;; esac; done
END
chmod +x "$archiver"
for target in "${others[@]}"; do
    env "CC_${target//-/_}=true" "AR_${target//-/_}=$archiver" cargo check "${flags[@]}" --target "$target" -p polycone
done
