"""Waiting for PostgreSQL without guessing.

A job keeps the baton while the server works on its statement. It gives it up only when the server itself says, through
`pg_blocking_pids`, that the statement waits for another session of this world. Before anything else is sent, every
statement that has been let through runs until it is answered or blocked again. So the server never has two things to do
at once, and its speed cannot change a run.
"""

import math
import select
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres import Line, PostgresSession
from indoubt.adapters.sql.postgres_timers import Timeout
from indoubt.adapters.sql.statements import Rows
from indoubt.adapters.sql.waiting import keeping_baton, wait_async
from indoubt.runtime import real
from indoubt.runtime.scheduler import Stuck, local

READ, WRITE = 1, 2
Steps = Generator[int, int, Any]  # yields what it needs of the socket, and is sent what is ready
_LOCK = "a PostgreSQL lock"
_DEADLOCK = "40P01"
_FIRST_LOOK_MS, _LATER_LOOKS_MS = 3, 1
_WAITS_S = [60.0 * 2**n for n in range(11)]  # a day and a half in all


class Exchange:
    """One statement's conversation with the server. Whichever job has the baton may move it on."""

    def __init__(self, session: PostgresSession, steps: Steps) -> None:
        self.session, self._steps = session, steps
        self.done = False
        self.blockers: list[PostgresSession] = []
        self.error: BaseException | None = None
        self._result: Any = None
        self._needs = 0
        self._step(None)

    def _step(self, ready: Any) -> None:
        try:
            self._needs = self._steps.send(ready)
        except StopIteration as stop:
            self.done, self._result = True, stop.value
        except Exception as error:
            self.done, self.error = True, error

    def move(self, patience_ms: int) -> bool:
        poll = select.poll()
        poll.register(
            self.session.socket, (self._needs & READ and select.POLLIN) | (self._needs & WRITE and select.POLLOUT)
        )
        for _, events in poll.poll(patience_ms):
            self._step((READ if events & ~select.POLLOUT else 0) | (WRITE if events & select.POLLOUT else 0))
            return True
        return False

    def result(self) -> Any:
        error, self.error = self.error, None
        try:
            if error:
                raise error
            return self._result
        finally:
            del error  # a cycle through the traceback would keep the caller's connection alive


class Locks:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._scheduler = hub, hub.scheduler
        self._waiting: list[Exchange] = []  # oldest first
        self._holding: set[PostgresSession] = set()
        self._lines: dict[str, Line] = {}

    def wait(self, session: PostgresSession, steps: Steps) -> Any:
        exchange = self._begin(session, steps)
        try:
            for wait_s in self._waits(exchange):
                self._scheduler.wait(lambda: self._is_over(exchange), wait_s, _LOCK, sleeping=True)
        finally:
            self._end(exchange)
        return exchange.result()

    async def wait_async(self, session: PostgresSession, steps: Steps) -> Any:
        exchange = self._begin(session, steps)
        try:
            for wait_s in self._waits(exchange):
                await wait_async(self._scheduler, lambda: self._is_over(exchange), wait_s, _LOCK)
        finally:
            self._end(exchange)
        return exchange.result()

    def _begin(self, session: PostgresSession, steps: Steps) -> Exchange:
        self.settle()
        session.was_in_transaction = session.in_transaction
        exchange = Exchange(session, steps)
        self._waiting.append(exchange)
        return exchange

    def _end(self, exchange: Exchange) -> None:
        if not exchange.done:
            self._cancel([exchange])
        with suppress(ValueError):
            self._waiting.remove(exchange)
        session = exchange.session
        if session.is_open:
            if session.in_transaction and not session.was_in_transaction:
                session.owner = self._hub.attempt()  # also for what is no point, such as COPY
            session.was_in_transaction = session.in_transaction
            session.idle_limit.put_off()
        self._holding.add(session)

    def _waits(self, exchange: Exchange) -> Iterator[float]:
        """The virtual waits that a statement needs. It is answered after the last."""
        timeout = exchange.session.timeout
        left_s = timeout.seconds if timeout else math.inf
        while self._scheduler.in_round and not self._is_over(exchange):
            if (wait_s := min((each.idle_left_s for each in exchange.blockers), default=math.inf)) >= left_s:
                break
            yield wait_s  # until the server would end a blocker's idle transaction
            left_s -= wait_s
        if timeout:
            yield from self._waits_until(timeout._replace(seconds=left_s), exchange)
        else:
            yield from self._endless_waits(exchange)

    def _waits_until(self, timeout: Timeout, exchange: Exchange) -> Iterator[float]:
        if not self._is_over(exchange):
            yield timeout.seconds
        if not self._is_over(exchange):
            self._time_out(timeout, exchange)

    def _time_out(self, timeout: Timeout, exchange: Exchange) -> None:
        self._cancel([exchange])
        exchange.error = exchange.session.in_place_of(exchange.error, timeout.sqlstate, timeout.message)

    def _endless_waits(self, exchange: Exchange) -> Iterator[float]:
        for wait_s in _WAITS_S:
            if self._is_over(exchange):
                return
            if not self._scheduler.in_round:
                self._clear_way(exchange)
                break
            yield wait_s
            if not any(getattr(each.user, "running", False) for each in exchange.blockers):
                break
        if self._is_over(exchange):
            return
        if exchange.session.may_time_out:
            self._advance(exchange, yields=False)
        else:
            self._give_up(exchange)

    def _clear_way(self, exchange: Exchange) -> None:
        """What jobs left open gives way to the test, which may be emptying its tables."""
        while not self._is_over(exchange) and (left := [each for each in exchange.blockers if each.owner]):
            for session in left:
                session.drop_leaked()
                session.owner = None

    def _give_up(self, exchange: Exchange) -> None:
        what = self._describe(exchange.session, exchange.session.pid)
        if not any(each.owner or each.holder or each.used_advisory for each in exchange.blockers):
            self._hub.refuse(
                f"{what} waits for {_LOCK} that the test itself holds on another connection. Commit what the test "
                "arranges before it runs a job."
            )
        reason = f"deadlock: {what} waits for {_LOCK} that a job holds and never releases"
        if not self._scheduler.in_round:
            self._hub.refuse(reason)
        self._scheduler.abort(stuck := Stuck(reason))
        raise stuck

    def _is_over(self, exchange: Exchange) -> bool:
        if not exchange.done:
            self.settle()
        return exchange.done

    def settle(self) -> None:
        """Returns when each statement is answered, or blocked for good."""
        with keeping_baton():
            for session in self._holding:
                session.end_if_idle_too_long()
            while True:
                self._see_off_closed()
                open_ = [each for each in self._waiting if not each.done]
                if any([self._advance(each) for each in open_]):  # noqa: C419 (all of them must move)
                    continue
                if not self._break_deadlock(open_):
                    return

    def _advance(self, exchange: Exchange, *, yields: bool = True) -> bool:
        """Whether anything changed."""
        before, session = exchange.blockers, exchange.session
        patience_ms, since = 0 if before else _FIRST_LOOK_MS, real.monotonic()
        while not exchange.done:
            if exchange.move(patience_ms):
                continue
            waited_s = real.monotonic() - since
            patience_ms = _LATER_LOOKS_MS if waited_s < 0.05 else 20
            if self._scheduler.aborting and waited_s > 1:
                raise self._scheduler.aborting
            pids = [int(pid) for (pid,) in self.ask(session, f"SELECT unnest(pg_blocking_pids({session.pid}))")]
            exchange.blockers = self._ours(pids)
            if exchange.blockers and yields:
                return exchange.blockers != before
            if pids and session.timeout and waited_s > min(session.timeout.seconds, self._scheduler.stuck_after_s / 2):
                self._time_out(session.timeout, exchange)  # behind a stranger, who keeps real time
            elif pids and waited_s > self._scheduler.stuck_after_s / 2:
                self._hub.refuse(
                    f"{self._describe(session, session.pid)} waits for {_LOCK} that is held outside the jobs, by a "
                    f"connection whose last statement was {self._describe(session, pids[0])}. Commit what the test "
                    "arranges before it runs a job."
                )
        return True

    def _ours(self, pids: list[int]) -> list[PostgresSession]:
        if not pids:
            return []
        known = [each for each in self._hub.sessions() if isinstance(each, PostgresSession) and each.pid in pids]
        self._hub.collect_after(known)
        return [each for each in known if each.scheduled and each.is_open]

    def _break_deadlock(self, blocked: list[Exchange]) -> bool:
        """Aborts the oldest waiter of a cycle. The server would too, a second later and as its timers fall."""
        blockers = {each.session: each.blockers for each in blocked}
        for exchange in blocked:
            reached = list(exchange.blockers)
            for session in reached:
                reached.extend(each for each in blockers.get(session, ()) if each not in reached)
            if exchange.session in reached:
                cycle = [each.session for each in blocked if each.session in reached]
                statements = " and ".join(self._describe(each, each.pid) for each in cycle)
                self._cancel([exchange])
                message = f"deadlock detected: {statements} wait for each other's locks"
                exchange.error = exchange.session.in_place_of(exchange.error, _DEADLOCK, message)
                return True
        return False

    def _cancel(self, exchanges: list[Exchange]) -> None:
        with keeping_baton():
            for exchange in reversed(exchanges):  # the newest first, or it would take over an older one's place
                session, until = exchange.session, real.monotonic() + 5
                while session.is_open and not exchange.done and real.monotonic() < until:
                    self.ask(session, f"SELECT pg_cancel_backend({session.pid})")
                    while not exchange.done and exchange.move(200):
                        pass
                exchange.done = True

    def _see_off_closed(self) -> None:
        """The server releases a closed connection's locks in its own time."""
        for session in list(self._holding):
            if not session.is_open:
                self._holding.discard(session)
                if not session.inherited and (session.was_in_transaction or session.used_advisory):
                    self._await_unlocked(session)

    def _await_unlocked(self, session: PostgresSession) -> None:
        until = real.monotonic() + 2
        while self.ask(session, f"SELECT 1 FROM pg_locks WHERE pid = {session.pid}") and real.monotonic() < until:
            real.sleep(0.0005)

    def _describe(self, session: PostgresSession, pid: int) -> str:
        rows = self.ask(session, f"SELECT query FROM pg_stat_activity WHERE pid = {pid}")
        return f"`{' '.join(rows[0][0].split())[:200]}`" if rows else "a statement"

    def ask(self, session: PostgresSession, sql: str) -> Rows:
        if session.conninfo not in self._lines:
            self._lines[session.conninfo] = session.open_line()
        return self._lines[session.conninfo].ask(sql)

    # The hub's events.

    def stop(self) -> None:
        self._cancel([each for each in self._waiting if not each.done])
        for session in self._holding:
            if session.is_open and self._hub.in_child and session.touched and session.is_mid_exchange:
                self.ask(session, f"SELECT pg_terminate_backend({session.pid})")
                self._await_unlocked(session)
                session.lost = True
        self._see_off_closed()

    def before_fork(self) -> None:
        self._see_off_closed()

    def after_fork(self) -> None:
        self._parents_lines, self._lines = self._lines, {}

    def close(self) -> None:
        while self._lines:
            self._lines.popitem()[1].close()


def scheduled(session: PostgresSession) -> bool:
    session.scheduled = local.actor is not None
    return session.scheduled
