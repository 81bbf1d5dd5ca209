"""psycopg 3, sync and async."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import psycopg
from psycopg import pq, waiting
from psycopg.sql import Composable

from indoubt.adapters.sql import hosts, postgres_notifications
from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres import PostgresSession, conninfo_of
from indoubt.adapters.sql.postgres_clock import WorldsTime
from indoubt.adapters.sql.postgres_leftovers import with_parameters
from indoubt.adapters.sql.postgres_locks import Locks, scheduled
from indoubt.adapters.sql.postgres_notifications import NOTIFICATION
from indoubt.adapters.sql.statements import BEGIN, COMMIT, ROLLBACK, Rows, Statement, parse
from indoubt.adapters.sql.waiting import keeping_baton, wait_async
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, SetMethod
from indoubt.runtime.scheduler import local

_SAVEPOINT = Statement("savepoint")
_RELEASE = Statement("release")
_notifies = pq.PGconn.notifies


def _rows(pgconn: Any, sql: str) -> Rows | None:
    try:
        with keeping_baton():
            result = pgconn.exec_(sql.encode())
    except psycopg.Error:
        return None
    if result.status not in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
        return None
    return [
        [(result.get_value(row, column) or b"").decode(errors="replace") for column in range(result.nfields)]
        for row in range(result.ntuples)
    ]


class _Line:
    def __init__(self, conninfo: str) -> None:
        self._pgconn = pq.PGconn.connect(conninfo.encode(errors="surrogateescape"))

    def ask(self, sql: str) -> Rows:
        return _rows(self._pgconn, sql) or []

    def close(self) -> None:
        self._pgconn.finish()


class PsycopgSession(PostgresSession):
    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.unheard: list[Any] = []  # notifications that we took off the socket, and the driver has yet to see
        self.is_driver_waiting = False
        if self.is_open:
            self._identify()

    def _identify(self) -> None:
        pgconn = self.connection().pgconn
        self.pid, self.socket = pgconn.backend_pid, pgconn.socket
        options = {each.keyword.decode(): each.val.decode(errors="surrogateescape") for each in pgconn.info if each.val}
        self.conninfo, self.may_time_out = conninfo_of(options), "_timeout" in options.get("options", "")

    def open_line(self) -> _Line:
        return _Line(self.conninfo)

    @property
    def is_open(self) -> bool:
        return (connection := self.connection()) is not None and not connection.closed

    @property
    def status(self) -> int:
        return int(self.connection().pgconn.transaction_status)

    @property
    def is_mid_exchange(self) -> bool:
        return super().is_mid_exchange or bool(self.connection().pgconn.pipeline_status)

    @property
    def autocommit(self) -> bool:
        return bool(self.connection().autocommit)

    @property
    def encrypted(self) -> bool:
        return bool(self.connection().pgconn.ssl_in_use)

    def run(self, sql: str) -> Rows | None:
        if self.is_mid_exchange:
            return None
        if sql.startswith("ROLLBACK"):
            self.connection()._prepared.clear()
        return _rows(self.connection().pgconn, sql)

    @property
    def may_listen(self) -> bool:
        return self.is_open and not (self.is_driver_waiting or self.is_mid_exchange)

    def hear(self) -> bool:
        self.run("")  # the answer comes after all that has been announced so far, however slow the server is
        self.unheard.extend(iter(partial(_notifies, self.connection().pgconn), None))
        return bool(self.unheard) or not self.is_open

    def hand_over(self) -> list[Any]:
        heard, self.unheard = self.unheard, []
        for each in heard:
            if handler := self.connection().pgconn.notify_handler:
                handler(each)
        return heard

    @contextmanager
    def driver_waiting(self) -> Iterator[None]:
        self.is_driver_waiting = True
        try:
            yield
        finally:
            self.is_driver_waiting = False

    def error(self, sqlstate: str, message: str) -> Exception:
        return psycopg.errors.lookup(sqlstate)(message)

    def in_place_of(self, error: BaseException | None, sqlstate: str, message: str) -> BaseException | None:
        return self.error(sqlstate, message) if isinstance(error, psycopg.errors.QueryCanceled) else error

    def resume(self, *, reconnect: bool) -> None:
        connection = self.connection()
        # The child prepared statements under the names that the parent will choose next.
        ask = "SELECT name FROM pg_prepared_statements WHERE left(name, 5) = '_pg3_'"
        for (name,) in [] if reconnect else self.run(ask) or []:
            self.run(f"DEALLOCATE {name}")
        if reconnect or connection.closed:
            connection.pgconn.reset()
            connection.pgconn.nonblocking = 1
            self._identify()
        connection._prepared.clear()
        connection._prepared._to_flush.clear()


def session_of(hub: Hub, connection: Any) -> PsycopgSession | None:
    is_ours = isinstance(connection, psycopg.Connection | psycopg.AsyncConnection)
    return hub.session(connection, PsycopgSession) if is_ours else None


def _made(hub: Hub, original: Any, connection: Any, *args: Any, **kwargs: Any) -> None:
    original(connection, *args, **kwargs)
    hub.session(connection, PsycopgSession, new=True)


def _close(hub: Hub, original: Any, connection: Any) -> Any:
    returns_to_pool = getattr(getattr(connection, "_pool", None), "close_returns", False)
    if hub.in_child and not (connection.closed or returns_to_pool):
        session = hub.session(connection, PsycopgSession)
        if session.inherited:
            session.detach()
    return original(connection)


def _is_ours(session: PsycopgSession, steps: Any, options: dict[str, Any]) -> bool:
    """A wait for notifications is for no statement."""
    listens = _is_listening(steps) or options.get("timeout") is not None
    return scheduled(session) and session.is_open and not listens


def _wait(hub: Hub, original: Any, connection: Any, steps: Any, *args: Any, **options: Any) -> Any:
    session = hub.session(connection, PsycopgSession)
    is_ours = _is_ours(session, steps, options)
    if _is_listening(steps) and session.scheduled and session.is_open:
        timeout_s = _take_timeout(options)
        hub.scheduler.wait(session.hear, timeout_s, NOTIFICATION, on_socket=timeout_s is None)
    if (heard := session.hand_over()) and _is_listening(steps):
        return heard
    with session.driver_waiting():
        return hub.part(Locks).wait(session, steps) if is_ours else original(connection, steps, *args, **options)


async def _wait_async(hub: Hub, original: Any, connection: Any, steps: Any, *args: Any, **options: Any) -> Any:
    session = hub.session(connection, PsycopgSession)
    is_ours = _is_ours(session, steps, options)
    is_timed = _is_listening(steps) and options.get("timeout", options.get("interval")) is not None
    if is_timed and session.scheduled and session.is_open and hub.scheduler.in_round:
        await wait_async(hub.scheduler, session.hear, _take_timeout(options), NOTIFICATION)
    if (heard := session.hand_over()) and _is_listening(steps):
        return heard
    with session.driver_waiting():
        if is_ours:
            return await hub.part(Locks).wait_async(session, steps)
        return await original(connection, steps, *args, **options)


def _is_listening(steps: Any) -> bool:
    return getattr(steps, "__name__", "") == "notifies"


def _take_timeout(options: dict[str, Any]) -> float | None:
    """For a wait in the scheduler. The driver's is in C, and its deadline on a clock that would stand still."""
    limit = "timeout" if "timeout" in options else "interval"  # older versions have only the second
    timeout_s: float | None = options.get(limit)
    options[limit] = 0
    return timeout_s


def _next_notification(pgconn: Any) -> Any:
    """For code that reads libpq's connection itself."""
    for each in Hub.current.sessions() if Hub.current and local.actor else ():
        if isinstance(each, PsycopgSession) and each.unheard and each.connection().pgconn is pgconn:
            return each.unheard.pop(0)
    return _notifies(pgconn)


def _connecting(blocking: Callable[..., Any]) -> Callable[..., Any]:
    """An event loop that waited for the socket would let the server's speed decide what runs next."""

    async def connect(hub: Hub, original: Any, *args: Any, **kwargs: Any) -> Any:
        if local.actor is None:
            return await original(*args, **kwargs)
        with keeping_baton():
            return blocking(*args, **kwargs)

    return connect


def _connect(hub: Hub, original: Any, *args: Any, **kwargs: Any) -> Any:
    with keeping_baton():
        return original(*args, **kwargs)


def _check_hosts(hub: Hub, original: Any, params: dict[str, Any]) -> Any:
    hosts.check_libpq(hub, "psycopg", params)
    return original(params)


def _text_of(query: Any, cursor: Any) -> Any:
    """A template stays as it is."""
    sql = query.as_string(cursor) if isinstance(query, Composable) else query
    return sql.decode(errors="surrogateescape") if isinstance(sql, bytes) else sql


def _sending(
    hub: Hub, original: Any, cursor: Any, query: Any, *args: Any, **kwargs: Any
) -> tuple[PsycopgSession, Statement, Callable[[], Any]]:
    session = hub.session(cursor.connection, PsycopgSession)
    sql = _text_of(query, cursor)
    is_template = not isinstance(sql, str)
    statement = parse("?".join(getattr(query, "strings", ())) if is_template else sql)
    statement = with_parameters(statement, args, kwargs)
    has_params = any(each is not None for each in (*args[:1], kwargs.get("params"), kwargs.get("params_seq")))

    def act() -> Any:
        timed = (
            sql if is_template else hub.part(WorldsTime).written_into(sql, statement, session, has_params=has_params)
        )
        if isinstance(query, bytes):
            return original(cursor, timed.encode(errors="surrogateescape"), *args, **kwargs)
        return original(cursor, query if timed is sql else timed, *args, **kwargs)

    return session, statement, act


def _copy(hub: Hub, original: Any, cursor: Any, statement: Any, *args: Any, **kwargs: Any) -> Any:
    session, sql = hub.session(cursor.connection, PsycopgSession), _text_of(statement, cursor)
    if session.is_open and isinstance(sql, str):
        hub.part(WorldsTime).note_copy(sql, session)
    return original(cursor, statement, *args, **kwargs)


def _execute(hub: Hub, *args: Any, **kwargs: Any) -> Any:
    return hub.execute(*_sending(hub, *args, **kwargs))


async def _aexecute(hub: Hub, *args: Any, **kwargs: Any) -> Any:
    await asyncio.sleep(0)  # other tasks run during a real round trip
    return await hub.aexecute(*_sending(hub, *args, **kwargs))


def _sender(hub: Hub, connection: Any) -> Callable[..., Any]:
    return hub.aexecute if isinstance(connection, psycopg.AsyncConnection) else hub.execute


def _ending(statement: Statement) -> Callable[..., Any]:
    def end(hub: Hub, original: Any, connection: Any) -> Any:
        session = hub.session(connection, PsycopgSession)
        return _sender(hub, connection)(session, statement, lambda: original(connection))

    return end


def _enter(hub: Hub, original: Any, block: Any) -> Any:
    session = hub.session(block.connection, PsycopgSession)
    nested = session.is_open and session.in_transaction
    # Only the test's transaction makes this block a savepoint. In production it is the job's whole transaction.
    block._indoubt_stands_in = nested and session.owner is None and not session.marked and hub.points.in_job()
    session.blocks += block._indoubt_stands_in
    statement = BEGIN if block._indoubt_stands_in or not nested else _SAVEPOINT
    return _sender(hub, block.connection)(session, statement, lambda: original(block))


def _leaving(block: Any, error: BaseException | None) -> tuple[Statement, bool]:
    """The block's last statement, and whether the block stands in for a transaction."""
    stands_in = getattr(block, "_indoubt_stands_in", False)
    if not (stands_in or block._outer_transaction):
        return _RELEASE, False
    return _RELEASE if error or block.force_rollback else COMMIT, stands_in


def _exit(hub: Hub, original: Any, block: Any, *raised: Any) -> Any:
    session, (statement, stands_in) = hub.session(block.connection, PsycopgSession), _leaving(block, raised[1])
    left: list[bool] = []

    def leave() -> Any:
        left.append(True)
        swallowed = original(block, *raised)
        if stands_in:
            session.keep()
        return swallowed

    try:
        return hub.execute(session, statement, leave)
    except BaseException as error:
        if not left:
            original(block, type(error), error, None)
        raise
    finally:
        session.blocks = max(0, session.blocks - stands_in)


async def _aexit(hub: Hub, original: Any, block: Any, *raised: Any) -> Any:
    session, (statement, stands_in) = hub.session(block.connection, PsycopgSession), _leaving(block, raised[1])
    left: list[bool] = []

    async def leave() -> Any:
        left.append(True)
        swallowed = await original(block, *raised)
        if stands_in:
            session.keep()
        return swallowed

    try:
        return await hub.aexecute(session, statement, leave)
    except BaseException as error:
        if not left:
            await original(block, type(error), error, None)
        raise
    finally:
        session.blocks = max(0, session.blocks - stands_in)


def patches(library: Any) -> list[Patch]:
    require(library, "BaseConnection._prepared", "_preparing.PrepareManager._to_flush")
    require(library, "Transaction._outer_transaction")
    found: list[Patch] = [
        *postgres_notifications.in_system_calls(),
        postgres_notifications.in_selectors(),
        SetMethod(pq.PGconn, notifies=_next_notification),
        hook(psycopg.BaseConnection, "__init__", _made),
        hook(library.connection, "conninfo_attempts", _check_hosts),
        hook(library.connection_async, "conninfo_attempts_async", _check_hosts),
        hook(psycopg.Connection, "wait", _wait),
        hook(psycopg.AsyncConnection, "wait", _wait_async),
        hook(psycopg.Transaction, "__enter__", _enter),
        hook(psycopg.Transaction, "__exit__", _exit),
        hook(psycopg.AsyncTransaction, "__aenter__", _enter),
        hook(psycopg.AsyncTransaction, "__aexit__", _aexit),
    ]
    for connection in (psycopg.Connection, psycopg.AsyncConnection):
        found += [hook(connection, "commit", _ending(COMMIT)), hook(connection, "rollback", _ending(ROLLBACK))]
        found.append(hook(connection, "close", _close))
    found += [hook(psycopg.Cursor, name, _execute) for name in ("execute", "executemany")]
    found += [hook(psycopg.AsyncCursor, name, _aexecute) for name in ("execute", "executemany")]
    found += [hook(cursor, "copy", _copy) for cursor in (psycopg.Cursor, psycopg.AsyncCursor)]
    found += [hook(psycopg.ServerCursor, "execute", _execute), hook(psycopg.AsyncServerCursor, "execute", _aexecute)]
    for name in ("wait_conn", "wait_connect"):  # the second is newer
        if hasattr(waiting, f"{name}_async"):
            found += [
                hook(waiting, f"{name}_async", _connecting(getattr(waiting, name))),
                hook(waiting, name, _connect),
            ]
    return found
