"""Undoes compression, within a limit. Tools often keep `Content-Encoding` over a body they decoded, so bytes decide."""

import gzip
import io
import zlib

from indoubt.formats.limits import MIB, Malformed

GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"


def decompress(data: bytes, declared: str, most: int) -> bytes | None:
    """One layer, of at most `most` bytes. None if the data is not compressed."""
    if data.startswith(GZIP):
        return gunzip(data, most)
    if data.startswith(_ZSTD):
        return _unzstd(data, most)
    if data and "deflate" in declared:
        return _inflate(data, most)
    if data and "br" in declared:
        return _unbrotli(data, most)
    return None


def gunzip(data: bytes, most: int) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            return _bounded(stream.read(most + 1), most)
    except (OSError, EOFError, zlib.error):
        raise Malformed("the gzip data is cut short or damaged") from None


def _bounded(data: bytes, most: int) -> bytes:
    if len(data) > most:
        raise Malformed(f"decompresses past the limit of {most // MIB} MiB")
    return data


def _inflate(data: bytes, most: int) -> bytes | None:
    for window in (zlib.MAX_WBITS, -zlib.MAX_WBITS):
        stream = zlib.decompressobj(window)
        try:
            plain = _bounded(stream.decompress(data, most + 1), most)
        except zlib.error:
            continue
        if stream.eof and not stream.unused_data:
            return plain
    return None


def _unbrotli(data: bytes, most: int) -> bytes | None:
    import brotli

    stream = brotli.Decompressor()
    try:
        plain = _bounded(stream.process(data, output_buffer_limit=most + 1), most)
    except brotli.error:
        return None
    return plain if stream.is_finished() else None


def _unzstd(data: bytes, most: int) -> bytes:
    import zstandard

    try:
        stream = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
        return _bounded(stream.read(most + 1), most)
    except zstandard.ZstdError:
        raise Malformed("the Zstandard data is damaged") from None
