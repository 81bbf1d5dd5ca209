"""Turns the whole runtime on and off."""

from collections.abc import Iterator
from contextlib import contextmanager

from indoubt.core.errors import UsageError
from indoubt.runtime import blocking, borrowing, collector, entropy, loops, thread_pools, threads, watchdog
from indoubt.runtime.clock import Clock
from indoubt.runtime.patching import applied
from indoubt.runtime.scheduler import Scheduler, local


@contextmanager
def virtual(clock: Clock, seed: str, stuck_after_s: float) -> Iterator[Scheduler]:
    if Scheduler.current is not None:
        raise UsageError("a world is already open: they share the process's clock, so only one can be open at a time")
    scheduler = Scheduler.current = Scheduler(clock, stuck_after_s)
    try:
        with (
            collector.observed(),
            clock.installed(lambda: local.actor is not None or local.guest is scheduler),
            entropy.seeded(seed),
            applied([*blocking.PATCHES, *threads.PATCHES, *thread_pools.PATCHES, *borrowing.PATCHES, *loops.patches()]),
            watchdog.interruptible(),
        ):
            yield scheduler
    finally:
        Scheduler.current = None
        scheduler.close()
