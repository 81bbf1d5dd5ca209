"""The SQL with which an agent framework saves its own state. It is no step of a tool, and a report folds it."""

import re
from collections import defaultdict

from indoubt.core.history import Attempt, History, Local

# The columns and tables of LangGraph's savers, the Agents SDK's sessions, and LangChain's message histories.
_SCHEMA = re.compile(r"\b(checkpoint_(ns|id|blobs|writes|migrations)|agent_(sessions|messages)|message_store)\b")


def checkpoint_steps(history: History) -> set[Local]:
    """A `begin` goes with the statement after it, and a `commit` with the one before."""
    found: set[Local] = set()
    previous: defaultdict[Attempt | None, list[Local]] = defaultdict(list)
    for step in (each for each in history.of(Local) if each.point.startswith("sql.")):
        before = previous[step.attempt][-1:]
        if _SCHEMA.search(step.detail):
            found.update([step, *(each for each in before if each.point == "sql.begin")])
        elif step.point == "sql.commit" and found.intersection(before):
            found.add(step)
        previous[step.attempt].append(step)
    return found
