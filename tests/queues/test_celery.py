"""Celery's own rules, one schedule at a time. An emitted effect counts a run, since it outlives a kill."""

import sys
import time
from contextlib import suppress

import pytest
from celery import Celery, Task, chain, chord, group
from celery.exceptions import Reject, SoftTimeLimitExceeded, TimeLimitExceeded, WorkerLostError
from celery.exceptions import TimeoutError as ResultTimeout
from kombu.exceptions import OperationalError

from indoubt import HarnessError, UsageError, World

pytestmark = pytest.mark.filterwarnings("ignore:the task .* failed with no fault")


@pytest.fixture
def app():
    with Celery("shop", broker="redis://broker.invalid", backend="redis://broker.invalid", set_as_current=False) as app:
        yield app


def task_of(app, world, **options):
    def ship(order=1):
        world.emit("ran", order=order, at=time.time())
        return order

    return app.task(name="ship", shared=False, **options)(ship)


def named(app, name, function):
    function.__name__ = name  # Celery cannot take a lambda's
    return app.task(name=name, shared=False)(function)


def runs(world):
    return [effect["order"] for effect in world.effects("ran")]


def test_a_task_runs_once_its_publisher_has_ended_even_in_eager_mode(world, app):
    app.conf.task_always_eager = True
    ship = task_of(app, world)

    def view():
        result = ship.delay(7)
        assert runs(world) == []
        return result

    assert world.run(view).get() == 7
    assert app.conf.task_always_eager
    assert [each.job for each in world.history.attempts] == ["job#1", "queue.ship#1"]


def test_eager_mode_is_back_when_the_world_has_closed(app):
    app.conf.update(task_always_eager=True, broker_url="memory://", result_backend="cache+memory://")
    double = named(app, "double", lambda number: number * 2)
    with World():
        assert not double.delay(1).ready()
    assert double.delay(2).get() == 4


@pytest.mark.parametrize(
    ("options", "fault", "times", "state"),
    [
        ({}, "crash_after", 1, "PENDING"),
        ({}, "crash_after=child", 1, "FAILURE"),
        ({"acks_late": True}, "crash_after", 2, "SUCCESS"),
        ({"acks_late": True}, "crash_after=child", 1, "FAILURE"),
        ({"acks_late": True, "reject_on_worker_lost": True}, "crash_after=child", 2, "SUCCESS"),
    ],
)
def test_what_a_kill_leaves(world, app, options, fault, times, state):
    ship = task_of(app, world, **options)
    world.inject(f"ran#1:{fault}")
    result = ship.delay()
    world.settle()
    assert (len(runs(world)), result.state, world.told) == (times, state, state == "FAILURE")
    assert state != "FAILURE" or isinstance(result.result, WorkerLostError)


@pytest.mark.parametrize(
    ("broker", "acks_late", "told"),
    [("redis", False, False), ("redis", True, False), ("amqp", False, False), ("amqp", True, True)],
)
def test_a_rejection_tells_someone_only_where_it_can_be_a_dead_letter(world, app, broker, acks_late, told):
    app.conf.broker_url = f"{broker}://broker.invalid"

    @app.task(shared=False, acks_late=acks_late)
    def refuse():
        raise Reject(requeue=False)

    result = refuse.delay()
    world.settle()
    assert (result.state, world.told) == ("PENDING", told)


def test_a_task_that_exits_is_acknowledged_and_leaves_no_record(world, app):
    app.conf.update(task_acks_late=True, task_reject_on_worker_lost=True)
    result = named(app, "leave", lambda: (world.emit("ran", order=1), sys.exit(1))).delay()
    world.settle()
    assert (runs(world), result.state, world.told) == ([1], "PENDING", False)


def test_a_failure_is_recorded_though_its_error_callback_raises(world, app):
    errback = named(app, "errback", lambda request, error, traceback: 1 / 0)
    world.inject("ran#1:crash_after=child")
    result = task_of(app, world).apply_async(link_error=errback.s())
    world.settle()
    assert (result.state, world.told) == ("FAILURE", True)


def test_a_killed_workers_message_comes_back_after_the_visibility_timeout(world, app):
    app.conf.broker_transport_options = {"visibility_timeout": 900}
    world.inject("ran#1:crash_after")
    world.run(task_of(app, world, acks_late=True).delay)
    first, second = world.effects("ran")
    assert second["at"] - first["at"] == pytest.approx(900, abs=2)


def test_a_failure_tells_nobody_if_failures_are_not_seen(world, app):
    world.queue(app, failures_seen=False)
    world.inject("ran#1:request_lost")
    world.run(task_of(app, world).delay)
    assert not world.told


def test_retries_back_off_and_end_in_the_error_callback(world, app):
    times, heard = [], []

    @app.task(shared=False, autoretry_for=(KeyError,), retry_backoff=10, retry_jitter=False, max_retries=3)
    def flaky():
        times.append(time.time())
        raise KeyError("no")

    errback = named(app, "errback", lambda request, error, traceback: heard.append(type(error)))
    with pytest.raises(KeyError):
        flaky.apply_async(link_error=errback.s()).get()
    assert [round(each - times[0], -1) for each in times] == [0, 10, 30, 70]
    assert heard == [KeyError]
    assert [each.number for each in world.history.attempts] == [1, 2, 3, 4]


def test_a_task_with_its_own_call_can_retry(world, app):
    class Wrapped(Task):
        def __call__(self, *args):
            return super().__call__(*args)

    @app.task(base=Wrapped, bind=True, shared=False)
    def twice(self):
        if not self.request.retries:
            raise self.retry()
        return self.request.retries

    assert twice.delay().get() == 1


def test_countdowns_expiry_and_revoking(world, app):
    ship, began = task_of(app, world), time.time()
    slow = ship.apply_async((1,), countdown=600)
    ship.apply_async((2,), countdown=60)
    expired = ship.apply_async((3,), countdown=60, expires=10)
    ship.apply_async((4,), countdown=5).revoke()
    with pytest.raises(ResultTimeout):
        slow.get(timeout=100)
    assert (runs(world), expired.state) == ([2], "REVOKED")
    assert slow.get() == 1
    assert time.time() - began == pytest.approx(600, abs=2)


def test_a_soft_limit_is_raised_and_a_hard_one_lets_nothing_more_out(world, app):
    @app.task(shared=False, soft_time_limit=10, time_limit=20)
    def stubborn():
        try:
            with suppress(SoftTimeLimitExceeded):
                time.sleep(60)
            world.emit("ran", order="soft")
            time.sleep(60)
        finally:
            world.emit("ran", order="finally")

    began = time.time()
    with pytest.raises(TimeLimitExceeded):
        stubborn.delay().get()
    assert runs(world) == ["soft"]
    assert time.time() - began == pytest.approx(20, abs=2)


@pytest.mark.parametrize("in_job", [False, True])
def test_chains_groups_and_chords(world, app, in_job):
    add = named(app, "add", lambda one, other: one + other)
    total = named(app, "total", lambda numbers: sum(numbers))

    def ask():
        return (
            chain(add.s(1, 2), add.s(3)).delay().get(timeout=1),
            group(add.s(1, 1), add.s(2, 2)).delay().get(timeout=1),
            chord([add.s(1, 1), add.s(2, 2)])(total.s()).get(timeout=1),
        )

    assert (world.run(ask) if in_job else ask()) == (6, [2, 4], 6)


def test_a_chords_part_that_runs_twice_counts_once(world, app):
    app.conf.task_acks_late = True
    ship, total = task_of(app, world), named(app, "total", lambda numbers: sum(numbers))
    world.inject("queue.ship#1:task_duplicate")
    assert chord([ship.s(1), ship.s(2)])(total.s()).get() == 3
    assert runs(world) == [1, 1, 2]


@pytest.mark.parametrize("in_job", [False, True])
def test_polling_lets_the_task_run(world, app, in_job):
    ship = task_of(app, world)

    def poll():
        result = ship.delay(5)
        while not result.ready():
            time.sleep(0.1)
        return result.result

    assert (world.run(poll) if in_job else poll()) == 5


def test_a_task_that_polls_for_anothers_work_lets_it_run(world, app):
    @app.task(shared=False)
    def await_shipment():
        while not runs(world):
            time.sleep(1)
        return runs(world)

    result = await_shipment.delay()
    task_of(app, world).delay(3)
    assert result.get() == [3]


def test_a_task_may_not_wait_for_another(world, app):
    ship = task_of(app, world)
    with pytest.raises(RuntimeError, match="Never call"):
        named(app, "outer", lambda: ship.delay().get()).delay().get()


@pytest.mark.parametrize(
    ("fault", "times"), [("reply_lost", 2), ("request_lost", 1), ("crash_after", 2), ("crash_before", 1)]
)
def test_a_publish_has_the_faults_of_a_write(world, app, fault, times):
    world.inject(f"queue.ship#1:{fault}")
    world.run(task_of(app, world).delay)
    assert len(runs(world)) == times


def test_with_no_resend_the_publisher_gets_kombus_error(world, app):
    ship = task_of(app, world)

    def view():
        with pytest.raises(OperationalError):
            ship.apply_async(retry=False)

    world.inject("queue.ship#1:connect_failed")
    world.run(view)
    assert runs(world) == []


@pytest.mark.parametrize(
    ("schedule", "order"),
    [
        ("queue.ship#1:task_early", [1, "view", 2]),
        ("queue.ship#1:task_late", ["view", 2, 1]),
        ("queue.ship#2:task_duplicate", ["view", 1, 2, 2]),
        ("ran#2:task_overlap=ship", ["view", 2, 1]),
    ],
)
def test_the_task_faults(world, app, schedule, order):
    ship = task_of(app, world, acks_late=True)
    world.inject(schedule)
    world.run(lambda: (ship.delay(1), ship.delay(2), world.emit("ran", order="view")))
    assert runs(world) == order


def test_a_task_that_outlives_its_visibility_timeout_meets_itself(world, app):
    app.conf.broker_transport_options = {"visibility_timeout": 60}

    @app.task(shared=False, acks_late=True)
    def long():
        time.sleep(100)
        world.emit("ran", order=1)

    world.inject("ran#1:task_overlap=itself")
    world.run(long.delay)
    assert runs(world) == [1, 1]


def test_a_periodic_task_is_published_by_each_sweep(world, app):
    world.recovery(task_of(app, world).s(9), every_s=60)
    world.allow_repeats("ran")
    app.tasks["ship"].run = lambda order: runs(world) or world.emit("ran", order=order)
    world.settle()
    assert runs(world) == [9]
    assert {each.role for each in world.history.attempts} == {"sweep", "task"}


@pytest.mark.parametrize("caller_waits", [False, True])
def test_a_crash_tells_a_caller_who_waits(world, caller_waits):
    world.inject("ran#1:crash_before")
    world.run(lambda: world.emit("ran", order=1), caller_waits=caller_waits)
    assert world.told is caller_waits


def test_a_task_that_is_not_registered_is_an_error(app):
    with pytest.raises(HarnessError, match=r"the task shipp .* not registered.* Did you mean ship"), World() as world:
        task_of(app, world)
        world.run(app.send_task, "shipp")


def test_arguments_that_cannot_be_serialised_are_an_error_even_if_it_is_caught(app):
    def view(ship):
        with suppress(Exception):
            ship.delay(object())

    with pytest.raises(HarnessError, match="cannot serialise the arguments of the task ship"), World() as world:
        world.run(view, task_of(app, world))


def test_a_task_that_publishes_itself_for_ever_is_an_error(app, monkeypatch):
    monkeypatch.setattr("indoubt.engine.tasks._MOST_SELF_PUBLISHED", 20)
    again = named(app, "again", lambda: again.apply_async(countdown=1))
    with pytest.raises(HarnessError, match="the task again has published or retried itself"), World() as world:
        world.run(again.delay)


def test_world_queue_refuses_anything_else(world):
    with pytest.raises(UsageError, match="takes a Celery app"):
        world.queue("redis://")
