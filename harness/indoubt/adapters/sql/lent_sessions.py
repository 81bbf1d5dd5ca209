"""An ORM session that the test lends to its jobs, and that a failed write has left in need of a rollback.

In production each request would have a session of its own, and the retry would not meet this one.
"""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

from indoubt.core import blind_spots
from indoubt.process.memory import Memory, owners
from indoubt.process.memory.reach import Reach

_WHAT = "a failed write left a session of the test's in need of a rollback, and any retry is given the same session"
_REMEDY = "If each attempt would have its own in production, give it its own here."


def mend(memory: Memory) -> None:
    """One that stands in for a FastAPI dependency is rolled back, as that would be at the end of the request."""
    if (orm := sys.modules.get("sqlalchemy.orm")) is None:
        return
    held = memory.held_by_test()
    for each in held:
        session = owners.attributes_of(each).get("sync_session", each)
        if issubclass(type(session), orm.Session) and not session.is_active:
            if session is each and id(session) in Reach(_overrides(held)).objects:
                session.rollback()
            else:
                blind_spots.record("store", _WHAT, _REMEDY)


def _overrides(held: list[Any]) -> Iterator[Any]:
    modules = filter(owners.is_application_namespace, owners.module_namespaces())
    clients_apps = (owners.attributes_of(each).get("app") for each in held)
    apps = chain(held, clients_apps, *map(dict.values, modules))
    return (owners.attributes_of(each).get("dependency_overrides") for each in apps)
