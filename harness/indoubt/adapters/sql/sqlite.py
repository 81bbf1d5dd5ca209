"""An SQLite connection in races and crashes.

A child can use its parent's connection to a file as long as no transaction is open at the fork. What the file does not
carry back to the parent travels another way: an in-memory database as an image, and work inside the test's own
transaction as the statements that did it.
"""

import gc
import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakSet

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.leftovers import Leftovers, State
from indoubt.adapters.sql.sessions import Session
from indoubt.adapters.sql.sqlite_cursors import read_ahead
from indoubt.adapters.sql.sqlite_internals import connect, is_reading, share_between_threads
from indoubt.adapters.sql.statements import Rows
from indoubt.core.errors import HarnessError
from indoubt.runtime import foreign_threads
from indoubt.runtime.scheduler import local

new_cursor = sqlite3.Connection.cursor
EXECUTES = {name: getattr(sqlite3.Cursor, name) for name in ("execute", "executemany", "executescript")}
_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED_SHAREDCACHE)
_PRAGMAS = ("foreign_keys", "query_only", "read_uncommitted", "recursive_triggers", "ignore_check_constraints")
_COLUMNS = """
SELECT t.name, c.name, printf('"%w"', t.name),
    printf('CASE typeof("%w") WHEN ''blob'' THEN NULL ELSE CAST("%w" AS text) END', c.name, c.name)
FROM (SELECT * FROM sqlite_master UNION ALL SELECT * FROM sqlite_temp_master) t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND t.rootpage
"""
_DEFINITIONS = """
SELECT CASE type WHEN 'view' THEN 'named' ELSE 'written' END, tbl_name, sql
FROM (SELECT * FROM sqlite_master UNION ALL SELECT * FROM sqlite_temp_master) WHERE type IN ('view', 'trigger')
"""


class Sent(NamedTuple):
    method: str
    sql: str
    args: tuple[Any, ...] = ()


class _Leftovers(Leftovers):
    def __init__(self, sample: Callable[[str], Rows]) -> None:
        super().__init__()
        self._sample = sample

    def send(self, sql: str) -> Rows:
        return self._sample(sql)

    def listed(self) -> State:
        made = self.send("""SELECT printf('DROP %s temp."%w"', type, name) FROM sqlite_temp_master""")
        attached = [name for number, name, _ in self.send("PRAGMA database_list") if int(number) > 1]
        pragmas = {
            f"-- {name}": f"PRAGMA {name} = {value}" for name in _PRAGMAS for (value,) in self.send(f"PRAGMA {name}")
        }
        return pragmas | dict.fromkeys([*(drop for (drop,) in made), *(f'DETACH "{name}"' for name in attached)], "")


class SqliteSession(Session):
    may_read_clock_unseen = False  # it asks the world, in `sqlite_internals`

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.log: list[Sent] = []  # what the jobs did in the open transaction
        self.cursors: WeakSet[sqlite3.Cursor] = WeakSet()  # that jobs have read from
        self._reopen: list[Sent] = []
        self._busy_timeout_ms: int | None = None  # the user's, while ours is in force
        self._shares_transaction = False  # with the parent
        self._is_set_aside = False  # its transaction is, while a task reads
        self.leftovers = _Leftovers(self.sample)
        super().__init__(connection)

    @property
    def is_open(self) -> bool:
        try:
            return (connection := self.connection()) is not None and isinstance(connection.in_transaction, bool)
        except sqlite3.ProgrammingError:
            return False

    @property
    def in_transaction(self) -> bool:
        return bool(self.connection().in_transaction)

    @property
    def autocommit(self) -> bool:
        mode = getattr(self.connection(), "autocommit", -1)  # Python 3.12 and later
        return self.connection().isolation_level is None if mode == -1 else bool(mode)

    @property
    def in_memory(self) -> bool:
        return not self.file

    @property
    def file(self) -> object:
        return self._ask("PRAGMA database_list")[0][2]

    @cached_property
    def database(self) -> str:
        return str(self.file or id(self.connection()))

    def columns(self) -> Rows | None:
        return None if self.in_transaction and not is_reading(self.connection()) else self.sample(_COLUMNS)

    def definitions(self) -> Rows:
        return self.sample(_DEFINITIONS)

    def sample(self, sql: str) -> Rows:
        try:
            return [[each.decode() if isinstance(each, bytes) else str(each) for each in row] for row in self._ask(sql)]
        except (sqlite3.Error, UnicodeError):
            return []

    def store_error(self) -> Exception:
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_IOERR_WRITE, "SQLITE_IOERR_WRITE"
        return error

    def fail_write(self) -> None:
        self.lose_transaction()

    def run(self, sql: str) -> object:
        rows = self._ask(sql)
        if sql == "ROLLBACK" and getattr(self.connection(), "autocommit", None) is False:
            self._ask("BEGIN")  # such a connection is always in a transaction
        self.note(Sent("execute", sql))
        return rows

    def _ask(self, sql: str) -> list[Any]:
        share_between_threads(self.connection())
        cursor = new_cursor(self.connection())
        cursor.row_factory = None
        rows: list[Any] = EXECUTES["execute"](cursor, sql).fetchall()
        return rows

    def note(self, sent: Sent) -> None:
        if self.is_open and self.in_transaction:
            self.log.append(sent._replace(args=tuple(map(_snapshot, sent.args))))
        else:
            self.log, self._shares_transaction = [], False

    def _replay(self, log: list[Sent]) -> None:
        share_between_threads(self.connection())
        for method, sql, args in log:
            EXECUTES[method](new_cursor(self.connection()), sql, *args).fetchall()

    def read_what_is_committed(self, hub: Hub, read: Callable[[], Any]) -> Any:
        """For a task. A shared cache, as in Django's test database, would make it wait for its publisher's commit."""
        try:
            return read()
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_LOCKED_SHAREDCACHE:
                raise
        for other in hub.sessions():
            if isinstance(other, SqliteSession) and other is not self and other.log and not other.wrapped_by:
                other._ask("ROLLBACK")
                other._ask("BEGIN")
                other._is_set_aside = True
        return read()

    def resume_transactions(self, hub: Hub, *, only_own: bool) -> None:
        """Before a statement that must meet what was set aside for a task's read."""
        for each in [self] if only_own else hub.sessions():
            if isinstance(each, SqliteSession) and each._is_set_aside:
                each._is_set_aside = False
                if each.log and each.in_transaction:
                    each._ask("ROLLBACK")
                    each._replay(each.log)

    def when_unlocked(self, hub: Hub, act: Callable[[], Any], *, sets_timeout: bool) -> Any:
        """Waits in the scheduler, not in SQLite, for a lock that a paused job holds."""
        if local.actor is None or not self.is_open or (self._busy_timeout_ms is None and _is_alone(hub)):
            return act()
        if sets_timeout:
            self._restore_timeout()
            return act()
        if self._busy_timeout_ms is None:
            self._busy_timeout_ms = self._ask("PRAGMA busy_timeout")[0][0]
            self._ask("PRAGMA busy_timeout = 0")
        outcome: list[Any] = []

        def attempt() -> bool:
            try:
                outcome.append(act())
            except sqlite3.OperationalError as error:
                if getattr(error, "sqlite_errorcode", None) not in _LOCKED:
                    raise
                hub.collect_after(other for other in hub.sessions() if other.owner)
            return bool(outcome)

        timeout_s = (self._busy_timeout_ms or 0) / 1000
        if attempt() or hub.scheduler.wait(attempt, timeout_s, "an SQLite lock", sleeping=True):
            return outcome[0]
        return act()

    def clear_way(self, hub: Hub) -> None:
        """What jobs left open gives way to a write of the test's, which may be emptying its tables."""
        for other in hub.sessions() if self.is_open else ():
            if (
                other.owner
                and other is not self
                and isinstance(other, SqliteSession)
                and other.file == (self.file or None)
            ):
                other.drop_leaked()

    def _restore_timeout(self) -> None:
        if self._busy_timeout_ms is not None:
            self._ask(f"PRAGMA busy_timeout = {self._busy_timeout_ms}")
            self._busy_timeout_ms = None

    def drop_leaked(self) -> None:
        if self.user is not None and not self.inherited:  # a job's cursor would have died, and its lock with it
            read_ahead(self.connection(), self.cursors)
        super().drop_leaked()

    def end_round(self) -> None:
        super().end_round()
        self._restore_timeout()
        self._reopen, self._is_set_aside = [], False
        if self.owner is None:
            self.log = []

    def before_fork(self, is_joined: Callable[[Any], bool]) -> None:
        """Two processes cannot both end a transaction on a file."""
        read_ahead(self.connection(), self.cursors)
        if not self.in_transaction and is_reading(self.connection()) and not self.in_memory:
            gc.collect()
            if self.is_open and is_reading(self.connection()):
                raise HarnessError(
                    "an open SQLite blob or backup holds a lock that the process of a crashing job cannot share. Close "
                    "it before the job runs."
                )
        if not (self.is_open and self.in_transaction) or self.wrapped_by or self.in_memory:
            return
        if self.owner is not None:  # leaked by a job: the child opens it again, and may yet commit it
            self._reopen, self.log = self.log, []
            self._ask("ROLLBACK")
        elif not is_joined(self.connection()):
            self._ask("COMMIT")
        if not self.in_transaction and getattr(self.connection(), "autocommit", None) is False:
            self._ask("BEGIN")

    def inherit(self) -> None:
        if self._reopen:
            if not self.in_transaction and not self._reopen[0].sql.lstrip().lower().startswith("begin"):
                self._ask("BEGIN")
            self._replay(self._reopen)
        elif self.in_transaction and self.owner is None:
            self._share_transaction()

    def wrap(self, advice: str) -> None:
        if self.inherited and not self.in_transaction:
            self._share_transaction()
        super().wrap(advice)

    def _share_transaction(self) -> None:
        self.log, self._shares_transaction = [], True
        self._ask("PRAGMA cache_spill = OFF")  # the child's pages must never reach the file

    def keepsake(self) -> list[Sent] | bytes | None:
        if self._shares_transaction:
            return self.log
        return image_of(self.connection()) if self.is_open and self.in_memory else None

    def revive(self, keepsake: list[Sent] | bytes | None) -> None:
        if isinstance(keepsake, list):
            self._replay(keepsake)
        elif keepsake is not None:
            if self.in_transaction:
                self._ask("ROLLBACK")
            share_between_threads(self.connection())
            load_image(keepsake, self.connection())
            if getattr(self.connection(), "autocommit", None) is False:
                self._ask("BEGIN")


class Files:
    """The connections that no hook has seen, and the in-memory databases that several connections share."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.shared_uris: set[str] = set()

    def before_fork(self) -> None:
        if _may_be_writing():
            for each in gc.get_objects():
                if issubclass(type(each), sqlite3.Connection):
                    self._hub.session(each, SqliteSession)

    def at_death(self) -> list[Callable[[], None]]:
        steps: list[Callable[[], None]] = []
        for uri in self.shared_uris:
            with closing(connect(uri, uri=True)) as connection:
                if image := image_of(connection):
                    steps.append(partial(_load_shared, image, uri))
        return steps


def image_of(connection: sqlite3.Connection) -> bytes | None:
    share_between_threads(connection)
    with suppress(sqlite3.OperationalError):  # an empty database has no image
        return connection.serialize()
    return None


def load_image(image: bytes, target: sqlite3.Connection) -> None:
    with closing(connect(":memory:")) as source:
        source.deserialize(image)
        source.backup(target, progress=_fail_if_locked)


def _fail_if_locked(status: int, remaining: int, total: int) -> None:
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # `backup` would try again for ever
        raise sqlite3.OperationalError("an in-memory database is locked, so what a crashed job committed is lost")


def _load_shared(image: bytes, uri: str) -> None:
    with closing(connect(uri, uri=True)) as target:
        load_image(image, target)


def _snapshot(value: Any) -> Any:
    """Parameters as they are now, in a form that can be pickled."""
    if isinstance(value, Mapping):
        return {name: _snapshot(each) for name, each in value.items()}
    if type(value) in (list, tuple, sqlite3.Row):
        return [_snapshot(each) for each in value]
    return bytes(value) if isinstance(value, memoryview) else value


def _is_alone(hub: Hub) -> bool:
    """Whether only another process, or a thread that we do not run, could hold a lock."""
    scheduler = hub.scheduler
    if len(scheduler.actors) > 1 or scheduler.paused:
        return False
    in_transaction = [each.in_transaction for each in hub.sessions()]
    return len(in_transaction) == 1 or not any(in_transaction) or bool(_strangers(hub))


def _strangers(hub: Hub) -> list[Any]:
    return foreign_threads.strangers([actor.thread for actor in hub.scheduler.actors])


def _may_be_writing() -> bool:
    """Saves a walk of the heap: a write transaction on a file keeps its journal open."""
    try:
        descriptors = os.listdir("/proc/self/fd")
    except OSError:
        return True
    for descriptor in descriptors:
        with suppress(OSError):
            if os.readlink(f"/proc/self/fd/{descriptor}").endswith(("-journal", "-wal")):
                return True
    return False
