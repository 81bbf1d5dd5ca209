"""The Checkout, webhook and refund paths of django-payments."""

from contextlib import suppress
from decimal import Decimal

import pytest
import stripe
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from payments import RedirectNeeded
from payments.stripe.providers import stripe_enabled_events
from shop.models import Payment

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.explore(max_faults=1)]


@pytest.fixture
def payment(world, monkeypatch):
    monkeypatch.setattr(stripe, "enable_telemetry", False)
    world.stripe.api_version, world.stripe.webhook_secret = stripe.api_version, settings.STRIPE["endpoint_secret"]
    world.webhooks(world.stripe, get_wsgi_application(), path="/process/stripe/", events=stripe_enabled_events)
    made = Payment.objects.create(variant="stripe", total=Decimal(50), currency="USD", billing_email="ada@example.com")
    return lambda: Payment.objects.get(pk=made.pk)


def open_checkout(payment):
    with suppress(RedirectNeeded):
        payment().get_form()


def pay(world, payment):
    world.stripe.complete_checkout(payment().transaction_id)
    world.settle()


@pytest.mark.explore(max_faults=1, exclude=["webhook_dropped"])
def test_checkout_and_its_webhook__clean(world, payment):
    world.run(open_checkout, payment)
    pay(world, payment)
    assert (payment().status, payment().captured_amount) == ("confirmed", 50)


def test_an_abandoned_checkout__assertion(world, payment):
    """Only a webhook tells it, so the payment waits for ever if that one is dropped."""
    open_checkout(payment)
    world.stripe.expire_checkout(payment().transaction_id)
    world.settle()
    assert payment().status == "rejected"


def test_a_partial_refund__duplicate_effect(world, payment):
    """The provider sends no idempotency key."""
    open_checkout(payment)
    pay(world, payment)
    world.expect("stripe.refund.created", amount=1500)
    world.run(lambda: payment().refund(Decimal(15)))
