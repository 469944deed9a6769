"""The tables of the README and the manual. Each lies between `<!-- table: TITLE -->` and `<!-- end -->`."""

from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
END = "<!-- end -->"


def start(title: str) -> str:
    return f"<!-- table: {title} -->"


def line(cells: Iterable[object]) -> str:
    """A row of Markdown."""
    shown = ("" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(shown)} |"


def heading(header: list[str]) -> list[str]:
    return [line(header), f"|{'---|' * len(header)}"]


def write(title: str, lines: list[str], source: str) -> None:
    """Replace the table of this title, if a page has one. `source` says where its figures come from."""
    block = "\n".join([start(title), *lines, "", f"<sub>{source}</sub>", END])
    for page in PAGES:
        before, found, rest = page.read_text().partition(start(title))
        if found:
            page.write_text(before + block + rest.partition(END)[2])


def read(title: str) -> list[dict[str, str]]:
    """Each row's cells, by their headings."""
    texts = (page.read_text().partition(start(title))[2].partition(END)[0] for page in PAGES)
    lines = [line for line in "".join(texts).splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, cells, strict=True)) for cells in rows]
