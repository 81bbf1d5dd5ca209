"""Runs a job over one recording, in a world of its own."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from indoubt.core import places
from indoubt.core.errors import BadInput, HarnessError, UsageError
from indoubt.core.settings import load_settings
from indoubt.core.verdict import Plan
from indoubt.engine.run import Run
from indoubt.replay import begin
from indoubt.replay.comparing import Finding
from indoubt.replay.hidden.inquiry import inquire
from indoubt.replay.session import Session
from indoubt.state.run_state import Halt
from indoubt.tools.shadow import django_project
from indoubt.tools.shadow.loading import function_named
from indoubt.world import World

Status = Literal["same", "different", "inconclusive", "unreadable"]


class Subject:
    """The code under test, by its names. Code that cannot be imported until `setup` has run is imported then."""

    def __init__(
        self, job: str | None, webhooks: Mapping[str, str], setup: str | None, options: Mapping[str, Any]
    ) -> None:
        self._job, self._webhooks, self.options = job, webhooks, options
        self.job: Callable[..., Any] | None = None
        self.webhooks: dict[str, Callable[..., Any]] = {}
        with sealed_run() as run, _importing(run):
            self._setup = function_named(setup, "--setup") if setup else None
            if self._setup is None:
                self._import()
            elif not django_project.awaits_start():
                with contextlib.suppress(UsageError):
                    self._import(may_start_django=False)

    def _import(self, *, may_start_django: bool = True) -> None:
        named = partial(function_named, may_start_django=may_start_django)
        handlers = {service: named(spec, "--webhooks") for service, spec in self._webhooks.items()}
        self.job, self.webhooks = named(self._job, "--job") if self._job else None, handlers

    def prepare(self, run: Run, world: World) -> None:
        with _blamed_on("--setup"):
            if self._setup:
                django_project.started_on_demand(partial(self._setup, world))
        if not (self.job or self.webhooks):
            with _importing(run):
                self._import()
        with _blamed_on("starting Django"):
            django_project.start_if_used()


@contextlib.contextmanager
def _importing(run: Run) -> Iterator[None]:
    try:
        yield
    except Halt:
        raise UsageError(f"the code sends a request when it is imported: {run.state.error}") from None


@contextlib.contextmanager
def _blamed_on(step: str) -> Iterator[None]:
    try:
        yield
    except (Exception, Halt) as error:
        raise UsageError(f"{step} failed at {places.raised_at(error)}: {places.describe(error)}") from None


@dataclass
class Result:
    path: Path
    findings: list[Finding] = field(default_factory=list)
    doubt: str | None = None  # why the recording cannot decide
    bad_input: str | None = None
    recorded_duplicates: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        if self.bad_input:
            return "unreadable"
        return "different" if self.findings else "inconclusive" if self.doubt else "same"


@contextlib.contextmanager
def sealed_run() -> Iterator[Run]:
    """No host is let through, whatever the project allows its tests. What the job prints stays out of the report."""
    settings = replace(load_settings(), allow_hosts=())
    plan = Plan(settings=settings, seed=str(settings.seed))
    with contextlib.closing(Run(plan)) as run, contextlib.redirect_stdout(sys.stderr):
        yield run


def shadow(path: Path, subject: Subject) -> Result:
    run, result = _run_once(path, subject)
    latest = run

    def again() -> tuple[Run, Result]:
        nonlocal latest
        latest.memory.rewind()
        latest, result = _run_once(path, subject)
        return latest, result

    conclusion = inquire(run, again) if result.status != "same" else None
    if latest is not run:
        latest.memory.rewind()  # the next recording must not meet what a trial has left
    if conclusion is None:
        return result
    if closest := conclusion.report:
        stops = [each for each in closest.findings if each.code in ("raised", "never-finished")]
        if stops or closest.doubt or conclusion.findings:
            return replace(closest, findings=[*stops, *conclusion.findings])
    return replace(result, findings=[], doubt=conclusion.doubt)


def _run_once(path: Path, subject: Subject) -> tuple[Run, Result]:
    with sealed_run() as run:
        world = World._of(run)
        subject.prepare(run, world)
        try:
            session = begin(run, path, **subject.options)
        except BadInput as error:
            return run, Result(path, bad_input=str(error))
        for service, handler in subject.webhooks.items():
            world.webhooks(service, handler)
        result = Result(path, recorded_duplicates=session.recorded_duplicates())
        _judge(result, session, run, _play(subject, session, world))
        return run, result


def _play(subject: Subject, session: Session, world: World) -> BaseException | None:
    """Returns what the job raised."""
    recording = session.recording()
    is_started_by_webhook = recording.input is None and any(each.after == 0 for each in recording.webhooks)
    try:
        if subject.job and not (is_started_by_webhook and subject.webhooks):
            world.run(subject.job, *([recording.input] if _takes_an_argument(subject.job) else []))
        world.settle()
    except Halt:
        return None
    except (Exception, SystemExit) as error:
        return error
    return None


def _takes_an_argument(job: Callable[..., Any]) -> bool:
    try:
        return bool(inspect.signature(job).parameters)
    except ValueError:
        return True


def _judge(result: Result, session: Session, run: Run, error: BaseException | None) -> None:
    if run.state.error:
        result.doubt = run.state.error.removeprefix("inconclusive: ")
    elif run.state.stuck:
        result.findings.append(Finding("never-finished", "job", run.state.stuck.message))
    elif error and not session.fails_as_recorded():
        result.findings.append(_raised(error))
    if not session.study.sends and session.study.recording.provenance.format != "recorder":
        result.doubt = result.doubt or "the recording holds no calls to compare with"
    try:
        result.findings += session.findings(run.judge.case(complete=not (result.doubt or result.findings)))
    except HarnessError as doubt:
        result.doubt = result.doubt or str(doubt).removeprefix("inconclusive: ")


def _raised(error: BaseException) -> Finding:
    place = places.raised_at(error)
    message = f"the job raised {places.describe(error)}{f' at {place}' if place else ''}"
    return Finding("raised", type(error).__name__, message)
