"""Django. Its statements are seen at the driver; these hooks deal with its test cases and its connection per thread.

`TestCase` and a plain `django_db` mark wrap a test in a transaction. For the length of a round, Django is shown a
connection in autocommit mode instead, as in production, on every thread of the jobs. Underneath there is still the
test's one connection, on which a commit keeps the job's work and a rollback undoes it.
"""

import sys
from typing import Any

from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.sessions import Session
from indoubt.core.private_names import require
from indoubt.runtime import loops
from indoubt.runtime.patching import Patch
from indoubt.runtime.scheduler import local

_ADVICE = "Mark the test with pytest.mark.django_db(transaction=True), or use TransactionTestCase."


class Connections:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._wrapped: dict[str, Session] = {}
        self._disguised: list[tuple[Any, dict[str, Any], list[str]]] = []
        self._of_threads: list[Any] = []

    def begin_round(self) -> None:
        if not sys.modules["django.conf"].settings.configured:
            return
        with loops.outside_loop():
            wrappers = sys.modules["django.db"].connections.all(initialized_only=True)
        for wrapper in wrappers:
            session = wrapper.connection and self._hub.session_of(wrapper.connection)
            if session and session.is_open and wrapper.in_atomic_block:
                session.wrap(_ADVICE)
                session.commits_each = True
                self._wrapped[wrapper.alias] = session
                self._disguise(wrapper, session)

    def connect(self, original: Any, wrapper: Any) -> None:
        if not (local.actor and self._hub.scheduler.in_round):
            original(wrapper)
        elif session := self._wrapped.get(wrapper.alias):
            self._disguise(wrapper, session)
        else:
            original(wrapper)
            if local.actor is not self._hub.scheduler.main:
                self._of_threads.append(wrapper)

    def _disguise(self, wrapper: Any, session: Session) -> None:
        hub = self._hub

        def set_autocommit(autocommit: bool) -> None:
            if not autocommit:
                hub.take_turn(session)
                session.holder = hub.attempt()
            if session.holder in (None, hub.attempt()):
                session.commits_each = autocommit

        def commit() -> None:
            with wrapper.wrap_database_errors:
                hub.commit_within(session, lambda: None, session.store_error)

        production = {
            "connection": session.connection(),
            "autocommit": True,
            "in_atomic_block": False,
            "commit_on_exit": True,
            "needs_rollback": False,
            "savepoint_ids": [],
            "atomic_blocks": [],
            "run_on_commit": [],
            "health_check_done": True,
            "_set_autocommit": set_autocommit,
            "_start_transaction_under_autocommit": lambda: set_autocommit(False),
            "_commit": commit,
            "_rollback": session.undo,
            "close": lambda: None,
            "close_if_unusable_or_obsolete": lambda: None,
        }
        state = vars(wrapper)
        self._disguised.append((wrapper, {name: state[name] for name in production if name in state}, [*production]))
        state.update(production)

    def end_round(self) -> None:
        while self._disguised:
            wrapper, before, names = self._disguised.pop()
            for name in names:
                vars(wrapper).pop(name, None)
            vars(wrapper).update(before)
        while self._wrapped:
            self._wrapped.popitem()[1].commits_each = False
        # Nobody else closes them, and an open one keeps the test database from being dropped.
        while self._of_threads:
            wrapper = self._of_threads.pop()
            wrapper._close()
            wrapper.connection = None


PART = Connections


def _connect(hub: Hub, original: Any, wrapper: Any) -> None:
    hub.part(Connections).connect(original, wrapper)


def patches(library: Any) -> list[Patch]:
    require(library, *(f"BaseDatabaseWrapper.{name}" for name in ("_set_autocommit", "_commit", "_rollback", "_close")))
    return [hook(library.BaseDatabaseWrapper, "connect", _connect)]
