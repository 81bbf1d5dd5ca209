"""Subtests report to pytest by themselves and swallow what is raised in them. Neither suits a run judged as a whole.

In a search a subtest is a plain block: what it raises ends the run, and the test has one result. In any other test
it is pytest's own, except that it cannot swallow the end of the run.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from typing import Any
from unittest import SkipTest, TestCase

import pytest

from indoubt.runtime import real
from indoubt.runtime.patching import Patch, SetAttribute, Wrap, applied
from indoubt.runtime.scheduler import Abort

_Opener = Callable[..., AbstractContextManager[Any]]


def _as_plain_block(original: _Opener) -> _Opener:
    return lambda *args, **kwargs: suppress(pytest.skip.Exception, pytest.xfail.Exception, SkipTest)


def _passing_on_aborts(original: _Opener) -> _Opener:
    @contextmanager
    def subtest(*args: Any, **kwargs: Any) -> Iterator[None]:
        __tracebackhide__ = True
        abort = None
        with original(*args, **kwargs):
            try:
                yield
            except Abort as raised:
                abort = raised
        if abort is not None:
            raise abort

    return subtest


@cache
def _patches(*, exploring: bool) -> list[Patch]:
    wrap = _as_plain_block if exploring else _passing_on_aborts
    found: list[Patch] = [Wrap(TestCase, "subTest", wrap)]
    # pytest 9's own, and the plugin that came before it. Both time a subtest with the `time` module.
    for home, name in (("_pytest.subtests", "Subtests"), ("pytest_subtests.plugin", "SubTests")):
        if module := sys.modules.get(home):
            found += [Wrap(getattr(module, name), "test", wrap), SetAttribute(module, "time", real)]
    return found


def adapted(item: pytest.Item, *, exploring: bool) -> AbstractContextManager[None]:
    has_any = "subtests" in getattr(item, "fixturenames", ()) or getattr(item, "cls", None) is not None
    return applied(_patches(exploring=exploring) if has_any else ())
