"""An asyncpg connection as a PostgreSQL session."""

import asyncio
import socket
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import asyncpg
from asyncpg import connect_utils

from indoubt.adapters.sql.asyncpg_wire import Wire, alone
from indoubt.adapters.sql.postgres import ACTIVE, IDLE, IN_TRANSACTION, Keepsake, PostgresSession
from indoubt.adapters.sql.postgres_leftovers import PostgresLeftovers
from indoubt.adapters.sql.postgres_locks import Steps
from indoubt.adapters.sql.statements import Rows

_PREPARED = "SELECT name, statement FROM pg_prepared_statements WHERE NOT from_sql"
_DRIVER: Any = asyncpg.connection
_connect = connect_utils._connect_addr
_new_pids: WeakKeyDictionary[Any, int] = WeakKeyDictionary()  # of reopened connections, whose driver knows the old one


def _rows(connection: Any, wire: Wire, sql: str) -> Rows | None:
    try:
        if not sql.lstrip().startswith(("SELECT", "WITH", "SHOW")):
            wire.finish(connection._protocol.query(sql, None))
            return []
        records = wire.finish(connection._execute(sql, (), 0, None, ignore_custom_codec=True))
    except (asyncpg.PostgresError, asyncpg.InterfaceError, ConnectionError):
        return None
    return [[_as_text(value) for value in record.values()] for record in records]


def _as_text(value: object) -> str:
    return "ft"[value] if isinstance(value, bool) else "" if value is None else str(value)


class _Line:
    def __init__(self, address: dict[str, Any]) -> None:
        self._loop = asyncio.SelectorEventLoop()
        kinds = {"connection_class": asyncpg.Connection, "record_class": asyncpg.Record}
        self.connection = alone(self._loop, _connect(loop=self._loop, **address, **kinds))
        self.wire = Wire(self.connection)

    def ask(self, sql: str) -> Rows:
        return _rows(self.connection, self.wire, sql) or []

    def close(self) -> None:
        alone(self._loop, self._close())
        self._loop.close()

    async def _close(self) -> None:
        self.connection.terminate()


class _Leftovers(PostgresLeftovers):
    """The driver sends LISTEN only for a channel that has no callback yet, so its callbacks go back too."""

    def __init__(self, session: "AsyncpgSession") -> None:
        super().__init__(session.try_out, session.reopen)
        self._connection = session.connection
        self.jobs_listeners: list[tuple[str, Any]] = []  # each a channel and a callback

    def put_back(self, *, ends_run: bool = False) -> None:
        listeners = self._connection()._listeners
        while self.jobs_listeners:
            channel, callback = self.jobs_listeners.pop()
            listeners.get(channel, set()).discard(callback)
            if not listeners.get(channel):
                listeners.pop(channel, None)
        super().put_back(ends_run=ends_run)


class AsyncpgSession(PostgresSession):
    leftovers: _Leftovers

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.leftovers = _Leftovers(self)
        self.awaiting = False  # the server's answer
        self.stand_in: str | None = None  # the savepoint that would be the job's transaction but for the test's
        self.lent = False  # we began the open transaction, which the driver does not expect
        self.is_read_by_loop = False  # an answer is on its way, as to a COPY
        self.unheard: list[tuple[Any, ...]] = []  # notifications that a dying child took off the parent's socket
        self._prepared: Rows = []
        if self.is_open:
            self.wire, params = Wire(connection), connection._params
            self.pid, self.socket = _new_pids.get(connection) or connection.get_server_pid(), self.wire.socket
            self.conninfo = f"{connection._addr} {params.user} {params.database}"
            self.may_time_out = any("_timeout" in name for name in params.server_settings or ())
            self._address = {"addr": connection._addr, "params": params, "config": connection._config}

    def open_line(self) -> _Line:
        return _Line(self._address)

    @property
    def is_open(self) -> bool:
        connection = self.connection()
        return connection is not None and not connection.is_closed() and not connection._loop.is_closed()

    @property
    def status(self) -> int:
        return ACTIVE if self.awaiting else IN_TRANSACTION if self.connection().is_in_transaction() else IDLE

    @property
    def autocommit(self) -> bool:
        return True

    @property
    def encrypted(self) -> bool:
        return self.wire.tls is not None

    def steps(self, answer: asyncio.Future[Any]) -> Steps:
        self.awaiting = True
        try:
            yield from self.wire.steps(answer)
        finally:
            self.awaiting = False

    def run(self, sql: str) -> Rows | None:
        if self.is_mid_exchange:
            return None
        connection = self.connection()
        rows = _rows(connection, self.wire, sql)
        self.lent = (self.lent or sql == "BEGIN") and self.in_transaction
        if sql == "ROLLBACK":
            connection._top_xact = self.stand_in = None
        return rows

    def error(self, sqlstate: str, message: str) -> Exception:
        ending: Exception = asyncpg.PostgresError.new({"C": sqlstate, "M": message, "S": "ERROR"})
        return ending

    @property
    def may_listen(self) -> bool:
        return bool(self.connection()._listeners) and not (self.sending or self.awaiting or self.is_read_by_loop)

    def hear(self) -> bool:
        """The driver hands each to the loop, in the context that the loop's own reading has."""
        key = self.connection()._loop._selector.get_map().get(self.socket)
        if key and key.data[0] and self.may_listen:
            key.data[0]._context.copy().run(self.run, ";SELECT")
        return False

    def crash(self) -> None:
        self.stand_in = None
        super().crash()

    def hang_up(self) -> None:
        """For a connection that outlived its event loop, and so can never end its transaction."""
        with suppress(OSError):
            self.wire.transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    def inherit(self) -> None:
        super().inherit()
        self._prepared = self.run(_PREPARED) or []

    def keepsake(self) -> Keepsake:
        for name, sql in (self.run(_PREPARED) or []) if self.is_open and not self.lost else []:
            if [name, sql] not in self._prepared:  # the job may have chosen the name, and will again
                self.try_out(f'DEALLOCATE "{name}"')
        return super().keepsake()._replace(of_driver=(_DRIVER._uid, self._prepared, self._for_the_tests_listeners()))

    def revive(self, keepsake: Keepsake) -> None:
        # The child prepared statements under the names that the parent would choose next.
        last_name, self._prepared, unheard = keepsake.of_driver
        _DRIVER._uid = max(_DRIVER._uid, last_name)
        was_in_transaction = self.in_transaction
        super().revive(keepsake)
        if self.in_transaction and not was_in_transaction:
            self.lent = self.rollback_owed = True
        for notification in unheard:
            self.connection()._process_notification(*notification)

    def _for_the_tests_listeners(self) -> list[tuple[Any, ...]]:
        return [each for each in self.unheard if self.is_open and each[1] in self.connection()._listeners]

    def reconnect(self) -> None:
        self._prepared = self.run(_PREPARED) or []
        super().reconnect()

    def resume(self, *, reconnect: bool) -> None:
        connection = self.connection()
        if reconnect:
            was_reading = self.wire.transport.is_reading()
            self.wire.transport.pause_reading()
            line = self.open_line()
            line.wire.transport.pause_reading()
            self.wire.trade(line.wire)
            self.pid = _new_pids[connection] = line.connection.get_server_pid()
            line.close()
            if was_reading:
                self.wire.transport.resume_reading()
            for name, sql in self._prepared:
                with suppress(asyncpg.PostgresError):  # its table was temporary, or has gone
                    self.wire.finish(connection._protocol.prepare(name, sql, None, record_class=asyncpg.Record))
        self.run(";SELECT")  # any answer tells the driver whether a transaction is open
