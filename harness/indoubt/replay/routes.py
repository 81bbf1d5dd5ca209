"""Names for the calls to a host that has no fake."""

import re
from collections import defaultdict
from collections.abc import Iterable

from indoubt.core.http import Request
from indoubt.formats.templates import Segment, segments
from indoubt.redact import is_pseudonym

# Dated versions, pseudonyms, and characters that a schedule cannot spell.
_LEFT_OUT_OF_NAMES = re.compile(r"\d\d|^\d|REDACTED|anon|[^\w.-]", re.IGNORECASE)
_ANY, _AN_ID = "*", "#"


def operation_name(request: Request) -> str:
    """`POST /v1/orders/7/notes` is `post.v1.orders.notes`."""
    return _name(request.method, _outline(request.path))


def _outline(path: str) -> tuple[str, ...]:
    return tuple(map(_step, segments(path)))


def _step(segment: Segment) -> str:
    word = segment.stem + segment.suffix
    if is_pseudonym(word):
        return _ANY
    if not segment.stem or segment.is_id or _LEFT_OUT_OF_NAMES.search(word):
        return _AN_ID
    return word


def _name(method: str, outline: Iterable[str]) -> str:
    return ".".join([method.lower(), *(word for word in outline if word not in (_ANY, _AN_ID))])


class Routes:
    """Where a recorded route holds a pseudonym, the job may send a word of its own. The call keeps its name."""

    def __init__(self, recorded: Iterable[Request]) -> None:
        self._outlines: dict[tuple[str, str], dict[tuple[str, ...], None]] = defaultdict(dict)
        for request in recorded:
            self._outlines[request.method, request.host][_outline(request.path)] = None

    def name(self, request: Request) -> str:
        ours, recorded = _outline(request.path), self._outlines.get((request.method, request.host), {})
        if ours not in recorded:
            alike = (each for each in recorded if _ANY in each and len(each) == len(ours))
            ours = next((each for each in alike if all(a in (b, _ANY) for a, b in zip(each, ours, strict=True))), ours)
        return _name(request.method, ours)
