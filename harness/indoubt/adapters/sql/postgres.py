"""A PostgreSQL connection in crashes, whichever driver made it.

A forked child talks over its parent's socket while the parent waits for it. So the job finds the session as the test
left it, with its settings, temporary tables and open transaction. Before it dies, the child rolls back and unlocks.
"""

import math
import os
from abc import abstractmethod
from typing import Any, NamedTuple, Protocol

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.leftovers import State
from indoubt.adapters.sql.postgres_idling import IdleLimit
from indoubt.adapters.sql.postgres_leftovers import PostgresLeftovers
from indoubt.adapters.sql.postgres_text import FIRST_USERS_OID
from indoubt.adapters.sql.postgres_timers import Timeout, Timers, timeout_of
from indoubt.adapters.sql.sessions import Nap, Session
from indoubt.adapters.sql.statements import Rows, Statement
from indoubt.core import blind_spots

IDLE, ACTIVE, IN_TRANSACTION, IN_ERROR = range(4)  # libpq's transaction statuses
_NEVER_WAIT = ("begin", "rollback", "savepoint", "release", "set", "reset", "show")
# In this order, so that asking for a table's size cannot wait for a lock.
_COLUMNS = f"""
SELECT relname::text, attname::text, attrelid::regclass::text, format('%I::text COLLATE "C"', attname)
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
WHERE attnum > 0 AND NOT attisdropped AND (typcategory IN ('D', 'N', 'S', 'R') OR typname ~ '^(json|_time|_date)')
AND attrelid = ANY (ARRAY(
    SELECT oid FROM pg_class WHERE oid >= {FIRST_USERS_OID} AND relkind IN ('r', 'm') AND CASE
    WHEN oid NOT IN (SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
        AND pid <> pg_backend_pid()) AND NOT pg_is_other_temp_schema(relnamespace)
    THEN pg_relation_size(oid) > 0 END))
"""
# Printing a view can wait for a lock, so its dependencies stand for its text.
_DEFINITIONS = f"""
WITH dependants AS (
    SELECT tableoid AS class, oid, 'named' AS use, proname AS name FROM pg_proc
    UNION ALL SELECT r.tableoid, r.oid, 'named', relname FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class
    WHERE relkind = 'v'
    UNION ALL SELECT p.tableoid, p.oid, 'named', relname FROM pg_policy p JOIN pg_class c ON c.oid = polrelid
    UNION ALL SELECT t.tableoid, t.oid, 'written', relname FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid
    WHERE NOT tgisinternal
)
SELECT use, name::text, concat_ws(' ', relname, attname, proname)
FROM dependants d JOIN pg_depend ON (classid, objid) = (class, d.oid) AND objid >= {FIRST_USERS_OID}
LEFT JOIN pg_class c ON c.oid = refobjid LEFT JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
LEFT JOIN pg_proc p ON p.oid = refobjid
UNION ALL SELECT 'named', proname::text, prosrc FROM pg_proc WHERE oid >= {FIRST_USERS_OID}
UNION ALL SELECT 'named', parent.relname::text, child.relname::text
FROM pg_inherits JOIN pg_class parent ON parent.oid = inhparent JOIN pg_class child ON child.oid = inhrelid
"""
_ADVISORY_LOCKS = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"


class Line(Protocol):
    """A second connection, from which to ask about the first."""

    def ask(self, sql: str) -> Rows: ...

    def close(self) -> None: ...


class Keepsake(NamedTuple):
    lost: bool  # the parent's copy cannot go on over the same socket
    state: State | None  # for the connection that replaces it
    emptied: set[str]
    of_driver: Any = None


class PostgresSession(Session):
    pid: int
    socket: int
    conninfo: str
    leftovers: PostgresLeftovers

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.scheduled = False  # last used by a thread that the scheduler runs
        self.may_time_out = False
        self.timeout: Timeout | None = None  # what ends the wait of the job's statement that is on its way
        self.used_advisory = False
        self.was_in_transaction = False  # when last seen: a closed connection cannot be asked
        self.lost = False
        self.has_slept = False  # the statement on its way counts its sleeps
        self.leftovers = PostgresLeftovers(self.try_out, self.reopen)
        self.idle_limit = IdleLimit(self.run)
        self._was_cut_off = False  # its transaction idled too long, and the job has yet to learn that
        self._timers = Timers(self)
        self._inherited_state: State | None = None

    @property
    @abstractmethod
    def status(self) -> int: ...

    @property
    @abstractmethod
    def encrypted(self) -> bool: ...

    @abstractmethod
    def run(self, sql: str) -> Rows | None:
        """None if it failed, as any statement does in an aborted transaction."""

    @abstractmethod
    def open_line(self) -> Line: ...

    @abstractmethod
    def resume(self, *, reconnect: bool) -> None:
        """Brings the driver up to date with what a child did to the session."""

    @abstractmethod
    def error(self, sqlstate: str, message: str) -> Exception:
        """As the driver would raise it."""

    def in_place_of(self, error: BaseException | None, sqlstate: str, message: str) -> BaseException | None:
        """What to raise for a statement that we cancelled, where the server would have ended it later."""
        return self.error(sqlstate, message)

    @property
    def may_listen(self) -> bool:
        """Whether a wait on its socket is a wait for notifications."""
        return False

    def hear(self) -> bool:
        """Fetches every notification so far. True if whoever watches the socket has yet to be told of one."""
        return False

    def store_error(self) -> Exception:
        return self.error("58030", "could not write to file: Input/output error")

    def try_out(self, sql: str) -> Rows | None:
        """Like `run`, but a failure aborts no transaction."""
        if self.status != IN_TRANSACTION:
            return self.run(sql)
        self.run("SAVEPOINT indoubt_try")
        rows = self.run(sql)
        if rows is None:
            self.run("rollback to indoubt_try")  # in lower case, which the drivers' sessions do not take for a job's
        self.run("RELEASE indoubt_try")
        return rows

    @property
    def database(self) -> str:
        return self.conninfo

    def columns(self) -> Rows | None:
        return self.try_out(_COLUMNS)

    def definitions(self) -> Rows:
        return self.sample(_DEFINITIONS)

    def sample(self, sql: str) -> Rows:
        return self.try_out(sql) or []

    @property
    def in_transaction(self) -> bool:
        if self.status == ACTIVE:  # in a pipeline, or blocked
            return self.was_in_transaction or not self.autocommit
        return self.status in (IN_TRANSACTION, IN_ERROR)

    @property
    def is_aborted(self) -> bool:
        return self.is_open and self.status == IN_ERROR

    @property
    def is_mid_exchange(self) -> bool:
        return self.status == ACTIVE

    def before(self, statement: Statement) -> None:
        self.end_if_idle_too_long()
        if self._was_cut_off:
            self._report_cut(statement)
        super().before(statement)
        if not (statement.verb in _NEVER_WAIT and statement.is_single) and self._may_meet_a_lock():
            self._take_over_timeouts(statement)

    @property
    def idle_left_s(self) -> float:
        if (left_s := self.idle_limit.left_s) == math.inf or self.sending or not self.is_open:
            return math.inf
        return left_s if self.in_transaction and not self.is_mid_exchange else math.inf

    def end_if_idle_too_long(self) -> None:
        """The server would hang up. We do so only to a job's own connection, since later runs need any other."""
        if self.idle_left_s > 0 or Hub.current is None:
            return
        Hub.current.session_of(self.connection())  # in a child, this may be its first use
        self.idle_limit.stop()
        if self.owner is not None:
            self.drop_leaked()
            self.unlock()
            self._was_cut_off = True
        elif self.holder is not None:
            what = "a job outlasted idle_in_transaction_session_timeout inside the test's transaction, which went on"
            blind_spots.record("clock", what, "Commit what the test arranges before it runs a job.")

    def _report_cut(self, statement: Statement) -> None:
        self._was_cut_off = False
        if self.is_jobs_own:
            self.run("SELECT pg_terminate_backend(pg_backend_pid())")
        elif not statement.ends:
            self.fail_write()
            super().after(statement, self.user, ok=False)
        if self.is_jobs_own or not (statement.ends and statement.verb == "rollback"):
            raise self.error("25P03", "terminating connection due to idle-in-transaction timeout")

    def _may_meet_a_lock(self) -> bool:
        others = (each for each in Hub.current.sessions() if each is not self) if Hub.current else ()
        return any(
            each.in_transaction
            or each.used_advisory
            or (each.user is not self.user and getattr(each.user, "running", False))
            for each in others
            if isinstance(each, PostgresSession)
        )

    def _take_over_timeouts(self, statement: Statement) -> None:
        if (limits := self._timers.limits()) is not None:
            self.timeout = min((timeout_of(*each) for each in limits.items()), default=None)
            self.may_time_out = bool(limits) or (statement.sets_timeout and not statement.is_single)
            if not statement.sets_timeout:
                self._timers.pause(limits)

    def nap(self) -> Nap | None:
        return self._timers.nap() if self.has_slept else None

    def after(self, statement: Statement, attempt: object, *, ok: bool) -> None:
        self.timeout, self.has_slept = None, False
        if self.is_open:
            self._timers.resume()
        self.may_time_out |= statement.sets_timeout
        self.used_advisory |= statement.advisory > 0 and attempt is not None
        super().after(statement, attempt, ok=ok)
        self.idle_limit.may_be_set |= statement.sets_timeout
        if attempt and self.is_open and self.in_transaction:
            self.idle_limit.start()
        else:
            self.idle_limit.stop()

    def fail_write(self) -> None:
        """The transaction refuses every statement until it is rolled back."""
        if not self.in_transaction:
            self.run("BEGIN")  # the drivers put that off
        self.run("DO $$ BEGIN RAISE io_error; END $$")

    def crash(self) -> None:
        self.used_advisory |= self.user is not None  # a stored function can take one too
        super().crash()

    def unlock(self) -> None:
        if self.used_advisory:
            self.run("SELECT pg_advisory_unlock_all()")
        self.used_advisory = self._was_cut_off = False
        self._timers.resume()
        super().unlock()

    def inherit(self) -> None:
        # The state of an encrypted stream moves on in the child alone.
        self.lost = self.encrypted
        if self.lost and self.owner is None and (self.wrapped_by or self.has_written()) and (hub := Hub.current):
            hub.refuse(
                "a crash cannot keep the test's open transaction on an encrypted PostgreSQL connection. Add "
                "sslmode=disable to the test database's settings, or commit what the test arranges."
            )
        if self.lost:
            self._inherited_state = self.leftovers.now()

    def has_written(self) -> bool:
        return self.status == IN_TRANSACTION and self.run("SELECT txid_current_if_assigned() IS NULL") == [["f"]]

    def detach(self) -> None:
        """In a child that is about to close its parent's connection: the server must not hear the goodbye."""
        self.borrowed = False
        self.owner = self.owner or True
        self.crash()
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, self.socket)
        os.close(nowhere)

    def keepsake(self) -> Keepsake:
        state = (self.leftovers.first or self._inherited_state) if self.lost else None
        if state and self.is_open:
            state = state | (self.leftovers.unlisted() or {})
        return Keepsake(self.lost, state, self.leftovers.emptied)

    def revive(self, keepsake: Keepsake) -> None:
        self.resume(reconnect=keepsake.lost)
        self.leftovers.emptied |= keepsake.emptied
        if keepsake.state:
            self.leftovers.move_in(keepsake.state)

    def reopen(self, state: State) -> bool:
        """False if that would lose a transaction or a lock of the test's."""
        if self.status != IDLE or self.run(_ADVISORY_LOCKS) != []:
            return False
        if Hub.current and Hub.current.in_child:
            self.lost = True  # the parent does it
        else:
            self.reconnect()
            self.leftovers.move_in(state)
        return True

    def reconnect(self) -> None:
        self.resume(reconnect=True)


def conninfo_of(options: dict[str, str]) -> str:
    quoted = {name: value.replace("\\", "\\\\").replace("'", "\\'") for name, value in options.items()}
    return " ".join(f"{name}='{value}'" for name, value in quoted.items())
