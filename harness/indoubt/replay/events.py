"""Recorded webhooks. Each is announced as an event of its sender's fake, which signs it afresh and retries it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from indoubt.core.objects import Event
from indoubt.recording.fields import json_or_text
from indoubt.recording.model import Recording, Webhook
from indoubt.replay.documents import arguments_of, document_of, text_of, tokens_in
from indoubt.replay.following import Follower, Score, Step
from indoubt.replay.pairing import Pairing
from indoubt.replay.tape import Taped
from indoubt.service import Service
from indoubt.state.history_writer import HistoryWriter
from indoubt.state.services import Services, installed

_SENDER_OF_HEADER = {"svix-id": "resend", "x-hmac-signature": "easypost"}
_ID_HEADERS = ("x-shopify-webhook-id", "svix-id", "i-twilio-idempotency-token", "webhook-id")
_SOONEST_S = 0.05  # after the test has declared its handlers
_RECORDED = "recorded_webhook"


@dataclass(slots=True, eq=False)
class Inbound:
    service: str
    type: str
    id: str
    body: Any
    at: float | None
    needs: set[Step]  # the writes that it tells of
    extra: dict[str, Any]
    echo: bool = False  # the fake announces the same fact by itself


def inbound_of(recording: Recording, score: Score, announced: list[Event], pairing: Pairing) -> list[Inbound]:
    own = {(each.service, each.type, pairing.back(each.about[1], "id")) for each in announced if each.about}
    found = []
    for number, webhook in enumerate(recording.webhooks, 1):
        inbound, named = _read(webhook, number), tokens_in(text_of(webhook.request))
        named |= set(re.findall(r'"id"\s*:\s*"?(\d+)', text_of(webhook.request)))
        inbound.needs = {score.made[id_] for id_ in named if id_ in score.made}
        facts = (id_ for service, type_, id_ in own if (service, type_) == (inbound.service, inbound.type))
        inbound.echo = webhook.after > 0 and any(id_ in named or id_.rpartition("/")[2] in named for id_ in facts)
        found.append(inbound)
    return found


def _read(webhook: Webhook, number: int) -> Inbound:
    headers, body = webhook.request.headers, document_of(webhook.request)
    if body is None:
        body = arguments_of(webhook.request)
        body = json_or_text(body["payload"]) if body.keys() == {"payload"} else body
    members = body if isinstance(body, dict) else {}
    id_ = next((headers[name] for name in _ID_HEADERS if name in headers), members.get("event_id") or members.get("id"))
    extra = {"domain": headers["x-shopify-shop-domain"]} if "x-shopify-shop-domain" in headers else {}
    type_ = re.sub(r"[\s,#]", "_", str(headers.get("x-shopify-topic") or _type_in(members)))
    return Inbound(_sender(webhook), type_, str(id_ or f"evt_recorded_{number}"), body, webhook.at, set(), extra)


def _type_in(body: dict[str, Any]) -> str:
    if status := body.get("MessageStatus") or body.get("SmsStatus"):
        return f"message.{status}"
    if body.get("type") == "event_callback" and isinstance(body.get("event"), dict):
        return str(body["event"].get("type"))
    named = body.get("description") if body.get("object") == "Event" else body.get("type") or body.get("event")
    return named.removeprefix("zen:event-type:") if isinstance(named, str) else "event"


def _sender(webhook: Webhook) -> str:
    if webhook.service:
        return webhook.service
    headers = webhook.request.headers
    named = (name for name in installed() if any(name in header.split("-") for header in headers))
    return next(named, None) or next((v for k, v in _SENDER_OF_HEADER.items() if k in headers), "recorded")


def is_recorded(event: Event) -> bool:
    return _RECORDED in event.extra


class Announcer:
    def __init__(self, inbound: list[Inbound], follower: Follower, writer: HistoryWriter, services: Services) -> None:
        self._follower, self._writer = follower, writer
        self._waiting = [each for each in inbound if not each.echo]
        for name in dict.fromkeys(each.service for each in self._waiting):
            service = (services.named(name) if services.has(name) else services.add(Taped(name, ()))).service
            vars(service)["event_body"] = self._or_recorded(service)

    def release(self, recorded_now_s: float | None) -> None:
        """Schedules those whose causes the job has brought about, as long after as they came in the recording."""
        ready = [each for each in self._waiting if each.needs <= self._follower.done]
        self._waiting = [each for each in self._waiting if not each.needs <= self._follower.done]
        for inbound in ready:
            since_s = max((step.sent.at for step in inbound.needs if step.sent.at), default=recorded_now_s)
            delay_s = inbound.at - since_s if inbound.at and since_s else 0
            self._writer.later(max(delay_s, _SOONEST_S), self._announcing(inbound))

    def _announcing(self, inbound: Inbound) -> Callable[[], None]:
        def announce() -> None:
            extra = {**inbound.extra, _RECORDED: inbound}
            self._writer.announced(
                Event(inbound.service, inbound.type, inbound.id, {}, self._writer.now(), extra=extra)
            )

        return announce

    def _or_recorded(self, service: Service) -> Callable[[Event], Any]:
        own_body = service.event_body

        def event_body(event: Event) -> Any:
            if not is_recorded(event):
                return own_body(event)
            inbound: Inbound = event.extra[_RECORDED]
            body = json.loads(self._follower.pairing.ids.text(json.dumps(inbound.body)))
            for name in ("id", "event_id") if isinstance(body, dict) and event.id != inbound.id else ():
                if body.get(name) == inbound.id:  # reissued
                    body[name] = event.id
            return body

        return event_body
