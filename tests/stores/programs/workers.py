"""Workers that lean on Redis. Each test's name ends in its verdict, and each runs on a real server and on fakeredis."""

import asyncio
import json
import os
import time
import uuid

import fakeredis
import pytest
import redis
import redis.asyncio

CRASHES = ["crash_before", "crash_after"]
once = pytest.mark.explore(max_faults=1)
races = pytest.mark.explore(only=["switch"], max_faults=1)


@pytest.fixture(params=["real", "fake"])
def clients(request):
    if request.param == "fake":
        server = fakeredis.FakeServer()
        yield fakeredis.FakeRedis(server=server), fakeredis.FakeAsyncRedis(server=server)
        return
    with redis.Redis.from_url(os.environ["REDIS_URL"]) as client:
        client.flushall()
        yield client, redis.asyncio.Redis.from_url(os.environ["REDIS_URL"])


@pytest.fixture
def r(clients):
    return clients[0]


@pytest.fixture
def ar(clients):
    return clients[1]


@pytest.fixture
def ship(world):
    world.expect("parcel.shipped", order=7)
    return lambda: world.emit("parcel.shipped", order=7)


@races
def test_get_then_set__duplicate_effect(world, r, ship):
    def job():
        if not r.get("shipped:7"):
            r.set("shipped:7", 1)
            ship()

    world.race(job, job)


@races
def test_set_nx__clean(world, r, ship):
    def job():
        if r.set("shipped:7", 1, nx=True, ex=3600):
            ship()

    world.race(job, job)


@pytest.mark.explore(only=CRASHES, max_faults=1)
def test_marker_before_the_work__lost_effect(world, r, ship):
    world.run(lambda: r.sadd("seen", 7) and ship())


@pytest.mark.explore(only=["store_error"], max_faults=1)
def test_swallowed_error__lost_effect(world, r, ship):
    def job():
        try:
            r.pipeline().incr("tries").expire("tries", 60).execute()
        except redis.ConnectionError:
            return
        ship()

    world.run(job)


def under_lock(r, ship, work_s=0, **options):
    with r.lock("order:7", **options):
        if not r.exists("done"):
            time.sleep(work_s)
            ship()
            r.set("done", 1)


@races
def test_lock__clean(world, r, ship):
    world.race(*[lambda: under_lock(r, ship, 3, timeout=30)] * 2)


@races
def test_lock_that_expires_in_mid_work__duplicate_effect(world, r, ship):
    world.race(*[lambda: under_lock(r, ship, 3, timeout=2)] * 2)


@races
def test_lock_that_is_extended__clean(world, r, ship):
    def job():
        with r.lock("order:7", timeout=2) as lock:
            if not r.exists("done"):
                for _ in range(3):
                    time.sleep(1)
                    lock.extend(1)
                ship()
                r.set("done", 1)

    world.race(job, job)


@pytest.mark.explore(only=CRASHES, max_faults=1)
def test_dead_workers_lock_lapses__clean(world, r):
    def job():
        with r.lock("report", timeout=3600):
            r.hset("report:7", "state", "made")

    world.run(job)
    assert r.hget("report:7", "state") == b"made"


@pytest.mark.explore(only=CRASHES, max_faults=1)
def test_setnx_and_then_expire__never_finished(world, r):
    def job():
        if not r.setnx("lock", uuid.uuid4().hex):
            raise RuntimeError("busy")
        r.expire("lock", 30)
        r.delete("lock")

    world.run(job)


@pytest.mark.explore(only=["crash_after"], max_faults=1)
def test_waiting_for_a_lock_with_no_expiry__never_finished(world, r):
    world.run(under_lock, r, bool)


@races
def test_spin_lock__clean(world, r, ship):
    def job():
        while not r.set("lock", uuid.uuid4().hex, nx=True, px=5000):
            pass
        if not r.get("done"):
            ship()
            r.set("done", 1)
        r.delete("lock")

    world.race(job, job)


@pytest.mark.explore(only=["switch"])
def test_watch__clean(world, r):
    r.set("stock", 5, ex=600)

    def take(pipe):
        stock = int(pipe.get("stock"))
        pipe.multi()
        pipe.set("stock", stock - 1, keepttl=True)

    world.race(*[lambda: r.transaction(take, "stock")] * 2)
    assert r.get("stock") == b"3"


@races
def test_pipeline_without_watch__assertion(world, r):
    r.set("stock", 5)
    world.race(*[lambda: r.pipeline().set("stock", int(r.get("stock")) - 1).execute()] * 2)
    assert r.get("stock") == b"3"


@races
def test_consumer_waits_for_producer__clean(world, r, ship):
    def consume():
        assert json.loads(r.blpop("orders")[1]) == {"order": 7}
        ship()

    def produce():
        time.sleep(90)
        r.rpush("orders", json.dumps({"order": 7}))

    world.race(consume, produce)


@pytest.mark.explore(only=CRASHES, max_faults=1)
def test_pop_and_die__lost_effect(world, r, ship):
    r.rpush("orders", 7)
    world.run(lambda: r.brpop("orders", timeout=30) and ship())


@pytest.mark.explore(only=CRASHES, max_faults=1)
def test_reliable_queue__clean(world, r):
    r.rpush("orders", 7)

    def job():
        if order := r.lindex("working", 0) or r.blmove("orders", "working", 30):
            r.pipeline().sadd("done", order).lrem("working", 1, order).execute()

    world.run(job)
    assert (r.smembers("done"), r.exists("orders", "working")) == ({b"7"}, 0)


@races
def test_stream_and_channel__clean(world, r, ship):
    r.xadd("orders", {"order": 6})

    def listen():
        with r.pubsub(ignore_subscribe_messages=True) as channel:
            channel.subscribe("news")
            [(_, [(_, fields)])] = r.xread({"orders": "$"}, block=60_000)
            assert (fields, next(channel.listen())["data"]) == ({b"order": b"7"}, b"go")
        ship()

    def tell():
        time.sleep(20)
        r.xadd("orders", {"order": 7})
        time.sleep(20)
        r.publish("news", "go")

    world.race(listen, tell, attempts=1)


@races
def test_async_get_then_set__duplicate_effect(world, ar, ship):
    async def job():
        if not await ar.exists("shipped"):
            await ar.set("shipped", 1)
            ship()

    world.race(job, job)


@races
def test_async_lock__clean(world, ar, ship):
    async def job():
        async with ar.lock("order:7", timeout=30):
            if not await ar.get("done"):
                await asyncio.sleep(1)
                ship()
                await ar.set("done", 1)

    world.race(job, job)


@once
def test_async_crashes__clean(world, r, ar):
    async def job():
        if not await ar.set("lock", 1, nx=True, ex=60):
            raise RuntimeError("busy")
        await asyncio.gather(ar.sadd("done", 1), ar.pipeline().sadd("done", 2).ttl("lock").execute())

    world.run(ar.ping)
    world.run(job)
    assert r.scard("done") == 2


@races
def test_async_consumer__clean(world, ar, ship):
    async def consume():
        assert await ar.blpop("orders", 5) is None
        assert await ar.blpop("orders", 600) == (b"orders", b"7")
        ship()

    async def produce():
        await asyncio.sleep(90)
        await ar.rpush("orders", 7)

    world.race(consume, produce, attempts=1)


@pytest.fixture
def cache(r):
    from django.core.cache.backends.redis import RedisCache

    if not isinstance(r, fakeredis.FakeRedis):
        return RedisCache(os.environ["REDIS_URL"], {})
    return RedisCache("redis://cache.invalid", {"OPTIONS": {"connection_class": fakeredis.FakeRedisConnection}})


@races
def test_djangos_get_then_set__duplicate_effect(world, cache, ship):
    def job():
        if cache.get("order:7") is None:
            cache.set("order:7", True)
            ship()

    world.race(job, job)


@once
def test_djangos_add__clean(world, cache):
    def job():
        if not cache.add("lock", True, timeout=120):
            raise RuntimeError("busy")
        cache.set("report", "made", timeout=None)

    world.run(job)
    assert cache.get("report") == "made"


SHARED = fakeredis.FakeRedis()
SHARED.set("runs", 0, ex=10**9)


@pytest.mark.explore(only=CRASHES, max_faults=1)
def test_each_run_finds_a_global_server_clean__clean(world):
    assert SHARED.incr("runs") == 1 and SHARED.keys() == [b"runs"]
    world.run(SHARED.set, "note", 1)


@pytest.mark.explore(only=["crash_after"], max_faults=1)
def test_a_global_server_outlives_a_crash__assertion(world):
    world.run(SHARED.incr, "count")
    assert SHARED.get("count") == b"1"


@pytest.mark.explore(only=["crash_after"], max_faults=1)
def test_a_server_found_by_name_outlives_a_crash__assertion(world):
    url = f"redis://{os.urandom(4).hex()}-{time.monotonic_ns()}.invalid"
    world.run(lambda: fakeredis.FakeRedis.from_url(url).incr("count"))
    assert fakeredis.FakeRedis.from_url(url).get("count") == b"1"
