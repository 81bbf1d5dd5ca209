"""A contract or a vendor's OpenAPI spec, as operations."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from indoubt.core.http import Request
from indoubt.tools.contract import graph
from indoubt.tools.contract.arguments import JSON, Arguments, arguments_of
from indoubt.tools.contract.shapes import Schema, Shape, follow, mapping, sequence

VERSION = 1
METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
FEW_SAMPLES = 3  # below this, "always there" and "never null" are guesses


@dataclass(eq=False)
class Operation:
    key: str  # the entry under `paths`; a GraphQL operation has `#name` after its endpoint
    method: str
    data: dict[str, Any]
    root: Schema

    @property
    def path(self) -> str:
        return self.key.partition("#")[0]

    @property
    def name(self) -> str:
        return self.key.partition("#")[2] if self.is_graphql and "#" in self.key else f"{self.method} {self.key}"

    @property
    def is_graphql(self) -> bool:
        return "x-graphql" in self.data

    @property
    def document(self) -> graph.Document | None:
        text = mapping(self.data.get("x-graphql")).get("document")
        return graph.read(text) if text else None

    @property
    def writes(self) -> bool:
        if self.document:
            return self.document.writes
        return bool(self.data.get("x-writes", self.method not in ("GET", "HEAD", "OPTIONS")))

    @property
    def learned(self) -> bool:
        return "x-samples" in self.data

    @property
    def examples(self) -> list[Arguments]:
        return sequence(self.data.get("x-examples"))

    @property
    def behaviour(self) -> dict[str, Any]:
        return mapping(self.data.get("x-behaviour"))

    @property
    def parameters(self) -> list[dict[str, Any]]:
        shared = sequence(mapping(follow(self.root["paths"][self.key], self.root)).get("parameters"))
        return [mapping(follow(each, self.root)) for each in (*shared, *sequence(self.data.get("parameters")))]

    @property
    def _body(self) -> dict[str, Any]:
        return mapping(mapping(follow(self.data.get("requestBody"), self.root)).get("content"))

    @property
    def media_type(self) -> str | None:
        return JSON if JSON in self._body else next(iter(self._body), None)

    @cached_property
    def request(self) -> Shape:
        """The shape of the operation's `Arguments`."""
        parts: Schema = {}
        for where in ("path", "query"):
            listed = [each for each in self.parameters if each.get("in") == where and isinstance(each.get("name"), str)]
            parts[where] = {
                "properties": {each["name"]: each.get("schema", {}) for each in listed},
                "required": [each["name"] for each in listed if each.get("required")],
            }
        parts["body"] = mapping(self._body.get(self.media_type or "")).get("schema", {})
        return Shape([{"properties": parts}], self.root)

    @cached_property
    def reply(self) -> Shape:
        """The shape of a successful reply."""
        good = [each for code, each in mapping(self.data.get("responses")).items() if code.startswith("2")]
        contents = [mapping(mapping(follow(each, self.root)).get("content")) for each in good]
        bodies = [
            mapping(body) for content in contents for kind, body in content.items() if re.search(r"json|\*", kind)
        ]
        return Shape([body["schema"] for body in bodies if "schema" in body], self.root)

    @cached_property
    def prefix(self) -> str:
        """The path that the server's URL puts in front."""
        return urlsplit(server_of(self.root)).path.rstrip("/")

    def match(self, path: str) -> dict[str, str] | None:
        found = self._pattern.fullmatch(path.rstrip("/"))
        names = re.findall(r"{(.*?)}", self.prefix + self.path)
        return dict(zip(names, map(unquote, found.groups()), strict=True)) if found else None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("([^/]+?)".join(map(re.escape, re.split(r"{.*?}", (self.prefix + self.path).rstrip("/")))))


@dataclass(eq=False)
class Contract:
    path: Path
    data: Schema

    @property
    def settings(self) -> dict[str, Any]:
        return mapping(self.data.get("x-indoubt"))

    @property
    def host(self) -> str:
        return urlsplit(server_of(self.data)).hostname or ""

    @property
    def sources(self) -> list[dict[str, Any]]:
        return sequence(self.settings.get("learned-from"))

    @property
    def learned_from_fakes(self) -> bool:
        return bool(self.sources) and all(source.get("fake") for source in self.sources)

    @cached_property
    def operations(self) -> list[Operation]:
        items = {key: mapping(follow(item, self.data)) for key, item in mapping(self.data.get("paths")).items()}
        return [
            Operation(key, method.upper(), item[method], self.data)
            for key, item in items.items()
            for method in item
            if method in METHODS and isinstance(item[method], dict)
        ]

    def named(self, name: str) -> Operation | None:
        return next((each for each in self.operations if name in (each.name, each.data.get("operationId"))), None)

    def covers(self, host: str) -> bool:
        """A shop's or a help desk's own subdomain is the same API."""
        ours, theirs = self.host.split("."), host.split(".")
        tenant = len(ours) > 2 and ours[0] != "api" and not ours[-1].isdigit()
        return host == self.host or (tenant and ours[1:] == theirs[1:])

    def route(self, method: str, path: str) -> tuple[Operation, dict[str, str]] | None:
        candidates = [each for each in self.operations if each.method == method and not each.is_graphql]
        matches = [(each, found) for each in candidates if (found := each.match(path)) is not None]
        return max(matches, key=lambda pair: len(re.sub(r"{.*?}", "", pair[0].path)), default=None)

    def find(self, request: Request, reply: Any = None) -> tuple[Operation, Arguments] | None:
        """`reply` names a GraphQL operation whose text the recording lacks."""
        ours = [each for each in self.operations if each.is_graphql]
        if ours and (document := graph.document_of(request)):
            found = [each for each in ours if each.document and each.document.selection == document.selection]
        elif ours and graph.is_endpoint(request.path):
            found = [each for each in ours if each.data["x-graphql"].get("selects") == selects(reply)]
        else:
            routed = self.route(request.method, request.path)
            return (routed[0], arguments_of(request, routed[1])) if routed else None
        return (found[0], arguments_of(request, {}, graphql=True)) if found else None


def selects(reply: Any) -> list[str]:
    return sorted(mapping(mapping(reply).get("data")))


def server_of(root: Schema) -> str:
    server = mapping(next(iter(sequence(root.get("servers"))), None))
    defaults = {name: str(mapping(each).get("default", "")) for name, each in mapping(server.get("variables")).items()}
    return re.sub(r"{(.*?)}", lambda found: defaults.get(found[1], "x"), str(server.get("url", "")))
