"""`lock_timeout`, `statement_timeout` and `pg_sleep` in the world's time."""

from typing import NamedTuple, Protocol

from indoubt.adapters.sql.postgres_text import SLEPT
from indoubt.adapters.sql.sessions import Nap
from indoubt.adapters.sql.statements import Rows

_UNITS_S = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86_400}
_SQLSTATES = {"lock_timeout": "55P03", "statement_timeout": "57014"}
PAUSED = "2147483647ms"  # not 0, which a job may choose too


class Timeout(NamedTuple):
    seconds: float
    sqlstate: str
    message: str


class _Session(Protocol):
    @property
    def in_transaction(self) -> bool: ...
    @property
    def is_mid_exchange(self) -> bool: ...
    def run(self, sql: str) -> Rows | None: ...
    def error(self, sqlstate: str, message: str) -> Exception: ...


class Timers:
    """Whoever set a timeout, the session is asked for it. With SHOW, since a SELECT would fix a snapshot early."""

    def __init__(self, session: _Session) -> None:
        self._session = session
        self._paused: dict[str, str] = {}  # the user's values, for the length of a statement
        self._owed: dict[str, str] = {}  # paused outside a transaction, so only put back for good outside one

    def limits(self) -> dict[str, str] | None:
        """Those that are set. None if the session cannot be asked."""
        shown = {name: self._show(name) for name in _SQLSTATES}
        if None in shown.values():
            return None
        users = self._owed | self._paused
        return {
            name: users.get(name, each) if each == PAUSED else each
            for name, each in shown.items()
            if each and each != "0"
        }

    def _show(self, name: str) -> str | None:
        rows = self._session.run(f"SHOW {name}")
        return rows[0][0] if rows else None

    def pause(self, limits: dict[str, str]) -> None:
        """The server's own timers would count the real time that other jobs take."""
        self._paused = limits
        if not self._session.in_transaction:
            self._owed |= limits
        for name in limits:
            self._set(name, PAUSED)

    def resume(self) -> None:
        paused, self._paused = self._paused, {}
        if self._owed and not self._session.in_transaction and not self._session.is_mid_exchange:
            paused, self._owed = self._owed | paused, {}
        for name, value in paused.items():
            if self._show(name) == PAUSED:
                self._set(name, value)

    def _set(self, name: str, value: str) -> None:
        self._session.run(f"SET {'LOCAL' if self._session.in_transaction else 'SESSION'} {name} = '{value}'")

    def nap(self) -> Nap:
        """What the last statement's calls of `pg_sleep` have added up."""
        rows = self._session.run(f"SELECT current_setting('{SLEPT}', true), set_config('{SLEPT}', '', false)")
        seconds = float(rows[0][0] or 0) if rows else 0.0
        if limit := (self.limits() or {}).get("statement_timeout"):
            timeout = timeout_of("statement_timeout", limit)
            if timeout.seconds <= seconds:
                return Nap(timeout.seconds, self._session.error(timeout.sqlstate, timeout.message))
        return Nap(seconds)


def timeout_of(name: str, shown: str) -> Timeout:
    return Timeout(seconds_of(shown), _SQLSTATES[name], f"canceling statement due to {name.replace('_', ' ')}")


def seconds_of(shown: str) -> float:
    unit = shown.lstrip("0123456789")
    return int(shown.removesuffix(unit)) * _UNITS_S[unit or "ms"]
