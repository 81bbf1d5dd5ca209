"""Runs rows, one after another, under a real worker that is started again whenever a row kills it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from benchmarks.workers import stage
from benchmarks.workers.rows import Observed, application

_ROOT = Path(__file__).parents[2]
_PATIENCE_S = 180  # for one row
_POLL_S = 0.02


class RealWorker:
    def __init__(self, library, url, log):
        self._library, self._url, self._log = library, url, log
        self._app, self._stage = application(library, url), stage.Real(url)
        self._probes, self._starts = count(), 0

    def __enter__(self):
        self._stage.forget()
        self._start()
        return self

    def __exit__(self, *error):
        self._stop()

    def observe(self, row):
        self._deadline_s = time.monotonic() + _PATIENCE_S
        self._probe()  # so that its start is no part of the row's time
        began_s, handle = time.time(), self._app.publish(row)
        self._settle(row)
        notes = self._stage.notes(row.name)
        return Observed.of(notes, began_s, self._app.recorded(handle), self._app.has_failed(handle))

    def _settle(self, row):
        """An empty broker is not enough: a task may be running. A probe passes only after it, and may overtake what
        that task publishes. So the row is over when two probes in turn have passed and it has noted nothing new."""
        calm = 0
        while calm < 2:
            before = self._stage.notes(row.name), self._starts
            self._wait_until(self._app.is_empty)
            self._probe()
            calm = calm + 1 if (self._stage.notes(row.name), self._starts) == before else 0

    def _probe(self):
        name, starts = f"probe {next(self._probes)}", self._starts
        self._app.probe(name)
        self._wait_until(lambda: self._stage.notes(name) or self._starts != starts)  # a kill can lose it

    def _wait_until(self, condition):
        while not condition():
            if time.monotonic() > self._deadline_s:
                raise TimeoutError(f"{self._library} did not come to rest. Its log ends:\n{self._log_tail()}")
            if self._process.poll() not in (None, -signal.SIGKILL):
                raise ChildProcessError(f"the {self._library} worker stopped. Its log ends:\n{self._log_tail()}")
            if self._process.returncode and self._app.may_restart():
                self._process.stdin.close()
                self._start()
            time.sleep(_POLL_S)

    def _start(self):
        self._starts += 1
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "benchmarks.workers.serve", self._library],
                cwd=_ROOT,
                env=os.environ | {"WORKERS_REDIS": self._url},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _stop(self):
        with self._process, suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _log_tail(self):
        return self._log.read_text()[-3000:]
