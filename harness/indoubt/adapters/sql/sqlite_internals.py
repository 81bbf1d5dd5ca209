"""What the `sqlite3` module has no call for: its thread check, SQLite's clock, and whether a cursor holds a lock."""

import _sqlite3
import ctypes
import sqlite3
from contextlib import closing
from functools import cache
from typing import Any

from indoubt.runtime import real
from indoubt.runtime.patching import Patch, clone
from indoubt.runtime.scheduler import Scheduler

connect = clone(real.builtin(_sqlite3, "connect"))
_UNIX_EPOCH_MS = 210_866_760_000_000  # as a Julian day


@cache
def _thread_check_offset() -> int:
    checked, unchecked = connect(":memory:"), connect(":memory:", check_same_thread=False)
    offsets = range(object.__basicsize__ + 16, sqlite3.Connection.__basicsize__, 4)
    (offset,) = (at for at in offsets if (_int_at(checked, at).value, _int_at(unchecked, at).value) == (1, 0))
    checked.close()
    unchecked.close()
    return offset


def _int_at(connection: sqlite3.Connection, offset: int) -> ctypes.c_int:
    return ctypes.c_int.from_address(id(connection) + offset)


def share_between_threads(connection: sqlite3.Connection) -> None:
    """Turns `check_same_thread` off. The threads of a race are ours, not the user's, and run one at a time."""
    _int_at(connection, _thread_check_offset()).value = 0


class _Vfs(ctypes.Structure):
    """The start of `sqlite3_vfs`, whose layout is part of SQLite's public interface."""

    _fields_ = [
        ("version", ctypes.c_int),
        ("sizes", ctypes.c_int * 2),
        ("others", ctypes.c_void_p * 15),
        ("current_time", ctypes.c_void_p),
    ]


def _current_time(vfs: int, out: Any) -> int:
    if scheduler := Scheduler.current:
        scheduler.clock.is_observed = True
    out[0] = _UNIX_EPOCH_MS + int((scheduler.clock.wall() if scheduler else real.time()) * 1000)
    return 0


_CURRENT_TIME = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int64))(_current_time)


class _WorldsClock:
    def __init__(self, vfs: _Vfs) -> None:
        self._vfs, self._own = vfs, vfs.current_time

    def apply(self) -> None:
        self._vfs.current_time = ctypes.cast(_CURRENT_TIME, ctypes.c_void_p)

    def undo(self) -> None:
        self._vfs.current_time = self._own


def clock_patches() -> list[Patch]:
    """Some builds of Python hide `sqlite3_vfs_find`, but the default one is the first field of any connection."""
    with closing(connect(":memory:")) as connection:
        vfs = _Vfs.from_address(ctypes.cast(_handle(connection), ctypes.POINTER(ctypes.c_size_t))[0])
    return [_WorldsClock(vfs)] if vfs.version >= 2 else []


def is_reading(connection: sqlite3.Connection) -> bool:
    """Whether it holds a lock."""
    state = _function("sqlite3_txn_state", ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p)
    return bool(state and state(_handle(connection), None))


def has_half_read_cursor(connection: sqlite3.Connection) -> bool:
    following = _function("sqlite3_next_stmt", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    is_busy = _function("sqlite3_stmt_busy", ctypes.c_int, ctypes.c_void_p)
    if not (following and is_busy):
        return True
    statement = None
    while statement := following(_handle(connection), statement):
        if is_busy(statement):
            return True
    return False


def _handle(connection: sqlite3.Connection) -> ctypes.c_void_p:
    return ctypes.c_void_p.from_address(id(connection) + object.__basicsize__)


@cache
def _function(name: str, result: Any, *arguments: Any) -> Any:
    """None where this build of Python hides SQLite's symbols."""
    try:
        function = getattr(ctypes.CDLL(getattr(_sqlite3, "__file__", None)), name)
    except (OSError, AttributeError, TypeError):
        return None
    function.restype, function.argtypes = result, arguments
    return function
