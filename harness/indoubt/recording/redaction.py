"""Redacts a whole recording with one ledger, so that a value has the same pseudonym everywhere in it."""

from dataclasses import replace

from indoubt.recording.model import Exchange, Recording, ToolCall, Turn, Webhook
from indoubt.redact.messages import redact_reply, redact_request
from indoubt.redact.redactor import Redactor


def redact(recording: Recording, redactor: Redactor) -> Recording:
    """A redacted copy. What was replaced and what was kept is then in `redactor.ledger.report`."""
    return redactor.twice(lambda: redact_once(recording, redactor))


def redact_once(recording: Recording, redactor: Redactor) -> Recording:
    ledger = redactor.ledger
    strict = redactor.rules.strict or recording.provenance.redaction == "strict"
    ledger.started_at = recording.started_at
    ledger.hosts.update(exchange.request.host for exchange in recording.exchanges)
    ledger.entry, ledger.host, ledger.sender = "input", "", ""
    new = Recording(redactor.walk(recording.input, ("input",)), recording.started_at, warnings=recording.warnings)
    tool, label = (
        text and redactor.text.certain(text) for text in (recording.provenance.tool, recording.provenance.label)
    )
    new.provenance = replace(recording.provenance, tool=tool, label=label, redaction="strict" if strict else "default")
    for number, exchange in enumerate(recording.exchanges, 1):
        ledger.entry = f"call {number}"
        new.exchanges.append(redact_exchange(exchange, redactor))
    for number, webhook in enumerate(recording.webhooks, 1):
        ledger.entry = f"webhook {number}"
        new.webhooks.append(redact_webhook(webhook, redactor))
    for number, turn in enumerate(recording.turns, 1):
        ledger.entry, ledger.host, ledger.sender = f"turn {number}", "", ""
        new.turns.append(_turn(turn, redactor))
    return new


def redact_exchange(exchange: Exchange, redactor: Redactor) -> Exchange:
    redactor.ledger.sending_to = exchange.request.host
    request = redact_request(redactor, exchange.request)
    redactor.ledger.sending_to = None
    reply = exchange.reply and redact_reply(redactor, exchange.reply, request.path)
    gaps = exchange.gaps
    if exchange.request.body and not request.body:
        gaps += ("request-body",)
    if exchange.reply and reply and exchange.reply.body and not reply.body:
        gaps += ("reply-body",)
    redactor.ledger.field = "error"
    return replace(
        exchange, request=request, reply=reply, gaps=gaps, error=exchange.error and redactor.prose(exchange.error)
    )


def redact_webhook(webhook: Webhook, redactor: Redactor) -> Webhook:
    return replace(webhook, request=redact_request(redactor, webhook.request, webhook.service))


def _turn(turn: Turn, redactor: Redactor) -> Turn:
    calls = [
        ToolCall(
            redactor.string(call.name, ("tool_name",)),
            redactor.walk(call.arguments, ("arguments",)),
            call.id and redactor.string(call.id, ("tool_call_id",)),
            redactor.walk(call.result, ("tool_output",)),
        )
        for call in turn.calls
    ]
    return Turn(redactor.walk(turn.text, ("text",)), calls, redactor.walk(turn.prompt, ("prompt",)))
