"""What to tell someone whose code reached for a host that the world cannot answer."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_NEAR = 0.8
_REGISTRIES = ("co", "com", "org", "net", "ac", "gov")  # as in example.co.uk
_NOTHING_LEAVES = "nothing leaves the machine while a world is open"
_CLIENTS = "requests, httpx, aiohttp, urllib or httplib2"
_MAIL_PORTS = (25, 465, 587, 2525)
_ASKS_A_MODEL = re.compile(r"POST \S+(/chat/completions|/v1/responses|/v1/messages|/converse(-stream)?|enerateContent)")


def no_fake(host: str, what: str, known: Iterable[str]) -> str:
    """For a request through an intercepted client."""
    meant = nearest(host, known)
    to_add = f"If it is a model's host, write world.llm.hosts += ({host!r},).\n"
    return (
        f"{what}: no fake answers {host}, and {_NOTHING_LEAVES}.{f' Did you mean {meant}?' if meant else ''}\n"
        f"{to_add if _ASKS_A_MODEL.fullmatch(what) else ''}"
        "For a stand-in, put this before the call. A second argument may name an OpenAPI document or recordings.\n"
        f'    world.mount("{host}")\n'
        f"Or run with --indoubt-infer, mount an app, world.add a fake, or {_allowing(host)}."
    )


def stopped(host: str, port: int | None, library: str, fake: str | None) -> str:
    """For a connection that no fake or mount could answer, whatever its host."""
    what = f"{library} tried to connect to {host}:{port}" if port else f"{library} tried to look up {host}"
    if fake:
        return (
            f"{what}, and {_NOTHING_LEAVES}.\n"
            f"The {fake} fake answers only intercepted clients: in tests, send the request with {_CLIENTS}."
        )
    if port in _MAIL_PORTS:
        return (
            f"{what}, and {_NOTHING_LEAVES}.\n"
            "world.smtp answers smtplib, aiosmtplib and Django's backends: send the mail with one of those, and "
            "connect after the world has opened."
        )
    for_http = f" If it is HTTP, send it with {_CLIENTS}, which a fake can answer." if port in (80, 443) else ""
    return (
        f"{what}: no fake answers {host} in this way, and {_NOTHING_LEAVES}.\n"
        f"Point it at a server on localhost, replace the call with world.emit(...), or {_allowing(host)}.{for_http}"
    )


def _allowing(host: str) -> str:
    return f"let it through with allow_hosts = [{host!r}] under [tool.indoubt]"


def nearest(host: str, known: Iterable[str]) -> str | None:
    """Most hosts share `api.` and `.com`, so the owner's name must be near too, and not only the whole."""
    names = sorted({pattern.replace("*", host.partition(".")[0]) for pattern in known} - {host})
    near = [name for name in names if min(_likeness(host, name), _likeness(_owner(host), _owner(name))) >= _NEAR]
    return max(near, key=lambda name: _likeness(host, name), default=None)


def _owner(host: str) -> str:
    labels = host.split(".")[:-1] or [host]
    return labels[-2] if len(labels) > 1 and labels[-1] in _REGISTRIES else labels[-1]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()
