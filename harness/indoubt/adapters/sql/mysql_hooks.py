"""The hooks that PyMySQL and mysqlclient share: their connections have the same methods."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from indoubt.adapters.sql.hooks import hook
from indoubt.adapters.sql.hub import Hub
from indoubt.adapters.sql.mysql import SLEPT, MysqlSession
from indoubt.adapters.sql.mysql_clock import on_worlds_time
from indoubt.adapters.sql.mysql_locks import Locks
from indoubt.adapters.sql.mysql_resending import Sending
from indoubt.adapters.sql.statements import BEGIN, COMMIT, ROLLBACK, Statement, parse
from indoubt.adapters.sql.waiting import keeping_baton
from indoubt.runtime.patching import Patch
from indoubt.runtime.scheduler import local

_ABOUT_THE_LAST = re.compile(r"\s*(show|get\s+diagnostics|select\s+(row_count|found_rows|@@))", re.IGNORECASE)


class Hooks:
    def __init__(self, kind: type[MysqlSession]) -> None:
        self._kind = kind
        self._connecting: set[int] = set()

    def session(self, hub: Hub, connection: Any) -> MysqlSession | None:
        if id(connection) in self._connecting or not connection.open:
            return None
        return hub.session(connection, self._kind)

    @contextmanager
    def connecting(self, connection: Any) -> Iterator[None]:
        """What a driver sends while it connects is no point."""
        self._connecting.add(id(connection))
        try:
            with keeping_baton():
                yield
        finally:
            self._connecting.discard(id(connection))

    def connect(self, hub: Hub, connection: Any, act: Callable[[], None]) -> None:
        with self.connecting(connection):
            act()
        hub.forget(connection)
        hub.session(connection, self._kind, new=True)

    def _query(self, hub: Hub, original: Any, connection: Any, sql: Any, *args: Any, **kwargs: Any) -> Any:
        if (session := self.session(hub, connection)) is None:
            return original(connection, sql, *args, **kwargs)
        while session.results:
            session.present_next()  # as PyMySQL would, which raises an error that was never read
        # Latin-1 gives every byte back as it was.
        text = sql if isinstance(sql, str) else bytes(sql).decode("latin-1")
        statement = parse(text if isinstance(sql, str) else bytes(sql).decode(errors="replace"), mysql=True)

        def act(text: str) -> None:
            original(connection, text if isinstance(sql, str) else text.encode("latin-1"))

        sending = Sending(session, statement, act)
        try:
            hub.execute(session, statement, partial(_send, hub, session, statement, text, sending))
        except session.driver_error as error:
            if not sending.results:
                raise
            sending.results.append(error)
            session.ask("DO 0")  # or mysqlclient would find the error while it reads the results before it
        session.results.extend(sending.results)
        return session.present_next()

    def _next_result(self, hub: Hub, original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        session = self.session(hub, connection)
        if session and session.results:
            return session.present_next()
        return original(connection, *args, **kwargs)

    def _select_db(self, hub: Hub, original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        act, session = partial(original, connection, *args, **kwargs), self.session(hub, connection)
        return hub.execute(session, parse("USE another"), act) if session else act()

    def _sending(self, statement: Statement) -> Callable[..., Any]:
        def method(hub: Hub, original: Any, connection: Any) -> Any:
            if (session := self.session(hub, connection)) is None:
                return original(connection)

            def act() -> None:
                with keeping_baton():
                    original(connection)
                session.note(statement)
                hub.part(Locks).changed()

            return hub.execute(session, statement, act)

        return method

    def _autocommit(self, hub: Hub, original: Any, connection: Any, value: Any) -> None:
        session = self.session(hub, connection)
        if session and value and not session.autocommit and session.in_transaction:
            connection.commit()  # the server would
        original(connection, value)

    def _close(self, hub: Hub, original: Any, connection: Any) -> None:
        if session := self.session(hub, connection):
            session.let_go()
            hub.part(Locks).changed()
        if not (session and session.inherited):  # the server must not hear a goodbye on the parent's socket
            original(connection)

    def patches(self, connection: type, *, begin: bool) -> list[Patch]:
        """`begin` is False if that method goes through `query`."""
        own = {"commit": COMMIT, "rollback": ROLLBACK, **({"begin": BEGIN} if begin else {})}
        return [
            hook(connection, "query", self._query),
            hook(connection, "next_result", self._next_result),
            hook(connection, "select_db", self._select_db),
            hook(connection, "autocommit", self._autocommit),
            hook(connection, "close", self._close),
            *(hook(connection, name, self._sending(statement)) for name, statement in own.items()),
        ]


def _send(hub: Hub, session: MysqlSession, statement: Statement, sql: str, sending: Sending) -> None:
    locks, clock = hub.part(Locks), hub.scheduler.clock

    def act() -> None:
        if session.sleeper:
            session.ask(f"SET {SLEPT} = 0e0")
        with keeping_baton():
            sending.send(sql, may_wait=partial(locks.may_be_held, session), refuse=hub.refuse)

    session.note(statement)  # first, because it may take some locks and then wait for others
    if statement.verb == "set" and statement.sets_timeout:
        session.leave_world()
        return act()
    sql = on_worlds_time(session, statement, sql)
    if local.actor is None:  # a thread that we do not run waits in the server
        session.enter_world(clock.wall(), waits=True)
        return act()
    is_about_the_last = _ABOUT_THE_LAST.match(sql)
    if not is_about_the_last:
        locks.see_off_dropped(session)
    if statement.advisory > 0:
        sql = locks.await_name(session, statement, sql)
    if not is_about_the_last:
        clock.tick()  # so that rows keep their order by time
        session.enter_world(clock.wall(), waits=False)
    return locks.send(session, statement, act)
