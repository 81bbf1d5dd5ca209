"""Which fields carry the business of a request or an effect, and how two sets of them differ.

Times, wording, metadata and credentials are known by their names and shapes. Generated ids, and the constants of the
user's code that redaction replaced, are known by their origin: the job sent them before anything had told it of them.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from indoubt.recording.model import Recording
from indoubt.recording.placeholders import PLACEHOLDER
from indoubt.redact.field_names import snake
from indoubt.redact.pseudonyms import marks_in, number_marks_in
from indoubt.replay.documents import key_of, text_of
from indoubt.replay.options import Options, any_matches
from indoubt.replay.redacted import can_stand_for, names_in
from indoubt.replay.routes import Routes

_NOISE = re.compile(
    r"(?:.*_)?(?:at|timestamp|time|stamp|nonce|signature|secret|password|api_?key|idempotency(?:_key)?"
    r"|(?:request|trace|correlation)_id|(?:access|refresh|auth)_token)|ts|created|updated|token|expand|"
)
_WORDING = re.compile(
    r"(?:.*_)?(?:body|text|html|subject|description|notes?|message|comment|content|title|summary|memo|markdown)"
)
_LAYOUT = ("blocks", "attachments", "metadata")
_ADDRESS = re.compile(r"name|street|address|line_?\d|city|company|payload")
_TARGET = re.compile(r"(?:.*_)?(?:customer|account|user|order|recipient|payment|charge|invoice|to)(?:_u?u?id)?")
_MONEY = re.compile(r"amount|price|total|cents|fee|cost")
_WEIGHTY = re.compile(
    rf"{_MONEY.pattern}|currency|quantity|qty|count|delta|status|state|sku|email|phone|recipient|(?:^|_)(?:to|b?cc|ids?)$"
)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_EPOCH = re.compile(r"(?<![\w.])([12]\d{9})(?:\d{3}|\d{6}|\d{9}|\.\d+)?(?![\w.])")
_TIMELY = re.compile(r"(?:.*_)?(?:date|when|now|since|until|before|after|start|end|expires|oldest|latest|[gl]te?|on)")
_NO_TIME = re.compile(rf"{_MONEY.pattern}|phone|number|(?:^|_)(?:ids?|ts|to|url|path|ticket)$")
_RANDOM = re.compile(
    r"(?<![0-9A-Za-z])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[0-9]*[a-f])(?=[a-f]*\d)[0-9a-f]{8,64}"
    r"|01[0-9A-HJKMNP-TV-Z]{24})(?![0-9A-Za-z])",
    re.IGNORECASE,
)
_DECIMAL = re.compile(r"-?\d{1,30}\.\d{1,5}")
_GENERATED = "<generated>"
_WEEK_S = 7 * 86_400
_PROSE_WORDS = 4


class Difference(NamedTuple):
    field: str
    recorded: Any  # None if absent
    now: Any

    def __str__(self) -> str:
        return f"{self.field} is {shown(self.now)}, recorded {shown(self.recorded)}"


def shown(value: Any) -> str:
    text = "absent" if value is None else value if isinstance(value, str) else key_of(value)
    text = text if text.isprintable() and text else ascii(text)
    return text if len(text) <= 80 else f"{text[:77]}..."


@lru_cache(maxsize=4096)
def leaf_name(name: str) -> str:
    """`items[0][unitPrice]` is `unit_price`."""
    parts = [part for part in re.split(r"[\[\].]", name) if part and not part.isdigit()]
    return "metadata" if "metadata" in parts else snake(parts[-1]) if parts else name


def has_money(fields: Any) -> bool:
    return isinstance(fields, dict) and any(_MONEY.search(leaf_name(k)) or has_money(v) for k, v in fields.items())


class Business:
    def __init__(self, recording: Recording, options: Options) -> None:
        self._recording, self._options = recording, options

    def fields(self, value: Any, *, wording: bool = False, name: str = "value") -> Any:
        """What is compared, in one spelling: scalars as text, lists in order, nothing null."""
        if isinstance(value, dict):
            kept = ((key, self._member(str(key), item, wording)) for key, item in value.items())
            return {str(key): item for key, item in kept if item is not None}
        if isinstance(value, list | tuple):
            items = (self.fields(item, wording=wording, name=name) for item in value)
            return sorted((item for item in items if item is not None), key=key_of) or None
        text = _scalar(value)
        return text and self._masked(text, name)

    def _member(self, key: str, value: Any, wording: bool) -> Any:
        name = leaf_name(key)
        if self._options.ignore and (any_matches(self._options.ignore, key) or any_matches(self._options.ignore, name)):
            return None
        if self._options.fields and (any_matches(self._options.fields, key) or any_matches(self._options.fields, name)):
            return self.fields(value, wording=True) if isinstance(value, dict | list) else _scalar(value)
        if _NOISE.fullmatch(name) or (not wording and (name in _LAYOUT or _is_wording(name, value))):
            return None
        return self.fields(value, wording=wording, name=name) or None

    def _masked(self, text: str, name: str) -> str:
        if len(text) < 8:
            return text
        text = _TIME.sub("<time>", text)
        if _TIMELY.fullmatch(name):
            text = _EPOCH.sub("<time>", text)
        elif (start := self._recording.started_at) and not _NO_TIME.search(name):
            text = _EPOCH.sub(lambda found: "<time>" if abs(int(found[1]) - start) < _WEEK_S else found[0], text)
        if self._recording.input is None and _TARGET.fullmatch(name):
            return text  # with no input on record, the job may well have been given it
        return _RANDOM.sub(lambda found: found[0] if found[0].lower() in self._given else _GENERATED, text)

    @cached_property
    def routes(self) -> Routes:
        return Routes(exchange.request for exchange in self._recording.exchanges)

    @cached_property
    def _given(self) -> set[str]:
        """The ids and pseudonyms that reached the job before it sent them."""
        recording, sent = self._recording, set[str]()
        webhooks = sorted(recording.webhooks, key=lambda webhook: -webhook.after)
        given = _traces(key_of(recording.input))
        for index, exchange in enumerate(recording.exchanges):
            while webhooks and webhooks[-1].after <= index:
                given |= _traces(text_of(webhooks.pop().request)) - sent
            request = text_of(exchange.request)
            if exchange.request.method == "GET":  # nobody looks up an id that they have just made up
                given |= {found.lower() for found in _RANDOM.findall(exchange.request.path)} - sent
            sent |= _traces(request)
            given |= _traces(text_of(exchange.reply)) - sent
        return given

    def agree(self, recorded: Any, now: Any) -> bool:
        return bool(recorded == now or recorded == self._excused(recorded, now, "value"))

    def differences(self, recorded: Any, now: Any, *, presence: bool = True) -> list[Difference]:
        """A new field counts only if it is an amount, a quantity, a status or a target. Without `presence`, a field
        that only one side has does not count at all."""
        if recorded == now or recorded == (now := self._excused(recorded, now, "value")):
            return []
        return sorted(_differences(recorded, now, presence), key=lambda each: each.field)

    def _excused(self, recorded: Any, now: Any, name: str) -> Any:
        """`now`, with the recorded value wherever that is one that no replay could send again."""
        if isinstance(recorded, dict) and isinstance(now, dict):
            return {key: self._excused(recorded.get(key), item, leaf_name(key)) for key, item in now.items()}
        if isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
            return self._excused_items(recorded, now, name)
        if not isinstance(recorded, str) or not isinstance(now, str) or recorded == now:
            return now
        if "/" in recorded and recorded.count("/") == now.count("/"):
            parts = recorded.split("/")
            # In a write's route, the word before an id says whose it is.
            names = ["", *parts[:-1]] if name == "url" else [name] * len(parts)
            return "/".join(map(self._excused, parts, now.split("/"), names))
        return recorded if self._stands_for(recorded, now, name) else now

    def _stands_for(self, recorded: str, now: str, name: str) -> bool:
        """Whether the recorded text is a generated id or a pseudonym, which `now` may take the place of."""
        if _GENERATED in recorded:  # a short random id is sometimes all digits
            pattern = re.escape(recorded).replace(_GENERATED, rf"(?:{_GENERATED}|\d{{8,16}}|[a-f]{{8}})")
            return re.fullmatch(pattern, now) is not None
        if PLACEHOLDER.search(recorded):  # a cassette's own filter
            return True
        return can_stand_for(recorded, now, name, self._given)

    def _excused_items(self, recorded: list[Any], now: list[Any], name: str) -> list[Any]:
        """Items that agree keep their places, so that only the others show as different."""
        left, kept = list(now), {}
        for exactly in (True, False):
            for place, item in enumerate(recorded):
                found = (e for e in left if item == (e if exactly else self._excused(item, e, name)))
                if place not in kept and (twin := next(found, None)) is not None:
                    left.remove(twin)
                    kept[place] = item
        return [kept[n] if n in kept else self._excused(item, left.pop(0), name) for n, item in enumerate(recorded)]


def _differences(recorded: Any, now: Any, presence: bool) -> Iterator[Difference]:
    from deepdiff import DeepDiff

    found = DeepDiff(recorded, now, view="tree", threshold_to_diff_deeper=0, zip_ordered_iterables=True)
    for how, levels in found.items():
        for level in levels:
            path = [str(part) for part in level.path(output_format="list")]
            was, is_now = (side if isinstance(side, str | dict | list) else None for side in (level.t1, level.t2))
            if how.startswith("dictionary_item") and not presence:
                continue
            if how != "dictionary_item_added" or _WEIGHTY.search(leaf_name(path[-1])) or has_money(is_now):
                yield Difference(".".join(path), was, is_now)


def _traces(text: str) -> set[str]:
    return {*map(str.lower, _RANDOM.findall(text)), *marks_in(text), *number_marks_in(text), *names_in(text)}


def _is_wording(name: str, value: Any) -> bool:
    if not isinstance(value, str):
        return False
    is_prose = value.count(" ") >= (1 if name == "reason" else _PROSE_WORDS) and not _ADDRESS.search(name)
    return is_prose or _WORDING.fullmatch(name) is not None


def _scalar(value: Any) -> str | None:
    if value is None:
        return None
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f"{Decimal(text).normalize():f}" if _DECIMAL.fullmatch(text) else text
