"""A MariaDB or MySQL connection in races and crashes, whichever driver made it.

A forked child talks over its parent's socket, as with PostgreSQL. Before each statement the session is given the
world's time, which `NOW()`, defaults and triggers all read, and is told not to wait for locks: `mysql_locks` does that.
"""

import math
import re
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.leftovers import State
from indoubt.adapters.sql.mysql_leftovers import MysqlLeftovers
from indoubt.adapters.sql.sessions import Nap, Session
from indoubt.adapters.sql.statements import STATEMENT_TIME, Rows, Statement
from indoubt.adapters.sql.waiting import keeping_baton

SLEPT = "@indoubt_slept"
_COMMIT_IMPLICITLY = ("create", "alter", "drop", "rename", "lock", "grant", "revoke", "analyze", "optimize")
_TEMPORARY = re.compile(r"\w+ (or replace )?temporary\b", re.IGNORECASE)
_SETTINGS = "'sql_mode', 'time_zone', 'tx_isolation', 'transaction_isolation', 'foreign_key_checks', 'autocommit'"
_CALLED = re.compile(r"\bcall\s+(?:`?[\w$]+`?\.)?`?([\w$]+)", re.IGNORECASE)
_COLUMNS = """
SELECT table_name, column_name, CONCAT('`', REPLACE(table_name, '`', '``'), '`'),
    CONCAT('CAST(`', REPLACE(column_name, '`', '``'), '` AS char)')
FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type NOT RLIKE 'blob|binary|bit|geom|point'
AND table_name NOT IN (SELECT table_name FROM information_schema.views WHERE table_schema = DATABASE())
"""
_DEFINITIONS = """
SELECT 'named', table_name, view_definition FROM information_schema.views WHERE table_schema = DATABASE()
UNION ALL SELECT 'named', routine_name, routine_definition FROM information_schema.routines
WHERE routine_schema = DATABASE()
UNION ALL SELECT 'written', event_object_table, action_statement FROM information_schema.triggers
WHERE trigger_schema = DATABASE()
"""


class Keepsake(NamedTuple):
    """For a connection that the parent has to open again."""

    settings: Rows  # the main ones, which MySQL's own server can list too
    state: State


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
        self.sleeper: Statement | None = None  # the statement on its way, if it counts its sleeps
        self.results: deque[Any] = deque()  # of the last text, read but not yet asked for. The last may be an error
        self.leftovers = MysqlLeftovers(self)
        self._bodies: dict[str, str] = {}  # of procedures
        self._keepsake: Keepsake | None = None
        self._parents_autocommit: bool | None = None
        if self.is_open:
            self.ask_state()
            self.wrote = self.in_transaction

    def ask_state(self) -> None:
        answer = self.ask("SELECT @@in_transaction")  # MariaDB alone has it
        self._begun = answer == [["1"]]
        self._implied = answer is None and not self.autocommit

    @abstractmethod
    def query(self, sql: str) -> Any:
        """The rows, through the driver's own methods."""

    @abstractmethod
    def receive(self) -> Iterator[Any]:
        """Every result of the text just sent, even if the driver puts them off: any of them may wait for a lock."""

    @abstractmethod
    def present(self, result: Any) -> Any:
        """Has the driver take a result for the one that has just come. Returns what its own method would."""

    def present_next(self) -> Any:
        if isinstance(self.results[0], Exception):
            error = self.results[0]
            self.forget_results()
            raise error
        return self.present(self.results.popleft())

    def forget_results(self) -> None:
        self.results.clear()

    @abstractmethod
    def reconnect(self) -> None: ...

    def ask(self, sql: str) -> Rows | None:
        try:
            with keeping_baton():
                rows = self.query(sql) or ()
        except self.driver_error:
            return None
        return [
            [each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in row] for row in rows
        ]

    def all_that_runs(self, statement: Statement) -> str:
        """Its text, and the bodies of the procedures that it calls."""
        texts = [statement.sql]
        seen: set[str] = set()
        for text in () if statement.is_single else texts:
            for name in sorted(set(_CALLED.findall(text)) - seen):
                seen.add(name)
                texts.append(self._body(name))
        return ";\n".join(texts)

    def _body(self, name: str) -> str:
        if name not in self._bodies:
            rows = self.ask(f"SELECT routine_definition FROM information_schema.routines WHERE routine_name = '{name}'")
            self._bodies[name] = ";\n".join(body for (body,) in rows or ())
        return self._bodies[name]

    @cached_property
    def database(self) -> str:
        return str(self.ask("SELECT @@port, @@socket, DATABASE()"))

    def columns(self) -> Rows | None:
        return self.sample(_COLUMNS)

    def definitions(self) -> Rows:
        return self.sample(_DEFINITIONS)

    def sample(self, sql: str) -> Rows:
        rows = self.ask(f"SET STATEMENT lock_wait_timeout = 0, innodb_lock_wait_timeout = 0 FOR {sql}")
        if not (self.in_transaction or self.autocommit):
            self.ask("COMMIT")
        return rows or []

    def nap(self) -> Nap | None:
        if self.sleeper is None or not (rows := self.ask(f"SELECT {SLEPT} + 0e0, {SLEPT} := NULL")):
            return None
        if (slept_s := float(rows[0][0])) < (limit_s := self.time_limit_s(self.sleeper)):
            return Nap(slept_s)
        hides_errors = self.sleeper.detail.lower().startswith("do")
        return Nap(limit_s, None if hides_errors else self.interrupted())

    def time_limit_s(self, statement: Statement) -> float:
        """`max_statement_time`. Asked only once a statement sleeps or waits, which is all the time that it can take."""
        own = STATEMENT_TIME.match(statement.sql)
        rows = [[own[1]]] if own else self.ask("SELECT @@max_statement_time")
        return (float(rows[0][0]) if rows else 0) or math.inf

    def interrupted(self) -> Exception:
        return self.operational_error(1969, "Query execution was interrupted (max_statement_time exceeded)")

    def after(self, statement: Statement, attempt: object, *, ok: bool) -> None:
        self.sleeper = None
        if not statement.is_single and self.is_open:  # it may have begun or ended a transaction
            self.ask_state()
            self.wrote = self.wrote and self.in_transaction
        super().after(statement, attempt, ok=ok)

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

    @property
    def has_taken_locks(self) -> bool:
        """As far as is known without its connection, which may be gone."""
        return self._begun or self._implied or self.holds_names or self.holds_tables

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
        settings = self.ask(f"SHOW SESSION VARIABLES WHERE Variable_name IN ({_SETTINGS})") or []
        self._keepsake = Keepsake(settings, self.leftovers.first or self.leftovers.now() or {})

    def keepsake(self) -> Keepsake | None:
        if self.is_open:
            self.leave_world()
            if self._parents_autocommit not in (None, self.autocommit):
                self.ask(f"SET autocommit = {self._parents_autocommit}")
            if self._keepsake:
                self.ask("KILL CONNECTION_ID()")
        return self._keepsake

    def revive(self, keepsake: Keepsake | None) -> None:
        self.forget_results()
        if keepsake:
            self.reconnect()
            for name, value in keepsake.settings:
                self.ask(f"SET SESSION {name} = '{value}'")
            self.leftovers.move_in(keepsake.state)
        self.ask_state()
