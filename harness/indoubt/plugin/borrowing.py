"""Makes a second item out of a test, through pytest's private names.

The copy has the test's own module and class as its parents, so fixtures of every scope, conftest files, parameters and
async plugins treat it as they treat the test.
"""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from indoubt.core.private_names import require

require(pytest, "Session._collection_cache", "Session._collect_one_node", "PytestPluginManager._is_in_confcutdir")
require(pytest, "Stash._storage", "Function._initrequest", "Function._report_sections", "Function._obj")


class NotCollected(Exception):
    def __init__(self, report: pytest.CollectReport) -> None:
        self.report = report


def module_at(session: pytest.Session, path: Path) -> pytest.Collector:
    """The session's own node where it has one: a second node for a folder would lack its conftest's fixtures."""
    private: Any = session
    for node in reversed(private._collection_cache):
        if node.path == path and isinstance(node, pytest.Directory | pytest.Module):
            return node
    is_top = path.parent == path or not private.config.pluginmanager._is_in_confcutdir(path.parent)
    parent = session if is_top else module_at(session, path.parent)
    for child in () if is_top else children(parent):
        if child.path == path and isinstance(child, pytest.Directory | pytest.Module):
            return child
    hook = session.gethookproxy(path.parent)
    made: pytest.Collector = (
        hook.pytest_collect_directory(path=path, parent=parent)
        if path.is_dir()
        else hook.pytest_pycollect_makemodule(module_path=path, parent=parent)
    )
    return made


def children(collector: pytest.Collector) -> Sequence[pytest.Item | pytest.Collector]:
    session: Any = collector.session
    report: pytest.CollectReport = session._collect_one_node(collector)[0]
    if not report.passed:
        raise NotCollected(report)
    return report.result


def collect_unfiltered(collector: pytest.Collector) -> Sequence[pytest.Item | pytest.Collector]:
    """`--last-failed` hides the tests that passed from `children`."""
    call = pytest.CallInfo.from_call(lambda: list(collector.collect()), "collect")
    if call.excinfo:
        raise NotCollected(pytest.CollectReport(collector.nodeid, "failed", str(call.excinfo.value), None))
    return call.result


def copy_as(test: pytest.Function, name: pytest.Item) -> pytest.Function:
    """A copy of `test` that has run nothing and goes by the id of `name`."""
    twin: Any = copy.copy(test)
    for attribute in ("_nodeid", "_id"):  # the second from pytest 9.2
        if hasattr(name, attribute):
            setattr(twin, attribute, getattr(name, attribute))
    twin.stash = pytest.Stash()
    twin.stash._storage.update(test.stash._storage)
    twin.keywords = type(test.keywords)(twin)  # type: ignore[call-arg]
    twin.keywords.update(test.keywords)
    twin.own_markers, twin.fixturenames = list(test.own_markers), list(test.fixturenames)
    twin.user_properties, twin._report_sections = list(test.user_properties), []
    twin.extra_keyword_matches = {*test.extra_keyword_matches, name.path.name, name.path.parent.name}
    twin._initrequest()
    if twin.cls is not None:
        vars(twin).pop("_instance", None)
        twin._obj = None
    ignore_xfail(twin)
    result: pytest.Function = twin
    return result


def ignore_xfail(item: pytest.Item) -> None:
    """A mark on the test, its class or its module would also excuse a draft or a stale file."""

    def markers(name: str | None = None) -> Iterator[Any]:
        return (each for each in type(item).iter_markers_with_node(item, name) if each[1].name != "xfail")

    vars(item)["iter_markers_with_node"] = markers
