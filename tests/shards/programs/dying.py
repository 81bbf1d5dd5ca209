"""A worker dies in the middle of a run that the other shard needs."""

import os

import pytest
import stripe

from indoubt.core.schedule import spell


@pytest.mark.explore(only=["slow"])
def test_dies_once(world, request):
    client = stripe.StripeClient("sk_test_1")
    world.run(lambda: [client.v1.customers.create({"name": f"c{n}"}) for n in range(3)])
    schedule, died = spell(tuple(world.faults)), request.path.with_name("died")
    if schedule == "stripe.customers.create#2:slow" and not died.exists():
        died.touch()
        os._exit(1)
    with open(request.path.with_name("runs.txt"), "a") as runs:
        print(request.node.originalname, schedule, file=runs)
