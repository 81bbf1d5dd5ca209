"""The text of the user's modules, for what they did to a database before any world could see it."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from indoubt.process.memory import owners

_OUTLASTS_A_TEST = re.compile(r"scope\s*=\s*(?!.function)|def (setup_?(module|class)|setuptestdata|pytest_)")


def texts() -> list[str]:
    """In lower case."""
    return [_text(each["__file__"]) for each in owners.module_namespaces() if owners.is_application_namespace(each)]


def set_ups() -> Iterator[str]:
    """What runs before any world, as a wider fixture does. Each comes with the parts of its module that it names."""
    return (each for text in texts() if "fixture" in text or "def test" in text for each in _set_ups_in(text))


@cache
def _set_ups_in(text: str) -> list[str]:
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError):
        return []
    members = [member for node in body if isinstance(node, ast.ClassDef) for member in node.body]
    lines = text.split("\n")
    parts = [(node, "\n".join(lines[_first_line(node) - 1 : node.end_lineno])) for node in (*body, *members)]
    named = {name: part for node, part in parts[: len(body)] for name in _names_bound_by(node)}
    return [_with_what_it_names(part, named) for node, part in parts if _is_set_up(node, part)]


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _is_set_up(node: ast.stmt, part: str) -> bool:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return bool(_OUTLASTS_A_TEST.search(part))
    return isinstance(node, ast.Expr | ast.With | ast.For)


def _names_bound_by(node: ast.stmt) -> list[str]:
    targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
    return [name for each in targets if (name := getattr(each, "id", None) or getattr(each, "name", None))]


def _with_what_it_names(first: str, named: dict[str, str]) -> str:
    parts = [first]
    for part in parts:
        parts += {named[word] for word in re.findall(r"\w+", part) if word in named}.difference(parts)
    return "\n".join(parts)


@cache
def _text(file: str) -> str:
    return owners.source_in(file).decode(errors="replace").lower()
