"""A `with World():` block cannot be run again, as a replay that differs needs. The calls made on its world can."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])
__tracebackhide__ = True


def repeatable(method: _Method) -> _Method:
    @wraps(method)
    def noted(world: Any, /, *args: Any, **options: Any) -> Any:
        if world._calls is not None:
            world._calls.append(partial(method, world, *args, **options))
        return method(world, *args, **options)

    return cast(_Method, noted)
