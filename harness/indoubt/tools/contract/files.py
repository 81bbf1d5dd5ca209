"""Writes contracts."""

import os
from pathlib import Path
from typing import Any

import yaml

from indoubt.core.errors import BadInput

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
