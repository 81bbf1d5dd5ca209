"""The face that users hold. It checks arguments and delegates."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from indoubt.adapters.methods import make_point
from indoubt.adapters.webhook_targets import Target
from indoubt.core.blind_spots import strict_error
from indoubt.core.effect import Effect, Match
from indoubt.core.errors import HarnessError, UsageError, near_misses
from indoubt.core.history import History
from indoubt.core.places import name_of
from indoubt.core.plain import plain
from indoubt.core.schedule import POINT_NAME, Fault
from indoubt.core.settings import load_settings
from indoubt.core.verdict import Plan
from indoubt.engine.point_server import PointServer
from indoubt.engine.retries import Job, Policy
from indoubt.engine.run import Ending, Run
from indoubt.faults.catalog import read_schedule
from indoubt.redact import mask_credentials
from indoubt.service import Service
from indoubt.state.run_state import Recovery
from indoubt.state.services import installed
from indoubt.state.webhooks import Subscription, event_patterns
from indoubt.world.clock import WorldClock
from indoubt.world.declarations import need_callable, need_count
from indoubt.world.repeating import repeatable
from indoubt.world.safeguards import Safeguards, in_seconds, need_amount

if TYPE_CHECKING:
    from indoubt.llm.model import Model
    from indoubt.recording.model import Recording
    from indoubt.standins.standin import StandIn
    from indoubt_fakes.aws import Aws
    from indoubt_fakes.easypost import EasyPost
    from indoubt_fakes.github import GitHub
    from indoubt_fakes.google import Google
    from indoubt_fakes.hubspot import HubSpot
    from indoubt_fakes.jira import Jira
    from indoubt_fakes.notion import Notion
    from indoubt_fakes.resend import Resend
    from indoubt_fakes.salesforce import Salesforce
    from indoubt_fakes.sendgrid import SendGrid
    from indoubt_fakes.shopify import Shopify
    from indoubt_fakes.slack import Slack
    from indoubt_fakes.stripe import Stripe
    from indoubt_fakes.twilio import Twilio
    from indoubt_fakes.zendesk import Zendesk

Source = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any] | None
_Service = TypeVar("_Service", bound=Service)
_Function = TypeVar("_Function", bound=Callable[..., Any])


class World(Safeguards):
    """The fake services, the virtual clock and the history of one run. Use the `world` fixture, or `with World():`."""

    aws: "Aws"
    easypost: "EasyPost"
    github: "GitHub"
    google: "Google"
    hubspot: "HubSpot"
    jira: "Jira"
    llm: "Model"
    notion: "Notion"
    resend: "Resend"
    salesforce: "Salesforce"
    sendgrid: "SendGrid"
    shopify: "Shopify"
    slack: "Slack"
    stripe: "Stripe"
    twilio: "Twilio"
    zendesk: "Zendesk"

    def __init__(self, *, seed: int | None = None) -> None:
        self._seed = seed
        self._opened: Run | None = None
        self._calls: list[Callable[[], object]] | None = None  # those of a `with` block

    @classmethod
    def _of(cls, run: Run) -> Self:
        world = cls()
        world._opened = run
        return world

    @property
    def _run(self) -> Run:
        if self._opened is None:
            raise UsageError("this world is not open yet: use it as `with indoubt.World() as world:`")
        return self._opened

    def __enter__(self) -> Self:
        settings = load_settings()
        self._opened = Run(Plan(settings=settings, seed=str(settings.seed if self._seed is None else self._seed)))
        self._calls = []
        return self

    def _closed(self, error: BaseException | None) -> Ending:
        with closing(self._run) as run:
            if error is not None and (not run.state.halted or isinstance(error, KeyboardInterrupt)):
                return Ending(run, None, error)
            return Ending(run, run.conclude(None), None)

    def _repeated(self, calls: list[Callable[[], object]]) -> Ending:
        first, self._opened = self._run, Run(self._run.state.plan)
        try:
            for call in calls:
                call()
        except BaseException as error:
            return self._closed(error)
        else:
            return self._closed(None)
        finally:
            self._opened = first

    def __exit__(self, type_: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        calls, self._calls = self._calls or [], None
        run, verdict, raised = ending = self._closed(error)
        if run.state.services.replay:
            from indoubt.replay.hidden.endings import reconsidered

            run, verdict, raised = reconsidered(ending, partial(self._repeated, calls))
        if verdict is None:
            if raised is not None and raised is not error:
                raise raised from None
            return
        if verdict.error:
            raise HarnessError(mask_credentials(verdict.error)) from None
        if verdict.violations:
            broken = "\n".join(f"{violation.code}: {violation.message}" for violation in verdict.violations)
            raise AssertionError(mask_credentials(f"{broken}\n{verdict.history!r}")) from None
        if verdict.blind_spots and run.state.plan.settings.strict:
            raise HarnessError(mask_credentials(strict_error(verdict.blind_spots)))
        for warning in (*verdict.warnings, *(f"blind spot: {spot}" for spot in verdict.blind_spots)):
            warnings.warn(warning, stacklevel=2)

    # The services.

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Service:
            if name.startswith("_") or not self._run.state.services.has(name):
                known = [*installed(), *(each for each in dir(self) if not each.startswith("_"))]
                raise AttributeError(f"the world has no {name!r}. {near_misses(name, known)}")
            if self._run.channel.parent is None:
                self._run.state.writer.catch_up()
            return self._run.state.services.named(name).service

    @repeatable
    def add(self, service: _Service) -> _Service:
        """Adds a fake of the user's own. One with a shipped fake's name takes its place."""
        self._run.state.services.add(service)
        return service

    @overload
    def mount(self, host: str, app: Source = None, effects: Any = None, **options: Any) -> "StandIn": ...

    @overload
    def mount(self, host: str, app: object, effects: Any = None, **options: Any) -> Service: ...

    @repeatable
    def mount(self, host: str, app: Any = None, effects: Any = None, **options: Any) -> Service:
        """Serves a host with a stand-in, from a document or from nothing; or with a WSGI app, an ASGI app or a router.

        The options are `idempotency` and, for a stand-in, `unique`, `upserts`, `lagging` and `envelope`.
        """
        from indoubt.world.mounting import mount

        return mount(self._run, host, app, effects, options)

    @repeatable
    def replay(self, path: str | os.PathLike[str], **options: Any) -> "Recording":
        """Arranges the world from a recording, and returns it."""
        from indoubt.replay import replay

        return replay(self._run, path, **options)

    @repeatable
    def webhooks(
        self, service: Service | str, target: Any, *, path: str | None = None, events: Sequence[str] | None = None
    ) -> None:
        """Delivers the service's later events to a callable, a WSGI or ASGI app, or a loopback URL.

        `path` is the app's route, or the whole URL to sign for. Without it, the route is found by its name.
        `events` keeps the deliveries to these types, in which `*` matches anything.
        """
        run = self._run
        driver = run.state.services.named(service.name if isinstance(service, Service) else str(service))
        run.state.loop.remember_tests()
        receiver = Target(driver.service.name, target, path, run.state.web_apps)
        run.state.webhooks.subscriptions.append(Subscription(driver, receiver, event_patterns(events)))

    @repeatable
    def queue(self, app: Any, failures_seen: bool = True) -> None:
        """Declares a Celery app, a Dramatiq broker, an RQ queue or arq's worker settings. Only arq needs that.

        A task whose failure the library records has told someone, unless `failures_seen` is false.
        """
        self._run.must_be_outside_job("queue")
        self._run.state.loop.remember_tests()
        self._run.state.tasks.libraries.declare(app, failures_seen=failures_seen)

    # Jobs.

    @repeatable
    def run(
        self,
        job: Callable[..., Any],
        /,
        *args: Any,
        attempts: int | None = None,
        resume: Callable[..., Any] | None = None,
        ok: Callable[[Any], object] | None = None,
        must_finish: bool = True,
        settle: bool = True,
        deadline_s: float | None = None,
        tenant: str | None = None,
        caller_waits: bool = False,
    ) -> Any:
        """Runs a sync or async callable as a queue would, settles, and returns its first good result.

        With `caller_waits`, the job answers a person's request, so a crash tells them too.
        """
        __tracebackhide__ = True
        need_callable(job, "a job")
        need_callable(resume or job, "resume")
        work = Job(name_of(job), partial(job, *args), partial(resume or job, *args))
        policy = Policy(attempts, ok, must_finish, settle, deadline_s, tenant, caller_waits)
        return self._drive("run", [work], policy)[0]

    async def arun(self, job: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """`run`, for async tests. An async job runs on the test's own loop."""
        __tracebackhide__ = True
        return self.run(job, *args, **options)

    @repeatable
    def race(
        self,
        *jobs: Callable[[], Any],
        attempts: int | None = None,
        ok: Callable[[Any], object] | None = None,
        must_finish: bool = True,
        settle: bool = True,
        deadline_s: float | None = None,
        tenant: str | None = None,
    ) -> list[Any]:
        """`run` for jobs that overlap. Returns their results. It works in async tests too, without `await`."""
        __tracebackhide__ = True
        if len(jobs) < 2:
            raise UsageError("world.race takes two or more jobs")
        for job in jobs:
            need_callable(job, "each job of a race (give it arguments with functools.partial)")
        work = [Job(name_of(job), job, job) for job in jobs]
        return self._drive("race", work, Policy(attempts, ok, must_finish, settle, deadline_s, tenant))

    def _drive(self, name: str, jobs: list[Job], policy: Policy) -> list[Any]:
        __tracebackhide__ = True
        need_count(policy.attempts, "attempts", least=1)
        need_callable(policy.ok or bool, "ok")
        policy = replace(policy, deadline_s=need_amount(in_seconds(policy.deadline_s), "deadline_s"))
        run = self._run
        run.must_be_outside_job(name)
        results: list[Any] = run.drive(partial(run.work, jobs, policy))
        return results

    @repeatable
    def recovery(self, job: _Function, every_s: float | timedelta = 3600) -> _Function:
        """A periodic sweep, which each settle runs. A queue's task is published, as by its scheduler."""
        publish = self._run.state.tasks.libraries.publisher_of(job)
        need_callable(publish or job, "a recovery")
        period_s = need_amount(in_seconds(every_s), "every_s")
        if not period_s:
            raise UsageError(f"every_s must be a number of seconds above 0, not {every_s!r}")
        self._run.state.loop.remember_tests()
        self._run.state.recoveries.append(Recovery(publish or job, period_s))
        return job

    @repeatable
    def on_restart(self, fn: _Function) -> _Function:
        """Rebuilds the application's memory after each crash or restart."""
        need_callable(fn, "on_restart")
        run = self._run
        run.declare("on_restart")
        run.state.restarts.append(fn)
        return fn

    @repeatable
    def settle(self) -> None:
        """Advances time until late commits, async outcomes, webhooks and tasks are done."""
        __tracebackhide__ = True
        self._run.must_be_outside_job("settle")
        self._run.drive(self._run.settle)

    # Points and faults.

    def emit(self, kind: str, /, *, undoes: str | Match | None = None, **fields: Any) -> None:
        """Records an effect from a stub of a tool that is not HTTP. It is a point.

        With `undoes`, the latest standing effect that matches stops standing.
        """
        if not isinstance(kind, str) or not POINT_NAME.fullmatch(kind):
            raise UsageError(f"an effect kind is text with no spaces, commas or '#', not {kind!r}")
        self._run.client.emit(kind, plain(fields) | ({} if undoes is None else {"undoes": self._match(undoes)}))

    def point(self, obj: object, method: str) -> None:
        """Makes a local call of an instance, a class or a module a point, named `Class.method`."""
        make_point(self._run.client, obj, method, self._run.undo)

    @repeatable
    def inject(self, schedule: str | Iterable[Fault | str]) -> None:
        """Arms faults by hand, in or out of a job. One that never fires fails the test."""
        self._run.channel.ask(PointServer.inject, read_schedule(schedule))

    # What happened.

    def effects(self, kind: str | Match | None = None, **fields: Any) -> list[Effect]:
        """Every matching effect so far, whether or not it still `stands`."""
        found = self._history().effects
        if kind is None:
            return [effect for effect in found if Match(effect.kind, **fields).matches(effect)]
        match = self._match(kind, fields)
        return [effect for effect in found if match.matches(effect)]

    @property
    def history(self) -> History:
        if self._run.channel.parent:
            self._run.channel.ask(PointServer.note_history_read)
        self._run.state.sightings.was_history_read = True
        return self._history()

    def _history(self) -> History:
        if self._run.channel.parent:
            return self._run.channel.ask(PointServer.snapshot)
        self._run.state.writer.catch_up()
        return self._run.state.history

    @property
    def faults(self) -> list[Fault]:
        return self.history.faults

    @property
    def told(self) -> bool:
        """Whether a person would hear: a job gave up with an error, or there is a new escalation."""
        return self._run.judge.case().told

    @property
    def clock(self) -> WorldClock:
        return WorldClock(self._run)

    @property
    def case(self) -> Mapping[str, Any]:
        """The data of the regression file being run; otherwise empty."""
        return self._run.state.plan.case
