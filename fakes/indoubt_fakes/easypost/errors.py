"""EasyPost's errors, and its form of each fault."""

from typing import Any

from indoubt.service import Failure, Refusal, Reply

_FAILURES: dict[str, tuple[Any, ...]] = {
    Failure.INTERNAL: (500, "INTERNAL_SERVER_ERROR", "Something went wrong on our end."),
    Failure.STORED: (500, "INTERNAL_SERVER_ERROR", "Something went wrong on our end."),
    Failure.GATEWAY: (504, "GATEWAY_TIMEOUT", "The request took too long to answer."),
    Failure.UNAVAILABLE: (503, "SERVICE_UNAVAILABLE", "The service is temporarily unavailable."),
    Failure.RATE_LIMIT: (429, "RATE_LIMITED", "You have been temporarily rate-limited."),
    Failure.REFUSAL: (422, "SHIPMENT.POSTAGE.FAILURE", "The carrier refused to create the label."),
    Failure.EXPIRED: (403, "APIKEY.INACTIVE", "This API key is no longer active."),
}


def refusal(status: int, code: str, message: str, *errors: object) -> Refusal:
    return Refusal(Reply.json({"error": {"code": code, "message": message, "errors": errors}}, status))


def failure(fault: str) -> Reply:
    return refusal(*_FAILURES[fault]).reply


def not_found() -> Refusal:
    return refusal(404, "NOT_FOUND", "The requested resource could not be found.")


def required(field: str) -> Refusal:
    detail = {"field": field, "message": "cannot be blank"}
    return refusal(422, "PARAMETER.REQUIRED", "Missing required parameter.", detail)


def invalid(field: str, wanted: str) -> Refusal:
    return refusal(422, "PARAMETER.INVALID", "Invalid parameter.", {"field": field, "message": f"must be {wanted}"})


def refund_unavailable(why: str) -> Refusal:
    return refusal(422, "SHIPMENT.REFUND.UNAVAILABLE", f"Unable to request refund. {why}")
