import pytest
from django.core.wsgi import get_wsgi_application
from shop import tasks
from shop.models import Order

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def order(world, settings):
    tasks.redis.flushdb()
    settings.STRIPE_WEBHOOK_SECRET = world.stripe.webhook_secret
    world.webhooks(world.stripe, get_wsgi_application(), events=["payment_intent.succeeded"])
    world.recovery(tasks.catch_up)
    world.escalates_to(lambda: Order.objects.filter(state="mailing"))

    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.transfer.created", destination="acct_1", amount=4500)
    world.expect("smtp.email.sent", to="ann@example.com", subject="Your receipt")
    return Order.objects.create(payment=payment, email="ann@example.com", seller="acct_1", cents=5000)


@pytest.mark.explore
def test_webhook(world, order):
    world.settle()


@pytest.mark.explore
def test_buyer_returns(world, order, client):
    world.run(client.get, f"/thanks/{order.payment}/", attempts=1, caller_waits=True)
