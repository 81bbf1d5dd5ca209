"""Whether a violation would show in a reconciliation as a given discrepancy."""

from indoubt.checks.mirrors import FAILED
from indoubt.core.effect import Effect
from indoubt.core.history import History
from indoubt.core.verdict import Verdict, Violation
from indoubt.tools.regression.discrepancies import Discrepancy

# What a test must declare for the search to see each type.
_NEEDS = {
    "duplicate": "every explored test checks for a duplicate at the vendor; one in your own records needs an assert",
    "missing-theirs": "the test must declare the effect with world.expect, or your records with world.mirror",
    "missing-ours": "the test must declare your records with world.mirror",
    "differs": "the test must declare that field of your records with world.mirror",
    "stuck": "the test must declare your records with world.mirror, and the pending statuses as `unsure`",
}
# The three things that a mirror can find, told apart by its words.
_NO_RECORD = "there is no record of it"
_NO_OBJECT = "is of an object that the vendor never had"
_NOT_FINAL = ("is still", "is stale")


def needs(row: Discrepancy) -> str:
    if _failed_here_alone(row):
        key = row.vendor_key or "FIELD"
        return (
            f'a failed record has no vendor\'s id, so declare your records with world.mirror(TYPE, load, key="{key}")'
        )
    return _NEEDS[row.type]


def _failed_here_alone(row: Discrepancy) -> bool:
    return any(ours in FAILED and theirs not in FAILED for ours, theirs in row.words)


def likeness(row: Discrepancy, violation: Violation, verdict: Verdict, baseline: History | None) -> int:
    """0 for another symptom, and more the closer it is. An assert of the user's counts least: it names no symptom."""
    if violation.code == "assertion":
        return int(verdict.codes == ["assertion"] and _may_be_asserted(row, verdict.history, baseline))
    if not _shows(row, violation):
        return 0
    moves_money = any(each.job and "amount" in each for each in (*verdict.history.effects, *_effects(baseline)))
    if row.priced and moves_money and violation.code == "duplicate-effect" and not violation.stake:
        return 0  # a second e-mail is not the second refund
    message = violation.message.lower()
    return 2 + bool(violation.stake) + sum(repr(word) in message for pair in row.words for word in pair)


def _finding(violation: Violation) -> str:
    """Its code, or which of a mirror's findings it is."""
    if violation.code != "diverged":
        return violation.code
    if _NO_RECORD in violation.message:
        return "no-record"
    return "no-object" if _NO_OBJECT in violation.message else "wrong-field"


def _shows(row: Discrepancy, violation: Violation) -> bool:
    finding, message = _finding(violation), violation.message
    if row.type == "duplicate":
        return finding == ("no-object" if row.ours_only else "duplicate-effect")
    if row.type == "missing-theirs":
        return finding in ("lost-effect", "no-object")
    if row.type == "missing-ours":
        failed_here = finding == "wrong-field" and any(f"ours is {status!r}" in message for status in FAILED)
        return failed_here or finding in ("no-record", "unexpected-effect", "uncompensated", "unapproved-effect")
    if row.type == "stuck":
        return finding == "wrong-field" and any(words in message for words in _NOT_FINAL)
    return _shows_a_difference(row, finding, message)


def _shows_a_difference(row: Discrepancy, finding: str, message: str) -> bool:
    if row.amounts_differ and not row.words:
        about_status = "status" in message.partition(": ")[2].partition(":")[0]
        return (finding == "wrong-field" and not about_status) or (
            finding == "unexpected-effect" and "amount" in message
        )
    # A mirror by the vendor's id cannot hold a failed record, which has none.
    return finding in ("wrong-field", "lost-update") or (finding == "no-record" and _failed_here_alone(row))


def _may_be_asserted(row: Discrepancy, history: History, baseline: History | None) -> bool:
    """The vendor's side of the run must fit the row."""
    if row.type == "duplicate" and not row.ours_only:
        return False
    made, usual = (sum(bool(each.job) and each.stands for each in _effects(run)) for run in (history, baseline))
    if row.type == "missing-theirs":
        return made < usual or made == 0
    return any(each.job for each in history.effects) and (made >= usual or row.type != "missing-ours")


def _effects(history: History | None) -> list[Effect]:
    return history.effects if history else []
