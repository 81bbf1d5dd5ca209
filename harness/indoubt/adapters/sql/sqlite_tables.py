"""Which tables an SQLite statement can touch, and what the connections hold between statements."""

import re
import sqlite3
from collections.abc import Iterator

from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.sqlite import SqliteSession
from indoubt.adapters.sql.sqlite_internals import has_half_read_cursor

_LONGEST_DETAIL = 200  # a longer statement is cut short
_BEYOND_ITS_TABLES = re.compile(r";.|last_insert_rowid|changes|sqlite_|pragma_")
_LEADS_TO_OTHERS = re.compile(r"\b(trigger|view|virtual|references)\b", re.IGNORECASE)
_SCHEMA = "SELECT tbl_name, sql FROM sqlite_master UNION ALL SELECT tbl_name, sql FROM sqlite_temp_master"


def holdings(hub: Hub) -> list[int]:
    """The sessions that have a transaction open, or a cursor half read."""
    return [id(each) for each in _sessions(hub) if each.in_transaction or has_half_read_cursor(each.connection())]


def tables_in(hub: Hub, detail: str) -> set[str] | None:
    """Those that a statement names. None if it may touch others."""
    text = detail.lower()
    if len(text) >= _LONGEST_DETAIL or _BEYOND_ITS_TABLES.search(text) or holdings(hub):
        return None
    try:
        schemas = [(each._ask("PRAGMA database_list"), each._ask(_SCHEMA)) for each in _sessions(hub)]
    except sqlite3.Error:
        return None
    rows = [row for _, schema in schemas for row in schema]
    is_attached = any(name not in ("main", "temp") for databases, _ in schemas for _, name, _ in databases)
    if is_attached or not all(_stands_alone(*row) for row in rows):
        return None
    return {name.lower() for name, _ in rows if name.lower() in text} or None


def _stands_alone(name: object, definition: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not _LEADS_TO_OTHERS.search(str(definition))


def _sessions(hub: Hub) -> Iterator[SqliteSession]:
    return (each for each in hub.sessions() if isinstance(each, SqliteSession))
