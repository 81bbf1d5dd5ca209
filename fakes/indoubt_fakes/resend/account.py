"""What one Resend account holds beside its e-mails."""

from indoubt.service import Service


class Account(Service):
    # Off by default: virtual calls take no time, so a loop would reach a limit that it never reaches in production.
    requests_per_s: int | None = None
    owner: str | None = None  # once set, onboarding@resend.dev reaches this address alone

    def __init__(self) -> None:
        self._fates: dict[str, str] = {}
        self._window = 0, 0  # a second, and the requests made in it
