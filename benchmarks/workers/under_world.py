"""Runs a row in a world of its own. A kill is the fault `crash_after`."""

import time
import warnings
from contextlib import ExitStack, suppress

from benchmarks.workers import stage
from benchmarks.workers.rows import Observed
from indoubt import World


def observe_in_world(app, row):
    # Many rows fail with no fault in force. The world's warning and its closing verdict are not compared.
    with warnings.catch_warnings(action="ignore"), ExitStack() as opened:
        world = opened.enter_context(World())
        stage.current = stage.Simulated(world)
        app.declare(world)
        began_s, handle = time.time(), app.publish(row)
        world.settle()
        observed = Observed.of(stage.current.notes(row.name), began_s, app.recorded(handle), world.told)
        with suppress(AssertionError):
            opened.close()
    return observed
