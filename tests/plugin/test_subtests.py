import re
from pathlib import Path

import pytest

from searching import results_of, run_pytest

PROGRAM = Path(__file__).parent / "programs" / "in_subtests.py"

pytestmark = pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="subtests came with pytest 9")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return results_of(PROGRAM, tmp_path_factory.mktemp("subtests"), "-k", "not waits")


@pytest.mark.parametrize("name", ["test_gives_up", "test_case_gives_up"])
def test_a_job_may_give_up_inside_a_subtest(results, name):
    assert results[name].outcome == "passed", results[name].text


def test_an_assertion_in_a_subtest_is_a_finding_with_its_schedule(results):
    assert results["test_fails_under_a_fault"].found == {"assertion": "stripe.customers.create#1:outage"}


def test_a_parameters_marker_overrides_the_functions(results):
    assert ":slow" in results["test_marked_twice[own]"].found["assertion"]
    assert ":outage" in results["test_marked_twice[inherited]"].found["assertion"]


def test_durations_leave_out_virtual_time(tmp_path):
    (tmp_path / "test_it.py").write_text(PROGRAM.read_text())
    done = run_pytest(tmp_path, "-k", "waits", "--durations=0", "--durations-min=0", "-vv")
    shown = [float(each) for each in re.findall(r"(?m)^(-?[\d.]+)s (?:setup|call|teardown)", done.stdout)]
    assert done.returncode == 0, done.stdout
    assert len(shown) >= 9
    assert all(0 <= seconds < 3600 for seconds in shown), done.stdout
