"""arq's own rules, one schedule at a time. Its settings name a host that does not exist."""

import asyncio
import threading
import time

import pytest
from arq import Retry, create_pool, cron, func
from arq.connections import RedisSettings

from indoubt import HarnessError, World

pytestmark = pytest.mark.filterwarnings("ignore:the task .* failed with no fault")
REDIS = RedisSettings("broker.invalid")


def declare(world, **options):
    async def startup(ctx):
        ctx["world"] = world

    world.queue({"functions": [ship, flaky, slow], "on_startup": startup, "redis_settings": REDIS, **options})


async def ship(ctx, order=1):
    ctx["world"].emit("ran", order=order, at=time.time())
    return order


async def flaky(ctx):
    await ship(ctx, ctx["job_try"])
    raise Retry(defer=10 * ctx["job_try"])


async def slow(ctx):
    await asyncio.sleep(60)


async def enqueue(*args, **options):
    return await (await create_pool(REDIS)).enqueue_job(*args, **options)


def runs(world):
    return [effect["order"] for effect in world.effects("ran")]


@pytest.mark.asyncio
@pytest.mark.parametrize("in_job", [False, True])
async def test_waiting_for_a_deferred_job(world, in_job):
    async def ask():
        return await (await enqueue("ship", 7, _defer_by=3)).result(timeout=5)

    declare(world)
    assert (world.run(ask) if in_job else await ask()) == 7


def test_a_killed_job_comes_back_when_its_lock_has_lapsed(world):
    declare(world, job_timeout=100)
    world.inject("ran#1:crash_after")
    world.run(enqueue, "ship")
    first, second = world.effects("ran")
    assert second["at"] - first["at"] == pytest.approx(110, abs=2)


@pytest.mark.parametrize(
    ("schedule", "times", "told"),
    [("ran#1:reply_lost", 1, True), ("queue.ship#1:task_duplicate", 2, False), ("queue.ship#1:task_early", 1, False)],
)
def test_an_error_is_final_and_a_job_may_repeat(world, schedule, times, told):
    declare(world)
    world.inject(schedule)
    world.run(enqueue, "ship")
    assert (len(runs(world)), world.told) == (times, told)


@pytest.mark.parametrize("fault", ["reply_lost", "crash_after"])
def test_a_job_id_makes_a_second_publish_harmless(world, fault):
    declare(world)
    world.inject(f"queue.ship#1:{fault}")
    world.run(lambda: enqueue("ship", _job_id="order-1"))
    assert runs(world) == [1]


def test_retries_run_out(world):
    declare(world, max_tries=3)
    world.run(enqueue, "flaky")
    times = [effect["at"] for effect in world.effects("ran")]
    assert (runs(world), world.told) == ([1, 2, 3], True)
    assert [round(each - times[0], -1) for each in times] == [0, 10, 30]


@pytest.mark.asyncio
async def test_a_timeout(world):
    declare(world, job_timeout=5)
    job = await enqueue("slow")
    world.settle()
    assert isinstance((await job.result_info()).result, TimeoutError)


def test_a_result_that_cannot_be_serialised_is_a_failure(world):
    async def lock(ctx):
        await ship(ctx)
        return threading.Lock()

    declare(world, functions=[func(lock, name="lock")])
    world.run(enqueue, "lock")
    assert (runs(world), world.told) == ([1], True)


def test_a_cron_job(world):
    async def tick(ctx):
        return runs(world) or await ship(ctx)

    declare(world, cron_jobs=[job := cron(tick, hour=3)])
    world.recovery(job)
    world.settle()
    assert runs(world) == [1]


@pytest.mark.parametrize(
    ("is_declared", "call", "error"),
    [
        (False, ("ship",), "the arq job ship .* no worker is declared"),
        (True, ("shipp",), "shipp .* not registered.* Did you mean ship"),
        (True, ("ship", threading.Lock()), "serialise the arguments of the task ship"),
    ],
)
def test_bad_input(is_declared, call, error):
    with pytest.raises(HarnessError, match=error), World() as world:
        if is_declared:
            declare(world)
        world.run(enqueue, *call)
