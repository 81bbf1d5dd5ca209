"""One object of the application's that can change: its state at one moment, and the others that it leads to."""

import gc
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any, ClassVar

from indoubt.process.memory import cpython, owners, shapes
from indoubt.process.memory.shapes import Shape

_ATOMS = frozenset(map(id, (str, int, float, bool, bytes, complex, type(None))))
CACHED = type(cache(int))


@dataclass(slots=True, eq=False)
class Node:
    subject: Any
    states: list[tuple[Shape, Any]]
    children: list[Any]
    insides: Sequence[Any] = ()  # what it leads to in libraries' objects, when `insides` last looked
    is_entered: bool = False  # and that was at this state
    is_librarys: ClassVar[bool] = False

    @classmethod
    def of(cls, subject: Any) -> "Node":
        return cls.holding(subject, [(shape, shape.read(subject)) for shape in _shapes(subject)])

    @classmethod
    def holding(cls, subject: Any, states: list[tuple[Shape, Any]]) -> "Node":
        node = cls(subject, states, [])
        node.children = changeable([*node.parts(), *fixed_parts(subject)])
        return node

    def again(self) -> "Node":
        """Its object as it is now."""
        return self._followed_by([(shape, shape.read(self.subject)) for shape in self._shapes_now()])

    def _shapes_now(self) -> list[Shape]:
        return _shapes(self.subject)

    def _followed_by(self, states: list[tuple[Shape, Any]]) -> "Node":
        node = self.holding(self.subject, states)
        node.insides = self.insides
        return node

    def may_be_restored(self) -> bool:
        return True

    def parts(self) -> list[Any]:
        return [part for shape, state in self.states for part in shape.parts(state)]

    def has_changed(self) -> bool:
        return not all(shape.same(state, shape.read(self.subject)) for shape, state in self.states)

    def merged(self, before: "Node", after: "Node") -> "Node":
        moments = zip(self.states, before.states, after.states, strict=False)
        return after._followed_by([(shape, shape.merge(state, old[1], new[1])) for (shape, state), old, new in moments])

    def names(self) -> dict[str, Any]:
        """Its globals or attributes."""
        names: dict[str, Any] = {}
        for shape, state in self.states:
            names |= state if isinstance(shape, shapes.Namespace) else {}
        return names


def is_atom(value: object) -> bool:
    return id(type(value)) in _ATOMS


def is_globals(value: object) -> bool:
    return type(value) is dict and "__name__" in value and "__spec__" in value


def is_code(value: object) -> bool:
    """A module's globals, a class or a function. They are the application's, whoever else holds them."""
    return is_globals(value) or issubclass(type(value), type | ModuleType | FunctionType | CACHED)


def changeable(values: Iterable[Any]) -> list[Any]:
    """Those that need a node, and what the others lead to."""
    found: list[Any] = []
    seen: dict[int, Any] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if id(type(value)) in _ATOMS or id(value) in seen:
            continue
        seen[id(value)] = value
        if _shapes(value):
            found.append(value)
        else:
            pending += fixed_parts(value)
    return found


def _shapes(subject: Any) -> list[Shape]:
    cls = type(subject)
    if cls is FunctionType:
        return [shapes.ATTRIBUTES] if _may_have_attributes(subject) else []
    if is_globals(subject):
        return [shapes.GLOBALS] if owners.is_application_namespace(subject) else []
    if issubclass(cls, type):
        return [shapes.CLASS_ATTRIBUTES] if owners.is_application_class(subject) else []
    if cls is CACHED and not _serves_application(subject):
        return []
    return [] if issubclass(cls, ModuleType) else shapes.shapes_of(cls)


def _may_have_attributes(function: FunctionType) -> bool:
    """Most functions never get one, and watching them all would cost more than all the rest."""
    code = function.__code__
    names_itself = code.co_name in code.co_names or code.co_name in code.co_freevars
    return bool(names_itself or vars(function)) and _serves_application(function)


def _serves_application(function: Any) -> bool:
    """It is the application's, or a library's wrapper around one that is."""
    if type(function) is FunctionType and owners.is_application_function(function):
        return True
    wrapped = owners.attributes_of(function).get("__wrapped__")
    if wrapped is None or wrapped is function:
        return False
    return owners.is_application_class(wrapped) if issubclass(type(wrapped), type) else _serves_application(wrapped)


def fixed_parts(subject: Any) -> Iterable[Any]:
    """What an object leads to, other than through its state."""
    cls = type(subject)
    if id(cls) in _FIXED_PARTS:
        return _FIXED_PARTS[id(cls)](subject)
    if issubclass(cls, type):
        return [*subject.__bases__, cls] if owners.is_application_class(subject) else ()
    if issubclass(cls, ModuleType):
        return [owners.attributes_of(subject)]
    if issubclass(cls, tuple):
        return [cls, *tuple.__iter__(subject)]
    if shapes.shapes_of(cls):
        return [cls]
    held = list(owners.attributes_of(subject).values())
    if owners.holds_handlers(cls):
        held += [item for each in held if type(each) in (list, dict) for item in gc.get_referents(each)]
        return [each for each in held if _is_lent(each) or owners.holds_handlers(type(each))]
    return list(filter(_is_lent, held))


def _is_lent(value: object) -> bool:
    """Whether an attribute of a library's object is really the application's."""
    if type(value) in (FunctionType, CACHED):
        return _serves_application(value)
    return owners.holds_application_data(type(value))


def _parts_of_function(function: FunctionType) -> Iterable[Any]:
    if not _serves_application(function):
        return ()
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    closure = [cell for name, cell in cells if name != "__class__"]
    return [function.__globals__, *closure, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


_PARTS_BY_CLASS: dict[type, Callable[[Any], Iterable[Any]]] = {
    FunctionType: _parts_of_function,
    CACHED: lambda cached: [cpython.cache_parts(cached)[1]],
    MethodType: lambda method: [method.__self__, method.__func__],
    BuiltinFunctionType: lambda method: [method.__self__],
    MethodWrapperType: lambda method: [method.__self__],
    classmethod: lambda method: [method.__func__],
    staticmethod: lambda method: [method.__func__],
    property: lambda attribute: [attribute.fget, attribute.fset],
    partial: lambda call: [call.func, *call.args, *call.keywords.values()],
    frozenset: list,
}
_FIXED_PARTS = {id(cls): parts for cls, parts in _PARTS_BY_CLASS.items()}
