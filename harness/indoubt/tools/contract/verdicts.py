"""Whether a vendor accepted a request, refused its shape, or refused it for a business reason.

Vendors share no vocabulary for this, so the status decides where it can and the words of the error do otherwise.
"""

import re
from dataclasses import dataclass
from typing import Any

from indoubt.core.http import Reply
from indoubt.formats.shapes import mapping
from indoubt.formats.values import last_name, leaves, parse_json
from indoubt.redact import mask_credentials
from indoubt.tools.contract.findings import Finding, Verdict
from indoubt.tools.contract.model import Operation

_MISSING = r"missing|required|must (provide|specify|be (provided|present))|can(no|')t be blank|no text|not provided"
_UNKNOWN = r"(unknown|unexpected|unrecogni[sz]ed|unpermitted) (param|field|argument|propert|key)|parameter unknown"
_SHAPE = re.compile(
    rf"{_MISSING}|{_UNKNOWN}|parameter invalid|invalid (integer|boolean|array|hash|object|type|json|arg|value|enum)"
    r"|must be (an?|one of|of type) |doesn't (exist on type|accept argument)|expected type|malformed"
)
_NOT_SHAPE = re.compile(r"resource missing|missing scope|no such|(authentication|action|payment|approval) required")
_BUSINESS = re.compile(
    r"declin|insufficient|already|exceed|greater than|more than|too (large|small|late)|not ?found|not be found|expired"
    r"|does(n't| not) exist|unexpected state|status of|cannot|can't|not allowed|unverified|not verified|unsubscribed"
    r"|closed|archived|out of stock|balance|duplicate|idempoten|not eligible|unavailable|not in channel|limit reached"
)
_NAME = r"[`'\"]?([A-Za-z_][\w.\[\]]*)[`'\"]?"
_NAMED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:param(?:eter)?|field|argument|property|variable)s?(?::\s*|\s+(?=[`'\"$]))\$?{_NAME}",
        r"[`'\"]([A-Za-z_][\w.\[\]]*)[`'\"]",
        rf"{_NAME}(?: param(?:eter)?| field)? (?:is |are )?(?:now )?(?:required|missing|must|can(?:no|')t be blank)",
        rf"(?:missing|unknown|invalid|requires)(?: required)?(?: param(?:eter)?| field| argument)?:? {_NAME}",
        r"^(?:missing|required)_(?!required|param|field|arg|scope)(\w+)$",
        r"^(?!param|field|arg)(\w+?)_(?:is_)?(?:missing|required)$",
    )
]
_FILLER = {"missing", "required", "param", "parameter", "field", "is", "a", "the", "you", "request", "argument"}
_THROTTLED = re.compile(r"throttled|rate ?limit")
_DENIED = re.compile(r"invalid auth|not authed|token (revoked|expired)|access denied|missing scope")


@dataclass(frozen=True, slots=True)
class Answer:
    """`verdict` is None if the reply says nothing about the request: an outage, a rate limit, a bad credential."""

    verdict: Verdict | None
    status: int
    document: Any
    reason: str = ""
    field: str = ""
    words: str = ""

    @property
    def throttled(self) -> bool:
        return self.status == 429 or (self.verdict is None and _THROTTLED.search(self.words) is not None)

    @property
    def denied(self) -> bool:
        return self.status in (401, 403) or (self.verdict is None and _DENIED.search(self.words) is not None)


def judge(reply: Reply) -> Answer:
    document, status = parse_json(reply.body), reply.status
    error = _error_inside(document) if status < 300 else document or reply.body[:200].decode(errors="replace")
    if status < 300 and not error:
        return Answer("accepted", status, document)
    texts = _texts_of(error)
    words = re.sub(r"[_.]", " ", " ".join(text for _, text in texts).lower())
    messages = [text for name, text in texts if name in ("message", "msg", "description", "detail")]
    reason = mask_credentials("; ".join(dict.fromkeys(messages or [text for _, text in texts])))[:300]
    top_level_graphql = status < 300 and any("locations" in mapping(each) for each in error if isinstance(error, list))
    verdict = _verdict(status, words, malformed=top_level_graphql and "data" not in document)
    return Answer(verdict, status, document, reason, _field(texts, reason), words)


def _texts_of(error: Any) -> list[tuple[str, str]]:
    """What an error says, by field, without its links and its echo of the request."""
    texts = ((last_name(place), value) for place, value in leaves(error) if isinstance(value, str))
    return [(name, text) for name, text in texts if not text.startswith("http") and name not in ("query", "request_id")]


def _error_inside(document: Any) -> Any:
    top = mapping(document)
    if top.get("ok") is False or top.get("success") is False:
        return top
    # An object with an id may describe its own failure, as a message that bounced does. The request for it was fine.
    if not any(name in top for name in ("id", "sid")) and (error := top.get("errors") or top.get("error")):
        return error
    if top.get("status") == "error" and not {"id", "sid"} & top.keys():
        return top
    payloads = map(mapping, mapping(top.get("data")).values())
    return [
        errors for each in payloads for name, errors in each.items() if name.lower().endswith("usererrors") and errors
    ]


def _verdict(status: int, words: str, *, malformed: bool) -> Verdict | None:
    if status >= 500 or 300 <= status < 400 or status in (401, 403, 408, 429):
        return None
    if status < 300 and (_THROTTLED.search(words) or _DENIED.search(words) or "internal" in words):
        return None
    if status in (402, 404, 409, 410, 412, 423) or _NOT_SHAPE.search(words):
        return "refused-business"
    if malformed or _SHAPE.search(words):
        return "refused-shape"
    return "refused-business" if status < 300 or _BUSINESS.search(words) else "refused-shape"


def _field(texts: list[tuple[str, str]], reason: str) -> str:
    for key in ("param", "parameter", "field", "argumentName", "loc", "missing"):
        if named := [text for name, text in texts if name == key and text not in ("body", "query")]:
            return ".".join(dict.fromkeys(named)) if key in ("field", "loc") else named[0]
    found = (match[1].rstrip(".") for pattern in _NAMED for match in pattern.finditer(reason))
    return next((name for name in found if name.lower() not in _FILLER), "")


def refusal(operation: Operation, answer: Answer, request: str) -> Finding:
    """The finding for a request that was refused for its shape."""
    missing, unknown = (answer.field and re.search(pattern, answer.words) for pattern in (_MISSING, _UNKNOWN))
    kind = "parameter-unknown" if unknown else "parameter-required" if missing else "request-refused"
    steps = re.findall(r"[^.\[\]]+", answer.field)
    in_query = operation.method == "GET" or (steps and steps[0] in operation.request.properties["query"].properties)
    message = f"the {request} request was refused for its shape ({answer.status}: {answer.reason or 'no reason given'})"
    return Finding(kind, operation.name, ("query" if in_query else "body", *steps), message)
