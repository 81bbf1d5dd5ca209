"""The folder of regression files. A file that is there is never overwritten."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from indoubt.core.errors import BadInput
from indoubt.core.schedule import spell
from indoubt.tools.regression.reading import read_scenario
from indoubt.tools.regression.recognition import our_files
from indoubt.tools.regression.scenario import HEADING, SUFFIX, VERSION, Scenario, cause_of

_LONGEST_PART = 48


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Escaped, an invisible character survives both an editor and the reader's tidying of white space.
        is_plain = text.isprintable() and text.lower() not in ("true", "false", "null")
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def text_of(scenario: Scenario) -> str:
    entries = {
        "version": VERSION,
        "test": scenario.test,
        "symptom": scenario.symptom,
        "schedule": None if scenario.schedule is None else spell(scenario.schedule) or "none",
        "draft": scenario.draft,
        "xfail": scenario.xfail,
        "seed": scenario.seed,
        "case": scenario.case,
        "source": scenario.source,
    }
    advice = (
        "It is a draft, and fails until `draft` gives way to a `schedule` and that failure's `symptom`."
        if scenario.draft
        else "For a known open bug, add `xfail: TICKET`."
    )
    filled = {name: value for name, value in entries.items() if value}
    body = yaml.dump(filled, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116)
    return f"{HEADING}, which pytest collects.\n# {advice}\n{body}"


def stored(folder: Path, test: str) -> Iterator[tuple[Path, Scenario]]:
    """One test's files. A damaged one is for collection to report."""
    for path in our_files(folder):
        try:
            scenario = read_scenario(path)
        except BadInput:
            continue
        if scenario.test == test:
            yield path, scenario


def alike(folder: Path, new: Scenario) -> Iterator[tuple[Path, Scenario]]:
    """The files with the same test, symptom and cause."""
    for path, old in stored(folder, new.test):
        same_cause = cause_of(old.schedule or ()) == cause_of(new.schedule or ())
        if same_cause and old.symptom == new.symptom and bool(old.draft) == bool(new.draft):
            yield path, old


def write_new(folder: Path, scenario: Scenario) -> Path:
    causes = "-".join(fault.name for fault in scenario.schedule or ())
    parts = (scenario.test.partition("::")[2], scenario.symptom, "draft" if scenario.draft else causes or "no_fault")
    stem = "-".join(re.sub(r"[^A-Za-z0-9_]+", "-", part)[:_LONGEST_PART].strip("-") for part in parts)
    data = text_of(scenario).encode()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        paths = (folder / f"{stem}{f'-{number}' * (number > 1)}{SUFFIX}" for number in count(1))
        return next(path for path in paths if _claim(path, data))
    except OSError as error:
        raise BadInput(folder, f"cannot be written to: {error.strerror}") from None


def _claim(path: Path, data: bytes) -> bool:
    """Another worker may be saving the same failure at this moment."""
    try:
        with path.open("xb") as file:
            file.write(data)
    except FileExistsError:
        return path.is_file() and path.read_bytes() == data
    return True
