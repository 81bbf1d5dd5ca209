"""Requests generated from Twilio's OpenAPI document get answers that fit it, or Twilio's own errors."""

import json

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import indoubt
from fakes.declared import declared
from indoubt_fakes.twilio import Twilio

ALL = "/2010-04-01/Accounts/{AccountSid}/Messages.json"
ONE = "/2010-04-01/Accounts/{AccountSid}/Messages/{Sid}.json"
VALID = {"To": "+14155550100", "From": "+15005550006", "Body": "Hello"}
QUICK = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}


@pytest.fixture(scope="module")
def spec(shared):
    document = json.loads((shared / "vendors/traffic/twilio/twilio-oai/twilio_api_v2010.json").read_text())
    return {**document, "paths": {path: document["paths"][path] for path in (ALL, ONE)}}


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize(("method", "path"), [("POST", ALL), ("GET", ALL), ("POST", ONE)])
def test_generated_requests_get_twilios_own_answers(spec, method, path, mode):
    operation = schemathesis.openapi.from_dict(spec)[path][method]
    fields = set(spec["components"]["schemas"]["api.v2010.account.message"]["properties"])

    @settings(max_examples=10, phases=[Phase.generate], **QUICK)
    @given(operation.as_strategy(generation_mode=mode))
    def check(case):
        with indoubt.World():
            url = "https://api.twilio.com" + ALL.format(AccountSid="AC1")
            sid = requests.post(url, VALID, auth=("AC1", "token")).json()["sid"]
            body = case.body | VALID if isinstance(case.body, dict) else None
            url = "https://api.twilio.com" + path.format(AccountSid="AC1", Sid=sid)
            query, body = (declared(Twilio, method, path, each) for each in (case.query, body))
            reply = requests.request(method, url, params=query, data=body, auth=("AC1", "token"))
        if reply.ok:
            assert all(set(each) == fields for each in reply.json().get("messages", [reply.json()]))
        else:
            assert reply.json()["status"] == reply.status_code < 500

    check()


NAMES = "To From Body MediaUrl StatusCallback SendAt ScheduleType MessagingServiceSid PageSize Page PageToken DateSent>"
VALUES = st.sampled_from(["", "fixed", "0001-01-01", "http://[", "https://a.example", "²", "-1", "7"]) | st.text()


@settings(max_examples=60, **QUICK)
@given(st.dictionaries(st.sampled_from(NAMES.split()), VALUES, max_size=3))
def test_a_message_is_sent_exactly_when_it_is_accepted(fields):
    with indoubt.World() as world:
        url = "https://api.twilio.com" + ALL.format(AccountSid="AC1")
        reply = requests.post(url, declared(Twilio, "POST", ALL, VALID | fields), auth=("AC1", "token"))
        assert (reply.status_code, len(world.effects())) in ((201, 1), (400, 0))
        world.settle()
        assert requests.get(url, declared(Twilio, "GET", ALL, fields), auth=("AC1", "token")).status_code in (200, 400)
