"""From discrepancies to files: one for each symptom and cause, and a draft for what no schedule reproduces."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indoubt.core.schedule import spell
from indoubt.redact import is_pseudonym
from indoubt.report.advice import usual_fix
from indoubt.report.data import timeline_data
from indoubt.report.masking import Mask
from indoubt.report.summary import coverage, left_out, spell_left_out
from indoubt.report.terminal import Repeat, failures_text
from indoubt.tools.regression import folder
from indoubt.tools.regression.discrepancies import Discrepancy
from indoubt.tools.regression.hunting import MOST_FRUITLESS, Hunt, Hunter
from indoubt.tools.regression.saving import headline
from indoubt.tools.regression.scenario import Scenario, cause_of
from indoubt.tools.regression.spelling import respelled
from indoubt.tools.regression.symptoms import needs

_MOST_KEYS = 20
# The command and its pytest process meet in a folder that this variable names.
EXCHANGE, REQUEST, ANSWER = "INDOUBT_ADD_EXCHANGE", "request.pickle", "answer.json"


@dataclass(frozen=True, slots=True)
class Request:
    rows: list[Discrepancy]
    origin: str  # the name of the file that they came from
    folder: Path | None = None
    xfail: str | None = None


@dataclass(frozen=True, slots=True)
class Subject:
    """A test, or one parameter set of it."""

    test: str
    hunter: Hunter
    chosen: frozenset[str]
    seed: int


@dataclass(slots=True)
class _Group:
    subject: Subject
    hunt: Hunt  # of its first row, which stands for the rest
    rows: list[Discrepancy]
    searched_in_full: int = 0


def add(
    request: Request, subjects: Sequence[Subject], where: Path, starting: Callable[[int, Discrepancy], None]
) -> list[dict[str, Any]]:
    groups: dict[object, _Group] = {}
    for number, row in enumerate(request.rows, 1):
        starting(number, row)
        subject, hunt = _first_to_show(row, subjects)
        group = groups.setdefault(_identity(subject, hunt), _Group(subject, hunt, []))
        group.rows.append(row)
        group.searched_in_full += hunt.in_full
    results = [_Filing(request, group, where).result() for group in groups.values()]
    _retire_drafts(list(groups.values()), results, subjects, where)
    return results


def _first_to_show(row: Discrepancy, subjects: Sequence[Subject]) -> tuple[Subject, Hunt]:
    tried = []
    for subject in subjects:
        tried.append((subject, hunt := subject.hunter.hunt(row)))
        if hunt.failure:
            return subject, hunt
    return min(tried, key=lambda each: bool(each[1].findings.error))


def _identity(subject: Subject, hunt: Hunt) -> object:
    if hunt.failure:
        return subject.test, hunt.row.type, hunt.failure.code, cause_of(hunt.failure.schedule)
    return hunt.findings.error or hunt.row.type


def _lasting(case: dict[str, Any]) -> dict[str, Any]:
    """Pseudonyms differ from one command to the next, and spellings from one file to the next."""
    (case,), _ = respelled([case])
    return {name: value for name, value in case.items() if not is_pseudonym(str(value))}


@dataclass(frozen=True)
class _Filing:
    request: Request
    group: _Group
    where: Path

    def result(self) -> dict[str, Any]:
        hunt, subject = self.group.hunt, self.group.subject
        common = {
            "type": hunt.row.type,
            "keys": [row.key for row in self.group.rows],
            "test": subject.test,
            "searched": coverage(hunt.findings, subject.seed),
            "notes": list(hunt.findings.notes),
        }
        if error := hunt.findings.error:
            text = Mask(hunt.findings.error_verdict)(f"{self.request.origin}: {hunt.row.place}: {error}")
            return {"outcome": "error", **common, "file": None, "written": False, "report": text}
        return common | (self._reproduced() if hunt.failure else self._draft())

    def _source(self) -> dict[str, Any]:
        rows = self.group.rows
        keys = [row.key for row in rows[:_MOST_KEYS]]
        return {"from": self.request.origin, "type": rows[0].type, "rows": len(rows), "keys": keys}

    def _file(self, scenario: Scenario, covers: Callable[[Scenario], bool]) -> dict[str, Any]:
        kind = self.group.hunt.row.type
        olds = folder.alike(self.where, scenario)
        known = next((path for path, old in olds if old.source.get("type", kind) == kind and covers(old)), None)
        return {"file": os.path.relpath(known or folder.write_new(self.where, scenario)), "written": known is None}

    def _reproduced(self) -> dict[str, Any]:
        subject, hunt, failure = self.group.subject, self.group.hunt, self.group.hunt.failure
        assert failure is not None
        source = self._source() | {"showed": headline(failure)}
        scenario = Scenario(
            subject.test, failure.code, failure.schedule, hunt.row.case, subject.seed, self.request.xfail, None, source
        )
        # A file that is green with its own case does not cover this one.
        filed = self._file(scenario, subject.hunter.is_red)
        violation = failure.verdict.first(failure.code)
        return {
            "outcome": "reproduced",
            **filed,
            "symptom": failure.code,
            "schedule": spell(failure.schedule),
            "fix": usual_fix(violation, failure.verdict.history),
            "timeline": timeline_data(failure.verdict),
            "report": failures_text([failure], Repeat(filed["file"]), [coverage(hunt.findings, subject.seed)]),
        }

    def _draft(self) -> dict[str, Any]:
        subject, hunt = self.group.subject, self.group.hunt
        row, searched = hunt.row, coverage(hunt.findings, subject.seed)
        why = f"no schedule gave this symptom in {searched}"
        scenario = Scenario(subject.test, row.type, None, row.case, subject.seed, None, why, self._source())
        filed = self._file(scenario, lambda old: _lasting(old.case) == _lasting(row.case))
        reasons = left_out(hunt.findings, subject.chosen)
        lines = {"searched": searched, "left out": spell_left_out(reasons), "check": needs(row)}
        others = {code: spell(schedule) for code, schedule in hunt.others.items()}
        lines["instead"] = "; ".join(f"{code} with {text or 'no fault'}" for code, text in others.items())
        if row.redacted:
            lines["redacted"] = f"{', '.join(row.redacted)}; if the bug needs the real value, see `keep` in the rules"
        if brief := len(self.group.rows) - self.group.searched_in_full:
            lines["briefly"] = f"after {MOST_FRUITLESS} searches in vain, {brief} more tried only the causes found"
        report = Mask()("\n".join(f"{label + ':':<10}{text}" for label, text in lines.items() if text))
        return {"outcome": "draft", **filed, "left_out": reasons, "other_failures": others, "report": report}


def _drafted_keys(scenario: Scenario) -> list[str]:
    keys = scenario.source.get("keys")
    return list(map(str, keys)) if scenario.draft and isinstance(keys, list) else []


def _is_untouched(path: Path, draft: Scenario, row: Discrepancy) -> bool:
    as_written = not draft.xfail and draft.schedule is None and path.read_bytes() == folder.text_of(draft).encode()
    return as_written and _lasting(draft.case) == _lasting(row.case)


def _retire_drafts(
    groups: list[_Group], results: list[dict[str, Any]], subjects: Sequence[Subject], where: Path
) -> None:
    """A draft goes once all of its rows have a cause, unless somebody has edited it."""
    solved: dict[str, dict[str, tuple[Discrepancy, dict[str, Any]]]] = defaultdict(dict)
    for group, result in zip(groups, results, strict=True):
        if result["outcome"] == "reproduced":
            solved[result["type"]].update((row.key, (row, result)) for row in group.rows)
    open_types = {result["type"] for result in results if result["outcome"] != "reproduced"}
    for path, old in (each for subject in subjects for each in folder.stored(where, subject.test)):
        keys, rows = _drafted_keys(old), solved[old.symptom]
        if not keys or not rows.keys() >= set(keys):
            continue
        row, result = rows[keys[0]]
        is_whole = old.source.get("rows") == len(keys) or old.symptom not in open_types
        if is_whole and _is_untouched(path, old, row):
            path.unlink()
            result["notes"].append(f"this takes the place of the draft {os.path.relpath(path)}")
        else:
            result["notes"].append(f"the edited draft {os.path.relpath(path)} is kept, and fails until you delete it")
