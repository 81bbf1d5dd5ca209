"""Failures to draw: one with hostile text and credentials, and one of over 200 events."""

import pytest
import stripe

stripe.api_key = "sk_test_51Secret0Secret0Secret"
HOSTILE = '</pre><script>document.title="hacked"</script><img src=x onerror=document.title="hacked">'


@pytest.mark.explore(max_faults=1)
def test_hostile(world):
    world.webhooks("stripe", lambda delivery: None)
    world.secret("+12025550123")
    world.run(lambda: stripe.Customer.create(phone="+1 (202) 555-0123", name=HOSTILE, description=stripe.api_key))


def test_long(world):
    world.expect("mail.sent", text=HOSTILE)
    world.run(lambda: [world.emit("mail.sent", text=HOSTILE, n=n) for n in range(200)])


@pytest.mark.explore(only=["slow", "rejected", "throttled"], max_faults=1)
def test_sound(world):
    handed_over = []

    def job():
        try:
            stripe.PaymentIntent.create(
                amount=500,
                currency="usd",
                payment_method="pm_card_visa",
                confirm=True,
                return_url="https://shop.example/paid",
            )
        except stripe.CardError:
            handed_over.append("declined")

    world.escalates_to(lambda: handed_over)
    world.run(job, attempts=1)
