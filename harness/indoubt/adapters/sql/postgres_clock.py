"""PostgreSQL on the world's clock.

The server's clock cannot be set, and the user's schema must not be altered. So the time is written into each statement
that asks for it, and into each INSERT that would leave it to a column's default. What the schema reads by itself, in a
trigger, function or view, is a blind spot.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from indoubt.adapters.sql import postgres_text
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.postgres import PostgresSession
from indoubt.adapters.sql.postgres_locks import Locks
from indoubt.adapters.sql.postgres_text import (
    CLOCK,
    FIRST_USERS_OID,
    MAY_READ_CLOCK,
    Column,
    Text,
    Times,
    literal,
    unquoted,
)
from indoubt.adapters.sql.statements import WRITES, Rows, Statement
from indoubt.core import blind_spots

_REMEDY = "Pass the time in the statement, as `now()` or as a parameter."
_CHANGES_SCHEMA = ("create", "alter", "drop")
_DEFINES = re.compile(rf"(^|;)\s*({'|'.join(_CHANGES_SCHEMA)})\b", re.IGNORECASE | re.MULTILINE)
# Stored expressions are matched as parse trees, since printing one can wait for a lock that a paused job holds.
_TREE = "':funcid (1299|2647|2648|2649) |SQLVALUEFUNCTION :op [0-8] '"
_USES_CLOCK = f"{CLOCK}|pg_sleep"
_SURVEY = f"""
WITH RECURSIVE
defaults AS (SELECT adrelid, adnum, pg_get_expr(adbin, 0) AS sql FROM pg_attrdef WHERE adbin::text ~ {_TREE}),
code AS (
    SELECT 'function' AS kind, oid, proname AS name, prosrc AS source, CASE WHEN prosrc = '' THEN p::text END AS tree
    FROM pg_proc p WHERE oid >= {FIRST_USERS_OID}
    UNION ALL SELECT 'view', ev_class, relname, '', ev_action::text
    FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class WHERE r.oid >= {FIRST_USERS_OID} AND relkind = 'v'
    UNION ALL SELECT 'policy', p.oid, relname, '', concat(polqual, polwithcheck)
    FROM pg_policy p JOIN pg_class c ON c.oid = polrelid WHERE relrowsecurity
    UNION ALL SELECT 'check', k.oid, relname, '', conbin::text FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
    WHERE k.oid >= {FIRST_USERS_OID} AND contype = 'c'
),
readers AS (
    SELECT kind, oid, name FROM code WHERE source ~* '\\m({_USES_CLOCK})' OR tree ~ {_TREE}
    UNION SELECT code.kind, code.oid, code.name FROM code JOIN readers r ON r.kind IN ('function', 'view')
    AND (tree ~ (':(funcid|relid) ' || r.oid || ' ')
        OR source ~* ('\\m' || regexp_replace(r.name, '\\W', '.', 'g') || '\\M'))
)
SELECT 'column', relname::text, attrelid::text, attname::text, coalesce(sql, ''), attnum::int
FROM pg_attribute JOIN pg_class ON oid = attrelid LEFT JOIN defaults ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = ANY (ARRAY(SELECT adrelid FROM defaults)) AND attnum > 0 AND NOT attisdropped
UNION ALL SELECT kind, name::text, '', '', '', 0 FROM readers
UNION ALL SELECT 'trigger', relname::text, '', tgname::text, '', tgtype::int
FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN readers f ON f.oid = tgfoid WHERE tgenabled <> 'D'
UNION ALL SELECT 'default', relname::text, '', name::text, '', 0 FROM pg_attrdef d JOIN pg_class c ON c.oid = adrelid
JOIN readers f ON strpos(adbin::text, ':funcid ' || f.oid || ' ') > 0
ORDER BY 6
"""
_TRIGGER_BITS = {"insert": 4, "delete": 8, "update": 16}


@dataclass
class _Schema:
    """What reads the clock in one database."""

    columns: dict[str, dict[str, list[Column]]] = field(default_factory=dict)  # by table's name, then by its oid
    unseen: dict[tuple[str, str], str] = field(default_factory=dict)  # by how it is used and by name

    @classmethod
    def of(cls, rows: Rows) -> "_Schema":
        schema = cls()
        for kind, name, oid, part, default, number in rows:
            if kind == "column":
                schema.columns.setdefault(name, {}).setdefault(oid, []).append(Column(part, default))
            elif kind == "trigger":
                verbs = [verb for verb, bit in _TRIGGER_BITS.items() if int(number) & bit]
                schema.unseen.update({(verb, name): f"the trigger {part} on {name}" for verb in verbs})
            elif kind == "default":
                schema.unseen["insert", name] = f"the function {part}, in a default of {name},"
            elif kind == "check":
                schema.unseen.update({(verb, name): f"a check on {name}" for verb in ("insert", "update")})
            elif kind == "policy":
                schema.unseen["view", name] = f"a policy on {name}"
            else:
                schema.unseen[kind, name] = f"the {kind} {name}"
        return schema


class WorldsTime:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._schemas: dict[str, _Schema] = {}

    def written_into(self, sql: str, statement: Statement, session: PostgresSession, *, has_params: bool) -> str:
        """The text to send. With `has_params`, the driver takes each percent sign for a placeholder."""
        if _DEFINES.search(sql):
            self._schemas.clear()
            schema = _Schema()
        elif statement.verb == "copy" and session.is_open:
            self.note_copy(sql, session)
            return sql
        elif statement.verb in ("select", "declare", *WRITES) and session.is_open:
            schema = self._schema(session)
        else:
            return sql
        lower = sql.lower()
        names = [name for _, name in schema.unseen] + ([*schema.columns] if statement.verb != "select" else [])
        if not (MAY_READ_CLOCK.search(sql) or "pg_sleep" in lower or any(name.lower() in lower for name in names)):
            return sql
        text, times = Text(sql), self._times(session)
        postgres_text.set_clock(text, times)
        if statement.verb != "declare" and not session.is_mid_exchange:
            session.has_slept = postgres_text.count_sleeps(text, times)
        elif "pg_sleep" in lower:
            _record("pg_sleep, in a cursor or a pipeline,")
        self._give_defaults(text, schema, session, times, "%%" if has_params else "%")
        for what in _unseen_in(text, schema):
            _record(what)
        return str(text)

    def note_copy(self, sql: str, session: PostgresSession) -> None:
        """COPY has no place for a value that its rows leave out."""
        text = Text(sql)
        table, after = text.name_at(1)
        if text[after] != "(" or not self._hub.attempt():
            return
        items = text.items(after)
        if items and text[items[-1].stop + 1] == "from":
            given = {unquoted(text[item.start]) for item in items}
            for columns in self._schema(session).columns.get(_bare(table), {}).values():
                if any(default and name not in given for name, default in columns):
                    what = f"a column's default, under COPY into {_bare(table)}, reads PostgreSQL's real clock"
                    blind_spots.record("clock", what, "Give the column a value in each row.")

    def _times(self, session: PostgresSession) -> Times:
        clock = self._hub.scheduler.clock
        clock.tick()  # so that rows keep their order by time
        now_s = clock.wall()
        began_s = session.began_s if session.in_transaction and session.owner is not None else None
        if began_s is None:
            session.began_s = began_s = now_s
        return Times(*(datetime.fromtimestamp(each, UTC).isoformat() for each in (began_s, now_s)))

    def _schema(self, session: PostgresSession) -> _Schema:
        if session.conninfo not in self._schemas:
            rows = self._ask(session, _SURVEY)
            if rows is None:  # in an aborted transaction, where the statement will fail too
                return _Schema()
            self._schemas[session.conninfo] = _Schema.of(rows)
        return self._schemas[session.conninfo]

    def _ask(self, session: PostgresSession, sql: str) -> Rows | None:
        return self._hub.part(Locks).ask(session, sql) if session.is_mid_exchange else session.run(sql)

    def _give_defaults(self, text: Text, schema: _Schema, session: PostgresSession, times: Times, percent: str) -> None:
        def columns_of(table: str) -> list[Column]:
            if not (candidates := schema.columns.get(_bare(table))):
                return []
            # Which table a name means depends on the session's search path and temporary tables.
            oid = self._ask(session, f"SELECT coalesce(to_regclass({literal(table)})::oid::text, '')") or [[""]]
            return [
                Column(name, default and postgres_text.expression_at(default, times).replace("%", percent))
                for name, default in candidates.get(oid[0][0], ())
            ]

        for insert in postgres_text.inserts(text):
            if (columns := columns_of(insert.table)) and not postgres_text.spell_out_defaults(text, insert, columns):
                _record(f"a column's default, in an INSERT into {_bare(insert.table)} of an unusual form,")
        for table, name, at in postgres_text.resets(text):
            if default := dict(columns_of(table)).get(name):
                text.replace(at, at, default)


def _bare(table: str) -> str:
    return unquoted(table.rpartition(".")[2])


def _unseen_in(text: Text, schema: _Schema) -> Iterator[str]:
    if text[0] == "do" and any(re.search(_USES_CLOCK, word) for word in text.words):
        yield "a DO block"
    target = ""
    for at, verb in text.running():
        word, uses = text[at], [("function" if text[at + 1] == "(" else "view", unquoted(text[at]))]
        if (word, text[at + 1]) in (("insert", "into"), ("merge", "into"), ("delete", "from")):
            target = _bare(text.name_at(at + 2)[0])
        elif word == "update" and text[at + 1] != "set":
            target = _bare(text.name_at(at + 1)[0])
        if word in WRITES and text[at - 1] not in ("for", "key"):
            uses.append((word, target))
        if (verb, word) == ("merge", "insert") and target in schema.columns:
            yield f"a column's default, in a MERGE into {target},"
        yield from (schema.unseen[use] for use in uses if use in schema.unseen)


def _record(what: str) -> None:
    blind_spots.record("clock", f"{what} reads PostgreSQL's real clock", _REMEDY)
