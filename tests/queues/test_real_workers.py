"""The quick rows of `benchmarks/workers`."""

import subprocess
import sys

import pytest

from searching import ROOT


@pytest.mark.usefixtures("redis_server")  # for its skip: the benchmark starts one of its own
def test_real_workers_and_the_world_agree():
    command = [sys.executable, "-m", "benchmarks.workers", "--quick"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "16 of 16 rows agree" in done.stdout
