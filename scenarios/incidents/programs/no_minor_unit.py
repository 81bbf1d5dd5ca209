"""Every price is multiplied by 100, though the yen has no minor unit."""

from decimal import Decimal

import stripe

_DECIMALS = {"usd": 2, "eur": 2, "jpy": 0, "krw": 0}


def buggy(order: str, price: Decimal, currency: str) -> None:
    _charge(order, int(price * 100), currency)


def correct(order: str, price: Decimal, currency: str) -> None:
    _charge(order, int(price.scaleb(_DECIMALS[currency])), currency)


def _charge(order: str, amount: int, currency: str) -> None:
    stripe.PaymentIntent.create(
        amount=amount,
        currency=currency,
        payment_method="pm_card_visa",
        confirm=True,
        return_url="https://shop.example/paid",
        idempotency_key=f"pay:{order}",
    )
