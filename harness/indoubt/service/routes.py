"""Marks handlers as operations, and finds the one for a request."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from urllib.parse import unquote

from indoubt.core.http import Reply
from indoubt.service.call import Call, Operation
from indoubt.service.takes import Takes

_Function = TypeVar("_Function", bound=Callable[..., Any])


def route(
    method: str,
    path: str,
    name: str,
    *,
    writes: bool | None = None,
    status: int = 200,
    subject: str | None = None,
    effects: Iterable[str] = (),
    rejection: Callable[[Any, Call], Reply] | None = None,
    short_pages: bool = True,
    without: Iterable[str] = (),
    takes: str | None = None,
) -> Callable[[_Function], _Function]:
    """Marks a handler. Stack it to serve several paths.

    `path` has parameters in braces; `{name*}` spans slashes. By default all but GET and HEAD are `writes`.
    `subject` is the type of the object that the path's `{id}` names. `effects` lists the kinds that it can commit.
    `rejection` answers in the handler's place under `rejected`. `without` names faults that it cannot suffer.
    `takes` declares its parameters, as `Takes` describes; any other then fails the test as not modelled.
    """
    Takes.of(takes or "")  # a slip in it shows where it is written
    verb = method.upper()

    def mark(handler: _Function) -> _Function:
        operation = Operation(
            name,
            handler,
            method=verb,
            path=path,
            writes=verb not in ("GET", "HEAD") if writes is None else writes,
            status=status,
            subject=subject,
            effects=tuple(effects),
            rejection=rejection,
            short_pages=short_pages,
            without=tuple(without),
            takes=takes,
        )
        vars(handler).setdefault("_indoubt_operations", []).append(operation)
        return handler

    return mark


def marked_in(values: Iterable[object]) -> list[Operation]:
    return [
        operation for value in values for operation in getattr(value, "__dict__", {}).get("_indoubt_operations", ())
    ]


class RouteTable:
    """A literal path beats a template, a longer template a shorter one, and a later operation an earlier one."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        self.operations = tuple({(op.method, op.path or op.name): op for op in operations}.values())
        routed = [op for op in self.operations if op.path]
        self._literal = {(op.method, op.path): op for op in routed if "{" not in op.path}
        templates = sorted((op for op in routed if "{" in op.path), key=lambda op: -len(re.sub(r"{.*?}", "", op.path)))
        self._templates: dict[str, list[tuple[Operation, str, re.Pattern[str]]]] = {}
        for op in templates:
            self._templates.setdefault(op.method, []).append((op, op.path.partition("{")[0], _compile(op.path)))

    def find(self, method: str, path: str) -> tuple[Operation, dict[str, str]] | None:
        if literal := self._literal.get((method, path)):
            return literal, {}
        for operation, start, pattern in self._templates.get(method, ()):
            if path.startswith(start) and (found := pattern.fullmatch(path)):
                return operation, {name: unquote(value) for name, value in found.groupdict().items()}
        return None

    def nearest(self, method: str, path: str) -> list[str]:
        from difflib import get_close_matches

        known = [f"{op.method} {op.path}" for op in self.operations if op.path]
        return get_close_matches(f"{method} {path}", known, n=3, cutoff=0)


def _compile(path: str) -> re.Pattern[str]:
    def piece(text: str) -> str:
        if not text.startswith("{"):
            return re.escape(text)
        return f"(?P<{text[1:-2]}>.*)" if text.endswith("*}") else f"(?P<{text[1:-1]}>[^/]+?)"

    return re.compile("".join(map(piece, re.split(r"({\w+\*?})", path))))
