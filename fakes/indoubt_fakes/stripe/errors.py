"""Stripe's errors, and its form of each fault."""

from typing import Any

from indoubt.service import Failure, Refusal, Reply, without
from indoubt_fakes.stripe import currencies

# Stripe sends this header once it has begun to execute a request, which is also when it keeps the reply under the key.
SHOULD_RETRY = "Stripe-Should-Retry"

_NOUNS = {"payment_method": "PaymentMethod", "setup_intent": "setupintent", "invoiceitem": "Invoice Item"}
_SYMBOLS = {"usd": "$", "eur": "€", "gbp": "£", "jpy": "¥"}


def error(status: int, message: str, type_: str = "invalid_request_error", **details: Any) -> Reply:
    body = {name: value for name, value in details.items() if value is not None}
    if "code" in body:
        body["doc_url"] = f"https://stripe.com/docs/error-codes/{body['code'].replace('_', '-')}"
    if status not in (401, 429) and status < 500:
        body["request_log_url"] = "https://dashboard.stripe.com/test/logs"
    return Reply.json({"error": dict(sorted({**body, "message": message, "type": type_}.items()))}, status)


def invalid(message: str, param: str | None = None, code: str | None = None) -> Refusal:
    """A request turned away before it ran. Its idempotency key stays free."""
    return Refusal(error(400, message, param=param, code=code))


def refused(message: str, *, status: int = 400, **details: Any) -> Refusal:
    """A request that ran and failed. The reply is kept under its idempotency key."""
    reply = error(status, message, **details)
    reply.headers[SHOULD_RETRY] = "false"
    return Refusal(reply)


def declined(details: dict[str, Any]) -> Refusal:
    rest = without(details, "message", "type")
    return refused(details["message"], status=402, type_="card_error", **rest)


def no_card() -> Refusal:
    return declined({"code": "missing", "param": "card", "message": "Cannot charge a customer that has no active card"})


def missing_param(name: str) -> Refusal:
    return invalid(f"Missing required param: {name}.", name, "parameter_missing")


def no_such(type_: str, id_: str, param: str, status: int) -> Refusal:
    message = f"No such {_NOUNS.get(type_, type_)}: '{id_}'"
    return Refusal(error(status, message, code="resource_missing", param=param))


def no_access(account: str) -> Refusal:
    message = f"The provided key does not have access to account '{account}' (or that account does not exist)."
    return Refusal(error(403, message, code="account_invalid"))


def money(amount: int, currency: str) -> str:
    places = currencies.decimals(currency)
    figure = f"{amount / 10**places:,.{places}f}"
    return f"{_SYMBOLS[currency]}{figure}" if currency in _SYMBOLS else f"{figure} {currency}"


def masked(key: str) -> str:
    return key if len(key) <= 12 else f"{key[:8]}{'*' * (len(key) - 12)}{key[-4:]}"


def failure(fault: str, key: str) -> Reply:
    if fault == Failure.RATE_LIMIT:
        reply = error(429, "Request rate limit exceeded.", code="rate_limit")
        reply.headers["Stripe-Rate-Limited-Reason"] = "global-rate"
        return reply
    if fault == Failure.EXPIRED:
        return error(401, f"Expired API Key provided: {masked(key)}", code="api_key_expired")
    if fault == Failure.REFUSAL:
        return refused("This request cannot be completed.").reply
    if fault == Failure.UNAVAILABLE:
        return error(503, "Stripe is temporarily unavailable.", "api_error")
    if fault == Failure.GATEWAY:
        return error(502, "An error occurred with our connection to Stripe.", "api_error")
    return error(500, "An unknown error occurred", "api_error")
