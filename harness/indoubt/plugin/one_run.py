"""One run of a test: opens its world, and turns its end into a verdict."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import pytest

from indoubt.core.blind_spots import strict_error
from indoubt.core.errors import GaveUp, UsageError
from indoubt.core.history import Attempt
from indoubt.core.places import raised_at
from indoubt.core.verdict import Forks, Plan, Verdict
from indoubt.engine.run import Ending, Run
from indoubt.plugin import contracts, internals, subtests
from indoubt.plugin.names import IN_USE
from indoubt.plugin.options import settings_of
from indoubt.process.memory import Memory
from indoubt.report.assumed import assumed_data
from indoubt.report.data import blind_spots_data
from indoubt.report.masking import Mask
from indoubt.report.page_data import run_page
from indoubt.report.terminal import error_text, run_text, timeline_text
from indoubt.state.run_state import Halt
from indoubt.world import World

_MOST_REHEARSALS = 200


@dataclass
class Assignment:
    """What the next run of an item is to do. Without `judge`, its violations fail the test."""

    plan: Plan
    judge: Callable[[Verdict], None] | None = None
    memory: Callable[[], AbstractContextManager[Memory]] = lambda: nullcontext(Memory())
    run: Run | None = None
    data: dict[str, Any] | None = None  # for the summary and the report files
    page: dict[str, Any] | None = None  # for --indoubt-html
    blind_spots: list[dict[str, str]] | None = None  # of a run with no search
    assumed: list[dict[str, str]] | None = None  # likewise
    suggested: list[str] | None = None  # under --indoubt-suggest
    search_s: float = 0.0  # what came before pytest's own run, for --durations
    failed_by_us: bool = False


ASSIGNMENT = pytest.StashKey[Assignment]()


def plan_for(item: pytest.Item) -> Plan:
    settings = settings_of(item.config)
    name = getattr(item, "originalname", item.name)
    return Plan(settings=settings, seed=f"{settings.seed}/{name}", forks=Forks())


@contextmanager
def opened_world(item: pytest.Item) -> Iterator[World]:
    try:
        assignment = item.stash.get(ASSIGNMENT, None) or Assignment(plan_for(item))
        contracts.load(item.config)
    except UsageError as error:
        raise pytest.fail.Exception(f"error: {error}", pytrace=False) from None
    item.stash[ASSIGNMENT], item.stash[IN_USE] = assignment, True
    internals.keep_durations_real(item.config)
    if factory := getattr(item, "funcargs", {}).get("tmp_path_factory"):
        # Made in a fork it would be made each time. On the world's clock it would take other sessions' for stale.
        factory.getbasetemp()
    with assignment.memory() as memory, subtests.adapted(item, exploring=assignment.plan.exploring):
        memory.outside.fixtures = partial(internals.fixture_values, item)
        memory.outside.teardowns = partial(internals.fixtures_with_teardowns, item)
        memory.outside.plugins = item.config.pluginmanager.get_plugins
        if assignment.plan.exploring:
            memory.adopt_wider_fixtures()
        run = assignment.run = Run(assignment.plan, memory)
        try:
            contracts.attach(item.config, run)
            yield World._of(run)
        finally:
            assignment.run = None
            run.close()
            if run.state.again and assignment.judge is None:
                memory.rewind()


def conclude(item: pytest.Item, error: BaseException | None) -> None:
    __tracebackhide__ = True
    assignment = item.stash[ASSIGNMENT]
    if assignment.run and assignment.run.state.services.replay and not assignment.plan.schedule:
        verdict, error = _ending_of_replay(item, error)
    else:
        verdict, error = _ending(item, error)
    if assignment.judge:
        assignment.judge(verdict)
        return
    if item.config.option.indoubt_suggest and assignment.run:
        from indoubt.report.suggestions import lines_for

        assignment.suggested = lines_for(assignment.run.state, verdict)
    _report(item, verdict, error)


def _ending(item: pytest.Item, error: BaseException | None) -> tuple[Verdict, BaseException | None]:
    __tracebackhide__ = True
    assignment = item.stash[ASSIGNMENT]
    verdict = _verdict(assignment, error := error or internals.take_unittest_error(item))
    for _ in range(_MOST_REHEARSALS if assignment.judge is None else 0):
        if not verdict.again:
            break
        # An injected crash came in another attempt than the one that was forked.
        assignment.plan = replace(assignment.plan, forks=verdict.forks)
        verdict = _verdict(assignment, error := _run_again(item) or internals.take_unittest_error(item))
    return verdict, error


def _run_again(item: pytest.Item) -> BaseException | None:
    try:
        internals.run_body_afresh(item)
    except BaseException as raised:
        return raised
    return None


def _ending_of_replay(item: pytest.Item, error: BaseException | None) -> tuple[Verdict, BaseException | None]:
    """If it differs, the test is run again, to learn whether redaction is the cause."""
    from indoubt.replay.hidden.endings import reconsidered

    __tracebackhide__ = True
    assignment = item.stash[ASSIGNMENT]

    def ended(error: BaseException | None, caught: type[BaseException]) -> Ending:
        __tracebackhide__ = True
        if (run := assignment.run) is None:  # a fixture has failed
            return Ending(first.run, None, error)
        try:
            verdict, error = _ending(item, error)
        except caught as raised:
            return Ending(assignment.run or run, None, raised)
        return Ending(assignment.run or run, verdict, error)

    def forget_run() -> None:
        """What it has left in memory goes when its world closes."""
        if assignment.run:
            assignment.run.state.again = True

    def again() -> Ending:
        forget_run()
        return ended(_run_again(item), BaseException)

    _, verdict, error = reconsidered(first := ended(error, Exception), again)
    if assignment.run is not first.run:
        forget_run()
    if verdict is None:
        assert error is not None
        raise error
    return verdict, error


def _verdict(assignment: Assignment, error: BaseException | None) -> Verdict:
    __tracebackhide__ = True
    if isinstance(error, KeyboardInterrupt | pytest.exit.Exception | pytest.xfail.Exception):
        raise error
    if isinstance(error, pytest.fail.Exception) and str(error.msg).startswith("Timeout"):
        raise error  # pytest-timeout's, which says nothing about this schedule
    assert assignment.run is not None
    if isinstance(error, pytest.fail.Exception) and assignment.plan.exploring:
        error = AssertionError(error.msg).with_traceback(error.__traceback__)
    try:
        return assignment.run.conclude(error)
    except UsageError as usage:
        place = raised_at(usage)
        message = Mask()(f"usage error: {usage}" + (f"\nat {place}" if place else ""))
    return _fail(assignment, message)


def _report(item: pytest.Item, verdict: Verdict, error: BaseException | None) -> None:
    __tracebackhide__ = True
    _describe(item, verdict)
    if verdict.error or verdict.again:
        fail(item, error_text(verdict.error or "the crash comes in a different attempt in each run", verdict))
    if isinstance(error, AssertionError | GaveUp):
        _add_timeline(item, verdict)
        raise error
    if verdict.violations:
        fail(item, run_text(verdict))
    if error is not None and not isinstance(error, Halt):
        raise error
    if verdict.blind_spots and settings_of(item.config).strict:
        fail(item, error_text(strict_error(verdict.blind_spots), None))


def _describe(item: pytest.Item, verdict: Verdict) -> None:
    warn(item, verdict.warnings)
    if verdict.blind_spots:
        item.stash[ASSIGNMENT].blind_spots = blind_spots_data(verdict.blind_spots, Mask(verdict))
    item.stash[ASSIGNMENT].assumed = assumed_data(verdict.assumed)
    if item.config.option.indoubt_html and verdict.violations:
        item.stash[ASSIGNMENT].page = run_page(item.nodeid, verdict)


def _add_timeline(item: pytest.Item, verdict: Verdict) -> None:
    """Below the traceback of an error that pytest shows itself."""
    if verdict.history.of(Attempt) or verdict.history.faults:
        broken = [f"{each.code}: {each.message}" for each in verdict.violations if each.code != "assertion"]
        item.add_report_section("call", "indoubt", Mask(verdict)("\n".join([*broken, *timeline_text(verdict, None)])))


def fail(item: pytest.Item, text: str) -> NoReturn:
    _fail(item.stash[ASSIGNMENT], text)


def _fail(assignment: Assignment, text: str) -> NoReturn:
    assignment.failed_by_us = True
    pytest.fail(text, pytrace=False)


class IndoubtWarning(pytest.PytestWarning):
    """Something that passes and is probably not meant."""


def warn(item: pytest.Item, messages: list[str]) -> None:
    path, line, _ = item.reportinfo()
    for message in dict.fromkeys(messages):
        warnings.warn_explicit(IndoubtWarning(Mask()(message)), None, str(path), (line or 0) + 1)


def annotate(item: pytest.Item, report: pytest.TestReport) -> None:
    assignment = item.stash[ASSIGNMENT]
    report.duration += assignment.search_s
    if assignment.failed_by_us:
        internals.shorten_crash_line(report)
    if assignment.data is not None:
        vars(report)["indoubt"] = assignment.data
    if assignment.blind_spots:
        vars(report)["indoubt_blind_spots"] = assignment.blind_spots
    if assumed := assignment.assumed or (assignment.data or {}).get("assumed"):
        vars(report)["indoubt_assumed"] = assumed
    if assignment.suggested is not None:
        vars(report)["indoubt_suggested"] = assignment.suggested
    if assignment.page is not None:
        vars(report)["indoubt_page"] = assignment.page
