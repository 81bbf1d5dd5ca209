"""The applications behind the examples of a Redis lock, a task and a mail."""

import smtplib
from email.message import EmailMessage
from types import SimpleNamespace

import celery
import fakeredis
import pytest
import stripe

from manual.blocks import example

stripe.api_key = "sk_test_example"
app = celery.Celery("shop", broker="redis://localhost/0")


@pytest.fixture
def redis():
    return fakeredis.FakeRedis(server=fakeredis.FakeServer())


@pytest.fixture
def order(world):
    return SimpleNamespace(id="o-1", email="ada@example.com", payment=world.stripe.add_payment(5000)["id"])


def refund_unless_done(order):
    if not stripe.Refund.list(payment_intent=order.payment).data:
        stripe.Refund.create(payment_intent=order.payment, amount=500)


@app.task(autoretry_for=(stripe.StripeError,), retry_backoff=600)
def refund(payment):
    stripe.Refund.create(payment_intent=payment, idempotency_key=f"refund:{payment}")


def send_receipt(order):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "shop@example.com", order.email, "Your receipt"
    with smtplib.SMTP("mail.example.com", timeout=10) as server:
        server.send_message(message)


test_lock = example("docs/databases.md", "redis.lock").test(refund_unless_done=refund_unless_done)
test_task = example("docs/queues.md", "refund.delay").test(refund=refund)
test_receipt = example("docs/mail.md", "def test_receipt").test(send_receipt=send_receipt)
