"""Records one task in a live process.

While the task runs, the file is a journal, always under the allow-list: a name in a sentence may be revealed only by a
later reply, and until then it must not reach the disk. When the task ends, the whole recording is redacted by the
project's rules and replaces the journal. Nothing here may raise into the application.
"""

import dataclasses
import json
import logging
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from indoubt.core.errors import UsageError
from indoubt.core.http import Reply, Request
from indoubt.formats.limits import MIB, Malformed
from indoubt.recording import fields, jsonl, limits, taps
from indoubt.recording.bodies import Decoder
from indoubt.recording.model import Exchange, Gap, Provenance, Recording, Webhook
from indoubt.recording.redaction import redact, redact_exchange, redact_once, redact_webhook
from indoubt.recording.saving import save
from indoubt.recording.turns import add_turns
from indoubt.redact.redactor import Redactor
from indoubt.redact.rules import Rules

_log = logging.getLogger("indoubt.record")


def record(path: str | os.PathLike[str], input: Any = None, *, label: str | None = None) -> "Recorder":
    """Records the HTTP calls of a `with` or `async with` block, and of the threads and tasks it starts, redacted.

    `input` is what the job is given; a replay gets it back as `recording.input`.
    """
    return Recorder(Path(path), input, label)


class Recorder:
    """`error` is the failure that stopped the recording, if there was one. It is logged, never raised."""

    def __init__(self, path: Path, input: Any, label: str | None) -> None:
        self.path = path
        self.error: Exception | None = None
        self._recording = Recording(input, provenance=Provenance("recorder", None, label))
        self._lock = threading.RLock()
        self._journal: BinaryIO | None = None
        self._pid = os.getpid()
        self._held_bytes = 0
        self._open_calls: dict[int, taps.TappedCall] = {}

    def __enter__(self) -> Self:
        with self._guarded():
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        taps.leave(self)
        if self._active:
            for call in list(self._open_calls.values()):
                call.finish()
        with self._guarded():
            if self._active:
                self._close_journal()
                add_turns(self._recording)
                save(redact(self._recording, Redactor(self._rules)), self.path)
        self._recording = Recording()  # threads that outlive the block still refer to this object

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def webhook(
        self,
        body: bytes | str | Mapping[str, Any],
        headers: Mapping[str, str] | None = None,
        *,
        url: str = "/",
        service: str | None = None,
    ) -> None:
        """Notes an inbound delivery. `service` names its sender, such as "stripe"."""
        with self._guarded():
            if not self._active:
                return
            text = fields.json_bytes(dict(body)) if isinstance(body, Mapping) else body
            data = fields.bytes_of(text) if isinstance(text, str) else bytes(text)
            address = url if "://" in url else f"https://localhost/{url.lstrip('/')}"
            request = Request.to("POST", address, fields.headers_of(dict(headers or {})), data)
            self._hold(request)
            webhook = Webhook(request, time.time(), len(self._recording.exchanges), service)
            self._recording.webhooks.append(webhook)
            self._write(jsonl.webhook_line(redact_webhook(webhook, self._strict)))

    def began(self, call: taps.TappedCall, request: Request, gaps: tuple[Gap, ...]) -> int | None:
        with self._guarded():
            if self._active:
                exchange = Exchange(request, None, time.time(), "no reply", gaps)
                if not self._hold(request):
                    exchange.gaps = ("request-body",)
                self._recording.exchanges.append(exchange)
                number = len(self._recording.exchanges)
                self._open_calls[number] = call
                self._write(jsonl.request_line(number, redact_exchange(exchange, self._strict)))
                return number
        return None

    def ended(self, number: int, reply: Reply | None, error: str | None, whole: bool) -> None:
        with self._guarded():
            if self._active and self._open_calls.pop(number, None) is not None:
                exchange = self._recording.exchanges[number - 1]
                exchange.reply, exchange.error = reply, error
                if reply and not (self._hold(reply) and whole):
                    exchange.gaps += ("reply-body",)
                self._write(jsonl.outcome_line(number, redact_exchange(exchange, self._strict)))

    def failed(self, error: Exception) -> None:
        """Stops recording. The journal stays, and says that it is unfinished."""
        self.error = self.error or error
        # Our own errors name a file and a cause. Any other might quote the data.
        cause = error if isinstance(error, OSError | UsageError) else type(error).__name__
        _log.warning("recording to %s stopped: %s", self.path, cause)
        self._close_journal()

    @property
    def _active(self) -> bool:
        return self._journal is not None and self._pid == os.getpid()  # a forked child must not write the parent's file

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        # After a fork the lock may be held by a thread that no longer exists.
        with self._lock if self._pid == os.getpid() else nullcontext():
            try:
                yield
            except Exception as error:
                self.failed(error)

    def _start(self) -> None:
        recording = self._recording
        recording.started_at = time.time()
        recording.input = json.loads(json.dumps(recording.input, default=_plain))  # the job may change the original
        self._rules = Rules.of_project()
        self._strict = Redactor(dataclasses.replace(self._rules, strict=True))
        header = jsonl.header_line(redact_once(recording, self._strict), live=True)
        self.path = self.path.absolute()  # the task may change directory
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._journal = self.path.open("wb", buffering=0)
        self._write(header)
        taps.enter(self)

    def _hold(self, message: Request | Reply) -> bool:
        """Decodes a body and counts it against the limit. False if it had to be dropped."""
        try:
            Decoder().decode(message)
        except Malformed:
            message.body = b""
            return False
        self._held_bytes += len(message.body)
        if self._held_bytes > limits.RECORDER_BYTES:
            raise UsageError(f"the task's bodies pass the limit of {limits.RECORDER_BYTES // MIB} MiB")
        return True

    def _write(self, line: bytes) -> None:
        if self._journal:
            self._journal.write(line)

    def _close_journal(self) -> None:
        journal, self._journal = self._journal, None
        if journal:
            with suppress(OSError):
                journal.close()


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.isoformat() if hasattr(value, "isoformat") else fields.text_of(value)
