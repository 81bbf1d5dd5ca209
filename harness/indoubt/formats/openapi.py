"""The operations of an OpenAPI 3 document: their routes, and the shapes of their requests and replies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar
from urllib.parse import unquote, urlsplit

from indoubt.formats.pasted import keyword
from indoubt.formats.shapes import Schema, Shape, follow, mapping, sequence

JSON = "application/json"
METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_Endpoint = TypeVar("_Endpoint", bound="Endpoint")


@dataclass(eq=False)
class Endpoint:
    key: str  # the entry under `paths`
    method: str
    data: dict[str, Any]
    root: Schema

    @classmethod
    def all_in(cls, root: Schema) -> list[Self]:
        items = {key: mapping(follow(item, root)) for key, item in mapping(root.get("paths")).items()}
        return [
            cls(key, method.upper(), item[method], root)
            for key, item in items.items()
            for method in item
            if method in METHODS and isinstance(item[method], dict)
        ]

    @property
    def path(self) -> str:
        return self.key.partition("#")[0]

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
        """The shape of a request as a mapping of `path`, `query` and `body`."""
        parts: Schema = {}
        for where in ("path", "query"):
            listed = [each for each in self.parameters if place_of(each) == where and isinstance(each.get("name"), str)]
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


def place_of(parameter: Any) -> str:
    """Where in a request it goes, in lower case."""
    return keyword(str(mapping(parameter).get("in")))


def route(endpoints: Iterable[_Endpoint], method: str, path: str) -> tuple[_Endpoint, dict[str, str]] | None:
    """The most literal endpoint that fits, and the values of its path's parameters."""
    matches = [(each, found) for each in endpoints if each.method == method and (found := each.match(path)) is not None]
    return max(matches, key=lambda pair: len(re.sub(r"{.*?}", "", pair[0].path)), default=None)


def server_of(root: Schema) -> str:
    server = mapping(next(iter(sequence(root.get("servers"))), None))
    defaults = {name: str(mapping(each).get("default", "")) for name, each in mapping(server.get("variables")).items()}
    return re.sub(r"{(.*?)}", lambda found: defaults.get(found[1], "x"), str(server.get("url", "")))
