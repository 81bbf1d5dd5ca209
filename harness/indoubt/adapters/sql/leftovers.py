"""What jobs leave in a session beyond its transaction: settings, a role, prepared statements, temporary tables.

These die with a process. A pool's or a fixture's connection outlives our crashes and runs, so it is put back by hand,
whenever the application's memory is, which may remember what the session was given.
"""

from abc import ABC, abstractmethod

from indoubt.adapters.sql.housekeeping import is_housekeeping
from indoubt.adapters.sql.senders import Senders
from indoubt.adapters.sql.statements import Statement
from indoubt.core import blind_spots
from indoubt.process.memory import Memory

State = dict[str, str]  # for each thing, the statement that removes it, and the one that makes it or else ""


class Leftovers(ABC):
    def __init__(self) -> None:
        self.first: State | None = None  # before any job changed it
        self._handed: State | None = None  # as the test found it, when it began changes of its own
        self._remembered: State = {}  # by an object that lasts as long as the run
        self._senders: Senders | None = None
        self._names: set[str] = set()
        self._is_changed = False

    @abstractmethod
    def listed(self) -> State | None:
        """What the database can list. None if it cannot be asked now."""

    @abstractmethod
    def send(self, sql: str) -> object:
        """A statement that may fail, and then harms nothing."""

    def names_in(self, statement: Statement) -> set[str]:
        """Of what the statement may make, and the database tells of only when asked by name."""
        return set()

    def named(self, name: str) -> State:
        return {}

    def may_change(self, statement: Statement) -> bool:
        return statement.alters_session

    def now(self) -> State | None:
        state = self.listed()
        return None if state is None else state | self._all_named(self._names)

    def _all_named(self, names: set[str]) -> State:
        return {removal: making for name in sorted(names) for removal, making in self.named(name).items()}

    def before_jobs(self, statement: Statement, connection: object) -> None:
        if not self.may_change(statement) or is_housekeeping():
            return
        if statement.alters_session:
            self._senders = self._senders or Senders(connection)
            self._senders.note()
        names = self.names_in(statement) - self._names
        self._take_in_tests_changes()
        self._names |= names
        self.first = self.now() if self.first is None else self.first | self._all_named(names)
        self._is_changed = self.first is not None

    def before_tests(self, statement: Statement) -> None:
        if self.first is not None and self._handed is None and statement.alters_session and not is_housekeeping():
            self._handed = self.now()

    def _take_in_tests_changes(self) -> None:
        handed, self._handed = self._handed, None
        if handed is None or self.first is None or (now := self.now()) is None:
            return
        kept = {removal: making for removal, making in self.first.items() if removal in now or removal not in handed}
        self.first = kept | dict(now.items() - handed.items())

    def end_round(self, memory: Memory, *, is_rebuilt: bool) -> None:
        """`is_rebuilt` says that an `on_restart` makes the test's objects anew."""
        senders, self._senders = self._senders, None
        if senders is None or self.first is None:
            return
        has_flag = not is_rebuilt and senders.have_set_a_flag()
        lasting = (value for scope, value in memory.outside.fixtures() if scope != "function") if has_flag else ()
        if senders.have_noted_on_connection() or senders.is_any_among(lasting):
            self.first = self.now() or self.first
        elif has_flag and senders.is_any_among(memory.held_by_test()):
            self._remembered = dict((self.now() or {}).items() - self.first.items())

    def put_back(self, *, ends_run: bool = False) -> None:
        if self._is_changed or (ends_run and self._remembered):
            self._take_in_tests_changes()
            remembered = {} if ends_run else self._remembered
            self._is_changed = self.first is not None and not self._go_back_to(self.first | remembered)

    def _go_back_to(self, wanted: State) -> bool:
        return self._become(wanted)

    def move_in(self, state: State) -> None:
        """For a connection that had to be opened again."""
        self._become(state)
        self._is_changed = self.first is not None
        if not all(state.values()):
            what = "a crash lost the test's temporary tables or cursors on an encrypted connection"
            blind_spots.record("store", what, "Connect to the test database without TLS.")

    def _become(self, wanted: State) -> bool:
        """False if the session cannot be asked. It goes twice, since one step may need another, such as the role."""
        for _ in range(2):
            if (now := self.now()) is None:
                return False
            steps = [removal for removal, making in now.items() if wanted.get(removal) != making]
            steps += [making for removal, making in wanted.items() if making and now.get(removal) != making]
            if not steps:
                break
            for step in steps:
                self.send(step)
        return True
