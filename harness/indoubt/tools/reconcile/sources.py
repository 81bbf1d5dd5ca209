"""Turns each file format into rows of text, the header somewhere among the first."""

import codecs
import csv
import io
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from pathlib import Path

from indoubt.core.errors import BadInput, UsageError, near_misses
from indoubt.formats.archives import ZIP, refuse_packed
from indoubt.formats.limits import LARGEST_DOCUMENT, MIB, Malformed
from indoubt.formats.pasted import ASIDE
from indoubt.formats.text import decode, encoding_of, glimpse, open_text
from indoubt.tools.reconcile import xml_workbook
from indoubt.tools.reconcile.cell_formats import Formats, hidden_rows, padded, telling_formats
from indoubt.tools.reconcile.json_records import as_text, json_records
from indoubt.tools.reconcile.mapping import Side
from indoubt.tools.reconcile.unpacking import Open, openers
from indoubt.tools.reconcile.web_page import table_rows

Rows = Iterator[list[str]]
# How well some first rows suit the mapping. It chooses among delimiters, sheets and tables.
Fit = Callable[[list[list[str]]], tuple[int, int]]

OPENING = 50
_LATIN_PAGES = ("cp1252", "cp1250", "cp1254", "cp1257")
_OTHER_PAGES = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "cp950")
# A terminal's colours, and the backtick with which an export stops a spreadsheet from reading a cell as a number.
_WRAPPING = re.compile(r"\x1b\[[0-9;]*m|^`(?=[^`]*$)")
_MARKUP = re.compile(r"\s*<(?:[!?]|(?:html|head|meta|style|body|div|table)\b|[a-z].*?<table\b)", re.I | re.DOTALL)
_DECLARED = re.compile(rb"""<(?:\?xml[^>]*encoding|meta[^>]*charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
INSTALL = "install it with: pip install 'pytest-indoubt[reconcile]'"


@dataclass(frozen=True)
class Source:
    """`rows()` starts from the top. A `typed` format stores numbers as numbers; `keyed` ones have no header row."""

    rows: Callable[[], Rows]
    typed: bool = False
    keyed: bool = False
    note: str | None = None
    formats: Formats = field(default_factory=dict)
    unpadded: dict[str, str] = field(default_factory=dict)  # the number behind each cell that a format has padded
    hidden: Callable[[], list[int]] = list  # the rows that a filter hides


def open_source(path: Path, side: Side, fit: Fit) -> Source:
    if path.exists() and not path.is_file():
        raise BadInput(path, "not a regular file; an export is read twice, so save it first")
    try:
        files = openers(path)
        return (
            _by_content(path, next(iter(files.values())), side, fit)
            if len(files) == 1
            else _best_file(path, files, side, fit)
        )
    except Malformed as error:
        raise BadInput(path, error.cause, error.place) from None


def _best_file(path: Path, files: dict[str, Open], side: Side, fit: Fit) -> Source:
    """As the details beside a summary. Two that fit alike may be parts of one export."""
    sources = {name: _by_content(path / name, open_bytes, side, fit) for name, open_bytes in files.items()}
    hits = {name: fit(list(islice(source.rows(), OPENING)))[0] for name, source in sources.items()}
    best = [name for name, count in hits.items() if count == max(hits.values())]
    if len(best) > 1:
        raise Malformed(f"the zip file holds {len(best)} files that fit, {', '.join(best)}; unpack it, and give one")
    source = sources[best[0]]
    return replace(source, note="; ".join(filter(None, (f"has {len(files)} files; {best[0]!r} is read", source.note))))


def _by_content(path: Path, open_bytes: Open, side: Side, fit: Fit) -> Source:
    with open_bytes() as file:
        head, is_packed = file.read(1 << 16), isinstance(file.raw, io.BytesIO)
    if head.startswith(b"SQLite format 3\0"):
        if is_packed:
            raise Malformed("a database cannot be read while it is packed; unpack it first")
        return _sqlite(path, side, fit)
    if head.startswith((ZIP, b"\xd0\xcf\x11\xe0")):
        return _workbook(path, open_bytes, side, fit)
    refuse_packed(head)
    text = _opening(head, side.encoding)
    if not text.strip():
        raise BadInput(path, "the file is empty; an export with no rows still has a header")
    if re.match(rf'(?:\s|{ASIDE.pattern})*+(\{{\s*["}}]|\[\s*[{{\[\]])', text):
        return _json(path, open_bytes, fit)
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        raise BadInput(path, f"not JSON records: it starts with {text.strip()[:20]!r}", "line 1")
    if re.match(rf"(?s)\s*<(?:\?xml|\w*:?Workbook).*{xml_workbook.NAMESPACE}", text[:2000]):
        return _xml_workbook(path, open_bytes, side, fit)
    if _MARKUP.match(text):
        return _web_page(path, open_bytes, side)
    if sum(char < "\t" for char in text[:1000]) > 3:
        raise BadInput(path, "not CSV, TSV, Excel, JSON, JSON Lines or SQLite")
    return _delimited(path, open_bytes, side, head, fit)


def _opening(head: bytes, encoding: str | None) -> str:
    return (head.decode(encoding, "replace") if encoding else glimpse(head)).lstrip("\ufeff")


def _encoding(open_bytes: Open) -> tuple[str | None, str | None]:
    """The code page to name to the reader of text, if it needs one, and what a note should say was assumed."""
    try:
        with open_bytes() as raw, open_text(raw, encoding_of(raw.peek(4))) as file:
            while file.read(1 << 20):
                pass
    except UnicodeDecodeError as error:
        if error.encoding != "utf-8":
            return None, None  # damaged UTF-16, which reading the rows reports
        try:
            decode(error.object, "utf-8")
        except Malformed:
            return (page := _code_page(error.object)), page
        return None, "cp1252"
    return None, None


def _code_page(data: bytes) -> str:
    """Whole words of another script are enough to detect by."""
    try:
        from charset_normalizer import from_bytes
    except ImportError:
        raise UsageError(f"telling this file's encoding needs charset-normalizer; {INSTALL}") from None
    best = from_bytes(data[: data.rfind(b"\n") + 1] or data, cp_isolation=["cp1252", *_OTHER_PAGES]).best()
    return best.encoding if best else "cp1252"


def _delimited(path: Path, open_bytes: Open, side: Side, head: bytes, fit: Fit) -> Source:
    encoding, assumed = (side.encoding, None) if side.encoding else _encoding(open_bytes)
    csv.field_size_limit(1 << 26)

    def opening(page: str | None) -> list[str]:
        return re.split(r"\r\n|\r|\n", _opening(head, page))[:OPENING]

    def suits(reading: tuple[str | None, str]) -> tuple[int, int]:
        page, mark = reading
        return fit([next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in opening(page)])

    page, delimiter = max(product([encoding or assumed], side.delimiter or ",;\t|"), key=suits)
    if assumed:
        # Code pages are too alike to detect for sure, but only one spells the columns as the user does.
        rival = max(product((*_LATIN_PAGES, *_OTHER_PAGES), side.delimiter or ",;\t|"), key=suits)
        if suits(rival)[0] > suits((page, delimiter))[0]:
            page, delimiter = rival
            encoding = assumed = page
    lines = opening(page)
    is_padded = any(re.search(r'" +$', line) for line in lines)
    is_wrapped = any(_WRAPPING.search(cell) for line in lines for cell in line.split(delimiter))

    def rows() -> Rows:
        with open_text(open_bytes(), encoding) as file:
            # Strict, because an unclosed quote would otherwise swallow the rows after it.
            text = (line.rstrip(" \r\n") + "\n" for line in file) if is_padded else file
            reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                yield from ([_WRAPPING.sub("", cell) for cell in row] for row in reader) if is_wrapped else reader
            except csv.Error as error:
                cause = f"a quote here or earlier is not closed, or not doubled ({error})"
                raise BadInput(path, cause, f"line {reader.line_num}") from None
            except (UnicodeError, Malformed):
                cause = f"not {encoding or 'UTF-8'} text; name the encoding with --{side.name}-encoding"
                raise BadInput(path, cause, f"after line {reader.line_num}") from None

    return Source(rows, note=assumed and f"is not UTF-8, and is read as {assumed} (see --{side.name}-encoding)")


def _markup_encoding(open_bytes: Open) -> str | None:
    """What the file declares, unless it is UTF-8: an editor that saves it again leaves the declaration as it was."""
    detected, assumed = _encoding(open_bytes)
    with open_bytes() as file:
        declared = _DECLARED.search(file.read(4096))
    with suppress(LookupError, ValueError):
        # Browsers read Latin-1 as Windows-1252, and so do we when no code page is named.
        if assumed and declared and b"<".decode(name := declared[1].decode()) == "<":
            return detected if codecs.lookup(name).name in ("utf-8", "ascii", "iso8859-1") else name
    return detected


def _web_page(path: Path, open_bytes: Open, side: Side) -> Source:
    encoding = side.encoding or _markup_encoding(open_bytes)

    def rows() -> Rows:
        with open_text(open_bytes(), encoding) as file:
            try:
                yield from table_rows(file)
            except (UnicodeError, Malformed):
                cause = f"not {encoding or 'UTF-8'} text; name the encoding with --{side.name}-encoding"
                raise BadInput(path, cause) from None

    if next(rows(), None) is None:
        raise BadInput(path, "XML, or a web page with no table; export it as CSV or .xlsx")
    return Source(rows)


def _only_best(path: Path, openings: dict[str, list[list[str]]], fit: Fit, what: str, option: str) -> str:
    hits = {name: fit(rows)[0] for name, rows in openings.items() if rows}
    best = [name for name, count in hits.items() if count == max(hits.values())]
    if len(best) != 1:
        raise BadInput(path, f"say which {what} to read with {option}. Found: {', '.join(best) or 'none with data'}")
    return best[0]


def _named_sheets(path: Path, names: Iterable[str], side: Side) -> list[str]:
    named = [name for name in names if name.lower() == (side.sheet or name).lower()]
    if side.sheet and not named:
        raise BadInput(path, f"no sheet {side.sheet!r}. {near_misses(side.sheet, names)}")
    return named


def _best_sheet(path: Path, sheets: dict[str, Rows], side: Side, fit: Fit) -> tuple[str, str | None]:
    """With a note, if there was a choice."""
    openings = {name: list(islice(rows, OPENING)) for name, rows in sheets.items()}
    chosen = _only_best(path, openings, fit, "sheet", f"--{side.name}-sheet")
    return chosen, f"has {len(sheets)} sheets; {chosen!r} is read" if len(sheets) > 1 else None


def _xml_workbook(path: Path, open_bytes: Open, side: Side, fit: Fit) -> Source:
    with open_bytes() as file:
        if file.seek(0, os.SEEK_END) > LARGEST_DOCUMENT:
            raise BadInput(path, f"is larger than the limit of {LARGEST_DOCUMENT // MIB} MiB; export it as CSV")
        file.seek(0)
        sheets = xml_workbook.sheets_in(decode(file.read(), side.encoding or _markup_encoding(open_bytes)))
    named = {name: xml_workbook.rows_of(sheets[name]) for name in _named_sheets(path, sheets, side)}
    chosen, note = _best_sheet(path, named, side, fit)
    return Source(lambda: xml_workbook.rows_of(sheets[chosen]), typed=True, note=note)


def _workbook(path: Path, open_bytes: Open, side: Side, fit: Fit) -> Source:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise UsageError(f"reading Excel needs python-calamine; {INSTALL}") from None
    try:
        with open_bytes() as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {name: book.get_sheet_by_name(name) for name in _named_sheets(path, book.sheet_names, side)}
    except CalamineError as error:
        raise BadInput(path, f"not a workbook that can be read: {error}") from None

    def rows(name: str) -> Rows:
        return (list(map(as_text, row)) for row in sheets[name].iter_rows()) if sheets[name].height else iter(())

    chosen, note = _best_sheet(path, {name: rows(name) for name in sheets}, side, fit)
    # calamine leaves out the empty columns on the left.
    left = (sheets[chosen].start or (0, 0))[1]
    with open_bytes() as file:
        formats = {column - left: cells for column, cells in telling_formats(file, chosen).items()}
    unpadded: dict[str, str] = {}
    shown = partial(_as_shown, formats=formats, unpadded=unpadded)

    def hidden() -> list[int]:
        with open_bytes() as file:
            return hidden_rows(file, chosen)

    return Source(lambda: shown(rows(chosen)), typed=True, note=note, formats=formats, unpadded=unpadded, hidden=hidden)


def _as_shown(rows: Rows, formats: Formats, unpadded: dict[str, str]) -> Rows:
    padding = {
        at: cells for at, cells in formats.items() if any(padded("1", code) != "1" for code in {*cells.values()})
    }
    for number, row in enumerate(rows, 1):
        for column, cells in padding.items():
            if number in cells and 0 <= column < len(row):
                shown = padded(row[column], cells[number])
                unpadded[shown], row[column] = row[column], shown
        yield row


def _sqlite(path: Path, side: Side, fit: Fit) -> Source:
    def rows(query: str) -> Rows:
        try:
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
                database.text_factory = lambda data: decode(data, "utf-8")
                cursor = database.execute(query)
                yield [column[0] for column in cursor.description or ()]
                yield from (list(map(as_text, row)) for row in cursor)
        except (sqlite3.Error, Malformed) as error:
            raise BadInput(path, f"SQLite says: {error}") from None

    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
    whole = {name: 'SELECT * FROM "{}"'.format(name.replace('"', '""')) for (name,) in islice(rows(listing), 1, None)}
    given = side.query
    if given is None:
        headers = {name: [next(rows(query))] for name, query in whole.items()}
        given = _only_best(path, headers, fit, "table", f"--{side.name}-query")
    elif given not in whole and len(given.split()) == 1:
        raise BadInput(path, f"no table {given!r}. {near_misses(given, whole)}")
    return Source(lambda: rows(whole.get(given, given)), typed=True, keyed=True)


def _json(path: Path, open_bytes: Open, fit: Fit) -> Source:
    records, note = json_records(path, open_bytes, lambda names: fit([names])[0])
    names = list(dict.fromkeys(name for record in records() for name in record))

    def rows() -> Rows:
        yield names
        yield from ([record.get(name, "") for name in names] for record in records())

    return Source(rows, typed=True, keyed=True, note=note)
