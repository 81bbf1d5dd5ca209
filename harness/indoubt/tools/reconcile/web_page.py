"""The tables of a web page, which is what many an "Export to Excel" saves as `.xls`."""

import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser

_WIDEST_SPAN = 1000  # as browsers limit it


def table_rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """As a spreadsheet opens them: one table below another, and a merged cell's text in its first place alone."""
    parser = _Tables()
    for line in lines:
        parser.feed(line)
        yield from parser.rows
        parser.rows.clear()
    parser.close()
    parser.end_row()
    yield from parser.rows


def _span(attributes: list[tuple[str, str | None]], name: str) -> int:
    text = dict(attributes).get(name) or ""
    return max(int(text[:6]), 1) if text.isdecimal() else 1


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or bool(re.search(r"(?i)display\s*:\s*none", attributes.get("style") or ""))


class _Tables(HTMLParser):
    """End tags are optional in a table, so a row or a cell also ends where the next begins."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []
        self._cells: list[list[str]] = []
        self._text: list[str] | None = None
        self._number = 0
        self._hidden: list[str] = []  # the open tags from a hidden one on, such as a key to sort by
        self._covered_until: dict[int, int] = {}  # by column, the first row that a cell from above leaves free

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("tr", "td", "th"):
            self._hidden.clear()
        elif tag in ("span", "div") and (self._hidden or _is_hidden(dict(attrs))):
            self._hidden.append(tag)
        if tag == "tr":
            self.end_row()
        elif tag in ("td", "th"):
            self._start_cell(min(_span(attrs, "colspan"), _WIDEST_SPAN), _span(attrs, "rowspan"))
        elif tag in ("br", "p", "div"):
            self.handle_data(" ")

    def _start_cell(self, width: int, height: int) -> None:
        while self._covered_until.get(len(self._cells), 0) > self._number:
            self._cells.append([])
        first, self._text = len(self._cells), []
        self._cells += [self._text, *([] for _ in range(width - 1))]
        self._covered_until.update(dict.fromkeys(range(first, first + width), self._number + height))

    def handle_endtag(self, tag: str) -> None:
        if self._hidden[-1:] == [tag]:
            self._hidden.pop()
        if tag in ("td", "th"):
            self._text = None
        elif tag in ("tr", "table"):
            self.end_row()
        if tag == "table":
            self._covered_until.clear()

    def handle_data(self, data: str) -> None:
        if self._text is not None and self.cdata_elem is None and not self._hidden:
            self._text.append(data)

    def end_row(self) -> None:
        if self._cells:
            self.rows.append([" ".join("".join(cell).split()) for cell in self._cells])
            self._number += 1
        self._cells, self._text = [], None
