"""dj-stripe's Checkout, webhook and refund paths."""

from decimal import Decimal

import pytest
import stripe
from django.conf import settings
from django.contrib.auth.models import User
from django.core.wsgi import get_wsgi_application
from djstripe import models
from djstripe.settings import djstripe_settings

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.explore(max_faults=1)]


@pytest.fixture(autouse=True)
def account(world, monkeypatch):
    monkeypatch.setattr(stripe, "api_key", settings.STRIPE_TEST_SECRET_KEY)
    monkeypatch.setattr(stripe, "enable_telemetry", False)
    world.stripe.api_version = djstripe_settings.STRIPE_API_VERSION


def listen(world, *events):
    endpoint = models.WebhookEndpoint.objects.create(
        id="we_1", enabled_events=["*"], livemode=False, secret=world.stripe.webhook_secret, url="https://shop.example"
    )
    path = f"/stripe/webhook/{endpoint.djstripe_uuid}/"
    world.webhooks(world.stripe, get_wsgi_application(), path=path, events=events or None)


def buy_a_plan(world):
    user, price = (
        User.objects.create(username="ada", email="ada@example.com"),
        world.stripe.add_price(2900, "usd", "month"),
    )
    customer, _ = models.Customer.get_or_create(subscriber=user)

    def start():
        items = [{"price": price["id"], "quantity": 1}]
        made = models.Session._api_create(
            customer=customer.id, mode="subscription", line_items=items, success_url="https://shop.example/done"
        )
        models.Session.sync_from_stripe_data(made)

    world.run(start)
    for session in models.Session.objects.all()[:1]:
        world.stripe.complete_checkout(session.id)
    world.settle()


def statuses():
    return {each.id: each.stripe_data["status"] for each in models.Subscription.objects.all()}


@pytest.mark.explore(max_faults=1, only=["reply_lost", "webhook_*"], exclude=["webhook_dropped", "webhook_overlap"])
def test_checkout_and_its_webhooks__clean(world):
    """Faults and overlaps at each of its SQL statements would take many minutes."""
    listen(world, "checkout.session.completed", "customer.subscription.*")
    buy_a_plan(world)
    assert list(statuses().values()) == ["active"]


@pytest.mark.explore(max_faults=0)
def test_every_event_of_a_renewal_and_a_cancellation__clean(world):
    listen(world)
    buy_a_plan(world)
    world.clock.advance(32 * 86_400)
    world.settle()
    assert [each.stripe_data["status"] for each in models.Invoice.objects.all()] == ["paid", "paid"]
    world.stripe.cancel_subscription(*statuses())
    world.settle()
    assert list(statuses().values()) == ["canceled"]
    assert not models.WebhookEventTrigger.objects.filter(processed=False).exists()


def synced_charge(world, amount, currency):
    charge = world.stripe.add_payment(amount, currency)["latest_charge"]
    return models.Charge.sync_from_stripe_data(stripe.Charge.retrieve(charge))


def test_a_partial_refund__duplicate_effect(world):
    """`Charge.refund` takes no idempotency key."""
    charge = synced_charge(world, 5000, "usd")
    world.expect("stripe.refund.created", amount=1500)
    world.run(charge.refund, Decimal(15))


def test_a_refund_of_100_yen__unexpected_effect(world):
    """It multiplies by 100 whatever the currency, and so refunds 10,000."""
    charge = synced_charge(world, 50_000, "jpy")
    world.expect("stripe.refund.created", amount=100)
    world.run(charge.refund, Decimal(100))
