"""The `[tool.indoubt.redact]` table."""

import os
import re
from dataclasses import dataclass, field
from fnmatch import translate
from pathlib import Path
from typing import Any, Self

from indoubt.core.config import project_table
from indoubt.core.errors import BadInput, near_misses
from indoubt.redact.field_names import snake

_TYPES = {
    "strict": bool,
    "fields": list,
    "patterns": list,
    "keep": list,
    "keep_values": list,
    "keep_binary": bool,
    "key_env": str,
}
_WORDS = {bool: "true or false", list: "a list of strings, none empty", str: "a string"}
_KEY_ENV = "INDOUBT_REDACT_KEY"


@dataclass(frozen=True)
class Rules:
    strict: bool = True
    fields: re.Pattern[str] | None = None
    patterns: tuple[re.Pattern[str], ...] = ()
    keep: re.Pattern[str] | None = None
    keep_values: frozenset[str] = frozenset()
    keep_binary: bool = False
    # Without a lasting key nobody can test a guess against a pseudonym, so that is the default.
    key: bytes = field(default_factory=lambda: os.urandom(32), repr=False)
    has_lasting_key: bool = False

    @classmethod
    def of_project(cls) -> Self:
        source, project = project_table()
        table = project.get("redact", {})
        _validate(source, table)
        variable = table.get("key_env", _KEY_ENV)
        return cls(
            strict=table.get("strict", True),
            fields=_paths(table.get("fields", [])),
            patterns=tuple(_pattern(source, text) for text in table.get("patterns", [])),
            keep=_paths(table.get("keep", [])),
            keep_values=frozenset(value.casefold() for value in table.get("keep_values", [])),
            keep_binary=table.get("keep_binary", False),
            key=os.fsencode(os.environ.get(variable, "")) or os.urandom(32),
            has_lasting_key=bool(os.environ.get(variable)),
        )


def _validate(source: Path | None, table: Any) -> None:
    if not isinstance(table, dict):
        raise BadInput(source, "must be a table", "tool.indoubt.redact")
    for name, value in table.items():
        place, kind = f"tool.indoubt.redact.{name}", _TYPES.get(name)
        if kind is None:
            raise BadInput(source, f"unknown key. {near_misses(name, _TYPES)}", place)
        if not isinstance(value, kind) or (
            isinstance(value, list) and not all(isinstance(v, str) and v for v in value)
        ):
            raise BadInput(source, f"must be {_WORDS[kind]}", place)


def _pattern(source: Path | None, text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise BadInput(
            source, f"{text!r} is not a regular expression: {error}", "tool.indoubt.redact.patterns"
        ) from None
    if pattern.match(""):
        raise BadInput(source, f"{text!r} matches empty text", "tool.indoubt.redact.patterns")
    return pattern


def _paths(globs: list[str]) -> re.Pattern[str] | None:
    """Matches a dotted path that ends with one of the globs, or lies under one."""
    spelled = [".".join("*".join(map(snake, part.split("*"))) for part in glob.split(".")) for glob in globs]
    forms = [translate(f"{before}{glob}{after}") for glob in spelled for before in ("", "*.") for after in ("", ".*")]
    return re.compile("|".join(forms)) if forms else None
