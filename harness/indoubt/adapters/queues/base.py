"""What a queue library and the engine tell each other. A message is plain data, and crosses a fork's pipe."""

import functools
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from indoubt.core.http import Ending
from indoubt.core.places import is_users
from indoubt.runtime.patching import Patch, Wrap

_Result = TypeVar("_Result")
_MOST_FRAMES_IN_A_GETTER = 2  # as in `job.is_finished`
Killed = Literal["worker", "child"]
PublishError = Callable[[Ending], Exception]


@dataclass(frozen=True, slots=True)
class Message:
    library: str
    task: str
    id: str  # the library's, which a retry keeps
    arguments: str  # as a report shows them. Two messages of a task with the same arguments are the same work
    body: Any
    delay_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Terms:
    """What the library's settings make of a message that a worker has taken."""

    back_after_s: float | None  # from its worker's death until a worker turns to it again; None if it is gone
    may_repeat: bool
    has_child: bool = False  # it runs in a pool's process, whose parent sees it die
    visible_after_s: float | None = None  # then another worker can take it, though the first is still at it
    failures_seen: bool = True


@dataclass(frozen=True, slots=True)
class Turn:
    """A message, as a worker gets it."""

    message: Message
    is_redelivery: bool = False
    is_copy: bool = False
    killed: Killed | None = None  # what died the last time


@dataclass(slots=True)
class Outcome:
    result: Any = None
    error: BaseException | None = None
    gave_up: bool = False  # the task has failed, and the library will not try again
    is_recorded: bool = True  # that failure, where someone can find it
    again_in_s: float | None = None  # the same message goes back on the queue


class Broker(Protocol):
    """The engine's side. It is the same in a fork, and keeps all state in the test's process."""

    def publish(self, task: str, arguments: str, send: Callable[[], _Result], error: PublishError) -> _Result:
        """Does `send`, which calls `put`, as a point."""

    async def apublish(
        self, task: str, arguments: str, send: Callable[[], Awaitable[_Result]], error: PublishError
    ) -> _Result: ...

    def put(self, message: Message) -> None: ...

    def waiting(self, library: str) -> list[str]:
        """The ids of the messages that no worker has in hand."""

    def shared(self, function: Callable[..., _Result], *args: Any) -> _Result:
        """Calls a module's function in the test's process. Its first argument is a dict that lasts for the run."""

    def wait(self, is_ready: Callable[[], object], timeout_s: float | None) -> bool:
        """Lets tasks run until the condition holds. False at the timeout."""

    def look(self) -> None:
        """Someone is asking for a result. If they sleep and ask again, tasks run meanwhile."""

    def time_limit(self, after_s: float, error: Callable[[], BaseException], *, kills: bool = False) -> "Limit":
        """Raises in the calling thread if it is still waiting by then. After one that `kills`, so does each step."""

    def refuse(self, reason: str) -> None:
        """Ends the run with an error, unless a fault may be the cause."""


Limit = AbstractContextManager[None]


class Library:
    """One library's part in one run."""

    name: ClassVar[str]
    open: ClassVar[dict[type, Any]] = {}  # those of the open world, by class

    def __init__(self, broker: Broker) -> None:
        self.broker, self.undo = broker, ExitStack()  # closed with the world

    @classmethod
    def patches(cls) -> list[Patch]:
        raise NotImplementedError

    @classmethod
    def hook(cls, owner: Any, name: str, replacement: Callable[..., Any]) -> Patch:
        """While a world is open, `replacement` gets the run's library, the original, and the call's arguments."""

        def wrap(original: Any) -> Any:
            @functools.wraps(original)
            def method(*args: Any, **kwargs: Any) -> Any:
                __tracebackhide__ = True
                library = Library.open.get(cls)
                return replacement(library, original, *args, **kwargs) if library else original(*args, **kwargs)

            return method

        return Wrap(owner, name, wrap)

    def look_for_user(self) -> None:
        """For a hook on a method that the library also calls for itself."""
        frame = sys._getframe(3)  # past the replacement and its wrapper
        for _ in range(_MOST_FRAMES_IN_A_GETTER):
            if is_users(frame.f_code.co_filename):
                return self.broker.look()
            frame = frame.f_back or frame
        return None

    def declare(self, app: Any, *, failures_seen: bool) -> bool:
        """False if the object is none of this library's."""
        raise NotImplementedError

    def publisher_of(self, task: Any) -> Callable[[], Any] | None:
        """What a scheduler would do for a periodic task. None if it is no task of this library's."""
        return None

    def terms(self, message: Message) -> Terms:
        """It is called in the test's process, and raises HarnessError if no worker could run the message."""
        raise NotImplementedError

    def run(self, turn: Turn) -> Outcome | Awaitable[Outcome]:
        raise NotImplementedError


def spell_arguments(args: Any, kwargs: Any) -> str:
    return ", ".join([*map(repr, args or ()), *(f"{name}={value!r}" for name, value in (kwargs or {}).items())])


def cannot_serialise(library: str, task: str, error: BaseException) -> str:
    return f"{library} cannot serialise the arguments of the task {task}: {error}. Pass ids and plain values."


def redis_error(ending: Ending) -> Exception:
    """What redis-py raises for a publish that goes wrong."""
    from redis import exceptions

    if ending == "silence":
        return exceptions.TimeoutError("Timeout reading from the broker")
    return exceptions.ConnectionError("Connection refused." if ending == "refused" else "Connection closed by server.")
