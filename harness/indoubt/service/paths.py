"""The routes that a mounted app declares."""

import re
from collections.abc import Iterator
from typing import Any

from indoubt.service.call import Operation
from indoubt.service.routes import RouteTable

_PARAMETER = re.compile(r"<(?:(?P<before>[^:<>]+):)?(?P<a>\w+)>|\{(?P<b>\w+)(?::(?P<after>[^}]*))?\}")


def table_of(templates: list[str]) -> RouteTable:
    return RouteTable(Operation(each, lambda service, call: None, method="", path=each) for each in templates)


def own_routes(app: Any) -> list[str]:
    """The paths that a Flask, Starlette or FastAPI app says it serves, with parameters in braces."""
    templates = (_PARAMETER.sub(_in_braces, path) for path in _declared(getattr(app, "__self__", app)))
    return [each for each in templates if len(names := re.findall(r"{(\w+)", each)) == len(set(names))]


def _declared(app: Any, prefix: str = "") -> Iterator[str]:
    if hasattr(app, "url_map"):
        yield from (rule.rule for rule in app.url_map.iter_rules())
        return
    for route in getattr(app, "routes", None) or ():
        included = getattr(route, "effective_route_contexts", None)  # FastAPI keeps an included router whole
        for each in included() if callable(included) else [route]:
            if isinstance(path := getattr(each, "path", None), str):
                yield from _declared(each, prefix + path) if hasattr(each, "routes") else [prefix + path]


def _in_braces(found: re.Match[str]) -> str:
    return f"{{{found['a'] or found['b']}{'*' if 'path' in (found['before'], found['after']) else ''}}}"
