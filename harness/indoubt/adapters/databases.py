"""The database libraries that a world hooks into, each only once the user has imported it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from indoubt.adapters.on_demand import Surroundings
from indoubt.adapters.sql import lent_sessions
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.real_rows import RealRows
from indoubt.core.verdict import Plan
from indoubt.process.memory import Memory
from indoubt.runtime.imports import after_import
from indoubt.runtime.patching import Patch, applied

# Each module of ours has `patches(library)`.
_LIBRARIES = {
    "sqlite3": "on_sqlite",
    "aiosqlite": "on_aiosqlite",
    "psycopg": "on_psycopg",
    "psycopg_pool": "on_psycopg_pool",
    "psycopg2": "on_psycopg2",
    "asyncpg": "on_asyncpg",
    "pymysql": "on_pymysql",
    "MySQLdb.connections": "on_mysqlclient",
    "sqlalchemy": "on_sqlalchemy",
    "sqlalchemy.orm": "on_sqlalchemy",
    "django.db.backends.base.base": "on_django",
}


class Databases(Hub):
    def __init__(self, around: Surroundings, plan: Plan, memory: Memory, is_rebuilt: Callable[[], bool]) -> None:
        real_rows = RealRows(around.scheduler.clock, plan.seed, is_baseline=not plan.schedule)
        super().__init__(around.scheduler, around.points, real_rows)
        self._is_repeated, self._memory, self._is_rebuilt = around.is_repeated, memory, is_rebuilt

    def end_round(self, *, crashed: bool) -> None:
        for session in self.sessions():
            session.leftovers.end_round(self._memory, is_rebuilt=self._is_rebuilt())
        super().end_round(crashed=crashed)
        if self.failed:
            lent_sessions.mend(self, self._memory)

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as undo:

            def hook(name: str) -> None:
                # A test's MagicMock in sys.modules has nothing to patch.
                if isinstance(library := sys.modules.get(name), ModuleType):
                    ours, patches = _hooks_for(name, library)
                    undo.enter_context(applied(patches))
                    self.libraries.append(ours)

            for name in _LIBRARIES:
                hook(name)
            undo.enter_context(after_import(_LIBRARIES, hook))
            Hub.current = self
            try:
                yield
            finally:
                try:
                    self.close(is_repeated=self._is_repeated())
                finally:
                    Hub.current = None


@cache
def _hooks_for(name: str, library: ModuleType) -> tuple[Any, list[Patch]]:
    ours = import_module(f"indoubt.adapters.sql.{_LIBRARIES[name]}")
    return ours, ours.patches(library)
