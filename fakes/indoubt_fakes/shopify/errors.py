"""Shopify's three levels of error: the HTTP status, top-level `errors`, and `userErrors` inside a payload."""

import json
from typing import Any

from indoubt.service import Failure, Object, Reply

_INTERNAL = "Internal error. Looks like something went wrong on our end."
_BAD_TOKEN = "[API] Invalid API key or access token (unrecognized login or wrong password)"


class FieldError(Exception):
    """Nulls the field and adds a top-level error."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class UserErrors(Exception):
    """Ends a mutation that has written nothing. `shown` is the rest of its payload."""

    def __init__(self, *errors: Object, **shown: Any) -> None:
        super().__init__(errors[0]["message"])
        self.payload = {"userErrors": list(errors), "orderCancelUserErrors": list(errors), **shown}


def user_error(field: str | None, message: str, code: str | None = None) -> Object:
    """`field` is a dotted path."""
    return {"field": field.split(".") if field else None, "message": message, "code": code}


def invalid_id() -> FieldError:
    return FieldError("invalid id", "RESOURCE_NOT_FOUND")


def unauthorized() -> Reply:
    return Reply.json({"errors": _BAD_TOKEN}, 401, {"WWW-Authenticate": 'Basic Realm="Shopify API Authentication"'})


def over_cost(message: str, code: str, cost: Object) -> Reply:
    return Reply.json({"errors": [{"message": message, "extensions": {"code": code}}], "extensions": {"cost": cost}})


def server_failure(fault: str) -> Reply:
    if fault in (Failure.GATEWAY, Failure.UNAVAILABLE):
        status, title = (503, "Service Unavailable") if fault == Failure.UNAVAILABLE else (502, "Bad Gateway")
        return Reply(status, {"Content-Type": "text/html"}, f"<html><title>{status} {title}</title></html>".encode())
    return Reply.json({"errors": [{"message": _INTERNAL, "extensions": {"code": "INTERNAL_SERVER_ERROR"}}]}, 500)


def has_errors(reply: Reply) -> bool:
    try:
        body = json.loads(reply.body)
    except ValueError:
        return False
    if not isinstance(body, dict):
        return False
    payloads = [each for each in (body.get("data") or {}).values() if isinstance(each, dict)]
    refused = any(value for each in payloads for name, value in each.items() if name.lower().endswith("usererrors"))
    return refused or bool(body.get("errors"))
