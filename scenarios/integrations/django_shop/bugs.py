"""The shop's six bugs, and what is reported for each."""

import json
from typing import NamedTuple

from searching import run_pytest


class Bug(NamedTuple):
    test: str
    code: str
    schedule: str
    fix: str  # words of the advice


BUGS = {
    "publish_before_commit": Bug("test_webhook", "lost-effect", "queue.shop.tasks.fulfil#1:task_early", "on_commit"),
    "early_ack": Bug("test_webhook", "lost-effect", "redis.set#1:crash_before", "acks_late"),
    "no_key": Bug("test_webhook", "duplicate-effect", "stripe.transfers.create#1:reply_lost*3", "idempotency key"),
    "lock_never_expires": Bug("test_webhook", "never-finished", "redis.set#1:crash_after", "has no expiry"),
    "lock_expires_early": Bug(
        "test_buyer_returns",
        "duplicate-effect",
        "stripe.transfers.create#1:late_commit*3,stripe.transfers.create#2:task_overlap=shop.tasks.fulfil",
        "expired in mid-work",
    ),
    "fail_silently": Bug("test_webhook", "lost-effect", "smtp.send#1:connect_failed", "fail_silently"),
}


def run_shop(folder, *arguments):
    """In a process of its own, which has pytest-django. Returns that process, and each search's data by its test."""
    done = run_pytest(folder, "-p", "pytest_django.plugin", "--indoubt-json=found.json", *arguments)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return done, {each["test"]: each for each in json.loads((folder / "found.json").read_text())["tests"]}


def assert_reported(bug, search):
    failure = search["failures"][0]
    assert failure["code"] == bug.code
    assert bug.fix in failure["fix"]
