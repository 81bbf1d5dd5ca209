"""The Stripe service: the helpers that a test calls, and its hooks into the kit."""

import json
import re
from copy import deepcopy
from dataclasses import replace
from typing import Any

from indoubt.service import (
    Call,
    Event,
    Failure,
    Object,
    Refusal,
    Reply,
    Request,
    UsageError,
    authorization,
    basic_login,
)
from indoubt_fakes.stripe import (
    billing,
    cards,
    charges,
    customers,
    errors,
    events,
    forms,
    invoice_items,
    invoices,
    outsiders,
    payment_intents,
    payment_methods,
    reads,
    recorded,
    refunds,
    search,
    setup_intents,
    tables,
    versions,
    webhooks,
)
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.idempotency import MAX_KEY_LENGTH, StripeIdempotency
from indoubt_fakes.stripe.kinds import KINDS

_VERSION = re.compile(r"\d{4}-\d\d-\d\d")


class Stripe(Account):
    name = "stripe"
    hosts = ("api.stripe.com",)
    modules = (
        customers,
        payment_methods,
        payment_intents,
        charges,
        refunds,
        setup_intents,
        invoice_items,
        invoices,
        reads,
        events,
        search,
    )
    api_version = versions.CURRENT
    kinds = KINDS
    types = tables.TYPES
    idempotency: StripeIdempotency = StripeIdempotency()
    without = (Failure.REFUSAL,)  # but for the operations that name their own refusal
    webhook_retries_s = webhooks.RETRIES_S
    sample_headers = {"Authorization": "Bearer sk_test_sample"}
    varies = (
        "account_name",
        "authorization_code",
        "calculated_statement_descriptor",
        "client_secret",
        "destination_details.card.reference",
        "directory_server_encryption.*",
        "fingerprint",
        "invoice_prefix",
        "network_transaction_id",
        "number",
        "receipt_number",
        "risk_score",
    )
    not_modelled = (
        "Subscriptions, prices, products, coupons, tax, credit notes, Checkout, payouts, transfers and API v2.",
        "Payment methods other than cards. A card's last four digits decide how it behaves.",
        "Connect and live mode: keys see the same test-mode objects unless `world.tenant` declares them, and fees and "
        "transfers are only echoed. Idempotency keys are kept apart by account and mode.",
        "Evidence for disputes, receipts by e-mail, retries of an unpaid invoice, and the refund that releases a hold.",
        "Rate limits, other than as the `throttled` fault.",
        "API versions before 2022 answer in nearly the form of 2022-08-01.",
    )

    # What a test uses. Each helper returns the object as a dict.

    def add_customer(self, email: str | None = None, *, card: str | None = "pm_card_visa", **fields: Any) -> Object:
        """A customer whose default payment method is this test card."""
        settings = card and {"default_payment_method": card}
        return self._ask("/v1/customers", email=email, payment_method=card, invoice_settings=settings, **fields)

    def add_payment(self, amount: int, currency: str = "usd", *, card: str = "pm_card_visa", **fields: Any) -> Object:
        """A confirmed payment intent. `fields` are further parameters, such as `customer` and `metadata`."""
        fields = {"payment_method": card, "confirm": True, **fields}
        return self._ask("/v1/payment_intents", amount=amount, currency=currency, **fields)

    def refund(self, payment: str, amount: int | None = None) -> Object:
        """Someone refunds this payment intent or charge in the Dashboard."""
        return self._ask("/v1/refunds", charge=self._charge(payment)["id"], amount=amount)

    def fail_refund(self, refund: str) -> Object:
        """The bank returns a refund that Stripe had accepted."""
        found = self._arranged(refund, "refund")
        if found["status"] == "failed":
            raise UsageError(f"the refund {refund} has already failed")
        self.fail(refund)
        refunds.bounce(self, self.change(found, {"status": "failed"}))
        return deepcopy(self._arranged(refund, "refund"))

    def dispute(self, payment: str) -> Object:
        """The cardholder disputes this payment intent or charge, which can then not be refunded. Returns the charge."""
        return deepcopy(charges.dispute(self, self._charge(payment)))

    def authenticate(self, intent: str, *, succeed: bool = True) -> Object:
        """The customer finishes, or fails, the 3-D Secure step of a payment intent or setup intent."""
        found = self._arranged(intent, "payment_intent", "setup_intent")
        if found["status"] != "requires_action":
            raise UsageError(f"{intent} waits for no authentication: its status is {found['status']}")
        conclude = payment_intents.conclude if found["object"] == "payment_intent" else setup_intents.conclude
        method = self._arranged(found["payment_method"], "payment_method")
        return deepcopy(conclude(self, found, method, None if succeed else cards.UNAUTHENTICATED))

    def pay_invoice(self, invoice: str, *, card: str = "pm_card_visa") -> Object:
        """The customer pays on the invoice's hosted page."""
        return self._ask(f"/v1/invoices/{self._arranged(invoice, 'invoice')['id']}/pay", payment_method=card)

    def _ask(self, path: str, **args: Any) -> Object:
        call = self.resolve(Request("POST", self.hosts[0], path, body=forms.encode(args)))
        try:
            answer: Object = json.loads(call.operation.handler(self, call).body)
        except Refusal as refusal:
            message = json.loads(refusal.reply.body)["error"]["message"]
            raise UsageError(f"Stripe refuses {call.operation.name}: {message}") from None
        return answer

    def _arranged(self, id_: str, *types: str) -> Object:
        for type_ in types:
            if found := self.store.get(type_, id_):
                return found
        raise UsageError(f"Stripe has no {' or '.join(types)} with the id {id_!r:.60}")

    def _charge(self, payment: str) -> Object:
        found = self._arranged(payment, "payment_intent", "charge")
        if found["object"] == "payment_intent" and not found["latest_charge"]:
            raise UsageError(f"{payment} has no charge: its status is {found['status']}")
        return self._arranged(found.get("latest_charge", payment), "charge")

    # What handlers use, beyond `Account`.

    def intent_succeeded(self, intent: Object) -> None:
        if invoice := self.store.get("invoice", self.books.invoice_of.get(intent["id"])):
            billing.mark_paid(self, invoice, intent["amount"])

    # The kit's hooks.

    parse = staticmethod(forms.decode)
    assume = recorded.assume
    event_body = webhooks.body

    def accept(self, *credentials: str) -> None:
        super().accept(*credentials)
        self.books.keys.update(dict.fromkeys(credentials, True))

    def resolve(self, request: Request) -> Call:
        call = super().resolve(request)
        if call.operation.rejection and not _asks_the_bank(call):
            call.operation = replace(call.operation, rejection=None)
        if call.operation.name == "refunds.create":
            named = (name for name in ("charge", "payment_intent") if isinstance(call.args.get(name), str))
            call.target = next(((name, call.args[name]) for name in named), None)
        return call

    def credential(self, request: Request) -> str | None:
        scheme, value = authorization(request)
        return (basic_login(value)[0] if scheme == "basic" else value) or None

    def admit(self, call: Call) -> None:
        self.books.requests += 1
        key, headers = call.credential, call.request.headers
        if key is None:
            raise Refusal(errors.error(401, "You did not provide an API key."))
        if not (self.books.keys.get(key, key.startswith(("sk_", "rk_", "pk_"))) and self.accepts(key)):
            raise Refusal(errors.error(401, f"Invalid API Key provided: {errors.masked(key)}"))
        if key.startswith("pk_") and not _open_to_browsers(call):
            message = "This API call cannot be made with a publishable API key. Please use a secret API key."
            raise Refusal(errors.error(403, message, code="secret_key_required"))
        if not _VERSION.match(self.version):
            raise errors.invalid(f"Invalid Stripe API version: {self.version}")
        if (length := len(headers.get("idempotency-key", ""))) > MAX_KEY_LENGTH and call.request.method == "POST":
            message = f"Idempotent keys must be 1-{MAX_KEY_LENGTH} characters long, but this one has {length}."
            raise Refusal(errors.error(400, message, "idempotency_error"))

    def finish(self, call: Call, reply: Reply) -> Reply:
        if reply.status == 401:
            reply.headers["WWW-Authenticate"] = 'Bearer realm="Stripe"'
            return reply
        headers, request_id = reply.headers, self._request_id()
        headers["Request-Id"], headers["Stripe-Version"] = request_id, self.version
        if call.request.method != "POST":
            return reply
        headers["Idempotency-Key"] = call.request.headers.get("idempotency-key") or f"stripe-{request_id}"
        key, firsts = self.idempotency.key(call), self.books.first_requests
        if key and call.trace.executed:
            firsts[key] = request_id
        headers["Original-Request"] = firsts.get(key, request_id) if key else request_id
        if self.idempotency.keeps(call, reply):
            headers[errors.SHOULD_RETRY] = "false"
        return reply

    def failure(self, fault: str, call: Call) -> Reply:
        return errors.failure(fault, call.credential or "")

    def change_after_approval(self, type_: str, id_: str, changes: Object) -> None:
        outsiders.refund_a_little(self, self.store.update(type_, id_, changes))

    def event_id(self) -> str:
        return self.new_id("evt_", 24)

    def webhook(self, event: Event, body: Any, url: str, secret: str, retry: int) -> Request:
        if secret == self.webhook_secret:
            self.books.delivered.add(event.id)  # until the delivery fails
        return webhooks.signed(body, url, secret, int(self.now()))

    def retries_webhook(self, event: Event, status: int | None) -> bool:
        self.books.delivered.discard(event.id)
        return True


def _asks_the_bank(call: Call) -> bool:
    """Whether there is anyone to decline this request."""
    if call.operation.name in ("payment_intents.create", "setup_intents.create"):
        return call.args.get("confirm") in ("true", "True")
    return call.args.get("paid_out_of_band") not in ("true", "True")


def _open_to_browsers(call: Call) -> bool:
    return call.operation.name in ("payment_methods.create", "tokens.create") or "client_secret" in call.args
