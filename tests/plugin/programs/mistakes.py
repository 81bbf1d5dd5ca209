"""Tests that cannot be judged. None may pass, and each message must name the cause."""

import contextlib
import pathlib

import httpx
import pytest
import stripe

stripe.api_key = "sk_test_example"
explore = pytest.mark.explore(max_faults=1)


def customer():
    return stripe.Customer.create(email="a@example.com", idempotency_key="k")


@pytest.mark.explore(only=["reply_lots"])
def test_unknown_fault(world):
    world.run(customer)


@pytest.mark.explore(max_fault=1)
def test_unknown_option(world):
    world.run(customer)


@explore
def test_no_world():
    customer()


@explore
def test_unknown_kind(world):
    world.expect("stripe.refund.create")


@explore
def test_unknown_vendor(world):
    world.expect("strpie.refund.created", times=0)


@explore
def test_unknown_field(world):
    world.expect("stripe.refund.created", ammount=1)


@explore
def test_unknown_emitted_field(world):
    world.expect("door.opened", times=0, dor=1)
    world.run(lambda: world.emit("door.opened", door=1))


def test_bad_schedule(world):
    world.inject("stripe.customers.create:reply_lost")


def test_never_fired(world):
    world.inject("stripe.customer.create#1:reply_lost")
    world.run(customer)


@explore
def test_no_job(world):
    customer()


@explore
def test_no_point(world):
    world.run(int)


@pytest.mark.explore(only=["switch"])
def test_no_chosen_fault(world):
    world.run(customer)


@explore
def test_late_declaration(world):
    world.run(customer)
    world.expect("stripe.customer.created")


@explore
def test_swallowed_unknown_host(world):
    def job():
        with contextlib.suppress(BaseException):
            httpx.post("https://vendor.invalid/pay")
        return "fine"

    world.run(job)


def test_unknown_route(world):
    with contextlib.suppress(BaseException):
        httpx.post("https://api.stripe.com/v1/refund", headers={"Authorization": "Bearer sk_test_example"})


@explore
def test_file_that_outlives_a_run(world):
    done = pathlib.Path("done")
    world.run(lambda: done.exists() or done.write_text(str(customer())))


@explore
def test_broken_loader(world):
    world.escalates_to(lambda: 1 / 0)
    world.run(customer)


@explore
def test_broken_invariant(world):
    world.invariant(lambda history: history.nope)
    world.run(customer)


@explore
def test_own_exception(world):
    world.run(lambda: {}["order"])
