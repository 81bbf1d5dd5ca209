"""What the allow-list lets stay because of the field that it stands in. The value must have the form that the name
promises: `state` holds a status, but also a login's secret."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from indoubt.redact.field_names import Path, ending, is_about_people, snake, subject_of
from indoubt.redact.vocabulary import has_strange_word, is_known, known_share, words_in

Role = Literal["id", "label", "enum", "place", "code", "measure", "time"]

_OBJECTS = (
    "order invoice payment charge refund ticket shipment subscription transaction transfer payout dispute bill receipt"
    " purchase job task batch fulfillment parcel issue po intent rma pull"
)
_MEASURES = (
    "amounts? totals? subtotal prices? costs? rates? fees? tax(?:es)? balances? quantity qty counts? delta available"
    " limit offset page cents minor units (?<=_)unit tokens sum net gross due paid owed outstanding remaining pending"
    " refunded refundable captured received charged credits? debits? discounts? shipping tip budget threshold"
    " max(?:imum)? min(?:imum)? size length width height weight grams bytes duration seconds ms millis minutes hours"
    " days timeout ttl index points score percent(?:age)? ratio stock on_hand revenue spent usage quota capacity"
    " insurance principal interest micros money decimal usd eur gbp sequence seq revision watchers port change"
)
OBJECTS, MEASURES = "|".join(_OBJECTS.split()), "|".join(_MEASURES.split())
_NOT_PUBLIC = ending(
    r"(?:auth|session|reset|verification|registration|invite|invitation|login|share|magic|recovery|secret)"
    r"_(?:id|sid|uuid)s?"
)
# Some APIs have a fixed choice in these, and others whatever a person typed.
_OPEN_CHOICE = ending(r"category reasons? resolution decision topics? service product plan brand")
# The caller makes these up, and no vendor has a list of them.
_OWN_CHOICE = ending(r"category reasons? resolution plan channel")
# People name these freely, and a pseudonym serves a fake as well as the name does.
_NAMED_FREELY = ending(
    r"skus? channels?(?:_name)? lookup_key (?:coupon|promo|promotion|discount|voucher)s?(?:_codes?)?"
)
# These tell how a thing stands, or with whom. Other enums tell what it is, and are full of brands.
_STANDING = ending(r"status(?:es)? state role priority action level severity outcome tier stage decision policy")
_ENDING = ending(r"last_?(?:4|four)(?:_?digits)? last_digits mask ending(?:_in)? (?:card|account|number)_suffix")
_ROLES: dict[Role, re.Pattern[str]] = {
    "id": ending(
        r"ids? sids? gid uuids? guid requestid ref reference idempotency_(?:key|token)"
        rf" (?:{OBJECTS})s?(?:_(?:number|num|no|key))? transfer_group starting_after ending_before"
    ),
    "label": ending(
        r"skus? tool_name model version plan product lookup_key time_?zone tz locale mcc scopes? label_size"
    ),
    "enum": ending(
        r"status(?:es)? state types? kind object typename currency currencies mode role method carrier service priority"
        r" channel interval language lang event events topics? action operation op level"
        r" severity brand network direction format behaviou?r visibility outcome tier stage enum const reasons? errors?"
        r" category decision resolution policy protocol scheme algorithm interaction incoterms?"
        r" (?:tool|function|operation|event|field|property|type|class|argument|method|role)_name"
        r" (?:currency|country|province|state|language|service|carrier)_code(?:_v2)? tool_choice"
    ),
    "place": ending("country province"),
    "code": ending(
        r"codes? errorcode\d? ^digits result required expand include ^fields? ^property param sort sort_by order_by"
    ),
    "time": ending(
        r"at on date time datetime timestamp created updated modified start end expires expiry expiration since until"
        r" before after deadline anchor reset epoch when now [gl]te? exp iat nbf oldest latest arrival ts"
    ),
    "measure": re.compile(rf"(?:^|_)(?:{MEASURES})$|^(?:amount|total|subtotal|price|max|min|num)_(?!.*(?:number|no)$)"),
}
# What has a `name` that code refers to.
_NAMED_IN_CODE = ending(
    r"tools? functions? tool_(?:calls?|use|choice|spec|result) function_(?:call|declarations|response) channels? schema"
    r" errors? quantities changes status state type priority"
)
_BESIDE_A_NAME_IN_CODE = ("input_schema", "inputSchema", "parameters", "arguments", "is_channel", "statusCode")
_BESIDE_AN_ERROR_CODE = ("message", "msg", "error", "detail", "more_info", "Message")

_LABEL = re.compile(r"[\w#][\w.:/+,-]{0,99}", re.ASCII)
_WORD = (
    r"(?:[a-z]{1,24}|[A-Z]{1,24}|[A-Za-z][a-z]{1,20}(?:[A-Z][a-z]{1,20}){0,8}[A-Z]{0,3})\d{0,2}"
    r"|\d{1,2}[a-z]{0,2}\d?"
)
_ENUM = re.compile(
    rf"[#_]{{0,2}}(?>(?:{_WORD})(?![A-Za-z0-9]))(?:[_.:/,+-]{{1,2}}(?>(?:{_WORD})(?![A-Za-z0-9]))){{0,15}}"
)
_PLACE = re.compile(r"[^\W\d_]{2,20}(?:[ -][^\W\d_]{2,20}){0,3}")
_NUMBER = re.compile(
    r"[-+(]?[$€£¥]? ?-?(?!0\d{6})(?:\d{1,3}(?:[,.' ]\d{2,3}){1,5}|\d{1,25})(?:[.,]\d{0,24})?"
    r"(?:[eE][-+]?\d+)?\)?(?: ?(?:[A-Z]{3}|[%€]|m?s))?"
)
_TIME = re.compile(
    r"\d{9,19}(?:\.\d+)?|\d{8}(?:T\d{6}Z?)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[T ][\d:.]+ ?(?:Z|UTC|[-+][\d:]+)?)?"
)

# The forms of the vendors that we know. Any other prefix counts once a field has shown it on an id.
_ID_PREFIXES = """
acct adr ba batch ca call card ch chatcmpl cn cus di dp du evt fee file fr hook ii il in ins msg order payatt pi pl plan
pm po prcl price prod py pyr rate re req rfnd setatt seti shp si src sub toolu tr trk trr txi txn txr
"""
ID_PREFIXES = frozenset(_ID_PREFIXES.split())
PREFIXED_ID = re.compile(r"([a-z]{2,8})[_-](?:[a-z]{2,6}_)?(?=[A-Za-z]*\d|\w+[A-Z]\w*[A-Z])[A-Za-z0-9]+")
VENDOR_ID = re.compile(
    r"(?:A[CP]|C[AFH]|HX|I[MS]|M[BEGM]|PN|RE|SM|V[AE])[0-9a-f]{32}|gid://\w+/\w+/[\da-f-]+(?:\?\w+=\d+)?"
    r"|[BCDGTUW]0[A-Z0-9]{7,9}|(?:b?tok|pm_card)_[a-z][A-Za-z_]+|EZ\d0{8}\d"
)
_SLACK_ID = re.compile(r"[BCDGTUW](?=[A-Z]*\d)[A-Z0-9]{8,10}")
_HOLDS_A_SLACK_ID = ("channel", "channels", "user", "users", "members", "team", "creator")
_LIKE_A_BIRTHDAY = re.compile(
    r"(?!1900|1970-01-01)(?:19\d\d|200\d)(?:[-/.]?\d\d){2}(?:[T ]00:00.*)?|\d\d?[-/.]\d\d?[-/.](?:19\d\d|200\d)"
)
_DATES_NO_BIRTH = re.compile(
    r"version|(?:^|_)(?:start_date|started|hired?|joined|created|opened|founded|effective|purchased?|invoice)(?:_|$)"
)
_COLOUR = re.compile(r"#?[0-9A-Fa-f]{6}|\d{4,8}")
_SHORTEST_COMPOUND = 8
_CAPITALISED = re.compile(r"(?<![A-Za-z])[A-Z][a-z]{3,}(?![A-Za-z])")


@lru_cache(maxsize=4096)
def role_of(path: Path) -> Role | None:
    name = (subject_of(path) or ("",))[-1]
    if name in ("number", "numbers") and len(path) > 1:
        name = f"{path[-2].removesuffix('_info')}_{name}"
    if _NOT_PUBLIC.search(name):
        return None
    return next((role for role, pattern in _ROLES.items() if pattern.search(name)), None)


def fits(role: Role, value: str, path: Path, siblings: Mapping[str, Any]) -> bool:
    """Whether the whole value is what a field with this role should hold. Ids are judged part by part, elsewhere."""
    if role == "code":
        return _is_code(value, path, siblings)
    if path[-1] in ("enum", "const") and any(map(is_about_people, path[-2:-1])):
        return False
    form = {"label": _LABEL, "enum": _ENUM, "place": _PLACE, "measure": _NUMBER, "time": _TIME}.get(role)
    return form is not None and form.fullmatch(value) is not None and not _seems_personal(value, path[-1])


def _seems_personal(value: str, name: str) -> bool:
    if _LIKE_A_BIRTHDAY.fullmatch(value) and not _DATES_NO_BIRTH.search(name):
        return True
    if value.startswith("ft:"):  # a fine-tuned model is named after its owner
        return True
    return _OPEN_CHOICE.search(name) is not None and not all(map(is_known, _CAPITALISED.findall(value)))


def may_be_made_up(value: str, path: Path) -> bool:
    """A choice such as a plan or a reason, with a word that we do not know."""
    if not _OWN_CHOICE.search((subject_of(path) or ("",))[-1]):
        return False
    return any(len(word) > 3 and not is_known(word) for word in words_in(value))


def is_named_freely(value: str, path: Path, siblings: Mapping[str, Any]) -> bool:
    """Whether a person chose a value that has the form of an enum. A vendor seldom joins its words with hyphens."""
    subject = subject_of(path)
    if subject[-1] in ("name", "code"):
        return "is_channel" in siblings or _NAMED_FREELY.search("".join(subject[-2:-1])) is not None
    if _NAMED_FREELY.search(subject[-1]):
        return not subject[-1].endswith("channel") or "-" in value or value.startswith("#")
    return "-" in value and _OPEN_CHOICE.search(subject[-1]) is not None


def is_a_standing(value: str, path: Path) -> bool:
    """A status of one word is the vendor's own, in whatever language, and jobs branch on it."""
    name = subject_of(path)[-1]
    return _STANDING.search(name) is not None and not (value.isalpha() and name.endswith(("status", "state")))


def is_an_ending(name: str, value: str) -> bool:
    """The last four digits of a card or an account."""
    return len(value) == 4 and value.isascii() and value.isdigit() and _ENDING.search(name) is not None


def is_part_of_an_address(value: str, path: Path) -> bool:
    """A flat's number is small, and many towns are named like everyday words."""
    return _is_in_an_address(path) and len(value) > 1 and (value.isdigit() or (value.isalpha() and value.istitle()))


@lru_cache(maxsize=4096)
def _is_in_an_address(path: Path) -> bool:
    return "".join(subject_of(path)[-2:-1]).endswith("address") and role_of(path) is None


def is_a_colour(name: str, value: str) -> bool:
    return name.endswith(("color", "colour")) and _COLOUR.fullmatch(value) is not None


def is_slack_id(name: str, value: str) -> bool:
    return name in _HOLDS_A_SLACK_ID and _SLACK_ID.fullmatch(value) is not None


def _is_code(value: str, path: Path, siblings: Mapping[str, Any]) -> bool:
    """An error's code, and not one that signs somebody in or redeems a gift."""
    is_error = re.search(r"error|status|response|result_code|reason|decline", "_".join(path[-2:])) is not None
    is_error = is_error or (path[-1] == "code" and any(name in siblings for name in _BESIDE_AN_ERROR_CODE))
    if value.isdigit():
        return len(value) <= 6 and is_error
    is_a_compound = value.islower() and len(value) >= _SHORTEST_COMPOUND and not has_strange_word(value)
    is_readable = len(value) <= 3 or known_share(value) >= 0.5 or is_a_compound
    return _ENUM.fullmatch(value) is not None and (is_error or is_readable)


def is_name_in_code(path: Path, value: str, siblings: Mapping[str, Any]) -> bool:
    """The name of a tool, a channel or an error. Slack names a group message after its members."""
    if not path or path[-1] != "name" or not _LABEL.fullmatch(value) or value.startswith("mpdm-"):
        return False
    owners = (*path[-2:-1], snake(str(siblings.get("type", ""))))
    return any(map(_NAMED_IN_CODE.search, owners)) or any(name in siblings for name in _BESIDE_A_NAME_IN_CODE)
