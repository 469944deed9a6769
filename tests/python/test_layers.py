"""Imports run one way, and the front ends only translate."""

import graphlib
import re
from pathlib import Path

import pytest

CRATES = Path(__file__).parents[2] / "crates"
FRONT_ENDS = [CRATES / "polycone/src/cli", CRATES / "polycone/src/serve", CRATES / "python"]
LIBRARIES = [CRATES / name / "src" for name in ("simd", "learn", "nn", "vision", "io")] + [
    CRATES / "polycone/src/tasks"
]


def code(file):
    """A Rust file without its comments and its unit tests."""
    return re.sub(r"^\s*//.*", "", file.read_text().partition("#[cfg(test)]")[0], flags=re.M)


@pytest.mark.parametrize("folder", FRONT_ENDS, ids=lambda folder: folder.name)
def test_front_ends_use_only_the_public_api(folder):
    files = [*folder.rglob("*.rs"), *folder.rglob("*.js"), *folder.glob("Cargo.toml")]
    assert len(files) > 5
    # The command shares its crate with `tasks`, whose one crate-wide module is not public.
    inner = re.compile(r"polycone[_-](simd|learn|nn|vision|io)\b|tasks::model\b|polycone::cli::(?!run\b)")
    assert [str(file.relative_to(CRATES)) for file in files if inner.search(code(file))] == []


@pytest.mark.parametrize("folder", LIBRARIES, ids=lambda folder: str(folder.relative_to(CRATES)))
def test_the_library_names_no_flag_and_prints_nothing(folder):
    front_end_talk = re.compile(r"(?<![\w<!-])--[a-z]{2,}|\be?print(ln)?!|crate::cli")
    found = [(file.name, match[0]) for file in folder.rglob("*.rs") for match in front_end_talk.finditer(code(file))]
    assert found == []


def modules_in(folder):
    files = {path.stem: [path] for path in folder.glob("*.rs") if path.stem not in ("mod", "lib", "main")}
    for path in filter(Path.is_dir, folder.iterdir()):
        files.setdefault(path.name, []).extend(path.rglob("*.rs"))
    return files


def siblings_used(file, folder, root):
    """The modules of `folder` that a file inside it names, by `crate::` or by `super::`."""
    depth = len(file.relative_to(folder).parts) - (file.name == "mod.rs")
    by_crate = "::".join(["crate", *folder.relative_to(root).parts])
    by_super = "::".join(["super"] * depth)
    text = code(file)
    used = set()
    for start in re.finditer(rf"(?<!::)\b(?:{by_crate}|{by_super})::(\w+|\{{[^;]*)", text):
        used.update(re.findall(r"(?:^|[{,]\s*)([a-z_]\w*)", re.sub(r"::\{[^}]*\}", "", start[1])))
    return used


@pytest.mark.parametrize("root", sorted(filter(modules_in, CRATES.glob("*/src"))), ids=lambda root: root.parent.name)
def test_no_modules_import_each_other(root):
    imports = {}
    for folder in [root, *filter(Path.is_dir, root.rglob("*"))]:
        modules = modules_in(folder)
        for name, files in modules.items():
            used = {other for file in files for other in siblings_used(file, folder, root)}
            imports[folder / name] = {folder / other for other in used & modules.keys() - {name}}
    assert any(imports.values())
    graphlib.TopologicalSorter(imports).prepare()
