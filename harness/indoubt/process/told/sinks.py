"""What a child adds to the lists, dicts, queues and in-memory streams that some code can get at."""

import io
import queue
from collections import deque
from collections.abc import Iterable
from typing import Any

from indoubt.process.memory import owners
from indoubt.process.memory.reach import Reach
from indoubt.process.told.parcels import Unpacker, is_portable, pack
from indoubt.process.told.queues import items_of

_STREAMS = (io.StringIO, io.BytesIO)
_QUEUES = (queue.Queue, queue.SimpleQueue)


class Sinks:
    def __init__(self, roots: list[Any]) -> None:
        reached = [*Reach(roots).objects.values(), *(each for each in roots if type(each) in _STREAMS)]
        # A queue must hear of each item, and `MockCalls` keeps a mock's lists.
        queues = [each for each in reached if issubclass(type(each), queue.Queue)]
        inner = {id(each.queue) for each in queues}
        mocks = [each for each in reached if owners.dotted_name(type(each)).startswith("unittest.mock.")]
        inner |= set(Reach(mocks).objects) if mocks else set()
        sinks = {id(each): each for each in reached if _is_sink(each) and id(each) not in inner}
        self._sinks = [(sink, _contents(sink)) for sink in sinks.values()]

    @property
    def ids(self) -> set[int]:
        return {id(sink) for sink, _ in self._sinks}

    def gather(self) -> list[tuple[int, Any]]:
        additions = ((at, _added(before, _contents(sink))) for at, (sink, before) in enumerate(self._sinks))
        return [(at, added) for at, added in additions if added]

    def keep(self, additions: list[tuple[int, Any]], unpacker: Unpacker) -> None:
        for at, packed in additions:
            sink, added = self._sinks[at][0], unpacker.unpack(packed)
            if isinstance(sink, _STREAMS):
                sink.write(added)
            elif isinstance(sink, dict | set):
                sink.update(added)
            elif isinstance(sink, _QUEUES):
                for item in added:
                    sink.put_nowait(item)
            else:
                sink.extend(added)


def _is_sink(value: Any) -> bool:
    cls = type(value)
    is_standard = owners.dotted_name(cls).startswith(("builtins.", "collections.", "queue.", "_queue."))
    is_own = is_standard or owners.is_application_class(cls)
    return cls in _STREAMS or (is_own and issubclass(cls, (list, deque, dict, set, *_QUEUES)))


def _contents(sink: Any) -> Any:
    if isinstance(sink, _STREAMS):
        return "" if sink.closed else sink.getvalue()
    if isinstance(sink, _QUEUES):
        return items_of(sink)
    return dict(sink) if isinstance(sink, dict) else list(sink)


def _added(before: Any, now: Any) -> Any:
    if isinstance(now, str | bytes):
        return now and now.removeprefix(before)
    if isinstance(now, dict):
        new = {key: value for key, value in now.items() if key not in before or before[key] is not value}
        return pack({key: value for key, value in new.items() if is_portable(value)})
    return pack(list(filter(is_portable, _new_items(before, now))))


def _new_items(before: list[Any], now: list[Any]) -> Iterable[Any]:
    if len(now) >= len(before) and all(old is new for old, new in zip(before, now, strict=False)):
        return now[len(before) :]
    old = set(map(id, before))
    return (each for each in now if id(each) not in old)
