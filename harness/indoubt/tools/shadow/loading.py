"""The user's functions, as the command line names them."""

import importlib
import os
import sys
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

from indoubt.core import places
from indoubt.core.errors import UsageError, near_misses
from indoubt.tools.shadow.django_project import started_on_demand


def function_named(spec: str, option: str, *, may_start_django: bool = True) -> Callable[..., Any]:
    """`module:function`, where the module may also be given as a path."""
    where, _, name = spec.rpartition(":")
    if not where or not name:
        raise UsageError(f"{option} takes module:function, such as app:handle, not {spec!r}")
    module = _module(where, f"{option} {spec}", may_start_django)
    try:
        found: Callable[..., Any] = reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [each for each, value in vars(module).items() if callable(value) and not each.startswith("_")]
        raise UsageError(f"{option} {spec}: {where} has no {name!r}. {near_misses(name, known)}") from None
    if not callable(found):
        raise UsageError(f"{option} {spec}: it is a {type(found).__name__}, which cannot be called")
    return found


def _module(where: str, context: str, may_start: bool) -> Any:
    folders = [os.getcwd()]
    if where.endswith(".py"):
        folders.append(os.path.dirname(os.path.abspath(where)))
        where = Path(where).stem
    for folder in folders:
        if folder not in sys.path:
            sys.path.insert(0, folder)
    try:
        return (
            started_on_demand(partial(importlib.import_module, where)) if may_start else importlib.import_module(where)
        )
    except (Exception, SystemExit) as error:
        place = places.raised_at(error)
        cause = f"{places.describe(error)}{f' at {place}' if place else ''}"
        raise UsageError(f"{context}: cannot import {where}: {cause}") from None
