"""How each kind of object is read, compared and written back in place.

A state is a shallow copy: a dict or a list. Contents go through the built-in base's methods, past any override.
"""

import _thread
import gc
import io
import itertools
import operator
import random
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from types import CellType, GeneratorType, MemberDescriptorType, ModuleType
from typing import Any

from indoubt.process.memory import cpython, generators, owners
from indoubt.runtime import foreign_threads

_ABSENT = object()
_CLASS_BOOKKEEPING = ("__annotations__", "__annotations_cache__", "__slotnames__", "__dataclass_fields__")


class Unrestorable(Exception):
    """The object has changed, and cannot be put back."""


def identical(one: Any, other: Any) -> bool:
    """Item by item. Equality would run the user's code, and would take a new empty list for the old one."""
    return len(one) == len(other) and all(map(operator.is_, one, other))


class Shape:
    """This base is for a state that is a list of objects."""

    is_polled = False  # a change does not show in what the object refers to, so it is read each time

    def read(self, subject: Any) -> Any:
        raise NotImplementedError

    def write(self, subject: Any, state: Any) -> None:
        raise NotImplementedError

    def same(self, one: Any, other: Any) -> bool:
        return identical(one, other)

    def parts(self, state: Any) -> Iterable[Any]:
        return list(state)

    def dicts(self, subject: Any) -> list[dict[Any, Any]]:
        """The dicts in which a change shows."""
        return []

    def merge(self, base: Any, before: Any, after: Any) -> Any:
        """`base`, with the change from `before` to `after` made to it."""
        return after


class _Sequence(Shape):
    def __init__(self, base: Any, fill: str) -> None:
        self._base, self._fill = base, getattr(base, fill)

    def read(self, subject: Any) -> list[Any]:
        return list(self._base.__iter__(subject))

    def write(self, subject: Any, state: list[Any]) -> None:
        self._base.clear(subject)
        self._fill(subject, state)

    def merge(self, base: list[Any], before: list[Any], after: list[Any]) -> list[Any]:
        if self.same(base, before):
            return after
        if identical(before, after[: len(before)]):
            return base + after[len(before) :]
        old, new = set(map(id, before)), set(map(id, after))
        kept = [each for each in base if id(each) in new or id(each) not in old]
        return kept + [each for each in after if id(each) not in old]


class _Set(_Sequence):
    def same(self, one: list[Any], other: list[Any]) -> bool:
        return set(map(id, one)) == set(map(id, other))


class _Keyed(Shape):
    """The state is a dict."""

    def same(self, one: dict[Any, Any], other: dict[Any, Any]) -> bool:
        return len(one) == len(other) and all(other.get(key, _ABSENT) is value for key, value in one.items())

    def parts(self, state: dict[Any, Any]) -> Iterable[Any]:
        return [*state, *state.values()]

    def merge(self, base: dict[Any, Any], before: dict[Any, Any], after: dict[Any, Any]) -> dict[Any, Any]:
        kept = {key: value for key, value in base.items() if key in after or key not in before}
        return kept | {key: value for key, value in after.items() if before.get(key, _ABSENT) is not value}


class _Mapping(_Keyed):
    def __init__(self, base: Any) -> None:
        self._base = base
        self.is_polled = base is OrderedDict  # it keeps its order outside the dict

    def read(self, subject: Any) -> dict[Any, Any]:
        return dict(self._base.items(subject))

    def same(self, one: dict[Any, Any], other: dict[Any, Any]) -> bool:
        return identical(one, other) and identical(one.values(), other.values())

    def write(self, subject: Any, state: dict[Any, Any]) -> None:
        self._base.clear(subject)
        for key, value in state.items():
            self._base.__setitem__(subject, key, value)

    def dicts(self, subject: Any) -> list[dict[Any, Any]]:
        return [subject]


class _Cache(_Keyed):
    def read(self, subject: Any) -> dict[Any, Any]:
        return cpython.cache_entries(subject)

    def write(self, subject: Any, state: dict[Any, Any]) -> None:
        cpython.refill_cache(subject, state)

    def dicts(self, subject: Any) -> list[dict[Any, Any]]:
        return [cpython.cache_parts(subject)[0]]


class Namespace(_Keyed):
    """Names and their values. Only those that differ are written, so other threads never find one missing."""

    def read(self, subject: Any) -> dict[str, Any]:
        (names,) = self.dicts(subject)
        return {name: value for name, value in list(names.items()) if self.owns(subject, name, value)}

    def owns(self, subject: Any, name: str, value: Any) -> bool:
        return True

    def parts(self, state: dict[Any, Any]) -> Iterable[Any]:
        return state.values()

    def write(self, subject: Any, state: dict[str, Any]) -> None:
        self.write_names(subject, state, self.differing(state, self.read(subject)))

    @staticmethod
    def differing(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
        return [name for name in one | other if one.get(name, _ABSENT) is not other.get(name, _ABSENT)]

    def write_names(self, subject: Any, state: dict[str, Any], names: list[str]) -> None:
        for name in names:
            if name in state:
                self.put(subject, name, state[name])
            else:
                self.remove(subject, name)

    def put(self, subject: Any, name: str, value: Any) -> None:
        self.dicts(subject)[0][name] = value

    def remove(self, subject: Any, name: str) -> None:
        del self.dicts(subject)[0][name]

    def dicts(self, subject: Any) -> list[dict[Any, Any]]:
        return [owners.attributes_of(subject)]


class _Globals(Namespace):
    """The subject is the module's dict, which is also what its functions hold."""

    def owns(self, subject: Any, name: str, value: Any) -> bool:
        if type(value) is ModuleType:  # a submodule stays imported, so its package must keep it
            return vars(value).get("__name__") != f"{subject['__name__']}.{name}"
        return not (type(name) is str and name[:2] == "__" == name[-2:])

    def dicts(self, subject: Any) -> list[dict[Any, Any]]:
        return [subject]


class _ClassAttributes(Namespace):
    def owns(self, subject: Any, name: str, value: Any) -> bool:
        if name in _CLASS_BOOKKEEPING or owners.is_library_descriptor(value):
            return False
        theirs = _names_of_libraries(subject)
        return not theirs or not (name in theirs or name[:1] == "_" == name[-1:])

    def put(self, subject: Any, name: str, value: Any) -> None:
        type.__setattr__(subject, name, value)

    def remove(self, subject: Any, name: str) -> None:
        type.__delattr__(subject, name)

    def dicts(self, subject: Any) -> list[dict[Any, Any]]:
        return gc.get_referents(vars(subject))


@owners.per_class
def _names_of_libraries(cls: type) -> frozenset[str]:
    """What the libraries behind a class and its metaclass may keep on it."""
    bases = [each for each in (*cls.__mro__, *type(cls).__mro__) if not owners.is_application_class(each)]
    theirs = [each for each in bases if not owners.dotted_name(each).startswith(("builtins.", "abc.", "typing."))]
    return frozenset().union(*map(owners.names_used_by, theirs))


class _AddedAttributes(Namespace):
    """For a subclass of a library's class: only the attributes that the application's own methods name."""

    def __init__(self, cls: type) -> None:
        ours = [each for each in cls.__mro__ if owners.is_application_class(each)]
        columns = {name for each in ours for name, value in vars(each).items() if owners.is_library_descriptor(value)}
        self._names = frozenset().union(*map(owners.names_used_by, ours)) - _names_of_libraries(cls) - columns

    def owns(self, subject: Any, name: str, value: Any) -> bool:
        return name in self._names


class _Slots(Namespace):
    def __init__(self, slots: dict[str, Any]) -> None:
        self._slots = slots

    def read(self, subject: Any) -> dict[str, Any]:
        state = {}
        for name, slot in self._slots.items():
            with suppress(AttributeError):
                state[name] = slot.__get__(subject)
        return state

    def put(self, subject: Any, name: str, value: Any) -> None:
        self._slots[name].__set__(subject, value)

    def remove(self, subject: Any, name: str) -> None:
        self._slots[name].__delete__(subject)

    def dicts(self, subject: Any) -> list[dict[Any, Any]]:
        return []


class _Closure(Shape):
    def read(self, subject: CellType) -> list[Any]:
        return gc.get_referents(subject)

    def write(self, subject: CellType, state: list[Any]) -> None:
        if state:
            subject.cell_contents = state[0]
        else:
            del subject.cell_contents


class _Variable(Shape):
    is_polled = True

    def read(self, subject: ContextVar[Any]) -> list[Any]:
        try:
            return [subject.get()]
        except LookupError:
            return []

    def write(self, subject: ContextVar[Any], state: list[Any]) -> None:
        if state:
            subject.set(state[0])
        else:
            cpython.unset(subject)


class _Provider(Shape):
    """It keeps its parts in C. A singleton among them can only be dropped, to be made again."""

    def read(self, subject: Any) -> list[Any]:
        return gc.get_referents(subject)

    def write(self, subject: Any, state: list[Any]) -> None:
        if any(base.__name__ == "BaseSingleton" for base in type(subject).__mro__):
            subject.reset()


class _Value(Shape):
    """An object whose state is one plain value."""

    is_polled = True

    def __init__(self, get: Callable[[Any], Any], put: Callable[[Any, Any], object]) -> None:
        self._get, self._put = get, put

    def read(self, subject: Any) -> Any:
        return self._get(subject)

    def write(self, subject: Any, state: Any) -> None:
        self._put(subject, state)

    def same(self, one: Any, other: Any) -> bool:
        return bool(one == other)

    def parts(self, state: Any) -> Iterable[Any]:
        return ()


class _Iterator(Shape):
    """Its progress can be seen, but not undone."""

    is_polled = True

    def read(self, subject: Any) -> tuple[Any, ...]:
        return operator.length_hint(subject), gc.get_referents(subject)

    def write(self, subject: Any, state: Any) -> None:
        raise Unrestorable

    def same(self, one: Any, other: Any) -> bool:
        return one[0] == other[0] and identical(one[1], other[1])

    def parts(self, state: Any) -> Iterable[Any]:
        return [each for each in state[1] if type(each) is tuple or _is_iterator(type(each))]


class _Generator(_Iterator):
    """One of the application's can change a list in its locals, and come back to the same line."""

    def read(self, subject: Any) -> tuple[int, list[Any], bool]:
        frame = subject.gi_frame
        is_applications = frame is not None and owners.is_application_namespace(frame.f_globals)
        return frame.f_lasti if frame else -1, gc.get_referents(subject), is_applications

    def parts(self, state: Any) -> Iterable[Any]:
        return list(state[1]) if state[2] else super().parts(state)


def _is_iterator(cls: type) -> bool:
    return owners.dotted_name(cls).startswith(("builtins.", "itertools.")) and "__next__" in vars(cls)


def _read_count(counter: Any) -> int | str:
    position = cpython.position_of(counter)
    return repr(counter) if position is None else position.value


def _write_count(counter: Any, value: int | str) -> None:
    position = cpython.position_of(counter)
    if position is None or isinstance(value, str):
        raise Unrestorable
    position.value = value


def _read_stream(stream: Any) -> tuple[Any, int] | None:
    return None if stream.closed else (stream.getvalue(), stream.tell())


def _write_stream(stream: Any, state: tuple[Any, int] | None) -> None:
    if state is None or stream.closed:
        raise Unrestorable
    stream.seek(0)
    stream.truncate()
    stream.write(state[0])
    stream.seek(state[1])


def _write_lock(lock: Any, was_locked: bool) -> None:
    if foreign_threads.strangers([threading.current_thread()]):
        return  # one of them may hold it
    if was_locked:
        lock.acquire(blocking=False)
    else:
        lock.release()


GLOBALS, CLASS_ATTRIBUTES, ATTRIBUTES = _Globals(), _ClassAttributes(), Namespace()
_STREAM = _Value(_read_stream, _write_stream)
_CONTENTS: dict[type, Shape] = {
    dict: _Mapping(dict),
    OrderedDict: _Mapping(OrderedDict),
    list: _Sequence(list, "extend"),
    deque: _Sequence(deque, "extend"),
    set: _Set(set, "update"),
    CellType: _Closure(),
    ContextVar: _Variable(),
    type(cache(int)): _Cache(),
    bytearray: _Value(bytes, lambda subject, state: subject.__setitem__(slice(None), state)),
    itertools.count: _Value(_read_count, _write_count),
    random.Random: _Value(random.Random.getstate, random.Random.setstate),
    io.StringIO: _STREAM,
    io.BytesIO: _STREAM,
    _thread.LockType: _Value(_thread.LockType.locked, _write_lock),
}
_CONTENTS_BY_ID = {id(cls): shape for cls, shape in _CONTENTS.items()}


def contents_of(cls: type) -> list[Shape]:
    """The shape of its built-in base, if it has one."""
    return [_CONTENTS_BY_ID[id(base)] for base in cls.__mro__ if id(base) in _CONTENTS_BY_ID][:1]


def has_contents(cls: type) -> bool:
    return any(id(base) in _CONTENTS_BY_ID for base in cls.__mro__)


@owners.per_class
def shapes_of(cls: type) -> list[Shape]:
    """For the instances of a class. Empty for a library's own objects, and for those that cannot change."""
    if id(cls) in _CONTENTS_BY_ID:
        return [_CONTENTS_BY_ID[id(cls)]]
    if generators.is_numpys(cls):
        return [_Value(generators.read_numpys, generators.write_numpys)]
    if owners.is_provider(cls):
        return [_Provider()]
    if _is_iterator(cls):
        return [_Generator() if cls is GeneratorType else _Iterator()]
    if not (owners.is_application_class(cls) or owners.is_data(cls) or cls is threading.local):
        return []
    theirs = [] if owners.is_data(cls) else owners.library_bases(cls)
    shapes = [*contents_of(cls), *slots_of(cls, theirs)]
    if owners.has_attributes(cls):
        shapes.append(_AddedAttributes(cls) if theirs else ATTRIBUTES)
    return shapes


def slots_of(cls: type, theirs: Sequence[type] = ()) -> list[Shape]:
    bases = [base for base in cls.__mro__ if "__slots__" in vars(base) and base not in theirs]
    members = {name: member for base in bases for name, member in vars(base).items()}
    slots = {name: member for name, member in members.items() if type(member) is MemberDescriptorType}
    return [_Slots(slots)] if slots else []
