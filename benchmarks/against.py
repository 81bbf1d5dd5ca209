"""CPU time of `recording import` and `reconcile` here and in another checkout, at sizes ten times apart.

Usage: python benchmarks/against.py CHECKOUT    (which needs its own .venv)
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from reconcile import FLAGS, write_exports
from recording_load import exchange

CALLS, ROWS = (10, 100, 1_000), (10_000, 100_000)
ROUNDS = 5
MOST_RATIO = 1.5


def write_har(path: Path, count: int) -> None:
    def listed(headers: dict[str, str]) -> list[dict[str, str]]:
        return [{"name": name, "value": value} for name, value in headers.items()]

    entries = []
    for each in map(exchange, range(count)):
        sent, reply = each.request, each.reply
        assert reply is not None
        request = {"method": sent.method, "url": sent.url, "headers": listed(sent.headers)}
        response = {"status": reply.status, "headers": listed(reply.headers), "content": {"text": reply.body.decode()}}
        entries.append({"request": request | {"postData": {"text": sent.body.decode()}}, "response": response})
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))


def cpu_seconds(python: Path, arguments: list[str], folder: Path) -> float:
    # Both get a bytecode cache, as an installed package has. Compiling would cost more than a small import.
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([python, "-m", "indoubt", *arguments], cwd=folder, env=environment, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"{python}: {done.stderr.decode()}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(title: str, other: Path, arguments: list[str], folder: Path) -> float:
    """The two take turns, so that a busy moment falls on both."""
    pythons = (Path(sys.executable), other / ".venv/bin/python")
    rounds = [[cpu_seconds(python, arguments, folder) for python in pythons] for _ in range(ROUNDS)]
    here, there = map(min, zip(*rounds, strict=True))
    print(f"{title:<26}{here:>7.2f} s here {there:>7.2f} s there {here / there:>6.2f} times")
    return here / there


def main(other: Path) -> int:
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for count in CALLS:
            write_har(folder / "calls.har", count)
            arguments = ["recording", "import", "calls.har", "-o", "calls.jsonl"]
            ratios.append(compare(f"import {count:,} calls", other, arguments, folder))
        for count in ROWS:
            write_exports(folder / "ours.csv", folder / "theirs.csv", count)
            arguments = ["reconcile", "ours.csv", "theirs.csv", *FLAGS]
            ratios.append(compare(f"reconcile {count:,} rows", other, arguments, folder))
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute()) if len(sys.argv) == 2 else __doc__)
