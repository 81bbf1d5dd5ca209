"""A thread that is left over from a run: what it serves, how it can be woken, and how it is ended."""

import _thread
import gc
import socket
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from itertools import islice
from types import FrameType, FunctionType, MethodType
from typing import Any, NamedTuple
from weakref import WeakSet

from indoubt.runtime import aborts, foreign_threads, gates, heap, inboxes, real, stacks
from indoubt.runtime.patching import Wrap, applied

_MOST_ENDING_S = 0.2
_MOST_UNWINDING_S = 2.0
_SOCKET_FRAMES, _SOCKET_STEPS = 3, 3  # from the innermost call to its socket, as through a selector or a file
# Not weak: a change to a weak container is undone with the registration that made it, such as `logger.add`.
_bells: dict[int, _thread.LockType] = {}  # by thread id; each cuts a sleep short
_told: WeakSet[threading.Thread] = WeakSet()


class Sleeper(NamedTuple):
    thread: Any
    serves: list[Any]  # whoever holds one of these may count on the thread
    wake: Callable[[], object] | None  # None if it is in C code
    is_inert: bool  # it does nothing until it is given work
    is_ownerless: bool  # nothing need hold it, as when it serves its module's globals


class _End(aborts.Abort):
    """It is made on the thread in which it is raised."""

    def __init__(self) -> None:
        _told.add(threading.current_thread())


def sleep(seconds: float) -> None:
    """In real time."""
    real.acquire(bell := _thread.allocate_lock())
    _bells[_thread.get_ident()] = bell
    try:
        real.acquire(bell, True, min(seconds, threading.TIMEOUT_MAX))
    finally:
        _bells.pop(_thread.get_ident(), None)
    gates.wait_if_held()


def among(threads: Collection[threading.Thread]) -> list[Sleeper]:
    inboxes.idlers_among(threads)  # so that those at work come to rest
    tops = stacks.current_frames()
    return [_sleeper(thread, tops[thread.ident]) for thread in threads if thread.ident in tops]


def _sleeper(thread: threading.Thread, top: FrameType) -> Sleeper:
    given, idler = _given_to(thread), inboxes.idler_at(thread, top)
    if (inbox := idler.inbox if idler else _piped_queue_at(top)) is not None:
        is_inert = idler is None or inboxes.only_waits(thread, top)
        return Sleeper(thread, [thread, inbox, *given], partial(_wake, inbox), is_inert, is_ownerless=False)
    is_ownerless = id(thread) not in heap.near(given, 2)
    if any(frame.f_code is sleep.__code__ for frame in stacks.stack(top)):
        return Sleeper(thread, [thread, *given], partial(ring, thread.ident or 0), False, is_ownerless)
    held = [each for frame in islice(stacks.stack(top), _SOCKET_FRAMES) for each in frame.f_locals.values()]
    sockets = [each for each in heap.near(held, _SOCKET_STEPS).values() if issubclass(type(each), socket.socket)]
    wake = partial(_hang_up, sockets) if sockets else None
    return Sleeper(thread, [thread, *sockets, *given], wake, False, is_ownerless)


def _given_to(thread: threading.Thread) -> list[Any]:
    """The objects that its function is bound to, closes over or takes."""
    target, args = vars(thread).get("_target"), vars(thread).get("_args", ())
    cells = gc.get_referents(*target.__closure__ or ()) if type(target) is FunctionType else []
    given = [target.__self__ if type(target) is MethodType else None, *cells, *args]
    return [each for each in given if gc.is_tracked(each) and not issubclass(type(each), heap.CODE)]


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


def ring(thread_id: int) -> None:
    if bell := _bells.pop(thread_id, None):
        bell.release()


def _hang_up(sockets: list[socket.socket]) -> None:
    for each in sockets:
        with suppress(OSError):
            socket.socket.shutdown(each, socket.SHUT_RDWR)


def condemn(sleepers: list[Sleeper]) -> None:
    """Each gets an exception before its next line of Python, so one that never wakes does nothing more."""

    def interrupt() -> None:
        try:
            for sleeper in sleepers:
                sleeper.thread._invoke_excepthook = lambda thread: None
                aborts.interrupt(sleeper.thread, _End)
            for sleeper in sleepers:
                if sleeper.wake:
                    sleeper.wake()
        finally:
            done.release()

    if not sleepers:
        return
    foreign_threads.write_off(each.thread for each in sleepers)
    # On Python 3.11 a thread that is traced, as under coverage, spins until another has taken its exception.
    real.acquire(done := _thread.allocate_lock())
    _thread.start_new_thread(interrupt, ())
    real.acquire(done)


def await_ends(sleepers: list[Sleeper]) -> None:
    give_up_at = real.monotonic() + _MOST_ENDING_S
    for sleeper in (each for each in sleepers if each.wake):
        sleeper.thread.join(max(0, give_up_at - real.monotonic()))


def defiant(condemned: list[threading.Thread]) -> list[threading.Thread]:
    """Those that have caught their exception and gone on."""
    for thread in (told := [each for each in condemned if each in _told]):
        thread.join(_MOST_UNWINDING_S)
    _told.clear()
    return [thread for thread in told if thread.is_alive()]


def _refusing(original: Callable[..., Any]) -> Callable[..., Any]:
    def reach_out(*args: Any, **kwargs: Any) -> Any:
        if threading.current_thread() in foreign_threads.written_off():
            raise aborts.Abort
        return original(*args, **kwargs)

    return reach_out


# For while threads end. A `finally` block may send what is left.
cut_off = partial(applied, [Wrap(socket, "getaddrinfo", _refusing), Wrap(socket.socket, "connect", _refusing)])
