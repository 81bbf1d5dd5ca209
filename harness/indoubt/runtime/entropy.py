"""Seeded randomness: a random key differs between attempts, and a run repeats exactly."""

import _random
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from indoubt.core.places import is_users
from indoubt.runtime import real
from indoubt.runtime.patching import Patch, Redirect, SetMethod, applied
from indoubt.runtime.scheduler import local

_SEED_BITS = 624 * 32  # as many as the system gives, which tells such a seed from one that the code chose


class _Source:
    def __init__(self, seed: str) -> None:
        self._seed = seed
        self.bytes = random.Random(f"{seed}/urandom")
        self.drawn_by_users: list[bytes] = []
        self._generators: Counter[str] = Counter()

    def seed_for(self, maker: str) -> int:
        """Counted by who asks, so that a generator which only a first run makes changes no other."""
        self._generators[maker] += 1
        return random.Random(f"{self._seed}/{maker}/{self._generators[maker]}").getrandbits(_SEED_BITS)


_sources: list[_Source] = []
_real_seed: Any = _random.Random.seed
_SHARED = getattr(random.seed, "__self__", None)  # the generator behind the module's functions


def _urandom(size: int, /) -> bytes:
    # A thread that the world does not schedule would draw at unrepeatable moments.
    if not _sources or local.actor is None or size < 0:
        drawn: bytes = real.urandom(size)
        return drawn
    drawn, frame = _sources[-1].bytes.randbytes(size), sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") in (__name__, "random", "secrets", "uuid"):
        frame = frame.f_back
    if is_users(frame.f_code.co_filename):
        _sources[0].drawn_by_users.append(drawn)
    return drawn


def drawn_by_users() -> list[bytes]:
    """In this run, and not by a library for itself."""
    return _sources[0].drawn_by_users if _sources else []


def _seed(generator: Any, seed: Any = None, /) -> None:
    """With no seed, `random.Random` asks the system in C, and not through `os.urandom`."""
    if seed is None and _sources and local.actor is not None:
        if generator is _SHARED:  # seeded already. Every fork asks, and must draw what its parent would have
            return
        frame = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__") in (__name__, "random"):
            frame = frame.f_back
        if (module := frame.f_globals.get("__name__")) != "tempfile":  # whose names must differ between processes
            seed = _sources[-1].seed_for(f"{module}:{frame.f_lineno}")
    _real_seed(generator, seed)


_PATCHES: list[Patch] = [Redirect(real.builtin(os, "urandom"), _urandom), SetMethod(_random.Random, seed=_seed)]


@contextmanager
def seeded(seed: str) -> Iterator[None]:
    """Blocks nest: what the test draws between jobs does not depend on how many attempts they took."""
    outer = random.getstate()
    random.seed(f"{seed}/random")
    # NumPy loads this part on first use, and draws as it does.
    numpys = getattr(sys.modules.get("numpy"), "random", None)
    _sources.append(source := _Source(seed))
    try:
        with (
            applied(_PATCHES if len(_sources) == 1 else ()),
            _numpy_seeded(numpys, source) if numpys else nullcontext(),
        ):
            yield
    finally:
        _sources.pop()
        random.setstate(outer)


@contextmanager
def _numpy_seeded(module: Any, source: _Source) -> Iterator[None]:
    """For `numpy.random`'s own functions. A new generator of NumPy's asks `os.urandom`."""
    outer = module.get_state(legacy=False)
    module.seed(source.seed_for("numpy") % 2**32)
    try:
        yield
    finally:
        module.set_state(outer)
