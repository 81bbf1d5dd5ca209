"""Random generators in the application's memory. A new process seeds them anew, unless the code gives the seed."""

import pickle
import random
from typing import Any

from indoubt.process.memory import owners

_NUMPYS = ("numpy.random._generator.Generator.", "numpy.random.mtrand.RandomState.")
_WORDS = 624  # in the Mersenne Twister's state, and in a seed from the system
_MOST_CHOSEN_BITS = 96  # NumPy's own seeds have 128


@owners.per_class
def is_numpys(cls: type) -> bool:
    return owners.dotted_name(cls) in _NUMPYS


@owners.per_class
def is_generator(cls: type) -> bool:
    return is_numpys(cls) or (issubclass(cls, random.Random) and not issubclass(cls, random.SystemRandom))


def _bits(generator: Any) -> Any:
    return getattr(generator, "bit_generator", None) or generator._bit_generator


def read_numpys(generator: Any) -> bytes:
    return pickle.dumps(_bits(generator).state)  # it may hold an array, which does not compare


def write_numpys(generator: Any, state: bytes) -> None:
    _bits(generator).state = pickle.loads(state)


def reseed(generator: Any, *, if_unsure: bool) -> None:
    """If the system had seeded it. Once a `random.Random` has been drawn from, that can no longer be told."""
    if is_numpys(type(generator)):
        bits = _bits(generator)
        if type(entropy := getattr(bits.seed_seq, "entropy", None)) is int and entropy >> _MOST_CHOSEN_BITS:
            bits.state = type(bits)().state
        return
    *words, _ = random.Random.getstate(generator)[1]
    is_untouched = words[0] == 1 << 31
    if not _has_short_seed(words) if is_untouched else if_unsure:
        random.Random.seed(generator)


def _has_short_seed(words: list[int]) -> bool:
    """Seeding repeats the seed's words over the state and stirs twice. This undoes that, to see whether they repeat."""

    def stirred(word: int, factor: int) -> int:
        return (word ^ word >> 30) * factor

    plain = [19650218]
    for at in range(1, _WORDS):
        plain.append((stirred(plain[-1], 1812433253) + at) % 2**32)
    once = {at: ((words[at] + at) ^ stirred(words[at - 1], 1566083941)) % 2**32 for at in range(3, _WORDS)}
    seed = [(once[at] - (plain[at] ^ stirred(once[at - 1], 1664525))) % 2**32 for at in range(4, _WORDS)]
    return len(set(seed)) < len(seed) * 0.9
