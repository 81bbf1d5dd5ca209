"""Hooks into pytest. pytest loads this at every start, so the rest is imported only by a test that needs it.

PYTEST_DONT_REWRITE: `indoubt scenario add` imports this before pytest could, which would otherwise draw a warning.
"""

import os
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from indoubt.core import quiet
from indoubt.plugin.names import HAS_SCENARIOS, IN_USE, SCENARIO, WORLD_FIXTURE

if TYPE_CHECKING:
    from indoubt.world import World


def _spare_our_asserts(pluginmanager: pytest.PytestPluginManager) -> None:
    """pytest would rewrite every module of a plugin's distribution, which doubles the first run after an install."""
    hook = pluginmanager.rewrite_hook
    marked: set[str] = getattr(hook, "_must_rewrite", set())
    marked -= {name for name in marked if name.partition(".")[0] in ("indoubt", "indoubt_fakes")}


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    _spare_our_asserts(pluginmanager)
    add = parser.getgroup("indoubt", "fault search (pytest-indoubt)").addoption
    add("--indoubt-schedule", metavar="TEXT", help="run this one schedule in place of the search")
    add("--indoubt-max-faults", metavar="N", help="the most faults in one run; overrides the marker")
    add("--indoubt-max-runs", metavar="N", help="the most combinations to try, or 'none'; overrides the marker")
    add("--indoubt-max-seconds", metavar="S", help="the most real time for one search; overrides the marker")
    add("--indoubt-no-merge", action="store_true", help="run the schedules that lead to a known state too")
    add("--indoubt-deep", metavar="N", help="after each search, try N random schedules of three faults or more")
    add("--indoubt-seed", metavar="N", help="the seed of all randomness (default 0)")
    add("--indoubt-shards", metavar="N", help="the most pytest-xdist workers that share one search (default: all)")
    add("--indoubt-strict", action="store_true", help="make any blind spot an error")
    add("--indoubt-infer", action="store_true", help="give every unknown host and route a stand-in")
    add("--indoubt-suggest", action="store_true", help="run each test with no fault, and print the lines that it lacks")
    add("--indoubt-save", action="store_true", help="write each failure to scenarios/ as a regression file")
    add("--indoubt-html", metavar="PATH", help="write the timelines as one HTML page")
    add("--indoubt-json", metavar="PATH", help="write what each search found as JSON")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    undo = ExitStack()
    unset = {name: value for name, value in quiet.variables().items() if name not in os.environ}
    undo.enter_context(quiet.environment(unset))
    early_config.add_cleanup(undo.close)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "explore(max_faults=2, max_runs='auto', only=None, exclude=(), also=(), crash='kill', isolate=False, "
        "deep=0, max_seconds=None, merge=True): "
        "run the test once for each fault schedule, and report the shortest that breaks it",
    )
    if any(
        value is not None and value is not False
        for name, value in vars(config.option).items()
        if name.startswith("indoubt_")
    ):
        from indoubt.plugin.options import check_flags

        check_flags(config)
    if getattr(config.option, "tx", None) or hasattr(config, "workerinput"):
        from indoubt.plugin.workers import register

        register(config)


@pytest.fixture
def indoubt_world(request: pytest.FixtureRequest) -> Iterator["World"]:
    """The fake services, the virtual clock and the history of this run."""
    from indoubt.runtime import collector

    with collector.put_off():
        from indoubt.plugin.one_run import opened_world

    with opened_world(request.node) as opened:
        yield opened


@pytest.fixture
def world(indoubt_world: "World") -> "World":
    """The fake services, the virtual clock and the history of this run. Also named `indoubt_world`."""
    return indoubt_world


@pytest.hookimpl(specname="pytest_collect_file")
def pytest_collect_contract(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return None
    from indoubt.plugin.contracts import collect

    return collect(file_path, parent)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    config = session.config
    if config.args_source is pytest.Config.ArgsSource.TESTPATHS and (config.rootpath / "scenarios").is_dir():
        from indoubt.plugin.scenario_files import widen_testpaths

        widen_testpaths(config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml"):
        return None
    from indoubt.plugin.scenario_files import collect_file

    return collect_file(file_path, parent)


@pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_collection_modifyitems")
def pytest_place_scenarios(config: pytest.Config, items: list[pytest.Item]) -> Generator[None, None, None]:
    """Before any other plugin selects or orders the items."""
    if HAS_SCENARIOS in config.stash:
        from indoubt.plugin.scenario_files import put_tests_in_place

        put_tests_in_place(items)
    return (yield)


def _uses_world(item: pytest.Item) -> bool:
    return WORLD_FIXTURE in getattr(item, "fixturenames", ())


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    if item.config.option.indoubt_suggest and SCENARIO not in item.stash:
        return (yield)
    if SCENARIO in item.stash:
        from indoubt.plugin.explored_item import explored
        from indoubt.plugin.scenario_runs import Regression

        with explored(item, Regression):
            return (yield)
    if item.get_closest_marker("explore") or (item.config.option.indoubt_schedule is not None and _uses_world(item)):
        from indoubt.plugin.explored_item import explored

        with explored(item):
            return (yield)
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if _uses_world(item):
        from indoubt.plugin.internals import set_up_first

        set_up_first(item, WORLD_FIXTURE)


@pytest.hookimpl(wrapper=True, specname="pytest_fixture_setup")
def pytest_time_past_own_worlds(request: pytest.FixtureRequest) -> Generator[None, object, object]:
    """A user's fixture may have opened an `indoubt.World()`, whose clock pytest would read."""
    try:
        return (yield)
    finally:
        if "indoubt.runtime.virtual" in sys.modules:
            from indoubt.plugin.internals import keep_durations_real

            keep_durations_real(request.config)


@pytest.hookimpl(wrapper=True, specname="pytest_fixture_setup")
def pytest_adopt_wider_fixture(request: pytest.FixtureRequest) -> Generator[None, object, object]:
    """One that is first asked for inside a run is set up only once, so what it does to globals must stay."""
    keeper = sys.modules.get("indoubt.process.memory.keeper")
    with keeper.done_once() if keeper and request.scope != "function" else nullcontext():
        return (yield)


@pytest.hookimpl(wrapper=True, specname="pytest_fixture_setup")
def pytest_note_wider_startup(request: pytest.FixtureRequest) -> Generator[None, object, object]:
    """It may start a web app, which a crash will start again."""
    may_start_app = request.scope != "function" and "starlette.testclient" in sys.modules
    if not (may_start_app and any(map(_uses_world, request.session.items))):
        return (yield)
    from indoubt.adapters.unseen import noticing_startups

    with noticing_startups():
        return (yield)


@pytest.hookimpl(wrapper=True, specname="pytest_fixture_setup")
def pytest_follow_lifespans(request: pytest.FixtureRequest) -> Generator[None, object, object]:
    """A fixture may enter one before the world opens."""
    items = [request.node] if request.scope == "function" else request.session.items
    if sys.modules.keys().isdisjoint(("starlette", "litestar", "quart")) or not any(map(_uses_world, items)):
        return (yield)
    from indoubt.adapters import lifespans

    with lifespans.followed():
        return (yield)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    try:
        yield
    except BaseException as raised:
        if IN_USE not in item.stash:
            raise
        error: BaseException | None = raised
    else:
        error = None
    if IN_USE in item.stash:
        from indoubt.plugin.one_run import conclude

        conclude(item, error)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and IN_USE in item.stash:
        from indoubt.plugin.one_run import annotate

        annotate(item, report)
    return report


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    everything = [each for group in terminalreporter.stats.values() for each in group]
    ours = ("indoubt", "indoubt_blind_spots", "indoubt_assumed", "indoubt_suggested")
    reports = [each for each in everything if any(hasattr(each, name) for name in ours)]
    if reports:
        from indoubt.plugin.summary import summarise

        summarise(terminalreporter, reports)
