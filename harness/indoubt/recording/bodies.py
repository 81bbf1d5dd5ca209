"""Undoes the compression and chunking of recorded bodies."""

import io

from indoubt.core.http import Reply, Request
from indoubt.formats.compression import decompress
from indoubt.formats.limits import MIB, Malformed
from indoubt.recording import limits

_FRAMING = ("content-encoding", "transfer-encoding", "content-length")
_MOST_LAYERS = 4


class Decoder:
    """Decodes the bodies of one file against one budget."""

    def __init__(self) -> None:
        self._expanded = 0

    def decode(self, message: Request | Reply) -> None:
        framing = {
            name.lower(): message.headers.pop(name) for name in list(message.headers) if name.lower() in _FRAMING
        }
        declared = framing.get("content-encoding", "").lower()
        for _ in range(_MOST_LAYERS):
            plain = decompress(message.body, declared, limits.BODY_BYTES)
            if plain is None:
                break
            message.body = plain
            self._expanded += len(plain)
        if len(message.body) > limits.BODY_BYTES:
            raise Malformed(f"a body is larger than the limit of {limits.BODY_BYTES // MIB} MiB")
        if self._expanded > limits.EXPANDED_BYTES:
            raise Malformed(f"the bodies decompress past the limit of {limits.EXPANDED_BYTES // MIB} MiB")


def unchunk(data: bytes) -> tuple[bytes, bool]:
    """The payload of a chunked body, and whether its last chunk came."""
    stream = io.BytesIO(data)
    chunks: list[bytes] = []
    while True:
        try:
            size = int(stream.readline().partition(b";")[0], 16)
        except ValueError:
            return b"".join(chunks), False
        if size <= 0:
            return b"".join(chunks), True
        chunks.append(stream.read(min(size, len(data))))
        stream.readline()
