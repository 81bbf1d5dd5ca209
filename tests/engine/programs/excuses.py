"""What excuses a missing effect, and what makes two effects no repeat. Each name ends in the right verdict."""

import time
from contextlib import suppress

import pytest
import requests

from indoubt.service import Idempotency, Kind, ObjectType, Service, route

only = lambda *faults, most=1: pytest.mark.explore(only=faults, max_faults=most, max_runs=None)  # noqa: E731


class Bank(Service):
    name, hosts = "bank", ("bank.example",)
    idempotency = Idempotency("Idempotency-Key", keeps_errors=True)
    kinds = (Kind("paid", "financial", fields=("to", "amount"), identity=("to",)),)
    types = (ObjectType("payment"),)

    @route("POST", "/payments", "pay", effects=["paid"])
    def pay(self, call):
        payment = self.store.create("payment", {"id": self.new_id("p_"), **call.args})
        self.effect("paid", **payment)
        return payment

    @route("GET", "/payments", "list")
    def list(self, call):
        return {"data": call.page(self.store.all("payment"), 100)[0]}


class Refused(Exception):
    pass


def pay(to, key=None, amount=5):
    headers = {"Authorization": "Bearer static", **({"Idempotency-Key": key} if key else {})}
    reply = requests.post(
        "https://bank.example/payments", json={"to": to, "amount": amount}, headers=headers, timeout=5
    )
    if reply.status_code == 422:
        raise Refused(to)
    reply.raise_for_status()


def payments():
    return requests.get("https://bank.example/payments", timeout=5).json()["data"]


@pytest.fixture(autouse=True)
def bank(world):
    return world.add(Bank())


def batch(world, on_refusal, orders=("A1", "A2", "A3"), **options):
    review = []

    def pay_all():
        for order in orders:
            try:
                pay(order, f"key-{order}")
            except Refused:
                if on_refusal(review, order) == "stop":
                    return

    for order in orders:
        world.expect("bank.paid", to=order)
    world.escalates_to(lambda: review, **options)
    world.run(pay_all)


@only("rejected", most=2)
def test_each_refusal_is_filed__clean(world):
    batch(world, lambda review, order: review.append(f"could not pay {order}."))


@only("rejected")
def test_the_rest_are_dropped__lost_effect(world):
    batch(world, lambda review, order: review.append({"order": order}) or "stop")


@only("rejected")
def test_the_wrong_order_is_filed__lost_effect(world):
    batch(world, lambda review, order: review.append(["A1"]))


@only("rejected")
def test_an_escalation_that_names_nothing__clean(world):
    batch(world, lambda review, order: review.append("the batch stopped") or "stop")


@only("rejected")
def test_a_rows_own_id_names_no_order__clean(world):
    batch(world, lambda review, order: review.append({"id": 1, "why": "refused"}) or "stop", orders=(1, 2))


@only("rejected")
def test_a_small_number_under_its_name__lost_effect(world):
    batch(world, lambda review, order: review.append({"id": 2, "to_id": order + 0}) or "stop", orders=(7, 8))


@only("rejected")
def test_covers_says_that_the_rest_go_with_it__clean(world):
    covers = lambda item, match: item <= match.fields["to"]  # noqa: E731
    batch(world, lambda review, order: review.append(order) or "stop", covers=covers)


@only("rejected")
def test_covers_says_that_it_is_of_nothing__lost_effect(world):
    batch(world, lambda review, order: review.append("see the log"), covers=lambda item, match: False)


@only("rejected")
def test_later_steps_go_with_their_order__clean(world):
    review = []

    def job():
        try:
            pay("A1", "key")
        except Refused:
            review.append("A1")
        else:
            world.emit("mail.sent", address="ada@example.com")

    world.expect("bank.paid", to="A1")
    world.expect("mail.sent", address="ada@example.com")
    world.escalates_to(lambda: review)
    world.run(job)


def outbox(world, tries, **period):
    failures = []

    def relay():
        if len(failures) < tries:
            try:
                pay("A1", "key") if not payments() else None
            except Refused:
                failures.append(time.time())

    world.expect("bank.paid")
    world.escalates_to(lambda: failures[tries - 1 :])
    world.recovery(relay, **period)
    world.run(payments)


@only("rejected")
def test_dead_letter_after_twenty_tries__clean(world):
    outbox(world, 20, every_s=60)


@only("rejected")
def test_dead_letter_after_sixty_tries__lost_effect(world):
    outbox(world, 60)


@only("slow")
def test_a_later_jobs_effect_is_not_waited_for__clean(world):
    world.expect("bank.paid", times=2)
    world.recovery(lambda: None)
    started = time.time()
    world.run(pay, "A1", "one")
    assert time.time() - started < 3 * 3600
    world.run(pay, "A2", "two")


def relay_on_keys(world, *, looks):
    sent = []

    def relay():
        if not sent and not (looks and payments()):
            pay("A1", "key")
        sent.append(True)

    world.recovery(relay)
    world.settle()


@only("reply_lost", "long_delay", most=2)
def test_a_late_sweep_trusts_the_key__duplicate_effect(world):
    relay_on_keys(world, looks=False)


@only("reply_lost", "long_delay", most=2)
def test_a_late_sweep_looks_first__clean(world):
    relay_on_keys(world, looks=True)


def pay_unless_seen(looks, wait_s=0):
    time.sleep(wait_s)
    if not [each for _ in range(looks) for each in payments()]:
        pay("A1")


@only("late_commit")
def test_three_looks_miss_a_late_write__duplicate_effect(world):
    world.run(pay_unless_seen, 3)


@only("late_commit")
def test_a_late_write_is_waited_out__clean(world):
    world.run(pay_unless_seen, 3, 120)


@only("stored_error", "token_expired")
def test_a_keyed_call_that_raises__clean(world):
    world.expect("bank.paid")
    world.run(pay, "A1", "key")


@only("outage")
def test_a_racer_waits_for_the_holder__clean(world):
    lease = []

    def work(name):
        if lease not in ([], [name], ["done"]):
            raise RuntimeError("leased")
        if lease != ["done"]:
            lease[:] = [name]
            pay("A1", "key")
            lease[:] = ["done"]

    world.race(lambda: work("one"), lambda: work("two"))


def sell(world, remembers):
    returned = set()

    def job():
        for order in ("A1", "A2"):
            try:
                pay(order, order)
            except Refused:
                if not (remembers and order in returned):
                    world.emit("stock.returned", sku="hat")
                returned.add(order)

    world.run(job)


@only("rejected", "redelivered", most=3)
def test_stock_goes_back_for_each_refusal__clean(world):
    sell(world, remembers=True)


@only("rejected", "redelivered", most=2)
def test_stock_goes_back_again__duplicate_effect(world):
    sell(world, remembers=False)


@only("rejected", most=2)
def test_a_sweep_puts_the_stock_back__clean(world):
    declined = []

    def job():
        for order in ("A1", "A2"):
            try:
                pay(order, order)
            except Refused:
                declined.append(order)

    world.recovery(lambda: [world.emit("stock.returned", sku="hat") for _ in map(declined.remove, declined[:])])
    world.run(job)


def pay_then_credit(key):
    pay("A1", key)
    try:
        pay("voucher", "voucher")
    except Refused:
        with suppress(Refused):
            pay("A1", "instead", amount=2)


@only("rejected")
def test_a_second_payment_that_is_allowed__clean(world):
    world.expect("bank.paid", to="A1", amount=5)
    world.expect("bank.paid", to="A1", amount=2, at_most=1)
    world.expect("bank.paid", to="voucher", at_most=1)
    world.run(pay_then_credit, "key")


@only("reply_lost")
def test_room_for_another_is_none_for_a_resend__duplicate_effect(world):
    world.expect("bank.paid", times=1, at_most=4)
    world.run(pay_then_credit, None)


@only("reply_lost")
def test_a_message_may_come_twice__clean(world):
    world.expect("mail.sent", times=1, at_most=2)
    world.run(lambda: world.emit("mail.sent", address="ada@example.com"))


def sync(world, bank, *, follows):
    copies = {}
    for to in ("A1", "A2"):
        bank.store.create("payment", {"id": to, "to": to})

    def job():
        found = payments()
        copies.update({each["id"]: {"to": each["to"]} for each in (found + payments() if follows else found)})

    world.mirror("bank.payment", lambda: copies)
    world.run(job)


@only("short_page")
def test_a_sync_loses_an_object__diverged(world, bank):
    sync(world, bank, follows=False)


@pytest.mark.explore(only=["server_error", "redelivered"], max_faults=1)
def test_a_sync_that_is_retried__clean(world, bank):
    sync(world, bank, follows=True)


@only("redelivered")
def test_paths_and_subsets__clean(world):
    world.expect("issue.filed", **{"fields.summary": "Bug"})
    world.expect("issue.filed", fields={"project": {"key": "OPS"}})
    world.expect("issue.filed", times=0, fields={"project": {"key": "HR"}})
    fields = {"summary": "Bug", "project": {"key": "OPS", "id": 1}}
    world.run(lambda: world.effects("issue.filed") or world.emit("issue.filed", fields=fields))
