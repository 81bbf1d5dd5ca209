"""Replay of jobs that look at redacted values: `python benchmarks/hidden_values/score.py first|second [JOB...]`.

Each job is recorded with the default settings, and replayed unchanged and with four regressions.
"""

import collections
import importlib
import os
import sys
import tempfile
from pathlib import Path

import kit
import pytest

import indoubt
from indoubt.tools.shadow.running import Subject, shadow

REGRESSIONS = ("", "amount", "drop", "extra", "recipient")
TEST = """
import kit, pytest

@pytest.mark.parametrize("regression", {regressions})
@pytest.mark.parametrize("name", {names})
def test_replay(world, monkeypatch, name, regression):
    monkeypatch.setenv("REGRESSION", regression)
    recording = world.replay(name + ".jsonl")
    world.run(kit.JOBS[name][0], recording.input)
"""


def record(name):
    function, _, arrange = kit.JOBS[name]
    with indoubt.World(seed=99) as world:
        world.mount("api.depot.example", kit.vendor)
        task = (arrange and arrange(world)) or {}
        with indoubt.record(f"{name}.jsonl", input=task):
            world.run(function, task)


def by_shadow(batch, names):
    for name in names:
        for regression in REGRESSIONS:
            os.environ["REGRESSION"] = regression
            result = shadow(Path(f"{name}.jsonl"), Subject(f"{batch}:{name}", {}, None, {}))
            yield name, regression, result.status, result.doubt or "; ".join(each.message for each in result.findings)


def by_pytest(batch, names):
    results = []

    class Listener:
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(self, item):
            report = yield
            if report.when == "call":
                text = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
                status = "same" if report.passed else "inconclusive" if "inconclusive" in text else "different"
                results.append((item.callspec.params["name"], item.callspec.params["regression"], status, text))
            return report

    Path("test_jobs.py").write_text(TEST.format(regressions=REGRESSIONS, names=names))
    pytest.main(["test_jobs.py", "-p", "no:terminal"], [Listener()])
    return results


def main(batch, *names):
    importlib.import_module(batch)
    names = names or tuple(kit.JOBS)
    for name in names:
        record(name)
    for way in (by_shadow, by_pytest):
        counts = collections.Counter()
        for name, regression, status, text in way(batch, names):
            group = "hinging" if regression in kit.JOBS[name][1] else "regressed" if regression else "unchanged"
            counts[group, status] += 1
            if len(names) < 4 or (group != "hinging" and (status == "different") != bool(regression)):
                print(f"  {name} {regression or 'unchanged'}: {status}: {text[:300]}")
        print(way.__name__, *(f"{group} {status}: {n};" for (group, status), n in sorted(counts.items())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
