"""One world's mail: its server, and the messages that Django's outbox gets once the server has taken them."""

import copy
import pickle
from contextvars import ContextVar
from importlib import import_module
from itertools import count
from typing import Any

from indoubt.adapters.mail.server import Smtp
from indoubt.adapters.on_demand import OnDemand, Surroundings

ticket: ContextVar[str | None] = ContextVar("indoubt_outbox_ticket", default=None)  # of the message being sent


class State:
    def __init__(self, world: Surroundings) -> None:
        self.world = world
        self._numbers = count()
        self._offered: dict[str, Any] = {}  # by ticket
        self._filed: list[Any] = []

    @property
    def server(self) -> Smtp:
        server: Smtp = self.world.service("smtp")
        return server

    def offer(self, message: Any) -> str:
        """Returns its ticket, which no other round's can equal."""
        mark = f"{self.world.scheduler.rounds}.{self.world.scheduler.in_round:d}.{next(self._numbers)}"
        self._offered[mark] = copy.deepcopy(message)
        self.server.on_taken = self.file
        return mark

    def file(self, mark: str) -> None:
        if message := self._offered.pop(mark, None):
            self._filed.append(message)
            _outbox().append(message)

    def end_round(self, *, crashed: bool) -> None:
        pass

    def at_death(self) -> dict[str, bytes]:
        return {mark: _pickled(message) for mark, message in self._offered.items()}

    def restore(self, kept: dict[str, bytes]) -> None:
        self._offered |= {mark: pickle.loads(data) for mark, data in kept.items() if mark not in self._offered}
        if kept:
            self.server.on_taken = self.file
            for mark in self.server.tickets:
                self.file(mark)

    def close(self) -> None:
        if self._filed and self.world.is_repeated():
            ours = set(map(id, self._filed))
            _outbox()[:] = [each for each in _outbox() if id(each) not in ours]


def current() -> State | None:
    return OnDemand.current.part("mail") if OnDemand.current else None


def _outbox() -> list[Any]:
    outbox: list[Any] = vars(import_module("django.core.mail")).setdefault("outbox", [])
    return outbox


def _pickled(message: Any) -> bytes:
    try:
        return pickle.dumps(message)
    except Exception:  # such as a subclass that holds a request, or one defined inside a function
        plain = import_module("django.core.mail").EmailMultiAlternatives()
        vars(plain).update(
            {name: getattr(message, name, usual) for name, usual in vars(plain).items()}, connection=None
        )
        plain.subject, plain.body = str(plain.subject), str(plain.body)
        return pickle.dumps(plain)
