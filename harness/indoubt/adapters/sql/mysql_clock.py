"""The two functions of MariaDB's that ignore the session's time."""

import re

from indoubt.adapters.sql.mysql import SLEPT, MysqlSession
from indoubt.adapters.sql.statements import MYSQL_NOISE, Statement
from indoubt.core import blind_spots

_SYSDATE = re.compile(rf"(?P<noise>{MYSQL_NOISE.pattern})|\bsysdate(?=\s*\()", re.IGNORECASE | re.DOTALL)
_SLEEP = re.compile(r"(?<![.\w])sleep\s*\(", re.IGNORECASE)
_TOKEN = re.compile(rf"{MYSQL_NOISE.pattern}|(?P<sleep>{_SLEEP.pattern})|[()]", re.IGNORECASE | re.DOTALL)


def on_worlds_time(session: MysqlSession, statement: Statement, sql: str) -> str:
    """The text to send. The server adds up its sleeps, row by row, and they pass once it is answered."""
    if not statement.is_point:
        return sql
    if "sysdate" in sql.lower():
        sql = _SYSDATE.sub(lambda found: found["noise"] or "NOW", sql)
    for start, end in reversed(sleeps := _sleeps(sql)):
        sql = f"{sql[:start]}0 * ({SLEPT} := {SLEPT} + GREATEST(COALESCE({sql[start:end]}, 0), 0)){sql[end:]}"
    session.sleeper = statement if sleeps else None
    if not statement.is_single and _sleeps(session.all_that_runs(statement).removeprefix(statement.sql)):
        what = "a procedure's SLEEP takes real time, and none of the world's"
        blind_spots.record("clock", what, "Sleep in a statement of its own.")
    return sql


def _sleeps(sql: str) -> list[tuple[int, int]]:
    """Where the argument of each SLEEP starts and ends."""
    found, opened = [], []
    for token in _TOKEN.finditer(sql) if _SLEEP.search(sql) else ():
        if token["sleep"] or token[0] == "(":
            opened.append(token)
        elif token[0] == ")" and opened and (opening := opened.pop())["sleep"]:
            found.append((opening.end(), token.start()))
    return found
