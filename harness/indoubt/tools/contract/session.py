"""Sends a contract's requests to a live target, safely, and remembers what came back."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from indoubt.core.errors import HarnessError
from indoubt.core.http import Request
from indoubt.formats.openapi import JSON
from indoubt.formats.shapes import mapping
from indoubt.formats.values import ITEM, Place, last_name, leaves, spell
from indoubt.tools.contract import generating, graph
from indoubt.tools.contract.arguments import FORM, Arguments, encode_form
from indoubt.tools.contract.ids import Ids
from indoubt.tools.contract.model import Contract, Operation
from indoubt.tools.contract.safety import Unsendable, is_recipient, recipient_for
from indoubt.tools.contract.transports import Transport, asked_wait_s
from indoubt.tools.contract.verdicts import Answer, judge

_TRIES_WHEN_THROTTLED = 5
_LONGEST_WAIT_S = 300


@dataclass(frozen=True, slots=True)
class Options:
    allow_writes: bool = False
    examples: int = 5
    recipients: tuple[str, ...] = ()
    params: dict[str, str] = field(default_factory=dict)
    credential_env: str | None = None
    rate: float = 10.0  # requests a second


class Session:
    def __init__(self, contract: Contract, transport: Transport, options: Options) -> None:
        self.contract, self.transport, self.options = contract, transport, options
        self.samples: dict[Operation, list[tuple[Arguments, Any]]] = {}
        self.ids = Ids()
        self.guessed = False  # the last request had an id in its path that no reply of this target gave
        self._pause_s = 0.0
        self._live_mode = False

    def usual(self, operation: Operation, index: int = -1) -> Arguments:
        """The fullest example, unless another is asked for."""
        examples = operation.examples or [{}]
        return generating.completed(examples[index if 0 <= index < len(examples) else -1], operation)

    def prepare(self, operation: Operation, template: Arguments) -> Arguments:
        """A request that is ready to send. A write gets new objects to act on, since the last one used its own up."""
        self._allow(operation)
        if operation.writes:
            self._make_prerequisites(operation, {operation})
        return self._ready(operation, template)

    def _ready(self, operation: Operation, template: Arguments) -> Arguments:
        self.guessed = False
        ready: Arguments = self._filled(operation, template, ())
        return ready

    def _allow(self, operation: Operation) -> None:
        if operation.is_graphql and operation.document is None:
            raise Unsendable("its query was not recorded")
        if operation.media_type not in (JSON, FORM, None):
            raise Unsendable(f"its body is {operation.media_type}, which is not sent")
        if operation.writes and self.transport.real and not self.options.allow_writes:
            raise Unsendable("it writes; pass --allow-writes to send it")
        if operation.writes and self._live_mode:
            raise HarnessError("the target's replies say that it is in live mode, so nothing more is written to it")

    def sources(self, operation: Operation) -> dict[Operation, int]:
        """The operations that give this one its ids, each with the example that does so."""
        links = operation.data.get("x-ids", {}).values()
        return {source: each.get("example", -1) for each in links if (source := self.contract.named(each["operation"]))}

    def _make_prerequisites(self, operation: Operation, done: set[Operation]) -> None:
        for source, example in self.sources(operation).items():
            if source not in done:
                done.add(source)
                self._make_prerequisites(source, done)
                try:
                    self._allow(source)
                    self.send(source, self._ready(source, self.usual(source, example)))
                except Unsendable:
                    continue  # the source's own turn reports why

    def _filled(self, operation: Operation, value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            return {name: self._filled(operation, each, (*place, name)) for name, each in value.items()}
        if isinstance(value, list):
            return [self._filled(operation, each, (*place, ITEM)) for each in value]
        params, shape = self.options.params, operation.request.at(place)
        if (given := params.get(spell(place[1:]), params.get(last_name(place)))) is not None:
            return int(given) if type(value) is int and given.isdecimal() else given
        required = (holder := operation.request.at(place[:-1])) is not None and place[-1] in (*holder.required, ITEM)
        if value is None and not required and place[0] != "path":
            return None
        if self.transport.real and operation.writes and is_recipient(place, shape, value):
            return recipient_for(place, value, self.options.recipients)
        return self._id(operation, value, place)

    def _id(self, operation: Operation, example: Any, place: Place) -> Any:
        user = self.transport.credential.user
        if place[0] == "path" and user[:2] == "AC" == str(example)[:2]:
            return user  # Twilio's account is the user name of its credential
        found = None if "metadata" in place else self.ids.find(operation, place, example)
        if place[0] == "path" and operation.method == "DELETE" and str(found) not in self.ids.made:
            raise Unsendable(f"a check deletes only what it made; name another with --param {place[1]}=ID")
        if found is None and example is None:
            raise Unsendable(f"no reply gave a value for `{spell(place[1:])}`; pass --param {last_name(place)}=VALUE")
        self.guessed |= found is None and place[0] == "path"
        return example if found is None else str(found) if isinstance(example, str) else found

    def send(self, operation: Operation, sent: Arguments, key: str | None = None) -> Answer:
        request = _request(self.contract, operation, sent, key or str(uuid.uuid4()))
        answer = self._send_patiently(request)
        if answer.status == 401 or (answer.denied and answer.status < 300 and not self.samples):
            name = self.transport.credential.variable
            cause = (
                f"refused the credential in ${name}"
                if self.transport.credential.secret
                else f"wants a credential: set ${name}"
            )
            raise HarnessError(f"the target {cause} ({operation.name}: {answer.status} {answer.reason})")
        if answer.verdict == "accepted":
            self.samples.setdefault(operation, []).append((sent, answer.document))
            self.ids.note(operation, answer.document)
            modes = {(last_name(place), value) for place, value in leaves(answer.document)}
            self._live_mode |= self.transport.real and bool(modes & {("livemode", True), ("mode", "production")})
        return answer

    def _send_patiently(self, request: Request) -> Answer:
        """Keeps to our own rate, and waits out the target's limit."""
        for attempt in range(_TRIES_WHEN_THROTTLED):
            if self._pause_s > _LONGEST_WAIT_S:
                raise HarnessError(f"the target's rate limit asks for a wait of {self._pause_s:.0f} s; try again later")
            self.transport.wait(self._pause_s)
            reply = self.transport.send(request)
            answer, asked_s = judge(reply), asked_wait_s(reply)
            spent = "0" in (reply.header("ratelimit-remaining"), reply.header("x-ratelimit-remaining"))
            wait_s = (2.0**attempt if asked_s is None else asked_s) if answer.throttled or spent else 0
            self._pause_s = max(wait_s, 1 / self.options.rate)
            if not answer.throttled:
                break
        return answer


def _request(contract: Contract, operation: Operation, sent: Arguments, key: str) -> Request:
    path = operation.prefix + operation.path
    for name, value in sent.get("path", {}).items():
        path = path.replace(f"{{{name}}}", quote(str(value), safe=""))
    listed = [each for each in operation.parameters if each.get("in") == "header"]
    headers = {each["name"].lower(): str(each["example"]) for each in listed if "example" in each}
    key_name, body = operation.behaviour.get("key", ""), sent.get("body")
    if operation.document:
        text = operation.document.text
        variables = mapping(body) | ({key_name[1:]: key} if key_name.startswith("$") else {})
        text = graph.KEY_DIRECTIVE.sub(rf'\1"{key}"', text) if key_name == "@idempotent" else text
        body = {"query": text, "variables": variables}
    if key_name and key_name[0] not in "$@":
        headers[key_name.lower()] = key
    repeat = operation.data.get("x-lists", "repeat" if operation.learned else "brackets") == "repeat"
    if body is None:
        content = ""
    elif operation.media_type == FORM and isinstance(body, dict):
        content, headers["content-type"] = encode_form(body, repeat=repeat), FORM
    else:
        content, headers["content-type"] = json.dumps(body), JSON
    query = encode_form(sent.get("query", {}), repeat=repeat)
    return Request(operation.method, contract.host, path, query, {"accept": JSON, **headers}, content.encode())
