"""Each bug under the schedule that the search finds for it, and the fixed shop under the same schedules."""

import yaml

from .bugs import BUGS, assert_reported, run_shop


def test_each_bug_fails_and_the_fixed_shop_passes(shop):
    for name, bug in BUGS.items():
        for form in (name, "fixed"):
            test = f"test_shop.py::{bug.test}[{form}]"
            scenario = {"version": 1, "test": test, "symptom": bug.code, "schedule": bug.schedule}
            (shop / "scenarios").mkdir(exist_ok=True)
            (shop / "scenarios" / f"{name}-{form}.indoubt.yaml").write_text(yaml.safe_dump(scenario))

    done, searches = run_shop(shop, "scenarios")

    assert "6 failed, 6 passed" in done.stdout, done.stdout
    for name, bug in BUGS.items():
        assert_reported(bug, searches[f"scenarios/{name}-{name}.indoubt.yaml::{bug.test}[{name}]"])
    assert not any(search["blind_spots"] for search in searches.values())
