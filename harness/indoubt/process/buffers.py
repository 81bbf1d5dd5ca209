"""Empties the buffers of open files before a fork, or both processes would write what they hold."""

import gc
import io
import os
import stat
import weakref
from contextlib import suppress
from itertools import compress
from typing import Any

from indoubt.runtime.file_times import real_stat

_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_SQLITE = (b"SQLite format 3", b"\x37\x7f\x06", b"\x18\xe2\x2d\x00", b"\xd9\xd5\x05\xf9")  # file, log, index, journal
_HAS_LINKS = os.path.islink("/dev/fd")  # to /proc
_Key = tuple[int, int, str]  # a descriptor, with its file's inode and path
# Finding a descriptor's objects means looking at every object, so each is looked for once.
_writers: "dict[_Key, list[weakref.ref[Any]]]" = {}


def flush_all() -> None:
    keys = _files_open_for_writing()
    for key, writers in list(_writers.items()):
        if key not in keys or not all(_is_open(writer()) for writer in writers):
            del _writers[key]
    if unknown := [key for key in keys if key not in _writers and not _is_sqlite(key[0])]:
        found = _buffered_files()
        for key in unknown:
            _writers[key] = [weakref.ref(each) for each in found if _descriptor(each) == key[0]]
    for writers in _writers.values():
        for writer in writers:
            with suppress(AttributeError, OSError, ValueError, RuntimeError):
                writer().flush()  # type: ignore[union-attr]


def _buffered_files() -> list[Any]:
    classes: list[type] = [*_BUFFERED]
    for cls in classes:
        classes += type.__subclasses__(cls)
    objects, wanted = gc.get_objects(), set(map(id, classes))
    return list(compress(objects, map(wanted.__contains__, map(id, map(type, objects)))))


def _files_open_for_writing() -> set[_Key]:
    import fcntl  # only where there is a fork

    keys = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            status = real_stat(descriptor)
            if stat.S_ISREG(status.st_mode) and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY:
                keys.add((descriptor, status.st_ino, os.readlink(f"/dev/fd/{descriptor}") if _HAS_LINKS else ""))
    return keys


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
