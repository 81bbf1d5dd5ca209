"""This checkout against another. Each runs its own benchmark in its own `.venv`, and they take turns."""

import re
import sys
from collections import defaultdict

from benchmarks.speed.measuring import ROOT, Row, run

PARTS = ("writes", "schedules", "start")  # those whose rows give our own time first
_ROUNDS_A_TURN = 5
_ROW = re.compile(r"^  (.+?): [\d.]+ \((\S+) against \S+ ms\)", re.MULTILINE)


def against(other, part, rounds):
    sides = {ROOT: sys.executable, other: other / ".venv" / "bin" / "python"}
    times = defaultdict(lambda: defaultdict(list))
    for _ in range(max(1, rounds // _ROUNDS_A_TURN)):
        for root, python in sides.items():
            printed = run(python, "-m", "benchmarks.speed", part, f"--rounds={_ROUNDS_A_TURN}", cwd=root)
            for what, ms in _ROW.findall(printed):
                times[what][root].append(float(ms) / 1e3)
    for what, found in times.items():
        if len(found) == len(sides):
            yield Row(f"{what.partition(', to ')[0]}, here to there", min(found[ROOT]), min(found[other]))
