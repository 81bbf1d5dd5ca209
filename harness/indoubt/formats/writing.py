"""Writes a file so that it appears whole or not at all."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path

from indoubt.core.errors import BadInput


def write_text(path: Path, text: str) -> None:
    write_whole(path, [text.encode(errors="backslashreplace")])


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    target = path.resolve()  # write through a link, not over it
    if target.exists() and not target.is_file():
        raise BadInput(path, "cannot be written: it is not a regular file")
    draft = target.with_name(f".indoubt-{os.getpid()}-{threading.get_ident()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.writelines(chunks)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(path, f"cannot be written: {error.strerror}") from None
