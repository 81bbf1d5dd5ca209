"""psycopg2, whose waits come to us through the callback that it offers to coroutine libraries."""

import ctypes
import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import psycopg2
from psycopg2 import errors, extensions

from indoubt.adapters.sql import hosts, postgres_notifications
from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres import IDLE, PostgresSession, conninfo_of
from indoubt.adapters.sql.postgres_clock import WorldsTime
from indoubt.adapters.sql.postgres_leftovers import with_parameters
from indoubt.adapters.sql.postgres_locks import READ, WRITE, Locks, Steps, scheduled
from indoubt.adapters.sql.statements import COMMIT, ROLLBACK, Rows, Statement, parse
from indoubt.adapters.sql.waiting import keeping_baton
from indoubt.runtime.patching import Patch, SetMethod
from indoubt.runtime.scheduler import local

_Connection, _Cursor = extensions.connection, extensions.cursor
_rollback, _close, _poll, _execute = _Connection.rollback, _Connection.close, _Connection.poll, _Cursor.execute
_CONNECTED = (extensions.STATUS_READY, extensions.STATUS_BEGIN, extensions.STATUS_PREPARED)
_SUCCEEDED = (1, 2)  # libpq's result statuses for a command and for rows


@cache
def _libpq() -> Any:
    """The driver's own copy. The driver would start a transaction of its own around a statement of ours."""
    library = ctypes.CDLL(psycopg2._psycopg.__file__)
    pointer, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
    for name, result, *arguments in (
        ("PQconnectdb", pointer, text),
        ("PQexec", pointer, pointer, text),
        ("PQgetvalue", text, pointer, number, number),
        *((name, number, pointer) for name in ("PQresultStatus", "PQntuples", "PQnfields")),
        *((name, None, pointer) for name in ("PQclear", "PQfinish", "PQreset")),
    ):
        function = getattr(library, str(name))
        function.restype, function.argtypes = result, arguments
    return library


def _rows(pgconn: int, sql: str) -> Rows | None:
    pq = _libpq()
    with keeping_baton():
        result = pq.PQexec(pgconn, sql.encode())
    try:
        if pq.PQresultStatus(result) not in _SUCCEEDED:
            return None
        return [
            [pq.PQgetvalue(result, row, column).decode(errors="replace") for column in range(pq.PQnfields(result))]
            for row in range(pq.PQntuples(result))
        ]
    finally:
        pq.PQclear(result)


class _Line:
    def __init__(self, conninfo: str) -> None:
        self._pgconn = _libpq().PQconnectdb(conninfo.encode())

    def ask(self, sql: str) -> Rows:
        return _rows(self._pgconn, sql) or []

    def close(self) -> None:
        _libpq().PQfinish(self._pgconn)


@contextmanager
def _blocking() -> Iterator[None]:
    extensions.set_wait_callback(None)
    try:
        with keeping_baton():
            yield
    finally:
        extensions.set_wait_callback(_wait if Hub.current else None)


class Psycopg2Session(PostgresSession):
    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.interruption: BaseException | None = None  # raised from the callback, it would close the connection
        self.has_news = False  # we took a notification off the socket, and the user has not polled since
        if self.is_open:
            self._identify()

    def _identify(self) -> None:
        connection = self.connection()
        self.pid, self.socket = connection.get_backend_pid(), connection.fileno()
        options = {**connection.get_dsn_parameters(), "password": connection.info.password}
        self.conninfo = conninfo_of({name: value for name, value in options.items() if value})
        self.may_time_out = "_timeout" in options.get("options", "")

    def open_line(self) -> _Line:
        return _Line(self.conninfo)

    @property
    def is_open(self) -> bool:
        return (connection := self.connection()) is not None and not connection.closed

    @property
    def status(self) -> int:
        return int(self.connection().get_transaction_status())

    @property
    def autocommit(self) -> bool:
        return bool(self.connection().autocommit)

    @property
    def encrypted(self) -> bool:
        return bool(self.connection().info.ssl_in_use)

    def run(self, sql: str) -> Rows | None:
        if self.is_mid_exchange:
            return None
        connection = self.connection()
        rows = _rows(connection.pgconn_ptr, sql)
        if self.sending:  # a dying job's thread has the driver's mutex
            return rows
        # The driver has its own idea of whether it has begun a transaction.
        begun = connection.status == extensions.STATUS_BEGIN
        if begun and self.status == IDLE:
            with _blocking():
                _rollback(connection)
        elif sql == "BEGIN" and not begun:
            with _blocking():
                _execute(_Cursor(connection), "SELECT 1")
        return rows

    @property
    def may_listen(self) -> bool:
        return self.is_open and not self.is_mid_exchange

    def hear(self) -> bool:
        if not (self.sending or self.is_mid_exchange):
            connection = self.connection()
            count = len(connection.notifies)
            self.run("")
            with suppress(psycopg2.Error):  # the user's own poll will raise it
                _poll(connection)
            self.has_news |= len(connection.notifies) != count or not self.is_open
        return self.has_news

    def error(self, sqlstate: str, message: str) -> Exception:
        ending: Exception = errors.lookup(sqlstate)(message)
        ending.__setstate__({"pgcode": sqlstate, "pgerror": message})
        return ending

    def resume(self, *, reconnect: bool) -> None:
        if reconnect:
            _libpq().PQreset(self.connection().pgconn_ptr)
            self._identify()
        self.run("SELECT 1")
        if self.in_transaction and self.connection().status != extensions.STATUS_BEGIN and not self.autocommit:
            self.run("BEGIN")


def session_of(hub: Hub, connection: Any) -> Psycopg2Session | None:
    is_ours = isinstance(connection, _Connection) and not connection.async_
    return hub.session(connection, Psycopg2Session) if is_ours else None


def _steps(connection: Any) -> Steps:
    while (state := _poll(connection)) != extensions.POLL_OK:
        yield READ if state == extensions.POLL_READ else WRITE


def _wait(connection: Any) -> None:
    hub = Hub.current
    session = session_of(hub, connection) if hub and connection.status in _CONNECTED else None
    if hub and session and scheduled(session):
        try:
            hub.part(Locks).wait(session, _steps(connection))
        except BaseException as error:
            if session.is_mid_exchange or not session.is_open or not session.sending:
                raise
            session.interruption = error
        return
    for needs in _steps(connection):
        poll = select.poll()
        poll.register(connection.fileno(), select.POLLIN if needs == READ else select.POLLOUT)
        poll.poll()


def _send(connection: Any, statement: Statement, act: Callable[[], Any]) -> Any:
    hub = Hub.current
    if hub is None or (session := session_of(hub, connection)) is None:
        return act()

    def send() -> Any:
        try:
            return act()
        finally:
            interruption, session.interruption = session.interruption, None
            if interruption:
                raise interruption from None

    return hub.execute(session, statement, send)


def _executing(original: Callable[..., Any]) -> Callable[..., Any]:
    def execute(cursor: Any, query: Any, *args: Any, **kwargs: Any) -> Any:
        text = query.as_string(cursor) if hasattr(query, "as_string") else query
        sql = text.decode(errors="surrogateescape") if isinstance(text, bytes) else str(text)
        statement = with_parameters(parse(sql), args, kwargs)

        def act() -> Any:
            hub, timed = Hub.current, sql
            if hub and (session := session_of(hub, cursor.connection)):
                has_params = any((*args, *kwargs.values()))
                timed = hub.part(WorldsTime).written_into(sql, statement, session, has_params=has_params)
            if isinstance(text, bytes):
                return original(cursor, timed.encode(errors="surrogateescape"), *args, **kwargs)
            return original(cursor, query if timed is sql else timed, *args, **kwargs)

        return _send(cursor.connection, statement, act)

    return execute


def _ending(original: Callable[..., Any], statement: Statement) -> Callable[..., Any]:
    return lambda connection: _send(connection, statement, lambda: original(connection))


def _without_callback(original: Callable[..., Any]) -> Callable[..., Any]:
    """For what the driver refuses to do while a callback is set."""

    def call(owner: Any, *args: Any, **kwargs: Any) -> Any:
        def act() -> Any:
            with _blocking():
                return original(owner, *args, **kwargs)

        return _send(getattr(owner, "connection", owner), Statement("copy"), act)

    return call


def _copying(original: Callable[..., Any], text_of: Callable[..., Any]) -> Callable[..., Any]:
    def copy(cursor: Any, *args: Any, **kwargs: Any) -> Any:
        if (hub := Hub.current) and (session := session_of(hub, cursor.connection)) and session.is_open:
            hub.part(WorldsTime).note_copy(text_of(cursor, *args, **kwargs), session)
        return _without_callback(original)(cursor, *args, **kwargs)

    return copy


def _text_of_copy_from(
    cursor: Any, file: Any = None, table: str = "", *args: Any, columns: Any = None, **_: Any
) -> str:
    columns = args[3] if len(args) > 3 else columns
    return f'COPY "{table}" ("' + '", "'.join(columns) + '") FROM' if isinstance(columns, list | tuple) else ""


def _text_of_copy_expert(cursor: Any, sql: Any = "", *args: Any, **_: Any) -> str:
    return str(sql.as_string(cursor) if hasattr(sql, "as_string") else sql)


def _closing(connection: Any) -> None:
    hub = Hub.current
    if hub and hub.in_child and (session := session_of(hub, connection)) and session.inherited and session.is_open:
        session.detach()
    _close(connection)


def _polling(connection: Any) -> Any:
    hub = Hub.current
    session = session_of(hub, connection) if hub and local.actor and connection.status in _CONNECTED else None
    if hub and session and session.is_open and not session.is_mid_exchange:
        hub.part(Locks).settle()
        session.hear()
        session.has_news = False
    return _poll(connection)


def _connect(hub: Hub, original: Any, dsn: str, *args: Any, **kwargs: Any) -> Any:
    hosts.check_libpq(hub, "psycopg2", extensions.parse_dsn(dsn))
    with keeping_baton():
        connection = original(dsn, *args, **kwargs)
    if not connection.async_:
        # A subclass may have sent a statement already, and been taken for the parent's.
        session = hub.session(connection, Psycopg2Session, new=True)
        session.made_in, session.inherited = hub.attempt(), False
    return connection


class _Callback:
    def apply(self) -> None:
        self._outer = extensions.get_wait_callback()
        extensions.set_wait_callback(_wait)

    def undo(self) -> None:
        extensions.set_wait_callback(self._outer)


def patches(library: Any) -> list[Patch]:
    return [
        _Callback(),
        *postgres_notifications.in_system_calls(),
        postgres_notifications.in_selectors(),
        hook(library, "_connect", _connect),
        SetMethod(
            _Cursor,
            **{name: _executing(getattr(_Cursor, name)) for name in ("execute", "executemany")},
            copy_from=_copying(_Cursor.copy_from, _text_of_copy_from),
            copy_expert=_copying(_Cursor.copy_expert, _text_of_copy_expert),
            copy_to=_without_callback(_Cursor.copy_to),
        ),
        SetMethod(
            _Connection,
            commit=_ending(_Connection.commit, COMMIT),
            rollback=_ending(_rollback, ROLLBACK),
            lobject=_without_callback(_Connection.lobject),
            close=_closing,
            poll=_polling,
        ),
    ]
