"""httpx: the short cut past httpcore (see `shortcut`), and no search for cookies in a reply that sets none."""

from collections.abc import Callable
from typing import Any

from indoubt.wire.handler import handler_for, plain_host
from indoubt.wire.messages import Origin, arrival, build_request
from indoubt.wire.on_httpcore import written
from indoubt.wire.patch import Patch
from indoubt.wire.shortcut import are_untouched, handing_down, is_plain_success

_PORTS = {"http": 80, "https": 443}
_COOKIE_HEADERS = (b"set-cookie", b"set-cookie2")


def patches(httpx: Any) -> list[Patch]:
    def is_plain(transport: Any, request: Any) -> bool:
        pool = transport._pool
        return (
            type(request.stream) is httpx.ByteStream
            and request.url.scheme in _PORTS
            and "target" not in request.extensions
            and type(pool).__name__ == "ConnectionPool"
            and are_untouched([type(pool).handle_request])
            and "handle_request" not in vars(pool)
            and pool._uds is None
        )

    def wrap_handle(original: Callable[..., Any]) -> Callable[..., Any]:
        def handle_request(self: Any, request: Any) -> Any:
            if not is_plain(self, request):
                return original(self, request)
            url = request.url
            origin = Origin(url.scheme, plain_host(url.raw_host), url.port or _PORTS[url.scheme])
            handler, fields = handler_for(origin.host, origin.port), [written(*each) for each in request.headers.raw]
            if handler is None or None in fields:
                return original(self, request)
            target, body = url.raw_path.decode("latin-1"), b"".join(request.stream)
            sent = build_request(origin, request.method, target, filter(None, fields), body)
            outcome = handler.send(sent, request.extensions.get("timeout", {}).get("read"))
            if not is_plain_success(outcome):
                with handing_down(outcome):
                    return original(self, request)
            arrived = arrival(outcome, request.method)
            extensions = {"http_version": b"HTTP/1.1", "reason_phrase": arrived.reason}
            stream = httpx.ByteStream(arrived.body)
            return httpx.Response(arrived.status, headers=arrived.headers, stream=stream, extensions=extensions)

        return handle_request if are_untouched([original]) else original

    return [
        Patch(httpx.HTTPTransport, "handle_request", wrap_handle),
        Patch(httpx.Cookies, "extract_cookies", _only_when_set),
    ]


def _only_when_set(original: Callable[..., None]) -> Callable[..., None]:
    """httpx2 makes this check by itself. A jar of the user's own still sees every reply."""
    from http.cookiejar import CookieJar

    def extract_cookies(self: Any, response: Any) -> None:
        if type(self.jar) is not CookieJar or any(key.lower() in _COOKIE_HEADERS for key, _ in response.headers.raw):
            original(self, response)

    return extract_cookies
