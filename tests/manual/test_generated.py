"""The parts of the manual that follow the code."""

import re
import runpy

from searching import ROOT

SOURCE = ROOT / "harness/indoubt"


def test_the_tables_of_faults_are_fresh():
    script = runpy.run_path(str(ROOT / "scripts/fault-tables"))
    assert script["text"]() == script["PAGE"].read_text(encoding="utf-8"), "run scripts/fault-tables"


def test_each_file_that_the_architecture_names_exists():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert len(named) > 40
    assert [name for name in named if not (ROOT / name).exists() and not any(SOURCE.rglob(name.rstrip("/")))] == []
