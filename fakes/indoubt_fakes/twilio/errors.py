"""Twilio's errors, and its form of each fault."""

from typing import Any

from indoubt.service import Call, Failure, Refusal, Reply, Request

# Why a message that was accepted did not arrive.
UNDELIVERED = {
    30001: "Queue overflow",
    30002: "Account suspended",
    30003: "Unreachable destination handset",
    30004: "Message blocked",
    30005: "Unknown destination handset",
    30006: "Landline or unreachable carrier",
    30007: "Message filtered",
    30008: "Unknown error",
}

_FAILURES: dict[str, tuple[Any, ...]] = {
    Failure.INTERNAL: (20500, "Internal Server Error", 500),
    Failure.STORED: (20500, "Internal Server Error", 500),
    Failure.GATEWAY: (20500, "Bad Gateway", 502),
    Failure.UNAVAILABLE: (20503, "Service unavailable", 503),
    Failure.RATE_LIMIT: (20429, "Too Many Requests", 429),
    Failure.REFUSAL: (21610, "Attempt to send to unsubscribed recipient", 400),
    Failure.EXPIRED: (20003, "Authenticate", 401),
}


def refusal(code: int, message: str, status: int = 400) -> Refusal:
    body = {"code": code, "message": message, "more_info": f"https://www.twilio.com/docs/errors/{code}"}
    return Refusal(Reply.json({**body, "status": status}, status, {"X-Twilio-Error-Code": str(code)}))


def failure(fault: str) -> Reply:
    return refusal(*_FAILURES[fault]).reply


def unreachable(service: object, call: Call) -> Reply:
    return refusal(21215, f"Account not authorized to call {call.args.get('To')}.").reply


def not_found(request: Request) -> Refusal:
    return refusal(20404, f"The requested resource {request.path} was not found", 404)


def invalid(name: str, value: object) -> Refusal:
    return refusal(20001, f"Invalid {name} value: {value}")
