"""RQ's own rules, one schedule at a time. Its client names a host that does not exist."""

import threading
import time
from datetime import timedelta

import fakeredis
import pytest
import redis
import stripe
from rq import Callback, Queue, Retry, SimpleWorker, get_current_job
from rq.job import Job

from indoubt import HarnessError, World

pytestmark = pytest.mark.filterwarnings("ignore:the task .* failed with no fault")
SHIP = f"queue.{__name__}.ship"


@pytest.fixture
def queue():
    return Queue(connection=redis.Redis("broker.invalid"), is_async=False)


def ship(order=1):
    stripe.Customer.create(name=str(order))
    return order


def on_failure(job, connection, kind, error, traceback):
    ship(kind.__name__)


def nap(seconds):
    time.sleep(seconds)


def note_in_redis():
    get_current_job().connection.set("seen", "yes")


def runs(world):
    return [call.args["name"] for call in world.history.calls if call.accepted]


def test_a_job_runs_after_its_publisher_even_on_a_synchronous_queue(world, queue):
    job = world.run(lambda: (queue.enqueue(ship, 2), ship(1))[0])
    assert runs(world) == ["1", "2"]
    assert Job.fetch(job.id, queue.connection).return_value() == 2


@pytest.mark.parametrize("fault", ["crash_after", "crash_after=child", "reply_lost"])
@pytest.mark.parametrize(("retry", "times", "status"), [(None, 1, "failed"), (Retry(1, interval=60), 2, "finished")])
def test_a_job_that_breaks_off_is_retried_or_recorded(world, queue, fault, retry, times, status):
    world.allow_repeats("stripe.customer.created")
    world.inject(f"stripe.customers.create#1:{fault}")
    job = queue.enqueue(ship, retry=retry)
    world.settle()
    assert (len(runs(world)), job.get_status(), world.told) == (times, status, status == "failed")
    assert (job.id in queue.failed_job_registry) is (status == "failed")


def test_a_job_that_a_killed_publisher_enqueued_runs(world, queue):
    world.inject(f"{SHIP}#1:crash_after")
    world.run(queue.enqueue, ship)
    assert runs(world) == ["1", "1"]


def test_schedules_dependencies_and_cancelling(world, queue):
    began = time.time()
    first = queue.enqueue_in(timedelta(minutes=5), ship, 1)
    second = queue.enqueue(ship, 2, depends_on=first)
    queue.enqueue(ship, 3).cancel()
    queue.enqueue_many([Queue.prepare_data(ship, (4,)), Queue.prepare_data(ship, (5,))])
    assert second.latest_result(timeout=600).return_value == 2
    assert runs(world) == ["4", "5", "1", "2"]
    assert time.time() - began == pytest.approx(300, abs=3)


def test_a_timeout_calls_back(world, queue):
    world.run(lambda: queue.enqueue(nap, 60, job_timeout=5, on_failure=Callback(on_failure)))
    assert runs(world) == ["JobTimeoutException"]


@pytest.mark.parametrize("in_job", [False, True])
def test_polling_lets_the_job_run(world, queue, in_job):
    def poll():
        job = queue.enqueue(ship, 5)
        while not job.is_finished:
            time.sleep(0.1)
        return job.return_value()

    assert (world.run(poll) if in_job else poll()) == 5


def test_a_duplicate_needs_a_retry(world, queue):
    world.inject(f"{SHIP}#1:task_duplicate")
    world.run(lambda: queue.enqueue(ship, retry=Retry(1)))
    assert runs(world) == ["1", "1"]


def test_a_unique_job(world, queue):
    world.run(lambda: queue.enqueue(ship, job_id="one", unique=True))
    assert runs(world) == ["1"]


def test_the_applications_own_commands_reach_its_own_redis(world):
    connection = fakeredis.FakeRedis(server=fakeredis.FakeServer())
    queue = Queue(connection=connection)
    queue.enqueue(note_in_redis)
    assert SimpleWorker([queue], connection=connection).work(burst=True)
    assert connection.keys() == [b"seen"]


@pytest.mark.parametrize(
    ("call", "error"),
    [(("shop.missing",), r"shop\.missing .* cannot import"), ((ship, threading.Lock()), r"serialise .*\.ship")],
)
def test_bad_input(queue, call, error):
    with pytest.raises(HarnessError, match=error), World() as world:
        world.run(queue.enqueue, *call)
