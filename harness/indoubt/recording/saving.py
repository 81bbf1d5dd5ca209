"""Writes recordings and cassettes. A file appears whole or not at all."""

import json
from http import HTTPStatus
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput
from indoubt.core.http import Reply, Request
from indoubt.formats.writing import write_whole
from indoubt.recording import jsonl
from indoubt.recording.model import Recording


def save(recording: Recording, path: Path) -> None:
    """Writes what it is given; redact first."""
    write_whole(path, jsonl.lines(recording))


def save_cassette(recording: Recording, path: Path) -> None:
    """A vcrpy cassette of the exchanges that have a reply: JSON if the name ends in .json, and otherwise YAML."""
    answered = [(exchange.request, exchange.reply) for exchange in recording.exchanges if exchange.reply]
    cassette = {"version": 1, "interactions": [_interaction(request, reply) for request, reply in answered]}
    if path.suffix.lower() == ".json":
        try:
            text = json.dumps(cassette, indent=2) + "\n"
        except TypeError:
            raise BadInput(path, "vcrpy's JSON cassettes cannot hold a binary body; name the file .yaml") from None
    else:
        import yaml

        text = yaml.dump(cassette, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)
    write_whole(path, [text.encode()])


def _interaction(request: Request, reply: Reply) -> dict[str, Any]:
    phrase = next((status.phrase for status in HTTPStatus if status == reply.status), "")
    return {
        "request": {
            "method": request.method,
            "uri": request.url,
            "headers": {name: [value] for name, value in request.headers.items()},
            "body": _body(request.body) or None,
        },
        "response": {
            "status": {"code": reply.status, "message": phrase},
            "headers": {name: [value] for name, value in reply.headers.items()},
            "body": {"string": _body(reply.body)},
        },
    }


def _body(body: bytes) -> str | bytes:
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body
