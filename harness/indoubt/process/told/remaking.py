"""How to make again what pickle refuses: locks, errors, and the functions and classes that only a child had."""

import asyncio
import marshal
import sys
import threading
from collections.abc import Callable
from types import (
    CellType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    TracebackType,
)
from typing import Any

from indoubt.process.memory import owners
from indoubt.process.told import parcels

Recipe = tuple[Any, ...]  # as `__reduce__` gives


def recipe_for(value: Any) -> Recipe | None:
    if issubclass(type(value), BaseException):
        return _of_error(value)
    if issubclass(type(value), type):
        return _of_class(value)
    return _RECIPES[id(type(value))](value) if has_recipe(type(value)) else None


def has_recipe(cls: type) -> bool:
    return id(cls) in _RECIPES


def _of_error(error: BaseException) -> Recipe | None:
    """Its own `__init__` may take other arguments than it passes on."""
    base: Any = next(each for each in type(error).__mro__ if each.__module__ == "builtins")
    if type(error).__reduce__ is not base.__reduce__ and parcels.pickled(error):
        return None  # it has a way of its own, which works
    return _error, (type(error), base, base.__reduce__(error)[1]), {**vars(error), "__cause__": error.__cause__}


def _error(cls: type, base: Any, args: tuple[Any, ...]) -> Any:
    error = base.__new__(cls, *args)
    base.__init__(error, *args)
    return error


def _of_class(cls: type) -> Recipe:
    """Its members come second, since they may refer to it."""
    first = {name: member for name, member in vars(cls).items() if name in ("__module__", "__slots__")}
    made_with_it = (GetSetDescriptorType, MemberDescriptorType)
    members = {name: each for name, each in vars(cls).items() if type(each) not in made_with_it and name != "_abc_impl"}
    return type(cls), (cls.__name__, cls.__bases__, first), members, None, None, _fill


def _of_function(function: FunctionType) -> Recipe:
    name = function.__globals__.get("__name__", "")
    home = name if owners.attributes_of(sys.modules.get(name)) is function.__globals__ else function.__globals__
    names = ("__defaults__", "__kwdefaults__", "__dict__", "__name__", "__qualname__")
    state = {each: getattr(function, each) for each in names}
    return _function, (function.__code__, home, function.__closure__), state, None, None, _fill


def _function(code: CodeType, home: Any, closure: Any) -> FunctionType:
    return FunctionType(code, vars(sys.modules[home]) if isinstance(home, str) else home, closure=closure)


def _of_cell(cell: CellType) -> Recipe:
    state = {} if cell == CellType() else {"cell_contents": cell.cell_contents}
    return _cell, (), state, None, None, _fill


def _cell() -> CellType:
    return CellType()


def _read_only(mapping: dict[Any, Any]) -> Any:
    return MappingProxyType(mapping)


def _fill(subject: Any, state: dict[str, Any]) -> None:
    for name, value in state.items():
        setattr(subject, name, value)


# A lock comes back free, since whoever held it is dead.
_BY_CLASS: dict[type, Callable[[Any], Recipe]] = {
    type(threading.Lock()): lambda lock: (threading.Lock, ()),
    type(threading.RLock()): lambda lock: (threading.RLock, ()),
    asyncio.Lock: lambda lock: (asyncio.Lock, ()),
    threading.Condition: lambda condition: (threading.Condition, (condition._lock,)),
    FunctionType: _of_function,
    CellType: _of_cell,
    TracebackType: lambda traceback: (type(None), ()),
    CodeType: lambda code: (marshal.loads, (marshal.dumps(code),)),
    MappingProxyType: lambda mapping: (_read_only, (dict(mapping),)),
    property: lambda member: (property, (member.fget, member.fset, member.fdel)),
    classmethod: lambda member: (classmethod, (member.__func__,)),
    staticmethod: lambda member: (staticmethod, (member.__func__,)),
}
_RECIPES = {id(cls): recipe for cls, recipe in _BY_CLASS.items()}
