"""Turns bytes into text, for every file that a user hands over.

The first bytes tell UTF-16 and UTF-32 from UTF-8. In UTF-8, a byte that fits no character stands for the Windows-1252
one. So Excel's CSV reads right, and a stray byte changes nothing around it. No encoding is guessed from statistics:
given one stray byte or one accent, detectors choose a code page that garbles the whole file.
"""

import base64
import codecs
import io
import json
from pathlib import Path
from typing import IO, TextIO

from indoubt.core.errors import BadInput
from indoubt.formats.limits import LARGEST_DOCUMENT, MIB, Malformed
from indoubt.formats.pasted import unfenced

_STRAYS = "indoubt-strays"


def encoding_of(head: bytes) -> str:
    encoding = json.detect_encoding(head)
    # With no byte order mark, one early zero is enough for the library, and binary data has those too.
    is_binary = encoding.endswith(("-le", "-be")) and not head[:4].decode(encoding, "replace").isascii()
    return "utf-8" if is_binary else encoding


def decode(data: bytes, encoding: str | None = None) -> str:
    """Raises `Malformed` for what is not such text."""
    return data.decode(encoding or encoding_of(data), _STRAYS)


def open_text(file: IO[bytes], encoding: str | None = None) -> TextIO:
    """As `decode`, a piece at a time and with line endings kept. A named `encoding` is held to strictly."""
    head = file.read(4)
    file.seek(0)
    return io.TextIOWrapper(file, encoding or encoding_of(head), "strict" if encoding else _STRAYS, newline="")


def read_bytes(path: Path, most: int) -> bytes:
    """A file that is too large is refused unread."""
    if path.stat().st_size > most:
        raise Malformed(f"is larger than the limit of {most // MIB:,} MiB")
    return path.read_bytes()


def tidy_text(data: bytes) -> str:
    """A whole file, with any line ending, and without a Markdown fence."""
    return unfenced(decode(data).replace("\r\n", "\n").replace("\r", "\n"))


def read_text(path: Path, most: int = LARGEST_DOCUMENT) -> str:
    try:
        return tidy_text(read_bytes(path, most))
    except OSError as error:
        raise BadInput(path, error.strerror or "cannot be read") from None
    except Malformed as error:
        raise BadInput(path, error.cause) from None


def glimpse(head: bytes) -> str:
    """Enough of a file's opening to tell what kind it is. Never for its values."""
    return head.decode(encoding_of(head), "replace")


def from_base64(text: str) -> bytes:
    packed = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(packed + "=" * (-len(packed) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Malformed("the body is marked as base64 but is not") from None


def _read_stray(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    ahead = error.object[error.start : error.start + 4]
    # Western text has an accent here and there. A whole word of such bytes is another script's code page.
    is_word = len(ahead) == 4 and len(set(ahead)) > 2 and not ahead.decode("utf-8", "ignore")
    if is_word or error.encoding != "utf-8":
        raise Malformed(f"not text in UTF-8, UTF-16 or Windows-1252 at the bytes {ahead.hex(' ')}; save it as UTF-8")
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAYS, _read_stray)
