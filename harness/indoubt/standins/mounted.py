"""A WSGI app, an ASGI app or a respx router as a service.

Its name is its host, and a point is a method and a route: `crm.example.com.POST/orders/{id}/refunds`.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from indoubt.core.effect import Effect, Kind
from indoubt.core.errors import UsageError
from indoubt.core.http import Reply, Request
from indoubt.formats import templates
from indoubt.service import paths
from indoubt.service.base import Service
from indoubt.service.call import Call, Operation, Refusal
from indoubt.service.hosting import Hosted
from indoubt.service.routes import RouteTable
from indoubt.standins.effects import Repeats, default_kinds, id_in, only_asks, read_answer, read_rules

_READS = ("GET", "HEAD", "OPTIONS")
_AFTER_A_WRITE = (302, 303)  # a form's answer; other redirects ask for the request again


class Mounted(Service):
    def __init__(self, host: str, app: Any, effects: Any) -> None:
        hostname, self.port = _split(host)
        self.hosts, self.name = (hostname,), f"{hostname}:{self.port}" if self.port else hostname
        self.hosted = Hosted(app)
        self._describe = effects if callable(effects) else None
        self._rules = {(rule.method, rule.path): rule for rule in read_rules(effects)}
        self._ruled = RouteTable(self._operation(rule.method, rule.path) for rule in self._rules.values())
        self._declared = paths.table_of(paths.own_routes(app))
        self._defaults = default_kinds(self.name)
        self._seen: dict[str, Operation] = {}
        self._ids: set[str] = set()
        self._repeats = Repeats()

    def operations(self) -> tuple[Operation, ...]:
        return (*self._routes.operations, *self._ruled.operations, *self._seen.values())

    def published_kinds(self) -> dict[str, Kind]:
        kinds = [*self._defaults.values(), *(rule.kind for rule in self._rules.values() if rule.kind)]
        return super().published_kinds() | {kind.name: kind for kind in kinds}

    def resolve(self, request: Request) -> Call:
        if self._routes.find(request.method, request.path):  # added with `route`
            return super().resolve(request)
        operation, params = self._ruled.find(request.method, request.path) or self._find(request)
        args = self.parse(request)
        if (request.method, operation.path) not in self._rules and not self._describe and only_asks(args):
            operation = replace(operation, writes=False)
        return Call(request, operation, params, args, self.credential(request))

    def parse(self, request: Request) -> dict[str, Any]:
        """The app decides what is malformed."""
        with suppress(Refusal):
            return super().parse(request)
        text = request.body.decode(errors="replace")
        if boundary := re.search(r'boundary="?([^";]+)', request.headers.get("content-type", "")):
            text = text.replace(boundary[1], "")  # it is new in each send
        return dict(parse_qsl(request.query, keep_blank_values=True), body=text)

    def intent(self, call: Call) -> Any:
        params, args = super().intent(call)
        return params, {name: value for name, value in args.items() if "idempoten" not in name.lower()}

    def _find(self, request: Request) -> tuple[Operation, dict[str, str]]:
        if found := self._declared.find("", request.path):
            template, params = found[0].path, found[1]
        else:
            template, raw = templates.template(request.path, self._ids)
            params = {name: unquote(value) for name, value in raw.items()}
        operation = self._operation(request.method, template)
        return self._seen.setdefault(operation.name, operation), params

    def _operation(self, method: str, template: str) -> Operation:
        rule = self._rules.get((method, template))
        writes = rule.kind is not None if rule else method not in _READS
        name = method + quote(template.replace("*}", "}"), safe="/{}:@%")
        return Operation(name, Mounted._answer, method=method, path=template, writes=writes)

    def _answer(self, call: Call) -> Reply:
        reply, call.trace.took_s = self.hosted.answer(call.request)
        if (id_ := id_in(reply)) not in (None, "") and call.operation.writes:
            self._ids.add(str(id_))
        if call.operation.writes and (reply.status < 300 or reply.status in _AFTER_A_WRITE):
            call.trace.replayed = self._repeats.is_repeat(call, reply)
            for kind, fields in () if call.trace.replayed else self._effects_of(call, reply):
                self._commit(Effect(kind, {"id": self.new_id("eff_") if id_ is None else id_, **fields}))
        return reply

    def _effects_of(self, call: Call, reply: Reply) -> list[tuple[str, dict[str, Any]]]:
        params, args = self.intent(call)
        rule = self._rules.get((call.request.method, call.operation.path))
        if rule is None and id_in(reply) is not None:
            params = {name: value for name, value in params.items() if name != "id"}  # the reply's comes first
        fields = {**params, **args, "path": call.request.path}
        if "metadata" in call.args:
            fields["metadata"] = call.args["metadata"]
        if self._describe:
            return read_answer(self._describe(call.request, reply), fields)
        kind = rule.kind if rule and rule.kind else self._defaults.get(call.request.method, self._defaults["POST"])
        return [(kind.name, fields)]


def _split(host: Any) -> tuple[str, int | None]:
    """A bare host, a host and port, or a base URL."""
    with suppress(ValueError, TypeError):
        parts = urlsplit(host if "://" in host else f"//{host}")
        if parts.hostname and re.fullmatch(r"[\w.*:-]+", parts.hostname) and not parts.path.strip("/"):
            return parts.hostname, parts.port
    raise UsageError(f'world.mount takes a host such as "crm.example.com" or "localhost:8000", not {host!r:.80}')
