"""The work that a job gives to a `multiprocessing.pool.ThreadPool` is done by an executor, which the scheduler knows.

The pool's own threads are reached through built-in methods that it bound when it was made, so no hook sees that.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from typing import Any
from weakref import WeakKeyDictionary

from indoubt.runtime.patching import Patch, Wrap
from indoubt.runtime.scheduler import local

_executors: WeakKeyDictionary[ThreadPool, ThreadPoolExecutor] = WeakKeyDictionary()


class _Diverted:
    """The pool, as its own methods see it, with another queue for their tasks."""

    def __init__(self, pool: Any) -> None:
        if pool not in _executors:
            _executors[pool] = ThreadPoolExecutor(pool._processes, "ThreadPool", pool._initializer, pool._initargs)
        self._real, self._executor = pool, _executors[pool]

    def __getattr__(self, name: str) -> Any:
        return self if name == "_taskqueue" else getattr(self._real, name)

    def put(self, batch: tuple[Iterable[Any], Callable[[int], None] | None]) -> None:
        tasks, set_length = batch
        if set_length is None:
            self._submit(tasks)
        else:  # from `imap`, whose iterable may wait for the caller to take results
            threading.Thread(target=lambda: set_length(self._submit(tasks)), name="ThreadPool-imap").start()

    def _submit(self, tasks: Iterable[Any]) -> int:
        count = 0
        for task in tasks:
            if self._real._state == "TERMINATE":
                break
            self._executor.submit(self._do, *task)
            count += 1
        return count

    def _do(self, job: int, index: int, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
        if self._real._state == "TERMINATE":
            return
        try:
            outcome = True, function(*args, **kwargs)
        except Exception as error:
            outcome = False, error
        if (result := self._real._cache.get(job)) is not None:
            result._set(index, outcome)


def _diverting(original: Callable[..., Any]) -> Callable[..., Any]:
    def give_work(pool: ThreadPool, /, *args: Any, **kwargs: Any) -> Any:
        actor = local.actor
        return original(_Diverted(pool) if actor and actor.scheduler.in_round else pool, *args, **kwargs)

    return give_work


def _joining(original: Callable[..., None]) -> Callable[..., None]:
    def join(pool: Any) -> None:
        """The pool's own threads would wait for the work, but a fork does not have them."""
        if pool._state == "CLOSE" and pool in _executors and (actor := local.actor) and actor.scheduler.in_round:
            actor.scheduler.wait(lambda: not pool._cache, None, "a pool")
        original(pool)

    return join


PATCHES: list[Patch] = [
    *(Wrap(ThreadPool, name, _diverting) for name in ("apply_async", "_map_async", "imap", "imap_unordered")),
    Wrap(ThreadPool, "join", _joining),
]
