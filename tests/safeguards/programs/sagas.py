import time

import easypost
import pytest
import stripe

from indoubt import Match
from safeguards.programs.marks import client, verdicts

CHARGE, LABEL = "stripe.charge.succeeded", "easypost.label.bought"


def charge(customer, order="7"):
    params = {"amount": 900, "currency": "usd", "customer": customer["id"], "metadata": {"order": order}}
    params |= {
        "payment_method": customer["invoice_settings"]["default_payment_method"],
        "confirm": True,
        "return_url": "https://shop.example/paid",
    }
    return client().payment_intents.create({**params, "off_session": True}, {"idempotency_key": f"charge/{order}"})


def buy(shipment):
    shipments = easypost.EasyPostClient("EZTKshop").shipment
    found = shipments.retrieve(shipment["id"])
    return found if found.postage_label else shipments.buy(found.id, rate=found.lowest_rate())


@pytest.mark.explore(only=["rejected"], max_faults=1)
@verdicts(
    ships_unpaid="missing-prerequisite stripe.payment_intents.create#1:rejected",
    other_order="missing-prerequisite",
    refunded_first="missing-prerequisite",
)
def test_require(world, bug):
    customer, shipment = world.stripe.add_customer("ada@example.com"), world.easypost.add_shipment(reference="7")

    def ship():
        try:
            payment = charge(customer, "8" if bug == "other_order" else "7")
            if bug == "refunded_first":
                client().refunds.create({"payment_intent": payment.id})
        except stripe.CardError:
            if bug != "ships_unpaid":
                raise
        buy(shipment)

    world.require(LABEL, after=CHARGE, on={"reference": "metadata.order"})
    world.require("stripe.refund.created", after=CHARGE, on="payment_intent")
    world.run(ship)


@pytest.mark.explore(only=["rejected"], max_faults=2)
@verdicts(
    gives_up="uncompensated easypost.shipments.buy#1:rejected",
    hides_failed_undo="uncompensated easypost.shipments.buy#1:rejected,stripe.refunds.create#1:rejected",
)
def test_all_or_undone(world, bug):
    customer, shipment = world.stripe.add_customer("ada@example.com"), world.easypost.add_shipment(reference="7")
    world.stripe.add_payment(100)  # someone else's, and no part of the saga
    work_orders = []

    def saga():
        try:
            payment = charge(customer)
        except stripe.CardError:
            return
        try:
            buy(shipment)
        except easypost.errors.ApiError:
            if bug == "gives_up":
                raise
            try:
                client().refunds.create({"payment_intent": payment.id})
            except stripe.StripeError:
                work_orders.extend([] if bug else [{"stuck": "refund"}])

    world.escalates_to(lambda: work_orders)
    world.expect(CHARGE, amount=900)
    world.expect(LABEL, reference="7")
    world.all_or_undone(CHARGE, LABEL)
    world.run(saga)


@pytest.mark.explore(only=["rejected"], max_faults=1)
@verdicts(keeps_the_money="uncompensated easypost.shipments.buy#1:rejected")
def test_a_group_with_an_arranged_member(world, bug):
    payment, shipment = world.stripe.add_payment(900), world.easypost.add_shipment(reference="7")

    def ship():
        try:
            buy(shipment)
        except easypost.errors.ApiError:
            if not bug:
                client().refunds.create({"payment_intent": payment["id"]})

    world.all_or_undone(Match(CHARGE, payment_intent=payment["id"]), LABEL)
    world.run(ship)


@pytest.mark.explore(only=["fails_later"], max_faults=1)
@verdicts(never_looks="uncompensated easypost.shipments.refund#1:fails_later")
def test_an_undo_that_fails_later(world, bug):
    first, second = (world.easypost.add_shipment(reference="7") for _ in range(2))
    shipments, work_orders = easypost.EasyPostClient("EZTKshop").shipment, []
    customer = world.stripe.add_customer("ada@example.com")

    def rebuy():
        charge(customer)
        shipments.refund(buy(first).id)
        buy(second)

    @world.recovery
    def sweep():
        if not bug and shipments.retrieve(first["id"]).refund_status == "rejected":
            work_orders[:] = ["a surplus label stands"]

    world.escalates_to(lambda: work_orders)
    world.all_or_undone(CHARGE, LABEL)
    world.run(rebuy)


@pytest.mark.explore(only=["slow", "reply_lost"], max_faults=1)
@verdicts(carries_on="over-budget stripe.payment_intents.create#1:reply_lost")
def test_deadline(world, bug):
    customer, deadline = world.stripe.add_customer("ada@example.com"), time.time() + 20

    def saga():
        payment = charge(customer)  # after a lost reply, this resend is itself past the deadline
        if time.time() > deadline and not bug:
            client().refunds.create({"payment_intent": payment.id}, {"idempotency_key": "undo"})
            return
        client().customers.update(customer["id"], {"name": "Paid"})

    world.run(saga, deadline_s=20)


@pytest.mark.explore(only=["reply_lost"], max_faults=1)
@verdicts(stuck="never-finished stripe.refunds.create#1:reply_lost")
def test_giving_up_at_the_deadline(world, bug):
    payment, deadline = world.stripe.add_payment(5000)["id"], time.time() + 20

    def job():
        if time.time() > deadline and not bug:
            raise TimeoutError("out of time")
        client().refunds.create({"payment_intent": payment})

    world.run(job, deadline_s=20)
