"""What a field's name, and the fields around it, say about its value."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

Path = tuple[str, ...]  # field names in snake case, outermost first; list positions are left out


def ending(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|_)(?:{'|'.join(words.split())})$")


_NOT_SECRET = ending(
    r"(?:page|next|continuation|sync|cursor|idempotency|service_?level)_?token allow_credentials"
    r" (?:incremental|extended|decremental)_authorization"
    r" (?:signature|hmac)_(?:type|confirmation|required|option(?:_type)?|method|algorithm|version|status)"
)
_KINDS = {
    "credential": ending(
        r"token secrets? passwords? passwd pwd pass passphrase passcode api_?keys? signature(?:_\w+)? sig"
        r" (?:private|access|secret|signing|license|session|auth|subscription|encryption|app|master|transaction)_?key"
        r" hmac(?:_\w+)? authorization auth cookies? credentials? jwt otp sessionid csrf xsrf"
        r" code_verifier client_assertion bearer"
    ),
    "phone": ending(r"(?:phone|mobile|telephone|tel|fax|cell|msisdn|whatsapp)s?(?:_?(?:numbers?|no|\d))? wa_id"),
    "card": ending(r"(?:card|cc)_?(?:number|num|no) pan"),
    "name": ending(
        r"(?:first|last|middle|given|family|full|sur|maiden|nick|real|legal|fore)_?name(?:_normalized|_kana|_kanji)?"
        r" (?:customer|contact|recipient|sender|buyer|(?:card)?holder|billing|shipping|person|passenger|requester"
        r"|author|owner|guest|patient|payer|payee|employee|assignee|verified|signer|from|to|user)_?name"
        r" signed_by signer cardholder name_on_card"
    ),
    "address": ending(
        r"(?:street|address|addr)_?(?:line)?_?\d ^line_?[123] street street_(?:address|name)"
        r" address_lines?"
    ),
    "birth_date": ending(
        r"dob date_of_birth birth bday birth_?(?:date|day) born(?:_on|_at)? (?:deceased|death)_date(?:_time)?"
    ),
    "identifier": ending(
        r"cv[cvn]2? (?:security|card)_code card_verification_(?:code|value) pin ssn(?:_last)?(?:_?4)?"
        r" social_security(?:_number)? iban tax_ids? tax_id_number vat_number"
        r" (?:account|routing|passport|id|license|licence)_number national_id latitude longitude"
    ),
    "ip": ending(r"ip ip_address remote_addr forwarded_for"),
}
# Even a small number or an everyday word says too much in these.
_SENSITIVE = ending(
    r"salary wages? (?:pay|hourly)_rate (?:base|annual|gross|net)_pay"
    r" ^age credit_score income compensation gender sex ethnicity race religion diagnos[ie]s(?:_code)? medications?"
    r" allerg(?:y|ies) (?:marital|hiv|immigration|disability|veteran)_status blood_type mnemonic"
    r" (?:security|secret|recovery)(?:_questions?)?_answer (?:termination|dismissal|absence|leave|visit)_reason"
    r" (?:seed|recovery)_phrase (?:backup|recovery|door|gate|access|verification|sms|login|otp|mfa|pin|sort)_codes? lat"
    r" lng lon coordinates plate nationality birth_year year_of_birth"
    r" pw kennwort passwort senha contrase[nñ]a mot_de_passe wachtwoord"
    r" (?:password|passcode|pin|otp)_?(?:\d|confirm\w*|again|repeat|new|old|hash|plain|value|number)"
    r" (?:ssn|passport|voter|license|licence|government|citizen|personal|patient|insurance)_(?:id|no|num) nino bsb"
    r" (?:aadhaar|bsn|cpf|dni|nhs|nric|pesel)(?:_(?:id|no|num|number))?"
)
_PEOPLE = ending(
    r"(?:customer|user|contact|requester|recipient|sender|buyer|owner|author|passenger|member|guest|patient|employee"
    r"|assignee|submitter|collaborator|attendee|client|payer|payee|holder|cardholder|individual|profile|agent)s?"
    r" persons? people address(?:es)? billing(?:_details)? shipping(?:_details)? customer_details card cc ccs"
)
_LOGIN = ending(
    r"logins? user_?names? handle nick screen_name [a-z]+ed_by users? assignees? owners? authors? requester reporter"
    r" manager supervisor approver reviewers? creator"
)
_THINGS = ending(
    r"(?:product|item|variant|plan|price|location|tool|function|tool_call|tool_use|call|channel|group|coupon|order|brand"
    r"|tag|field|file|attachment|application|app|line|rate|audience|segment|schema|header|attribute|option|error)s?"
    r" quantities changes"
)
_WRAPPERS = ("data", "node", "nodes", "edges", "input", "results")
_PERSONAL_SIBLINGS = re.compile(r"email|phone|street1|address1|^address$|first_name|last_name|^dob$")
_THING_SIBLINGS = ("sku", "price", "unit_price", "unit_amount", "quantity", "input_schema", "parameters", "arguments")
_HUMAN_NAME = re.compile(
    r"[^\W\d_a-z][^\W\d_]*\.?(?:[ '’-]{1,2}(?:[^\W\d_a-z][^\W\d_]*\.?|van|von|de[lr]?|da|bin)){1,4}"
)
_OBJECT_ID = re.compile(r"(?:[bc]?tok|iauth|pm|src|card|txi|adr)_\w+")
# What a typed value is wrapped in, as in {"password": {"S": "..."}}, or one that a filter compares a field with.
_TYPE_TAG = re.compile(
    r"[snblm]|ss|ns|values?|text|string|(?:string|number|integer|int|double|plain)_?value"
    r"|n?eq|ne|n?in|equals?|i?like|contains|(?:starts|ends)_with"
)
_LONGEST_LABEL = 80

# The only fields whose kind depends on the fields beside them.
NAMED_BY_SIBLINGS = ("name", "display_name", "display_name_normalized", "alias", "nickname")


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name)).strip("_").lower()


@lru_cache(maxsize=4096)
def _kind_by_name(name: str) -> str | None:
    if _NOT_SECRET.search(name):
        return None
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(name)), None)


@lru_cache(maxsize=4096)
def is_sensitive(name: str) -> bool:
    return _SENSITIVE.search(name) is not None


@lru_cache(maxsize=4096)
def is_sensitive_at(path: Path) -> bool:
    """Also for the amount of something sensitive, as in `salary.amount`."""
    subject = subject_of(path[:-1] if path[-1:] in (("amount",), ("number",)) else path)
    return bool(subject) and is_sensitive(subject[-1])


def private_name(label: Any) -> str | None:
    """A label as a field's name, if that names something private. A guess at what a label belongs to may hide a
    value, but must not vouch for one."""
    if not isinstance(label, str) or len(label) > _LONGEST_LABEL:
        return None
    name = snake(label)
    return name if is_sensitive(name) or _kind_by_name(name) else None


@lru_cache(maxsize=4096)
def subject_of(path: Path) -> Path:
    """The path without the wrappers at its end."""
    while len(path) > 2 and _TYPE_TAG.fullmatch(path[-1]):
        path = path[:-1]
    return path[:-1] if len(path) == 2 and path[-1] != "text" and _TYPE_TAG.fullmatch(path[-1]) else path


def kind_of(path: Path, value: str, siblings: Mapping[str, Any]) -> str | None:
    """The kind of secret that a field holds, if its name settles that."""
    if not path or _OBJECT_ID.fullmatch(value):
        return None
    path = subject_of(path)
    name = path[-1]
    if (name, parent_of(path)) == ("token", "servicelevel") or (name == "nickname" and _names_a_thing(path, siblings)):
        return None  # a carrier's service, or a price
    if kind := _kind_by_name(name):
        return kind if _fits(kind, value) else None
    if name in ("date", "start") and "birth_date" in map(_kind_by_name, path[-3:-1]):
        return "birth_date"
    if kind := _kind_by_parent(parent_of(path), name):
        return kind
    if name in ("to", "from") and re.fullmatch(r"1?[2-9][0-9]{9}", value):  # epoch seconds begin with 1
        return "phone"
    if name in NAMED_BY_SIBLINGS:
        return "name" if _names_a_person(path, value, siblings) else None
    if name.endswith(("address", "addr")) or (name == "formatted" and parent_of(path).endswith("address")):
        return "address" if " " in value.strip() and "@" not in value else None
    return None


@lru_cache(maxsize=4096)
def _kind_by_parent(parent: str, name: str) -> str | None:
    if parent in ("credentials", "secrets", "cookies"):
        return "credential"
    if parent == "dob" or (name in ("year", "month", "day") and _kind_by_name(parent) == "birth_date"):
        return "birth_date"
    if name in ("cid", "csc") and parent.endswith("card"):
        return "identifier"
    if name in ("number", "national_number") and _kind_by_name(parent) == "phone":
        return "phone"
    if name == "number" and parent.endswith("card"):
        return "card"
    return "name" if parent == "name" and name in ("first", "last", "middle", "given", "family", "full") else None


def is_about_people(name: str) -> bool:
    return _PEOPLE.search(name) is not None


@lru_cache(maxsize=4096)
def holds_a_login(name: str) -> bool:
    return _LOGIN.search(name) is not None


def looks_like_a_name(path: Path, value: str, siblings: Mapping[str, Any]) -> bool:
    """A guess from capital letters, where the field leaves it open."""
    if not path or not _HUMAN_NAME.fullmatch(value):
        return False
    if path[-1] in NAMED_BY_SIBLINGS:
        return "statusCode" not in siblings and not _names_a_thing(path, siblings)
    return is_about_people(path[-1])


def _fits(kind: str, value: str) -> bool:
    if kind in ("name", "address"):
        return "@" not in value and not (kind == "name" and re.fullmatch(r"[\w.-]+/[\w.-]+", value))
    if kind == "phone":
        return re.fullmatch(r"(?:\w+:)?[-+()./\s\d]{7,}(?:(?:x|ext\.?) ?\d+)?", value) is not None
    if kind == "card":  # `pan` is also India's tax number
        return re.search(r"[A-WYZa-wyz]{3}", value) is None
    if kind == "ip":
        return "." in value or ":" in value
    return True


@lru_cache(maxsize=4096)
def parent_of(path: Path) -> str:
    return next((name for name in reversed(path[:-1]) if name not in _WRAPPERS), "")


def _names_a_thing(path: Path, siblings: Mapping[str, Any]) -> bool:
    declared = siblings.get("object") or siblings.get("type")
    if isinstance(declared, str) and _THINGS.search(snake(declared)):
        return True
    return bool(_THINGS.search(parent_of(path))) or any(name in siblings for name in _THING_SIBLINGS)


def _names_a_person(path: Path, value: str, siblings: Mapping[str, Any]) -> bool:
    """`name` also labels products, tools, orders and errors, so the surroundings decide."""
    if "@" in value or value.startswith("#") or "statusCode" in siblings:
        return False
    declared = snake(str(siblings.get("object") or siblings.get("__typename") or ""))
    if _PEOPLE.search(declared) or siblings.get("role") in ("user", "end-user", "agent", "admin"):
        return True
    beside_personal = any(_PERSONAL_SIBLINGS.search(snake(str(name))) for name in siblings)
    if _names_a_thing(path, siblings):
        return beside_personal and _HUMAN_NAME.fullmatch(value) is not None
    if parent_of(path) in ("from", "to") and not value.islower():
        return True
    return beside_personal or _PEOPLE.search(parent_of(path)) is not None
