"""A world's database sessions: their statements as points, their turns, and their part in forks and crashes."""

import asyncio
import ctypes
import gc
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

from indoubt.adapters.sql.housekeeping import is_housekeeping
from indoubt.adapters.sql.real_rows import RealRows
from indoubt.adapters.sql.sessions import Nap, Session
from indoubt.adapters.sql.statements import COMMIT, WRITES, Statement
from indoubt.adapters.sql.thread_ends import ThreadEnds
from indoubt.adapters.sql.waiting import note_wait_for_connection, wait_async
from indoubt.core.errors import HarnessError
from indoubt.runtime import loops
from indoubt.runtime.points import Points
from indoubt.runtime.scheduler import Abort, Scheduler, lane, local

_Result = TypeVar("_Result")
_Session = TypeVar("_Session", bound=Session)
_Part = TypeVar("_Part")
_SHARED = "a database connection that another job is using"
_SHARED_WAIT_S = 3600.0


class _Kept(NamedTuple):
    refusal: str | None
    sessions: list[tuple[int, type[Session], Any]]
    after: list[Callable[[], None]]


class Hub:
    current: "Hub | None" = None

    def __init__(self, scheduler: Scheduler, points: Points, real_rows: RealRows) -> None:
        self.scheduler, self.points, self._real_rows = scheduler, points, real_rows
        self.libraries: list[Any] = []  # our `on_*` modules that are in force
        self.in_child = False
        self.failed: list[Session] = []  # those on which a statement of a job has failed in this round
        self._sessions: dict[int, Session] = {}
        self._parts: dict[Callable[..., Any], Any] = {}
        self._refusal: str | None = None
        self._thread_of: dict[object, int] = {}
        self._collected_for: set[object] = set()
        self._thread_ends = ThreadEnds()

    def part(self, make: Callable[["Hub"], _Part]) -> _Part:
        """A library's own state for this world, made on first use. It hears of the events that it has methods for."""
        if make not in self._parts:
            self._parts[make] = make(self)
        part: _Part = self._parts[make]
        return part

    def _tell(self, event: str) -> list[Any]:
        return [getattr(part, event)() for part in list(self._parts.values()) if hasattr(part, event)]

    def session(self, connection: Any, kind: type[_Session], *, new: bool = False) -> _Session:
        session = self._sessions.get(id(connection))
        if not isinstance(session, kind) or session.connection() is not connection:
            session = self._sessions[id(connection)] = kind(connection)
            session.made_in, session.inherited = lane.get() if new else None, self.in_child and not new
            session.is_jobs_own = new and self.points.in_job() and not is_housekeeping()
        if not session.touched:
            session.touched = True
            if session.inherited and session.is_open:
                session.inherit()
        return session

    def forget(self, connection: Any) -> None:
        """For a connection that its driver has opened again."""
        self._sessions.pop(id(connection), None)

    def session_of(self, connection: Any) -> Session | None:
        """For a connection of any driver. None if we do not know the driver."""
        for library in self.libraries:
            if hasattr(library, "session_of") and (session := library.session_of(self, connection)):
                assert isinstance(session, Session)
                return session
        return None

    def sessions(self) -> Iterator[Session]:
        """The open ones. The collector or another thread could free a connection, so each is held during its turn."""
        self._thread_ends.await_finished()
        for key, session in list(self._sessions.items()):
            held = session.connection()
            if session.is_open:
                yield session
            elif self._sessions.get(key) is session:  # its address may have gone to a new connection
                self._sessions.pop(key, None)
            del held

    def in_transaction(self) -> bool:
        return any(session.in_transaction for session in self.sessions())

    def is_only_connection_held(self) -> bool:
        return any(each.wrapped_by and getattr(each.holder, "running", False) for each in self._sessions.values())

    def attempt(self) -> object:
        """Who is running, or None outside a job."""
        return (lane.get() or True) if self.points.in_job() else None

    def refuse(self, message: str) -> NoReturn:
        """Ends the run with an error that no `except` of the user's can lose."""
        if not self.scheduler.in_round:
            raise HarnessError(message)
        self._refusal = self._refusal or message
        self.scheduler.abort(stop := Abort(message))
        raise stop

    def collect_after(self, sessions: Iterable[Session]) -> None:
        """A connection that a finished attempt dropped may sit in a reference cycle, with its locks."""
        finished = {each.user for each in sessions if each.user and not getattr(each.user, "running", False)}
        if finished - self._collected_for:
            self._collected_for |= finished
            gc.collect()

    # Statements.

    def execute(
        self, session: Session, statement: Statement, act: Callable[[], _Result], *, commits: bool = False
    ) -> _Result:
        def in_turn() -> _Result:
            self.take_turn(session)
            with self._noted(session, statement):
                result = cast(_Result, None) if self._is_spared(session, statement) else act()
                if nap := session.nap():
                    time.sleep(nap.seconds)
                    _wake(session, nap)
                return result

        if not self._is_point(session, statement):
            return in_turn()
        point = statement.point(autocommit=commits or session.commits_now)
        return self.points.local(point, in_turn, lambda: self._fail(session, statement))

    async def aexecute(self, session: Session, statement: Statement, act: Callable[[], Awaitable[_Result]]) -> _Result:
        async def in_turn() -> _Result:
            if self._must_wait(session):
                await wait_async(self.scheduler, lambda: self._is_free(session), _SHARED_WAIT_S, _SHARED)
            with self._noted(session, statement):
                result = cast(_Result, None) if self._is_spared(session, statement) else await act()
                if nap := session.nap():
                    await asyncio.sleep(nap.seconds)
                    _wake(session, nap)
                return result

        if not self._is_point(session, statement):
            return await in_turn()
        point = statement.point(autocommit=session.commits_now)
        return await self.points.alocal(point, in_turn, lambda: self._fail(session, statement))

    def _fail(self, session: Session, statement: Statement) -> Exception:
        """Leaves the connection as an I/O error in the statement would, and returns that error."""
        self.failed.append(session)
        # A transaction that another job has open on a shared connection is not the one that fails.
        if session.is_open and self._is_free(session) and not session.commits_now:
            session.user = attempt = self.attempt()
            session.before(statement)
            if statement.verb == "commit":
                session.fail_commit()
            else:
                session.fail_write()
            session.after(statement, attempt, ok=statement.verb == "commit")
        return session.store_error()

    def commit_within(self, session: Session, act: Callable[[], _Result], error: Callable[[], Exception]) -> _Result:
        """The point for a commit that the test's own transaction swallows."""

        def commit() -> _Result:
            result = act()
            session.keep()
            return result

        return commit() if is_housekeeping() else self.points.local(COMMIT.point(autocommit=False), commit, error)

    def _is_spared(self, session: Session, statement: Statement) -> bool:
        return self.points.in_job() and session.is_open and session.spares_arrangement(statement)

    def _is_point(self, session: Session, statement: Statement) -> bool:
        if not (statement.is_point and self.points.in_job() and session.is_open):
            return False
        if (actor := local.actor) and actor.may_only_poll:
            if statement.verb not in WRITES:
                return False
            actor.may_only_poll = False
        return (statement is not COMMIT or session.in_transaction) and not is_housekeeping()

    @contextmanager
    def _noted(self, session: Session, statement: Statement) -> Iterator[None]:
        attempt, ok = self.attempt(), False
        self._thread_ends.await_finished()
        self._thread_ends.note_sender()
        self.scheduler.clock.is_observed |= session.may_read_clock_unseen
        if session.is_open and not session.in_transaction:
            session.began_s = self.scheduler.clock.wall()
        if attempt and session.is_open:
            session.user, self._thread_of[attempt] = attempt, threading.get_ident()
            self._real_rows.before(session, statement)
            if not session.is_jobs_own:
                session.leftovers.before_jobs(statement, session.connection())
            session.before(statement)
        elif session.is_open:
            self._real_rows.before_tests(statement)
            session.leftovers.before_tests(statement)
        session.sending = True
        try:
            yield
            ok = True
        finally:
            session.sending = False
            if attempt and not ok:
                self.failed.append(session)
            session.after(statement, attempt, ok=ok)

    def take_turn(self, session: Session) -> None:
        """Jobs that share a connection would share its transaction, and one's rollback would undo the other."""
        if not self._must_wait(session):
            return
        if loops.running_loop() and self._thread_of.get(session.holder) == threading.get_ident():
            return  # the holder is a task of the loop that this call blocks
        self.scheduler.wait(lambda: self._is_free(session), _SHARED_WAIT_S, _SHARED, sleeping=True)

    def _must_wait(self, session: Session) -> bool:
        if local.actor is None or self._is_free(session) or self.scheduler.aborting or not self.points.in_job():
            return False
        if session.wrapped_by:
            self.refuse(
                "two jobs overlap while one has a transaction open, and the transaction that wraps this test gives "
                f"them one connection between them. {session.wrapped_by}"
            )
        note_wait_for_connection()
        return True

    def _is_free(self, session: Session) -> bool:
        holder = session.holder or (session.user if session.advisory or session.sending else None)
        return holder is lane.get() or not getattr(holder, "running", False)

    # Rounds.

    def begin_round(self) -> None:
        self.failed.clear()
        for session in self._sessions.values():
            session.begin_round()
        for library in self.libraries:
            if hasattr(library, "PART"):
                self.part(library.PART)
        self._tell("begin_round")

    def attempt_failed(self, attempt: object) -> None:
        """A traceback can keep a failed attempt's own connection, and its locks, until the collector runs."""
        for session in self.sessions():
            if session.made_in is attempt and session.owner in (attempt, None):
                session.drop_leaked()
        self._tell("attempt_failed")

    def end_round(self, *, crashed: bool) -> None:
        self._tell("stop")
        for session in self.sessions():
            if crashed:
                session.crash()
            session.end_round()
        self._tell("end_round")
        refusal, self._refusal = self._refusal, None
        if refusal:
            raise HarnessError(refusal)

    def restart(self) -> None:
        for session in self.sessions():
            session.drop_leaked()
            session.unlock()
            session.leftovers.put_back()

    def close(self, *, is_repeated: bool) -> None:
        """What a job left open would block the fixtures' teardown, or the next run."""
        self._tell("stop")
        for session in self.sessions():
            if session.rollback_owed and session.in_transaction:
                session.run("ROLLBACK")
            session.drop_leaked()
            session.unlock()
            if is_repeated:
                session.leftovers.put_back(ends_run=True)
        self._tell("end_round")
        self._tell("close")

    # Forks.

    def before_fork(self) -> None:
        self._tell("before_fork")
        try:
            for session in self.sessions():
                session.before_fork(self._is_joined)
        except HarnessError:
            self.end_round(crashed=False)
            raise

    def _is_joined(self, connection: Any) -> bool:
        orms = dict.fromkeys(each for each in self.libraries if hasattr(each, "has_sessions_bound_to"))
        return any(orm.has_sessions_bound_to(connection) for orm in orms)

    def after_fork(self) -> None:
        self.in_child = True
        for session in self._sessions.values():
            session.inherited, session.touched = True, False
        self._tell("after_fork")

    def at_death(self) -> _Kept:
        self._tell("stop")
        touched = [(address, each) for address, each in self._sessions.items() if each.touched]
        for _, session in touched:
            if session.is_open:
                session.crash()
        kept = [(address, type(each), each.keepsake()) for address, each in touched if each.inherited]
        return _Kept(self._refusal, kept, [step for steps in self._tell("at_death") for step in steps])

    def restore(self, kept: _Kept) -> None:
        for address, kind, keepsake in kept.sessions:
            # The child was a copy of this process, so its object is at the same address here.
            self.session(ctypes.cast(address, ctypes.py_object).value, kind).revive(keepsake)
        for step in kept.after:
            step()
        if kept.refusal:
            self.end_round(crashed=True)
            raise HarnessError(kept.refusal)


def _wake(session: Session, nap: Nap) -> None:
    if nap.error:
        if session.in_transaction:
            session.fail_write()
        raise nap.error
