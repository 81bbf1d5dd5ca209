"""A user's own fake, an added endpoint and mounted apps, under the search."""

from pathlib import Path

import pytest

from indoubt.faults.catalog import CATALOG
from own_fakes import manual
from searching import results_of

# These strike a job, an approval or the model, whatever the service is.
NOT_A_SERVICES = {"restart", "switch", "long_delay", "redelivered_early", "store_error"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("own")


@pytest.fixture(scope="module")
def results(folder):
    return results_of(Path(__file__).parent / "programs" / "explored.py", folder, "-p", "anyio.pytest_plugin")


def test_the_manuals_fake_is_short_and_gets_every_fault(results, folder):
    assert results["test_every_fault"].outcome == "passed", results["test_every_fault"].text
    every = {
        name for name in CATALOG if "approval" not in name and not name.startswith(("llm_", "task_"))
    } - NOT_A_SERVICES
    assert set((folder / "fired.txt").read_text().split()) == every
    assert len([line for line in manual.FAKE.splitlines() if line]) <= 40
    assert len([line for line in manual.ENDPOINT.splitlines() if line]) <= 10


@pytest.mark.parametrize(
    ("unsafe", "safe", "point"),
    [
        ("test_own_fake[random]", "test_own_fake[stable]", "payouts.create"),
        ("test_added_endpoint[None]", "test_added_endpoint[june]", "stripe.topups.create"),
        ("test_mount[wsgi-None]", "test_mount[wsgi-k]", "shop.example.com.POST/orders"),
        ("test_mount[asgi-None]", "test_mount[asgi-k]", "shop.example.com.POST/orders"),
        ("test_mount[router-None]", "test_mount[router-k]", "shop.example.com.POST/orders"),
        ("test_mount_in_a_running_loop[None]", "test_mount_in_a_running_loop[k]", "localhost:8001.POST/orders"),
    ],
)
def test_a_duplicate_is_found_and_a_stable_key_mends_it(results, unsafe, safe, point):
    assert list(results[unsafe].found) == ["duplicate-effect"], results[unsafe].text
    assert results[unsafe].found["duplicate-effect"].startswith(f"{point}#1:reply_lost")
    assert results[safe].outcome == "passed", results[safe].text


def test_racing_jobs_share_an_app_that_sleeps(results):
    assert results["test_mount_in_a_race"].outcome == "passed", results["test_mount_in_a_race"].text
