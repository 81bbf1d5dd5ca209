"""Tells our YAML files from other people's without parsing them, so that a damaged one is still known as ours."""

import re
from pathlib import Path

from indoubt.formats.text import glimpse
from indoubt.tools.regression.scenario import HEADING

_HEAD_BYTES = 1 << 16
_OUR_NAME = re.compile(r".*\.indoubt\b.*\.ya?ml", re.IGNORECASE)  # "x.indoubt copy.yaml" too
_OUR_KEY = re.compile(r"""(?:^ {0,2}|[{,]\s*)["']?(test|symptom|schedule|draft|case)["']?\s*:""", re.I | re.M)
_TEST_ID = re.compile(r"""^ {0,2}["']?test["']?\s*:.*\.py::""", re.I | re.M)
_FAULT = re.compile(r"""^ {0,2}["']?schedule["']?\s*:.*#\d+:\w""", re.I | re.M)


def has_our_name(path: Path) -> bool:
    return _OUR_NAME.fullmatch(path.name) is not None


def is_ours(path: Path) -> bool:
    if has_our_name(path):
        return True
    if path.suffix.lower() not in (".yaml", ".yml") or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return False
    text = glimpse(head).replace("\r", "\n")
    keys = {key.lower() for key in _OUR_KEY.findall(text)}
    names_a_test = _TEST_ID.search(text) and keys & {"symptom", "draft"}
    return bool(HEADING in text or names_a_test or _FAULT.search(text) or keys >= {"test", "symptom", "schedule"})


def our_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.[yY]*[lL]") if path.is_file() and is_ours(path))
