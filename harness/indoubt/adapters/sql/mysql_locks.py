"""Waiting for MariaDB's and MySQL's locks in the scheduler.

The server will not say promptly who blocks whom. But a statement that does not get its lock is undone alone, and its
transaction goes on. So the server is told not to wait, and the statement is sent again after each one that another
session sends. The server never has two things to do at once, and its speed cannot change a run.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.mysql import MysqlSession, Timeouts
from indoubt.adapters.sql.mysql_resending import TIMED_OUT
from indoubt.adapters.sql.statements import Statement
from indoubt.runtime import real
from indoubt.runtime.scheduler import Stuck

_LOCK = "a MySQL lock"
_DEADLOCK = 1213
_GET_LOCK = re.compile(r"\bget_lock\s*\((?P<name>.+?),\s*(?P<seconds>-?[\d.]+(e0)?)\s*\)", re.IGNORECASE | re.DOTALL)
_FOR_EVER_S = 36 * 3600.0


@dataclass
class _Waiter:
    statement: Statement
    tried: int  # the count of changes when it last failed
    is_victim: bool = False


class Locks:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._scheduler = hub, hub.scheduler
        self._waiters: dict[MysqlSession, _Waiter] = {}  # oldest first
        self._changes = 0
        self._parents: list[Any] = []
        self._server_ids: dict[MysqlSession, int] = {}  # of those that have sent a statement

    def _sessions(self) -> Iterator[MysqlSession]:
        return (each for each in self._hub.sessions() if isinstance(each, MysqlSession))

    def _holders(self, waiter: MysqlSession) -> list[MysqlSession]:
        """Those that might have the lock."""
        self._hub.collect_after(each for each in self._sessions() if each is not waiter and each.may_hold_locks)
        return [each for each in self._sessions() if each is not waiter and each.may_hold_locks]

    def may_be_held(self, waiter: MysqlSession) -> bool:
        return any(each is not waiter and each.may_hold_locks for each in self._sessions())

    def see_off_dropped(self, asker: MysqlSession) -> None:
        """The server releases the locks of a connection that was freed, and never closed, in its own time."""
        for session in self._server_ids.keys() - set(self._sessions()):
            server_id, until = self._server_ids.pop(session), real.monotonic() + 2
            if session.has_taken_locks:
                is_there = f"SELECT 1 FROM information_schema.processlist WHERE id = {server_id}"
                while asker.ask(is_there) and real.monotonic() < until:
                    real.sleep(0.0005)
                self.changed()

    def send(self, session: MysqlSession, statement: Statement, act: Callable[[], None]) -> None:
        refusals: list[Exception] = []
        self._server_ids[session] = session.connection().thread_id()

        def attempt() -> bool:
            try:
                act()
            except session.driver_error as error:
                if error.args[:1] != (TIMED_OUT,) or statement.nowait:
                    raise
                refusals[:] = [error.with_traceback(None)]
                return False
            return True

        try:
            if not attempt():
                timeouts = session.timeouts or Timeouts(0, 0)
                wait_s = timeouts.rows_s if statement.is_point else _FOR_EVER_S
                limit_s = session.time_limit_s(statement)
                if not self._wait(session, statement, attempt, min(wait_s, limit_s)):
                    raise session.interrupted() if limit_s < wait_s else refusals.pop()
        finally:
            self._changes += 1

    def await_name(self, session: MysqlSession, statement: Statement, sql: str) -> str:
        """GET_LOCK has a timeout of its own, which passes here. Returns the text to send then."""
        if not (asked := _GET_LOCK.search(sql)):
            return sql

        def is_free() -> bool:
            return session.ask(f"SELECT IS_USED_LOCK({asked['name']}) <> CONNECTION_ID()") != [["1"]]

        seconds = float(asked["seconds"])
        if not seconds or is_free():
            return sql
        wait_s, limit_s = _FOR_EVER_S if seconds < 0 else seconds, session.time_limit_s(statement)
        if self._wait(session, statement, is_free, min(wait_s, limit_s)):
            return sql
        at_once = "NULL" if limit_s < wait_s else "0"  # which is also what it then returns
        return f"{sql[: asked.start('seconds')]}{at_once}{sql[asked.end('seconds') :]}"

    def _wait(self, session: MysqlSession, statement: Statement, attempt: Callable[[], bool], timeout_s: float) -> bool:
        if not self._scheduler.in_round:
            self._clear_way(session)
        if not (self._scheduler.in_round and self._holders(session)):
            return self._wait_for_stranger(statement, attempt, timeout_s)
        waiter = self._waiters[session] = _Waiter(statement, self._changes)

        def is_over() -> bool:
            self.see_off_dropped(session)
            if waiter.tried != self._changes:
                if attempt():
                    return True
                waiter.tried = self._changes
            waiter.is_victim = self._closes_cycle(session)
            return waiter.is_victim

        try:
            in_time = self._scheduler.wait(is_over, timeout_s, _LOCK, sleeping=True)
            if waiter.is_victim:
                raise self._as_victim(session)
        finally:
            del self._waiters[session]
        if in_time or attempt():
            return True
        self._give_up(session, statement, timeout_s)
        return False

    def _closes_cycle(self, session: MysqlSession) -> bool:
        """If all who could hold a lock are waiting, they wait for each other."""
        holders = [each for each in self._sessions() if each.may_hold_locks and each.user is not None]
        waiters = [self._waiters.get(each) for each in holders]
        return session in holders and len(holders) > 1 and all(each and each.tried == self._changes for each in waiters)

    def _as_victim(self, session: MysqlSession) -> Exception:
        statements = " and ".join(f"`{each.statement.detail}`" for each in self._waiters.values())
        session.lose_transaction()
        message = (
            f"Deadlock found when trying to get lock; try restarting transaction: {statements} wait for each other"
        )
        return session.operational_error(_DEADLOCK, message)

    def _give_up(self, session: MysqlSession, statement: Statement, timeout_s: float) -> None:
        """A timeout is the job's to handle, unless the test caused it or it stood for no timeout at all."""
        holders = self._holders(session)
        if holders and not any(each.user for each in holders):
            self._hub.refuse(
                f"`{statement.detail}` waits for {_LOCK} that the test itself holds on another connection. Commit what "
                "the test arranges before it runs a job."
            )
        if timeout_s == _FOR_EVER_S:
            stuck = Stuck(f"deadlock: `{statement.detail}` waits for {_LOCK} that a job holds and never releases")
            self._scheduler.abort(stuck)
            raise stuck

    def _clear_way(self, session: MysqlSession) -> None:
        """What jobs left open gives way to the test, which may be emptying its tables."""
        for other in self._holders(session):
            if other.user is not None:
                other.drop_leaked()
                other.unlock()

    def _wait_for_stranger(self, statement: Statement, attempt: Callable[[], bool], timeout_s: float) -> bool:
        """The lock is another process's, or that of a dropped connection which the server has yet to see off."""
        most_s = self._scheduler.stuck_after_s / 2
        until = real.monotonic() + min(timeout_s, most_s)
        while not attempt():
            if real.monotonic() < until:
                real.sleep(0.002)
            elif timeout_s < most_s:
                return False
            else:
                self._hub.refuse(
                    f"`{statement.detail}` waits for {_LOCK} that is held outside the jobs. Commit what the test "
                    "arranges before it runs a job."
                )
        return True

    def changed(self) -> None:
        self._changes += 1

    # The hub's events.

    def attempt_failed(self) -> None:
        self.changed()

    def before_fork(self) -> None:
        # Freed in a child, a connection would say goodbye on the parent's socket. The fork frees other threads' own.
        self._parents = [each.connection() for each in self._sessions()]

    def end_round(self) -> None:
        self._parents = []

    def close(self) -> None:
        for session in self._sessions():
            session.forget_results()
            session.leave_world()
