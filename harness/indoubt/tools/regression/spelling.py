"""One spelling for a case's names and dates, so that a test reads them alike whatever saved the file."""

import re
from datetime import datetime, timedelta
from typing import Any

from indoubt.redact.field_names import snake
from indoubt.tools.reconcile.days import EXCEL_EPOCH, YEAR_LAST, read_day

_OF_A_TIME = re.compile(r"(^|_)(at|on|date|day|time|timestamp|created|updated|fecha)(_utc)?$|^date_|datum$")
# A number under "wait_time", "per_day" or "rows_updated" is no date.
_SURELY_A_DATE = re.compile(r"(^|_)(at|date|timestamp|fecha)(_|$)|^(created|updated)|datum$")
_CLOCKED = re.compile(
    r"(?P<day>.+?)(?:(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?"
    r" ?(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|[+-]\d\d:?\d\d)?)?"
)
# Excel's count of days, from 1995 to 2064. A smaller number is more likely a duration.
_DAY_COUNT = re.compile(r"(?:3[5-9]|[45]\d)\d{3}(?:[.,]\d+)?")


def respelled(cases: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], list[str]]:
    """With a note on each column whose dates stay as they are typed."""
    cases = [_renamed(case) for case in cases]
    # The vendor's rows come from another file, which may put the month elsewhere.
    theirs = [case["theirs"] for case in cases if isinstance(case.get("theirs"), dict)]
    unsure = dict.fromkeys([*_respell_dates(cases), *_respell_dates(theirs)])
    return cases, [
        f"the dates in {name!r} stay as they are typed: the day or the month may be first" for name in unsure
    ]


def _renamed(case: dict[str, Any]) -> dict[str, Any]:
    """A heading becomes snake_case. A program's own name, such as `orderId`, stays."""
    names = {name: name if name[:1].islower() and " " not in name else snake(name) or name for name in case}
    if len(set(names.values())) < len(names):
        names = {name: name for name in case}
    return {names[n]: _renamed(each) if n == "theirs" and isinstance(each, dict) else each for n, each in case.items()}


def _respell_dates(rows: list[dict[str, Any]]) -> list[str]:
    """A column changes only if all of it is dates. Gives the names of those that could be read in two ways."""
    unsure = []
    for name in filter(_is_of_a_time, dict.fromkeys(name for row in rows for name in row)):
        filled = [row for row in rows if isinstance(row.get(name), str) and row[name]]
        order = _order_shown([row[name] for row in filled])
        may_count_days = bool(_SURELY_A_DATE.search(snake(name)))
        try:
            texts = [_iso(row[name], order, may_count_days=may_count_days) for row in filled]
        except (ValueError, OverflowError, ImportError) as error:  # a month's name needs the reconcile extra
            unsure += [name] * ("ambiguous" in str(error))
        else:
            for row, text in zip(filled, texts, strict=True):
                row[name] = text
    return unsure


def _is_of_a_time(name: str) -> bool:
    return bool(_OF_A_TIME.search(snake(name)))


def _order_shown(texts: list[str]) -> str | None:
    numbers = [found for text in texts if (found := re.match(YEAR_LAST, text))]
    day_first, month_first = (any(int(found[place]) > 12 for found in numbers) for place in (1, 2))
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def _counted(text: str) -> str:
    moment = EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    return moment.date().isoformat() if text.isdecimal() else moment.isoformat()


def _iso(text: str, order: str | None, *, may_count_days: bool) -> str:
    if may_count_days and _DAY_COUNT.fullmatch(text):
        return _counted(text)
    if not (parts := _CLOCKED.fullmatch(" ".join(text.split()))):
        raise ValueError(text)
    day = read_day(parts["day"], order, "")
    if not parts["hour"]:
        return day.isoformat()
    hour = int(parts["hour"])
    hour = hour % 12 + 12 * (parts["half"].lower() == "pm") if parts["half"] else hour
    moment = datetime(day.year, day.month, day.day, hour, int(parts["minute"]), int(parts["second"] or 0))
    zone = re.sub(r"(\d\d)(\d\d)", r"\1:\2", parts["zone"] or "").replace("UTC", "Z")
    return f"{moment.isoformat()}{parts['fraction'] or ''}{zone}"
