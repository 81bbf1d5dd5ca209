"""requests: the short cut past urllib3 (see `shortcut`), and no look at the proxy variables or for a `.netrc`."""

import io
import logging
import os
import re
import sys
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any

from indoubt.adapters.http.handler import handler_for
from indoubt.adapters.http.messages import Origin, arrival, request_with, wait_for_reply
from indoubt.adapters.http.shortcut import are_untouched, handing_down, is_untouched
from indoubt.core.http import Outcome, Request, port_of
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, Wrap

# What urllib3 sends as it stands. It would quote, refuse or add to anything else.
_PLAIN_URL = re.compile(
    r"(https?)://([a-z0-9-]+(?:\.[a-z0-9-]+)*)(/(?!/)(?:[\w.~!$&'()*+,;=:@/?-]|%[0-9A-F]{2})*)", re.A
)
_PLAIN_HEADER = re.compile(r"[\w-]+:[!-~](?:[ -~]*[!-~])?", re.A)
_PLAIN_METHODS = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE"})
_SKIP_HEADER = "@@@SKIP_HEADER@@@"

_ADAPTER_STEPS = attrgetter("add_headers", "cert_verify", "request_url")
_POOL_STEPS = attrgetter("urlopen", "_make_request")
_CONNECTION_STEPS = attrgetter("request", "putrequest", "putheader", "endheaders", "send", "getresponse", "connect")
_urllib3_log = logging.getLogger("urllib3.connectionpool")


def patches(requests: Any) -> list[Patch]:
    import urllib3

    require(urllib3, "HTTPConnectionPool._make_request")
    require(requests, "structures.CaseInsensitiveDict._store")
    listing = partial(_listing_at_once, requests.structures.CaseInsensitiveDict)
    found: list[Patch] = [
        Wrap(requests.utils, "should_bypass_proxies", _bypass_when_intercepted),
        Wrap(requests.sessions, "get_netrc_auth", _only_with_a_netrc),
        *(Wrap(module, "to_key_val_list", listing) for module in (requests.sessions, requests.models)),
        Wrap(requests.models.RequestEncodingMixin, "_encode_params", _encoding_none_at_once),
    ]
    if not vars(urllib3)["__version__"].startswith("1."):
        adapter_class = requests.adapters.HTTPAdapter
        found.append(Wrap(adapter_class, "send", partial(_cutting_short, requests, urllib3, adapter_class)))
        require(urllib3, "HTTPResponse._fp_bytes_read", "HTTPHeaderDict._container")
    return found


def _cutting_short(
    requests: Any, urllib3: Any, adapter_class: type, original: Callable[..., Any]
) -> Callable[..., Any]:
    def send(self: Any, request: Any, *args: Any, **options: Any) -> Any:
        plain = type(self) is adapter_class and not args and _are_plain(options) and _plain_request(request)
        handler = plain and handler_for(plain.host, port_of(plain))
        if not (plain and handler and _is_stock(urllib3, self, plain.scheme)):
            return original(self, request, *args, **options)
        timeout = options.get("timeout")
        timeout_s = timeout[1] if type(timeout) is tuple else timeout
        outcome = handler.send(plain, timeout_s)
        wait_s, times_out = wait_for_reply(outcome, timeout_s)
        if times_out or not _is_final(outcome, plain.method, self.max_retries):
            with handing_down(outcome):
                return original(self, request, **options)
        if wait_s:
            time.sleep(wait_s)
        return _response(requests, self, request, _raw_response(urllib3, outcome, plain, self.max_retries))

    return send if is_untouched(original) else original


def _is_stock(urllib3: Any, adapter: Any, scheme: str) -> bool:
    if type(adapter.poolmanager) is not urllib3.PoolManager or adapter.poolmanager.connection_pool_kw.get("block"):
        return False
    pool_class: Any = adapter.poolmanager.pool_classes_by_scheme[scheme]
    steps = (
        *_ADAPTER_STEPS(type(adapter)),
        *_POOL_STEPS(pool_class),
        *_CONNECTION_STEPS(pool_class.ConnectionCls),
        *_CONNECTION_STEPS(sys.modules["http.client"].HTTPConnection),
    )
    return are_untouched(steps) and not _urllib3_log.isEnabledFor(logging.DEBUG)


def _are_plain(options: dict[str, Any]) -> bool:
    timeout, verify = options.get("timeout"), options.get("verify", True)
    limits = timeout if type(timeout) is tuple and len(timeout) == 2 else (timeout,)
    return (
        not (options.get("stream") or options.get("cert") or options.get("proxies"))
        and all(each is None or (type(each) in (int, float) and each > 0) for each in limits)
        and (type(verify) is bool or (type(verify) is str and _is_bundle(verify)))
    )


@lru_cache(maxsize=8)
def _is_bundle(path: str) -> bool:
    return os.path.exists(path)


def _plain_request(prepared: Any) -> Request | None:
    address = _plain_address(prepared.url) if type(prepared.url) is str else None
    body = prepared.body.encode() if type(prepared.body) is str and prepared.body.isascii() else prepared.body or b""
    if address is None or type(body) is not bytes or prepared.method not in _PLAIN_METHODS:
        return None
    origin, target = address
    try:
        fields = [("host", origin.host), *prepared.headers._store.values()]
        headers = dict(filter(None, map(_plain_header, fields)))
    except (AttributeError, TypeError):  # an auth hook has put in a mapping or a value of its own
        return None
    if len(headers) < len(fields):  # one is not plain, or is repeated
        return None
    request = request_with(origin, prepared.method, target, headers, body)
    return request if _needs_no_more_headers(request, prepared) else None


@lru_cache(maxsize=512)  # a search has the same URLs in every run
def _plain_address(url: str) -> tuple[Origin, str] | None:
    found = _PLAIN_URL.fullmatch(url)
    return (Origin.of(found[1], found[2]), found[3]) if found else None


def _needs_no_more_headers(request: Request, prepared: Any) -> bool:
    """Whether it already has the headers that urllib3 would add, and the true length of its body."""
    headers = request.headers
    is_whole = "user-agent" in headers and "accept-encoding" in headers
    stated = headers.get("content-length", "0" if prepared.method == "GET" and prepared.body is None else None)
    return is_whole and stated == str(len(request.body)) and "transfer-encoding" not in headers


@lru_cache(maxsize=1024)
def _plain_header(field: tuple[str, str]) -> tuple[str, str] | None:
    name, value = field
    is_text = type(name) is type(value) is str
    is_plain = is_text and ":" not in name and value != _SKIP_HEADER and _PLAIN_HEADER.fullmatch(f"{name}:{value}")
    return (name.lower(), value) if is_plain else None


def _is_final(outcome: Outcome, method: str, retries: Any) -> bool:
    """Whether urllib3 would pass the reply up as it is. requests reads cookies from a layer that is skipped."""
    reply = outcome.reply
    return (
        reply is not None
        and outcome.ending == "reply"
        and reply.status // 100 in (2, 4, 5)
        and type(retries).__module__.startswith("urllib3.")
        and not retries.is_retry(method, reply.status, has_retry_after=True)
        and "set-cookie" not in " ".join(reply.headers).lower()
    )


def _response(requests: Any, adapter: Any, prepared: Any, raw: Any) -> Any:
    """As `build_response`, which copies the headers one by one through `Mapping`, and looks for cookies."""
    if not is_untouched(type(adapter).build_response) or "build_response" in vars(adapter):
        return adapter.build_response(prepared, raw)
    response = requests.adapters.Response()
    for key, (name, *values) in raw.headers._container.items():
        response.headers._store[key] = name, ", ".join(values)
    response.encoding = requests.adapters.get_encoding_from_headers(response.headers)
    response.status_code, response.reason, response.raw = raw.status, raw.reason, raw
    response.url, response.request, response.connection = prepared.url, prepared, adapter
    return response


def _raw_response(urllib3: Any, outcome: Outcome, sent: Request, retries: Any) -> Any:
    arrived = arrival(outcome, sent.method)
    headers = urllib3.HTTPHeaderDict()
    for key, name, value in map(_as_text, arrived.fields):
        headers._container.setdefault(key, [name]).append(value)
    is_encoded = "content-encoding" in headers._container
    raw = (urllib3.HTTPResponse if is_encoded else _read_in_one_piece(urllib3.HTTPResponse))(
        io.BytesIO(arrived.body),
        headers,
        arrived.status,
        version=11,
        reason=arrived.reason.decode(),
        preload_content=False,
        decode_content=False,
        retries=retries,
        request_method=sent.method,
        request_url=f"{sent.path}?{sent.query}" if sent.query else sent.path,
    )
    raw.version_string = "HTTP/1.1"
    return raw


@lru_cache(maxsize=1024)
def _as_text(field: tuple[bytes, bytes, bytes]) -> tuple[str, str, str]:
    name = field[0].decode("latin-1")
    return name.lower(), name, field[2].decode("latin-1")


@cache
def _read_in_one_piece(base: Any) -> Any:
    """urllib3's response, for a body that needs no decoding."""

    class HTTPResponse(base):  # type: ignore[misc]
        length_remaining: int | None
        _fp_bytes_read: int | None

        def stream(self, *args: Any, **options: Any) -> Any:
            fits = args and 0 < (self.length_remaining or 0) <= (args[0] or 0)
            if not fits or self._fp_bytes_read or self._fp.closed or not is_untouched(base.stream):
                return super().stream(*args, **options)
            with self._fp as body:
                self._fp_bytes_read, self.length_remaining = self.length_remaining, 0
                return iter([body.read()])

    return HTTPResponse


def _bypass_when_intercepted(original: Callable[..., Any]) -> Callable[..., Any]:
    """The proxy variables cannot change a verdict, and scanning for them is much of what a call costs."""

    def should_bypass_proxies(url: Any, no_proxy: Any) -> Any:
        origin = Origin.of_url(url) if isinstance(url, str) else None
        return bool(origin and handler_for(origin.host, origin.port)) or original(url, no_proxy)

    return should_bypass_proxies


def _encoding_none_at_once(original: Callable[..., Any]) -> Any:
    """For the same reason as below. Most calls have no query."""
    return staticmethod(lambda data: "" if type(data) in (dict, OrderedDict) and not data else original(data))


def _listing_at_once(headers_class: Any, original: Callable[..., Any]) -> Callable[..., Any]:
    """requests checks each of a call's settings against a protocol, which is slow."""

    def to_key_val_list(value: Any) -> Any:
        if type(value) is headers_class:
            return list(value._store.values())
        return list(value.items()) if type(value) in (dict, OrderedDict) else original(value)

    return to_key_val_list


def _only_with_a_netrc(original: Callable[..., Any]) -> Callable[..., Any]:
    def get_netrc_auth(*args: Any, **options: Any) -> Any:
        return (
            original(*args, **options) if _may_have_a_netrc(os.environ.get("HOME")) or "NETRC" in os.environ else None
        )

    return get_netrc_auth


@lru_cache(maxsize=8)
def _may_have_a_netrc(home: str | None) -> bool:
    return home is None or any(os.path.exists(os.path.join(home, name)) for name in (".netrc", "_netrc"))
