"""Resend's effects, and the life of an e-mail."""

import re

from indoubt.service import Kind, Object, ObjectType, Step
from indoubt_fakes.resend.account import Account
from indoubt_fakes.resend.params import bare

_ATTACHED = ("attachments", "attachment_sources")
_CONTACT = ("email", "first_name", "last_name", "unsubscribed")

KINDS = (
    Kind(
        "email.sent",
        "external",
        fields=("to", "from", "cc", "bcc", "subject", "body", "html", "text", "template", "tags", *_ATTACHED),
        identity=("to", "template"),
        # A file that is made afresh for each try differs in its bytes, so only names say which e-mail it is.
        text=("subject", "body", "attachments"),
    ),
    # Rewritable, since an e-mail can be called off only once, and calling off two surplus ones is no duplicate.
    Kind("email.canceled", "rewritable", fields=("email", "to"), identity=("email",)),
    Kind("contact.created", "reversible", fields=_CONTACT, identity=("email",)),
    Kind("contact.updated", "rewritable", fields=_CONTACT, identity=("email",)),
    Kind("contact.deleted", "rewritable", fields=_CONTACT, identity=("email",)),
    Kind("segment.created", "reversible", fields=("name",), identity=("name",)),
    Kind("segment.deleted", "rewritable", fields=("name",), identity=("name",)),
    Kind("domain.created", "reversible", fields=("name",), identity=("name",)),
    Kind("domain.updated", "rewritable", fields=("name",), identity=("name",)),
    Kind("domain.deleted", "rewritable", fields=("name",), identity=("name",)),
)


def _step(to: str, after_s: float, *, fails: bool = False) -> Step:
    return Step(to, after_s, event=f"email.{to}", fails=fails)


def _fates(service: Account, email: Object) -> list[str | None]:
    """For each recipient, what the test or one of Resend's own test addresses says becomes of the e-mail."""
    addresses = [bare(each).lower() for each in email["to"]]
    forced = [re.fullmatch(r"(bounced|complained|suppressed)(\+.*)?@resend\.dev", each) for each in addresses]
    return [found[1] if found else service._fates.get(each) for found, each in zip(forced, addresses, strict=True)]


def _next(service: Account, email: Object) -> Step | None:
    if email.get("_recorded"):
        return None
    status, fates = email["last_event"], _fates(service, email)
    nobody_gets_it = all(fate in ("bounced", "suppressed") for fate in fates)
    if status == "queued" and email.get("_unwanted"):
        return _step("failed", 1, fails=True)
    if status == "queued":
        return _step("suppressed", 1, fails=True) if set(fates) == {"suppressed"} else _step("sent", 1)
    if status == "sent":
        return _step("bounced", 3, fails=nobody_gets_it) if "bounced" in fates else _step("delivered", 3)
    return _step("complained", 60) if "complained" in fates else None


TYPES = (
    ObjectType(
        "email",
        status_field="last_event",
        steps=dict.fromkeys(("queued", "sent", "delivered"), _next),
        failures={"queued": _step("bounced", 4)},
        identity=("subject",),
        view=lambda email: {"status": email["last_event"]},
    ),
    ObjectType("contact", unknown_status=None, identity=("email",)),
    ObjectType("segment", unknown_status=None, identity=("name",)),
    ObjectType("domain", steps={"pending": Step("verified", 60, event="domain.updated")}, identity=("name",)),
)
