"""A MariaDB or MySQL connection in races and crashes, whichever driver made it.

A forked child talks over its parent's socket, as with PostgreSQL. Before each statement the session is given the
world's time, which `NOW()`, defaults and triggers all read, and is told not to wait for locks: `mysql_locks` does that.
"""

import re
from abc import abstractmethod
from typing import Any, NamedTuple

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.sessions import Session
from indoubt.adapters.sql.statements import Statement
from indoubt.adapters.sql.waiting import keeping_baton

Rows = list[list[str]]
_COMMIT_IMPLICITLY = ("create", "alter", "drop", "rename", "lock", "grant", "revoke", "analyze", "optimize")
_TEMPORARY = re.compile(r"\w+ (or replace )?temporary\b", re.IGNORECASE)
_SETTINGS = "'sql_mode', 'time_zone', 'tx_isolation', 'transaction_isolation', 'foreign_key_checks', 'autocommit'"


class Timeouts(NamedTuple):
    rows_s: int
    tables_s: int


class MysqlSession(Session):
    driver_error: type[Exception]  # the base of the driver's errors
    operational_error: type[Exception]

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.timeouts: Timeouts | None = None  # the user's, while ours are in force
        self.holds_names = self.holds_tables = False
        self.wrote = False
        self._begun = self._implied = False  # by BEGIN; by a statement while autocommit is off
        self._settings: Rows | None = None  # to put back on a connection that the parent has to reopen
        self._parents_autocommit: bool | None = None
        if self.is_open:
            self._ask_state()
            self.wrote = self.in_transaction

    def _ask_state(self) -> None:
        answer = self.ask("SELECT @@in_transaction")  # MariaDB alone has it
        self._begun = answer == [["1"]]
        self._implied = answer is None and not self.autocommit

    @abstractmethod
    def query(self, sql: str) -> Any:
        """The rows, through the driver's own methods."""

    def receive(self) -> None:
        """Reads a statement's rows, if the driver puts that off: a wait for a lock can come among them."""

    @abstractmethod
    def reconnect(self) -> None: ...

    def ask(self, sql: str) -> Rows | None:
        try:
            with keeping_baton():
                rows = self.query(sql) or ()
        except self.driver_error:
            return None
        return [[each.decode() if isinstance(each, bytes) else str(each) for each in row] for row in rows]

    def run(self, sql: str) -> Rows | None:
        rows = self.ask(sql)
        if sql in ("BEGIN", "ROLLBACK"):
            self._begun, self._implied, self.wrote = sql == "BEGIN", False, False
        return rows

    @property
    def is_open(self) -> bool:
        return (connection := self.connection()) is not None and bool(connection.open)

    @property
    def autocommit(self) -> bool:
        return bool(self.connection().get_autocommit())

    @property
    def in_transaction(self) -> bool:
        self._implied = self._implied and not self.autocommit  # turning it on commits
        return self._begun or self._implied

    @property
    def may_hold_locks(self) -> bool:
        return self.is_open and (self.in_transaction or self.holds_names or self.holds_tables)

    def has_written(self) -> bool:
        return self.wrote

    def note(self, statement: Statement) -> None:
        """Follows the transaction, which mysqlclient does not report and PyMySQL reports late."""
        ends_implicitly = statement.verb in _COMMIT_IMPLICITLY and not _TEMPORARY.match(statement.detail)
        if statement.ends or ends_implicitly or statement.detail.lower().startswith("truncate"):
            self._begun = self._implied = self.wrote = False
        elif statement.verb == "begin":
            self._begun = True
        elif statement.is_point or statement.savepoint:
            self._implied = True
            self.wrote = self.in_transaction and (self.wrote or not statement.only_reads)
        self.holds_names |= statement.advisory > 0
        self.holds_tables = statement.verb == "lock" or (self.holds_tables and statement.verb != "unlock")

    def enter_world(self, now_s: float, *, waits: bool) -> None:
        if self.timeouts is None:
            if not (rows := self.ask("SELECT @@innodb_lock_wait_timeout, @@lock_wait_timeout")):
                return
            self.timeouts = Timeouts(*map(int, rows[0]))
        self._set(f"{now_s:.6f}", self.timeouts if waits else Timeouts(0, 0))

    def leave_world(self) -> None:
        if self.timeouts:
            self._set("DEFAULT", self.timeouts)
        self.timeouts = None

    def _set(self, time: str, timeouts: Timeouts) -> None:
        rows_s, tables_s = timeouts
        self.ask(f"SET timestamp = {time}, innodb_lock_wait_timeout = {rows_s}, lock_wait_timeout = {tables_s}")

    def store_error(self) -> Exception:
        return self.operational_error(1030, 'Got error 5 "Input/output error" from storage engine InnoDB')

    def fail_write(self) -> None:
        """InnoDB undoes the statement alone."""

    def unlock(self) -> None:
        if self.holds_names:
            self.ask("DO RELEASE_ALL_LOCKS()")
        if self.holds_tables:
            self.ask("UNLOCK TABLES")
        self.holds_names = self.holds_tables = False
        super().unlock()

    def crash(self) -> None:
        self.holds_names |= self.user is not None  # a stored function can take one too
        super().crash()

    def let_go(self) -> None:
        """Before a close, after which the server would release the locks in its own time."""
        if self.inherited and self.borrowed:
            self.undo()
        elif self.in_transaction:
            self.run("ROLLBACK")
        self.unlock()

    def inherit(self) -> None:
        self._parents_autocommit = self.autocommit
        # The state of an encrypted stream moves on in the child alone.
        if not any(cipher for _, cipher in self.ask("SHOW SESSION STATUS LIKE 'Ssl_cipher'") or ()):
            return
        if self.owner is None and (self.wrapped_by or self.wrote) and (hub := Hub.current):
            hub.refuse(
                "a crash cannot keep the test's open transaction on an encrypted MySQL connection. Connect to the test "
                "database without TLS, or commit what the test arranges."
            )
        self._settings = self.ask(f"SHOW SESSION VARIABLES WHERE Variable_name IN ({_SETTINGS})") or []

    def keepsake(self) -> Rows | None:
        if self.is_open:
            self.leave_world()
            if self._parents_autocommit not in (None, self.autocommit):
                self.ask(f"SET autocommit = {self._parents_autocommit}")
            if self._settings is not None:
                self.ask("KILL CONNECTION_ID()")
        return self._settings

    def revive(self, keepsake: Rows | None) -> None:
        if keepsake is not None:
            self.reconnect()
            for name, value in keepsake:
                self.ask(f"SET SESSION {name} = '{value}'")
        self._ask_state()
