import pytest

from indoubt.state.unknown_hosts import nearest, no_fake, stopped

KNOWN = ["api.stripe.com", "api.twilio.com", "slack.com", "*.zendesk.com", "api.openai.com", "pay.acme.co.uk"]


@pytest.mark.parametrize(
    ("host", "meant"),
    [
        ("api.strpie.com", "api.stripe.com"),
        ("api.stripe.org", "api.stripe.com"),
        ("api.twillio.com", "api.twilio.com"),
        ("www.slack.com", "slack.com"),
        ("acme.zendsk.com", "acme.zendesk.com"),
        *((host, None) for host in ("api.groq.com", "api.trello.com", "api.openrouter.ai", "pay.apex.co.uk", "db")),
    ],
)
def test_only_a_near_miss_is_suggested(host, meant):
    assert nearest(host, KNOWN) == meant
    assert ("Did you mean" in no_fake(host, "GET /", KNOWN)) == bool(meant)


def test_a_host_that_has_a_fake_is_not_said_to_lack_one():
    text = stopped("api.stripe.com", 443, "pycurl", "stripe")
    assert "The stripe fake answers only intercepted clients" in text
    assert "allow_hosts" not in text
