"""asyncpg. Its public methods are the points, and its protocol's methods are where it waits."""

import asyncio
import gc
import sys
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

import asyncpg

from indoubt.adapters.sql import hosts, postgres_notifications
from indoubt.adapters.sql.asyncpg_session import AsyncpgSession
from indoubt.adapters.sql.asyncpg_wire import Work, alone, unhooked
from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.housekeeping import is_housekeeping
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres_clock import WorldsTime
from indoubt.adapters.sql.postgres_leftovers import with_parameters
from indoubt.adapters.sql.postgres_locks import READ, Locks, scheduled
from indoubt.adapters.sql.statements import BEGIN, COMMIT, ROLLBACK, Statement, parse
from indoubt.core import blind_spots
from indoubt.core.private_names import require
from indoubt.runtime import loops, stacks
from indoubt.runtime.patching import Patch
from indoubt.runtime.scheduler import local

_SENDS = ("executemany", "fetch", "fetchval", "fetchrow", "fetchmany")
_WAITS = ("query", "prepare", "bind_execute", "bind_execute_many", "bind", "execute", "close_portal")
_WAITS_IN_LOOP = ("copy_out", "close")
_OWN_TEXTS = {"COMMIT;": COMMIT, "ROLLBACK;": ROLLBACK}


class Readers:
    """Keeps event loops from watching the connections. A world would wait for a watched socket in real time."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._paused: set[AsyncpgSession] = set()
        self._paused_for_fork: list[AsyncpgSession] = []
        self.has_stopped = False  # the round is over

    def pause(self, session: AsyncpgSession) -> None:
        self._paused.add(session)
        session.wire.transport.pause_reading()

    def resume(self, session: AsyncpgSession) -> None:
        if session in self._paused and (connection := session.connection()) and not connection._loop.is_closed():
            session.wire.transport.resume_reading()

    def begin_round(self) -> None:
        self.has_stopped = False
        for session in self._sessions_on([loops.running_loop(), loops.own_loop()]):
            if not session.connection()._listeners:
                self.pause(session)

    def watch_listeners(self, loop: Any) -> None:
        for session in self._sessions_on([loop]):
            if session.connection()._listeners:
                self.pause(session)
                self.resume(session)

    def before_fork(self) -> None:
        """Another thread's loop, such as a TestClient's, runs on in the parent and would take the child's answers."""
        running = map(stacks.loop_at, stacks.current_frames().values())
        others = self._sessions_on(loop for loop in running if loop is not loops.running_loop())
        self._paused_for_fork = [session for session in others if session.wire.transport.is_reading()]
        for session in self._paused_for_fork:
            self.pause(session)

    def end_round(self) -> None:
        while self._paused_for_fork:
            self.resume(self._paused_for_fork.pop())

    def _sessions_on(self, event_loops: Iterable[Any]) -> Iterator[AsyncpgSession]:
        for loop in event_loops:
            for transport in list(getattr(loop, "_transports", {}).values()):
                protocol = transport.get_protocol()
                # It is held during its turn, since the collector could free one that a pool has dropped.
                connection = _connection_of(getattr(protocol, "_app_protocol", protocol))
                if session := session_of(self._hub, connection):
                    yield session

    def stop(self) -> None:
        self.has_stopped = True
        for session in self._paused:
            if (connection := session.connection()) and connection._loop.is_closed():
                session.hang_up()

    def close(self) -> None:
        for session in self._paused:
            self.resume(session)
            # A pool that a job made may be forgotten with the run's memory, while its timers keep it connected.
            connection = session.connection()
            if (
                session.made_in
                and session.is_open
                and getattr(connection, "_pool_holder", None)
                and not connection._proxy
            ):
                connection.terminate()  # a pool that lives on connects again


PART = Readers


def _connection_of(protocol: Any) -> Any:
    """The protocol keeps a weak reference, in a field that only its own C code can read."""
    if not isinstance(protocol, asyncpg.protocol.Protocol):
        return None
    targets = (each() for each in gc.get_referents(protocol) if type(each) is weakref.ref)
    return next((each for each in targets if isinstance(each, asyncpg.Connection)), None)


def session_of(hub: Hub, connection: Any) -> AsyncpgSession | None:
    if isinstance(connection, asyncpg.pool.PoolConnectionProxy):
        connection = connection._con
    if unhooked.get() or not isinstance(connection, asyncpg.Connection) or connection.is_closed():
        return None
    if isinstance(connection._loop, asyncio.SelectorEventLoop):
        return None if connection._loop.is_closed() else hub.session(connection, AsyncpgSession)
    if hub.points.in_job():
        what = f"asyncpg runs on {type(connection._loop).__module__}'s event loop, where its statements are no points"
        blind_spots.record("store", what, "Run the test on asyncio's own loop.")
    return None


# Connecting and closing.


async def _connect(hub: Hub, original: Any, *, addr: Any, loop: Any, **options: Any) -> Any:
    if not isinstance(addr, str):
        hosts.check(hub, "asyncpg", *addr)
    work = original(addr=addr, loop=loop, **options)
    if local.actor is None or not isinstance(loop, asyncio.SelectorEventLoop):
        return await work
    # A function that gives the password may call a service, which must be a point.
    connection = await work if callable(options["params"].password) else alone(loop, work)
    hub.part(Readers).pause(hub.session(connection, AsyncpgSession, new=True))
    return connection


async def _close(hub: Hub, original: Any, connection: Any, **options: Any) -> None:
    session = session_of(hub, connection)
    if session and scheduled(session) and not session.awaiting:
        connection.terminate()  # the same goodbye, with no wait for the server to hang up
    else:
        await original(connection, **options)


def _abort(hub: Hub, original: Any, connection: Any) -> None:
    if hub.in_child and (session := session_of(hub, connection)) and session.inherited:
        session.detach()
    original(connection)


# Waiting.


async def _wait(hub: Hub, original: Any, protocol: Any, *args: Any, **kwargs: Any) -> Any:
    connection = _connection_of(protocol)
    session = session_of(hub, connection)
    if session is None or session.awaiting or not scheduled(session):
        return await _wait_in_loop(hub, original, protocol, *args, **kwargs)
    if protocol._is_cancelling():
        await protocol._wait_for_cancellation()
    try:
        return await _step_through(hub, session, original(protocol, *args, **kwargs))
    finally:
        if connection._listeners:
            hub.part(Readers).resume(session)


async def _step_through(hub: Hub, session: AsyncpgSession, work: Work) -> Any:
    readers, error = hub.part(Readers), None
    while True:
        readers.pause(session)
        try:
            awaited = work.throw(error) if error else work.send(None)
        except StopIteration as stop:
            return stop.value
        finally:
            error = None
        try:
            if session.wire.claim(awaited):
                await hub.part(Locks).wait_async(session, session.steps(awaited))
            elif awaited is not None:  # room in the socket's buffer
                readers.resume(session)
                await asyncio.wait([awaited])
        except BaseException as interruption:
            error = interruption
            if awaited.done() and not awaited.cancelled():
                awaited.exception()  # the cancellation that we asked the server for


async def _wait_in_loop(hub: Hub, original: Any, protocol: Any, *args: Any, **kwargs: Any) -> Any:
    if (session := session_of(hub, _connection_of(protocol))) is None:
        return await original(protocol, *args, **kwargs)
    hub.part(Readers).resume(session)
    session.is_read_by_loop = True
    try:
        return await original(protocol, *args, **kwargs)
    finally:
        session.is_read_by_loop = False


async def _copy_in(hub: Hub, original: Any, protocol: Any, sql: str, *args: Any) -> Any:
    if session := session_of(hub, _connection_of(protocol)):
        hub.part(WorldsTime).note_copy(sql, session)
    return await _wait_in_loop(hub, original, protocol, sql, *args)


async def _listen(hub: Hub, original: Any, connection: Any, channel: str, callback: Any) -> None:
    before = set(connection._listeners.get(channel, ()))
    await original(connection, channel, callback)
    if session := session_of(hub, connection):
        hub.part(Readers).resume(session)
        if hub.attempt() and not (session.is_jobs_own or is_housekeeping()):
            session.leftovers.jobs_listeners += [(channel, each) for each in connection._listeners[channel] - before]


def _renew_loop(hub: Hub, original: Any, loop: Any) -> None:
    """A child's loop gets a new selector, which knows of no listener."""
    original(loop)
    hub.part(Readers).watch_listeners(loop)


def _announce(hub: Hub, original: Any, connection: Any, *notification: Any) -> None:
    """It may come with the answer to a statement of ours, and the callback's own statements must be points."""
    token = unhooked.set(False)
    try:
        session = session_of(hub, connection)
        if session and session.inherited and hub.part(Readers).has_stopped:
            session.unheard.append(notification)
        else:
            original(connection, *notification)
    finally:
        unhooked.reset(token)


async def _await_cancellation(hub: Hub, original: Any, protocol: Any, *args: Any) -> Any:
    return await (
        _wait_in_loop(hub, original, protocol, *args) if protocol._is_cancelling() else original(protocol, *args)
    )


async def _close_statement(hub: Hub, original: Any, protocol: Any, *args: Any) -> None:
    session = session_of(hub, _connection_of(protocol))
    if not (session and session.inherited):  # the parent may still use it
        await _wait(hub, original, protocol, *args)


def _cancel(hub: Hub, original: Any, connection: Any, sent: asyncio.Future[None], *args: Any) -> None:
    """A statement's `timeout` has passed while it waited for a lock."""
    session = session_of(hub, connection)
    if session is None or not session.awaiting:
        original(connection, sent, *args)
        return
    hub.part(Locks).ask(session, f"SELECT pg_cancel_backend({session.pid})")
    session.wire.wait(READ, 5000)
    sent.set_result(None)


# Statements.


async def _send(
    hub: Hub,
    connection: Any,
    sql: str,
    act: Callable[[str], Awaitable[Any]],
    *parameters: Any,
    timeout: float | None = None,
) -> Any:
    session = session_of(hub, connection)
    if session is None or not isinstance(sql, str):
        return await act(sql)
    statement = _as_in_production(hub, session, _OWN_TEXTS.get(sql) or with_parameters(parse(sql), parameters))

    async def send() -> Any:
        result = await act(hub.part(WorldsTime).written_into(sql, statement, session, has_params=False))
        if statement is COMMIT:
            session.keep()
        return result

    if not is_housekeeping():
        await asyncio.sleep(0)  # other tasks run during a real round trip
    if "pg_sleep" not in sql.lower():
        return await hub.aexecute(session, statement, send)
    async with asyncio.timeout(timeout or connection._config.command_timeout):  # the driver's ends with the answer
        return await hub.aexecute(session, statement, send)


def _as_in_production(hub: Hub, session: AsyncpgSession, statement: Statement) -> Statement:
    """Only the test's transaction makes a job's outermost block a savepoint."""
    name = statement.savepoint
    if not (name and name.startswith("__asyncpg_") and hub.points.in_job()):
        return statement
    if statement.verb == "savepoint" and session.owner is None and session.stand_in is None:
        session.stand_in = name
        return BEGIN
    if name != session.stand_in:
        return statement
    session.stand_in = None
    return COMMIT if statement.verb == "release" else statement


async def _execute(hub: Hub, original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
    keyword = next((name for name in ("query", "command") if name in kwargs), None)
    sql, *rest = (kwargs.pop(keyword), *args) if keyword else args
    return await _send(
        hub,
        connection,
        sql,
        lambda text: original(connection, text, *rest, **kwargs),
        rest,
        timeout=kwargs.get("timeout"),
    )


async def _execute_prepared(hub: Hub, original: Any, prepared: Any, *args: Any, **kwargs: Any) -> Any:
    async def act(text: str) -> Any:
        if text == prepared._query:
            return await original(prepared, *args, **kwargs)
        prepared._check_conn_validity(original.__name__)
        timed = await prepared._connection.prepare(text, record_class=prepared._state.record_class)
        try:
            return await original(timed, *args, **kwargs)
        finally:
            prepared._last_status = timed._last_status

    return await _send(hub, prepared._connection, prepared._query, act, args, timeout=kwargs.get("timeout"))


async def _open_cursor(hub: Hub, original: Any, cursor: Any, *args: Any) -> Any:
    async def act(text: str) -> Any:
        if text != cursor._query:
            state = await cursor._connection._get_statement(text, None, named=True, record_class=cursor._record_class)
            state.attach()
            cursor._state.detach()
            cursor._state = state
        return await original(cursor, *args)

    return await _send(hub, cursor._connection, cursor._query, act)


async def _begin(hub: Hub, original: Any, transaction: Any) -> None:
    """The driver refuses to begin inside a transaction that it does not know of."""
    connection = transaction._connection
    session = session_of(hub, connection)
    if session and (session.lent or session.rollback_owed) and session.in_transaction and not connection._top_xact:
        connection._top_xact, session.lent = transaction, False
        transaction._state = sys.modules["asyncpg.transaction"].TransactionState.STARTED
    else:
        await original(transaction)


def patches(library: Any) -> list[Patch]:
    private = ("_protocol", "_transport", "_addr", "_params", "_config", "_loop", "_top_xact", "_listeners", "_execute")
    require(library, *(f"Connection.{name}" for name in (*private, "_get_statement")), "connection._uid")
    require(library, *(f"prepared_stmt.PreparedStatement.{name}" for name in ("_query", "_state", "_last_status")))
    require(library, "protocol.Protocol._on_waiter_completed", "protocol.Protocol._is_cancelling")
    require(library, "cursor.BaseCursor._query", "transaction.Transaction._state", "pool.PoolConnectionProxy._con")
    connection, protocol, prepared = (
        library.Connection,
        library.protocol.Protocol,
        library.prepared_stmt.PreparedStatement,
    )
    return [
        hook(library.connect_utils, "_connect_addr", _connect),
        hook(connection, "close", _close),
        hook(connection, "add_listener", _listen),
        hook(connection, "_process_notification", _announce),
        hook(loops, "after_fork", _renew_loop),
        postgres_notifications.in_selectors(),
        hook(connection, "_abort", _abort),
        hook(connection, "_cancel_current_command", _cancel),
        hook(protocol, "_wait_for_cancellation", _await_cancellation),
        hook(protocol, "close_statement", _close_statement),
        hook(protocol, "copy_in", _copy_in),
        hook(library.transaction.Transaction, "start", _begin),
        *(hook(protocol, name, _wait) for name in _WAITS),
        *(hook(protocol, name, _wait_in_loop) for name in _WAITS_IN_LOOP),
        *(hook(connection, name, _execute) for name in ("execute", *_SENDS)),
        *(hook(prepared, name, _execute_prepared) for name in _SENDS),
        *(hook(library.cursor.BaseCursor, name, _open_cursor) for name in ("_bind", "_bind_exec")),
    ]
