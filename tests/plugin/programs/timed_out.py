"""A timeout as pytest-timeout makes it, striking where an exception is dropped."""

import signal

import pytest
import stripe

signal.signal(signal.SIGALRM, lambda *_: pytest.fail("Timeout (>1.0s) from pytest-timeout."))


class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGALRM)


@pytest.mark.explore(only=["slow"])
def test_timed_out(world):
    world.run(stripe.StripeClient("sk_test_1").v1.customers.create)
    if world.faults:
        Finalized()
