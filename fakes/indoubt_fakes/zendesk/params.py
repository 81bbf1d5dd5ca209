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
    if args.get("include") == "None":  # how Zenpy asks for no side-load
        del args["include"]
    if not request.body or "/uploads" in request.path:  # an upload's body is the file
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
        raise errors.too_many(MOST_IN_BULK, name)
    return list(value)


def ids(args: dict[str, Any]) -> list[int]:
    given = args.get("ids")
    return [integer(each, "ids") for each in batch(given and str(given).split(","), "ids")]


def listed(value: Any, name: str) -> list[str]:
    return [each.strip() for each in text(value or "", name).split(",") if each.strip()]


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


def one_of(allowed: tuple[str, ...]) -> Check:
    def check(value: Any, name: str) -> str:
        if text(value, name).lower() not in allowed:
            raise errors.invalid(name, "is not included in the list")
        return str(value).lower()

    return check


def texts(value: Any, name: str) -> list[str]:
    return [text(each, name) for each in ([value] if isinstance(value, str) else sequence(value, name))]


def _integers(value: Any, name: str) -> list[int]:
    return [integer(each, name) for each in sequence(value, name)]


def _custom_fields(value: Any, name: str) -> list[dict[str, Any]]:
    if isinstance(value, dict):
        value = [value] if "id" in value else [{"id": id_, "value": each} for id_, each in value.items()]
    entries = [mapping(each, name) for each in sequence(value, name)]
    return [{"id": integer(each.get("id"), name), "value": each.get("value")} for each in entries]


def _comment(value: Any, name: str) -> dict[str, Any]:
    given = {"body": value} if isinstance(value, str) else mapping(value, name)
    checks: dict[str, Check] = {"body": text, "value": text, "html_body": text, "author_id": integer, "uploads": texts}
    found = {key: check(given[key], key) for key, check in checks.items() if given.get(key) is not None}
    if given.get("public") is not None:
        found["public"] = flag(given["public"])
    return {"body": found.pop("value", ""), **found}


def boolean(value: Any, name: str) -> bool:
    return flag(value)


def email(value: Any, name: str) -> str:
    address = text(value, name).strip().lower()
    if "@" not in address.strip("@"):
        raise errors.invalid("email", f"{address} is not properly formatted")
    return address


def checked(given: dict[str, Any], checks: dict[str, Check]) -> dict[str, Any]:
    """The attributes of `checks` that have a value."""
    return {name: check(given[name], name) for name, check in checks.items() if given.get(name) not in (None, "")}


_PERSON: dict[str, Check] = {
    **dict.fromkeys(("name", "external_id", "phone", "role", "locale"), text),
    "email": email,
    "id": integer,
    "locale_id": integer,
}


def person(value: Any, name: str) -> dict[str, Any]:
    """Named by an id, an address, or an object."""
    if isinstance(value, int | str):
        value = {"id" if str(value).isdecimal() else "email": value}
    return checked(mapping(value, name), _PERSON)


def _people(value: Any, name: str) -> list[dict[str, Any]]:
    return [found for each in sequence(value, name) if (found := person(each, name))]


def _changes_of_people(value: Any, name: str) -> list[tuple[str, dict[str, Any]]]:
    """Each is `put` or `delete`, and whom."""
    changes = []
    for each in (mapping(each, name) for each in sequence(value, name)):
        action = one_of(("put", "delete"))(each.get("action") or "put", "action")
        if who := person({field: each.get(f"user_{field}") for field in ("id", "email", "name")}, name):
            changes.append((action, who))
    return changes


# A null clears these.
_NULLABLE: dict[str, Check] = {
    "subject": text,
    "external_id": text,
    "recipient": text,
    "priority": one_of(PRIORITIES),
    "type": one_of(TICKET_TYPES),
    "due_at": _time,
    **dict.fromkeys(("assignee_id", "group_id", "organization_id", "problem_id"), integer),
}
# A null leaves these as they are.
_OTHERS: dict[str, Check] = {
    "status": one_of(STATUSES),
    "description": text,
    "comment": _comment,
    "requester": person,
    "assignee_email": person,
    "custom_fields": _custom_fields,
    "metadata": mapping,
    "updated_stamp": _time,
    "safe_update": boolean,
    "raw_subject": text,
    "via": mapping,
    **dict.fromkeys(("collaborators", "additional_collaborators"), _people),
    **dict.fromkeys(("email_ccs", "followers"), _changes_of_people),
    **dict.fromkeys(("tags", "additional_tags", "remove_tags"), tags),
    **dict.fromkeys(("collaborator_ids", "follower_ids", "email_cc_ids"), _integers),
    **dict.fromkeys(("id", "requester_id", "submitter_id", "via_followup_source_id"), integer),
    **dict.fromkeys(("brand_id", "ticket_form_id", "custom_status_id"), integer),
}
TICKET_ATTRIBUTES = (*_NULLABLE, *_OTHERS)
_TICKET = _PARAMS.fields("", **_NULLABLE, **_OTHERS)
# Zendesk ignores what is read-only, so that an object which was read can be sent back whole.
_READ_ONLY = """-url -created_at -updated_at -generated_timestamp -fields -has_incidents -is_public -followup_ids
    -forum_topic_id -satisfaction_rating -satisfaction_probability -allow_channelback -allow_attachments
    -from_messaging_channel -encoded_id -comment_count -result_type"""
_BESIDE_IDS = "-assignee -submitter -group -organization -brand -ticket_form -problem"  # Zenpy sends both
_SOMEONE = f"{{{' '.join(_PERSON)} -*}}"
_CHANGE = "{user_id user_email user_name action}"
BULK_TICKET = f"""{" ".join(TICKET_ATTRIBUTES)} {_READ_ONLY} {_BESIDE_IDS}
    ~via metadata{{*}} custom_fields{{id ~value}}
    comment{{body value html_body public author_id uploads -author -id -type -plain_body -created_at -audit_id -via}}
    requester{_SOMEONE} collaborators{_SOMEONE} additional_collaborators{_SOMEONE}
    email_ccs{_CHANGE} followers{_CHANGE}"""
_ONLY_IN_BULK = ("additional_tags", "remove_tags")  # anywhere but in `update_many`, Zendesk ignores them
TICKET = f"{BULK_TICKET} -additional_tags -remove_tags"


def ticket(given: dict[str, Any]) -> dict[str, Any]:
    """The writable attributes that a request names, checked."""
    cleared = {name: None for name in _NULLABLE if name in given and given[name] in (None, "")}
    named = {name: value for name, value in given.items() if name not in cleared and value is not None}
    return {**cleared, **_TICKET(named, "")}


def single_ticket(given: dict[str, Any]) -> dict[str, Any]:
    return ticket({name: value for name, value in given.items() if name not in _ONLY_IN_BULK})
