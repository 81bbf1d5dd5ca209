"""The lifespans that a test runs itself, as with a `LifespanManager` or `async with lifespan(app)`.

Each is moved to a task of its own. There it can be ended and started again, unknown to whoever entered it.
"""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import cache, partial, wraps
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from indoubt.core import blind_spots
from indoubt.core.places import is_users, name_of
from indoubt.core.private_names import require
from indoubt.process.memory import starting_up
from indoubt.runtime import loops, stacks, thread_kinds
from indoubt.runtime.imports import after_import
from indoubt.runtime.patching import Patch, Wrap, applied
from indoubt.runtime.scheduler import Scheduler
from indoubt.service.lifespan import LIFESPAN_TASK, Lifespan, in_lifespan

_App = Callable[[Any, Any, Any], Awaitable[None]]
# Where each framework speaks ASGI's lifespan protocol: a method whose last arguments are `receive` and `send`.
_SPEAKERS = {
    "starlette.routing": ("Router", "lifespan"),
    "litestar._asgi.asgi_router": ("ASGIRouter", "lifespan"),
    "quart.asgi": ("ASGILifespan", "__call__"),
}
_LIBRARIES = (*_SPEAKERS, "fastapi.routing")
_CONTEXT_MANAGER: Any = contextlib._AsyncGeneratorContextManager
entered: list["Entered"] = []
_on_other_loops: WeakKeyDictionary[Any, str] = WeakKeyDictionary()  # such as trio's: each generator with its app's name
_followers: list[None] = []
_hooks = ExitStack()


class Entered:
    def __init__(self, app: Any, speak: _App, state: dict[str, Any] | None) -> None:
        self.app, self.state, self.loop = app, state, asyncio.get_running_loop()
        self.life: Lifespan | None = None  # None while it is down
        self.tasks: set[asyncio.Task[Any]] = set()  # that its startup made
        self.is_stale = False  # the memory that its startup wrote is not this run's
        self._speak = speak

    async def start(self) -> None:
        life = Lifespan(self._speak)
        older = asyncio.all_tasks()
        await life.start()
        self.life, self.tasks, self.is_stale = life, asyncio.all_tasks() - older - {life.task}, False

    async def stop(self) -> None:
        life, self.life, self.tasks = self.life, None, set()
        if life and (error := await life.stop()):
            raise error

    def call(self, jobs_loop: Any, work: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        """From a worker, which awaits what it is given on the jobs' loop."""
        if self.loop is jobs_loop:
            return work()
        if self.loop.is_running():
            return asyncio.run_coroutine_threadsafe(work(), self.loop).result()
        return loops.complete(self.loop, work())


@asynccontextmanager
async def _up(lifespan: Entered) -> AsyncIterator[None]:
    with starting_up(lifespan):
        await lifespan.start()
    entered.append(lifespan)
    try:
        yield
    finally:
        entered.remove(lifespan)
        await lifespan.stop()


def _is_the_tests_own() -> bool:
    """Not a job's, a server's or part of another. Starlette's TestClient is started again as a whole."""
    if not (_is_on_asyncio() and _is_entered_by_the_test()):
        return False
    return "starlette.testclient" not in map(stacks.module_at, stacks.stack(sys._getframe()))


def _is_on_asyncio() -> bool:
    return isinstance(loops.running_loop(), asyncio.BaseEventLoop)


def _is_entered_by_the_test() -> bool:
    in_a_job = Scheduler.current is not None and Scheduler.current.in_round
    return not (in_a_job or in_lifespan.get() or thread_kinds.serves(sys._getframe()))


def _relaying(original: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    @wraps(original)
    async def speak(speaker: Any, *args: Any, **kwargs: Any) -> None:
        if not _is_the_tests_own():
            await original(speaker, *args, **kwargs)
            return
        *scopes, receive, send = (*args, *(kwargs[name] for name in ("scope", "receive", "send") if name in kwargs))
        scope, phase = scopes[0] if scopes else {}, "startup"
        app = scope["app"] if "app" in scope else getattr(speaker, "app", speaker)
        await receive()
        try:
            async with _up(Entered(app, lambda _, *ends: original(speaker, *scopes, *ends), scope.get("state"))):
                await send({"type": "lifespan.startup.complete"})
                phase = "shutdown"
                await receive()
        except Exception as error:
            await send({"type": f"lifespan.{phase}.failed", "message": str(error)})
            raise
        await send({"type": "lifespan.shutdown.complete"})

    return speak


def _entering(original: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    def enter(manager: Any) -> Awaitable[Any]:
        given = [*getattr(manager, "args", ()), *getattr(manager, "kwds", {}).values()]
        return enter_for(given[0], manager) if len(given) == 1 and _is_an_app(given[0]) else original(manager)

    async def enter_for(app: Any, manager: Any) -> Any:
        """Only once it is awaited is its loop known."""
        if _is_lifespan_of(app, manager.func) and _is_the_tests_own():
            manager.gen = _entered_apart(app, partial(_CONTEXT_MANAGER, manager.func, manager.args, manager.kwds))
        elif not _is_on_asyncio() and _is_entered_by_the_test() and _has_a_startup(app, manager.func):
            _on_other_loops[manager.gen] = name_of(app)
        return await original(manager)

    return enter


def _is_an_app(app: Any) -> bool:
    return any(cls.__name__ in ("Starlette", "Litestar") for cls in type(app).__mro__)


def _has_a_startup(app: Any, function: Any) -> bool:
    has_handlers = any(getattr(each, "on_startup", None) for each in (app, getattr(app, "router", None)))
    return has_handlers or (hasattr(function, "__code__") and is_users(function.__code__.co_filename))


def record_those_left_up(jobs_loop: Any) -> None:
    """After a crash: the lifespans that the test is running, and that cannot be started again."""
    names = [name for generator, name in _on_other_loops.items() if generator.ag_frame]
    if jobs_loop is not None and not thread_kinds.listens(jobs_loop):
        names += filter(None, map(_unknown_speaker, asyncio.all_tasks(jobs_loop)))
    for name in sorted(names):
        what = f"the lifespan of {name} did not start again after a crash"
        blind_spots.record("thread", what, "Give what its startup does to world.on_restart.")


def _unknown_speaker(task: "asyncio.Task[Any]") -> str | None:
    frames = [] if task.get_name() == LIFESPAN_TASK else stacks.task_stack(task)
    if any(stacks.module_at(frame) == __name__ for frame in frames):
        return None
    for frame in frames:
        if "receive" in frame.f_code.co_varnames and any(map(_is_its_scope, frame.f_locals.values())):
            return frame.f_code.co_qualname.rpartition("<locals>.")[2].partition(".")[0]
    return None


def _is_its_scope(value: object) -> bool:
    return type(value) is dict and type(kind := value.get("type")) is str and kind == "lifespan"


def _is_lifespan_of(app: Any, function: Any) -> bool:
    own = getattr(getattr(getattr(app, "router", None), "lifespan_context", None), "__wrapped__", None)
    return function is own or getattr(function, "__name__", "") == "lifespan"


async def _entered_apart(app: Any, make: Callable[[], Any]) -> AsyncIterator[Any]:
    values: list[Any] = []

    async def speak(scope: Any, receive: Any, send: Any) -> None:
        await receive()
        try:
            async with make() as value:
                values.append(value)
                if isinstance(values[0], dict) and value is not values[0]:
                    values[0].update(value)
                await send({"type": "lifespan.startup.complete"})
                await receive()
        except Exception:
            await send({"type": "lifespan.startup.failed"})
            raise

    async with _up(lifespan := Entered(app, speak, None)):
        lifespan.state = values[0]
        yield values[0]


def _as_a_generator(original: Callable[..., Any]) -> Callable[..., Any]:
    """For the lifespan that FastAPI makes of `on_event` handlers."""

    def call(handlers: Any, app: Any) -> Any:
        @asynccontextmanager
        async def lifespan(app: Any) -> AsyncIterator[None]:
            async with original(handlers, app):
                yield

        return lifespan(app)

    return call


@contextmanager
def followed() -> Iterator[None]:
    """While a world is open, or a fixture of its test is set up. The one may begin inside the other."""
    if not _followers:
        _hook_all()
    _followers.append(None)
    try:
        yield
    finally:
        _followers.pop()
        if not _followers:
            _hooks.close()


def _hook_all() -> None:
    def hook(name: str) -> None:
        if isinstance(library := sys.modules.get(name), ModuleType):
            _hooks.enter_context(applied(_patches_for(name, library)))

    for name in _LIBRARIES:
        hook(name)
    _hooks.enter_context(after_import(_LIBRARIES, hook))


@cache
def _patches_for(name: str, library: ModuleType) -> list[Patch]:
    of_handlers = getattr(library, "_DefaultLifespan", None)
    patches: list[Patch] = [Wrap(of_handlers, "__call__", _as_a_generator)] if of_handlers else []
    if name not in _SPEAKERS:
        return patches
    owner, method = _SPEAKERS[name]
    require(library, f"{owner}.{method}")
    return [*patches, Wrap(getattr(library, owner), method, _relaying), _ENTERING]


_ENTERING = Wrap(_CONTEXT_MANAGER, "__aenter__", _entering)
