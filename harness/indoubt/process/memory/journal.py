"""What one call into a library changes in libraries' memory, so that it can be undone.

A function can change only what its arguments and its globals lead to. The call is traced, and those are read as each
function begins.
"""

import gc
import sys
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import CoroutineType, FrameType, MethodType, ModuleType, coroutine
from typing import Any
from weakref import ref

from indoubt.core.places import is_users
from indoubt.process.memory import owners, shapes
from indoubt.process.memory.nodes import is_atom, is_code, is_globals
from indoubt.process.memory.reach import is_dead_end
from indoubt.process.memory.shapes import Namespace, Shape
from indoubt.runtime import stacks

_DEEPEST = 2  # objects within objects, as in `self._core.handlers`. Containers within containers have no limit
_MOST_OBJECTS = 50_000
_MOST_WRAPPINGS = 7  # between a registry and the code that it was handed
_STANDARD_HOLDERS = frozenset({"logging", "weakref", "_weakrefset", "collections"})
_FOR_GOOD = frozenset({"<module>", "stop", "close", "shutdown"})  # what these do cannot be taken back
_STARTS_A_PROCESS = "indoubt.adapters.http.native.on_subprocess"  # as the first multiprocessing queue does
_WORLD = tuple(f"indoubt.adapters.{name}." for name in ("http", "sql", "redis", "mail", "queues"))


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    subject: Any
    shape: Shape
    before: Any
    after: Any

    def added(self) -> list[Any]:
        older = set(map(id, self.shape.parts(self.before)))
        return [part for part in self.shape.parts(self.after) if id(part) not in older]

    def undo(self) -> "Change":
        """What others have done since stays, as do the log handlers that pytest has added. Returns what it did."""
        now = self.shape.read(self.subject)
        self._move(now, self.after, self.before)
        return Change(self.subject, self.shape, now, self.shape.read(self.subject))

    def _move(self, now: Any, old: Any, new: Any) -> None:
        shape = self.shape
        if not isinstance(shape, Namespace):
            shape.write(self.subject, shape.merge(now, old, new))
            return
        others = shape.differing(old, now)
        for name in shape.differing(old, new):
            if name not in others:
                shape.write_names(self.subject, new, [name])
            elif (merged := _merged(now.get(name), old.get(name), new.get(name))) is not None:
                shape.put(self.subject, name, merged)


def _merged(now: Any, old: Any, new: Any) -> Any:
    """For a container that each registration replaces with a changed copy. None for anything else."""
    cls = type(now)
    if cls not in (dict, list, tuple) or type(old) is not cls or type(new) is not cls:
        return None
    plain = dict if cls is dict else list
    return cls(shapes.contents_of(plain)[0].merge(plain(now), plain(old), plain(new)))


class Journal:
    """With `handed`, the call counts only if the library keeps some of that code for later, and runs none now."""

    def __init__(self, handed: Sequence[Any] = ()) -> None:
        self._handed = handed
        self._states: list[tuple[Any, Shape, Any]] = []
        self._depths: dict[int, tuple[Any, int]] = {}  # by id: an object, and how far from it things have been read
        self._passed_over: FrameType | None = None
        self._can_be_undone = True
        self._usual: Any = None

    @staticmethod
    def is_being_kept() -> bool:
        return type(getattr(sys.gettrace(), "__self__", None)) is Journal

    @contextmanager
    def kept(self) -> Iterator[None]:
        self._usual = sys.gettrace()
        sys.settrace(self._enter if self._can_be_undone else self._usual)
        try:
            yield
        finally:
            sys.settrace(self._usual)

    @coroutine
    def kept_of(self, call: Coroutine[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Awaits it. Other tasks run while it waits, and are left out."""
        resume: Callable[[], Any] = partial(call.send, None)
        while True:
            try:
                with self.kept():
                    awaited = resume()
            except StopIteration as end:
                return end.value
            try:
                resume = partial(call.send, (yield awaited))
            except BaseException as error:
                resume = partial(call.throw, error)

    def changes(self) -> list[Change]:
        """There are none if the call reached a server, which would not forget it."""
        if not self._can_be_undone:
            return []
        found = (Change(subject, shape, state, shape.read(subject)) for subject, shape, state in self._states)
        changes = [each for each in found if not each.shape.same(each.before, each.after)]
        if self._handed and not _lead_to([part for each in changes for part in each.added()], self._handed):
            return []
        return [*changes, *(emptying for each in changes for emptying in self._keep_new_lists(each))]

    def _keep_new_lists(self, change: Change) -> Iterator[Change]:
        """An event's first callback gets a list, which others may hold by the time of the undo. So it is emptied."""
        for key, value in change.after.items() if issubclass(type(change.subject), dict) else ():
            if key not in change.before and type(value) in (list, deque) and value and all(map(callable, value)):
                change.before[key] = value
                older = {id(each) for _, _, state in self._states if type(state) is list for each in state}
                inherited = [each for each in value if id(each) in older]
                yield Change(value, shapes.contents_of(type(value))[0], inherited, list(value))

    def _enter(self, frame: FrameType, event: str, value: object) -> Any:
        if self._passed_over:
            return None
        code, module = frame.f_code, stacks.module_at(frame)
        if code.co_name in _FOR_GOOD or module == _STARTS_A_PROCESS:
            self._passed_over, frame.f_trace_lines = frame, False
            return self._leave
        calls_back = bool(self._handed) and is_users(code.co_filename)
        if calls_back or f"{module}.".startswith(_WORLD) or len(self._depths) >= _MOST_OBJECTS:
            self._can_be_undone = False
            sys.settrace(self._usual)
            return self._usual and self._usual(frame, event, value)
        if may_hold_registries(frame.f_globals):
            arguments = list(frame.f_locals.values())
            if code.co_name == "__init__" and arguments:  # it has no earlier state
                self._depths.setdefault(id(arguments[0]), (arguments[0], _DEEPEST))
            self._read([*arguments, *(frame.f_globals.get(name) for name in code.co_names)], _DEEPEST)
            if id(frame.f_globals) not in self._depths:
                self._depths[id(frame.f_globals)] = frame.f_globals, 0
                self._states.append((frame.f_globals, shapes.GLOBALS, shapes.GLOBALS.read(frame.f_globals)))
        return None

    def _leave(self, frame: FrameType, event: str, value: object) -> Any:
        if event == "return":
            self._passed_over = None
        return self._leave

    def _read(self, values: Iterable[Any], depth: int) -> None:
        pending = [(value, depth) for value in values]
        for value, left in pending:
            is_new = id(value) not in self._depths
            if is_atom(value) or is_code(value) or not (is_new or self._depths[id(value)][1] < left):
                continue
            if not (found := _shapes_of(type(value), bool(left))) and not issubclass(type(value), tuple):
                continue
            self._depths[id(value)] = value, left
            pending += [(each, 0) for each in (tuple.__iter__(value) if issubclass(type(value), tuple) else ())]
            for shape in found:
                state = shape.read(value)
                self._states += [(value, shape, state)] * is_new
                pending += [(part, left - 1 if isinstance(shape, Namespace) else 0) for part in shape.parts(state)]


def _lead_to(level: list[Any], handed: Sequence[Any]) -> bool:
    """A task or a thread that is about to run the code does not count."""
    wanted = {id(each) for each in handed} | {id(each.__func__) for each in handed if type(each) is MethodType}
    for _ in range(_MOST_WRAPPINGS):
        if not wanted.isdisjoint(map(id, level)):
            return True
        level = [part for each in level[:_MOST_OBJECTS] for part in _wrapped_by(each)]
    return False


def _wrapped_by(value: Any) -> list[Any]:
    if issubclass(type(value), ref):
        return [ref.__call__(value), *gc.get_referents(value)]
    if issubclass(type(value), type):  # one that is made for the occasion may hold the code, as a task's class does
        return [] if owners.namespace_of(value).get(value.__name__) is value else list(vars(value).values())
    is_wide = is_globals(value) or issubclass(type(value), ModuleType | CoroutineType) or is_dead_end(type(value))
    return [] if is_wide else gc.get_referents(value)


def _shapes_of(cls: type, with_attributes: bool) -> list[Shape]:
    if issubclass(cls, dict | list | set | deque):
        return shapes.contents_of(cls)
    return _attributes_of(cls) if with_attributes else []


@owners.per_class
def _attributes_of(cls: type) -> list[Shape]:
    if not any(may_hold_registries(owners.namespace_of(base)) for base in cls.__mro__):
        return []
    return [*shapes.slots_of(cls), *([shapes.ATTRIBUTES] if owners.has_attributes(cls) else [])]


def may_hold_registries(namespace: dict[str, Any]) -> bool:
    return owners.is_installed(namespace) or namespace.get("__name__") in _STANDARD_HOLDERS
