"""Whichever fact a job compares before it uses an approval, it notices the change. One that compares none fails."""

import pytest
import requests
import stripe

from indoubt.service import ObjectType, Service
from safeguards.programs.marks import verdicts

stripe.api_key = "sk_test_rechecks"


def shopify(id_, fields):
    query = f'{{ order(id: "{id_}") {{ {fields} }} }}'
    url, token = "https://a.myshopify.com/admin/api/2026-01/graphql.json", {"X-Shopify-Access-Token": "shpat_1"}
    return requests.post(url, json={"query": query}, headers=token).json()["data"]["order"]


class Bank(Service):
    name, hosts, types = "bank", ("bank.example",), (ObjectType("bill"),)


def payment(world):
    return world.stripe.add_payment(5000)["id"]


def order(world):
    return world.shopify.create_order(email="ada@example.com")["id"]


def invoice(world):
    customer = world.stripe.add_customer("ada@example.com")["id"]
    stripe.InvoiceItem.create(customer=customer, amount=2000, currency="usd")
    draft = stripe.Invoice.create(customer=customer, pending_invoice_items_behavior="include")
    return draft.finalize_invoice().id


def bill(world):
    world.bank = world.add(Bank())
    return world.bank.store.create("bill", {"id": "b-1", "amount": "12.50", "payee": {"iban": "GB00X1"}})["id"]


FACTS = {
    "amount": (payment, lambda world, id_: stripe.PaymentIntent.retrieve(id_).amount),
    "refunded": (payment, lambda world, id_: stripe.Charge.list(payment_intent=id_).data[0].amount_refunded),
    "refunds": (payment, lambda world, id_: len(stripe.Refund.list(payment_intent=id_).data)),
    "lines": (invoice, lambda world, id_: [line.amount for line in stripe.Invoice.retrieve(id_).lines.data]),
    "email": (
        lambda world: world.stripe.add_customer("ada@example.com")["id"],
        lambda world, id_: stripe.Customer.retrieve(id_).email,
    ),
    "total": (order, lambda world, id_: shopify(id_, "totalPriceSet { shopMoney { amount } }")),
    "buyer": (order, lambda world, id_: shopify(id_, "email")),
    "stamp": (order, lambda world, id_: shopify(id_, "updatedAt")),
    "requester": (
        lambda world: world.zendesk.add_ticket("Broken lamp")["id"],
        lambda world, id_: world.zendesk.ticket(id_)["requester_id"],
    ),
    "payee": (bill, lambda world, id_: world.bank.store.get("bill", id_)["payee"]),
}


@pytest.mark.explore(only=["changed_after_approval"], max_faults=1)
@verdicts(compares_nothing="unapproved-effect approval#1:changed_after_approval")
@pytest.mark.parametrize("fact", FACTS)
def test_recheck(world, bug, fact):
    arrange, read = FACTS[fact]
    shown = read(world, id_ := arrange(world))

    def execute():
        if read(world, id_) == shown or bug:
            world.emit("payout")

    world.expect("payout")
    world.approve("payout", watch=[id_])
    world.run(execute)
