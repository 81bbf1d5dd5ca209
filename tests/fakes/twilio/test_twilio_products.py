"""TwiML replies, calls, Verify and Lookup, through the SDK."""

import inspect
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from twilio.base.exceptions import TwilioRestException
from twilio.request_validator import RequestValidator
from twilio.rest import Client
from twilio.twiml.messaging_response import MessagingResponse

from indoubt.service import Takes, check_service
from indoubt_fakes.twilio import Twilio

ACCOUNT, ADA, SHOP = "AC" + "0" * 32, "+14155550100", "+15005550006"
THANKS = "<Response><Message>Thanks</Message></Response>"


@pytest.fixture
def client(world):
    return Client(ACCOUNT, "token")


def built():
    response = MessagingResponse()
    response.message("Thanks").media("https://a.example/cat.png")
    return response


@pytest.mark.filterwarnings("ignore:.*never accepted")
@pytest.mark.parametrize(
    ("answer", "bodies"),
    [
        (lambda: THANKS, ["Thanks"]),
        (built, ["Thanks"]),
        (lambda: ("Thanks", 200, {"Content-Type": "text/plain"}), ["Thanks"]),
        (lambda: "OK", []),
        (lambda: "<Response/>", []),
        (lambda: (THANKS, 500), []),
        (lambda: time.sleep(20) or THANKS, []),
    ],
)
def test_the_answer_to_a_text_is_sent(world, answer, bodies):
    world.webhooks(world.twilio, lambda delivery: answer())
    world.twilio.receive("Order 7", from_=ADA)
    world.settle()
    assert [(each["to"], each["from"], each["body"]) for each in world.effects()] == [(ADA, SHOP, b) for b in bodies]
    assert all(each.job for each in world.effects())


@pytest.mark.explore(only=["webhook_duplicate"], max_faults=1)
def test_a_text_that_is_delivered_twice_is_answered_once(world):
    world.webhooks(world.twilio, lambda delivery: THANKS, events=["message.received"])
    world.expect("twilio.message.sent", to=ADA)
    world.twilio.receive("Order 7", from_=ADA)
    world.settle()


def test_a_call_rings_is_answered_and_calls_back(world, client):
    seen = []

    def handle(delivery):
        assert RequestValidator("token").validate(delivery.url, {}, delivery.headers["X-Twilio-Signature"])
        seen.append(dict(parse_qsl(urlsplit(delivery.url).query))["CallStatus"])

    world.webhooks(world.twilio, handle)
    callback = {"status_callback": "https://app.example/calls", "status_callback_method": "GET"}
    events = ["initiated", "answered", "completed"]
    twiml = "<Response><Dial>415-555-0199</Dial></Response>"
    call = client.calls.create(to=ADA, from_=SHOP, twiml=twiml, status_callback_event=events, **callback)
    world.settle()
    assert seen == ["initiated", "in-progress", "completed"]
    assert [each["to"] for each in world.effects("twilio.call.placed")] == [ADA, "+14155550199"]
    assert [(each.sid, each.duration) for each in client.calls.list(to=ADA, status="completed")] == [(call.sid, "30")]


def test_a_call_that_is_canceled_or_unanswered_does_not_stand(world, client):
    world.twilio.mark_unreachable(ADA)
    first, second = (client.calls.create(to=ADA, from_=SHOP, url="https://app.example/voice") for _ in range(2))
    assert first.update(status="canceled").status == "canceled"
    world.settle()
    assert second.fetch().status == "no-answer"
    assert not any(each.stands for each in world.effects("twilio.call.placed"))


def test_a_code_is_sent_again_until_it_is_approved_or_expires(world, client):
    verify = client.verify.v2.services(client.verify.v2.services.create(friendly_name="Shop", code_length=4).sid)
    assert len({verify.verifications.create(to=ADA, channel="sms").sid for _ in range(2)}) == 1
    assert len(world.effects("twilio.verification.sent", to=ADA)) == 2
    code = world.twilio.code_sent_to(ADA)
    assert [verify.verification_checks.create(to=ADA, code=each).status for each in ("x", code)] == [
        "pending",
        "approved",
    ]
    with pytest.raises(TwilioRestException, match="not found"):
        verify.verification_checks.create(to=ADA, code=code)
    late = verify.verifications.create(to=ADA, channel="call")
    world.clock.advance(601)
    with pytest.raises(TwilioRestException, match="not found"):
        late.fetch()


def test_lookups(client):
    found = client.lookups.v2.phone_numbers("(415) 555-0100").fetch(fields="line_type_intelligence")
    assert (found.valid, found.phone_number, found.line_type_intelligence["type"]) == (True, ADA, "mobile")
    assert client.lookups.v2.phone_numbers("020 7946 0018").fetch(country_code="GB").phone_number == "+442079460018"
    assert client.lookups.v2.phone_numbers("+1415").fetch().validation_errors == ["TOO_SHORT"]
    assert client.lookups.v1.phone_numbers("+15005550009").fetch(type=["carrier"]).carrier["type"] == "landline"


def test_a_message_takes_all_that_the_sdk_can_send(client):
    takes = Takes.of(next(each.takes for each in Twilio().operations() if each.name == "messages.create"))
    names = {name.title().replace("_", "") for name in inspect.signature(client.messages.create).parameters}
    assert names == takes.known()


def test_every_parameter_is_read():
    def example(fake, send):
        base, ends = f"/2010-04-01/Accounts/{ACCOUNT}", "To=4155550100&From=4155550101"
        hook = "StatusCallback=https://a.example/b"
        kept = "ContentRetention=discard&AddressRetention=obfuscate&ValidityPeriod=60"
        content = "Body=Hi&MediaUrl=https://a.example/c&ContentSid=HX1&ContentVariables={}&MessagingServiceSid=MG1"
        send("POST", f"{base}/Messages.json", f"{ends}&{hook}&{kept}&{content}")
        send("GET", f"{base}/Messages.json?{ends}&DateSent>=2020-01-01&Page=0")
        voice = "Url=https://a.example/d&Twiml=<Response/>&TimeLimit=9&Timeout=9&MachineDetection=Enable&Record=true"
        recording = "RecordingStatusCallback=https://a.example/e&RecordingStatusCallbackMethod=GET"
        events = "StatusCallbackEvent=ringing&StatusCallbackMethod=POST"
        call = send("POST", f"{base}/Calls.json", f"{ends}&{hook}&{voice}&{recording}&{events}")
        send("POST", f"{base}/Calls/{call['sid']}.json", f"{hook}&Status=completed")
        send("GET", f"{base}/Calls.json?{ends}&Status=queued&EndTime<=2020-01-01")
        send("POST", "/v2/Services", "FriendlyName=A&CodeLength=4&LookupEnabled=true")
        send("POST", "/v2/Services/VA1/Verifications", "To=4155550100&Channel=sms&CustomCode=1234&Amount=1&Payee=A")
        send("POST", "/v2/Services/VA1/VerificationCheck", "To=4155550100&Code=1234&Amount=1&Payee=A")
        send("GET", "/v2/PhoneNumbers/4155550100?Fields=caller_name&CountryCode=US")

    check_service(Twilio, example)
