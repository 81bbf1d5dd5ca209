"""What an Excel cell's format adds to its number: the zeros of `00000`, and a currency's sign. And hidden rows.

calamine gives values alone, and openpyxl takes many times as long. So the few cells with such a format are looked up
in the sheet's XML.
"""

import posixpath
import re
import zlib
from functools import cache
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from indoubt.tools.reconcile.currencies import named_in

# By column from 0, then by row from 1.
Formats = dict[int, dict[int, str]]
_PIECE = r'"[^"]*"|\\.|[0 ()-]'
_UNREADABLE = (BadZipFile, KeyError, ElementTree.ParseError, zlib.error)


def telling_formats(file: IO[bytes], sheet: str) -> Formats:
    """Empty for the older and other kinds of workbook, whose formats are not read."""
    try:
        with ZipFile(file) as book:
            styles = _telling_styles(book)
            return _cells(book.read(_part(book, sheet)), styles) if styles else {}
    except _UNREADABLE:
        return {}


def hidden_rows(file: IO[bytes], sheet: str) -> list[int]:
    try:
        with ZipFile(file) as book:
            tags = re.findall(rb'<(?:\w+:)?row\b[^>]* hidden="(?:1|true)"[^>]*', book.read(_part(book, sheet)))
    except _UNREADABLE:
        return []
    return [int(number) for number in re.findall(rb' r="(\d+)"', b"".join(tags))]


def padded(text: str, code: str) -> str:
    """42 as `00000`, `"INV-"0000` or `000-0000` shows it."""
    if not (text.isdecimal() and (slots := _slots(code))):
        return text
    digits = text.zfill(len(slots) - 1)
    first = len(digits) - len(slots) + 2  # the first place takes the digits that have none
    return slots[0] + "".join(map(str.__add__, [digits[:first], *digits[first:]], slots[1:]))


@cache
def _slots(code: str) -> list[str]:
    """The text before, between and after the zeros. Empty unless the format is of that kind."""
    if not re.fullmatch(rf"(?:{_PIECE})+", code) or sign_of(code):
        return []
    slots = [""]
    for piece in re.findall(_PIECE, code):
        if piece == "0":
            slots.append("")
        else:
            slots[-1] += piece.strip('"').removeprefix("\\")
    return slots if len(slots) > 2 else []


def sign_of(code: str) -> str | None:
    # [$€-407] is the sign and a locale, and [$-409] a locale alone. Other brackets hold colours and conditions.
    shown = re.sub(r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].", r" \1 ", code)
    return named_in(shown.replace("\\", "").replace('"', " "))


def _telling_styles(book: ZipFile) -> dict[bytes, str]:
    styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    telling = {name: code for name, code in codes.items() if padded("1", code) != "1" or sign_of(code)}
    used = (each.get("numFmtId") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: telling[name] for index, name in enumerate(used) if name in telling}


def _part(book: ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    ids = {each.get("name"): value for each in sheets for name, value in each.items() if name.endswith("}id")}
    relations = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {each.get("Id"): each.get("Target", "") for each in relations}
    return posixpath.join("xl", targets[ids[sheet]]).lstrip("/")


def _cells(xml: bytes, styles: dict[bytes, str]) -> Formats:
    by_letters: dict[bytes, dict[int, str]] = {}
    for letters, row, style in re.findall(rb'c r="([A-Z]+)(\d+)"[^>]*? s="(%b)"' % b"|".join(styles), xml):
        by_letters.setdefault(letters, {})[int(row)] = styles[style]
    return {
        sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters))) - 1: rows
        for letters, rows in by_letters.items()
    }
