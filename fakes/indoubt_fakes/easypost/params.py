"""Reading parameters. EasyPost takes JSON or bracketed forms, and numbers as text."""

from decimal import Decimal, InvalidOperation
from typing import Any

from indoubt.service import Object, Params, Refusal, Request, has_form, json_or_refuse, nested_form
from indoubt_fakes.easypost import errors

# For `takes`: what an object that was read has beside its writable fields.
READ_ONLY = "-object -mode -created_at -updated_at"
_PARAMS = Params("EasyPost", lambda name, wanted, value: errors.invalid(name, wanted), errors.required)
text, needed, mapping, moment = _PARAMS.text, _PARAMS.needed, _PARAMS.mapping, _PARAMS.moment


def parse(request: Request) -> Object:
    args = _nest(request.query)
    if not request.body.strip():
        return args
    if has_form(request) and not request.body.startswith(b"{"):
        return args | _nest(request.body.decode(errors="replace"))
    body = json_or_refuse(request.body, _malformed)
    if not isinstance(body, dict):
        raise _malformed()
    return args | body


def _malformed() -> Refusal:
    return errors.refusal(400, "BAD_REQUEST", "Malformed request. Please check the contents and retry.")


def _nest(encoded: str) -> Object:
    return {name: _with_lists(value) for name, value in nested_form(encoded).items()}


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    values = {key: _with_lists(value) for key, value in node.items()}
    return list(values.values()) if all(key.isdigit() for key in node) else values


def either_way(name: str, members: str) -> str:
    """For `takes`: the members inside `name`, or bare."""
    return f"{name}{{{members}}} {members}"


def wrapped(args: Object, name: str) -> Object:
    """The body of a create, which may come inside its type's name or bare."""
    if fields := mapping(args, name) if name in args else args:
        return fields
    raise errors.required(name)


def mappings(given: Object, name: str) -> list[Object]:
    """A lone object counts as a list of one."""
    value = given.get(name)
    return [value] if value and isinstance(value, dict) else _PARAMS.mappings(given, name)


def texts(given: Object, name: str) -> list[str]:
    """A list of strings, of objects with an `id`, or one string with commas."""
    values = given.get(name) or []
    values = values.split(",") if isinstance(values, str) else _PARAMS.as_list(values, name)
    return [needed({name: each.get("id") if isinstance(each, dict) else each}, name).strip() for each in values]


def decimal(given: Object, name: str) -> Decimal | None:
    if not (value := text(given, name)):
        return None
    try:
        if 0 <= (found := Decimal(value.removeprefix("$"))) < 10**9:
            return found
    except InvalidOperation:
        pass
    raise errors.invalid(name, "a number that is not negative")


def number(given: Object, name: str) -> float | None:
    found = decimal(given, name)
    return None if found is None else float(found)


def flag(given: Object, name: str) -> bool | None:
    value = given.get(name)
    return None if value is None else str(value).lower() not in ("false", "0", "", "[]", "[false]")
