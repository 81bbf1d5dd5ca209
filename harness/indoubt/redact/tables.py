"""CSV and its kin, where the header says what each cell holds."""

import csv
import io
import re
from collections.abc import Callable, Mapping

from indoubt.redact.field_names import snake

_TITLE = r'"?\w[\w ()#/.-]{0,60}"?'
_HEADER = re.compile(rf"\ufeff?{_TITLE}([,;\t]){_TITLE}(?:\1{_TITLE}){{0,300}}(\r?\n)")


def redact_table(
    text: str, redact_title: Callable[[str], str], redact_cell: Callable[[str, str, Mapping[str, str]], str]
) -> str | None:
    """None unless the text is a table. `redact_cell` is given a value, its column and its row."""
    header = _HEADER.match(text)
    if header is None or f"{header[1]} " in header[0]:  # a sentence has a space after its comma
        return None
    try:
        titles, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=header[1], strict=True)
    except csv.Error:
        return None
    if any(row and len(row) != len(titles) for row in rows):
        return None
    new_titles = list(map(redact_title, titles))
    names = list(map(snake, new_titles))

    def redacted(row: list[str]) -> list[str]:
        siblings = dict(zip(names, row, strict=False))
        return [redact_cell(cell, name, siblings) for name, cell in zip(names, row, strict=False)]

    if (new := [new_titles, *map(redacted, rows)]) == [titles, *rows]:
        return text
    written = io.StringIO()
    csv.writer(written, delimiter=header[1], lineterminator=header[2]).writerows(new)
    return written.getvalue() if text.endswith("\n") else written.getvalue().removesuffix(header[2])
