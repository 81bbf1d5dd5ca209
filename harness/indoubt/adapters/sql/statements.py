"""Naming SQL statements as points."""

import re
from functools import lru_cache
from typing import NamedTuple

from indoubt.runtime.points import LocalPoint

_NOISE = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|(\$\w*\$).*?\1""", re.DOTALL)
MYSQL_NOISE = re.compile(r"""--\s[^\n]*|#[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`""", re.DOTALL)
STATEMENT_TIME = re.compile(r"\s*set\s+statement\s+max_statement_time\s*=\s*([\d.]+)\s+for\b", re.IGNORECASE)
_WORD = re.compile(r'"[^"]*"|\w+')
_ROW_LOCK = re.compile(r"\bfor\s+(update|share|no\s+key|key\s+share)\b|advisory_xact_lock|\bin\s+share\s+mode")
_TAKES_LOCK = re.compile(r"advisory_lock|\bget_lock\s*\(")
_FREES_LOCK = re.compile(r"advisory_unlock|\brelease_(lock|all_locks)\s*\(")
_ALTERS_SESSION = re.compile(
    r"(^|;)\s*(set|reset|discard|use|listen|unlisten|prepare|deallocate|declare|close|call|attach|detach|drop|pragma)\b"
    r"|\btemp(orary)?\b|pg_temp|set_config|:=|\binto\s*@"
)
_VERBS = {
    **dict.fromkeys(("replace", "merge"), "insert"),
    **dict.fromkeys(("call", "do"), "update"),
    **dict.fromkeys(("values", "table"), "select"),
    "truncate": "delete",
    "end": "commit",
    "start": "begin",
    "abort": "rollback",
}
Rows = list[list[str]]
WRITES = ("insert", "update", "delete")
POINT_NAMES = tuple(f"sql.{verb}" for verb in (*WRITES, "select", "begin", "commit"))


class Statement(NamedTuple):
    verb: str
    detail: str = ""
    savepoint: str | None = None  # the one that it makes, releases or rolls back to
    locks_rows: bool = False
    advisory: int = 0  # 1 takes a lock that outlives the transaction, and -1 gives one back
    sets_timeout: bool = False
    nowait: bool = False
    is_single: bool = True  # not several statements, and not a procedure
    alters_session: bool = False  # as far as its text shows
    sql: str = ""

    @property
    def is_point(self) -> bool:
        """Pragmas, savepoints, rollbacks and changes of schema are not."""
        return f"sql.{self.verb}" in POINT_NAMES

    @property
    def only_reads(self) -> bool:
        return self.verb in ("select", "pragma", "show", "set", "") and not self.locks_rows

    @property
    def ends(self) -> bool:
        return self.verb in ("commit", "rollback") and not self.savepoint

    def point(self, *, autocommit: bool) -> LocalPoint:
        writes, commits = self.verb in WRITES, self.verb == "commit"
        return LocalPoint(f"sql.{self.verb}", writes or commits, commits or (writes and autocommit), self.detail)


@lru_cache(maxsize=1024)
def parse(sql: str, *, mysql: bool = False) -> Statement:
    """Several statements sent as one text count as the weightiest of them."""
    text = (MYSQL_NOISE.sub(_name_or_space, sql) if mysql else _NOISE.sub(" ", sql)).lower()
    text = text[limit.end() :] if mysql and (limit := STATEMENT_TIME.match(text)) else text
    parts = [words for part in text.split(";") if (words := _WORD.findall(part))] or [[""]]
    verbs = [_verb(parts[0])] if parts[0][0] == "create" else [_verb(words) for words in parts]
    verb = "commit" if "commit" in verbs else next((each for each in verbs if each in WRITES), verbs[0])
    names_savepoint = verb in ("savepoint", "release") or (verb == "rollback" and "to" in parts[0])
    return Statement(
        verb,
        " ".join(sql[:400].encode(errors="replace").decode().split())[:200],
        parts[0][-1] if names_savepoint else None,
        bool(_ROW_LOCK.search(text)),
        bool(_TAKES_LOCK.search(text)) - bool(_FREES_LOCK.search(text)),
        "_timeout" in sql.lower(),
        "nowait" in parts[0],
        len(parts) == 1 and parts[0][0] != "call",
        bool(_ALTERS_SESSION.search(text)),
        sql,
    )


def _name_or_space(noise: re.Match[str]) -> str:
    return " _" + re.sub(r"\W", "_", noise[0][1:-1]) + " " if noise[0][0] == "`" else " "


def _verb(words: list[str]) -> str:
    verb = words[0]
    if verb == "with":
        pairs = zip(["", *words], words, strict=False)
        verb = next((word for before, word in pairs if word in WRITES and before not in ("for", "key")), "select")
    return _VERBS.get(verb, verb)


# What a driver's own methods send.
BEGIN, COMMIT, ROLLBACK = Statement("begin", "BEGIN"), Statement("commit", "COMMIT"), Statement("rollback")
