"""`world.smtp`. A session hands it each message as a request, so that mail has the faults of any other write."""

import json
from collections.abc import Callable
from typing import Any

from indoubt.core.errors import UsageError
from indoubt.service import Call, Kind, Reply, Service, route
from indoubt.service.failures import Failure

TICKET = "x-outbox"  # the header of a request that stands for a message of Django's locmem backend
_FIELDS = ("to", "from", "subject", "body", "html", "attachments", "digests", "headers")
_FAILURES: dict[str, tuple[int, str]] = {
    Failure.INTERNAL: (451, "4.3.0 Local error in processing"),
    Failure.RATE_LIMIT: (450, "4.7.1 Too many messages, try again later"),
    Failure.UNAVAILABLE: (421, "4.3.2 Service not available"),
    Failure.REFUSAL: (554, "5.7.1 Message rejected"),
    # The session first says that the message was taken, and keeps this for the next command.
    Failure.GATEWAY: (421, "4.4.2 Closing the connection"),
}


def _reply(code: int, text: str) -> Reply:
    return Reply(code, {"Content-Type": "text/plain"}, text.encode())


TAKEN, UNAVAILABLE = _reply(250, "2.0.0 Queued"), _reply(*_FAILURES[Failure.UNAVAILABLE])
CLOSING = _reply(*_FAILURES[Failure.GATEWAY])


def _refuse_recipient(server: "Smtp", call: Call) -> Reply:
    server.refuse(call.args["to"])
    return server.answer_to(call.args["to"])


class Smtp(Service):
    name = "smtp"
    # Attachments count as wording: they tell two mails apart, and a PDF that is made again with a new date does not.
    kinds = (
        Kind(
            "email.sent",
            "external",
            fields=_FIELDS,
            identity=("to",),
            text=("subject", "body", "attachments", "digests"),
        ),
    )
    without = (Failure.EXPIRED,)

    def __init__(self) -> None:
        self._refused: dict[str, int] = {}
        self.tickets: list[str] = []  # of the messages that it has taken
        self.on_taken: Callable[[str], object] = lambda ticket: None

    def refuse(self, address: str, code: int = 550) -> None:
        """From now on, this recipient is refused."""
        if not (isinstance(address, str) and isinstance(code, int) and 400 <= code < 600):
            raise UsageError(f"world.smtp.refuse takes an address and a 4xx or 5xx code, not {address!r} and {code!r}")
        self._refused[address.lower()] = code

    def answer_to(self, recipient: str) -> Reply:
        code = self._refused.get(recipient.lower())
        return _reply(code, f"{code // 100}.1.1 Mailbox unavailable") if code else _reply(250, "2.1.5 OK")

    @route("POST", "/recipient", "recipient", rejection=_refuse_recipient, without=("*",))
    def _recipient(self, call: Call) -> Reply:
        return self.answer_to(call.args["to"])

    @route("POST", "/send", "send", effects=("email.sent",))
    def _send(self, call: Call) -> Reply:
        self.effect("email.sent", **call.args)
        if ticket := call.request.headers.get(TICKET):
            self.tickets.append(ticket)
            self.on_taken(ticket)
        return TAKEN

    def parse(self, request: Any) -> dict[str, Any]:
        args: dict[str, Any] = json.loads(request.body)
        return args

    def admit(self, call: Call) -> None:
        """A password is judged at AUTH."""

    def intent(self, call: Call) -> Any:
        return [call.args.get(name) for name in ("to", "subject", "body", "attachments")]

    def failure(self, fault: str, call: Call) -> Reply:
        return _reply(*_FAILURES[fault])
