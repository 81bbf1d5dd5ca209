"""Calls the user's loaders between rounds, and records what they return."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from indoubt.core.errors import HarnessError
from indoubt.core.history import Attempt, Observation
from indoubt.core.places import describe, raised_at
from indoubt.core.plain import plain
from indoubt.runtime import loops
from indoubt.state.history_writer import HistoryWriter
from indoubt.state.job_loop import JobLoop


class Observer:
    def __init__(self, writer: HistoryWriter, loop: JobLoop) -> None:
        self._writer, self._loop = writer, loop
        self._loaders: dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]] = {}
        self._last: dict[str, Any] = {}
        self._attempts_seen = 0

    def watch(self, label: str, load: Callable[[], Any], shape: Callable[[Any], Any]) -> str:
        """Returns the name of the observations. `shape` checks and normalises a plain copy of what `load` returns."""
        source = f"{label} ({len(self._loaders) + 1})"
        self._loaders[source] = load, shape
        return source

    def observe(self, *, before_job: bool = False) -> None:
        attempts = self._writer.history.of(Attempt)
        after, self._attempts_seen = tuple(attempts[self._attempts_seen :]), len(attempts)
        for source, (load, shape) in self._loaders.items():
            try:
                value = shape(plain(self.call(load)))
            except Exception as error:
                if before_job:  # the job may be what creates the loader's table
                    continue
                place = f" at {where}" if (where := raised_at(error)) else ""
                raise HarnessError(
                    f"the loader of {source.rpartition(' ')[0]} failed{place}: {describe(error)}"
                ) from error
            if source not in self._last or value != self._last[source]:
                self._last[source] = value
                self._writer.add(Observation(source, value, after))

    def glance(self, sources: Iterable[str]) -> None:
        """Reads after one job while another is paused. A loader that cannot be read just now is passed over."""
        for source in sources:
            load, shape = self._loaders[source]
            with suppress(Exception):
                if inspect.iscoroutine(loaded := load()):
                    loaded.close()
                elif (value := shape(plain(loaded))) != self._last.get(source):
                    self._last.pop(source, None)  # so that the next full read is recorded, changed or not
                    self._writer.add(Observation(source, value, midway=True))

    def call(self, function: Callable[[], Any]) -> Any:
        """Calls a sync or async function of the user's, outside any job."""
        with loops.outside_loop():
            result = function()
        return loops.complete(self._loop.get(), result) if inspect.isawaitable(result) else result


def records(value: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(value, Mapping) or not all(isinstance(record, Mapping) for record in value.values()):
        raise TypeError(f"it must return {{vendor id: {{field: value}}}}, not {repr(value)[:120]}")
    return {str(id_): dict(record) for id_, record in value.items()}


def items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [each if isinstance(each, dict) else {str(key): each} for key, each in value.items()]
    if not isinstance(value, list):
        raise TypeError(f"it must return a list, not {repr(value)[:120]}")
    return value
