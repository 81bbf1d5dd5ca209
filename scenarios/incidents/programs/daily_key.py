"""The key names the day, so a second top-up that day is refused, and the refusal is taken for "already done"."""

from contextlib import suppress
from datetime import date

import stripe


def buggy(customer: str, top_up: str, cents: int) -> None:
    with suppress(stripe.IdempotencyError):
        _charge(customer, cents, f"top-up:{customer}:{date.today()}")


def correct(customer: str, top_up: str, cents: int) -> None:
    _charge(customer, cents, f"top-up:{top_up}")


def _charge(customer: str, cents: int, key: str) -> None:
    card = {
        "currency": "usd",
        "payment_method": "pm_card_visa",
        "confirm": True,
        "return_url": "https://shop.example/paid",
    }
    stripe.PaymentIntent.create(customer=customer, amount=cents, idempotency_key=key, **card)
