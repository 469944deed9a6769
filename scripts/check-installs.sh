#!/usr/bin/env bash
# Installs the committed tree in five ways, outside the checkout, and runs the demo from each.
# Usage: scripts/check-installs.sh [git] [crates] [pip-git] [wheel] [sdist]
# Each way compiles polycone afresh. CARGO_PROFILE_RELEASE_OPT_LEVEL=1 makes that faster.
set -euo pipefail

checkout="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$work/target}"
git clone --quiet "$checkout" "$work/source"
cd "$work"

# Installs a requirement into the one environment, in place of any earlier polycone.
pip_install() {
    [ -d venv ] || "${PYTHON:-python3}" -m venv venv
    venv/bin/pip uninstall --quiet --yes polycone 2>/dev/null
    venv/bin/pip install --quiet --no-cache-dir "$1"
    venv/bin/python -c 'import polycone; polycone.ConicClassifier().fit([[k] for k in range(40)], [k // 20 for k in range(40)])'
    program=venv/bin/polycone
}

maturin() {
    [ -d tools ] || { "${PYTHON:-python3}" -m venv tools && tools/bin/pip install --quiet maturin; }
    (cd source && "$work/tools/bin/maturin" "$@" --out "$work/dist")
}

[ $# -gt 0 ] || set -- git crates pip-git wheel sdist
for way in "$@"; do
    program="$way/bin/polycone"
    case "$way" in
    git) cargo install --quiet --locked --git "file://$work/source" polycone --root git ;;
    crates)
        names=(polycone-{simd,learn,nn,vision,io} polycone)
        (cd source && cargo package --quiet --no-verify "${names[@]/#/--package=}")
        patches=()
        for name in "${names[@]}"; do
            mkdir -p "unpacked/$name"
            tar -xzf "$CARGO_TARGET_DIR/package/$name"-[0-9]*.crate --strip-components 1 -C "unpacked/$name"
            [ "$name" = polycone ] || patches+=(--config "patch.crates-io.$name.path=\"$work/unpacked/$name\"")
        done
        cargo install --quiet --path unpacked/polycone --root crates "${patches[@]}"
        ;;
    pip-git) pip_install "git+file://$work/source" ;;
    wheel) maturin build --release --locked --quiet && pip_install dist/*.whl ;;
    sdist) maturin sdist && pip_install dist/*.tar.gz ;;
    *) echo "unknown way: $way" >&2 && exit 2 ;;
    esac
    mkdir "run-$way"
    (cd "run-$way" && "$work/$program" --quiet demo >demo.txt && test -s polycone-demo/found/astronaut.png)
    echo "$way: the demo ran"
done
