"""Zendesk's errors, and the form that each fault takes."""

from typing import Any

from indoubt.service import Failure, Refusal, Reply


def reply(status: int, error: Any, description: str | None = None, **more: Any) -> Reply:
    return Reply.json({"error": error, **({"description": description} if description else {}), **more}, status)


def malformed() -> Refusal:
    return Refusal(reply(422, "Unprocessable Entity", message="Server could not parse JSON"))


def not_found() -> Refusal:
    return Refusal(reply(404, "RecordNotFound", "Not found"))


def invalid(field: str, problem: str, code: str = "InvalidValue") -> Refusal:
    detail = {"description": f"{field.replace('_', ' ').capitalize()}: {problem}", "error": code}
    return Refusal(reply(422, "RecordInvalid", "Record validation errors", details={field: [detail]}))


def bad_parameter(name: str, wanted: str, value: object) -> Refusal:
    message = f"You passed an invalid value for the {name} attribute. Invalid parameter: {name} must be {wanted}"
    return Refusal(reply(400, {"title": "Invalid attribute", "message": message}))


def missing(name: str) -> Refusal:
    return Refusal(reply(400, "ParameterMissing", f"Parameter {name} is required"))


def bad_paging(description: str) -> Refusal:
    return Refusal(reply(400, "InvalidPaginationParameter", description))


def conflict() -> Refusal:
    description = (
        "Safe Update prevented the update due to outdated ticket data. "
        "Please fetch the latest ticket data and try again."
    )
    return Refusal(reply(409, "UpdateConflict", description))


def too_many(most: int, name: str) -> Refusal:
    limit = {"max_count": most} if name in ("tickets", "ids") else {}
    return Refusal(reply(400, "TooManyValues", f"A request takes at most {most} {name}", **limit))


def unauthenticated() -> Refusal:
    return Refusal(reply(401, "Couldn't authenticate you"))


def invalid_token() -> Reply:
    description = "The access token provided is expired, revoked, malformed or invalid for other reasons."
    return reply(401, "invalid_token", error_description=description)


def failure(fault: str) -> Reply:
    if fault == Failure.REFUSAL:
        return invalid("base", "a rule of this account refuses the change").reply
    if fault == Failure.EXPIRED:
        return invalid_token()
    if fault == Failure.RATE_LIMIT:
        limited = reply(429, "APIRateLimitExceeded", "Number of allowed API requests per minute exceeded")
        limited.headers |= {"Retry-After": "5", "ratelimit-remaining": "0", "x-rate-limit-remaining": "0"}
        return limited
    if fault == Failure.GATEWAY:
        return _gateway_page(502, "Bad Gateway")
    if fault == Failure.UNAVAILABLE:
        return _gateway_page(503, "Service Unavailable")
    return reply(500, "InternalServerError", "An unexpected error occurred")


def _gateway_page(status: int, title: str) -> Reply:
    return Reply(status, {"Content-Type": "text/html"}, f"<html><body><h1>{status} {title}</h1></body></html>".encode())
