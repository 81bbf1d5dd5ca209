"""The application's data inside a library's objects, such as a client's headers or a cache's entries.

The rest of such an object may be tied to a socket, a thread or the library's own globals, so only these are restored:

- the data of a store, which is an object with a mapping's or a cache's methods and no I/O of its own;
- a public container that the application's source names, or a public attribute that it assigns, unless the object's
  own methods write to it too. They may have filled it once, and noted that elsewhere.

Each must hold values alone. A handle, or library's object that equals only itself, is never dropped or put back.
"""

import re
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache
from types import FunctionType
from typing import Any

from indoubt.process.memory import owners, shapes
from indoubt.process.memory.nodes import Node, is_atom, is_code
from indoubt.process.memory.reach import is_dead_end
from indoubt.process.memory.writing import writes_to_attribute

_CONTAINERS = frozenset(map(id, (dict, OrderedDict, defaultdict, list, deque, set)))
_STORE_METHODS = ({"__getitem__", "__setitem__"}, {"get", "set"})
_INPUT_AND_OUTPUT = frozenset({"open", "connect", "socket", "execute", "execute_command", "write", "sync"})
_LEFT_ALONE = re.compile(
    r"fake|mock|\btest|^(moto|respx|responses|indoubt|logging|os|http\.cookiejar)\b", re.IGNORECASE
)
_ATTRIBUTE = re.compile(rb"\.([a-zA-Z_]\w*)(\s*[-+|]?=(?!=))?")
_SETATTR = re.compile(rb"\bsetattr\([\w.]+,\s*[\"']([a-zA-Z]\w*)")


@dataclass(frozen=True, slots=True)
class Mentions:
    """The attributes in the application's source."""

    named: frozenset[str] = frozenset()
    assigned: frozenset[str] = frozenset()

    @classmethod
    def of(cls, modules: Iterable[dict[str, Any]]) -> "Mentions":
        found = [_mentions_in(file) for module in modules if type(file := module.get("__file__")) is str]
        none = frozenset[str]()
        return cls(none.union(*(each.named for each in found)), none.union(*(each.assigned for each in found)))


@cache
def _mentions_in(file: str) -> Mentions:
    source = owners.source_in(file)
    found = set(_ATTRIBUTE.findall(source))
    assigned = [*(name for name, sign in found if sign and name[:1] != b"_"), *_SETATTR.findall(source)]
    return Mentions(frozenset(name.decode() for name, _ in found), frozenset(map(bytes.decode, assigned)))


class Inside(Node):
    """A library's object, or a container of its own."""

    __slots__ = ()
    is_librarys = True

    def _shapes_now(self) -> list[shapes.Shape]:
        return [shape for shape, _ in self.states]

    def may_be_restored(self) -> bool:
        before, now = ({id(part): part for part in node.parts()} for node in (self, self.again()))
        return are_values(part for key, part in (before | now).items() if (key in before) != (key in now))


class _Assigned(shapes.Namespace):
    def __init__(self, cls: type, mentions: Mentions) -> None:
        self._cls, self._names = cls, mentions.assigned
        self._backing = {f"_{name}" for name in _members(cls).keys() & self._names if _public(cls, f"_{name}") == name}

    def read(self, subject: Any) -> dict[str, Any]:
        own = owners.attributes_of(subject).copy()
        names = [*self._names.intersection(own), *self._backing.intersection(own)]
        return {name: own[name] for name in names if _is_left_to_callers(self._cls, name)}


def entered(nodes: Iterable[Node], known: dict[int, Node], mentions: Mentions) -> dict[int, Node]:
    """The nodes for what is inside the libraries' objects that these hold, short of those already known."""
    return _entered([each for node in nodes for each in _enter(node, mentions)], known, mentions)


def store_entered(store: Any, known: dict[int, Node]) -> dict[int, Node]:
    return _entered([store], known, Mentions())


def _entered(pending: list[Any], known: dict[int, Node], mentions: Mentions) -> dict[int, Node]:
    found: dict[int, Node] = {}
    for subject in pending:
        if id(subject) not in known and id(subject) not in found:
            is_librarys = id(type(subject)) in _CONTAINERS or _is_entered(type(subject))
            node = Inside.holding(subject, _states(subject, mentions)) if is_librarys else Node.of(subject)
            found[id(subject)] = node
            pending += [*node.children, *_enter(node, mentions)]
    return found


def _states(subject: Any, mentions: Mentions) -> list[tuple[shapes.Shape, Any]]:
    cls = type(subject)
    found = shapes.contents_of(cls)
    if owners.has_attributes(cls) and not _is_proxy(cls) and id(cls) not in _CONTAINERS:
        found.append(shapes.ATTRIBUTES if _is_store(cls) else _Assigned(cls, mentions))
    return [(shape, shape.read(subject)) for shape in found]


def _enter(node: Node, mentions: Mentions) -> list[Any]:
    """The libraries' objects among its named parts, and what the application can get at in it if it is one itself."""
    cls = type(node.subject)
    found = [part for part in _named_parts(node, mentions) if _is_entered(type(part))]
    if _is_entered(cls) or (owners.is_application_class(cls) and _is_built_on_entered(cls)):
        found += _offered_by(node.subject, mentions)
    node.insides, node.is_entered = found, True
    return found


def _named_parts(node: Node, mentions: Mentions) -> list[Any]:
    """Not a list's items, such as routes and migrations, nor what a library has put on a class, as an ORM does."""
    if issubclass(type(node.subject), type):
        return [value for name, value in node.names().items() if name in mentions.named]
    return [] if issubclass(type(node.subject), list | deque | set) else node.parts()


def _offered_by(subject: Any, mentions: Mentions) -> Iterator[Any]:
    cls = type(subject)
    for name, value in list(owners.attributes_of(subject).items()):
        public, kind = _public(cls, str(name)), type(value)
        is_named = public in mentions.named and public[:1] != "_"
        if id(kind) in _CONTAINERS or (owners.is_data(kind) and _is_store(kind)):
            if (_is_store(cls) or (is_named and _is_left_to_callers(cls, name))) and are_values([value]):
                yield value
        elif _is_entered(kind) and (is_named or (_is_store(cls) and _is_store(kind))):
            yield value


def _public(cls: type, name: str) -> str:
    """The name of the property that an attribute backs, or else its own."""
    return name[1:] if name[:1] == "_" and type(_members(cls).get(name[1:])) is property else name


@owners.per_class
def _members(cls: type) -> dict[str, Any]:
    return {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}


@owners.per_class
def _is_entered(cls: type) -> bool:
    if shapes.shapes_of(cls) or not owners.has_attributes(cls) or issubclass(cls, Enum):
        return False
    is_plumbing = owners.dotted_name(cls).startswith(("builtins.", "typing.", "functools.", "_io."))
    is_foreign = (is_dead_end(base) or _LEFT_ALONE.search(owners.dotted_name(base)) for base in cls.__mro__)
    return not (is_plumbing or any(is_foreign))


@owners.per_class
def _is_built_on_entered(cls: type) -> bool:
    return any(map(_is_entered, owners.library_bases(cls)[:1]))


@owners.per_class
def _is_store(cls: type) -> bool:
    has_methods = any(methods <= _members(cls).keys() for methods in _STORE_METHODS)
    return (
        has_methods
        and not _is_proxy(cls)
        and all(_INPUT_AND_OUTPUT.isdisjoint(owners.names_used_by(base)) for base in cls.__mro__)
    )


@owners.per_class
def _is_proxy(cls: type) -> bool:
    """Its `__dict__` is its own affair, as with lazy settings."""
    hooks = (_members(cls).get(name) for name in ("__setattr__", "__getattribute__"))
    return any(type(hook) is FunctionType for hook in hooks)


def _is_left_to_callers(cls: type, name: str) -> bool:
    if name not in (answers := _answers_for(cls)):
        methods = (each for base in cls.__mro__ for each in vars(base).values() if type(each) is FunctionType)
        is_lazy = (kind := type(_members(cls).get(name))) is not FunctionType and hasattr(kind, "__get__")
        answers[name] = not is_lazy and not any(
            writes_to_attribute(each, name) for each in methods if each.__name__ != "__init__"
        )
    return answers[name]


@owners.per_class
def _answers_for(cls: type) -> dict[str, bool]:
    return {}


def are_values(parts: Iterable[Any]) -> bool:
    pending, seen = list(parts), set()
    for part in pending:
        if is_atom(part) or id(part) in seen:
            continue
        seen.add(id(part))
        if id(type(part)) in _CONTAINERS or type(part) in (tuple, frozenset):
            pending += [*part, *(part.values() if isinstance(part, dict) else ())]
        elif type(part) is FunctionType and owners.is_application_function(part):  # a hook
            continue
        elif is_code(part) or not _is_value(type(part)):
            return False
    return True


@owners.per_class
def _is_value(cls: type) -> bool:
    if owners.is_application_class(cls) or owners.is_data(cls):
        return not owners.library_bases(cls) or issubclass(cls, Enum)
    compares = issubclass(cls, Enum) or _members(cls)["__eq__"] is not vars(object)["__eq__"]
    return compares and not (owners.dotted_name(cls).startswith(("builtins.", "weakref.")) or is_dead_end(cls))
