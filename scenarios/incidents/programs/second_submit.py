"""Each submit makes a new payment, so a buyer who sees a timeout and submits again pays twice."""

import stripe


def buggy(order: str, cents: int) -> None:
    _pay(order, cents, {})


def correct(order: str, cents: int) -> None:
    _pay(order, cents, {"idempotency_key": f"pay:{order}"})


def _pay(order: str, cents: int, options: stripe.RequestOptions) -> None:
    client = stripe.StripeClient(stripe.api_key, max_network_retries=0)  # a buyer is waiting
    card = {
        "currency": "usd",
        "payment_method": "pm_card_visa",
        "confirm": True,
        "return_url": "https://shop.example/paid",
    }
    client.v1.payment_intents.create({"amount": cents, "metadata": {"order": order}, **card}, options)
