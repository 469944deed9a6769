import subprocess
import sys

import pytest
from sklearn.datasets import load_digits


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:1200], y[:1200], X[1200:], y[1200:]


@pytest.fixture
def cli(tmp_path):
    """Runs the command in the test's folder, and returns what it prints."""

    def run(*words, status=0):
        command = [sys.executable, "-m", "polycone", *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return run
