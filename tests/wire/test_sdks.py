"""The vendors' own SDKs, unmodified, reach the handler at their real hosts and read its reply."""

import asyncio

import pytest

from indoubt.adapters.http import intercept
from indoubt.core.http import Outcome, Reply
from wire.stacks import Script

THING = {"id": "x1"}
BODY = {**THING, "sid": "x1", "ok": True, "ticket": THING, "shop": THING, "data": THING}
CHAT = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}


def stripe_module():
    import stripe

    return stripe.Refund.create(charge="ch_1", api_key="sk_test_1").id


def stripe_client():
    import stripe

    return stripe.StripeClient("sk_test_1").v1.refunds.create({"charge": "ch_1"}).id


async def _stripe_async(transport):
    import stripe

    http_client = getattr(stripe, transport)()
    refund = await stripe.StripeClient("sk_test_1", http_client=http_client).v1.refunds.create_async({"charge": "ch_1"})
    await http_client.close_async()
    return refund.id


def stripe_httpx():
    return asyncio.run(_stripe_async("HTTPXClient"))


def stripe_aiohttp():
    return asyncio.run(_stripe_async("AIOHTTPClient"))


def openai_sync():
    import openai

    return openai.OpenAI(api_key="k").chat.completions.create(**CHAT).id


def openai_async():
    import openai

    return asyncio.run(openai.AsyncOpenAI(api_key="k").chat.completions.create(**CHAT)).id


def anthropic_sync():
    import anthropic

    return anthropic.Anthropic(api_key="k").messages.create(max_tokens=1, **CHAT).id


def slack_sync():
    from slack_sdk import WebClient

    return WebClient("xoxb-1").chat_postMessage(channel="C1", text="hi")["id"]


def slack_async():
    from slack_sdk.web.async_client import AsyncWebClient

    return asyncio.run(AsyncWebClient("xoxb-1").chat_postMessage(channel="C1", text="hi"))["id"]


def twilio_sms():
    from twilio.rest import Client

    return Client("AC1", "token").messages.create(to="+15005550006", from_="+15005550006", body="hi").sid


def resend_email():
    import resend

    return resend.Emails.send({"from": "a@example.com", "to": "b@example.com", "subject": "s", "text": "t"})["id"]


def easypost_parcel():
    import easypost

    return easypost.EasyPostClient("key").parcel.create(weight=1).id


def zenpy_ticket():
    from zenpy import Zenpy

    return Zenpy(subdomain="acme", email="a@example.com", token="t").tickets(id=1).id


def shopifyapp_graphql():
    from shopify_app import ShopifyApp

    result = ShopifyApp(client_id="id", client_secret="secret").admin_graphql_request(
        "{ id }", shop="acme", access_token="t", api_version="2025-01", invalid_token_response=None
    )
    return result.data["id"]


def shopifyapi_graphql():
    import json

    import shopify

    with shopify.Session.temp("acme.myshopify.com", "2024-07", "token"):
        return json.loads(shopify.GraphQL().execute("{ id }"))["id"]


HOSTS = {
    "api.stripe.com": [stripe_module, stripe_client, stripe_httpx, stripe_aiohttp],
    "api.openai.com": [openai_sync, openai_async],
    "api.anthropic.com": [anthropic_sync],
    "slack.com": [slack_sync, slack_async],
    "api.twilio.com": [twilio_sms],
    "api.resend.com": [resend_email],
    "api.easypost.com": [easypost_parcel],
    "acme.zendesk.com": [zenpy_ticket],
    "acme.myshopify.com": [shopifyapp_graphql, shopifyapi_graphql],
}


@pytest.mark.parametrize(("host", "call"), [(host, call) for host, calls in HOSTS.items() for call in calls])
def test_sdk_goes_through(host, call, monkeypatch):
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    body = {"ticket": THING} if call is zenpy_ticket else BODY
    script = Script(Outcome("reply", Reply.json(body)))
    with intercept(script):
        assert call() == "x1"
    assert ([(request.scheme, request.host) for request in script.requests], script.stopped) == ([("https", host)], [])
