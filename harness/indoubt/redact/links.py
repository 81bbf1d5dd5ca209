"""URLs, routes and forms."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from indoubt.redact import shapes
from indoubt.redact.embedded import redact_base64
from indoubt.redact.field_names import Path, private_name, snake
from indoubt.redact.values import NO_SIBLINGS, Values

FORM = re.compile(r"[\w%.\[\]-]+=[^\s&]*(?:&[\w%.\[\]-]+(?:=[^\s&]*)?)*&?")
URL = re.compile(r"([a-z][a-z0-9+]{1,20}://[^\s/?#]*|(?=/))([^\s?#]*)(?:\?([^\s#]*))?(?:#(\S*))?")
_LABEL = re.compile(r"(?:^|_)(?:name|key|label|field)$")
_LABELLED = re.compile(r"(?:^|_)value(?:_string_value)?$")
_STEP = re.compile(r"[^\[\]]+")
_SUFFIX = re.compile(r"\.(?:json|xml)$")
_COMPARISONS = ("eq.", "neq.", "gt.", "gte.", "lt.", "lte.")  # as in `age=gt.34`
_MAY_BE_SECRET = ("key", "code", "session", "session_id", "ticket")
# What follows one of these in a route is judged as in a link, where no unknown word stays.
_BEFORE_A_SECRET = re.compile(r"hooks?|token|key|secret|invite|reset|verify|confirm|share|download|unsubscribe|[a-z]")
_SLACK_HOOK = re.compile(r"(?<=/services/)[\w/]{10,}")


def redact_form(values: Values, text: str, path: Path) -> str:
    pairs = [piece.partition("=") for piece in text.split("&")]
    siblings = {unquote_plus(name): "" for name, _, _ in pairs[:100]}
    labels = {_entry(name, _LABEL): label for name, _, raw in pairs if (label := private_name(unquote_plus(raw)))}
    labels.pop(None, None)
    return "&".join(
        _pair(values, *pair, path, siblings, labels.get(_entry(pair[0], _LABELLED)) if labels else None)
        for pair in pairs
    )


def _entry(raw_name: str, member: re.Pattern[str]) -> str | None:
    """What `tags.1.Name` and `tags.1.Value` share: a form's way to pair a name with a value."""
    found = member.search(name := snake(unquote_plus(raw_name)))
    return name[: found.start()] if found else None


def redact_field_name(values: Values, name: str, path: Path) -> tuple[str, Path]:
    """For a name such as `items[0][price]`. Also gives the path of its value."""
    steps = list(path)

    def step(found: re.Match[str]) -> str:
        if found[0].isdigit() and len(found[0]) < 5:
            return found[0]
        new = values.key(found[0], tuple(steps))
        steps.append(snake(new))
        return new

    return _STEP.sub(step, name), tuple(steps)


def _pair(
    values: Values, raw_name: str, equals: str, raw: str, path: Path, siblings: Mapping[str, Any], label: str | None
) -> str:
    name, value = unquote_plus(raw_name), unquote_plus(raw)
    new_name, inner = redact_field_name(values, name, path) if equals else (values.policy.label(name), path)
    inner = (*inner, label) if label else inner
    if re.fullmatch(r" [0-9]{8,15}", value) or ("+" in raw and shapes.EMAIL.fullmatch(unquote(raw))):
        value = unquote(raw)  # its plus sign was never encoded
    if (
        not values.ledger.rules.strict
        and name in _MAY_BE_SECRET
        and re.fullmatch(r"(?!cs_)(?=.*\d)[\w./~+=-]{20,}", value)
    ):
        values.ledger.field = ".".join(inner)
        new = values.ledger.swap("credential", value)
    else:
        sign = next((each for each in _COMPARISONS if value.startswith(each)), "")
        new = sign + values.string(value[len(sign) :], inner, siblings if len(inner) == len(path) + 1 else NO_SIBLINGS)
    raw_name = raw_name if new_name == name else quote_plus(new_name, safe="[]/", errors="replace")
    return raw_name + equals + (raw if new == value else quote_plus(new, errors="replace"))


def redact_url(values: Values, url: str, path: Path) -> str:
    parts = URL.fullmatch(url)
    if parts is None:
        return values.policy.text(url)
    origin, route, query, fragment = parts.groups()
    values.ledger.field = ".".join(path)
    scheme, slashes, authority = origin.partition("://")
    login, at, host = authority.rpartition("@")
    login = ":".join(values.ledger.swap("credential", part) for part in login.split(":"))
    new = scheme + slashes + login + at + values.policy.host(host) + redact_route(values, host, route, called=False)
    for mark, part in (("?", query), ("#", fragment)):
        if part is not None:
            new += mark + redact_form(values, part, path)
    return new


def redact_route(values: Values, host: str, route: str, *, called: bool) -> str:
    if host == "hooks.slack.com" and _SLACK_HOOK.search(route):
        return _SLACK_HOOK.sub(lambda found: values.ledger.swap("credential", found[0]), route)
    in_link, before, new = values.policy.is_link(route, called=called), "", []
    for raw in route.split("/"):
        new.append(_segment(values, raw, before, in_link))
        in_link, before = in_link or _BEFORE_A_SECRET.fullmatch(raw) is not None, raw
    return "/".join(new)


def _segment(values: Values, raw: str, before: str, in_link: bool) -> str:
    whole, field = unquote(raw), values.ledger.field
    plain = _SUFFIX.sub("", whole)
    if not plain:
        return raw
    new = redact_base64(values, plain, (field,)) or values.policy.segment(plain, before, in_link=in_link)
    if new == plain:
        return raw
    safe = "".join(set(raw) & set("@+:=,;()'<>$!*|"))
    return quote(new, safe=safe, errors="replace") + whole[len(plain) :]
