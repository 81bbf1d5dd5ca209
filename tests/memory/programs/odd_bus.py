"""A library whose names say nothing of registering."""

import asyncio
import collections
from collections.abc import Callable

callbacks, by_topic, key = [], collections.defaultdict(list), None


class Bus:
    def __init__(self):
        self.steps = ()
        self._listed = []

    def use(self, what):
        self._listed.append((0, what))

    def tap(self, what: Callable[[], None]):
        self.steps += (what,)

    def each(self, *whats):
        self.steps += whats

    async def follow(self, handler):
        await asyncio.sleep(0)
        self.steps += (handler,)

    def reacts(self, topic):
        def decorate(function):
            self.steps += (function,)

        return decorate

    def task(self):
        def decorate(function):
            self.steps += (type("Task", (), {"run": lambda task: function()}),)

        return decorate

    def count(self):
        return len(self.steps) + len(self._listed)
