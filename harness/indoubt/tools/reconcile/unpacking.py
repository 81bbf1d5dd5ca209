"""An export's bytes, taken out of the gzip or zip file in which a large one is sent."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from indoubt.formats.archives import ZIP, unzip
from indoubt.formats.compression import GZIP, gunzip
from indoubt.formats.limits import LARGEST_DOCUMENT, Malformed
from indoubt.formats.text import read_bytes

Open = Callable[[], io.BufferedReader]

_OF_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_NO_RECORDS = re.compile(r"(?:^|/)(?:readme|licen[cs]e)[^/]*$|\.(?:pdf|png|jpe?g|md5|sha\d*)$", re.IGNORECASE)
_MOST_FILES = 50


def openers(path: Path) -> dict[str, Open]:
    """The files that may hold the records, by their names in the archive. A file that is none has no name."""
    with path.open("rb") as file:
        head = file.read(len(ZIP))
        if head.startswith(GZIP):
            return {"": _in_memory(gunzip(read_bytes(path, LARGEST_DOCUMENT), LARGEST_DOCUMENT))}
        if head != ZIP or _is_workbook(path):
            return {"": lambda: path.open("rb")}
        files = {name: data for name, data in unzip(file, LARGEST_DOCUMENT).items() if not _NO_RECORDS.search(name)}
    if not 0 < len(files) <= _MOST_FILES:
        raise Malformed(f"the zip file holds {len(files)} files of records; unpack it, and give one")
    return {name: _in_memory(data) for name, data in files.items()}


def _in_memory(data: bytes) -> Open:
    return lambda: io.BufferedReader(io.BytesIO(data))


def _is_workbook(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return bool(_OF_A_WORKBOOK & set(archive.namelist()))
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise Malformed(f"not a workbook or a zip file that can be read: {error}") from None
