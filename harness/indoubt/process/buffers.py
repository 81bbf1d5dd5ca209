"""Empties the buffers of open files before a fork, or both processes would write what they hold."""

import gc
import io
import os
import stat
import weakref
from contextlib import suppress
from typing import Any

_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_SQLITE = (b"SQLite format 3", b"\x37\x7f\x06", b"\x18\xe2\x2d\x00", b"\xd9\xd5\x05\xf9")  # file, log, index, journal
_Key = tuple[int, int]  # a descriptor, and its file's inode
# Finding a descriptor's objects means looking at every object, so each is looked for once.
_writers: "dict[_Key, list[weakref.ref[Any]]]" = {}


def flush_all() -> None:
    sizes = _files_open_for_writing()
    for key, writers in list(_writers.items()):
        if key not in sizes or not all(_is_open(writer()) for writer in writers):
            del _writers[key]
    if unknown := [key for key in sizes if key not in _writers and not _is_sqlite(key[0])]:
        found = [each for each in gc.get_objects() if issubclass(type(each), _BUFFERED) and _is_open(each)]
        for key in unknown:
            # An empty file with no object is most often a new database, whose inode a later file may get.
            if (writers := [weakref.ref(each) for each in found if _descriptor(each) == key[0]]) or sizes[key]:
                _writers[key] = writers
    for writers in _writers.values():
        for writer in writers:
            with suppress(AttributeError, OSError, ValueError, RuntimeError):
                writer().flush()  # type: ignore[union-attr]


def _files_open_for_writing() -> dict[_Key, int]:
    import fcntl  # only where there is a fork

    sizes = {}
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY:
                sizes[descriptor, status.st_ino] = status.st_size
    return sizes


def _is_sqlite(descriptor: int) -> bool:
    try:
        return os.pread(descriptor, 16, 0).startswith(_SQLITE)
    except OSError:
        return False


def _descriptor(file: Any) -> int | None:
    try:
        return int(file.fileno())
    except (AttributeError, OSError, ValueError):
        return None


def _is_open(file: Any) -> bool:
    return _descriptor(file) is not None
