"""The usual fix for each kind of failure."""

from indoubt.checks.steps import step_of
from indoubt.core.history import Attempt, CallRecord, History, Note, all_steps
from indoubt.core.verdict import Violation
from indoubt.faults.catalog import kind_of
from indoubt.report.locks import expired_in_mid_work, held_for_ever
from indoubt.report.repeaters import last_two, resent_by_a_library, who_repeated
from indoubt.state.reports import untold

# For a failure that none of its faults has advice for.
_ADVICE = {
    "lost-effect": "Mark work as done only after it is done. Let errors reach the queue, or hand the case to a person.",
    "unexpected-effect": "Compare the fields above with what was meant. Amounts are in minor units, and some currencies have none.",
    "never-finished": "A retry must cope with what the last attempt left behind. Treat 'already done' as success, or escalate.",
    "diverged": "Write the intent before the call, keep 'unknown' as a state, and let a recovery sweep settle it with the vendor.",
    "lost-update": "Write only what you change (add a tag, do not replace the list), or send a precondition and read again on a conflict.",
    "forged-webhook": "Verify the signature over the raw body, with the vendor's SDK, before doing anything else. Or take only the id from the body, and go by the fetched object alone, its status too.",
    "incomplete-escalation": "Tell the person what was being done, what happened, where it stuck, both sides' state, and the options.",
    "missing-prerequisite": "Start a step only once the one before it is known to have succeeded. Unknown and pending are not success.",
    "uncompensated": "Settle the step in doubt, undo the others at the vendor in reverse order, and escalate whatever cannot be undone.",
    "unapproved-effect": "Treat an approval as a credential: it names the exact parameters, and is spent once, in the database.",
    "cross-tenant": "Take the tenant from the credential that came with the task, never from an argument or from a shared client.",
    "not-permitted": "Check the operation, the object and the fields against the task's grant before each write. Read with the read-only credential.",
    "over-limit": "Count against the cap in the database, in the transaction that claims the work, so that it survives restarts and races.",
    "over-budget": "Store one deadline for the whole job, and check it before each forward write. Past it, only undo or escalate.",
    "leaked": "Redact in one place, before tool results reach the model and before records reach the log. Keep a keyed hash if you must compare.",
    "audit-chain": "Only append. Hash the record exactly as it is stored, and anchor the head after the commit.",
    "audit-gap": "Commit an entry with the intent before each write, and another with the outcome after it, unknown included.",
    "audit-false": "Log the request that was sent and the answer that came. A timeout or a 5xx is unknown, never failed.",
}  # fmt: skip
_NO_KEY = (
    "Send an idempotency key built from business facts, such as the order's id, so that every retry is the same "
    "request. If the vendor has none: record the intent first, and look before you send again."
)
_CHANGING_KEY = (
    "Each attempt sent a different idempotency key. Build it from business facts, such as the order's id, and not "
    "from a random number, the time, or the SDK's default."
)
_ERROR_HID_IT = "A 500 does not say that nothing was done. Look for the object before using a new key."
_KEY_IN_A_LOOP = "Each try had a different idempotency key. Build one from business facts, and send it with every try."
_KEY_OF_EACH = (
    "The two sent different idempotency keys. Build the key from the business object, such as the order's id, and "
    "not from the event's id, the sender's name, or the SDK's default."
)
_LEFT_BEHIND = (
    "The retry returned without doing the work. A claim, a lease or a 'seen' row outlives the process that wrote it: "
    "mark work as done only after it is done, and let a retry that finds it claimed fail, so that it comes again."
)
_LATE = " A write that timed out can land after you have looked: wait that out, or escalate."
_NOT_UNDONE = (
    "The new one stands beside one from before the job. Make it only once the old one is known to be absent or "
    "undone, or take it back if the old one stays. If they are unrelated, tell them apart with world.identity."
)
_UNHEARD_REPORT = (
    "The model said that it had failed, but its words never left the job. Return them or send them to a person, or "
    "let the tool's error reach the queue."
)
_EARLY_ACK = (
    "Celery acknowledges a message before it runs it, so a killed worker loses it in silence. Set acks_late and "
    "reject_on_worker_lost, and make the task safe to run twice."
)
_TWO_KEYS = (
    "One attempt did this more than once, under different keys, and heard each reply. If it started over, keep the "
    "keys of what was already done. If these are different things, tell them apart with world.identity."
)
_DIED_AFTER_RETURNING = (
    "{} had already returned when the process died at {}, so nothing tried it again: the work was only in memory. "
    "Do it before you acknowledge, or first store it, in an outbox table or a durable queue, and resume it on startup."
)
_SWALLOWED = "{} returned as if all was well, though {} had failed: look for {} that swallows the error. "
_MAIL_HAS_NO_KEY = (
    "SMTP has no idempotency key. Record the attempt before sending and hand a doubtful one to a person, and ignore an "
    "error at QUIT. If a second copy does no harm, say so with world.allow_repeats."
)


def usual_fix(violation: Violation, history: History) -> str | None:
    code = violation.code
    if code == "duplicate-effect":
        return _fix_for_duplicate(violation, history)
    if code == "lost-effect" and not history.faults:
        hint = violation.fix or "Compare the fields."
        return f"It is missing with no fault at all. {hint} Also look for an error that the job swallows."
    if code in ("lost-effect", "diverged") and any(note.topic == "lost" for note in history.of(Note)):
        return _EARLY_ACK
    if violation.fix:
        return violation.fix
    if code == "lost-effect" and untold(history):
        return _UNHEARD_REPORT
    if code == "never-finished" and history.faults and (advice := held_for_ever(history)):
        return advice
    if code in ("lost-effect", "diverged") and (advice := _died_after_returning(history)):
        return advice
    if advice := _advice_of_faults(code, history):
        return advice
    if code == "lost-effect":
        return _LEFT_BEHIND if _returned_after_a_crash(history) else _swallowed_error(history) + _ADVICE[code]
    return _ADVICE.get(code)


def _died_after_returning(history: History) -> str | None:
    for step in all_steps(history):
        attempt = step.attempt
        if step.fault and kind_of(step.fault).kills and attempt and attempt.how == "ok":
            return _DIED_AFTER_RETURNING.format(attempt.label, step.point)
    return None


def _returned_after_a_crash(history: History) -> bool:
    attempts = history.of(Attempt)
    crashed = {each.job: each.seq for each in attempts if each.how == "crashed"}
    return any(each.how == "ok" and each.seq > crashed.get(each.job, each.seq) for each in attempts)


def _swallowed_error(history: History) -> str:
    """Names a struck write that was never done, if nothing tried it again and its attempt did not fail."""
    latest = {call.point: call for call in history.of(CallRecord) if call.writes}
    for point, call in latest.items():
        if call.attempt and call.attempt.how == "ok" and call.fault and not (call.accepted or call.late):
            suspect = "fail_silently=True, or an except block" if call.service == "smtp" else "code"
            return _SWALLOWED.format(call.attempt.label, point, suspect)
    return ""


def _advice_of_faults(code: str, history: History) -> str | None:
    return next(filter(None, (kind_of(fault).advice.get(code) for fault in reversed(history.faults))), None)


def _fix_for_duplicate(violation: Violation, history: History) -> str:
    steps = [step for effect in violation.effects if effect.job and (step := step_of(effect, history))]
    advice = _advice_of_faults(violation.code, history)
    if len(steps) == 1 and any(effect.job is None for effect in violation.effects):
        return advice or _NOT_UNDONE
    safe_way = violation.effects[0].safe_way
    advice = advice or _fix_for_repeated([step for step in steps if isinstance(step, CallRecord)], safe_way)
    if pair := last_two(steps):
        advice = expired_in_mid_work(*pair, history) or advice
        advice = resent_by_a_library(*pair, history) or f"{who_repeated(*pair, history)} {advice}".lstrip()
    return advice if safe_way in advice else f"{advice} {safe_way}"


def _fix_for_repeated(calls: list[CallRecord], safe_way: str) -> str:
    if any(call.service == "smtp" for call in calls):
        return _MAIL_HAS_NO_KEY
    keys = {call.key for call in calls}
    if len(keys) < 2 or None in keys:
        return (safe_way or _NO_KEY) + (_LATE if any(call.late for call in calls) else "")
    if not all(call.accepted for call in calls):
        return _ERROR_HID_IT
    attempts = {call.attempt for call in calls if call.attempt}
    if len(attempts) > 1:
        return _KEY_OF_EACH if len({attempt.job for attempt in attempts}) > 1 else _CHANGING_KEY
    return _TWO_KEYS if all(call.heard for call in calls) else _KEY_IN_A_LOOP
