"""Resend's errors, and its form of each fault."""

from typing import Any

from indoubt.service import Failure, Refusal, Reply

_FAILURES: dict[str, tuple[Any, ...]] = {
    Failure.INTERNAL: (500, "application_error", "An unexpected error occurred."),
    Failure.STORED: (500, "application_error", "An unexpected error occurred."),
    Failure.GATEWAY: (502, "application_error", "Bad gateway."),
    Failure.UNAVAILABLE: (503, "application_error", "The service is temporarily unavailable."),
    Failure.RATE_LIMIT: (
        429,
        "rate_limit_exceeded",
        "Too many requests. Please limit the number of requests per second.",
    ),
    Failure.REFUSAL: (422, "validation_error", "The e-mail cannot be sent to this recipient."),
    Failure.EXPIRED: (403, "invalid_api_key", "API key is invalid."),
}


def refusal(status: int, name: str, message: str) -> Refusal:
    return Refusal(Reply.json({"statusCode": status, "message": message, "name": name}, status))


def failure(fault: str) -> Reply:
    return refusal(*_FAILURES[fault]).reply


def malformed() -> Refusal:
    return refusal(400, "validation_error", "The request body is not valid JSON.")


def not_found(noun: str = "email") -> Refusal:
    return refusal(404, "not_found", f"{noun.title()} not found")


def missing(field: str) -> Refusal:
    return refusal(422, "missing_required_field", f"Missing `{field}` field.")


def invalid(field: str, why: str) -> Refusal:
    return refusal(422, "validation_error", f"Invalid `{field}` field. {why}")
