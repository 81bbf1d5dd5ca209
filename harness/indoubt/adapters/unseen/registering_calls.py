"""The names by which a file of the application's registers something with a library, found in its text."""

import functools
import re
from typing import Any

from indoubt.process.memory import owners

_KINDS = "handler|listener|processor|hook|callback|observer|subscriber|receiver|middleware|filter|job|plugin|route|rule"
_BARE = "on|once|do|task|periodic_task|actor|scheduled_job"
_REGISTERS = re.compile(
    rf"[\s.@]((?:register|listen|subscribe)\w*|{_BARE}|(?:add|attach|install)\w*?(?i:{_KINDS})s?)\(".encode()
)
_DECORATES = re.compile(rb"@[\w.]+\.((?:before|after|on|teardown)_\w+|task|actor|connect|signal|errorhandler)\b")
_PASSES_CALLBACK = re.compile(rb"\.(connect|add)\((?:[^\n]*\b(?:lambda|partial)\b|(?:self\.)?(\w+)[,)])")
ONLY_WITH_CALLBACK = frozenset([*_BARE.split("|"), "connect", "add"])  # an engine's `connect` must not be undone
_TAKES_CALLBACK = re.compile(rf"\b(?:f|fn|cb|slot|target)\b|func|callable|{_KINDS}")
# An import's own registrations stay anyway.
_IN_A_FUNCTION = re.compile(rb"^(?:[ \t]*(?:async )?def .*?:(?=\s)|[ \t](?![ \t]*#)|.*?lambda)(.*[(@].*)", re.MULTILINE)


@functools.cache
def names_in(file: str) -> frozenset[str]:
    source = owners.source_in(file)
    calls = b"\n ".join([b"", *_IN_A_FUNCTION.findall(source)])
    names = _REGISTERS.findall(calls) + _DECORATES.findall(calls)
    names += [name for name, given in _PASSES_CALLBACK.findall(calls) if not given or b"def %s(" % given in source]
    return frozenset(map(bytes.decode, names))


def may_register(name: str, function: Any) -> bool:
    """Most libraries have a `connect` or an `add`, and few of those take a callback."""
    code = getattr(function, "__code__", None)
    parameters = code.co_varnames[: code.co_argcount] if code else ()
    return name not in ("connect", "add") or _TAKES_CALLBACK.search(" ".join(parameters)) is not None
