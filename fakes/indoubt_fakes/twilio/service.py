"""The Twilio fake, and the helpers that a test calls."""

from base64 import b64encode
from collections.abc import Callable
from functools import cached_property
from typing import Any

from indoubt.service import Call, Event, Object, Reply, Request, UsageError, basic_login, public
from indoubt_fakes.twilio import calls, errors, lookups, messages, params, recorded, shapes, tables, verify, webhooks
from indoubt_fakes.twilio.account import Account

_DEFAULT_TOKEN = "0123456789abcdef0123456789abcdef"


class Twilio(Account):
    name = "twilio"
    hosts = tuple(f"{name}.{region}twilio.com" for name in ("api", "verify", "lookups") for region in ("", "*."))
    modules = (messages, calls, verify, lookups)
    kinds = tables.KINDS
    types = tables.TYPES
    objects_can_be_edited = False
    reissues_events = False  # a callback has no id, so a reissue is a duplicate
    webhook_retries_s = webhooks.RETRIES_S
    webhook_timeout_s = 15
    sample_headers = {"Authorization": f"Basic {b64encode(b'ACsample:sample').decode()}"}
    not_modelled = (
        "Conversations, buying numbers, media, feedback, OAuth apps, incoming calls and the recordings of calls.",
        "Content templates are not rendered, and any sender or messaging service is taken to be the account's.",
        "A call's `Url` is never fetched. The statuses `sending` and `read`, and shared-key signatures.",
        "Lookup knows no numbering plans, and has only line types and callers' names.",
    )

    # What a test uses.

    @cached_property
    def webhook_secret(self) -> str:  # type: ignore[override]
        """The auth token. Unless it is set, it is the first that was declared or used before it is first read."""
        return self._token or _DEFAULT_TOKEN

    def accept(self, *credentials: str) -> None:
        """From now on only these auth tokens and API key secrets work."""
        super().accept(*credentials)
        self._token = self._token or next(iter(credentials), None)

    def receive(self, body: str, *, from_: str, to: str = "+15005550006") -> Object:
        """Someone texts the account, and the webhook hears of it. STOP unsubscribes them and START takes that back."""
        sender = _number(from_)
        fields = {"from": sender, "to": to, "status": "received", "direction": "inbound", "_any_account": True}
        message = shapes.message(self, self._account, body, 0, {**fields, "date_sent": shapes.rfc2822(self.now())})
        if body.strip().upper() in ("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"):
            self._unsubscribed.add(sender)
        elif body.strip().upper() in ("START", "UNSTOP", "YES"):
            self._unsubscribed.discard(sender)
        self.announce("message.received", self._add(message))
        return public(message)

    def mark_unreachable(self, number: str, error_code: int = 30003) -> None:
        """Messages to this number are accepted, and end as `undelivered`. Calls end as `no-answer`."""
        if error_code not in errors.UNDELIVERED:
            raise UsageError(f"{error_code!r} is not a delivery error. Known: {sorted(errors.UNDELIVERED)}.")
        self._unreachable[_number(number)] = error_code

    def code_sent_to(self, to: str) -> str:
        """The code that Verify is waiting for from this number or e-mail address."""
        if found := verify.pending(self, str(to)):
            return str(found["_code"])
        raise UsageError(f"Twilio Verify has no pending code for {to!r}")

    # What the kit calls.

    parse = staticmethod(params.parse)
    assume = recorded.assume
    event_body = staticmethod(webhooks.form)

    def credential(self, request: Request) -> str | None:
        return _basic(request)[1] or None

    def admit(self, call: Call) -> None:
        if not call.credential or not self.accepts(call.credential):
            raise errors.refusal(20003, "Authenticate", 401)
        user = _basic(call.request)[0]
        self._account = call.params.get("account", user if user.startswith("AC") else self._account)
        if not user.startswith("SK"):  # an API key's secret signs nothing
            self._token = self._token or call.credential

    def finish(self, call: Call, reply: Reply) -> Reply:
        reply.headers["Twilio-Request-Id"] = f"RQ{next(self._requests):032x}"
        return reply

    def failure(self, fault: str, call: Call) -> Reply:
        return errors.failure(fault)

    def event_id(self) -> str:
        return f"{self.random.getrandbits(128):032x}"

    def webhook(self, event: Event, body: Any, url: str, secret: str, retry: int) -> Request:
        self._deliveries[event.id] = event.url or url, retry
        request = webhooks.signed(body, url, secret, event.extra.get("method", "POST"))
        request.headers["i-twilio-idempotency-token"] = event.id
        return request

    def answered(self, event: Event, answer: Reply, *, late: bool) -> Callable[[], object] | None:
        is_heard = event.type == "message.received" and answer.status < 300 and not late
        return messages.replying(self, event.object, answer) if is_heard else None

    def retries_webhook(self, event: Event, status: int | None) -> bool:
        url, retries = self._deliveries.get(event.id, (event.url or "", 0))
        return webhooks.is_retried(url, status, retries)


def _number(text: str) -> str:
    if number := params.e164(str(text)):
        return number
    raise UsageError(f"{text!r} is not a phone number such as '+15551230000'")


def _basic(request: Request) -> tuple[str, str]:
    """The user and the password. A header that was redacted in a recording counts as a password."""
    value = request.headers.get("authorization", "").split(" ")[-1]
    user, password = basic_login(value)
    return ("", value) if user is None or password is None else (user, password)
