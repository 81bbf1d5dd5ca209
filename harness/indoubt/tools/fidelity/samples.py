"""Holds a fake to sample replies whose requests were not kept. Only the names of their fields can be compared."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from indoubt.core.http import Request
from indoubt.formats.text import read_text
from indoubt.service import Service
from indoubt.service.bench import Bench

Send = Callable[..., Any]  # takes a method, a URL and perhaps a body, and returns the reply's JSON
Tour = Callable[[Send], None]  # makes the calls whose replies the samples are looked for among


def coverage(fake: type[Service], tour: Tour, files: Iterable[Path]) -> dict[str, int]:
    """Each sample is set against the one reply that has most of its fields. The fake is shown no sample."""
    replies = [set(_fields(reply)) for reply in _replies(fake(), tour)]
    samples = [set(_fields(json.loads(read_text(file)))) for file in files]
    found = [max(len(sample & reply) for reply in replies) for sample in samples]
    whole = sum(count == len(sample) for count, sample in zip(found, samples, strict=True))
    return {"samples": len(samples), "whole": whole, "fields": sum(map(len, samples)), "found": sum(found)}


def _replies(service: Service, tour: Tour) -> list[Any]:
    bench, replies = Bench(service), []
    headers = {**service.sample_headers, "Content-Type": "application/json"}

    def send(method: str, url: str, body: Any = None) -> Any:
        request = Request.to(method, url, headers, b"" if body is None else json.dumps(body).encode())
        replies.append(json.loads(bench.driver.serve(service.resolve(request)).body or b"null"))
        bench.settle()
        return replies[-1]

    tour(send)
    return replies


def _fields(value: Any, outer: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _fields(each, outer)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield f"{outer}.{name}"
            yield from _fields(each, f"{outer}.{name}")
