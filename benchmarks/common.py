"""What the benchmarks share: their arguments, the data, running the command, timing and printing tables."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import manual
import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.metrics import average_precision_score

#: The known classes of the ten open-set trials on USPS.
USPS_TRIALS = ["012", "358", "479", "168", "037", "246", "569", "134", "059", "278"]
SPEED_HEADER = ["Task", "Compared with", "polycone", "The other", "Speed-up"]
ROOT = manual.ROOT
#: The release binary of this checkout, unless POLYCONE names another.
BINARY = os.environ.get("POLYCONE", str(ROOT / "target/release/polycone"))


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    new: np.ndarray
    truth: np.ndarray


class Run(NamedTuple):
    out: str
    seconds: float
    cpu_seconds: float
    peak_mb: float

    def json(self) -> Any:
        return json.loads(self.out)

    def lines(self) -> list[Any]:
        return [json.loads(line) for line in self.out.splitlines()]


def main(doc: str | None, parts: dict[str, Callable[[argparse.Namespace], None]], **flags: dict[str, Any]) -> None:
    """Run the parts named on the command line, or all of them."""
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("data", type=Path, help="the folder that holds vectors/ and images/")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    for name, options in flags.items():
        parser.add_argument(f"--{name}", **options)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)


def polycone(*words: object) -> Run:
    """Run the command."""
    return timed(BINARY, "--quiet", *words)


def timed(*words: object) -> Run:
    """Run a program. GNU time measures it: a child of this process would count our memory as its own."""
    done = subprocess.run(["/usr/bin/time", "-f", "%e %U %S %M", *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, user, system, peak = map(float, done.stderr.split()[-4:])
    return Run(done.stdout, seconds, user + system, peak / 1024)


def fastest(work: Callable[[], object], repeats: int = 5) -> float:
    """The least of several wall-clock times, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*works: Callable[[], object], repeats: int = 10) -> list[float]:
    """Each one's least time. They take turns, so that a slow spell of the machine falls on all alike.

    A turn is two runs, so that none is always timed just after another has had the caches and the allocator.
    """
    return np.min([[fastest(work, 2) for work in works] for _ in range(repeats)], axis=0).tolist()


@contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread, and what it starts, on one core. Virtual cores differ in speed, so both sides get the same."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def provenance() -> str:
    """The command, the commit and the processor."""
    git = ["git", "-C", str(ROOT)]
    commit = subprocess.check_output([*git, "rev-parse", "--short", "HEAD"], text=True).strip()
    is_changed = subprocess.run([*git, "diff", "--quiet", "HEAD", "--", "crates", "python"]).returncode != 0
    facts = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", facts)
    vectors = next(
        (f" with {shown}" for flag, shown in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in facts), ""
    )
    cores = len(os.sched_getaffinity(0))
    processor = f"{cores} core{'s' * (cores > 1)} of {name[1] if name else platform.machine()}{vectors}"
    words = ["DATA", *("FOLDER" if Path(word).is_absolute() else word for word in sys.argv[2:])]
    command = " ".join([f"benchmarks/{Path(sys.argv[0]).name}", *words])
    return f"`{command}` at {commit}{' with changes' if is_changed else ''}, on {processor}."


def table(title: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready, and then write it into the manual."""
    source = provenance()
    lines = manual.heading(header)
    print(f"\n### {title}\n", *lines, sep="\n", flush=True)
    for row in rows:
        lines.append(manual.line(row))
        print(lines[-1], flush=True)
    manual.write(title, lines, source)


def usps(data: Path) -> Split:
    (X, y), (new, truth) = (
        load_svmlight_file(str(data / f"vectors/usps/{s}.libsvm.gz"), n_features=256) for s in ("train", "test")
    )
    return Split(X.toarray().astype(np.float32), y.astype(int), new.toarray().astype(np.float32), truth.astype(int))


def whole_table(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """All rows of "letter" or "mfeat"."""
    frame = pd.read_csv(next((data / "vectors" / name).glob("*.csv")))
    return frame.iloc[:, 1:].to_numpy(np.float32), np.unique(frame.iloc[:, 0], return_inverse=True)[1]


def quick_split(data: Path, name: str) -> Split:
    X, y = whole_table(data, name)
    test = np.arange(len(y)) >= 16_000 if name == "letter" else np.arange(len(y)) % 5 == 0
    return Split(X[~test], y[~test], X[test], y[test])


Scorer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def open_set_ap(scorer: Scorer, split: Split, trials: Iterable[Iterable[int | str]]) -> float:
    """Mean AP in percent. `scorer(X, y, new)` trains on the known classes alone and gives a column for each."""
    values = []
    for trial in trials:
        known = sorted(map(int, trial))
        kept = np.isin(split.y, known)
        scores = scorer(split.X[kept], split.y[kept], split.new)
        values += [average_precision_score(split.truth == label, scores[:, k]) for k, label in enumerate(known)]
    return 100 * float(np.mean(values))
