"""Naming SQL statements as points."""

import re
from functools import lru_cache
from typing import NamedTuple

from indoubt.runtime.points import LocalPoint

_NOISE = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|(\$\w*\$).*?\1""", re.DOTALL)
_WORD = re.compile(r'"[^"]*"|\w+')
_ROW_LOCK = re.compile(r"\bfor\s+(update|share|no\s+key|key\s+share)\b|advisory_xact_lock")
_VERBS = {
    **dict.fromkeys(("replace", "merge"), "insert"),
    **dict.fromkeys(("call", "do"), "update"),
    **dict.fromkeys(("values", "table"), "select"),
    "truncate": "delete",
    "end": "commit",
    "start": "begin",
    "abort": "rollback",
}
WRITES = ("insert", "update", "delete")
POINT_NAMES = tuple(f"sql.{verb}" for verb in (*WRITES, "select", "begin", "commit"))


class Statement(NamedTuple):
    verb: str
    detail: str = ""
    savepoint: str | None = None  # the one that it makes, releases or rolls back to
    locks_rows: bool = False
    advisory: int = 0  # 1 takes a lock that outlives the transaction, and -1 gives one back
    sets_timeout: bool = False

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
def parse(sql: str) -> Statement:
    """Several statements sent as one text count as the weightiest of them."""
    text = _NOISE.sub(" ", sql).lower()
    parts = [words for part in text.split(";") if (words := _WORD.findall(part))] or [[""]]
    verbs = [_verb(parts[0])] if parts[0][0] == "create" else [_verb(words) for words in parts]
    verb = "commit" if "commit" in verbs else next((each for each in verbs if each in WRITES), verbs[0])
    names_savepoint = verb in ("savepoint", "release") or (verb == "rollback" and "to" in parts[0])
    return Statement(
        verb,
        " ".join(sql[:400].split())[:200],
        parts[0][-1] if names_savepoint else None,
        bool(_ROW_LOCK.search(text)),
        ("advisory_lock" in text) - ("advisory_unlock" in text),
        "_timeout" in sql.lower(),
    )


def _verb(words: list[str]) -> str:
    verb = words[0]
    if verb == "with":
        pairs = zip(["", *words], words, strict=False)
        verb = next((word for before, word in pairs if word in WRITES and before not in ("for", "key")), "select")
    return _VERBS.get(verb, verb)


# What a driver's own methods send.
BEGIN, COMMIT, ROLLBACK = Statement("begin", "BEGIN"), Statement("commit", "COMMIT"), Statement("rollback")
