"""An export's bytes, taken out of the gzip or zip file in which a large one is sent."""

import io
import zlib
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from indoubt.formats.compression import GZIP, gunzip
from indoubt.formats.limits import LARGEST_DOCUMENT, MIB, Malformed
from indoubt.formats.text import read_bytes

Open = Callable[[], io.BufferedReader]

ZIP = b"PK\x03\x04"
_OF_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}


def opener(path: Path) -> Open:
    with path.open("rb") as file:
        head = file.read(len(ZIP))
    if head.startswith(GZIP):
        data = gunzip(read_bytes(path, LARGEST_DOCUMENT), LARGEST_DOCUMENT)
    elif head != ZIP or not (data := _only_member(path)):
        return lambda: path.open("rb")
    return lambda: io.BufferedReader(io.BytesIO(data))


def _only_member(path: Path) -> bytes:
    """Nothing for a workbook, which is a zip file too."""
    try:
        with ZipFile(path) as archive:
            if _OF_A_WORKBOOK & set(archive.namelist()):
                return b""
            files = [
                each for each in archive.infolist() if each.file_size and not each.filename.startswith("__MACOSX/")
            ]
            if len(files) != 1:
                raise Malformed(f"the zip file holds {len(files)} files; unpack it, and give one")
            if files[0].file_size > LARGEST_DOCUMENT:
                raise Malformed(f"unpacks past the limit of {LARGEST_DOCUMENT // MIB} MiB; unpack it first")
            with archive.open(files[0]) as member:
                return member.read(LARGEST_DOCUMENT)
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise Malformed(f"not a workbook or a zip file that can be read: {error}") from None
