import pytest
import stripe


@pytest.fixture(autouse=True)
def stripe_key(monkeypatch):
    monkeypatch.setattr(stripe, "api_key", "sk_test_example")


@pytest.fixture
def payment(world):
    return stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    ).id
