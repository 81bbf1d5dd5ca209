"""Whatever is sent, Zendesk answers in its own way, and a refusal commits nothing."""

import json
from contextlib import suppress
from urllib.parse import urlencode

from hypothesis import given, settings
from hypothesis import strategies as st

import indoubt
from fakes.declared import declared
from indoubt.service import Reply, Request, UnknownRoute
from indoubt.service.bench import Bench
from indoubt_fakes.zendesk import Zendesk, params
from indoubt_fakes.zendesk.directory import ORGANIZATIONS, USERS

WORDS = st.sampled_from(
    ["", "0", "1", "1,2", "-1", "open", "closed", "true", "a@b.c", "2024-01-01", "²", 'status<"', "created>x"]
)
KEYS = st.sampled_from(["id", "body", "html_body", "public", "value", "email", "name", "author_id", "events", "tags"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
TICKETS = st.builds(
    lambda base, fields: base | fields,
    st.sampled_from([{}, {"id": 1, "comment": {"body": "Hi"}}]),
    st.dictionaries(st.sampled_from(params.TICKET_ATTRIBUTES), VALUES, max_size=2),
)
RECORDS = VALUES | st.dictionaries(
    st.sampled_from(sorted({*USERS.checks, *ORGANIZATIONS.checks})), VALUES, max_size=2
).map(lambda fields: {"name": "A"} | fields)
BODIES = st.fixed_dictionaries(
    {
        "ticket": TICKETS | VALUES,
        "tickets": st.lists(TICKETS, max_size=2) | VALUES,
        "user": RECORDS,
        "group": RECORDS,
        "organization": RECORDS,
        "users": st.lists(RECORDS, max_size=2),
        "tags": VALUES,
    }
)
QUERY_NAMES = [
    "ids",
    "query",
    "page",
    "per_page",
    "page[size]",
    "page[after]",
    "sort_by",
    "async",
    "external_id",
    "start_time",
    "cursor",
    "filename",
]
SENDS = st.tuples(
    st.sampled_from([(each.method, each.path) for each in Zendesk().operations()]),
    st.sampled_from(["1", "1", "1", "404", "x"]),
    st.dictionaries(st.sampled_from(QUERY_NAMES), WORDS, max_size=2),
    BODIES.map(json.dumps) | st.sampled_from(["", "{", "[]"]),
)


def url(path, id_, query):
    return f"https://acme.zendesk.com{path.replace('{id}', id_)}?{urlencode(query)}"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(SENDS, min_size=5, max_size=10))
def test_any_request_gets_zendesks_own_answer(sends):
    bench = Bench(zendesk := Zendesk())
    zendesk.add_ticket(id=1)
    for (method, path), id_, query, body in sends:
        before = len(bench.effects)
        if body.startswith('{"'):
            body = json.dumps(declared(Zendesk, method, path, json.loads(body)))
        target = url(path, id_, declared(Zendesk, method, path, query))
        with suppress(UnknownRoute):  # a value, such as that of `sort_by`, can be not modelled too
            reply = bench.driver.serve(
                zendesk.resolve(Request.to(method, target, Zendesk.sample_headers, body.encode()))
            )
            assert reply.status < 500
            if reply.status >= 400:
                assert "error" in json.loads(reply.body)
                assert len(bench.effects) == before
    bench.settle()
    for ticket in zendesk.store.all("ticket"):
        added = [
            each for each in bench.effects if each.kind == "zendesk.comment.added" and each["ticket"] == ticket["id"]
        ]
        assert len(zendesk.comments(ticket["id"])) == 1 + len(added)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(SENDS, BODIES)
def test_any_recorded_exchange_can_be_assumed(send, answer):
    (method, path), id_, query, body = send
    with indoubt.World() as world:
        world.zendesk.assume(Request.to(method, url(path, id_, query), body=body.encode()), Reply.json(answer))
        assert world.effects() == []
