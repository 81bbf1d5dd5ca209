import asyncio
import datetime
import gc
import os
import random
import secrets
import socket
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import aiosqlite
import anyio
import pytest
import stripe
import tenacity
import time_machine

import indoubt

HOUR = 3600
WARM_POOL = ThreadPoolExecutor(2)


def bound_early(pause=time.sleep):
    pause(HOUR)


def with_tenacity():
    tenacity.Retrying(wait=tenacity.wait_fixed(HOUR), retry=lambda state: state.attempt_number < 2)(int)


def two_threads_at_once():
    list(WARM_POOL.map(time.sleep, [HOUR, HOUR]))


async def two_tasks_at_once():
    await asyncio.gather(asyncio.sleep(HOUR), anyio.sleep(HOUR), asyncio.to_thread(time.sleep, HOUR))


@pytest.mark.parametrize(
    "job",
    [
        lambda: sleep(HOUR),
        bound_early,
        with_tenacity,
        two_threads_at_once,
        two_tasks_at_once,
        lambda: threading.Event().wait(HOUR),
        lambda: asyncio.run(asyncio.sleep(HOUR)),
    ],
)
def test_an_hour_of_waiting_moves_every_clock_by_an_hour(job):
    WARM_POOL.submit(int).result()
    with indoubt.World() as world:
        before = time.time(), time.monotonic(), world.stripe.now(), datetime.datetime.now().timestamp()
        world.run(job)
        after = time.time(), time.monotonic(), world.stripe.now(), world.clock.now().timestamp()
    assert [round(end - start) for start, end in zip(before, after, strict=True)] == [HOUR] * 4


def test_real_work_beats_a_timeout(world, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer_slowly():
            with listener.accept()[0] as connection:
                time.sleep(0.2)
                connection.sendall(b"hi")

        async def job():
            async with asyncio.timeout(4), aiosqlite.connect(tmp_path / "db") as db:
                await db.execute("CREATE TABLE t (n)")
                await asyncio.to_thread(sum, range(300_000))
                await (await asyncio.create_subprocess_exec(sys.executable, "-S", "-c", "")).wait()
                subprocess.run(["sleep", "0.1"], timeout=4, check=True)  # noqa: ASYNC221, RUF100
                reader, writer = await asyncio.open_connection(*listener.getsockname())
                writer.write_eof()
                return await reader.read()

        threading.Thread(target=answer_slowly).start()
        assert world.run(job, attempts=1) == b"hi"


def test_an_outer_timeout_beats_the_clients_own(world):
    async def job():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(stripe.Customer.create_async(email="a@example.com"), 5)

    world.inject("stripe.customers.create#1:reply_lost")
    started = time.time()
    world.run(job)
    assert round(time.time() - started) == 5


def draws(seed):
    drawn = []
    with indoubt.World(seed=seed) as world:

        def job():
            drawn.append((uuid.uuid4(), random.random(), secrets.token_hex(), os.urandom(8), int(time.time())))

        world.run(job, ok=lambda _: len(drawn) == 2)
    return drawn


def test_random_and_time_based_keys_differ_between_attempts_and_repeat_between_runs():
    first, second = draws(1)
    assert all(one != other for one, other in zip(first, second, strict=True))
    assert draws(1) == [first, second] != draws(2)


def test_the_clock_ticks_and_can_be_moved(world):
    assert (world.clock.now() - world.clock.now()).total_seconds() == pytest.approx(-1e-6, abs=1e-6)
    world.clock.set("2020-03-08T06:59:00Z")
    world.clock.advance(60)
    assert stripe.Customer.create().created == int(time.time()) == 1583650800
    with pytest.raises(indoubt.UsageError, match="not negative"):
        world.clock.advance(-1)


def test_the_garbage_collector_does_not_move_the_clock():
    class Logged:
        def __del__(self):
            read.append(time.time())

    def timer(phase, info):
        read.append(time.perf_counter())

    read = []
    gc.callbacks.append(timer)
    try:
        with indoubt.World():
            cycle = Logged()
            cycle.itself = cycle
            before = time.time_ns()
            del cycle
            gc.collect()
            assert time.time_ns() - before == 1_000
    finally:
        gc.callbacks.remove(timer)
    assert len(read) >= 3


def test_the_clock_can_be_read_while_collections_strike_anywhere():
    threshold = gc.get_threshold()
    try:
        with indoubt.World():
            gc.set_threshold(1, 1_000_000)
            read = [[time.time_ns()] for _ in range(2_000)]
    finally:
        gc.set_threshold(*threshold)
    assert read[-1][0] - read[0][0] == 1_999_000


def test_the_tests_own_time_machine_is_the_fakes_clock(world):
    with time_machine.travel(1_000_000_000, tick=False):
        world.run(time.sleep, 10)
        assert stripe.Customer.create().created == time.time() == 1_000_000_010


def test_nothing_stays_patched():
    def patchable():
        lock = type(threading.Lock())
        return time.sleep.__self__, os.urandom.__self__, lock.acquire, threading.Thread.start, socket.getaddrinfo

    before = patchable()
    with pytest.raises(KeyboardInterrupt), indoubt.World() as world:
        assert all(one is not other for one, other in zip(before[:4], patchable(), strict=False))
        world.run(_interrupt)
    assert patchable() == before
    assert abs(time.time() - time.clock_gettime(time.CLOCK_REALTIME)) < 60
    assert not time_machine.escape_hatch.is_travelling()


def _interrupt():
    raise KeyboardInterrupt


def test_a_fast_poll_outlasts_a_long_wait(world):
    def job():
        threading.Timer(2 * HOUR, (released := threading.Event()).set).start()
        while not released.is_set():
            time.sleep(0.01)

    started = time.time()
    world.run(job, attempts=1)
    assert 2 * HOUR <= time.time() - started < 2 * HOUR + 10


def test_a_deadline_can_be_a_timedelta(world):
    world.run(int, deadline_s=datetime.timedelta(minutes=2))
    (attempt,) = world.history.attempts
    assert round(attempt.deadline_at - attempt.at) == 120


def test_joining_a_thread_that_is_just_ending_is_no_deadlock(world):
    class SlowToEnd(threading.Thread):
        def _delete(self):
            super()._delete()
            time.sleep(0.05)  # real, since by now it is no actor

    def job():
        (idle := threading.Thread(target=(stop := threading.Event()).wait)).start()
        (ending := SlowToEnd()).start()
        time.sleep(1)
        ending.join()
        stop.set()
        idle.join()
        return ending.is_alive()

    assert world.run(job) is False
