"""PyMySQL."""

from typing import Any

import pymysql

from indoubt.adapters.sql import hosts
from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.mysql import MysqlSession
from indoubt.adapters.sql.mysql_hooks import Hooks
from indoubt.adapters.sql.mysql_locks import Locks
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch

PART = Locks
_Connection = pymysql.connections.Connection
_query, _connect = _Connection.query, _Connection.connect


class PymysqlSession(MysqlSession):
    driver_error, operational_error = pymysql.MySQLError, pymysql.OperationalError

    def query(self, sql: str) -> Any:
        connection = self.connection()
        _query(connection, sql)
        return connection._result.rows

    def reconnect(self) -> None:
        connection = self.connection()
        connection._force_close()
        with _HOOKS.connecting(connection):
            _connect(connection)


_HOOKS = Hooks(PymysqlSession)


def session_of(hub: Hub, connection: Any) -> MysqlSession | None:
    return _HOOKS.session(hub, connection) if isinstance(connection, _Connection) else None


def _connecting(hub: Hub, original: Any, connection: Any, sock: Any = None) -> None:
    if sock is None and not connection.unix_socket:
        hosts.check(hub, "PyMySQL", connection.host, connection.port)
    _HOOKS.connect(hub, connection, lambda: original(connection, sock))


def patches(library: Any) -> list[Patch]:
    require(library, "connections.Connection._result", "connections.Connection._force_close")
    return [hook(_Connection, "connect", _connecting), *_HOOKS.patches(_Connection, begin=True)]
