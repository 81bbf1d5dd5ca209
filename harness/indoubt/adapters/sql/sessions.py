"""One connection, and whose transaction is open on it.

A transaction that a job opened dies in a crash. One that the test opened is *borrowed*: it holds what the test
arranged, so a crash only goes back to a savepoint, the *mark*, laid before the job's first uncommitted statement.
A test can also *wrap* its jobs in a transaction that is never committed. A commit then just drops the mark.
"""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from indoubt.adapters.sql.leftovers import Leftovers
from indoubt.adapters.sql.statements import ROLLBACK, Rows, Statement


class Nap(NamedTuple):
    """What a statement would have slept on the server."""

    seconds: float
    error: Exception | None = None  # that would have cut it short


class Session(ABC):
    leftovers: Leftovers
    may_read_clock_unseen = True

    def __init__(self, connection: Any) -> None:
        self.connection: Callable[[], Any]
        try:
            self.connection = weakref.ref(connection)  # a strong one would keep a dropped connection's locks
        except TypeError:  # a plain sqlite3 connection, made before the world and so long-lived anyway
            self.connection = lambda: connection
        self.made_in: object = None  # the attempt that opened the connection
        self.is_jobs_own = False  # a job opened it with no pool, so whatever keeps it remembers how it was set up
        self.inherited = False  # this is a forked child, and the connection is the parent's too
        self.touched = False  # used since the last fork
        self.user: object = None  # the last attempt to use it
        self.sending = False  # a statement is on its way
        self.began_s: float | None = None  # the world's time when its transaction began
        self.advisory = 0  # the locks it may hold beyond its transaction
        self._forget_transaction()

    @property
    @abstractmethod
    def is_open(self) -> bool: ...

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    @property
    @abstractmethod
    def autocommit(self) -> bool: ...

    @abstractmethod
    def run(self, sql: str) -> object:
        """A statement of our own, unseen by the hooks."""

    @property
    @abstractmethod
    def database(self) -> str: ...

    @abstractmethod
    def columns(self) -> Rows | None:
        """For each column: its table and name, and SQL for the table and for its text. None if it is no time to ask."""

    @abstractmethod
    def definitions(self) -> Rows:
        """A use, "named" or "written", the name of what is so used, and text that names what the use leads to."""

    @abstractmethod
    def sample(self, sql: str) -> Rows:
        """Leaves no lock or snapshot behind, and is empty if the query fails."""

    def nap(self) -> Nap | None:
        """Asked once a statement is answered."""
        return None

    @abstractmethod
    def store_error(self) -> Exception: ...

    @abstractmethod
    def fail_write(self) -> None:
        """What an I/O error in a write does to the transaction that it is part of."""

    def fail_commit(self) -> None:
        """Every database rolls back a transaction that it could not commit."""
        self.lose_transaction()

    def lose_transaction(self) -> None:
        if not self.borrowed:
            if self.in_transaction:
                self.run("ROLLBACK")
        elif not (self._savepoints or self.blocks):  # else a savepoint stands in for it, and its maker goes back there
            self.undo()

    @abstractmethod
    def keepsake(self) -> Any:
        """In a child that is about to die: what the parent's copy of the connection needs in `revive`."""

    @abstractmethod
    def revive(self, keepsake: Any) -> None: ...

    @property
    def is_aborted(self) -> bool:
        """Whether its transaction refuses every statement until it is rolled back."""
        return False

    def has_written(self) -> bool:
        return self.in_transaction

    def before_fork(self, is_joined: Callable[[Any], bool]) -> None:  # noqa: B027
        """`is_joined` says whether an ORM's sessions are bound to the test's transaction on a connection."""

    def inherit(self) -> None:  # noqa: B027
        """In a child, before its first use of the parent's connection."""

    def end_round(self) -> None:
        self.marked = False

    def _forget_transaction(self) -> None:
        self.owner: object = None  # the attempt whose transaction is open
        self.holder: object = None  # the attempt whose uncommitted work a second job must keep out of
        self.borrowed = self.marked = False
        self.arranged = False  # borrowed, with writes of the test's in it
        self.rollback_owed = False
        self.wrapped_by = ""  # what to do instead, for the error about jobs that overlap
        self.commits_each = False  # wrapped, and outside any block of the job's
        self.blocks = 0  # the driver's open blocks that would be transactions but for the test's
        self._savepoints: set[str] = set()  # made since the mark
        self._released: list[str] = []  # made before the round, and expected by the parent after a crash
        self._made: set[str] = set()

    @property
    def commits_now(self) -> bool:
        return self.commits_each or (self.autocommit and not self.in_transaction)

    def wrap(self, advice: str) -> None:
        if not self.in_transaction:
            self.run("BEGIN")  # the drivers put that off
        self.owner, self.borrowed, self.wrapped_by = None, True, advice

    def before(self, statement: Statement) -> None:
        """A job is about to send the statement."""
        if not self.in_transaction:
            self._forget_transaction()
        elif self.owner is None:
            self.borrowed = True
            self.arranged = self.arranged or (not self.marked and (bool(self.wrapped_by) or self.has_written()))
        if self.borrowed and not self.marked and not statement.ends:
            self.marked, self._savepoints = self.run("SAVEPOINT indoubt") is not None, set()

    def after(self, statement: Statement, attempt: object, *, ok: bool) -> None:
        """`attempt` is None for a statement of the test's."""
        if ok and attempt:
            self.advisory = max(0, self.advisory + statement.advisory)
        if not (self.is_open and self.in_transaction):
            self._forget_transaction()
        elif attempt is None:
            self._after_tests(statement)
        elif self.commits_each:
            self._after_wrapped_autocommit(statement, ok=ok)
        else:
            self._after_jobs(statement, attempt, ok=ok)

    def _after_tests(self, statement: Statement) -> None:
        """A write of the test's makes the open transaction its own."""
        if not statement.only_reads:
            self.owner = None

    def _after_wrapped_autocommit(self, statement: Statement, *, ok: bool) -> None:
        if not ok:
            self.undo()  # as in production, a failed statement leaves the connection usable
        elif not statement.only_reads:
            self.marked = False

    def _after_jobs(self, statement: Statement, attempt: object, *, ok: bool) -> None:
        self.owner = None if self.borrowed else attempt
        if not (ok and (statement.only_reads or statement.ends)):
            self.holder = attempt
        if ok and statement.savepoint:
            self._note_savepoint(statement.verb, statement.savepoint)

    def _note_savepoint(self, verb: str, name: str) -> None:
        if verb == "savepoint":
            self._savepoints.add(name)
            self._made.add(name)
        elif name not in self._savepoints:  # older than the mark, which went with it
            self.marked = False
            if verb == "release" and name not in self._made:
                self._released.append(name)

    def keep(self) -> None:
        """A commit inside the test's transaction."""
        self.marked, self.holder = False, None

    def undo(self) -> None:
        """A rollback inside the test's transaction."""
        self.holder = None
        if self.marked:
            self.run("ROLLBACK TO SAVEPOINT indoubt")

    def spares_arrangement(self, statement: Statement) -> bool:
        """Stands in for a job's `rollback()`, which only a fault may cause and which would undo the test's work too."""
        if statement is not ROLLBACK or not self.arranged:
            return False
        self.undo()
        self.rollback_owed = True
        return True

    def crash(self) -> None:
        """Does what the death of the process would."""
        if self.borrowed and self.in_transaction:
            self.undo()
            while self.inherited and self._released:
                self.run(f"SAVEPOINT {self._released.pop()}")
        else:
            self.drop_leaked()
        self.unlock()
        self.leftovers.put_back()

    def drop_leaked(self) -> None:
        if self.owner is not None and self.in_transaction:
            self.run("ROLLBACK")
            self._forget_transaction()

    def unlock(self) -> None:
        self.advisory = 0

    def begin_round(self) -> None:
        self._made, self._released = set(), []
