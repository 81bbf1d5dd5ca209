"""The Resend fake, and the helpers that a test calls."""

from typing import Any

from indoubt.service import Call, Failure, Object, Refusal, Reply, UsageError, public
from indoubt_fakes.resend import contacts, domains, emails, errors, params, recorded, shapes, tables, webhooks
from indoubt_fakes.resend.account import Account
from indoubt_fakes.resend.idempotency import Keys

_KEYS = Keys()
_ADVERTISED_RATE = 10


class Resend(Account):
    name = "resend"
    hosts = ("api.resend.com",)
    modules = (emails, contacts, domains)
    kinds = tables.KINDS
    types = tables.TYPES
    objects_can_be_edited = False
    idempotency = _KEYS
    reissues_events = False  # `svix-id` stays the same over retries and replays
    webhook_secret = webhooks.DEFAULT_SECRET
    webhook_retries_s = webhooks.RETRIES_S
    sample_headers = {"Authorization": "Bearer re_sample"}
    not_modelled = (
        "Broadcasts, API keys, managing topics and templates, receiving, metrics and stored attachments.",
        "Templates are not rendered, and any sender's domain is taken to be verified.",
        "Daily and monthly quotas, and times in words other than the form `in 2 hours`.",
    )

    # What a test uses.

    def mark_undeliverable(self, address: str) -> None:
        """E-mails to this address are accepted, and then bounce."""
        self._fates[params.bare(address).lower()] = "bounced"

    def open(self, email_id: str) -> Object:
        """The recipient opens a delivered e-mail."""
        return self._react(email_id, "opened")

    def click(self, email_id: str, link: str) -> Object:
        """The recipient follows a link in a delivered e-mail."""
        click = {"link": link, "timestamp": shapes.iso(self.now()), "ipAddress": "192.0.2.1", "userAgent": "Mozilla"}
        return self._react(email_id, "clicked", click=click)

    def complain(self, email_id: str) -> Object:
        """The recipient marks a delivered e-mail as spam."""
        return self._react(email_id, "complained")

    def _react(self, email_id: str, status: str, **extra: Any) -> Object:
        email = self.store.get("email", email_id)
        if email and email["last_event"] not in ("delivered", "opened", "clicked", "complained"):
            raise UsageError(f"e-mail {email_id} is {email['last_event']}, not delivered: call world.settle() first")
        email = self.store.update("email", email_id, last_event=status)
        self.announce(f"email.{status}", email, **extra)
        return public(email)

    # What the kit calls.

    parse = staticmethod(params.parse)
    assume = recorded.assume
    event_body = staticmethod(webhooks.body_of)
    webhook = webhooks.delivery

    def admit(self, call: Call) -> None:
        if not call.credential:
            raise errors.refusal(401, "missing_api_key", "Missing API key in the authorization header.")
        if not self.accepts(call.credential):
            raise errors.refusal(403, "invalid_api_key", "API key is invalid.")
        second = int(self.now())
        self._window = second, self._window[1] + 1 if self._window[0] == second else 1
        if self.requests_per_s and self._window[1] > self.requests_per_s:
            raise Refusal(self.failure(Failure.RATE_LIMIT, call))
        _KEYS.check(call)

    def finish(self, call: Call, reply: Reply) -> Reply:
        limit = self.requests_per_s or _ADVERTISED_RATE
        remaining = 0 if reply.status == 429 else max(limit - self._window[1], 0 if self.requests_per_s else 1)
        reply.headers |= {
            "Content-Type": "application/json; charset=utf-8",
            "ratelimit-limit": str(limit),
            "ratelimit-policy": f"{limit};w=1",
            "ratelimit-remaining": str(remaining),
            "ratelimit-reset": "1",
        }
        return reply

    def failure(self, fault: str, call: Call) -> Reply:
        reply = errors.failure(fault)
        if fault == Failure.RATE_LIMIT:
            self.finish(call, reply).headers["retry-after"] = "1"
        return reply

    def event_id(self) -> str:
        return self.new_id("msg_", 27)
