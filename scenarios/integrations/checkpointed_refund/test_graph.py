import pytest
import stripe

from scenarios.integrations.checkpointed_refund.graph import handle, refund_keyed


def refund_once(world, folder, node):
    payment = stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    )
    world.expect("stripe.refund.created", payment_intent=payment.id, amount=1500)
    world.run(handle, str(folder / "graph.db"), payment.id, node)


@pytest.mark.explore(max_faults=1)
def test_a_keyed_node_refunds_once(world, tmp_path, monkeypatch):
    monkeypatch.setattr(stripe, "api_key", "sk_test_example")
    refund_once(world, tmp_path, refund_keyed)
