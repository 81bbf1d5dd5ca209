import pytest
import stripe


@pytest.fixture(autouse=True)
def sdk_settings(monkeypatch):
    monkeypatch.setattr(stripe, "api_key", "sk_test_example")
    monkeypatch.setattr(stripe, "enable_telemetry", False)
    monkeypatch.setattr(stripe, "default_http_client", None)


@pytest.fixture
def pay(world):
    def pay(amount=5000, card="pm_card_visa", **more):
        return stripe.PaymentIntent.create(
            amount=amount,
            currency="usd",
            payment_method=card,
            confirm=True,
            return_url="https://shop.example/paid",
            **more,
        )

    return pay


@pytest.fixture
def refusal():
    def refusal(call, *args, **kwargs):
        with pytest.raises(stripe.StripeError) as caught:
            call(*args, **kwargs)
        return caught.value

    return refusal
