"""The manual's example, command for command."""

import re
import shlex
import shutil
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "scenarios" / "regressions"
MANUAL = (ROOT / "docs" / "scenarios.md").read_text()


def as_a_user_has_it(name):
    return (EXAMPLE / name).read_text().replace("scenarios.regressions.", "").replace("scenarios/regressions/", "")


def without_pseudonyms(text):
    return re.sub(r"\w+@redacted", "x@redacted", text)


def manual_command(start):
    return shlex.split(re.search(rf"^\$ indoubt ({start} .*?)( > found.json)?$", MANUAL, re.MULTILINE)[1])


def test_the_manual_shows_the_files_that_run():
    for name in ("test_refund.py", "ours.csv", "stripe.csv", "test_refund-duplicate-effect-reply_lost.indoubt.yaml"):
        assert as_a_user_has_it(name) in MANUAL
    workflow = yaml.safe_load(re.search(r"```yaml\n(name: .*?)```", MANUAL, re.DOTALL)[1])
    steps = "\n".join(step.get("run", "") for job in workflow["jobs"].values() for step in job["steps"])
    assert all(shlex.join(manual_command(start)) in steps for start in ("reconcile", "scenario add"))


def test_three_discrepancies_become_files_that_are_red_until_the_fix(project, indoubt):
    for name in ("ours.csv", "stripe.csv", "test_refund.py"):
        Path(name).write_text(as_a_user_has_it(name))
    shutil.copy(EXAMPLE / "refunds_before.py", "refunds.py")
    Path("found.json").write_text(indoubt(*manual_command("reconcile")).stdout)

    added = indoubt(*manual_command("scenario add"))

    assert added.returncode == 0
    assert "duplicate o-17, o-20: one possible cause" in added.stdout
    assert "timeout <- reply_lost" in added.stdout
    assert "4 of 4 rows reproduced; 3 files written" in added.stdout
    written = {path.name: path.read_text() for path in Path("scenarios").iterdir()}
    assert sorted(written) == sorted(path.name for path in EXAMPLE.glob("*.yaml"))
    for name, text in written.items():
        assert "shop.test" not in text + added.stdout
        ours, kept = (yaml.safe_load(without_pseudonyms(each)) for each in (text, as_a_user_has_it(name)))
        assert " stands " in ours["source"]["showed"] or ours["symptom"] != "duplicate-effect"
        del ours["source"]["showed"], kept["source"]["showed"]
        assert ours == kept

    red = project.runpytest_subprocess("scenarios")
    red.assert_outcomes(failed=3)
    red.stdout.fnmatch_lines(["diverged: *42.00 EUR*", "duplicate-effect: *15.00 USD*", "lost-effect: *7.00 USD*"])

    shutil.copy(EXAMPLE / "refunds.py", "refunds.py")
    project.runpytest_subprocess("scenarios").assert_outcomes(passed=3)
