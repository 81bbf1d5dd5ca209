"""Searches that shards could get wrong. Each run notes its schedule in `runs.txt`."""

import pytest
import requests
import stripe

from indoubt.core.schedule import spell
from indoubt.service import Service, route


@pytest.fixture
def noted(world, request):
    yield
    with open(request.path.with_name("runs.txt"), "a") as runs:
        print(request.node.originalname, spell(tuple(world.faults)), file=runs)


def customers(world, count):
    client = stripe.StripeClient("sk_test_1", max_network_retries=1)
    create = client.v1.customers.create
    world.run(lambda: [create({"name": f"c{n}"}, {"idempotency_key": f"k{n}"}) for n in range(count)])
    return {fault.n for fault in world.faults}


@pytest.mark.explore(only=["slow"], max_faults=3, max_runs=None)
def test_exhaustive(world, noted):
    customers(world, 4)


@pytest.mark.explore(only=["server_error", "slow"], max_runs=15)
def test_budget(world, noted):
    customers(world, 3)


@pytest.mark.explore(only=["slow"], max_faults=3, max_runs=8)
def test_budget_ends_at_depth_three(world, noted):
    customers(world, 4)


@pytest.mark.explore(only=["server_error", "slow", "crash_after"], max_runs=1000)
def test_a_budget_that_is_never_reached(world, noted):
    customers(world, 2)


@pytest.mark.explore(only=["slow"], max_runs=2)
def test_a_history_that_cannot_be_pickled(world, noted):
    class Local(Service):
        name, hosts = "local", ("local.invalid",)

        @route("GET", "/", "look")
        def look(self, call):
            call.args["how"] = lambda: None

        def intent(self, call):
            return None

    world.add(Local())
    world.run(lambda: [requests.get("https://local.invalid/") for _ in range(3)])


@pytest.mark.parametrize("how", [pytest.param("searched", marks=pytest.mark.explore(only=["slow"])), "plain"])
def test_marked_by_a_parameter(world, how):
    customers(world, 4)


@pytest.mark.parametrize(
    "budget",
    [pytest.param(runs, marks=pytest.mark.explore(only=["slow"], max_runs=runs), id=str(runs)) for runs in (None, 200)],
)
def test_a_single_and_a_pair_fail(world, budget):
    assert customers(world, 3) not in ({2}, {1, 3})


@pytest.mark.explore(only=["slow"])
def test_a_pair_fails(world):
    assert customers(world, 3) != {1, 3}


@pytest.mark.explore(only=["slow"], max_faults=1)
def test_one_fault(world):
    customers(world, 1)


@pytest.mark.explore(only=["slow"], max_faults=1)
def test_each_process_has_its_own_order(world, request):
    """As a loop over a set has. The name that matters falls to no shard."""
    names = {"shard1": "abc", "shard2": "bca", "shard3": "abc"}.get(request.node.name[-10:-4], "abc")
    client = stripe.StripeClient("sk_test_1")
    world.run(lambda: [client.v1.customers.create({"name": name}) for name in names])
    assert [names[fault.n - 1] for fault in world.faults] != ["b"]


@pytest.mark.explore(only=["slow"], max_faults=1)
def test_a_fresh_folder_in_each_request(world, noted, tmp_path):
    client = stripe.StripeClient("sk_test_1")
    world.run(lambda: [client.v1.customers.create({"name": f"{tmp_path}/{n}"}) for n in range(3)])


@pytest.mark.xfail(strict=True)
@pytest.mark.explore(only=["slow"], max_faults=1)
def test_a_known_bug(world):
    assert customers(world, 3) != {2}


@pytest.mark.explore(only=["slow"], max_runs=14)
def test_a_budget_one_short(world):
    customers(world, 6)
