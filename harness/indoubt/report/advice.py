"""The usual fix for each kind of failure."""

from indoubt.core.history import Call, History
from indoubt.core.verdict import Violation

# The first entry whose code and fault match wins. An empty fault matches any schedule.
_ADVICE = (
    ("duplicate-effect", "switch", "Checking and then acting is a race. Claim the work with one insert under a unique constraint, and act only if yours won."),
    ("duplicate-effect", "webhook_overlap", "Two deliveries passed the check together. Claim the work with one insert under a unique constraint, and act only if yours won."),
    ("duplicate-effect", "redelivered_early", "A second worker started while the first ran. Claim the work under a unique constraint, or send a stable idempotency key."),
    ("duplicate-effect", "webhook_reissued", "The same fact can come under a new event id. Deduplicate on the business object, not on the event."),
    ("duplicate-effect", "webhook_duplicate", "Webhooks come at least once. Record what was handled, by business object, and key the call that it makes."),
    ("duplicate-effect", "long_delay", "The vendor forgets its keys. Keep your own ledger of what was sent, and look before sending again."),
    ("duplicate-effect", "stale_read", "Search can lag behind writes. Look through a list or by id, or send a stable idempotency key."),
    ("duplicate-effect", "short_page", "A page can come short. Follow the cursor to the end before concluding that something is absent."),
    ("duplicate-effect", "llm_repeats", "A model can repeat a tool call under a new id. Build the key from business facts, not from the call id."),
    ("duplicate-effect", "llm_rephrases", "A model can reword its arguments. Build the key from ids and amounts, not from free text."),
    ("lost-effect", "short_page", "A page can come short. Follow the cursor until the vendor says that there is no more."),
    ("lost-effect", "rejected", "The vendor refused and the job carried on. Check the reply, errors inside a 200 too, then raise or escalate."),
    ("lost-effect", "fails_later", "Accepted is not done. Follow the object by webhook or sweep, and escalate when it fails."),
    ("lost-effect", "webhook_dropped", "Webhooks can be lost. Poll for what is overdue in a recovery sweep."),
    ("lost-effect", "", "Mark work as done only after it is done. Let errors reach the queue, or hand the case to a person."),
    ("unexpected-effect", "", "Compare the fields above with what was meant. Amounts are in minor units, and some currencies have none."),
    ("never-finished", "stored_error", "The vendor keeps an error under its key. Check that nothing was done, then use a new key or escalate."),
    ("never-finished", "token_expired", "Refresh the token when it is refused, in one place, and store the new one before anyone else can refresh."),
    ("never-finished", "", "A retry must cope with what the last attempt left behind. Treat 'already done' as success, or escalate."),
    ("diverged", "webhook_late", "Events come in any order. Read the object again, or only ever move a record forward."),
    ("diverged", "webhook_early", "An event can beat the reply. Save without overwriting a newer state, or read the object again."),
    ("diverged", "webhook_dropped", "Webhooks can be lost. Poll for unfinished records in a recovery sweep."),
    ("diverged", "enum_drift", "Vendors add statuses. Store an unknown one as unknown and tell someone; never take it for success."),
    ("diverged", "", "Write the intent before the call, keep 'unknown' as a state, and let a recovery sweep settle it with the vendor."),
    ("lost-update", "", "Write only what you change (add a tag, do not replace the list), or send a precondition and read again on a conflict."),
    ("forged-webhook", "", "Verify the signature over the raw body, with the vendor's SDK, before doing anything else."),
    ("incomplete-escalation", "", "Tell the person what was being done, what happened, where it stuck, both sides' state, and the options."),
    ("missing-prerequisite", "", "Start a step only once the one before it is known to have succeeded. Unknown and pending are not success."),
    ("uncompensated", "fails_later", "An accepted step or undo can still fail. Follow it to its end, and escalate if it does."),
    ("uncompensated", "", "Settle the step in doubt, undo the others at the vendor in reverse order, and escalate whatever cannot be undone."),
    ("unapproved-effect", "approval_expired", "Store a time limit with the approval, and check it just before the first send."),
    ("unapproved-effect", "changed_after_approval", "Store the object's version with the approval. Read the object again before acting, and ask again if it has moved."),
    ("unapproved-effect", "", "Treat an approval as a credential: it names the exact parameters, and is spent once, in the database."),
    ("cross-tenant", "", "Take the tenant from the credential that came with the task, never from an argument or from a shared client."),
    ("not-permitted", "", "Check the operation, the object and the fields against the task's grant before each write. Read with the read-only credential."),
    ("over-limit", "throttled", "Wait as long as Retry-After says before sending again."),
    ("over-limit", "", "Count against the cap in the database, in the transaction that claims the work, so that it survives restarts and races."),
    ("over-budget", "", "Store one deadline for the whole job, and check it before each forward write. Past it, only undo or escalate."),
    ("leaked", "", "Redact in one place, before tool results reach the model and before records reach the log. Keep a keyed hash if you must compare."),
    ("audit-chain", "switch", "Two writers held the same head. Read it inside the transaction that inserts the record."),
    ("audit-chain", "", "Only append. Hash the record exactly as it is stored, and anchor the head after the commit."),
    ("audit-gap", "", "Commit an entry with the intent before each write, and another with the outcome after it, unknown included."),
    ("audit-false", "", "Log the request that was sent and the answer that came. A timeout or a 5xx is unknown, never failed."),
)  # fmt: skip
_NO_KEY = (
    "Send an idempotency key built from business facts, such as the order's id, so that every retry is the same "
    "request. If the vendor has none: record the intent first, and look before you send again."
)
_CHANGING_KEY = (
    "Each attempt sent a different idempotency key. Build it from business facts, such as the order's id, and not "
    "from a random number, the time, or the SDK's default."
)
_LATE = " A write that timed out can land after you have looked: wait that out, or escalate."
_NOT_UNDONE = (
    "The new one stands beside one from before the job. Make it only once the old one is known to be absent or "
    "undone, or take it back if the old one stays. If they are unrelated, tell them apart with world.identity."
)
_TWO_KEYS = (
    "One attempt did this more than once, under different keys, and heard each reply. If it started over, keep the "
    "keys of what was already done. If these are different things, tell them apart with world.identity."
)


def usual_fix(violation: Violation, history: History) -> str | None:
    if violation.code == "lost-effect" and not history.faults:
        return "It is missing with no fault at all. Compare the fields, and look for an error that the job swallows."
    faults = {fault.name for fault in history.faults} | {""}
    found = next((text for code, fault, text in _ADVICE if code == violation.code and fault in faults), None)
    if found or violation.code != "duplicate-effect":
        return found
    steps = [history[effect.call] for effect in violation.effects if effect.job and effect.call is not None]
    calls = [step for step in steps if isinstance(step, Call)]
    if len(steps) == 1 and any(effect.job is None for effect in violation.effects):
        return _NOT_UNDONE
    if len({call.key for call in calls}) < 2 or any(call.key is None for call in calls):
        return _NO_KEY + (_LATE if any(call.late for call in calls) else "")
    is_retry = len({call.attempt for call in calls}) > 1 or not all(call.heard for call in calls)
    return _CHANGING_KEY if is_retry else _TWO_KEYS
