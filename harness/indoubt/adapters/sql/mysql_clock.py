"""The two functions of MariaDB's that ignore the session's time."""

import re

from indoubt.adapters.sql.mysql import MysqlSession
from indoubt.adapters.sql.sessions import Nap
from indoubt.adapters.sql.statements import MYSQL_NOISE, Statement
from indoubt.core import blind_spots

_SYSDATE = re.compile(rf"(?P<noise>{MYSQL_NOISE.pattern})|\bsysdate(?=\s*\()", re.IGNORECASE | re.DOTALL)
_SLEEP = re.compile(r"(?<![.\w])sleep\s*\(", re.IGNORECASE)
_TOKEN = re.compile(rf"{MYSQL_NOISE.pattern}|(?P<sleep>{_SLEEP.pattern})|[()]", re.IGNORECASE | re.DOTALL)


def on_worlds_time(session: MysqlSession, statement: Statement, sql: str) -> str:
    """The text to send. The session is told how long to sleep once it is answered."""
    if not statement.is_point:
        return sql
    if "sysdate" in sql.lower():
        sql = _SYSDATE.sub(lambda found: found["noise"] or "NOW", sql)
    sleep_s = 0.0
    for start, end in reversed(_sleeps(sql)):
        if rows := session.ask(f"SELECT GREATEST(COALESCE({sql[start:end]}, 0), 0) + 0e0"):
            sleep_s += float(rows[0][0])
            sql = f"{sql[:start]}0{sql[end:]}"
        else:
            _record("a SLEEP that depends on a row")
    if sleep_s:
        session.napping = _nap(session, statement, sleep_s)
    if not statement.is_single and _sleeps(session.all_that_runs(statement).removeprefix(statement.sql)):
        _record("a procedure's SLEEP")
    return sql


def _nap(session: MysqlSession, statement: Statement, sleep_s: float) -> Nap:
    if sleep_s < (limit_s := session.time_limit_s(statement)):
        return Nap(sleep_s)
    return Nap(limit_s, None if statement.detail.lower().startswith("do") else session.interrupted())  # DO hides errors


def _sleeps(sql: str) -> list[tuple[int, int]]:
    """Where the argument of each SLEEP starts and ends."""
    found, opened = [], []
    for token in _TOKEN.finditer(sql) if _SLEEP.search(sql) else ():
        if token["sleep"] or token[0] == "(":
            opened.append(token)
        elif token[0] == ")" and opened and (opening := opened.pop())["sleep"]:
            found.append((opening.end(), token.start()))
    return found


def _record(what: str) -> None:
    blind_spots.record("clock", f"{what} takes real time, and none of the world's", "Sleep in a statement of its own.")
