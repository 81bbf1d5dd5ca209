"""Files keep the world's time, and every generator is seeded."""

import os
import random
import shutil
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import filelock
import numpy as np
import pytest

from indoubt.runtime import entropy

DAY_S = 86_400
READERS = {
    "stat": lambda path: os.stat(path).st_mtime,
    "Path.stat": lambda path: path.stat().st_mtime_ns / 1e9,
    "lstat": lambda path: os.lstat(path)[8],
    "getmtime": os.path.getmtime,
    "getctime": os.path.getctime,
    "scandir": lambda path: (
        next(each for each in list(os.scandir(path.parent)) if each.name == path.name).stat().st_mtime
    ),
}


def replace(path):
    path.with_suffix(".new").write_text("x")
    path.with_suffix(".new").replace(path)


WRITERS = {
    "write_text": lambda path: path.write_text("x"),
    "touch": Path.touch,
    "os.open": lambda path: os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)),
    "replace": replace,
}


def age(path, read=os.path.getmtime):
    return round(time.time() - read(path))


@pytest.fixture(params=[2020, 2035])
def clock(request, world):
    world.clock.set(datetime(request.param, 1, 6, tzinfo=UTC))
    return world.clock


@pytest.mark.parametrize("write", WRITERS)
def test_each_write_has_the_worlds_time(clock, tmp_path, write):
    path = tmp_path / "lock"
    for wait_s in (0, 5, DAY_S, 7):
        WRITERS[write](path)
        clock.advance(wait_s)
        assert {name: age(path, read) for name, read in READERS.items()} == dict.fromkeys(READERS, wait_s)


def test_an_open_file_changes_only_when_it_is_written(clock, tmp_path):
    with open(tmp_path / "beat", "a") as beat:
        clock.advance(100)
        print("alive", file=beat, flush=True)
        clock.advance(30)
        assert age(beat.fileno(), lambda descriptor: os.fstat(descriptor).st_mtime) == 30
    open(tmp_path / "beat", "a").close()
    assert age((tmp_path / "beat").rename(tmp_path / "moved")) == 30


def test_a_time_that_was_set_is_kept(clock, tmp_path):
    (path := tmp_path / "old").touch()
    os.utime(path, ns=(5, 1_234_567_890_123))
    clock.advance(DAY_S)
    copied = os.stat(shutil.copy2(path, tmp_path / "copy"))
    assert (path.stat().st_atime_ns, copied.st_mtime_ns) == (5, 1_234_567_890_123)


def test_another_processs_write(clock, tmp_path):
    subprocess.run(["sh", "-c", "sleep 0.05; touch made"], cwd=tmp_path, check=True)
    clock.advance(60)
    assert age(tmp_path / "made") == 60


@pytest.fixture(scope="module")
def arranged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arranged")
    for name, times in {"fresh": None, "stale": (time.time() - 3600,) * 2, "dated": (10**9,) * 2}.items():
        (folder / name).touch()
        os.utime(folder / name, times)
    return folder


def test_files_made_before_the_world_keep_their_age(arranged, world):
    assert [time.time() - os.path.getmtime(arranged / name) for name in ("fresh", "stale")] == pytest.approx(
        [0, 3600], abs=1
    )
    assert os.path.getmtime(arranged / "dated") == 10**9


def test_a_killed_attempts_lock_has_its_age(world, clock, tmp_path):
    def job():
        if (tmp_path / "lock").exists():
            return age(tmp_path / "lock")
        time.sleep(1000)
        (tmp_path / "lock").mkdir()
        time.sleep(4)
        return world.emit("mail.sent")

    world.inject("mail.sent#1:crash_before")
    assert world.run(job) == 4 + 30


def test_filelock_times_out_and_dates_its_file(world, clock, tmp_path):
    def job():
        with filelock.SoftFileLock(tmp_path / "lock"):
            with pytest.raises(filelock.Timeout):
                filelock.SoftFileLock(tmp_path / "lock").acquire(timeout=20, poll_interval=1)
            return age(tmp_path / "lock")

    assert world.run(job, attempts=1) in (20, 21)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: random.Random().random(),
        lambda: np.random.default_rng().random(),
        lambda: np.random.RandomState().rand(),
        lambda: np.random.rand(),
    ],
)
def test_a_generator_repeats_with_the_seed_alone(world, draw):
    def draws(seed):
        with entropy.seeded(seed):
            return draw(), draw()

    assert draws("a") == draws("a")
    assert len({*draws("a"), *draws("b")}) == 4


def test_a_generators_own_seed_stays(world):
    assert random.Random(1).random() == 0.13436424411240122
