"""The errors that a fake has a form for."""

from enum import StrEnum


class Failure(StrEnum):
    """What `Service.failure` is asked for. Each equals the name of the first fault that needed it."""

    INTERNAL = "server_error"
    STORED = "stored_error"  # an internal error that stays under the idempotency key
    GATEWAY = "error_after_commit"
    UNAVAILABLE = "outage"
    RATE_LIMIT = "throttled"
    REFUSAL = "rejected"
    EXPIRED = "token_expired"


USUAL_STATUS: dict[str, int] = {
    Failure.INTERNAL: 500,
    Failure.STORED: 500,
    Failure.GATEWAY: 502,
    Failure.UNAVAILABLE: 503,
    Failure.RATE_LIMIT: 429,
    Failure.REFUSAL: 422,
    Failure.EXPIRED: 401,
}
