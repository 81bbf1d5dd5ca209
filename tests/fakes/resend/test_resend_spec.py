"""Generated requests get Resend's own answers, and send exactly what those answers name."""

import json

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import indoubt
from fakes.declared import declared
from indoubt_fakes.resend import Resend

VALID = {"from": "shop@example.com", "to": "ada@example.com", "subject": "Receipt", "text": "Thanks"}
QUICK = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}


def post(path, body):
    body = declared(Resend, "POST", "/emails", body)
    with indoubt.World() as world:
        reply = requests.post(f"https://api.resend.com{path}", json.dumps(body), headers={"Authorization": "Bearer k"})
        answer, sent = reply.json(), [each["id"] for each in world.effects()]
    if reply.ok:
        assert sent == [each["id"] for each in answer.get("data", [answer])]
    else:
        assert (set(answer), sent) == ({"statusCode", "message", "name"}, [])
        assert answer["statusCode"] == reply.status_code < 500


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize("path", ["/emails", "/emails/batch"])
def test_requests_generated_from_the_spec(shared, path, mode):
    document = json.loads((shared / "vendors/traffic/resend/resend-openapi/resend.json").read_text())
    schema = schemathesis.openapi.from_dict({**document, "paths": {path: document["paths"][path]}})

    email = document["components"]["schemas"]["SendEmailRequest"]["properties"]
    assert declared(Resend, "POST", "/emails", email).keys() == email.keys()

    @settings(max_examples=10, phases=[Phase.generate], **QUICK)
    @given(schema[path]["POST"].as_strategy(generation_mode=mode))
    def check(case):
        body = case.body if isinstance(case.body, dict | list | str | int) else None
        post(path, body)
        if isinstance(body, dict):
            post(path, body | VALID)

    check()


NAMES = st.sampled_from(
    [
        "to",
        "from",
        "cc",
        "subject",
        "html",
        "template",
        "id",
        "tags",
        "name",
        "value",
        "attachments",
        "path",
        "scheduled_at",
    ]
)
LEAVES = st.sampled_from([None, True, 7, "", "x", "a@b.co", "in 2 min", "0001-01-01", "\ud800"])
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2))


@settings(max_examples=60, **QUICK)
@given(st.dictionaries(NAMES, JSON, max_size=2))
def test_any_change_to_a_good_email(fields):
    post("/emails", VALID | fields)
    post("/emails/batch", [VALID, VALID | fields])
