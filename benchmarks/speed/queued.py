"""The job of `explored.py`, run as a job and as the one task of a job. `LIBRARY` says whose task."""

import os

import pytest

from benchmarks.speed.explored import CLIENT, ROUNDS, note, refund
from benchmarks.speed.measuring import cpu_s


def work(payment):
    refund(CLIENT, payment)


def through_celery():
    from celery import Celery

    return Celery("speed", broker="memory://").task(work).delay, None


def through_dramatiq():
    import dramatiq
    from dramatiq.brokers.stub import StubBroker

    return dramatiq.actor(work, broker=StubBroker()).send, None


def through_rq():
    import fakeredis
    import rq

    queue = rq.Queue(connection=fakeredis.FakeRedis())
    return lambda payment: queue.enqueue(work, payment), None


def through_arq():
    import arq

    async def task(ctx, payment):
        work(payment)

    pool = arq.ArqRedis(host="broker.invalid")
    return lambda payment: pool.enqueue_job("task", payment), {"functions": [arq.func(task, name="task")]}


PUBLISH, WORKER = globals()[f"through_{os.environ['LIBRARY']}"]()


@pytest.fixture(scope="module")
def side(request):
    """As in `explored.py`, a run lasts from its start to the start of the next."""
    starts = []
    yield request.param[0], starts
    note(request.param[0], (starts[-1] - starts[2]) / (len(starts) - 3))


@pytest.mark.explore(only=["slow"], max_faults=3)
@pytest.mark.parametrize("side", [(name, turn) for turn in range(ROUNDS) for name in ("job", "task")], indirect=True)
def test_tasks(world, side):
    side[1].append(cpu_s())
    if WORKER:
        world.queue(WORKER)
    world.expect("stripe.refund.created")
    world.run(PUBLISH if side[0] == "task" else work, world.stripe.add_payment(5000)["id"])
