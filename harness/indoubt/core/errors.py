"""The ways a run ends other than with a verdict."""

from collections.abc import Iterable


class UsageError(Exception):
    """The test or the command asks for something that makes no sense."""


class BadInput(UsageError):
    """A user's file cannot be read. The message has the file, the place in it and the cause."""

    def __init__(self, source: object, cause: str, place: str | None = None) -> None:
        super().__init__(source, cause, place)

    def __str__(self) -> str:
        source, cause, place = self.args
        return f"{source}: {place}: {cause}" if place else f"{source}: {cause}"


class HarnessError(Exception):
    """The run cannot be judged, so it is neither a pass nor a bug in the code under test."""


class GaveUp(Exception):
    """A job failed and will not be called again."""


def near_misses(word: str, known: Iterable[str], *, most: int = 3) -> str:
    """A sentence to end an error about an unknown name with."""
    from difflib import get_close_matches

    names = sorted(set(known))
    if close := get_close_matches(word, names, n=most, cutoff=0.6):
        return f"Did you mean {' or '.join(close)}?"
    if not names:
        return ""
    return f"Known: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."
