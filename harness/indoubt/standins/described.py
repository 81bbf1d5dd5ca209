"""One operation of an OpenAPI 3 document. Nothing in it is read before it is needed."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from indoubt.formats.limits import Malformed
from indoubt.formats.openapi import place_of
from indoubt.formats.shapes import mapping, sequence
from indoubt.standins.keys import is_key_name
from indoubt.standins.schema.nodes import Node, Schemas, schema_of
from indoubt.standins.words import loose

JSON = "application/json"
_GENERIC_IDS = ("requestid", "xrequestid", "clienttoken", "clientrequestid")  # keys only where the text says so
_SPEAKS_OF_KEYS = re.compile(r"idempoten|dedup", re.IGNORECASE)
_NAMED = re.compile(r"[#?](?:X-Amz-Target=(?:.*\.)?|Action=)(\w+)")
_MAY_BE_KEY = re.compile(r"(key|token|id|nonce)$")


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    where: str
    node: Node
    required: bool
    description: str


@dataclass(frozen=True, slots=True)
class Body:
    media_type: str
    node: Node
    example: Any

    @property
    def is_json(self) -> bool:
        return "json" in self.media_type


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: Body | None
    headers: dict[str, Node]


class Described:
    def __init__(self, method: str, key: str, item: dict[str, Any], schemas: Schemas) -> None:
        self.method, self.key = method.upper(), key
        self.path = re.split(r"[#?]", key)[0]
        self.name = named[1] if (named := _NAMED.search(key)) else ""  # where one URL takes many operations
        self._item, self._schemas = item, schemas
        self.data = mapping(item[method])
        self.memo: dict[Any, Any] = {}  # for what other modules work out from it

    @property
    def place(self) -> str:
        return f"{self.method} {self.key}"

    def _part(self, value: Any, wanted: type, name: str) -> Any:
        value = self._schemas.follow(value)
        if value is not None and not isinstance(value, wanted):
            raise Malformed(f"`{name}` is a {'list' if wanted is list else 'mapping'}, not {value!r:.60}")
        return value or wanted()

    @cached_property
    def parameters(self) -> list[Parameter]:
        self._part(self._item[self.method.lower()], dict, self.method.lower())
        listed = [self._part(each.get("parameters"), list, "parameters") for each in (self._item, self.data)]
        found = [self._parameter(self._part(each, dict, "a parameter")) for some in listed for each in some]
        return list({(each.where, each.name): each for each in found}.values())

    def _parameter(self, data: dict[str, Any]) -> Parameter:
        if not isinstance(data.get("name"), str) or not isinstance(data.get("in"), str):
            raise Malformed(f"a parameter needs `name` and `in`: {data!r:.80}")
        node = self._schemas.node(data.get("schema"))
        return Parameter(data["name"], place_of(data), node, data.get("required") is True, str(data.get("description")))

    @cached_property
    def query(self) -> dict[str, Parameter]:
        return {each.name.removesuffix("[]"): each for each in self.parameters if each.where == "query"}

    @cached_property
    def needs_body(self) -> bool:
        return self._part(self.data.get("requestBody"), dict, "requestBody").get("required") is True

    @cached_property
    def bodies(self) -> list[Body]:
        return self._bodies(self._part(self.data.get("requestBody"), dict, "requestBody"))

    def body_for(self, content_type: str) -> Body | None:
        if len(self.bodies) == 1:
            return self.bodies[0]
        sent = content_type.partition(";")[0].strip().lower()
        return next((each for each in self.bodies if each.media_type == sent), next(iter(self.bodies), None))

    def _bodies(self, holder: dict[str, Any]) -> list[Body]:
        """JSON first."""
        found = []
        for media_type, given in self._part(holder.get("content"), dict, "content").items():
            content = self._part(given, dict, media_type)
            named = next(iter(mapping(content.get("examples")).values()), None)
            node = self._schemas.node(content.get("schema"))
            example = content.get("example", mapping(self._schemas.follow(named)).get("value"))
            kind = media_type.partition(";")[0].strip().lower()
            found.append(Body(JSON if kind in ("*/*", "application/*") else kind, node, example))
        return sorted(found, key=lambda each: (each.media_type != JSON, not each.is_json))

    @cached_property
    def statuses(self) -> dict[str, Any]:
        return {code.upper(): each for code, each in self._part(self.data.get("responses"), dict, "responses").items()}

    def response(self, code: str, status: int) -> Response:
        if ("response", code, status) not in self.memo:
            data = self._part(self.statuses.get(code), dict, f"responses.{code}")
            body = next(iter(self._bodies(data)), None)
            if body and body.is_json and isinstance(body.example, dict | list) and not _has_shape(body.node):
                body = Body(body.media_type, self._schemas.node(schema_of(body.example)), body.example)
            declared = self._part(data.get("headers"), dict, "headers").items()
            headers = {name: self._schemas.node(self._part(each, dict, name).get("schema")) for name, each in declared}
            self.memo["response", code, status] = Response(status, body, headers)
        response: Response = self.memo["response", code, status]
        return response

    def success(self, *, made: bool = False) -> Response:
        """`made` says that there is a new object."""
        return self._successes[made]

    @cached_property
    def _successes(self) -> tuple[Response, Response]:
        return self._success(made=False), self._success(made=True)

    def _success(self, *, made: bool) -> Response:
        codes = sorted(code for code in self.statuses if code.isdecimal() and code.startswith("2"))
        if not codes:
            moved = next((code for code in self.statuses if code in ("302", "303")), None)
            code = "2XX" if "2XX" in self.statuses else moved or ("DEFAULT" if len(self.statuses) == 1 else "")
            return self.response(code, int(code) if code.isdecimal() else 200)
        first = "201" if made and "201" in codes else codes[0]
        return self.response(first, int(first))

    def failure(self, status: int) -> Response | None:
        """The form that it declares for this status, or for the nearest one."""
        same_class = sorted(code for code in self.statuses if code.startswith(("4", "5")))
        for code in (str(status), f"{status // 100}XX", "DEFAULT", *same_class):
            if code in self.statuses and (len(self.statuses) > 1 or code != "DEFAULT"):
                response = self.response(code, status)
                if response.body or code == str(status):
                    return response
        return None

    def first_declared(self, *statuses: int) -> int:
        return next((each for each in statuses if str(each) in self.statuses), statuses[0])

    @cached_property
    def key_name(self) -> str | None:
        """The header, or the dotted field, that it declares as an idempotency key."""
        named = [(each.name, each.description) for each in self.parameters if each.where in ("header", "query")]
        for variant in self.bodies[0].node.variants if self.bodies else ():
            named += [(name, str(member.mark("description"))) for name, member in variant.properties.items()]
        ranked = sorted(named, key=lambda each: "idempoten" not in each[0].lower())
        return next((name for name, text in ranked if self._is_key(name, text)), None) or self._nested_key()

    def _is_key(self, name: str, description: str) -> bool:
        is_said = _SPEAKS_OF_KEYS.search(description) is not None
        is_header = any(each.name == name and each.where == "header" for each in self.parameters)
        if "idempoten" in name.lower() or (is_header and loose(name) not in _GENERIC_IDS):
            return is_key_name(name) or (is_header and is_said and _MAY_BE_KEY.search(loose(name)) is not None)
        return is_said and (is_key_name(name) or loose(name) in _GENERIC_IDS)

    def _nested_key(self) -> str | None:
        members = self.bodies[0].node.variants[0].properties if self.bodies else {}
        inner = ((outer, name) for outer, member in members.items() for name in member.variants[0].properties)
        return next((f"{outer}.{name}" for outer, name in inner if "idempoten" in name and is_key_name(name)), None)

    @cached_property
    def callbacks(self) -> list[tuple[str, "Described"]]:
        """Each with its name. Its key is the expression for its URL."""
        return [
            (name, Described("post", expression, item, self._schemas))
            for name, callback in self._part(self.data.get("callbacks"), dict, "callbacks").items()
            for expression, given in self._part(callback, dict, name).items()
            if "post" in (item := mapping(self._schemas.follow(given)))
        ]

    @property
    def servers(self) -> list[Any]:
        return sequence(self.data.get("servers")) or sequence(self._item.get("servers"))


def _has_shape(node: Node) -> bool:
    return node.kind == "array" or bool(node.spellings) or bool(node.others and node.others.parts)
