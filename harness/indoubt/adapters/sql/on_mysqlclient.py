"""mysqlclient, whose module is `MySQLdb`."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from indoubt.adapters.sql import hosts
from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.mysql import MysqlSession
from indoubt.adapters.sql.mysql_hooks import Hooks
from indoubt.adapters.sql.mysql_locks import Locks
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch

PART = Locks
_ABOUT_A_RESULT = ("affected_rows", "insert_id", "warning_count", "field_count", "info")
_TAKE_A_RESULT = ("store_result", "use_result", "discard_result")
_OPTION_FILES = ("/etc/my.cnf", "/etc/mysql/my.cnf", "~/.my.cnf")


class MysqlclientSession(MysqlSession):
    def __init__(self, connection: Any) -> None:
        self.driver_error, self.operational_error = connection.Error, connection.OperationalError
        self._driver = sys.modules["MySQLdb._mysql"].connection
        self.answers: dict[str, Any] = {}  # of the connection's methods, for the result that it has been presented
        super().__init__(connection)

    def query(self, sql: str) -> Any:
        connection = self.connection()
        self._driver.query(connection, sql.encode())
        result = self._driver.store_result(connection)
        return result and result.fetch_row(0)

    def receive(self) -> Iterator[dict[str, Any]]:
        connection, driver = self.connection(), self._driver
        while True:
            result = driver.store_result(connection) if driver.field_count(connection) else None
            answers = {name: getattr(driver, name)(connection) for name in _ABOUT_A_RESULT}
            yield answers | {"store_result": result, "use_result": result, "discard_result": None}
            if driver.next_result(connection) == -1:
                return

    def present(self, result: dict[str, Any]) -> int:
        self.answers = result
        return 0

    def reconnect(self) -> None:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.connection().ping(True)
            self.connection().ping(False)  # or it would go on reconnecting by itself


_HOOKS = Hooks(MysqlclientSession)


def session_of(hub: Hub, connection: Any) -> MysqlSession | None:
    driver = sys.modules.get("MySQLdb._mysql")
    return _HOOKS.session(hub, connection) if driver and isinstance(connection, driver.connection) else None


def _connecting(hub: Hub, original: Any, connection: Any, *args: Any, **options: Any) -> None:
    given = dict(zip(("host", "user", "password", "database", "port"), args, strict=False)) | options
    stored = _stored_options(given.get("read_default_file"), given.get("read_default_group"))
    host = given.get("host") or stored.get("host") or os.environ.get("MYSQL_HOST")
    hosts.check(hub, "mysqlclient", host, int(given.get("port") or stored.get("port") or 3306))
    _HOOKS.connect(hub, connection, lambda: original(connection, *args, **options))


def _answering(name: str) -> Callable[..., Any]:
    def answer(hub: Hub, original: Any, connection: Any) -> Any:
        session = session_of(hub, connection)
        if not (isinstance(session, MysqlclientSession) and session.answers):
            return original(connection)
        found = session.answers[name]
        if name in _TAKE_A_RESULT:  # it refers to its connection, which would never be freed
            session.answers.update(dict.fromkeys(_TAKE_A_RESULT))
        return found

    return answer


def _stored_options(file: str | None, group: str | None) -> dict[str, str]:
    files = [file] if file else _OPTION_FILES if group else ()
    groups = ("client", "client-server", "client-mariadb", group or "client")
    return {key: value for each in files for name in groups for key, value in hosts.section(each, name).items()}


def patches(library: Any) -> list[Patch]:
    if sys.modules["MySQLdb"].__name__ != "MySQLdb":  # after pymysql.install_as_MySQLdb()
        return []
    require(library, "_mysql.connection.query")
    results = [
        hook(library.Connection, name, _answering(name))
        for name in (*_ABOUT_A_RESULT, *_TAKE_A_RESULT)
        if hasattr(library.Connection, name)
    ]
    return [
        hook(library.Connection, "__init__", _connecting),
        *results,
        *_HOOKS.patches(library.Connection, begin=False),
    ]
