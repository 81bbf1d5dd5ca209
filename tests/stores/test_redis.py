import asyncio
import time
from pathlib import Path

import fakeredis
import pytest
import redis
import redis.asyncio

from indoubt import World
from indoubt.adapters.redis.housekeeping import housekeeping
from indoubt.core.errors import HarnessError
from indoubt.core.history import Local
from searching import run_pytest, wrong_verdicts
from wire.outside import another_machine

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def real(redis_server):
    with redis.Redis.from_url(redis_server) as client:
        client.flushall()
        yield client


@pytest.fixture(params=["real", "fake"])
def r(request):
    return request.getfixturevalue("real") if request.param == "real" else fakeredis.FakeRedis()


def test_verdicts(redis_server, tmp_path, monkeypatch):
    monkeypatch.setenv("REDIS_URL", redis_server)
    wrong = wrong_verdicts(PROGRAMS / "workers.py", tmp_path)
    assert not wrong, "\n".join(f"{name}\n{text}" for name, text in wrong.items())


WAYS_TO_LAST_A_MINUTE = {
    "ex": lambda r: r.set("key", 1, ex=60),
    "px": lambda r: r.set("key", 1, px=60_000, get=True),
    "pxat": lambda r: r.set("key", 1, pxat=int(time.time() * 1000) + 60_000),
    "setex": lambda r: r.execute_command("SETEX", "key", 60, "EX"),
    "psetex": lambda r: r.execute_command("psetex", "key", 60_000, 1),
    "getex": lambda r: (r.set("key", 1), r.getex("key", ex=60)),
    "expire": lambda r: (
        r.sadd("key", 1),
        r.expire("key", 30),
        r.expire("key", 60, gt=True),
        r.expire("key", 9, gt=True),
    ),
    "expireat": lambda r: (r.set("key", 1), r.expireat("key", round(time.time()) + 60)),
    "rename": lambda r: (r.set("other", 1, ex=60), r.rename("other", "key")),
    "restore": lambda r: (r.set("other", 1), r.restore("key", 60_000, r.dump("other")), r.delete("other")),
    "transaction": lambda r: r.pipeline().incr("key").expire("key", 60).execute(),
    "script": lambda r: r.eval("redis.call('set', KEYS[1], #ARGV, 'ex', ARGV[#ARGV] * 2)", 1, "key", 30),
    "registered": lambda r: r.register_script("return redis.pcall('SETEX', KEYS[1], 60, 1)")(["key"]),
}


@pytest.mark.parametrize("way", WAYS_TO_LAST_A_MINUTE.values(), ids=WAYS_TO_LAST_A_MINUTE)
def test_keys_expire_by_the_worlds_clock(r, world, way):
    way(r)
    world.clock.advance(50)
    assert (r.ttl("key"), r.keys()) == (10, [b"key"])
    world.clock.advance(11)
    assert (r.keys(), r.ttl("key")) == ([], -2)


ASKED = [
    *("SET a 1 EX 0", "SET a 1 EX soon", "SET a 1 EX 1.5", "SET a 1 EX 5 PX 5", "SETEX a -1 1", "EXPIRE a", "TTL a b"),
    *("SET a 1 NX EX 50", "SET a 2 NX EX 50", "SET a 3 XX GET KEEPTTL", "TTL a", "EXPIRE a 9 NX", "PERSIST a", "TTL a"),
    *("EXPIRE a -1", "GETEX a EX 5", "EXPIRE a 5", "LPUSH b 1", "GETEX b EX 5", "BLPOP b -1", "BLPOP b 1", "SET c EX"),
    *(
        "SET c 1 EXAT 5",
        "EXISTS c",
        "BZPOPMIN z 0.01",
        "SET d 1",
        "BLPOP d 1",
        "EVAL return(#ARGV) 0 x",
        "EVALSHA 00 0",
    ),
]


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_real_server_answers_in_a_world_as_it_does_outside(redis_server, protocol):
    def answers():
        with redis.Redis.from_url(redis_server, protocol=protocol) as client:
            client.flushall()
            for line in ASKED:
                try:
                    yield line, client.execute_command(*line.split())
                except redis.ResponseError:
                    yield line, "refused"

    outside = list(answers())
    with World():
        assert list(answers()) == outside


def test_real_time_expires_nothing(real, world):
    real.set("key", 1, px=1)
    assert sum(real.exists("key") for _ in range(100)) == 100


def test_the_passing_of_time_breaks_a_watch_only_when_the_key_expires(real, world):
    def commits_after(seconds):
        with real.pipeline() as pipe:
            pipe.watch("key")
            world.clock.advance(seconds)
            pipe.multi()
            return pipe.incr("count").execute()

    real.set("key", 1, ex=60)
    assert commits_after(50) == [1]
    with pytest.raises(redis.WatchError):
        commits_after(50)


def test_older_keys_are_left_alone_unless_named_and_deadlines_are_real_afterwards(real):
    real.pipeline().set("named", 1, ex=60).set("anothers", 1, ex=60).execute()
    with World() as world:
        real.set("new", 1, ex=600)
        world.clock.advance(100)
        assert real.get("named") is None
    assert real.exists("anothers") and 490 < real.ttl("new") <= 500


def test_a_script_known_only_by_its_digest_sets_deadlines_on_the_worlds_clock(real):
    digest = real.script_load("return redis.call('SET', KEYS[1], 'unseen', 'EX', 60)")
    with pytest.warns(UserWarning, match="loaded before the world"), World() as world:
        real.evalsha(digest, 1, "key")
        world.clock.advance(50)
        assert real.ttl("key") == 10


def test_a_wait_for_a_lock_keeps_its_deadline(r, world):
    r.set("lock", "another's")
    start_s = time.time()
    assert not world.run(r.lock("lock", blocking_timeout=600).acquire)
    assert 599 < time.time() - start_s < 640


def test_a_key_that_a_fixture_set_has_its_time_left_in_the_world(r):
    r.set("key", 1, ex=60)
    with World() as world:
        world.clock.advance(20)
        assert 30 < r.ttl("key") <= 40


def test_points(r, world):
    def job():
        r.ping()
        with r.lock("lock", timeout=5):
            r.pipeline().get("a").set("b", "secret").execute()
        with housekeeping():
            r.get("a")

    world.run(job)
    seen = [(each.point, each.detail) for each in world.history.of(Local)]
    assert seen == [
        ("redis.set", "SET lock NX PX"),
        ("redis.pipeline", "GET a; SET b"),
        ("redis.evalsha", "EVALSHA lock"),
    ]


def test_what_a_killed_job_published_is_heard(r, world):
    with r.pubsub() as channel:
        channel.subscribe("news")
        world.inject("redis.publish#1:crash_after")
        world.run(r.publish, "news", "hello")
        assert [channel.get_message(timeout=1)["data"] for _ in range(3)] == [1, b"hello", b"hello"]


def test_a_fake_server_that_dies_with_its_job_is_a_blind_spot():
    with pytest.warns(UserWarning, match="made its own fakeredis server"), World() as world:
        world.inject("redis.set#1:crash_after")
        world.run(lambda: fakeredis.FakeRedis(server=fakeredis.FakeServer()).set("key", 1))


def test_an_async_client_works_after_the_world(real, redis_server):
    async def main():
        async with redis.asyncio.Redis.from_url(redis_server) as client:
            await client.set("key", 1)
            with World():
                await client.incr("key")
            return await client.get("key")

    assert asyncio.run(main()) == b"2"


@pytest.mark.parametrize("library", [redis, redis.asyncio])
def test_another_machine_is_stopped(library):
    with another_machine() as outside:
        client = library.Redis(host=outside.host, port=outside.port, socket_timeout=1)
        with pytest.raises(HarnessError, match=f"redis tried to connect to {outside.target}"), World() as world:
            world.run(client.get, "key")
        assert not outside.was_reached


def test_nothing_is_imported_for_a_project_without_redis_or_mail(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_it(world):\n"
        "    world.run(print)\n"
        "    names = ('redis', 'smtplib', 'indoubt.adapters.redis.state', 'indoubt.adapters.mail')\n"
        "    assert not [name for name in names if name in sys.modules]\n"
    )
    done = run_pytest(tmp_path)
    assert done.returncode == 0, done.stdout
