"""Puts the right kind of search before pytest's own run of an item, and clears up after that run."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from indoubt.core.errors import HarnessError, UsageError
from indoubt.plugin.exploring import Exploration, in_place_of_body
from indoubt.plugin.names import IN_USE
from indoubt.plugin.one_run import ASSIGNMENT
from indoubt.runtime import orphans, real


@contextmanager
def explored(item: pytest.Item, kind: type[Exploration] = Exploration) -> Iterator[None]:
    option = item.config.option
    if not isinstance(item, pytest.Function) or option.setuponly or getattr(option, "setupplan", False):
        yield
        return
    try:
        try:
            started_s = real.monotonic()
            _exploration(item, kind).prepare()
            if ASSIGNMENT in item.stash:
                item.stash[ASSIGNMENT].search_s = real.monotonic() - started_s
        except (UsageError, HarnessError, pytest.fail.Exception) as error:
            in_place_of_body(item, f"{'usage error' if isinstance(error, UsageError) else 'error'}: {error}")
        yield
    finally:
        vars(item).pop("runtest", None)
        # pytest keeps every item, and the histories need not stay with it.
        if ASSIGNMENT in item.stash:
            del item.stash[ASSIGNMENT]
        if IN_USE in item.stash:
            del item.stash[IN_USE]
        orphans.after_search()


def _exploration(item: pytest.Function, kind: type[Exploration]) -> Exploration:
    if getattr(item.obj, "is_hypothesis_test", False):
        from indoubt.plugin.examples import ExampleExploration

        # Hypothesis chooses the arguments, and `kind` the schedules to try for each example.
        kind = type(kind.__name__, (ExampleExploration, kind), {})
    return kind(item)
