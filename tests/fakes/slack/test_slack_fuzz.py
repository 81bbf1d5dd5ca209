"""Whatever is sent, Slack answers in its own way, and every message is accounted for."""

import json

import requests
from hypothesis import given, settings
from hypothesis import strategies as st

import indoubt
from fakes.declared import declared
from indoubt.service import Reply, Request
from indoubt_fakes.slack import Slack

WORDS = st.sampled_from(["", "0", "1.5", "-1", "C1", "#ops", "U1", "section", "true", "[]", "{", "²", "bmV4dF90czox"])
KEYS = st.sampled_from(["type", "text", "elements", "event_type", "event_payload", "ts", "thread_ts", "id", "name"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
NAMES = [
    "channel",
    "text",
    "blocks",
    "attachments",
    "metadata",
    "ts",
    "thread_ts",
    "limit",
    "cursor",
    "oldest",
    "types",
]
ARGUMENTS = st.dictionaries(st.sampled_from([*NAMES, "payload", "messages", "channels", "error"]), VALUES, max_size=2)
PATHS = st.sampled_from(sorted({each.path for each in Slack().operations() if each.method == "POST"}))
AUTH = {"Authorization": "Bearer xoxb-1"}


def url(path):
    host = "slack.com" if path.startswith("/api/") else "hooks.slack.com"
    return f"https://{host}{path.replace('{', '').replace('}', '')}"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(PATHS, ARGUMENTS, st.booleans()), min_size=5, max_size=10))
def test_any_request_gets_slacks_own_answer(sends):
    with indoubt.World() as world:
        good = {"channel": "C1", "text": "Hi"}
        ts = requests.post(url("/api/chat.postMessage"), json=good, headers=AUTH).json()["ts"]
        good |= {"name": "eyes", "user": "U1", "users": "U2", "filename": "a", "length": 1, "trigger_id": "1"}
        for path, odd, as_json in sends:
            arguments, before = {**good, "ts": ts, "timestamp": ts, **odd}, len(world.effects())
            arguments = declared(Slack, "POST", path, arguments)
            form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in arguments.items()}
            reply = requests.post(url(path), headers=AUTH, **({"json": arguments} if as_json else {"data": form}))
            assert reply.status_code == 200 if path.startswith("/api/") else reply.status_code < 500
            if not (reply.text == "ok" or (reply.ok and reply.json()["ok"])):
                assert len(world.effects()) == before
        posted, deleted = (len(world.effects(f"slack.message.{what}")) for what in ("posted", "deleted"))
        assert len(world.slack.messages()) == posted - deleted


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(PATHS, ARGUMENTS, ARGUMENTS)
def test_any_recorded_exchange_can_be_assumed(path, arguments, answer):
    body = json.dumps({"channel": "C1", **arguments}).encode()
    with indoubt.World() as world:
        world.slack.assume(
            Request.to("POST", url(path), {"Content-Type": "application/json"}, body), Reply.json(answer)
        )
        assert world.effects() == []
