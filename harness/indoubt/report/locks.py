"""What became of the Redis locks in a failing run."""

from typing import NamedTuple

from indoubt.checks.steps import Step
from indoubt.core.history import Attempt, Claim, History, Local
from indoubt.faults.catalog import kind_of

_FREES = ("DEL", "UNLINK", "GETDEL", "EVAL", "EVALSHA", "FCALL")  # a script may
_SETS_EXPIRY = ("EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT", "GETEX")
_SURELY_SHOWN = 100  # a step's detail is cut a little after this


class _Try(NamedTuple):
    step: Local
    claim: Claim


def held_for_ever(history: History) -> str | None:
    """The fix, if the run's last claim was refused by a lock with no expiry."""
    claims = _claims(history)
    if not claims or claims[-1].claim.is_won:
        return None
    refused = claims[-1]
    taken = next((each for each in reversed(claims) if each.claim.key == refused.claim.key and each.claim.is_won), None)
    if taken is None or taken.claim.expires or _came_between(taken, refused, _SETS_EXPIRY, history):
        return None
    return (
        f"The Redis lock {taken.claim.key} has no expiry, and its holder never released it. Give it one in the command "
        "that takes it: SET with NX and EX, or timeout= on redis-py's lock."
    )


def expired_in_mid_work(one: Step, other: Step, history: History) -> str | None:
    """The fix, if a lock passed from the attempt of one of these steps to the other's, before the first was done."""
    holders: dict[str, _Try] = {}
    for second in (each for each in _claims(history) if each.claim.is_won):
        first, holders[second.claim.key] = holders.get(second.claim.key), second
        if (
            first
            and one.attempt is not other.attempt
            and {first.step.attempt, second.step.attempt} == {one.attempt, other.attempt}
            and _is_running(first.step.attempt, second.step.seq)
            and not _came_between(first, second, _FREES, history)
        ):
            return (
                f"The Redis lock {first.claim.key} expired in mid-work, and was taken again after "
                f"{second.step.at - first.step.at:.0f} s. Make it outlast the slowest run, timeouts and resends "
                "included, or claim the work in the database with one conditional write."
            )
    return None


def _claims(history: History) -> list[_Try]:
    return [_Try(step, step.claim) for step in history.of(Local) if step.claim]


def _is_running(attempt: Attempt | None, seq: int) -> bool:
    return attempt is not None and (attempt.ended_seq is None or attempt.ended_seq > seq)


def _came_between(first: _Try, second: _Try, verbs: tuple[str, ...], history: History) -> bool:
    """Whether one of these commands was carried out on the key, alone or in a pipeline."""
    wanted = {f"{verb} {first.claim.key}"[:_SURELY_SHOWN] for verb in verbs}
    return any(
        first.step.seq < step.seq < second.step.seq
        and not (step.fault and kind_of(step.fault).commits == "never")
        and any(command[:_SURELY_SHOWN] in wanted for command in step.detail.split("; "))
        for step in history.of(Local)
    )
