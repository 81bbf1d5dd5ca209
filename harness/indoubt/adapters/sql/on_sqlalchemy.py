"""SQLAlchemy. Its statements are seen at the driver; these hooks tell the hub what the driver cannot know."""

import gc
import sys
from functools import partial
from typing import Any

from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.housekeeping import flagged
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.sessions import Session
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, SetAttribute
from indoubt.runtime.scheduler import local

_ADVICE = "Bind the sessions to the engine, and empty the tables after the test."


def _begun(hub: Hub, original: Any, transaction: Any, *args: Any) -> None:
    original(transaction, *args)
    if hub.points.in_job():
        transaction.connection.__dict__["_indoubt_jobs"] = id(transaction)
    else:
        transaction.connection.__dict__.pop("_indoubt_jobs", None)


def _joined(hub: Hub, bind: Any) -> Session | None:
    """The driver's session, if `bind` is a connection on which the test has begun a transaction."""
    if not (hub.points.in_job() and _is_connection(bind) and bind.in_transaction()):
        return None
    if vars(bind).get("_indoubt_jobs") == id(bind.get_transaction()):
        return None
    return hub.session_of(bind.connection.driver_connection)


def _is_connection(bind: Any) -> bool:
    return isinstance(bind, sys.modules["sqlalchemy.engine"].Connection) and not (bind.closed or bind.invalidated)


def _connection_for_bind(hub: Hub, original: Any, transaction: Any, bind: Any, *args: Any) -> Any:
    if _is_connection(bind) and not _controls(transaction, bind) and (session := _joined(hub, bind)):
        session.wrap(_ADVICE)
    return original(transaction, bind, *args)


def _controls(transaction: Any, bind: Any) -> bool:
    """Whether the ORM session's commit is a real one."""
    while transaction._parent is not None:
        transaction = transaction._parent
    _, inner, commits, _ = transaction._connections.get(bind, (None, None, False, False))
    return bool(commits and inner is bind.get_transaction())


def _commit(hub: Hub, original: Any, transaction: Any, *args: Any, **kwargs: Any) -> Any:
    session = transaction.session
    if transaction._parent is None and transaction.is_active:
        binds = [each[0] for each in transaction._connections.values()] or [session.bind]
        if not _controls(transaction, binds[0]) and (joined := _joined(hub, binds[0])):
            session.flush()
            error = partial(_failed_commit, joined, binds[0].dialect)
            return hub.commit_within(joined, lambda: original(transaction, *args, **kwargs), error)
    return original(transaction, *args, **kwargs)


def _failed_commit(session: Session, dialect: Any) -> Exception:
    """The driver's error, as SQLAlchemy would hand it on."""
    wrap = sys.modules["sqlalchemy.exc"].DBAPIError.instance
    error: Exception = wrap(None, None, session.store_error(), Exception, dialect=dialect)
    return error


def _get_for_thread(hub: Hub, original: Any, pool: Any) -> Any:
    """`sqlite://` gives each thread an empty database of its own, but the threads of a race are ours."""
    if local.actor and len(pool._all_conns) == 1:
        return next(iter(pool._all_conns))
    return original(pool)


def has_sessions_bound_to(driver_connection: Any) -> bool:
    orm = sys.modules.get("sqlalchemy.orm")
    for each in gc.get_objects() if orm else ():
        if orm and issubclass(type(each), orm.Session | orm.sessionmaker):
            bind = each.kw.get("bind") if isinstance(each, orm.sessionmaker) else each.bind
            if _is_connection(bind) and bind.connection.driver_connection is driver_connection:
                return True
    return False


def patches(library: Any) -> list[Patch]:
    if library.__name__ == "sqlalchemy.orm":
        require(library, "SessionTransaction._parent", "SessionTransaction._connections")
        transaction = library.SessionTransaction
        return [hook(transaction, "_connection_for_bind", _connection_for_bind), hook(transaction, "commit", _commit)]
    require(library, "pool.SingletonThreadPool._all_conns", "pool.base._ConnectionRecord._ConnectionRecord__connect")
    own = [
        (library.pool.base._ConnectionRecord, "_ConnectionRecord__connect"),
        (library.engine.default.DefaultDialect, "_do_ping_w_event"),
    ]
    return [
        hook(library.engine.RootTransaction, "__init__", _begun),
        hook(library.pool.SingletonThreadPool, "_do_get", _get_for_thread),
        *(SetAttribute(owner, name, flagged(getattr(owner, name))) for owner, name in own if hasattr(owner, name)),
    ]
