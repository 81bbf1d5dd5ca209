"""The body of every task. Where its notes go, and how it dies, is all that differs between the two sides."""

import json
import os
import signal
import sys
import threading
import time

import redis

current = None


class Declined(Exception):
    pass


class Real:
    def __init__(self, url, worker_pid=None):
        self._redis, self._worker_pid = redis.Redis.from_url(url), worker_pid

    def forget(self):
        self._redis.flushdb()

    def note(self, row, text):
        self._redis.rpush(f"notes:{row}", json.dumps([text, time.time()]))

    def notes(self, row):
        return [json.loads(each) for each in self._redis.lrange(f"notes:{row}", 0, -1)]

    def kill(self, whom, run, get_ready):
        get_ready()
        if whom == "worker":
            os.killpg(self._worker_pid, signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)  # RQ's work horse has a process group of its own


class Simulated:
    def __init__(self, world):
        self._world = world
        world.allow_repeats("note")

    def note(self, row, text):
        self._world.emit("note", text=text, at_s=time.time())

    def notes(self, row):
        return [(each["text"], each["at_s"]) for each in self._world.effects("note")]

    def kill(self, whom, run, get_ready):
        self._world.inject(f"dies_{run}#1:crash_after{'=child' if whom == 'child' else ''}")
        self._world.emit(f"dies_{run}")


def note(row, text):
    current.note(row, text)


def call_back(row, text):
    note(row, text)
    if "callbacks raise" in row:
        raise Declined


def result_of(act):
    return threading.Lock() if act == "return a lock" else "done"  # no library can serialise a lock


def play(row, before_kill=bool):
    """Does this run's act, and returns its name. One that is particular to a library is left to the caller."""
    note(row, "ran")
    run = sum(text == "ran" for text, _ in current.notes(row))
    acts = row.rpartition(": ")[2].split(", ")
    match (act := acts[min(run, len(acts)) - 1]).split():
        case ["kill", whom]:
            current.kill(whom, run, before_kill)
        case ["raise"]:
            raise Declined
        case ["exit"]:
            sys.exit(1)
        case ["overrun"]:
            overrun()
    return act


def overrun():
    for _ in range(600):  # Dramatiq cannot interrupt one long sleep
        time.sleep(0.1)
