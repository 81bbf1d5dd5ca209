"""Ends the threads that a library started in a run for an object that is gone, such as an exporter or a scheduler.

Set-up code runs again once memory is restored, so each run would leave another. But a library may keep the object in
its globals, or a fixture may, and then the thread must go on. Only a walk over all that is alive tells the two apart.
"""

import _thread
import asyncio
import atexit
import contextvars
import gc
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from indoubt.runtime import aborts, inboxes, real, stacks, thread_kinds
from indoubt.runtime.scheduler import local

_MOST_HARMLESS = 32  # threads that share the cost of one walk
_LONG_WAIT_S = 60.0
_MOST_ENDING_S = 0.2
_WAIT = threading.Condition.wait.__code__
# Not weak containers: a change to one of those is undone with the registration that made it, such as `logger.add`.
_bells: dict[threading.Thread, _thread.LockType] = {}  # each cuts a sleep short
_new: set[threading.Thread] = set()  # since the last walk


class _Sleeper(NamedTuple):
    thread: Any
    serves: list[Any]  # whoever holds one of these may count on the thread
    wake: Callable[[], object]
    wakes_soon: bool  # by itself


def watch(thread: threading.Thread) -> None:
    """For a thread that a run is about to start. A pool of the usual kinds ends its own."""
    if thread_kinds.is_a_librarys(thread) and not (thread_kinds.is_pooled(thread) or thread_kinds.is_importing()):
        _forget_ended()
        _bells[thread] = _thread.allocate_lock()
        real.acquire(_bells[thread])
        _new.add(thread)


def _forget_ended() -> None:
    for thread in [each for each in _bells if each.ident and not each.is_alive()]:
        _new.discard(thread)
        del _bells[thread]


def sleep(seconds: float) -> None:
    """In real time."""
    if bell := next((bell for thread, bell in list(_bells.items()) if thread.ident == _thread.get_ident()), None):
        real.acquire(bell, True, min(seconds, threading.TIMEOUT_MAX))
    else:
        real.sleep(seconds)


def end(*, is_last_chance: bool = False) -> None:
    """Between runs. A thread that is spared is looked at again, since the next set-up may replace what it serves."""
    _forget_ended()
    new = [thread for thread in _new if thread.is_alive()]
    if new and (is_last_chance or len(new) >= _MOST_HARMLESS or _may_act_soon(new)):
        _new.clear()
        _end_those_unreached()
        gc.collect()  # or a fork handler, which holds the object weakly, would start its thread in each fork


def _ends_when_collected(thread: threading.Thread) -> bool:
    return thread_kinds.module_of(thread) == "multiprocessing.pool"


def _may_act_soon(threads: list[threading.Thread]) -> bool:
    """Whether one could call a vendor in the next run, as a scheduler would. Telemetry is no part of a run."""
    return any(each.wakes_soon for each in _sleepers(each for each in threads if not thread_kinds.is_telemetry(each)))


def _end_those_unreached() -> None:
    if not (sleepers := _sleepers(_bells)):
        return
    threads = [each.thread for each in sleepers]
    alive = set(map(id, _registers_of_threads()))
    alive |= _reached(_roots(but=threads), avoiding=alive)
    # One may have woken during the walk.
    orphans = _sleepers(each.thread for each in sleepers if alive.isdisjoint(map(id, each.serves)))
    # On Python 3.11 a thread that is traced, as under coverage, spins until another has taken its exception.
    real.acquire(done := _thread.allocate_lock())
    _thread.start_new_thread(_interrupt, (orphans, done))
    real.acquire(done)
    give_up_at = real.monotonic() + _MOST_ENDING_S
    for orphan in orphans:
        orphan.thread.join(max(0, give_up_at - real.monotonic()))
        del _bells[orphan.thread]
    if orphans:
        atexit.unregister(_LeadsTo({id(each) for orphan in orphans for each in orphan.serves}, alive))


def _interrupt(orphans: list[_Sleeper], done: _thread.LockType) -> None:
    try:
        for orphan in orphans:
            orphan.thread._invoke_excepthook = lambda thread: None
            aborts.interrupt(orphan.thread)
        for orphan in orphans:
            orphan.wake()
    finally:
        done.release()


def _sleepers(watched: Iterable[threading.Thread]) -> list[_Sleeper]:
    """Those that have no work in hand, and that can be woken."""
    threads = [thread for thread in watched if thread.is_alive() and not _ends_when_collected(thread)]
    inbox_of = {idler.thread: idler.inbox for idler in inboxes.idlers_among(threads)}
    tops, found = stacks.current_frames(), []
    for thread in threads:
        given, top = _given_to(thread), tops.get(thread.ident)
        if (inbox := inbox_of.get(thread) or _piped_queue_at(top)) is not None:
            found.append(_Sleeper(thread, [thread, inbox, *given], partial(_wake, inbox), _wakes_soon(inbox, top)))
        # A poller that nothing ever held may be serving its module's globals.
        elif top and top.f_code is sleep.__code__ and id(thread) in _reached_in_two_steps(given):
            found.append(_Sleeper(thread, [thread, *given], _bells[thread].release, wakes_soon=True))
    return found


def _wakes_soon(inbox: object, top: FrameType | None) -> bool:
    timeouts = [each.f_locals["timeout"] for each in stacks.stack(top) if each.f_code is _WAIT]
    return isinstance(inbox, asyncio.AbstractEventLoop) or any(each and each < _LONG_WAIT_S for each in timeouts)


def _given_to(thread: threading.Thread) -> list[Any]:
    """The objects that its function is bound to, closes over or takes."""
    target, args = vars(thread).get("_target"), vars(thread).get("_args", ())
    cells = gc.get_referents(*target.__closure__ or ()) if type(target) is FunctionType else []
    given = [target.__self__ if type(target) is MethodType else None, *cells, *args]
    return [
        each for each in given if gc.is_tracked(each) and not issubclass(type(each), type | ModuleType | FunctionType)
    ]


def _reached_in_two_steps(holders: list[Any]) -> set[int]:
    """An object's attributes may be in a dict of their own."""
    held = gc.get_referents(*holders)
    return set(map(id, held + gc.get_referents(*held)))


def _piped_queue_at(top: FrameType | None) -> Any:
    reads = (each for each in stacks.stack(top) if stacks.module_at(each) == "multiprocessing.queues")
    return next((each.f_locals["self"] for each in reads if each.f_code.co_name == "get"), None)


def _wake(inbox: Any) -> None:
    if isinstance(inbox, threading.Condition):
        if inbox.acquire(timeout=_MOST_ENDING_S):  # a thread that woke by itself may have ended with the lock in hand
            inbox.notify_all()
            inbox.release()
    elif hasattr(inbox, "put"):
        inbox.put(None)
    else:
        with suppress(RuntimeError):  # the loop has closed meanwhile
            inbox.call_soon_threadsafe(bool)


def _registers_of_threads() -> list[Any]:
    """These know of a thread whether or not it is needed, so the walk must not enter them."""
    ours = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(f"{__package__}.")]
    private = [value for each in ours for name, value in each.items() if name[:1] == "_" and name[:2] != "__"]
    return [vars(threading)["_active"], local, *private]


def _roots(*, but: Collection[threading.Thread]) -> list[Any]:
    """Not the exit handlers, which a process that is killed never runs."""
    others, tops = [each for each in threading.enumerate() if each not in but], stacks.current_frames()
    frames = [each for thread in others for each in stacks.stack(tops.get(thread.ident))]
    held = [list(each.f_locals.values()) for each in frames if each.f_globals.get("__package__") != __package__]
    return [sys.modules, contextvars.copy_context(), others, held]


def _reached(roots: Iterable[Any], *, avoiding: set[int]) -> set[int]:
    """The ids of all that the roots lead to."""
    seen, level = set[int](), list(roots)
    while level:
        fresh = {key: each for each in level if (key := id(each)) not in seen and key not in avoiding}
        seen.update(fresh)
        level = list(filter(gc.is_tracked, gc.get_referents(*fresh.values())))
    return seen


class _LeadsTo:
    """Equal to each exit handler that holds one of these objects. `atexit` has no other way to show its handlers."""

    def __init__(self, gone: set[int], alive: set[int]) -> None:
        self._gone, self._alive = gone, alive

    def __call__(self) -> None: ...

    def __eq__(self, handler: object) -> bool:
        return not self._gone.isdisjoint(_reached([handler], avoiding=self._alive))
