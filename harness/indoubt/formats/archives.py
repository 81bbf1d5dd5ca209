"""The files of a zip archive, within a limit."""

import re
import zlib
from typing import IO
from zipfile import BadZipFile, ZipFile

from indoubt.formats.limits import MIB, Malformed

ZIP = b"PK\x03\x04"
_PACKINGS = {
    "zip": ZIP,
    "gzip": b"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": b"\xfd7zXZ",
    "7-Zip": b"7z\xbc\xaf",
    "RAR": b"Rar!\x1a",
    "Zstandard": b"\\(\xb5/\xfd",
    "tar": rb".{257}ustar[\0 ]",
}


def unzip(file: IO[bytes], most: int) -> dict[str, bytes]:
    """By name, without folders and the hidden files that a desktop adds."""
    try:
        with ZipFile(file) as archive:
            members = [each for each in archive.infolist() if not each.is_dir() and not _is_hidden(each.filename)]
            if sum(each.file_size for each in members) > most:
                raise Malformed(f"unpacks past the limit of {most // MIB} MiB; unpack it first")
            if len({each.filename for each in members}) < len(members):
                raise Malformed("the zip file holds two files of one name")
            # A stated size may be false, and only a bounded read keeps to it.
            return {each.filename: archive.open(each).read(each.file_size + 1) for each in members}
    except (BadZipFile, EOFError, RuntimeError, OSError, ValueError, zlib.error) as error:
        raise Malformed(f"not a zip file that can be read: {error}") from None


def _is_hidden(name: str) -> bool:
    last = name.rpartition("/")[2]
    return name.startswith("__MACOSX/") or last.startswith(".") or last in ("Thumbs.db", "desktop.ini")


def refuse_packed(head: bytes) -> None:
    """For what is left once a reader has unpacked all that it can."""
    for name, pattern in _PACKINGS.items():
        if re.match(pattern, head, re.DOTALL):
            raise Malformed(f"holds {name} data; unpack it first")
