"""Reads a regression file as people leave it after editing. Nothing in it is ever run or constructed."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from indoubt.core.errors import BadInput, UsageError, near_misses
from indoubt.core.schedule import Schedule
from indoubt.core.text import read_text
from indoubt.faults.catalog import read_schedule
from indoubt.tools.regression.scenario import AMOUNTS, TYPES, VERSION, Scenario, fold

CODES = (
    *("duplicate-effect", "lost-effect", "unexpected-effect", "incomplete-escalation", "diverged", "never-finished"),
    *("over-budget", "missing-prerequisite", "uncompensated", "unapproved-effect", "audit-chain", "audit-gap"),
    *("audit-false", "cross-tenant", "not-permitted", "over-limit", "leaked", "lost-update", "forged-webhook"),
    *("assertion", "contract"),
)
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")}
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_QUOTES = "“”‘’"
_MOST_DEPTH = 20


def read_scenario(path: Path) -> Scenario:
    entries = _entries(path)
    values: dict[str, Any] = {}
    # The version comes first: a later one may have keys that this release does not know.
    for name in sorted(entries, key=lambda name: name != "version"):
        line, value = entries[name]
        if name not in _READERS:
            raise BadInput(path, f"unknown key {name!r}. {near_misses(name, _READERS)}", line)
        try:
            values[name] = _READERS[name](value)
        except (ValueError, UsageError) as error:
            raise BadInput(path, f"{name}: {error}", line) from None
    for name in ("version", "test", "symptom", *(() if values.get("draft") else ("schedule",))):
        if values.get(name) is None:
            raise BadInput(path, f"`{name}` is missing or empty; {_EXAMPLES[name]}", entries.get(name, (None,))[0])
    if values["symptom"] in TYPES and not values.get("draft"):
        cause = f"symptom: must be the code that the failure shows, such as duplicate-effect, not {values['symptom']}"
        raise BadInput(path, cause, entries["symptom"][0])
    del values["version"]
    values.setdefault("schedule", None)
    return Scenario(**values)


def _entries(path: Path) -> dict[str, tuple[str, Any]]:
    """The top-level values, each with its place."""
    root = _document(path)
    if not isinstance(root, yaml.MappingNode):
        raise BadInput(path, "empty" if root is None else "must hold keys such as `test` and `schedule`", "line 1")
    seen: set[int] = set()
    members = _members(path, root, lambda name: name.strip().lower())
    return {name: (_line(key), _value(path, value, seen)) for name, (key, value) in members.items()}


def _document(path: Path) -> yaml.Node | None:
    text = re.sub(r"(?m)^[ \t\xa0]+", lambda gap: gap[0].expandtabs(2).replace("\xa0", " "), read_text(path))
    text = re.sub(r"(?m)^( *[\w-]+:)[\t\xa0]+|[\t\xa0]+$", lambda found: f"{found[1] or ''} ", text.rstrip("\x1a"))
    try:
        documents = [node for node in yaml.compose_all(text, yaml.BaseLoader) if node.value != ""]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise BadInput(path, f"not valid YAML: {error.problem}", f"line {mark.line + 1}" if mark else None) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BadInput(path, f"not valid YAML: {error.reason}", f"line {line}") from None
    except RecursionError:
        raise BadInput(path, "nested too deeply") from None
    if len(documents) > 1:
        raise BadInput(path, "a second document starts here; keep one scenario to a file", _line(documents[1]))
    return documents[0] if documents else None


def _line(node: yaml.Node) -> str:
    return f"line {node.start_mark.line + 1}"


def _members(path: Path, node: yaml.Node, spell: Callable[[str], str] = str) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    members: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise BadInput(path, "a key must be plain text", _line(key))
        if spell(key.value) in members:
            raise BadInput(path, f"{key.value!r} is given twice", _line(key))
        members[spell(key.value)] = key, value
    return members


def _value(path: Path, node: yaml.Node, seen: set[int], depth: int = 0) -> Any:
    if node.tag not in _PLAIN_TAGS:
        raise BadInput(path, f"a scenario is plain data, and takes no tag such as {node.tag!r}", _line(node))
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _unquoted(node.value)
    if id(node) in seen or depth > _MOST_DEPTH:
        raise BadInput(path, "nested too deeply, or repeated by an alias; write the value out", _line(node))
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        return [_value(path, each, seen, depth + 1) for each in node.value]
    return {name: _value(path, each, seen, depth + 1) for name, (_, each) in _members(path, node).items()}


def _unquoted(text: str) -> Any:
    """Only what JSON would read as a number is one, so `007`, `no` and `12:30` stay as they were typed."""
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,40})", text):
        return int(text)
    if re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+([eE][-+][0-9]+)?", text):
        return float(text)
    return _WORDS.get(text.lower(), text)


def _version(value: Any) -> int:
    if str(value).strip() not in (f"{VERSION}", f"{VERSION}.0"):
        raise ValueError(f"this release reads version {VERSION}, not {value!r}")
    return VERSION


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("has no value" if value is None else f"must be text, not {value!r}")
    return value.strip().strip(_QUOTES)


def _test(value: Any) -> str:
    file, _, name = _text(value).partition("::")
    if not file.endswith(".py") or not name:
        raise ValueError(f"{value!r} is not a test's id; {_EXAMPLES['test']}")
    return file.replace("\\", "/") + "::" + name


def _symptom(value: Any) -> str:
    code = re.sub(r"[\s_]+", "-", _text(value).lower())
    if code not in (*CODES, *TYPES):
        raise ValueError(f"unknown code {value!r}. {near_misses(code, CODES)}")
    return code


def _schedule(value: Any) -> Schedule | None:
    """An empty value is no schedule. Only the word `none` says that the test fails with no fault."""
    if value is None or value == []:
        return None
    text = ",".join(map(_text, value if isinstance(value, list) else [value]))
    if text.lower() == "none":
        return ()
    parts = re.split(r"[,\s]+", re.sub(r"\s*([:*=#])\s*", r"\1", text))
    return read_schedule([part for part in parts if part]) or None


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"must hold `name: value` lines, indented, not {value!r}")
    return value or {}


def _case(value: Any) -> dict[str, Any]:
    case = _mapping(value)
    for name, each in case.items():
        if fold(name) in AMOUNTS and not isinstance(each, int | None):
            if not _is_quoted_amount(name, each):
                raise ValueError(f"{name} must be whole minor units, as in 1500 for 15.00, not {each!r}")
            case[name] = int(each)
        elif fold(name) == "currency" and isinstance(each, str):
            case[name] = each.lower()
        elif name == "theirs" and isinstance(each, dict):
            case[name] = each | {inner: int(text) for inner, text in each.items() if _is_quoted_amount(inner, text)}
    return case


def _is_quoted_amount(name: str, value: Any) -> bool:
    return fold(name) in AMOUNTS and re.fullmatch(r"-?[0-9]{1,18}", str(value).strip()) is not None


def _seed(value: Any) -> int:
    if not str(value).isdecimal():
        raise ValueError(f"must be a whole number, not {value!r}")
    return int(value)


def _ticket(value: Any) -> str | None:
    if value is False or str(value).lower() in ("no", "off"):
        return None
    if not isinstance(value, str | int) or str(value).strip().lower() in ("", "true", "yes", "on"):
        raise ValueError('needs the ticket, as in `xfail: PAY-123`; quote one that starts with a hash, as in "#123"')
    return str(value).strip()


def _draft(value: Any) -> str | None:
    if value is False:
        return None
    return value.strip() if isinstance(value, str) and value.strip() else "no schedule is known"


_READERS: dict[str, Callable[[Any], Any]] = {
    "version": _version,
    "test": _test,
    "symptom": _symptom,
    "schedule": _schedule,
    "case": _case,
    "seed": _seed,
    "xfail": _ticket,
    "draft": _draft,
    "source": lambda value: {"from": value} if isinstance(value, str) else _mapping(value),
}
_EXAMPLES = {
    "version": f"write `version: {VERSION}`",
    "test": "write it as in `test: tests/test_refund.py::test_refund`",
    "symptom": "write the failure's code, as in `symptom: duplicate-effect`",
    "schedule": "write it as in `schedule: stripe.refunds.create#1:reply_lost*3`",
}
