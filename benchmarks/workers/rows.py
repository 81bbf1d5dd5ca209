"""What a row is, what a library supplies to run it, and what is observed of it."""

from dataclasses import dataclass, field
from importlib import import_module

LIBRARIES = ("celery", "dramatiq", "rq", "arq")
TIME_LIMIT_S = 3
COMES_BACK_S = 2  # the visibility or heartbeat timeout


@dataclass(frozen=True)
class Row:
    settings: str
    script: str  # what the task does on its first run, its second and so on. The last act repeats
    options: dict = field(default_factory=dict)
    shape: str = "alone"  # or the workflow that it begins
    is_quick: bool = False

    @property
    def name(self):
        return f"{self.settings}: {self.script}"


@dataclass(frozen=True)
class Observed:
    runs: int
    recorded: str  # by the library
    has_failed: bool  # by that record, under a worker; by `world.told`, in the world
    heard: tuple[str, ...]  # by callbacks and later tasks, sorted
    last_run_s: float = field(compare=False)  # after the publish. Load stretches a real one

    @classmethod
    def of(cls, notes, began_s, recorded, has_failed):
        runs = [at_s for text, at_s in notes if text == "ran"]
        heard = tuple(sorted(text for text, _ in notes if text != "ran"))
        return cls(len(runs), recorded, has_failed, heard, max(runs, default=began_s) - began_s)

    def __str__(self):
        heard = f", heard {', '.join(self.heard)}" if self.heard else ""
        return f"ran {self.runs}, {self.recorded}{', told' if self.has_failed else ''}{heard}"


class Application:
    """One library's tasks and settings, on the Redis at a URL."""

    rows: tuple[Row, ...]

    def publish(self, row):
        """Returns what `recorded` takes."""
        raise NotImplementedError

    def recorded(self, handle):
        raise NotImplementedError

    def declare(self, world):
        """Only arq needs to."""

    # The rest is for a real worker alone.

    def serve(self):
        """Is the worker. It runs one task at a time, in the order of publishing."""
        raise NotImplementedError

    def probe(self, name):
        """Publishes a task that leaves a note under this name."""
        raise NotImplementedError

    def is_empty(self):
        """Whether the broker has no message that waits, is put off or is unacknowledged."""
        raise NotImplementedError

    def has_failed(self, handle):
        raise NotImplementedError

    def may_restart(self):
        return True


def application(library, url):
    return import_module(f"benchmarks.workers.on_{library}").APPLICATION(url)
