"""A recording's calls, with each run of retries folded into one."""

import re
from dataclasses import dataclass

from indoubt.core.http import Reply, Request, port_of
from indoubt.recording.model import Exchange, Recording
from indoubt.replay.business import Business
from indoubt.replay.documents import arguments_of, document_of, key_of
from indoubt.replay.options import Options, any_matches

Origin = tuple[str, int]  # a host and a port
_RETRIED = frozenset({401, 408, 409, 423, 425, 429})
_ASKING = re.compile(
    r"[/.:](?:search|_search|query|lookup|list|get|find|token|access_token|embeddings|moderations|quotes?|rates"
    r"|validate|estimate|calculate|preview)(?:\.json)?/?$",
    re.IGNORECASE,
)
_KEY_HEADER = re.compile(r"idempot|^(?:paypal-request|repeatability-request)-id$")


@dataclass(slots=True, eq=False)
class Sent:
    number: int  # of the first send, from 1
    request: Request
    reply: Reply | None  # the last send's
    at: float | None
    gaps: tuple[str, ...]
    doubtful: int = 0  # earlier sends that may have been committed too

    @property
    def unresolved(self) -> bool:
        """No reply settles it: there was none, or only a failure that says nothing about the request."""
        return self.reply is None or self.reply.status >= 500 or self.reply.status == 429


def sends_of(recording: Recording, business: Business) -> list[Sent]:
    sends: list[Sent] = []
    failing: dict[tuple[str, str], dict[str, Sent]] = {}
    for number, exchange in enumerate(recording.exchanges, 1):
        request = exchange.request
        if exchange.model or request.method == "OPTIONS" or request.path.endswith("/chat/completions"):
            continue
        sent = Sent(number, request, exchange.reply, exchange.at, exchange.gaps)
        place, may_be_retried = (request.method, request.host), _may_be_retried(exchange)
        if not may_be_retried and not failing.get(place):
            sends.append(sent)
            continue
        key = whole_key(request, business)
        if first := failing.setdefault(place, {}).pop(key, None):
            same_key = idempotency_key(request) and idempotency_key(request) == idempotency_key(first.request)
            first.doubtful += not same_key and (first.reply is None or first.reply.status >= 500)
            first.request, first.reply, first.gaps = request, exchange.reply, exchange.gaps
        else:
            sends.append(sent)
        if may_be_retried:
            failing[place][key] = first or sent
    return sends


def _may_be_retried(exchange: Exchange) -> bool:
    reply = exchange.reply
    if reply is None or reply.status >= 500 or reply.status in _RETRIED:
        return True
    return len(reply.body) < 1_000 and b'"THROTTLED"' in reply.body


def whole_key(request: Request, business: Business) -> str:
    """The same for two sends of one request, wording included."""
    return key_of([request.method, business.fields(request.path), business.fields(arguments_of(request), wording=True)])


def idempotency_key(request: Request) -> str | None:
    if key := next((value for name, value in request.headers.items() if _KEY_HEADER.search(name)), None):
        return key
    if b"dempot" not in request.body:
        return None
    return next((str(value) for name, value in arguments_of(request).items() if "idempot" in name.lower()), None)


def is_read(request: Request, options: Options) -> bool:
    """For a request that no fake can name."""
    if request.method in ("GET", "HEAD", "OPTIONS") or any_matches(options.reads, route_of(request)):
        return True
    if request.method != "POST":
        return False
    if "graphql" in request.path and isinstance(document := document_of(request), dict) and "query" in document:
        return re.search(r"(?:^|[\s}])mutation\b", str(document["query"])) is None
    return _ASKING.search(request.path) is not None


def origin_of(request: Request) -> Origin:
    return request.host, port_of(request)


def route_of(request: Request) -> str:
    return f"{request.method} {request.host}{request.path}"
