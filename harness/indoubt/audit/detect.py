"""Works out field names and the recipe from a log's first records. A matching hash is the proof."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise, product
from typing import Any, TypeVar

from indoubt.audit.chain import CHOICES, AuditChain
from indoubt.audit.recipe import Recipe
from indoubt.audit.records import Row
from indoubt.core.errors import UsageError, near_misses

Records = Sequence[Mapping[str, Any]]
T = TypeVar("T")

HASH_NAME = re.compile(r"hash|digest|h?mac$|checksum|sig(nature)?$|sha\d|^head$|^h$", re.IGNORECASE)
SEQ_NAME = re.compile(r"(seq(uence)?(_?(no|num|number|id))?|index|idx|position|serial|height|n)", re.IGNORECASE)
_PREV_NAME = re.compile(r"prev|parent|prior|last|preced", re.IGNORECASE)
_TENANT_NAME = re.compile(
    r"(tenant|org|organi[sz]ation|account|merchant|shop|store|workspace|customer|chain|stream)(_?(id|name))?", re.I
)
_DIGEST = re.compile(r"([\w-]+[:=-])??([0-9a-fA-F]{32,128}|[A-Za-z0-9+/]{22,86}={0,2})")
_ALGORITHMS = ("sha256", "sha512", "sha384", "sha1", "md5", "sha224", "sha3_256", "sha3_512", "blake2b", "blake2s")
_PROBES = 6
_USUAL = 60


class NotALog(UsageError):
    """The records have no hash chain that can be checked."""


def recipes_for(sample: Records, chain: AuditChain) -> list[Recipe]:
    """The recipes that fit the most records, likeliest first."""
    pairs = _field_pairs(sample, chain)
    if chain.digest is not None:
        return [Recipe(hash_field=pairs[0][0], prev_field=pairs[0][1], digest=chain.digest)]
    probes = [*sample[: _PROBES // 2], *sample[_PROBES // 2 :: max(1, len(sample) // 3)]][:_PROBES]
    # Rare recipes, and a table's rarer readings, multiply the work, so they wait until the usual ones have failed.
    for tries, most in ((_USUAL, 0), (_USUAL, 64), (None, 0), (None, 64)):
        if most and not isinstance(sample[0], Row):
            continue
        for hash_field, prev_field in pairs[: 1 if tries or most else None]:
            # With an empty previous hash a prefix looks like a suffix, so such records are asked last.
            for probe in sorted(probes, key=lambda record: not record.get(prev_field))[: 3 if most else None]:
                readings = _readings(probe, hash_field, most)
                for recipe in islice(_candidates(probe, hash_field, prev_field, chain), tries):
                    if _fits(recipe, readings):
                        return _rivals(recipe, sample, chain)
    if chain.canonical is not None:
        # The user has said what the format is, so records that do not fit it are findings.
        return [next(_candidates({}, *pairs[0], chain))]
    keyed = "Check the key" if chain.key else "If the hash is keyed, give the key"
    resaved = "A column that was added (see --exclude), renamed or reformatted since would do this. " * isinstance(
        sample[0], Row
    )
    raise NotALog(
        f"no known recipe gives the {pairs[0][0]} of any record tried, so nothing is verified. "
        f"{resaved}{keyed}; otherwise describe the recipe, or give your own digest function."
    )


def usual_recipes(sample: Records, probe: Mapping[str, Any], chain: AuditChain) -> list[Recipe]:
    """The few that most logs use. None if the records show no chain."""
    try:
        return list(islice(_candidates(probe, *_field_pairs(sample, chain)[0], chain), _USUAL))
    except NotALog:
        return []


def fitting(recipes: list[Recipe], record: Mapping[str, Any]) -> Recipe | None:
    """The first to give the record's hash, of some that agree on its field."""
    readings = _readings(record, recipes[0].hash_field, 64) if recipes else []
    return next((recipe for recipe in recipes if _fits(recipe, readings)), None)


def _readings(record: Mapping[str, Any], hash_field: str, most: int) -> Records:
    return [record.read(r) for r in record.readings(hash_field, most)] if isinstance(record, Row) else [record]


def _fits(recipe: Recipe, readings: Records) -> bool:
    stored = readings[0].get(recipe.hash_field)
    return stored is not None and any(recipe.hash_of(reading) == stored for reading in readings)


def _rivals(found: Recipe, sample: Records, chain: AuditChain) -> list[Recipe]:
    """The canonical forms that fit the first records as well as any. Simple records look alike in several."""
    rivals = [replace(found, canonical=form, ascii=escaped) for form, escaped in _forms(chain)]
    readings = [_readings(record, found.hash_field, 16) for record in sample[:12]]
    scores = {recipe: sum(_fits(recipe, each) for each in readings) for recipe in rivals}
    best = max(scores.values())
    return [recipe for recipe in rivals if scores[recipe] == best]


def _either(stated: T | None, usual: Iterable[T]) -> list[T]:
    return list(usual) if stated is None else [stated]


def _forms(chain: AuditChain) -> list[tuple[str, bool]]:
    forms = product(_either(chain.canonical, CHOICES["canonical"]), _either(chain.ascii, (True, False)))
    return [form for form in forms if form != ("rfc8785", True)]


def _candidates(probe: Mapping[str, Any], hash_field: str, prev_field: str, chain: AuditChain) -> Iterator[Recipe]:
    key = chain.key.encode() if isinstance(chain.key, str) else chain.key
    base = Recipe(hash_field=hash_field, prev_field=prev_field, key=key)
    for digest, layout, (form, escaped) in product(
        _digests(probe.get(hash_field), chain), list(_layouts(probe, base, chain)), _forms(chain)
    ):
        yield replace(layout, canonical=form, ascii=escaped, **digest)


def _digests(stored: object, chain: AuditChain) -> list[dict[str, Any]]:
    """The algorithms and spellings whose output looks like the stored hash."""
    shape = _DIGEST.fullmatch(stored) if isinstance(stored, str) else None
    label, text = (shape[1] or "", shape[2]) if shape else ("", "0" * 64)
    hexadecimal = re.fullmatch("[0-9a-fA-F]+", text)
    encoding = chain.encoding or ("base64" if not hexadecimal else "upper-hex" if text.isupper() else "hex")
    size = len(text) // 2 if hexadecimal else len(text.rstrip("=")) * 3 // 4
    sized = [name for name in _ALGORITHMS if hashlib.new(name, usedforsecurity=False).digest_size == size]
    names = _either(chain.algorithm, sized or ["sha256"])
    return [{"algorithm": name, "encoding": encoding, "label": label} for name in names]


def _layouts(probe: Mapping[str, Any], base: Recipe, chain: AuditChain) -> Iterator[Recipe]:
    """What is hashed, and how the previous hash joins it. The usual layouts come first."""
    counters = [(name,) for name in probe if str(name).lower() in ("id", "rowid", "_id") or SEQ_NAME.fullmatch(name)]
    bodies = [name for name, value in probe.items() if isinstance(value, dict) or str(value).startswith("{")]
    excludes = [(), *counters] if chain.exclude is None else [tuple(chain.exclude)]
    joins = list(_joins(chain))
    if not chain.body_field:
        for own, (link, separator), exclude in product(_either(chain.own_hash, CHOICES["own_hash"]), joins, excludes):
            layout = replace(base, link=link, separator=separator, own_hash=own, exclude=exclude)
            if link != "field":
                yield replace(layout, exclude=(*exclude, base.prev_field))
            yield layout
    for body, (link, separator) in product(_either(chain.body_field, bodies), joins):
        if link != "field":
            yield replace(base, link=link, separator=separator, body_field=body)


def _joins(chain: AuditChain) -> Iterator[tuple[str, str]]:
    """Where the previous hash may go, each place with the separators that it may have."""
    for link in _either(chain.link, CHOICES["link"]):
        if link != "field":
            yield from ((link, separator) for separator in _either(chain.separator, ("", "|", ":", "\n")))
        elif not (chain.separator or chain.body_field):
            yield link, ""


def _field_pairs(sample: Records, chain: AuditChain) -> list[tuple[str, str]]:
    """Likely (hash, previous hash) fields: first those whose values link records, then those named like it."""
    names = list(dict.fromkeys(name for record in sample for name in record))
    _check_stated_fields(chain, names, len(sample))
    digests = {name: _digests_in(sample, name) for name in names}
    hashes = _either(chain.hash_field, [name for name in names if digests[name] or HASH_NAME.search(name)])
    pairs = _ranked(product(hashes, _either(chain.prev_field, names)), digests, chain)[:6]
    if not pairs and len(sample) == 1 and "prev_hash" not in names:
        pairs = [(own, "prev_hash") for own in hashes]
    if not pairs:
        cause = "not a hash-chained log: no pair of fields holds a hash and the one before"
        raise NotALog(f"{cause}. Fields: {names[:40]}")
    return pairs


def _check_stated_fields(chain: AuditChain, names: list[str], records: int) -> None:
    for option in ("hash_field", "prev_field", "seq_field", "per", "body_field"):
        name = getattr(chain, option)
        # A first record may leave its previous hash out.
        if name and name not in names and not (option == "prev_field" and records == 1):
            raise NotALog(f"no record has the field {name!r}. {near_misses(name, names)}")


def _digests_in(sample: Records, name: str) -> set[str]:
    return {value for record in sample if isinstance(value := record.get(name), str) and _DIGEST.fullmatch(value)}


def _ranked(pairs: Iterable[tuple[str, str]], digests: dict[str, set[str]], chain: AuditChain) -> list[tuple[str, str]]:
    scores = {}
    for own, previous in pairs:
        links = len(digests[own] & digests.get(previous, set()))
        named = bool(chain.prev_field or _PREV_NAME.search(previous))
        if own != previous and (links or named):
            in_order = named and not _PREV_NAME.search(own)
            scores[own, previous] = links, in_order, bool(HASH_NAME.search(previous)), len(digests[own])
    return sorted(scores, key=scores.__getitem__, reverse=True)


def tenant_fields(sample: Records, chain: AuditChain) -> list[str]:
    """The ways that the log may be split into chains. "" is one chain."""
    names = dict.fromkeys(name for record in sample for name in record)
    return _either(chain.per, ["", *filter(_TENANT_NAME.fullmatch, names)])


def seq_field(sample: Records, per: str, chain: AuditChain) -> str:
    """A field that is named like a counter, starts alike in every chain and mostly rises by one."""
    if chain.seq_field is not None:
        return chain.seq_field
    for name in filter(SEQ_NAME.fullmatch, sample[0]):
        runs: dict[str, list[int]] = {}
        for record in sample:
            if (number := whole(record.get(name))) is not None:
                runs.setdefault(str(record.get(per)), []).append(number)
        steps = Counter(b - a for run in runs.values() for a, b in pairwise(sorted(run)))
        if len({min(run) for run in runs.values()}) == 1 and steps[1] * 2 >= steps.total():
            return name
    return ""


def whole(value: object) -> int | None:
    if type(value) is int:
        return value
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 20 else None
