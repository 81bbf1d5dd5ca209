"""What a PostgreSQL session holds beyond its transaction."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from indoubt.adapters.sql import users_source
from indoubt.adapters.sql.housekeeping import is_housekeeping
from indoubt.adapters.sql.leftovers import Leftovers, State
from indoubt.adapters.sql.postgres_text import FIRST_USERS_OID, literal
from indoubt.adapters.sql.statements import WRITES, Rows, Statement
from indoubt.core import blind_spots

# A setting of the application's own, such as app.tenant, is in no list. Python and PostgreSQL both read this.
_OWN_SETTING = r"""(?:set\s+(?:(?:session|local)\s+)?"?|set_config\s*[(]\s*')(\w+[.][\w.]+)"""
_MAY_NAME_ONE = re.compile(r"""(?:['"]|\b(?:set|session)\s+)([a-z_]\w*(?:[.][a-z_]\w*)+)""", re.ASCII)
_REMEDY = "Leave no transaction, advisory lock or temporary table of the test's own on the job's connection."
_LISTED = """
SELECT 1, 'RESET SESSION AUTHORIZATION', format('SET SESSION AUTHORIZATION %I', session_user)
UNION ALL SELECT 2, 'RESET ROLE', format('SET ROLE %I', current_user) WHERE current_user <> session_user
UNION ALL SELECT 3, 'RESET ' || name, format('SELECT set_config(%L, %L, false)', name, setting) FROM pg_settings
WHERE source = 'session' AND name NOT IN ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
UNION ALL SELECT 4, format('UNLISTEN %I', name), format('LISTEN %I', name) FROM pg_listening_channels() name
UNION ALL SELECT 5, format('CLOSE %I', name), '' FROM pg_cursors WHERE is_holdable
UNION ALL SELECT 6, format('DROP %s IF EXISTS %s CASCADE', replace(type, 'composite ', ''), identity), ''
FROM pg_depend, pg_identify_object(classid, objid, 0)
WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema()
UNION ALL SELECT 7, format('DEALLOCATE %I', name), statement FROM pg_prepared_statements WHERE from_sql
ORDER BY 1
"""
_SET_BY_FUNCTIONS = (
    f"SELECT DISTINCT lower((regexp_matches(prosrc, {literal(_OWN_SETTING)}, 'gi'))[1]) FROM pg_proc "
    f"WHERE oid >= {FIRST_USERS_OID}"
)


class PostgresLeftovers(Leftovers):
    def __init__(self, try_out: Callable[[str], Rows | None], reopen: Callable[[State], bool]) -> None:
        super().__init__()
        self._try_out, self._reopen = try_out, reopen
        self.emptied: set[str] = set()  # settings that a new connection would not have. RESET leaves them as ''

    def send(self, sql: str) -> Rows | None:
        return self._try_out(sql)

    def may_change(self, statement: Statement) -> bool:
        return not statement.ends  # any other may call a function

    def listed(self) -> State | None:
        rows = self.send(_LISTED)
        return {removal: _alone(removal, making) for _, removal, making in rows} if rows else None

    def names_in(self, statement: Statement) -> set[str]:
        names = {name for (name,) in self.send(_SET_BY_FUNCTIONS) or ()} if self.first is None else set()
        if statement.alters_session or statement.verb == "update":  # which a DO block counts as
            names.update(re.findall(_OWN_SETTING, statement.sql.lower()))
        return names

    def named(self, name: str) -> State:
        """Asked with SHOW, since a SELECT would fix the transaction's snapshot early."""
        return {_reset(name): _set(name, value) for (value,) in self.send(f'SHOW "{name}"') or ()}

    def unlisted(self) -> State | None:
        """The own settings that no job has set. Any dotted name in the user's source may be one."""
        names = set().union(*map(_dotted_names, users_source.texts())) - self._names
        rows = self.send(
            f"SELECT name, current_setting(name) FROM unnest('{{{','.join(sorted(names))}}}'::text[]) name "
            "WHERE current_setting(name, true) IS NOT NULL"
        )
        return None if rows is None else {_reset(name): _set(name, value) for name, value in rows}

    def before_jobs(self, statement: Statement, connection: object) -> None:
        if self.emptied and not is_housekeeping():
            self.emptied -= self.names_in(statement)
            for name in sorted(self.emptied) if statement.verb in ("select", *WRITES) else ():
                what = f"after a crash {name} is empty, where a new connection's is NULL"
                blind_spots.record("store", what, _REMEDY)
        super().before_jobs(statement, connection)

    def _go_back_to(self, wanted: State) -> bool:
        if not self._become(wanted):
            return False
        self.emptied -= self._names
        if emptied := {name for name in self._names if _reset(name) not in wanted and self.named(name)}:
            self.emptied = set() if self._renew(wanted) else self.emptied | emptied
        return True

    def _renew(self, wanted: State) -> bool:
        """Only a new connection has no such setting. False if the test would lose something by that."""
        return all(wanted.values()) and (unlisted := self.unlisted()) is not None and self._reopen(wanted | unlisted)


def _reset(name: str) -> str:
    return f'RESET "{name}"'


def _set(name: str, value: str) -> str:
    return f'SET "{name}" = {literal(value)}'


@cache
def _dotted_names(source: str) -> frozenset[str]:
    return frozenset(_MAY_NAME_ONE.findall(source))


def _alone(removal: str, making: str) -> str:
    """The server keeps the whole text that held a PREPARE, and its other statements must not run again."""
    return "" if removal.startswith("DEALLOCATE") and ";" in making.strip().rstrip(";") else making


def with_parameters(statement: Statement, *parameters: Any) -> Statement:
    """`set_config` may be given its setting's name as a parameter."""
    if not (statement.alters_session and "set_config" in statement.sql.lower()):
        return statement
    names = re.findall(r"'(\w+\.[\w.]+)'", repr(parameters))
    return statement._replace(sql=statement.sql + "".join(f"; SET {name}" for name in names))
