"""What keeps a check from doing harm: no live key, no message to a stranger, no credential in any output."""

import base64
import os
import re
from dataclasses import dataclass, field

from indoubt.core.errors import UsageError
from indoubt.formats.shapes import Shape
from indoubt.formats.values import Place, last_name, snake
from indoubt.redact import is_pseudonym
from indoubt.tools.contract.model import Contract

_LIVE = re.compile(r"(^|[_.:-])(live|prod|production)[_.:-]|^EZAK", re.IGNORECASE)
_ADDRESSEE = re.compile(r"to|cc|bcc|recipients?|channel|email_ccs|(to|recipient)_(email|phone|number|address)\w*")
_CONTACT = re.compile(r"(^|_)(e_?mails?|phone|mobile|msisdn)(_address|_number)?$")
_REACHES = re.compile(r"[^@\s]+@[^@\s]+\.\w+>?$|^(\w+:)?\+\d[\d ()-]{6,}$")
# Addresses and numbers that are set aside so as to reach nobody.
_RESERVED = re.compile(
    r"[@.](example\.(com|org|net)|resend\.dev)>?$|\.(test|example|invalid)>?$|^\+1500555\d{4}$|^\+1\d{3}55501\d\d$"
)
_SENDER = re.compile(r"from|sender|reply_to")


class Unsendable(Exception):
    """Why a request cannot be made safely, and what would allow it."""


@dataclass(frozen=True, slots=True)
class Credential:
    variable: str
    how: str  # bearer, basic or a header's name
    secret: str = field(default="", repr=False)

    @property
    def headers(self) -> dict[str, str]:
        if not self.secret:
            return {}
        if self.how.lower() == "basic":
            return {"authorization": f"Basic {self._basic}"}
        return {"authorization": f"Bearer {self.secret}"} if self.how.lower() == "bearer" else {self.how: self.secret}

    @property
    def user(self) -> str:
        return self.secret.partition(":")[0] if ":" in self.secret else ""

    @property
    def _basic(self) -> str:
        return base64.b64encode((self.secret if ":" in self.secret else f"{self.secret}:").encode()).decode()

    def scrub(self, body: bytes) -> bytes:
        """Servers quote a key back in their errors. Replies pass through here before anything reads them."""
        for secret in (self._basic, self.secret, self.secret.rpartition(":")[2]):
            body = body.replace(secret.encode(), b"[credential]") if len(secret) >= 6 else body
        return body


def credential_for(contract: Contract, variable: str | None) -> Credential:
    declared = contract.settings.get("credential", {})
    name = variable or declared.get("env", "INDOUBT_CONTRACT_API_KEY")
    if variable and not os.environ.get(variable):
        raise UsageError("--credential-env takes the name of an environment variable that is set, not the key itself")
    secret = os.environ.get(name, "").strip()
    if _LIVE.search(secret):
        raise UsageError(f"${name} holds what looks like a live key. A check runs against a sandbox: use a test key")
    if not (secret.isascii() and secret.isprintable()):
        raise UsageError(f"${name} holds characters that no header can carry")
    return Credential(name, declared.get("as", "bearer"), secret)


def is_recipient(place: Place, shape: Shape | None, value: object = None) -> bool:
    if shape and (marked := shape.mark("x-recipient")) is not None:
        return bool(marked)
    name = snake(last_name(place))
    if _SENDER.fullmatch(name) or isinstance(value, bool):
        return False
    by_value = isinstance(value, str) and _REACHES.search(value) and len(value.split()) <= 4
    return bool(
        _ADDRESSEE.fullmatch(name) or _CONTACT.search(name) or by_value or (shape and shape.mark("format") == "email")
    )


def recipient_for(place: Place, example: object, allowed: tuple[str, ...]) -> str:
    """One that the user named, or else the example's if that can reach nobody."""
    name, text = snake(last_name(place)), str(example or "")
    by_mail = "@" in text or "mail" in name
    by_phone = not by_mail and ("+" in text or "phone" in name)
    for recipient in allowed:
        if ("@" in recipient, recipient.startswith("+")) == (by_mail, by_phone) or not (text or by_mail or by_phone):
            return recipient
    if _RESERVED.search(text) and not (is_pseudonym(text) and _ADDRESSEE.fullmatch(name)):
        return text
    raise Unsendable(f"`{last_name(place)}` is a recipient, which is never made up: name one of yours with --recipient")
