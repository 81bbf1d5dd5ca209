"""A status that the code has never seen makes the reply unparseable, and a payment that went through is written off."""

import sqlite3
from enum import StrEnum

import stripe

SCHEMA = "CREATE TABLE payments (id TEXT PRIMARY KEY, status TEXT)"
IN_REVIEW = "in_review"


class Status(StrEnum):
    SUCCEEDED = "succeeded"
    PROCESSING = "processing"
    REQUIRES_ACTION = "requires_action"
    CANCELED = "canceled"


def buggy(db: sqlite3.Connection, order: str, cents: int) -> None:
    _pay(db, order, cents, if_unparseable=Status.CANCELED)


def correct(db: sqlite3.Connection, order: str, cents: int) -> None:
    _pay(db, order, cents, if_unparseable=IN_REVIEW)


def _pay(db: sqlite3.Connection, order: str, cents: int, if_unparseable: str) -> None:
    payment = stripe.PaymentIntent.create(
        amount=cents,
        currency="usd",
        payment_method="pm_card_visa",
        confirm=True,
        return_url="https://shop.example/paid",
        idempotency_key=f"pay:{order}",
    )
    try:
        status: str = Status(payment.status)
    except ValueError:
        status = if_unparseable
    db.execute("REPLACE INTO payments VALUES (?, ?)", [payment.id, str(status)])
