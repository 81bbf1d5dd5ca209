"""Tells the user that a long command is still at work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

EVERY_S = 2.0


@contextmanager
def progress(stage: Callable[[], str]) -> Iterator[None]:
    """Prints a line on stderr now and then, so a quick command prints none. A thread does it: parsers give no turn."""
    done = threading.Event()

    def report() -> None:
        while not done.wait(EVERY_S):
            click.echo(f"{stage()} ...", err=True)

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
