"""Failures whose fix, place or timeline depends on more than the kind of fault."""

import smtplib
import time
from contextlib import suppress

import fakeredis
import pytest
from celery import Celery

app = Celery("advised", broker="memory://")


def under(*faults):
    return pytest.mark.explore(only=list(faults), max_faults=1)


@pytest.fixture
def r():
    return fakeredis.FakeRedis(server=fakeredis.FakeServer())


def ship_unless_done(world, r):
    if not r.exists("done"):
        time.sleep(3)
        world.emit("parcel.shipped")
        r.set("done", 1)


@under("switch")
def test_lock_expires(world, r):
    def job():
        if r.set("lock", 1, nx=True, ex=2):
            ship_unless_done(world, r)

    world.expect("parcel.shipped")
    world.race(job, lambda: (time.sleep(2.5), job()))


@under("switch")
def test_lock_is_ignored(world, r):
    def job():
        r.set("lock", 1, nx=True, ex=60)
        ship_unless_done(world, r)

    world.expect("parcel.shipped")
    world.race(job, job)


@under("switch")
def test_lock_is_released_too_soon(world, r):
    def job():
        if r.set("lock", 1, nx=True, ex=60):
            r.delete("lock")
            ship_unless_done(world, r)

    world.expect("parcel.shipped")
    world.race(job, lambda: (time.sleep(1), job()))


@under("crash_after")
@pytest.mark.parametrize("expiry_s", [None, 10**6])
def test_dead_holder(world, r, expiry_s):
    def job():
        try:
            if not r.set("lock", 1, nx=True, ex=expiry_s):
                raise RuntimeError("busy")
            r.delete("lock")
        finally:
            r.incr("tries")

    world.run(job)


@under("server_error")
def test_swallowed_error(world):
    def mail():
        with suppress(OSError), smtplib.SMTP("mail.example") as server:
            server.sendmail("shop@example.com", "ann@example.com", "Subject: Hi\n\nHello")

    r = fakeredis.FakeRedis()
    world.recovery(lambda: r.get("unsent"))
    world.expect("smtp.email.sent")
    world.run(mail)


@under("task_early")
def test_early_task(world, r):
    @app.task(name="pack", shared=False)
    def pack():
        if r.get("paid"):
            world.emit("parcel.shipped")

    def pay():
        pack.delay()
        r.set("paid", 1)

    world.expect("parcel.shipped")
    try:
        world.run(pay)
    finally:
        app.tasks.unregister("pack")


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("kept")


@under("crash_*")
@pytest.mark.parametrize("folder", ["kept", "tmp_path"])
def test_lock_file(world, folder, kept, tmp_path):
    lock = (kept if folder == "kept" else tmp_path) / "lock"

    def job():
        if not world.faults:
            lock.touch(exist_ok=False)
            world.emit("parcel.shipped")
            lock.unlink()

    world.run(job)
    if folder == "tmp_path" and lock.exists():
        raise ValueError("the test's own mistake")
