"""Plays rounds. A round is one attempt of each job in flight; a crash ends it, so a round is what forks."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NoReturn

from indoubt.adapters.on_demand import libraries_survive_a_fork
from indoubt.core.errors import HarnessError
from indoubt.core.history import Role
from indoubt.core.places import describe, raised_at
from indoubt.core.trail import Glimpse
from indoubt.core.verdict import Violation
from indoubt.engine.agenda import Agenda, Worker
from indoubt.engine.awaited import Awaited
from indoubt.engine.channel import Channel
from indoubt.engine.point_server import PointServer
from indoubt.engine.states import Stretches, can_vouch, twins_of
from indoubt.engine.workers import Workers
from indoubt.faults.catalog import kind_of, needs_fork
from indoubt.faults.nemesis import due
from indoubt.process import children, fork
from indoubt.process.memory.snapshot import Snapshot
from indoubt.process.told import Told
from indoubt.process.witness import Witness, Words, logs
from indoubt.runtime import borrowing, entropy, foreign_threads, loops, stacks, watchdog
from indoubt.runtime.aborts import Crash, Stuck
from indoubt.runtime.background import Background, Wait
from indoubt.runtime.scheduler import unscheduled
from indoubt.state.run_state import Halt, RunState

__tracebackhide__ = True  # a job's own exception passes through here
# What a round waits for after its attempts: short waits with the webhooks that fall in them, or alone, or every wait,
# or a poller's one turn.
Landing = Literal["usual", "undisturbed", "long", "sweep", "none"]


@dataclass
class _Ending:
    crashed: bool = False
    stuck: Violation | None = None
    fatal: BaseException | None = None
    results: dict[int | None, tuple[Any, BaseException | None]] = field(default_factory=dict)  # from a child
    kept: list[Any] = field(default_factory=list)  # by each resource
    strays: list[int] = field(default_factory=list)
    told: Any = None
    observed_clock: bool = False
    missed: list[str] = field(default_factory=list)  # the threads that a child lacked, if it waited in vain
    words: Words = field(default_factory=Words)


class AttemptRunner:
    def __init__(self, state: RunState, agenda: Agenda, channel: Channel, server: PointServer) -> None:
        self.workers: Workers | None = None
        self.witness: Witness | None = None
        self.awaited = Awaited(state, agenda, channel)
        self.background = Background(channel.scheduler)
        self.served: Worker | None = None  # in a round of background work alone, the attempt that came last
        self._latest: Worker | None = None
        self.is_dead = False  # the application has been killed, so nothing that it does may have an effect
        self.strays: list[int] = []  # processes that a dying child has stopped, for its parent to kill
        self.before_unwinding: Callable[[], None] = lambda: None  # at a crash that is an exception
        self._lost: list[str] = []  # the names of the threads that this child lacks
        self._state, self._agenda, self._channel, self._server = state, agenda, channel, server
        self._plan, self._scheduler = state.plan, channel.scheduler
        self._at_crash: list[tuple[Callable[[], None], ...]] = []
        self._told: Told | None = None  # of the latest fork
        self._stays_here = False  # this round is not forked, even for a crash

    def play_next(self, roles: Sequence[Role], before_ns: int | None = None) -> bool:
        """Plays the next work of these sources. False if they have none."""
        launches = self._agenda.next(roles, before_ns)
        if launches:
            self._play(workers := list(map(self._agenda.worker, launches)))
            self._agenda.sources[launches[0].role].played(workers)
        return bool(launches)

    def _play(self, workers: list[Worker]) -> None:
        """Returns when every worker has ended. The history has how; the workers have the results."""
        state = self._state
        # When every job is a process of its own and no handler can start in this one, a crash needs no fork.
        all_outside = all(map(_is_outside, workers)) and not state.webhooks.subscriptions
        can_fork = self.background.outlasts_a_fork() and libraries_survive_a_fork()
        self._latest = Worker(workers[-1].attempt, bool, running=False)
        ending = self._round(workers, "usual", stays_here=all_outside or not can_fork)
        for worker in workers:
            if (attempt := state.attempt(worker.attempt)) and attempt.how == "ok":
                state.writer.returned(attempt, worker.result)
        self._end_round(ending)
        state.observer.observe()

    def play_aside(self, worker: Worker, landing: Landing = "undisturbed") -> None:
        """Plays what is no source's work, such as a startup."""
        self._end_round(self._round([worker], landing, stays_here=True))

    def play_poller(self, is_missing: Callable[[], bool], is_overdue: Callable[[], bool]) -> bool:
        """Gives a turn to a thread or task that still wakes. False if there is none, or no need.

        What is missing may be a later job's work, so it earns only a first turn.
        """
        background = self.background
        if (outside := background.pollers.outside()) and not is_missing():
            outside = [each for each in outside if each.is_lifespans]  # any other may be a bystander
        if outside:
            turn = partial(background.bring_in, outside)
        elif background.is_any() and (wait := self._next_poll(is_missing, is_overdue)):
            turn = partial(background.sweep, wait)
        else:
            background.pollers.record_those_left_out(is_overdue)
            return False
        self.play_aside(Worker(None, turn), "sweep")
        self._state.observer.observe()
        return True

    def _next_poll(self, is_missing: Callable[[], bool], is_overdue: Callable[[], bool]) -> Wait | None:
        loop = self._state.loop.get()
        if (wait := self.background.next_sweep(loop)) is None or is_overdue():
            return wait
        first = self.background.first_sweep(loop)
        return first if first and is_missing() else None

    def play_unheard(self, call: Callable[[], object]) -> None:
        """Plays code of an application that is dead. Its calls and writes fail, and how it ends is of no interest."""
        self.is_dead = True
        try:
            ending = self._round([Worker(None, call)], "none", stays_here=True)
        finally:
            self.is_dead = False
        for resource in self._state.resources:
            resource.end_round(crashed=ending.crashed)
        if isinstance(ending.fatal, KeyboardInterrupt):
            raise ending.fatal

    def _round(self, workers: list[Worker], landing: Landing, *, stays_here: bool) -> _Ending:
        state, scheduler = self._state, self._scheduler
        state.loop.remember_tests()
        borrowing.restart_fallen()
        scheduler.begin_round(lambda nearest: self.awaited.start(self.workers, nearest))
        if state.tasks.is_in_use:
            self.awaited.note_call()  # the waits of an earlier round say nothing of this one
        state.faults.round, self._stays_here = scheduler.rounds, stays_here or scheduler.rounds in state.forks.barred
        self.served = self._latest if landing in ("long", "sweep") else None
        for worker in workers:
            self._crash_at_edge(worker)
        try:
            for resource in state.resources:
                resource.begin_round()
            with entropy.seeded(f"{self._plan.seed}/{scheduler.rounds}"):
                return self._play_forked(workers) if self._is_doomed() else self._play_here(workers, landing)
        finally:
            self.workers = self.witness = self._server.stretches = None
            scheduler.end_round()

    def _end_round(self, ending: _Ending) -> None:
        state = self._state
        for resource in state.resources:
            resource.end_round(crashed=ending.crashed)
        self._server.end_all("crashed" if ending.crashed else "stopped")
        state.stuck = state.stuck or ending.stuck
        if isinstance(ending.fatal, KeyboardInterrupt):
            raise ending.fatal
        if state.halted or ending.fatal:
            state.web_apps.mend_clients()
        if state.halted:
            raise Halt
        if ending.fatal:
            raise ending.fatal
        if ending.crashed:
            state.restart()

    @contextmanager
    def at_crash(self, *actions: Callable[[], None]) -> Iterator[None]:
        """For what no `finally` can end, because a forked attempt dies on the spot."""
        self._at_crash.append(actions)
        try:
            yield
        finally:
            self._at_crash.remove(actions)

    def crash(self) -> NoReturn:
        if self._channel.parent:
            self._end_processes()
            self._channel.parent.die(self._last_words(_Ending(crashed=True, strays=self.strays)))
        if self._plan.crash == "kill" and fork.CAN_FORK and self._plan.forks is not None and not self._stays_here:
            state = self._state
            state.forks, state.again = replace(state.forks, doomed=state.forks.doomed | {self._scheduler.rounds}), True
        if self._scheduler.aborting is None:
            self.before_unwinding()
        self._scheduler.abort(crash := Crash())
        self._end_processes()
        raise crash

    def _end_processes(self) -> None:
        with unscheduled():
            for action in [action for actions in self._at_crash for action in actions]:
                action()

    def _crash_at_edge(self, worker: Worker) -> None:
        """By hand, a job or a delivery is a point for a crash too: before it starts, or before its ack."""

        def die(*result: object) -> NoReturn:
            self._channel.ask(PointServer.strike_edge, worker.attempt)
            self.crash()

        if armed := worker.attempt is not None and self._state.faults.armed and due(self._server.edge(worker.attempt)):
            if kind_of(armed.fault).commits == "never":
                worker.call = die
            else:
                worker.judge = die

    def _is_doomed(self) -> bool:
        number, forks = self._scheduler.rounds, self._state.forks
        if self._plan.crash != "kill" or not fork.CAN_FORK or number in forks.spared or self._stays_here:
            return False
        return number in forks.doomed or any(map(needs_fork, self._state.faults.unfired(by_hand=True)))

    def _play_here(
        self, workers: list[Worker], landing: Landing, prepare: Callable[[Any], None] = lambda loop: None
    ) -> _Ending:
        loop = self._state.loop.get()
        self.workers = playing = Workers(self._channel, loop, self.background, self._attempt_ended)
        watchdog.watch()
        prepare(loop)
        self._watch(workers)
        self._watch_overlaps(playing, workers)
        playing.play(workers)
        if stretches := self._server.stretches:
            self._server.stretches = None
            self._state.sightings.twins += twins_of(self._plan.schedule, stretches.finish())
        have_ended = self._scheduler.aborting is None
        if landing != "none":
            deliver_before = partial(self.awaited.start_before, playing)
            playing.land(deliver_before if landing != "undisturbed" else lambda due_ns: False, long=landing == "long")
        playing.wind_up()
        reason = self._scheduler.aborting
        ending = _Ending(crashed=isinstance(reason, Crash), fatal=playing.fatal)
        if isinstance(reason, Stuck) and reason.thread and have_ended and not self._state.faults.any_fired:
            ending.fatal = endless_thread(reason.thread, reason.where)
        elif isinstance(reason, Stuck):
            running = self._state.running
            message = f"{' and '.join(dict.fromkeys(each.label for each in running)) or 'a job'} never ends: {reason}"
            ending.stuck = Violation("never-finished", message, where=reason.where, endless=True, slow=reason.slow)
        return ending

    def _watch(self, workers: list[Worker]) -> None:
        """Only an attempt that begins alone, and only if no profiler or debugger has the hook."""
        state, worker, vocabulary = self._state, workers[0], self._state.sightings.vocabulary
        if self._plan.reordering:
            return
        if not (state.is_watched and state.memory) or len(workers) > 1 or worker.is_apart or sys.getprofile():
            vocabulary.known.are_all = False
            return
        memory = self._memory_within_reach(workers)
        self.witness = Witness(memory, vocabulary, lambda: not self.background.is_any(), state.sightings.ignores_logs)

        def tell(glimpse: Glimpse) -> None:
            self._channel.ask(PointServer.note_last_glimpse, worker.attempt, glimpse)

        worker.call = partial(self.witness.watch, worker.call, tell)

    def _watch_overlaps(self, playing: Workers, workers: list[Worker]) -> None:
        """Only in this process, with no other work about, and while a fault that lets some in has yet to fire."""
        state = self._state
        if not (self._plan.reordering and state.memory and can_vouch(state)) or self._channel.parent:
            return
        is_busy = self.background.is_any() or state.tasks.is_in_use or state.webhooks.foretold
        if not is_busy and any(kind_of(fault).overlaps for fault in state.faults.unfired(by_hand=False)):
            self._server.stretches = Stretches(state, self._scheduler, self._memory_within_reach(workers))
            playing.call = self._server.stretches.call

    def _memory_within_reach(self, workers: list[Worker]) -> Snapshot:
        state, vocabulary = self._state, self._state.sightings.vocabulary
        assert state.memory is not None
        handlers = [each.receiver.handler for each in state.webhooks.subscriptions]
        held_by_test = state.memory.held_by_test()
        state.sightings.ignores_logs = state.sightings.ignores_logs or not logs.are_read_by(held_by_test)
        vocabulary.held += [*(worker.call for worker in workers), *handlers, *held_by_test]
        vocabulary.held += state.memory.outside.teardowns()
        vocabulary.ran |= {frame.f_code: frame.f_globals for frame in stacks.users(stacks.stack(sys._getframe()))}
        return state.memory.now_with([*vocabulary.held, *vocabulary.containers()])

    def pausing(self) -> AbstractContextManager[None]:
        """Around a worker's wait for its turn."""
        return self._server.stretches.paused() if self._server.stretches else nullcontext()

    def _attempt_ended(self, worker: Worker, failed: bool) -> None:
        for resource in self._state.resources if failed else ():
            resource.attempt_failed(worker)
        others_run = self._channel.parent is None and self._state.running
        # Through a shared connection a loader would see uncommitted rows, and their rollback as a step backwards.
        if others_run and not any(resource.in_transaction() for resource in self._state.resources):
            with self._channel.aside():
                self._state.observer.glance(rule.source for rule in self._state.rules.mirrors)

    def _play_forked(self, workers: list[Worker]) -> _Ending:
        scheduler = self._scheduler
        others = foreign_threads.strangers([scheduler.main.thread])
        for resource in self._state.resources:
            resource.before_fork()
        told = self._told = Told(self._state.memory, self._state.restarts)
        scheduler.serving_child = True
        try:
            ending: _Ending = fork.in_child(
                lambda parent: self._be_child(parent, workers, others), self._channel.answer
            )
        finally:
            scheduler.serving_child = False
        children.kill_all(ending.strays)
        told.keep(ending.told, self._state.keys_sent())
        self._state.clock.is_observed |= ending.observed_clock
        self._state.sightings.vocabulary.known.add(ending.words)
        for resource, kept in zip(self._state.resources, ending.kept, strict=True):
            resource.restore(kept)
        for worker in workers:
            worker.result, worker.error = ending.results.get(worker.attempt, (None, None))
        if ending.missed:
            self._missed_threads(ending)
        elif not (ending.crashed or ending.stuck or ending.fatal or self._state.error):
            self._survived()
        return ending

    def _missed_threads(self, ending: _Ending) -> None:
        state = self._state
        if self._plan.forks is not None:
            state.forks, state.again = replace(state.forks, barred=state.forks.barred | {self._scheduler.rounds}), True
            ending.stuck = ending.fatal = None
        elif ending.stuck:
            ending.stuck, ending.fatal = None, _lost_threads(ending.missed)

    def _survived(self) -> None:
        state, number = self._state, self._scheduler.rounds
        if self._plan.forks is None:
            state.warnings.append(
                "An attempt was forked for an injected crash that came later, so what it wrote to memory is lost. "
                "Inject the crash just before the job that it ends, or use the `world` fixture."
            )
        elif number not in state.forks.doomed:
            state.forks, state.again = replace(state.forks, spared=state.forks.spared | {number}), True

    def _be_child(self, parent: fork.Parent, workers: list[Worker], others: list[Any]) -> _Ending:
        assert self._told is not None
        self._told.listen()
        self._channel.become_child(parent)
        self._scheduler.reset()
        self._scheduler.serving_child = False

        def prepare(loop: Any) -> None:
            if loop is not None:
                loops.after_fork(loop)
            for resource in self._state.resources:
                resource.after_fork()
            self._state.web_apps.after_fork()
            self._lost = fork.revive_workers(others)
            self.background.pollers.hold()

        return self._last_words(self._play_here(workers, "usual", prepare))

    def _last_words(self, ending: _Ending) -> _Ending:
        assert self.workers is not None and self._told is not None
        ending.told = self._told.gather()
        ending.missed = self._lost if ending.stuck or self._scheduler.idling.has_timed_out else []
        ending.observed_clock, ending.words = self._state.clock.is_observed, self._state.sightings.vocabulary.words()
        for worker in self.workers.all:
            if not worker.running:
                ending.results[worker.attempt] = (
                    _portable(worker.result),
                    worker.error and _portable_error(worker.error),
                )
        ending.fatal = ending.fatal and _portable_error(ending.fatal)
        ending.kept = [resource.at_death() for resource in self._state.resources]
        return ending


def _is_outside(worker: Worker) -> bool:
    return getattr(getattr(worker.call, "func", worker.call), "_is_own_process", None) is True


def endless_thread(name: str, place: str | None) -> HarnessError:
    at = f" It is at {os.path.relpath(place)}." if place else ""
    return HarnessError(
        f"the thread {name!r}, which a job started, never ends, and so neither would the process.{at} Stop it before "
        "the test ends. If it is meant to go on, give it daemon=True and let it sleep or wait between its turns."
    )


def _lost_threads(names: list[str]) -> HarnessError:
    return HarnessError(
        f"the attempt that a crash ends runs in a forked process, where it waits for ever. These threads were started "
        f"before the job and do not survive a fork: {', '.join(names)}. Start them inside the job or in "
        'world.on_restart, or use explore(crash="raise").'
    )


def _portable(value: Any) -> Any:
    try:
        return pickle.loads(pickle.dumps(value))
    except Exception:
        return None


def _portable_error(error: BaseException) -> BaseException:
    place = raised_at(error)
    copy = _portable(error) or (AssertionError if isinstance(error, AssertionError) else RuntimeError)(describe(error))
    if place:
        copy.add_note(f"raised at {os.path.relpath(place)}, in a forked attempt")
    return copy
