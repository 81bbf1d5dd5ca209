"""A file past its limit is refused without being read."""

import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner

from indoubt.cli.main import main

CONTRACT = Path(__file__).parents[2] / "contracts" / "resend.yaml"


@pytest.mark.parametrize("role", ["contract", "target"])
def test_a_huge_file_is_refused_in_one_line(tmp_path, role):
    huge = tmp_path / "huge.json"
    with huge.open("wb") as file:
        file.truncate(1500 << 20)
    contract, target = (huge, "fake") if role == "contract" else (CONTRACT, huge)
    tracemalloc.start()
    try:
        result = CliRunner().invoke(main, ["contract", "check", str(contract), "--against", str(target)])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2 and "limit" in line
    assert peak < 100 << 20
