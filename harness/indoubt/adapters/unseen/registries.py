"""Libraries' registries, which are part of the application's memory though no global of its own need lead to them.

A call that registers is known by its name, in any library. Only the names in the application's source are hooked.
"""

import asyncio
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from importlib.machinery import SourceFileLoader
from itertools import takewhile
from types import FrameType, FunctionType, ModuleType
from typing import Any

from indoubt.adapters.unseen.registering_calls import ONLY_WITH_CALLBACK, may_register, names_in
from indoubt.adapters.unseen.watching import watchers
from indoubt.core.places import is_users
from indoubt.process.memory import owners, registering
from indoubt.process.memory.journal import Journal
from indoubt.process.memory.registrations import noting_in_lifespan
from indoubt.runtime import loops, stacks
from indoubt.runtime.patching import Patch, Reroute, Wrap, applied

# Those that the source does not show: they are reached through another call, or have a name that could be anything's.
LIBRARIES = {
    "logging": "Logger.addHandler",
    "loguru._logger": "Logger.add Logger.remove Logger.level",
    "prometheus_client.registry": "CollectorRegistry.register CollectorRegistry.unregister",
    "django.dispatch.dispatcher": "Signal.connect",
    "blinker.base": "Signal.connect",
    "celery.utils.dispatch.signal": "Signal._connect_signal",
    "sqlalchemy.sql.schema": "MetaData._add_table",
}
_RUN_LIFESPANS = (("starlette.testclient", "lifespan"), ("indoubt.service.lifespan", "_run"))
_Patches = dict[tuple[int, str], Patch]  # by the id of a class or a module, and a name in it
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def patches(name: str, library: ModuleType) -> list[Patch]:
    paths = (path.split(".") for path in LIBRARIES[name].split())
    found = ((getattr(library, holder, None), method) for holder, method in paths)
    return [Wrap(owner, method, _noted) for owner, method in found if hasattr(owner, method)]


@contextmanager
def watching_those_named() -> Iterator[None]:
    """Also in what is imported meanwhile, since set-up code often imports what it needs."""
    with ExitStack() as undo:
        importing: list[ModuleType] = []
        in_place: set[tuple[int, str]] = set()  # a second patch on top of an adapter's could not be undone in turn

        def hook() -> None:
            found = _named_patches(len(sys.modules), id(next(reversed(sys.modules.values()))))
            undo.enter_context(applied([patch for place, patch in found.items() if place not in in_place]))
            in_place.update(found)

        def then_hooking(original: Callable[..., None]) -> Callable[..., None]:
            def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
                importing.append(module)
                try:
                    original(loader, module)
                finally:
                    importing.pop()
                if watchers and not importing:
                    hook()

            return exec_module

        undo.enter_context(applied([Wrap(SourceFileLoader, "exec_module", then_hooking)]))
        hook()
        yield


@functools.lru_cache(maxsize=1)
def _named_patches(module_count: int, last_module: int) -> _Patches:
    modules = [each for each in list(sys.modules.values()) if issubclass(type(each), ModuleType)]
    files = (owners.attributes_of(each)["__file__"] for each in modules if not owners.is_library(each))
    names = frozenset[str]().union(*map(names_in, files))
    return {place: patch for each in modules for place, patch in _patches_in(each, names).items()} if names else {}


@functools.lru_cache(maxsize=50_000)
def _patches_in(module: ModuleType, names: frozenset[str]) -> _Patches:
    namespace = owners.attributes_of(module)
    if not owners.is_installed(namespace):
        return {}
    classes = (each for each in list(namespace.values()) if issubclass(type(each), type))
    holders = [module, *(each for each in classes if owners.module_name_of(each) == namespace["__name__"])]
    found = ((each, name, vars(each)[name]) for each in holders for name in names.intersection(vars(each)))
    return {
        (id(holder), name): (
            _rerouted(value) if holder is module and not value.__closure__ else Wrap(holder, name, _noted_by_name)
        )
        for holder, name, value in found
        if _is_librarys_function(value) and may_register(name, inspect.unwrap(value))
    }


@functools.cache
def _rerouted(function: FunctionType) -> Patch:
    return Reroute(function, _noted_by_name)


def _is_librarys_function(value: object) -> bool:
    if type(value) is not FunctionType:
        return False
    return not value.__code__.co_flags & _SUSPENDS and owners.is_installed(value.__globals__)


def _noted_by_name(function: Callable[..., Any]) -> Callable[..., Any]:
    return _noted(function, needs_callback=function.__name__ in ONLY_WITH_CALLBACK)


def _noted(function: Callable[..., Any], *, needs_callback: bool = False) -> Callable[..., Any]:
    package = str(function.__module__).partition(".")[0]

    @functools.wraps(function)
    def called(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        given = (*args, *kwargs.values())
        clears_all = function.__name__ == "remove" and len(given) == 1  # which does no harm twice
        if clears_all or Journal.is_being_kept() or not (noting := _noting(package)):
            return function(*args, **kwargs)
        registers = not needs_callback or any(map(callable, given))
        with noting(args[0] if args else None) if registers else nullcontext():
            result = function(*args, **kwargs)
        is_decorator = _is_librarys_function(result) and not hasattr(result, "__wrapped__")
        return _noted(result) if is_decorator else result

    return called


def _noting(package: str) -> Callable[[Any], AbstractContextManager[None]] | None:
    """None if another library made the call. It keeps its own note of that, which no crash takes."""
    frames = list(stacks.stack(sys._getframe()))
    between = takewhile(lambda each: not is_users(each.f_code.co_filename), frames)
    if not (watchers and all(stacks.module_at(each).partition(".")[0] in (package, "indoubt") for each in between)):
        return None
    callers = stacks.users(frames)
    if any(map(_runs_a_lifespan, frames)) and loops.running_loop() and (task := asyncio.current_task()):
        return functools.partial(noting_in_lifespan, callers=callers, task=task)
    return functools.partial(registering, callers=callers) if watchers[-1].is_in_job() else None


def _runs_a_lifespan(frame: FrameType) -> bool:
    return (stacks.module_at(frame), frame.f_code.co_name) in _RUN_LIFESPANS
