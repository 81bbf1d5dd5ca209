"""`world.point`: a method of an instance, a class or a module becomes a point."""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from indoubt.core.errors import UsageError, near_misses
from indoubt.runtime.points import LocalPoint, Points

marked: list[LocalPoint] = []  # in the open world


def make_point(points: Points, owner: Any, name: str, undo: ExitStack) -> None:
    label = owner.__name__.rpartition(".")[2] if isinstance(owner, type | ModuleType) else type(owner).__name__
    if not callable(getattr(owner, name, None)):
        known = [each for each in dir(owner) if not each.startswith("__")]
        raise UsageError(f"world.point: {label} has no method {name!r}. {near_misses(name, known)}")
    point = LocalPoint(f"{label}.{name}", writes=True, commits=True)
    if not hasattr(owner, "__dict__"):
        owner = type(owner)
    found = inspect.getattr_static(owner, name) if isinstance(owner, type) else getattr(owner, name)
    if isinstance(found, staticmethod | classmethod):
        wrapper: Any = type(found)(_wrap(points, point, found.__func__))
    else:
        wrapper = _wrap(points, point, found)
    # Past any __setattr__ of the instance's own, such as a frozen dataclass's.
    put: Any = setattr if isinstance(owner, type) else object.__setattr__
    remove: Any = delattr if isinstance(owner, type) else object.__delattr__
    was_own = name in vars(owner)
    try:
        put(owner, name, wrapper)
    except (TypeError, AttributeError):
        raise UsageError(
            f"world.point cannot replace {label}.{name}: wrap it in a class or function of yours"
        ) from None
    undo.callback(*((put, owner, name, found) if was_own else (remove, owner, name)))
    marked.append(point)
    undo.callback(marked.pop)


def _wrap(points: Points, point: LocalPoint, function: Callable[..., Any]) -> Callable[..., Any]:
    def error() -> Exception:
        return OSError(f"{point.name} could not write")

    @functools.wraps(function)
    async def async_point(*args: Any, **kwargs: Any) -> Any:
        return await points.alocal(point, lambda: function(*args, **kwargs), error)

    @functools.wraps(function)
    def sync_point(*args: Any, **kwargs: Any) -> Any:
        return points.local(point, lambda: function(*args, **kwargs), error)

    return async_point if inspect.iscoroutinefunction(function) else sync_point
