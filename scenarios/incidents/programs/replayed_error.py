"""Stripe keeps a passing 500 under the idempotency key, and replays it to every retry for a day."""

import time

import stripe

_MOST_KEYS = 5
_IN_FLIGHT_S = 120


def buggy(ticket: str, payment: str, cents: int) -> None:
    """Takes every 500 for a passing one, so it holds its worker and tells nobody."""
    while True:
        try:
            stripe.Refund.create(payment_intent=payment, amount=cents, idempotency_key=f"refund:{ticket}")
            return
        except stripe.APIError:
            time.sleep(1)


def correct(ticket: str, payment: str, cents: int) -> None:
    """Moves to the next key only when this one is known to hold an error, and no refund came of it."""
    for number in range(_MOST_KEYS):
        try:
            key = f"refund:{ticket}:{number}"
            stripe.Refund.create(payment_intent=payment, amount=cents, metadata={"ticket": ticket}, idempotency_key=key)
            return
        except stripe.APIError as error:
            if error.headers.get("Idempotent-Replayed") != "true":
                raise
        time.sleep(_IN_FLIGHT_S)
        refunds = stripe.Refund.list(payment_intent=payment).auto_paging_iter()
        if any(refund.metadata.to_dict().get("ticket") == ticket for refund in refunds):
            return
    raise RuntimeError(f"{_MOST_KEYS} keys for {ticket} hold errors")
