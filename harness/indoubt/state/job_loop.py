"""The event loop that async jobs and loaders run on."""

from asyncio.selector_events import BaseSelectorEventLoop
from typing import Any

from indoubt.runtime import loops


class JobLoop:
    def __init__(self) -> None:
        self._tests: Any = None

    def remember_tests(self) -> None:
        """An async test's own loop serves the handlers that run after its body has returned."""
        self._tests = loops.running_loop() or self._tests

    def get(self) -> Any:
        """None under a loop that we cannot turn, such as trio's or uvloop's."""
        self.remember_tests()
        if loops.in_trio() or not isinstance(loops.running_loop(), BaseSelectorEventLoop | None):
            return None
        usable = isinstance(self._tests, BaseSelectorEventLoop) and not self._tests.is_closed()
        return self._tests if usable else loops.own_loop()
