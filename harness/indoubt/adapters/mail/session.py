"""The server's side of one SMTP connection. It does no I/O: a transport feeds it, and asks the world for it."""

import json
from base64 import b64decode
from collections.abc import Callable
from typing import Any, Literal

from indoubt.adapters.mail.reading import fields_of
from indoubt.adapters.mail.server import CLOSING, TAKEN, TICKET, UNAVAILABLE
from indoubt.adapters.mail.state import State, ticket
from indoubt.core.http import Outcome, Reply, Request

_EXTENSIONS = ("SIZE 33554432", "8BITMIME", "SMTPUTF8", "AUTH PLAIN LOGIN XOAUTH2")
_PROMPTS = {"PLAIN": [""], "XOAUTH2": [""], "LOGIN": ["VXNlcm5hbWU6", "UGFzc3dvcmQ6"]}
_END = b"\r\n.\r\n"


class Session:
    def __init__(self, host: str, port: int, *, is_encrypted: bool) -> None:
        self.host, self.port, self.is_encrypted = host, port, is_encrypted
        self.said = bytearray()  # and not yet read
        self.end: Literal["closed", "reset", "silence"] | None = None  # what the client finds after that
        self._heard = bytearray()
        self._is_greeted = self._is_authenticated = self._in_data = self._is_closing = False
        self._sender: str | None = None
        self._recipients: list[str] = []
        self._named: list[str] = []  # refused or not
        self._login: tuple[str, list[str]] | None = None  # the mechanism, and the answers so far
        self._say(220, f"{host} ESMTP")

    def feed(self, data: bytes) -> None:
        self._heard += data

    def advance(self, state: State | None) -> Request | None:
        """Answers what the client has sent, up to the next thing that the world must decide. `hear` takes that."""
        if state is None:
            self.end = self.end or "closed"  # the connection has outlived its world
            return None
        while not self.end:
            if self._in_data:
                return self._message()
            line, newline, rest = self._heard.partition(b"\n")
            if not newline:
                break
            self._heard = rest
            if request := self._answer(state, line.decode(errors="replace").strip()):
                return request
        return None

    def hear(self, state: State, request: Request, outcome: Outcome) -> None:
        reply = UNAVAILABLE if outcome.ending == "refused" else outcome.reply
        if reply is None:
            self.end = "reset" if outcome.ending == "reset" else "silence"
        elif request.path == "/recipient":
            if reply.status >= 400:
                state.server.refuse(self._named[-1], reply.status)  # a forked attempt has its own copy
            self._answer_recipient(reply)
        elif outcome.ending == "short_body":
            self.said += b"%d %s" % (reply.status, reply.body[: len(reply.body) // 2])
            self.end = "closed"
        else:
            self._is_closing = reply == CLOSING
            self._tell(TAKEN if self._is_closing else reply)

    def _say(self, code: int, *lines: str) -> None:
        for left, line in zip(range(len(lines), 0, -1), lines, strict=True):
            self.said += f"{code}{'-' if left > 1 else ' '}{line}\r\n".encode()
        if code in (221, 421):
            self.end = "closed"

    def _tell(self, reply: Reply) -> None:
        self._say(reply.status, reply.body.decode())

    def _request(self, path: str, fields: dict[str, Any]) -> Request:
        headers = {"content-type": "application/json", **({TICKET: mark} if (mark := ticket.get()) else {})}
        return Request("POST", self.host, path, "", headers, json.dumps(fields).encode(), "smtp", self.port)

    def _answer(self, state: State, line: str) -> Request | None:
        verb, _, argument = line.partition(" ")
        answers: dict[str, Callable[[], Request | None]] = {
            "EHLO": lambda: self._greet(*_EXTENSIONS, *([] if self.is_encrypted else ["STARTTLS"])),
            "HELO": self._greet,
            "STARTTLS": self._start_tls,
            "AUTH": lambda: self._authenticate(state, argument),
            "MAIL": lambda: self._mail(argument),
            "RCPT": lambda: self._recipient(state, argument),
            "DATA": self._data,
            "RSET": lambda: self._reset(250, "2.0.0 OK"),
            "NOOP": lambda: self._say(250, "2.0.0 OK"),
            "VRFY": lambda: self._say(252, "2.0.0 Cannot verify"),
            "QUIT": lambda: self._say(221, "2.0.0 Bye"),
        }
        if self._is_closing:
            self._tell(CLOSING)
        elif self._login:
            self._go_on_with_login(state, self._login[0], [*self._login[1], line])
        else:
            return answers.get(verb.upper(), lambda: self._say(500, "5.5.2 Command not recognized"))()
        return None

    def _reset(self, code: int, *lines: str) -> None:
        self._sender, self._recipients, self._named = None, [], []
        self._say(code, *lines)

    def _greet(self, *extensions: str) -> None:
        self._is_greeted = True
        self._reset(250, self.host, *extensions)

    def _start_tls(self) -> None:
        if self.is_encrypted:
            return self._say(503, "5.5.1 TLS is already active")
        self.is_encrypted, self._is_greeted, self._is_authenticated = True, False, False
        return self._reset(220, "2.0.0 Ready to start TLS")

    def _authenticate(self, state: State, argument: str) -> None:
        mechanism, *answers = argument.split() or [""]
        if self._is_authenticated or not self._is_greeted:
            self._say(503, "5.5.1 Already authenticated" if self._is_authenticated else "5.5.1 Send EHLO first")
        elif mechanism.upper() not in _PROMPTS:
            self._say(504, "5.5.4 Unrecognized authentication type")
        else:
            self._go_on_with_login(state, mechanism.upper(), answers)

    def _go_on_with_login(self, state: State, mechanism: str, answers: list[str]) -> None:
        self._login = None
        if len(answers) < len(_PROMPTS[mechanism]):
            self._login = mechanism, answers
            return self._say(334, _PROMPTS[mechanism][len(answers)])
        try:
            secret = b64decode(answers[-1], validate=True).decode(errors="replace")
        except ValueError:
            return self._say(501, "5.5.2 Cannot decode the answer")
        secret = secret.rpartition("auth=Bearer ")[2].strip("\1") if mechanism == "XOAUTH2" else secret.split("\0")[-1]
        self._is_authenticated = state.server.accepts(secret)
        return self._say(*((235, "2.7.0 Accepted") if self._is_authenticated else (535, "5.7.8 Bad credentials")))

    def _mail(self, argument: str) -> None:
        if not self._is_greeted or self._sender is not None:
            return self._say(503, "5.5.1 Nested MAIL command" if self._is_greeted else "5.5.1 Send EHLO first")
        self._sender = _address(argument)
        return self._say(250, "2.1.0 OK")

    def _recipient(self, state: State, argument: str) -> Request | None:
        if self._sender is None or not (address := _address(argument)):
            self._say(*((503, "5.5.1 Need MAIL first") if self._sender is None else (501, "5.1.3 Bad address")))
            return None
        self._named.append(address)
        reply = state.server.answer_to(address)
        # Refusing the only recipient is the same to the sender as refusing the message.
        if self._recipients and reply.status < 400:
            return self._request("/recipient", {"to": address})
        self._answer_recipient(reply)
        return None

    def _answer_recipient(self, reply: Reply) -> None:
        if reply.status < 400 and self._named[-1] not in self._recipients:
            self._recipients.append(self._named[-1])
        self._tell(reply)

    def _data(self) -> None:
        self._in_data = bool(self._recipients)
        self._say(*((354, "End data with <CR><LF>.<CR><LF>") if self._in_data else (503, "5.5.1 Need RCPT first")))

    def _message(self) -> Request | None:
        data, end, rest = (b"\r\n" + self._heard).partition(_END)
        if not end:
            return None
        fields = fields_of(self._sender or "", self._recipients, data.replace(b"\n.", b"\n")[2:] + b"\r\n")
        self._heard, self._in_data = bytearray(rest), False
        self._sender, self._recipients, self._named = None, [], []
        return self._request("/send", fields)


def _address(argument: str) -> str:
    """From `TO:<a@example.com> NOTIFY=NEVER`."""
    path = argument.partition(":")[2].strip()
    return path[1:].partition(">")[0] if path.startswith("<") else path.partition(" ")[0]
