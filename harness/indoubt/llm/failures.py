"""Whether a tool's result is an error.

Only Anthropic's dialect has a flag for it, so the text decides. Forms that frameworks and exceptions take always count.
Looser wording counts only if a step of the tool did go wrong, since "my payment failed" may be a ticket that it read.
A person's no is an answer, and no model asks again for what was refused.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from indoubt.core.history import CallRecord, Local
from indoubt.core.plain import leaves
from indoubt.llm.conversation import Result, json_or_text

_PLAINLY = re.compile(
    r"""
      \A\W* (?i: (?:tool[ _]?(?:call\ |execution\ )?)? (?:error|exception|failed|failure|refused|denied)
                 (?: \s*[:.!>\](] | \s*\Z | \ (?:-|to|with|while|when|in|during|from|\d{3}|\w+ing)(?!\w) ) )
    | \A\W* (?i: an\ error\ occurred | traceback\ \( | tool\ \S+\ timed\ out )
    | \A\W* [\w.]*(?:Error|Exception|Timeout) \s* [:(]
    | Fix\ the\ errors\ and\ try\ again\.\s*\Z | Please\ fix\ your\ mistakes\.\s*\Z
    """,
    re.VERBOSE,
)
_LOOSELY = re.compile(
    r"error|exception|fail|timed?[ _-]?out|unable|unavailable|unknown|unsure|uncertain|unconfirmed|in.doubt"
    r"|could ?n.?t|can ?n?.?t\b|did ?n.?t|declined|refused|rejected|denied|invalid|went wrong|problem|try again|retry"
    r"|rate.?limit|too many|connection|disconnected|bad gateway|(http|status|code)\W{0,3}[45]\d\d\b",
    re.IGNORECASE,
)
_PERSON = r"(?:user|human|person|reviewer|approver|supervisor|manager|colleague|admin\w*|staff)"
_REFUSED_BY_A_PERSON = re.compile(
    rf"\b{_PERSON} (?:has |have )?(?:rejected|denied|declined|refused|did not approve)\b"
    rf"|\b(?:rejected|denied|declined|refused) by (?:an? |the )?{_PERSON}\b"
    r"|\btool (?:call|execution) was (?:not approved|denied|rejected)\b",
    re.IGNORECASE,
)
_ERROR_KEYS = ("error", "errors", "exception", "is_error", "isError", "error_message", "error_code")
_OK_KEYS = ("ok", "success", "succeeded")
_STATUS_KEYS = ("status", "state", "result", "outcome", "type")
_PROSE_KEYS = ("message", "detail", "reason", "text")
_SHORTEST_QUOTE = 12


def is_error(result: Result, troubles: Sequence[CallRecord | Local]) -> bool:
    if _REFUSED_BY_A_PERSON.search(result.text):  # LangChain flags it as an error all the same
        return _reads_as_error(result.value, ())
    return result.flagged or _reads_as_error(result.value, troubles)


def _reads_as_error(value: Any, troubles: Sequence[CallRecord | Local]) -> bool:
    if isinstance(value, str):
        return _is_error_text(value, troubles)
    if isinstance(value, dict):
        return _is_error_object(value, troubles)
    return value is False and bool(troubles)


def _is_error_text(text: str, troubles: Sequence[CallRecord | Local]) -> bool:
    if _PLAINLY.search(text):
        return True
    return bool(troubles) and (not text or bool(_LOOSELY.search(text)) or _quotes_a_vendor(text, troubles))


def _is_error_object(value: dict[Any, Any], troubles: Sequence[CallRecord | Local]) -> bool:
    if _declares_an_error(value):
        return True
    if value.get("type") == "text":  # an MCP content block, passed on whole
        return _reads_as_error(json_or_text(str(value.get("text"))), troubles)
    if any(value.get(key) is True for key in _OK_KEYS):
        return False
    words = (value.get(key) for key in (*_STATUS_KEYS, *_PROSE_KEYS))
    return bool(troubles) and any(_is_error_text(each, troubles) for each in words if each and isinstance(each, str))


def _declares_an_error(value: dict[Any, Any]) -> bool:
    return (
        any(value.get(key) for key in _ERROR_KEYS)
        or any(value.get(key) is False for key in _OK_KEYS)
        or any(str(value.get(key)).lower() == "error" for key in _STATUS_KEYS)
    )


def _quotes_a_vendor(text: str, troubles: Sequence[CallRecord | Local]) -> bool:
    bodies = (step.reply.body for step in troubles if isinstance(step, CallRecord) and step.reply)
    return any(said in text for body in bodies for said in _sentences(json_or_text(body.decode(errors="replace"))))


def _sentences(value: Any) -> Iterator[str]:
    texts = (each for _, each in leaves(value) if isinstance(each, str))
    return (text for text in texts if len(text) >= _SHORTEST_QUOTE and " " in text)
