"""Whether a violation would show in a reconciliation as a given discrepancy."""

from indoubt.core.effect import Effect
from indoubt.core.history import History
from indoubt.core.verdict import Verdict, Violation
from indoubt.tools.regression.discrepancies import Discrepancy

# What a test must declare for the search to see each type.
NEEDS = {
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


def _shows(row: Discrepancy, violation: Violation) -> bool:
    code, message = violation.code, violation.message
    no_record, no_object = (code == "diverged" and words in message for words in (_NO_RECORD, _NO_OBJECT))
    if row.type == "duplicate":
        return no_object if row.ours_only else code == "duplicate-effect"
    if row.type == "missing-theirs":
        return code == "lost-effect" or no_object
    if row.type == "missing-ours":
        return no_record or code in ("unexpected-effect", "uncompensated", "unapproved-effect")
    return _shows_other_value(row, violation, wrong_field=code == "diverged" and not (no_record or no_object))


def _shows_other_value(row: Discrepancy, violation: Violation, *, wrong_field: bool) -> bool:
    code, message = violation.code, violation.message
    if row.type == "stuck":
        return wrong_field and any(words in message for words in _NOT_FINAL)
    about_status = "status" in message.partition(": ")[2].partition(":")[0]
    if row.amounts_differ and not row.words:
        return (wrong_field and not about_status) or (code == "unexpected-effect" and "amount" in message)
    return wrong_field or code == "lost-update"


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
