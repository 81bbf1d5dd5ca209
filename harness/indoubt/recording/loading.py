"""Reads any recording. The content decides the format; the file's name never does."""

import gc
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput
from indoubt.formats.archives import ZIP, unzip
from indoubt.formats.compression import GZIP, gunzip
from indoubt.formats.limits import MIB, Malformed, check_nesting, too_deep
from indoubt.formats.pasted import read_json, unfenced
from indoubt.formats.text import decode, encoding_of
from indoubt.recording import bodies, fields, jsonl_reader, limits
from indoubt.recording.jsonl import FORMAT
from indoubt.recording.model import Recording
from indoubt.recording.readers import cassette, graphql_capture, har, messages, otel, payload, responses_file
from indoubt.recording.turns import add_turns

_READERS = (har, cassette, responses_file, otel, payload, messages, graphql_capture)
_KNOWN = (
    "HAR, a vcrpy, Ruby VCR or Betamax cassette, OpenTelemetry spans, a message log, "
    "a GraphQL capture or a webhook event"
)
_SPACE = re.compile(r"\s*")


def load(path: str | os.PathLike[str]) -> Recording:
    """Our own format or any importable one, as it stands: nothing is redacted. Raises `BadInput`."""
    try:
        with _collector_paused():
            return _read(content_of(Path(path)), Path(path))
    except Malformed as error:
        raise BadInput(path, error.cause, error.place) from None
    except RecursionError:
        raise BadInput(path, too_deep().cause) from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes many objects and no cycles; the collector's passes over them would double the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def content_of(path: Path) -> bytes:
    """The file's bytes, unzipped, and in UTF-8 if they were in UTF-16 or UTF-32."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > limits.FILE_BYTES else file.read(size or limits.FILE_BYTES + 1)
    except OSError as error:
        raise Malformed(error.strerror or "cannot be read") from None
    if max(size, len(data)) > limits.FILE_BYTES:
        raise Malformed(f"larger than the limit of {limits.FILE_BYTES // MIB} MiB")
    most = min(limits.FILE_BYTES, 200 * len(data) + limits.BODY_BYTES)
    if data.startswith(GZIP):
        data = gunzip(data, most)
    elif data.startswith(ZIP):
        data = _only_recording(unzip(io.BytesIO(data), most), path, most)
    return data if encoding_of(data) == "utf-8" else decode(data).encode()


def _only_recording(files: dict[str, bytes], path: Path, most: int) -> bytes:
    if len(files) == 1:
        return files.popitem()[1]
    logs = [name for name in files if name.endswith(".har")]
    if len(logs) == 1 and har.recognises(document := _document(files.pop(logs[0]), path)):
        har.attach(document, files, most)
        return fields.json_bytes(document)
    raise Malformed("a zip file must hold one recording, or a HAR file and its bodies; unpack it, and give one")


def _read(data: bytes, path: Path) -> Recording:
    if not data or data.isspace():
        raise Malformed("the file is empty")
    first_line = next(line for line in io.BytesIO(data) if not line.isspace())
    if jsonl_reader.recognises(first_line) and not first_line.lstrip().startswith(b"["):
        return _read_own(io.BytesIO(data) if b"\n" in data else data.splitlines(keepends=True))
    document = _document(data, path)
    if (
        isinstance(document, list)
        and document
        and isinstance(document[0], dict)
        and document[0].get("format") == FORMAT
    ):
        return _read_own(fields.json_bytes(entry) + b"\n" for entry in document)  # as `jq` leaves it
    reader = next((reader for reader in _READERS if reader.recognises(document)), None)
    if reader is None:
        raise Malformed(f"not a recording: expected our own format, {_KNOWN}", "top level")
    return _finish(reader.read(document))


def _read_own(lines: Iterable[bytes]) -> Recording:
    recording, unfinished = jsonl_reader.read(lines)
    if unfinished:
        add_turns(recording)
    return recording


def _document(data: bytes, path: Path) -> Any:
    if (zero := data.find(b"\0")) >= 0:
        raise Malformed(f"binary data, not a recording: expected {_KNOWN}", f"byte {zero}")
    text = unfenced(decode(data))
    if not text.lstrip().startswith(("{", "[", "//", "/*")):
        from indoubt.formats import safe_yaml

        return safe_yaml.parse(text, path, "a cassette", unquoted=cassette.unquoted)
    documents = read_json(lambda plain: list(_json_documents(plain)), text, Malformed)
    check_nesting(documents)
    return documents[0] if len(documents) == 1 else documents


def _json_documents(text: str) -> Iterator[Any]:
    """One document, or several in a row, as in JSON Lines."""
    decoder, end = json.JSONDecoder(strict=False), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            document, end = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            cause = "the file is cut short" if cut else error.msg
            raise Malformed(f"not valid JSON: {cause}", f"line {error.lineno}, column {error.colno}") from None
        except ValueError:
            raise Malformed("not valid JSON: a number is too long") from None
        yield document


def _finish(recording: Recording) -> Recording:
    decoder = bodies.Decoder()
    for number, exchange in enumerate(recording.exchanges, 1):
        try:
            decoder.decode(exchange.request)
            if exchange.reply:
                decoder.decode(exchange.reply)
        except Malformed as error:
            raise error.within(f"exchange {number}") from None
    add_turns(recording)
    if nameless := sum(not call.name for turn in recording.turns for call in turn.calls):
        recording.warnings.append(f"tool calls that name no tool: {nameless}")
    if recording.started_at is None:
        recording.started_at = min((each.at for each in recording.exchanges if each.at is not None), default=None)
    if recording.input is None and recording.turns:
        recording.input = recording.turns[0].prompt
    return recording
