"""Reads contracts and vendors' specs, and writes contracts."""

import json
import os
from pathlib import Path
from typing import Any

import yaml

from indoubt.core.errors import BadInput
from indoubt.formats import limits, safe_yaml
from indoubt.formats.compression import GZIP, gunzip
from indoubt.formats.text import decode, read_text

_LARGEST_SPEC = 256 * limits.MIB
_TAG = "tag:yaml.org,2002:"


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
    return parse(read_text(path), path, by_hand=True)


def read_maybe_gzipped(path: Path) -> str:
    try:
        data = path.read_bytes()
        return decode(gunzip(data, _LARGEST_SPEC) if data.startswith(GZIP) else data)
    except OSError as error:
        raise BadInput(path, error.strerror or "cannot be read") from None
    except limits.Malformed as error:
        raise BadInput(path, error.cause) from None


def parse(text: str, path: Path, by_hand: bool = False) -> Any:
    try:
        if not text.lstrip().startswith("{"):
            data = safe_yaml.parse(text, path, "a contract", by_hand=by_hand)
            return dict(data) if isinstance(data, dict) else data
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
