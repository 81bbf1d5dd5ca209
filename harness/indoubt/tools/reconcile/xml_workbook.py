"""Excel's XML of 2003, which accounting systems still save as `.xls`. calamine does not read it."""

from collections.abc import Iterator
from xml.etree import ElementTree

from indoubt.formats.limits import Malformed

NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"
_SS = f"{{{NAMESPACE}}}"
_LAST_ROW, _LAST_COLUMN = 1 << 20, 1 << 14  # as Excel limits them


def sheets_in(text: str) -> dict[str, ElementTree.Element]:
    try:
        book = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise Malformed(f"not a workbook that can be read: {error}") from None
    return {sheet.get(f"{_SS}Name", ""): sheet for sheet in book.iter(f"{_SS}Worksheet")}


def rows_of(sheet: ElementTree.Element) -> Iterator[list[str]]:
    """Empty rows and cells are left out of the file, and the next one says where it stands."""
    given = width = 0
    for row in sheet.iter(f"{_SS}Row"):
        while given < min(_count(row, "Index"), _LAST_ROW) - 1:
            given += 1
            yield []
        cells: list[str] = []
        for cell in row.iterfind(f"{_SS}Cell"):
            _pad(cells, _count(cell, "Index") - 1)
            cells.append("".join(text for data in cell.iterfind(f"{_SS}Data") for text in data.itertext()))
            _pad(cells, len(cells) + _count(cell, "MergeAcross"))
        _pad(cells, width := max(width, len(cells)))
        given += 1
        yield cells


def _count(element: ElementTree.Element, name: str) -> int:
    text = element.get(f"{_SS}{name}", "")
    return int(text[:8]) if text.isdecimal() else 0


def _pad(cells: list[str], width: int) -> None:
    cells += [""] * (min(width, _LAST_COLUMN) - len(cells))
