"""Time zones as exports name them: an offset, a name of the tz database, or an abbreviation."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from indoubt.tools.reconcile.mapping import OFFSET

# Their abbreviations are taken at face value. CST, PST and the like are North America's, as in e-mail's dates.
_USUAL = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"),
    *("Pacific/Honolulu", "America/St_Johns", "Europe/London", "Europe/Lisbon", "Europe/Berlin", "Europe/Athens"),
    *("Europe/Moscow", "Asia/Tokyo", "Asia/Seoul", "Asia/Hong_Kong", "Asia/Jakarta", "Asia/Karachi", "Africa/Lagos"),
    *("Africa/Johannesburg", "Africa/Nairobi", "Australia/Sydney", "Australia/Adelaide", "Australia/Perth"),
    "Pacific/Auckland",
)
# In use, although the tz database does not have them.
_HOURS = {"Z": 0, "UTC": 0, "UT": 0, "MEZ": 1, "MESZ": 2, "SGT": 8, "MYT": 8, "PHT": 8, "BRT": -3, "ART": -3, "ICT": 7}
# The time on a region's clocks, summer or winter.
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
LOOKS_ZONED = rf"^(?:[A-Z]{{1,4}}T|UTC|MES?Z|MSK|Z|[A-Z][a-z]+/[\w/+-]+|{OFFSET.pattern})$"


@cache
def _abbreviations(*zones: str) -> dict[str, timedelta]:
    seasons = (datetime(2025, month, 15, tzinfo=ZoneInfo(zone)) for zone in zones for month in (1, 7))
    return {when.tzname() or "": when.utcoffset() or timedelta() for when in seasons}


def read_zone(text: str, stated: str, option: str) -> timedelta | str:
    """An offset, or a name in the tz database. `stated` is the file's own zone, whose abbreviations come first."""
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    # An offset is exact. What follows it, as in JavaScript's "GMT+0100 (Central European Time)", is a remark.
    if offset := re.match(rf"\(?{OFFSET.pattern}(?![\d:])", re.sub(r"(?<=GMT|UTC) ", "", text.upper())):
        return timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * (-1 if offset[1] == "-" else 1)
    if text == stated:
        return timedelta() if stated == "UTC" else stated
    name = re.sub(r"^Z\[.*", "Z", text).strip("()[]")
    own = {} if OFFSET.fullmatch(stated) else _abbreviations(stated)
    if name.upper() in own:
        return own[name.upper()]
    if name.upper() in _HOURS:
        return timedelta(hours=_HOURS[name.upper()])
    if (usual := _abbreviations(*_USUAL).get(name.upper())) is not None:
        return usual
    if region := _region(name):
        return region
    # A zone such as Asia/Dubai has no abbreviation of its own in the tz database.
    if stated != "UTC" and not (name.isupper() and any(map(str.isalpha, own))):
        return stated if own else read_zone(stated, stated, option)
    raise ValueError(f"has the zone {name!r}, which is unknown or names several; give {option}, such as Asia/Kolkata")


def _region(name: str) -> str | None:
    """Europe/Berlin, or as Rails and Windows name a zone: Berlin, Eastern Time (US & Canada)."""
    if not name.isupper() or name in _REGIONS:
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(_REGIONS.get(name, name)).key
    from babel.core import get_global

    standard = re.sub(r"(?: Standard| Daylight| Summer)? Time\b.*", " Standard Time", name)
    cities = (zone for zone in sorted(available_timezones()) if zone.endswith(f"/{name.replace(' ', '_')}"))
    return get_global("windows_zone_mapping").get(standard) or next(cities, None)
