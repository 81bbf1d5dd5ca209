"""Reads contracts and vendors' specs, and writes contracts."""

import json
import os
import re
from pathlib import Path
from typing import Any

import yaml

from indoubt.core.errors import BadInput
from indoubt.core.text import encoding_of, read_text
from indoubt.recording import limits, safe_yaml
from indoubt.recording.bodies import gunzip

_LARGEST_SPEC = 256 * limits.MIB
_TAG = "tag:yaml.org,2002:"
_BASE: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Loader(_BASE):  # type: ignore[misc]
    """YAML as OpenAPI means it: `no`, `12:30` and `2026-01-01` are text, and so is every key."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[str, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key.value, str) or key.value in seen:
                problem = f"{key.value!r} is given twice" if isinstance(key.value, str) else "a key must be text"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}


for _name, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]{0,40})",
    "float": r"-?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> Any:
        return self.represent_scalar(_TAG + "str", data, style="|" if "\n" in data else None)

    def represent_list(self, data: Any) -> Any:
        flat = not any(isinstance(item, dict | list) for item in data)
        return self.represent_sequence(_TAG + "seq", data, flow_style=flat)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def to_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def read_contract(path: Path) -> Any:
    text = read_text(path)
    data = parse(text, path)  # bounds depth and aliases, and refuses tags that run code
    if text.lstrip().startswith("{"):
        return data
    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else None
        raise BadInput(path, f"not valid YAML: {error.problem}", line) from None
    except ValueError as error:
        raise BadInput(path, f"not valid YAML: {error}") from None


def read_maybe_gzipped(path: Path) -> str:
    try:
        data = path.read_bytes()
        data = gunzip(data, _LARGEST_SPEC) if data.startswith(b"\x1f\x8b") else data
    except OSError as error:
        raise BadInput(path, error.strerror or "cannot be read") from None
    except limits.Malformed as error:
        raise BadInput(path, error.cause) from None
    return data.decode(encoding_of(data) or "utf-8", errors="replace")


def parse(text: str, path: Path) -> Any:
    try:
        if not text.lstrip().startswith("{"):
            return safe_yaml.parse(text)
        data = json.loads(text)
        limits.check_nesting(data)
    except json.JSONDecodeError as error:
        raise BadInput(path, f"not valid JSON: {error.msg}", f"line {error.lineno}, column {error.colno}") from None
    except (RecursionError, ValueError):
        raise BadInput(path, "is nested too deeply, or holds a number that is too long") from None
    except limits.Malformed as error:
        raise BadInput(path, error.cause, error.place) from None
    return data


def write(path: Path, text: str) -> None:
    """The file appears whole or not at all."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise BadInput(path, "cannot be written: it is not a regular file")
    draft = target.with_name(f".indoubt-{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(path, f"cannot be written: {error.strerror}") from None
