"""Hypothesis strategies for schedules and for the values that integrations get wrong."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from indoubt.core.errors import UsageError
from indoubt.core.schedule import Fault, spell
from indoubt.faults.catalog import CATALOG, select
from indoubt.faults.network import IN_DOUBT, NOT_DONE

try:
    from hypothesis import strategies as st
except ImportError as missing:
    raise ImportError("indoubt.strategies needs Hypothesis: pip install 'pytest-indoubt[deep]'") from missing

__all__ = ["absent_or_null", "clock_changes", "currencies", "prices_that_floats_round_down", "schedules"]

# After each of these the caller has no answer, so a job that must finish sends the request again.
_RESENT = tuple(kind.name for kind in CATALOG.values() if kind.family in (IN_DOUBT, NOT_DONE))
_CURRENCIES = {2: ("usd", "eur", "gbp"), 0: ("jpy", "krw", "clp", "vnd", "xof"), 3: ("kwd", "bhd", "jod")}


def schedules(*points: str, faults: Iterable[str] = _RESENT, max_faults: int = 3) -> st.SearchStrategy[str]:
    """Text for `world.inject`. The faults at each point strike its sends one after another, from the first."""
    if not points:
        raise UsageError("schedules() needs the points to strike, such as 'stripe.refunds.create'")
    names = [name for name in CATALOG if name in select(faults, (), ())]

    def spelt(strikes: list[tuple[str, str, int]]) -> str:
        sends, schedule = dict.fromkeys(points, 0), []
        for point, name, times in strikes:
            schedule.append(Fault(point, sends[point] + 1, name, times if CATALOG[name].repeats else 1))
            sends[point] += schedule[-1].times
        return spell(schedule)

    strike = st.tuples(st.sampled_from(points), st.sampled_from(names), st.integers(1, 3))
    return st.lists(strike, min_size=1, max_size=max_faults).map(spelt)


def currencies(*, decimals: int | None = None) -> st.SearchStrategy[str]:
    """Lower-case codes with two decimals, with none and with three. `decimals=0` gives those with no minor unit."""
    if decimals is not None and decimals not in _CURRENCIES:
        raise UsageError(f"decimals is 0, 2 or 3, not {decimals!r}")
    return st.sampled_from(
        [code for digits, codes in _CURRENCIES.items() if decimals in (None, digits) for code in codes]
    )


@cache
def _treacherous_cents() -> list[int]:
    return [cents for cents in range(50, 100_000) if int(cents / 100 * 100) != cents]


def prices_that_floats_round_down() -> st.SearchStrategy[Decimal]:
    """Prices from 0.50 to 999.99, such as 19.99, for which `int(float(price) * 100)` is a cent short."""
    return st.sampled_from(_treacherous_cents()).map(lambda cents: Decimal(cents).scaleb(-2))


def clock_changes(zone: str = "America/New_York", *, year: int = 2027) -> st.SearchStrategy[datetime]:
    """Times in that zone within two hours of a change of its clocks, both readings of a repeated hour included."""
    try:
        local = ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError):
        raise UsageError(f"there is no time zone {zone!r}") from None
    step = timedelta(minutes=30)
    moments = [datetime(year, 1, 1, tzinfo=UTC) + step * index for index in range(366 * 48)]
    changes = [at for at in moments if at.astimezone(local).utcoffset() != (at - step).astimezone(local).utcoffset()]
    if not changes:
        raise UsageError(f"the clocks of {zone} do not change in {year}")
    near = st.tuples(st.sampled_from(changes), st.integers(-120, 120))
    return near.map(lambda pair: (pair[0] + timedelta(minutes=pair[1])).astimezone(local))


def absent_or_null(record: Mapping[str, Any], *fields: str) -> st.SearchStrategy[dict[str, Any]]:
    """The record with each of `fields` (default: all) as it is, null, or left out."""
    if unknown := set(fields) - set(record):
        raise UsageError(f"the record has no {', '.join(sorted(unknown))}")
    varying = fields or tuple(record)
    fates = st.fixed_dictionaries({name: st.sampled_from(("kept", "null", "absent")) for name in varying})
    return fates.map(
        lambda fate: {
            name: None if fate.get(name) == "null" else value
            for name, value in record.items()
            if fate.get(name) != "absent"
        }
    )
