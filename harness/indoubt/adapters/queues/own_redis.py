"""A Redis of the world's, for the libraries that keep their queue in one.

A command that the library's own code sends goes here, whichever client it is sent through. So no server is needed, no
real worker can take a test's job, and the queue outlives a fork. The application's commands go where they always did.
"""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import redis.asyncio.client
import redis.client
from redis.exceptions import ResponseError

from indoubt.adapters.queues.base import Library
from indoubt.core.errors import HarnessError
from indoubt.core.places import is_users
from indoubt.runtime.patching import Patch

Command = tuple[tuple[Any, ...], dict[str, Any]]
_Send = Callable[[list[Command]], list[Any]]
_INSTALL = "Install pytest-indoubt[queues]."


class InRedis(Library):
    """Its `name` is that of the package whose commands are taken over."""

    def send(self, commands: list[Command]) -> list[Any]:
        """A failed command's reply is its error."""
        return self.broker.shared(_carry_out, commands)

    def ask(self, *words: Any, **options: Any) -> Any:
        return _checked(self.send([(words, options)]))[0]

    @classmethod
    def client_patches(cls, *, is_async: bool) -> list[Patch]:
        # By descent, because tests put fakeredis's class under the name.
        client = (redis.asyncio.client if is_async else redis.client).Pipeline.__base__
        return [
            cls.hook(client, "execute_command", cls._command_async if is_async else cls._command),
            cls.hook(client, "pipeline", cls._pipeline),
        ]

    def _is_the_sender(self) -> bool:
        frame: FrameType | None = sys._getframe(2)
        while frame and not is_users(frame.f_code.co_filename):
            if str(frame.f_globals.get("__name__")).partition(".")[0] == self.name:
                return True
            frame = frame.f_back
        return False

    def _command(self, original: Any, client: Any, /, *words: Any, **options: Any) -> Any:
        return self.ask(*words, **options) if self._is_the_sender() else original(client, *words, **options)

    def _command_async(self, original: Any, client: Any, /, *words: Any, **options: Any) -> Any:
        if not self._is_the_sender():
            return original(client, *words, **options)
        return _ready(self.ask(*words, **options))

    def _pipeline(self, original: Any, client: Any, /, transaction: bool = True, shard_hint: Any = None) -> Any:
        if not self._is_the_sender():
            return original(client, transaction, shard_hint)
        kind = _AsyncPipeline if isinstance(client, redis.asyncio.client.Pipeline.__base__) else Pipeline  # type: ignore[arg-type]
        pipeline = kind(client.connection_pool, client.response_callbacks, transaction, shard_hint)
        pipeline.send = self.send
        return pipeline


class _Batching:
    """Nothing runs between a library's WATCH and its EXEC, so there is nothing to watch for."""

    send: _Send
    command_stack: Any
    scripts: Any
    watching: bool

    def _at_once(self, words: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if words[0] in ("WATCH", "UNWATCH"):
            self.watching = words[0] == "WATCH"
            return True
        return _checked(self.send([(words, options)]))[0]

    def _flush(self, raise_on_error: bool) -> list[Any]:
        loading: list[Command] = [(("SCRIPT LOAD", each.script), {}) for each in self.scripts]
        replies = self.send([*loading, *self.command_stack])[len(loading) :]
        return _checked(replies) if raise_on_error else replies


class Pipeline(_Batching, redis.client.Pipeline):
    def immediate_execute_command(self, *words: Any, **options: Any) -> Any:
        return self._at_once(words, options)

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        try:
            return self._flush(raise_on_error)
        finally:
            self.reset()


class _AsyncPipeline(_Batching, redis.asyncio.client.Pipeline):  # type: ignore[misc]
    async def immediate_execute_command(self, *words: Any, **options: Any) -> Any:
        return self._at_once(words, options)

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        try:
            return self._flush(raise_on_error)
        finally:
            await self.reset()  # type: ignore[no-untyped-call]


async def _ready(value: Any) -> Any:
    return value


def _checked(replies: list[Any]) -> list[Any]:
    if error := next((each for each in replies if isinstance(each, ResponseError)), None):
        raise error
    return replies


def _carry_out(shelf: dict[Any, Any], commands: list[Command]) -> list[Any]:
    """In the test's process. It goes below the client, where the application's commands become points."""
    if Pipeline not in shelf:
        shelf[Pipeline] = _connect()
    client, replies = shelf[Pipeline], []
    for words, options in commands:
        client.connection.send_command(*words)
        try:
            replies.append(client.parse_response(client.connection, words[0], **options))
        except ResponseError as error:
            if words[0].startswith(("EVAL", "SCRIPT")) and "unknown command" in str(error):
                raise HarnessError(f"this feature of the queue needs Lua in fakeredis. {_INSTALL}") from None
            replies.append(error.with_traceback(None))
    return replies


def _connect() -> Any:
    try:
        import fakeredis
    except ImportError:
        raise HarnessError(f"the world keeps RQ's and arq's queues in fakeredis. {_INSTALL}") from None
    return fakeredis.FakeRedis(server=fakeredis.FakeServer(), single_connection_client=True)
