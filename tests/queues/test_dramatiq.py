"""Dramatiq's own rules, one schedule at a time."""

import asyncio
import time

import dramatiq
import pytest
import redis
from dramatiq.brokers.redis import RedisBroker
from dramatiq.brokers.stub import StubBroker
from dramatiq.middleware import GroupCallbacks
from dramatiq.rate_limits.backends import StubBackend
from dramatiq.results import ResultFailure, Results
from dramatiq.results.backends import RedisBackend

from indoubt import HarnessError, World

pytestmark = pytest.mark.filterwarnings("ignore:the task .* failed with no fault")


@pytest.fixture
def broker():
    broker = RedisBroker(host="broker.invalid")
    broker.add_middleware(Results(backend=RedisBackend(host="broker.invalid"), store_results=True))
    broker.add_middleware(GroupCallbacks(StubBackend()))
    return broker


def actor_of(broker, world, **options):
    @dramatiq.actor(broker=broker, **options)
    def ship(order=1):
        world.emit("ran", order=order, at=time.time())
        return order + 1

    return ship


def runs(world):
    return [effect["order"] for effect in world.effects("ran")]


def result_of(message, broker):
    return message.get_result(backend=broker.get_results_backend(), block=True, timeout=3_600_000)


@pytest.mark.parametrize("schedule", ["ran#1:crash_after", "ran#1:reply_lost", "queue.ship#1:task_duplicate"])
def test_a_message_runs_at_least_once(world, broker, schedule):
    world.inject(schedule)
    world.run(actor_of(broker, world).send)
    assert (runs(world), world.told) == ([1, 1], False)


def test_retries_run_out_and_call_back(world, broker):
    heard = []
    dramatiq.actor(lambda message, info: heard.append(info), actor_name="exhausted", broker=broker)
    flaky = dramatiq.actor(
        lambda: 1 / 0, actor_name="flaky", broker=broker, max_retries=2, on_retry_exhausted="exhausted"
    )
    with pytest.raises(ResultFailure, match="ZeroDivisionError"):
        result_of(flaky.send(), broker)
    world.settle()
    assert heard == [{"retries": 2, "max_retries": 2}]
    assert [each.number for each in world.history.attempts if each.label == "flaky"] == [1, 2, 3]
    assert world.told


def test_delays_pipelines_and_groups(world, broker):
    ship, began = actor_of(broker, world), time.time()
    assert result_of(ship.send_with_options(args=(0,), delay=90_000), broker) == 1
    assert time.time() - began == pytest.approx(90, abs=2)
    line = dramatiq.pipeline([ship.message(1), ship.message()], broker=broker).run()
    assert world.run(result_of, line.messages[-1], broker) == 3
    both = dramatiq.group([ship.message(5), ship.message(6)], broker=broker)
    both.add_completion_callback(ship.message(7))
    world.run(both.run)
    assert runs(world) == [0, 1, 2, 5, 6, 7]


def test_a_time_limit(world, broker):
    slow = dramatiq.actor(lambda: time.sleep(60), actor_name="slow", broker=broker, time_limit=5000, max_retries=0)
    began = time.time()
    with pytest.raises(ResultFailure, match="TimeLimitExceeded"):
        result_of(slow.send(), broker)
    assert time.time() - began == pytest.approx(5, abs=2)


def test_an_async_actor(world, broker):
    @dramatiq.actor(broker=broker)
    async def nap():
        return await asyncio.sleep(30, "rested")

    assert result_of(nap.send(), broker) == "rested"


def test_a_lost_publish_raises_the_brokers_own_error(world, broker):
    ship = actor_of(broker, world)

    def view():
        with pytest.raises(redis.TimeoutError):
            ship.send()

    world.inject("queue.ship#1:reply_lost")
    world.run(view)
    assert runs(world) == [1]


def test_a_test_that_joins_its_stub_broker_still_works(world):
    broker = StubBroker()
    actor_of(broker, world).send(4)
    broker.join("default")
    assert runs(world) == [4]


def test_a_periodic_actor(world, broker):
    world.recovery(dramatiq.actor(lambda: None, actor_name="tick", broker=broker))
    world.settle()
    assert [each.label for each in world.history.attempts if each.role == "task"] == ["tick", "tick"]


@pytest.mark.parametrize(
    ("name", "argument", "error"),
    [("shipp", 1, "the task shipp .* no such actor"), ("ship", object(), "serialise the arguments of the task ship")],
)
def test_bad_input(broker, name, argument, error):
    with pytest.raises(HarnessError, match=error), World() as world:
        world.run(broker.enqueue, actor_of(broker, world).message(argument).copy(actor_name=name))
