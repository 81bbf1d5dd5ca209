"""Libraries' registries, which are part of the application's memory though no global of its own need lead to them.

In any library, the functions that `registering_calls` points to are hooked, and a journal is kept of each call.
"""

import asyncio
import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib.machinery import SourceFileLoader
from types import FrameType, FunctionType, ModuleType
from typing import Any

from indoubt.adapters.unseen.registering_calls import Calls, is_named_so
from indoubt.adapters.unseen.watching import watchers
from indoubt.core.places import is_users
from indoubt.process.memory import owners, registrations_of_jobs
from indoubt.process.memory.insides import are_values
from indoubt.process.memory.journal import Journal
from indoubt.process.memory.registrations import Registrations, of_lifespan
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
_YIELDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_TESTING = ("_pytest", "pytest", "hypothesis", "coverage")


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
    calls = _calls_in(tuple(owners.attributes_of(each)["__file__"] for each in modules if not owners.is_library(each)))
    return {place: patch for each in modules for place, patch in _patches_in(each, calls).items()}


@functools.lru_cache(maxsize=1)
def _calls_in(files: tuple[str, ...]) -> Calls:
    return _shared(Calls.in_files(files))


@functools.lru_cache(maxsize=8)
def _shared(calls: Calls) -> Calls:
    """One object for equal ones, or each module's look-up would compare their names."""
    return calls


@functools.lru_cache(maxsize=50_000)
def _patches_in(module: ModuleType, calls: Calls) -> _Patches:
    found = (
        (each, name, vars(each)[name]) for each in _holders_in(module) for name in calls.names.intersection(vars(each))
    )
    return {
        (id(holder), name): _rerouted(value) if _can_be_rerouted(holder, value) else Wrap(holder, name, _noted_if_kept)
        for holder, name, value in found
        if _is_librarys_function(value) and calls.may_register(name, value)
    }


@functools.lru_cache(maxsize=50_000)
def _holders_in(module: ModuleType) -> list[Any]:
    if not _may_be_hooked(namespace := owners.attributes_of(module)):
        return []
    classes = (each for each in list(namespace.values()) if issubclass(type(each), type))
    return [module, *(each for each in classes if owners.module_name_of(each) == namespace["__name__"])]


def _may_be_hooked(namespace: dict[str, Any]) -> bool:
    name = str(namespace.get("__name__"))
    return name == "logging" or (owners.is_installed(namespace) and not name.startswith(_TESTING))


def _can_be_rerouted(holder: Any, function: FunctionType) -> bool:
    return type(holder) is ModuleType and not (function.__closure__ or inspect.iscoroutinefunction(function))


@functools.cache
def _rerouted(function: FunctionType) -> Patch:
    return Reroute(function, _noted_if_kept)


def _is_librarys_function(value: object) -> bool:
    return type(value) is FunctionType and not value.__code__.co_flags & _YIELDS and _may_be_hooked(value.__globals__)


def _noted_if_kept(function: Callable[..., Any]) -> Callable[..., Any]:
    return _noted(function, is_sure=is_named_so(function.__name__))


def _noted(function: Callable[..., Any], *, is_sure: bool = True, of: Any = None) -> Callable[..., Any]:
    """A decorator is `of` the registry that gave it."""
    package = str(function.__module__).partition(".")[0]
    go_betweens = ("indoubt", "asyncio", *([package] if is_sure else []))
    is_method = getattr(getattr(function, "__code__", None), "co_varnames", ())[:1] == ("self",)

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call | None:
        if not (watchers and (watchers[-1].is_in_job() or loops.running_loop())):
            return None
        given = (*args[is_method:], *kwargs.values())
        clears_all = function.__name__ == "remove" and not given  # which does no harm twice
        if clears_all or Journal.is_being_kept() or not (callers := _callers(go_betweens)):
            return None
        registry = args[0] if of is None and args else of
        # The next set-up makes another. A library may keep this one, as OpenTelemetry does.
        if type(registry).__name__ in callers[0].f_code.co_names or not (made := _registrations(callers)):
            return None
        return _Call(registry, callers, made, None if is_sure else _code_among(given))

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if not ((call := begin(args, kwargs)) and call.journal):
            return await function(*args, **kwargs)
        return call.ended(await call.journal.kept_of(function(*args, **kwargs)))

    @functools.wraps(function)
    def called(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if not (call := begin(args, kwargs)):
            return function(*args, **kwargs)
        with call.journal.kept() if call.journal else nullcontext():
            result = function(*args, **kwargs)
        return call.ended(result)

    return awaited if inspect.iscoroutinefunction(function) else called


class _Call:
    def __init__(self, registry: Any, callers: list[FrameType], made: Registrations, handed: list[Any] | None) -> None:
        """`handed` is None if the call's name shows that it registers."""
        self._registry, self._callers, self._made = registry, callers, made
        self.journal = Journal(handed or ()) if handed or handed is None else None

    def ended(self, result: Any) -> Any:
        if self.journal:
            self._made.add(self._registry, self._callers, self.journal.changes())
        is_decorator = _is_librarys_function(result) and not hasattr(result, "__wrapped__")
        return _noted(result, is_sure=False, of=self._registry) if is_decorator else result


def _code_among(given: Iterable[Any]) -> list[Any]:
    """All but plain data."""
    values = (item for each in given for item in (each if type(each) in (list, tuple) else [each]))
    return [
        each for each in values if callable(each) or owners.is_application_class(type(each)) or not are_values([each])
    ]


def _callers(go_betweens: tuple[str, ...]) -> list[FrameType]:
    """The application's frames. None if a library made the call for itself: no crash takes its own note of that."""
    for frame in stacks.stack(sys._getframe()):
        if is_users(frame.f_code.co_filename):
            return stacks.users(stacks.stack(frame))
        if stacks.module_at(frame).partition(".")[0] not in go_betweens and not Reroute.passes_through(frame):
            break
    return []


def _registrations(callers: list[FrameType]) -> Registrations | None:
    if loops.running_loop() and (task := asyncio.current_task()):
        frames = list(stacks.stack(callers[0]))
        if depth := next((at for at, frame in enumerate(frames) if _runs_a_lifespan(frame)), 0):
            return of_lifespan(stacks.users(frames[:depth]), task)
    return registrations_of_jobs() if watchers[-1].is_in_job() else None


def _runs_a_lifespan(frame: FrameType) -> bool:
    return (stacks.module_at(frame), frame.f_code.co_name) in _RUN_LIFESPANS
