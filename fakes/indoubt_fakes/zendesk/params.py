"""Reading and checking what a request says. Zendesk ignores attributes that it does not know."""

from typing import Any
from urllib.parse import parse_qsl

from indoubt.service import Check, Params, Request, authorization, basic_login, flat_form, has_form, json_or_refuse
from indoubt_fakes.zendesk import errors

STATUSES = ("new", "open", "pending", "hold", "solved", "closed")
PRIORITIES = ("low", "normal", "high", "urgent")
TICKET_TYPES = ("problem", "incident", "question", "task")
MOST_IN_BULK = 100
_PARAMS = Params("Zendesk", errors.bad_parameter, errors.missing)
text, mapping, sequence = _PARAMS.as_text, _PARAMS.as_mapping, _PARAMS.as_list


def parse(request: Request) -> dict[str, Any]:
    args = flat_form(request.query)
    if not request.body:
        return args
    if has_form(request):
        return args | dict(parse_qsl(request.body.decode(errors="replace")))
    body = json_or_refuse(request.body, errors.malformed)
    return args | body if isinstance(body, dict) else args


def login(request: Request) -> tuple[str | None, str | None]:
    """The e-mail address, which a bearer token lacks, and the secret."""
    scheme, value = authorization(request)
    if scheme == "bearer":
        return None, value or None
    user, secret = basic_login(value)
    return (user.removesuffix("/token"), secret) if scheme == "basic" and user and secret else (None, None)


def wrapped(args: dict[str, Any], name: str) -> dict[str, Any]:
    if args.get(name) is None:
        raise errors.missing(name)
    return mapping(args[name], name)


def batch(value: Any, name: str) -> list[Any]:
    if not value:
        raise errors.missing(name)
    if len(sequence(value, name)) > MOST_IN_BULK:
        raise errors.too_many(MOST_IN_BULK)
    return list(value)


def ids(args: dict[str, Any]) -> list[int]:
    given = args.get("ids")
    return [integer(each, "ids") for each in batch(given and str(given).split(","), "ids")]


def integer(value: Any, name: str) -> int:
    return _PARAMS.as_whole(str(value).strip(), name)


def flag(value: Any) -> bool:
    return value in (True, "true")


def tags(value: Any, name: str) -> list[str]:
    """Zendesk keeps tags in lower case, in order and once each."""
    given = value.replace(",", " ").split() if isinstance(value, str) else sequence(value or [], name)
    return sorted({"_".join(text(tag, name).lower().split()) for tag in given if tag is not None} - {""})


def _time(value: Any, name: str) -> str:
    """Kept as it was written."""
    _PARAMS.as_time(value, name)
    return str(value)


def _one_of(allowed: tuple[str, ...]) -> Check:
    def check(value: Any, name: str) -> str:
        if text(value, name).lower() not in allowed:
            raise errors.invalid(name, "is not included in the list")
        return str(value).lower()

    return check


def _integers(value: Any, name: str) -> list[int]:
    return [integer(each, name) for each in sequence(value, name)]


def _custom_fields(value: Any, name: str) -> list[dict[str, Any]]:
    if isinstance(value, dict):
        value = [value] if "id" in value else [{"id": id_, "value": each} for id_, each in value.items()]
    entries = [mapping(each, name) for each in sequence(value, name)]
    return [{"id": integer(each.get("id"), name), "value": each.get("value")} for each in entries]


def _comment(value: Any, name: str) -> dict[str, Any]:
    given = {"body": value} if isinstance(value, str) else mapping(value, name)
    checks: dict[str, Check] = {"body": text, "value": text, "html_body": text, "author_id": integer}
    found = {key: check(given[key], key) for key, check in checks.items() if given.get(key) is not None}
    if given.get("public") is not None:
        found["public"] = flag(given["public"])
    return {"body": found.pop("value", ""), **found}


def person(value: Any, name: str) -> dict[str, Any]:
    given = {"email": value} if isinstance(value, str) else mapping(value, name)
    found: dict[str, Any] = {
        key: text(given[key], key) for key in ("name", "email", "external_id", "phone", "role") if given.get(key)
    }
    if "email" in found:
        found["email"] = found["email"].strip().lower()
        if "@" not in found["email"].strip("@"):
            raise errors.invalid("email", f"{found['email']} is not properly formatted")
    if given.get("id") is not None:
        found["id"] = integer(given["id"], "id")
    return found


# A null clears these.
_NULLABLE: dict[str, Check] = {
    "subject": text,
    "external_id": text,
    "recipient": text,
    "priority": _one_of(PRIORITIES),
    "type": _one_of(TICKET_TYPES),
    "due_at": _time,
    **dict.fromkeys(("assignee_id", "group_id", "organization_id", "problem_id"), integer),
}
# A null leaves these as they are.
_OTHERS: dict[str, Check] = {
    "status": _one_of(STATUSES),
    "description": text,
    "comment": _comment,
    "requester": person,
    "assignee_email": person,
    "custom_fields": _custom_fields,
    "metadata": mapping,
    "updated_stamp": _time,
    "safe_update": lambda value, name: flag(value),
    **dict.fromkeys(("tags", "additional_tags", "remove_tags"), tags),
    **dict.fromkeys(("collaborator_ids", "follower_ids", "email_cc_ids"), _integers),
    **dict.fromkeys(("id", "requester_id", "submitter_id", "via_followup_source_id"), integer),
    **dict.fromkeys(("brand_id", "ticket_form_id", "custom_status_id"), integer),
}
TICKET_ATTRIBUTES = (*_NULLABLE, *_OTHERS)
_TICKET = _PARAMS.fields("", **_NULLABLE, **_OTHERS)


def ticket(given: dict[str, Any]) -> dict[str, Any]:
    """The writable attributes that a request names, checked."""
    cleared = {name: None for name in _NULLABLE if name in given and given[name] in (None, "")}
    named = {name: value for name, value in given.items() if name not in cleared and value is not None}
    return {**cleared, **_TICKET(named, "")}
