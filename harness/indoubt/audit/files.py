"""Streams a log from JSON Lines, JSON, CSV or SQLite. The content decides which, not the file's name."""

import csv
import gzip
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TextIO

from indoubt.audit.detect import HASH_NAME
from indoubt.audit.jsonstream import DECODER, JsonStream
from indoubt.audit.records import Entry, Row, TextRow
from indoubt.core.errors import BadInput, near_misses
from indoubt.formats.archives import refuse_packed
from indoubt.formats.compression import GZIP
from indoubt.formats.limits import Malformed
from indoubt.formats.pasted import ASIDE, read_json
from indoubt.formats.text import decode, open_text, read_text

_SNIFF = 1 << 20


def read_log(path: Path, table: str | None = None, query: str | None = None) -> Iterator[Entry]:
    if path.exists() and not path.is_file():
        raise BadInput(path, "not a regular file; a log is read more than once, so save it first")
    with path.open("rb") as raw:
        magic = raw.read(512)
    if magic.startswith(b"SQLite format 3\0"):
        yield from _sqlite(path, table, query)
        return
    if table or query:
        raise BadInput(path, "--table and --query need an SQLite database")
    opener: Any = gzip.open if magic.startswith(GZIP) else open
    try:
        with opener(path, "rb") as raw:
            refuse_packed(raw.peek(512))
            yield from entries_in(path, open_text(raw))
    except Malformed as error:
        raise BadInput(path, error.cause) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BadInput(path, f"damaged gzip data: {error}") from None


def entries_in(path: Path, file: TextIO) -> Iterator[Entry]:
    head = file.read(_SNIFF)
    file.seek(0)
    lines = [line.rstrip() for line in head.replace("\r", "\n").split("\n") if _says_something(line)]
    if not lines:
        return iter(())
    if _is_json_lines(lines):
        return _json_lines(file)
    return _json(path, file) if lines[0].lstrip()[0] in "[{" else _csv(path, file, lines[:30])


def _says_something(line: str) -> bool:
    return bool(text := line.strip()) and not (text[0] in "`/" and ASIDE.fullmatch(text))


def _is_json_lines(lines: list[str]) -> bool:
    if lines[0].lstrip().startswith("[") or lines[0].endswith(("[", "{", ",")):
        return False
    for line in lines[:20]:
        with suppress(ValueError, RecursionError):
            if isinstance(record := read_json(json.loads, line), dict):
                holds_records = any(_is_list_of_records(name, value) for name, value in record.items())
                return len(lines) > 1 or not holds_records or sum(bool(HASH_NAME.search(n)) for n in record) > 1
    return False


def _is_list_of_records(name: str, value: object) -> bool:
    if not isinstance(value, list):
        return False
    return isinstance(value[0], dict) if value else name in ("data", "entries", "items", "records", "results", "rows")


def _entry(value: object, place: str) -> Entry:
    return Entry(value, place) if isinstance(value, dict) else Entry(None, place, "it is not a JSON object")


def _parse(text: str, place: str) -> Entry:
    try:
        return _entry(read_json(DECODER.decode, text), place)
    except (ValueError, RecursionError) as error:
        return Entry(None, place, f"it is not valid JSON ({getattr(error, 'msg', error)})")


def _json_lines(file: TextIO) -> Iterator[Entry]:
    return (_parse(line, f"line {number}") for number, line in enumerate(file, 1) if _says_something(line))


def _json(path: Path, file: TextIO) -> Iterator[Entry]:
    stream = JsonStream(file)
    try:
        for item in stream:
            yield _entry(item, "")
    except (ValueError, RecursionError) as error:
        raise BadInput(path, f"not a JSON log: {error}", f"line {stream.line}") from None


def _header(path: Path, lines: list[str]) -> tuple[str, list[str]]:
    """The delimiter and the header: the first line to name a hash among several columns, or else the first."""
    splits = [max(((mark, next(csv.reader([line], delimiter=mark))) for mark in ",;\t|"), key=_width) for line in lines]
    wide = [split for split in splits if _width(split) > 1]
    if not wide or "\0" in lines[0]:
        raise BadInput(path, "not a log in JSON Lines, JSON, CSV or SQLite")
    return next((split for split in wide if _width(split) > 2 and any(map(HASH_NAME.search, split[1]))), wide[0])


def _width(split: tuple[str, list[str]]) -> int:
    return sum(1 for cell in split[1] if cell.strip())


def _column_names(path: Path, header: list[str]) -> list[str]:
    names = [name.strip() for name in header]
    while not names[-1]:
        names.pop()
    if len(set(names) - {""}) != len(names) - names.count(""):
        raise BadInput(path, f"not a log: the header repeats a name: {names[:40]}")
    return names


def _csv(path: Path, file: TextIO, lines: list[str]) -> Iterator[Entry]:
    csv.field_size_limit(1 << 26)
    delimiter, header = _header(path, lines)
    names = _column_names(path, header)
    spaced = all(name.startswith(" ") for name in header[1:] if name)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=spaced)
    try:
        next((row for row in reader if row[:1] == header[:1] and len(row) == len(header)), None)
        for row in reader:
            place = f"line {reader.line_num}"
            if not "".join(row).strip() or (len(row) == 1 and not _says_something(row[0])):
                continue
            if len(row) < len(names) or any(row[len(names) :]):
                yield Entry(None, place, f"it has {len(row)} cells where the header has {len(names)}")
            else:
                yield Entry(TextRow(cell for cell in zip(names, row, strict=False) if any(cell)), place)
    except csv.Error as error:
        raise BadInput(path, f"not valid CSV: {error}", f"line {reader.line_num}") from None


def _sqlite(path: Path, table: str | None, query: str | None) -> Iterator[Entry]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.text_factory = lambda data: decode(data, "utf-8")
            # Without an ORDER BY, SQLite gives a table in the order of its key, unless it goes through an index.
            cursor = database.execute(query or f"SELECT * FROM {_quoted(_table(path, database, table))} NOT INDEXED")
            names = [column[0] for column in cursor.description or ()]
            whole_records = not any(map(HASH_NAME.search, names))
            for values in cursor:
                cells = [value.hex() if isinstance(value, bytes) else value for value in values]
                documents = [cell for cell in cells if whole_records and str(cell).startswith("{")]
                yield _parse(documents[0], "") if len(documents) == 1 else Entry(Row(zip(names, cells, strict=True)))
    except (sqlite3.Error, Malformed) as error:
        raise BadInput(path, f"SQLite says: {error}") from None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _table(path: Path, database: sqlite3.Connection, wanted: str | None) -> str:
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
    tables: list[str] = [name for (name,) in database.execute(listing)]
    if wanted:
        if wanted.lower() not in map(str.lower, tables):
            raise BadInput(path, f"no table {wanted!r}. {near_misses(wanted, tables)}")
        return wanted

    def is_chained(table: str) -> bool:
        columns = [row[1].lower() for row in database.execute(f"PRAGMA table_info({_quoted(table)})")]
        return any(map(HASH_NAME.search, columns)) and any("prev" in name or "parent" in name for name in columns)

    likely = list(filter(is_chained, tables)) or tables
    if len(likely) != 1:
        raise BadInput(path, f"say which table is the log with --table. Tables: {', '.join(likely) or 'none'}")
    return likely[0]


def read_anchors(path: Path) -> Any:
    """A JSON document, or lines of `[COUNT] HASH`, or any format that a log can have."""
    with path.open("rb") as raw:
        is_database = raw.read(6) == b"SQLite"
    if not is_database:
        text = read_text(path)
        with suppress(ValueError, RecursionError):
            document = json.loads(text)
            return document.get("anchors", document) if isinstance(document, dict) else document
        lines = [line.split() for line in text.splitlines() if line.strip() and not line.startswith("#")]
        if all(map(_is_anchor_line, lines)):
            return [(int(words[0]), words[1]) if words[1:] and words[0].isdecimal() else words[-1] for words in lines]
    entries = list(read_log(path))
    for entry in entries:
        if entry.record is None:
            raise BadInput(path, f"not an anchor: {entry.damage}", entry.place)
    return [entry.record for entry in entries]


def _is_anchor_line(words: list[str]) -> bool:
    return len(words) <= 2 and len(words[-1]) >= 22 and not set(words[-1]) & set('{",;')
