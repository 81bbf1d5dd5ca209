"""The options of a replay: `[tool.indoubt.replay]`, then the keywords of `world.replay`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

from indoubt.core.config import project_table
from indoubt.core.errors import BadInput, UsageError, near_misses

_GLOBS = ("ignore", "fields", "reads", "repeats")
_SWITCHES = ("compare", "clock")


@dataclass(frozen=True, slots=True)
class Options:
    ignore: tuple[str, ...] = ()  # kinds of effect, and names of fields, that are not compared
    fields: tuple[str, ...] = ()  # names of fields that are compared although they look like wording or a time
    reads: tuple[str, ...] = ()  # requests to a host with no fake that change nothing, whatever their method
    repeats: tuple[str, ...] = ()  # kinds whose recorded repeats are meant
    compare: bool = True
    clock: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any], project: tuple[object, Any]) -> Self:
        source, table = project
        if not isinstance(table, dict):
            raise BadInput(source, "must be a table", "tool.indoubt.replay")
        values: dict[str, Any] = {}
        for name, value in table.items():
            if problem := _problem(name, value):
                raise BadInput(source, problem, f"tool.indoubt.replay.{name}")
        for name, value in (*table.items(), *given.items()):
            if problem := _problem(name, value):
                raise UsageError(f"world.replay({name}=): {problem}")
            globs = [value] if isinstance(value, str) else value
            values[name] = (*values.get(name, ()), *globs) if name in _GLOBS else value
        return cls(**values)


def project_options() -> tuple[object, Any]:
    source, table = project_table()
    return source, table.get("replay", {})


def any_matches(globs: Iterable[str], name: str) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _problem(name: str, value: Any) -> str | None:
    if name in _SWITCHES:
        return None if isinstance(value, bool) else f"must be true or false, not {value!r}"
    if name not in _GLOBS:
        return f"unknown option. {near_misses(name, (*_GLOBS, *_SWITCHES))}"
    is_list = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
    return None if is_list or isinstance(value, str) else f"must be a list of names or globs, not {value!r}"
