"""An ORM session that the test lends to its jobs, and that a failed write has left in need of a rollback.

The test stands in for whatever opens a session for each request or task in production, where the retry would not meet
this one. A session that the application itself keeps may be long-lived there too.
"""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

from indoubt.adapters.sql.hub import Hub
from indoubt.core import blind_spots
from indoubt.process.memory import Memory, owners
from indoubt.process.memory.reach import Reach

_WHAT = "a failed write left a session of the test's in need of a rollback, and any retry is given the same session"
_REMEDY = "If each attempt would have its own in production, give it its own here."


def mend(hub: Hub, memory: Memory) -> None:
    held = memory.held_by_test()
    if orm := sys.modules.get("sqlalchemy.orm"):
        _mend_orm_sessions(hub, orm, held)
    # A bare connection is as likely to be a worker's only one, and a job that leaves it aborted then has a bug.
    if any(own.is_aborted and own.connection() is each for own in hub.failed for each in held):
        blind_spots.record("store", _WHAT, _REMEDY)


def _mend_orm_sessions(hub: Hub, orm: Any, held: list[Any]) -> None:
    inside = _inside_applications_objects(held)
    for each in {id(each): each for each in (*held, *inside.values())}.values():
        session = owners.attributes_of(each).get("sync_session", each)
        if issubclass(type(session), orm.Session) and (not session.is_active or _is_aborted(hub, session)):
            is_kept = id(each) in inside or any(each is value for module in _modules() for value in module.values())
            is_lent = not is_kept or id(each) in Reach(_overrides(held)).objects
            # Ending an aborted transaction would take an async session's event loop, or undo the test's own writes.
            is_stuck = session.is_active and (session is not each or any(own.arranged for own in hub.failed))
            if is_lent and not is_stuck:
                session.rollback()
            else:
                blind_spots.record("store", _WHAT, _REMEDY)


def _is_aborted(hub: Hub, session: Any) -> bool:
    """The ORM notices a failed flush, but not that PostgreSQL refuses to go on after any failed statement."""
    binds = (each[0] for each in getattr(session.get_transaction(), "_connections", {}).values())
    usable = (each for each in binds if not (each.closed or each.invalidated))
    return any((own := hub.session_of(each.connection.driver_connection)) and own.is_aborted for each in usable)


def _inside_applications_objects(held: list[Any]) -> dict[int, Any]:
    found: dict[int, Any] = {}
    pending = list(held)
    while pending:
        if owners.is_application_class(type(owner := pending.pop())) and not _is_test_case(owner):
            new = {id(each): each for each in owners.attributes_of(owner).values() if id(each) not in found}
            found |= new
            pending += new.values()
    return found


def _is_test_case(owner: Any) -> bool:
    return any(each.__name__.startswith("Test") for each in type(owner).__mro__)


def _modules() -> Iterator[dict[str, Any]]:
    return filter(owners.is_application_namespace, owners.module_namespaces())


def _overrides(held: list[Any]) -> Iterator[Any]:
    """What stands in for a FastAPI dependency is lent, wherever it is kept."""
    clients_apps = (owners.attributes_of(each).get("app") for each in held)
    apps = chain(held, clients_apps, *map(dict.values, _modules()))
    return (owners.attributes_of(each).get("dependency_overrides") for each in apps)
