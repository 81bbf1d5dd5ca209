import asyncio
import json
from urllib.parse import parse_qs

import pytest
import requests
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError
from slack_sdk.signature import SignatureVerifier
from slack_sdk.web.async_client import AsyncWebClient

from indoubt.service import Reply, Request, UsageError

BUTTON = {"type": "button", "action_id": "approve", "value": "order-7", "text": {"type": "plain_text", "text": "Yes"}}
ASKING = [{"type": "section", "text": {"type": "mrkdwn", "text": "Refund?"}}, {"type": "actions", "elements": [BUTTON]}]


@pytest.fixture
def client(world):
    return WebClient(token="xoxb-test")


@pytest.fixture
def deliveries(world):
    received = []
    world.webhooks(world.slack, received.append)
    return received


def error_of(method, **arguments):
    with pytest.raises(SlackApiError) as raised:
        method(**arguments)
    assert raised.value.response.status_code == 200
    return raised.value.response["error"]


def texts(pages):
    return [message["text"] for page in pages for message in page["messages"]]


def test_post_update_and_delete(world, client):
    posted = client.chat_postMessage(channel="#ops", text="One", blocks=ASKING)
    where = {"channel": posted["channel"], "ts": posted["ts"]}
    assert "blocks" not in client.chat_update(text="Two", **where)["message"]
    assert texts(client.conversations_history(channel=posted["channel"])) == ["Two"]
    client.chat_delete(**where)

    assert error_of(client.chat_delete, **where) == "message_not_found"
    [effect] = world.effects("slack.message.posted", channel="#ops", channel_id=posted["channel"], text="One")
    assert effect.stands


def test_the_async_client_posts_and_reads(world):
    async def job():
        client = AsyncWebClient(token="xoxb-test")
        await client.chat_postMessage(channel="C1", text="Hi")
        return texts([await client.conversations_history(channel="C1")])

    assert asyncio.run(job()) == ["Hi"]


def test_history_is_newest_first_and_leaves_replies_out(client):
    stamps = [client.chat_postMessage(channel="C1", text=text)["ts"] for text in "abc"]
    for text in "xy":
        client.chat_postMessage(channel="C1", text=text, thread_ts=stamps[0])
    client.chat_postMessage(channel="C2", text="elsewhere")

    assert texts(client.conversations_history(channel="C1", limit=2)) == ["c", "b", "a"]
    assert texts(client.conversations_history(channel="C1", oldest=stamps[1])) == ["c"]
    assert texts(client.conversations_history(channel="C1", latest=stamps[1], inclusive=True)) == ["b", "a"]
    assert texts(client.conversations_replies(channel="C1", ts=stamps[0], limit=2)) == ["a", "x", "y"]
    assert client.conversations_history(channel="C1")["messages"][-1]["reply_count"] == 2


def test_a_metadata_payload_shows_only_on_request(client):
    metadata = {"event_type": "refund", "event_payload": {"order": 7}}
    client.chat_postMessage(channel="C1", text="Hi", metadata=metadata)
    assert client.conversations_history(channel="C1")["messages"][0]["metadata"] == {"event_type": "refund"}
    assert client.conversations_history(channel="C1", include_all_metadata=True)["messages"][0]["metadata"] == metadata


def test_a_short_page_has_a_cursor(world, client):
    for text in "abc":
        world.slack.person_posts("C1", text)
    world.inject("slack.conversations.history#1:short_page")
    assert [texts([page]) for page in client.conversations_history(channel="C1")] == [["c"], ["b", "a"]]


def test_declared_channels_are_the_only_ones(world, client):
    ops = world.slack.add_channel("ops")
    sales = world.slack.add_channel("sales", member=False)
    world.slack.add_channel("old", archived=True)

    assert client.chat_postMessage(channel="#ops", text="Hi")["channel"] == ops["id"]
    errors = [error_of(client.chat_postMessage, channel=name, text="Hi") for name in ("#nope", "#sales", "#old")]
    assert errors == ["channel_not_found", "not_in_channel", "is_archived"]
    assert error_of(client.conversations_history, channel="#ops") == "channel_not_found"
    pages = client.conversations_list(limit=1, exclude_archived=True)
    assert sorted(channel["name"] for page in pages for channel in page["channels"]) == ["ops", "sales"]
    client.conversations_join(channel=sales["id"])
    assert client.chat_postMessage(channel="sales", text="Hi")["ok"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "no_text"),
        ({"blocks": "{"}, "invalid_blocks_format"),
        ({"blocks": [{"type": "section"}]}, "invalid_blocks"),
        ({"blocks": [{"type": "divider"}] * 51}, "invalid_blocks"),
        ({"text": "a", "markdown_text": "b"}, "markdown_text_conflict"),
        ({"text": "a", "metadata": {"order": 7}}, "invalid_metadata_schema"),
    ],
)
def test_a_bad_message_is_refused_inside_a_200(world, client, arguments, code):
    assert error_of(client.chat_postMessage, channel="C1", **arguments) == code
    assert world.effects() == []


def test_a_persons_message_can_be_reacted_to_but_not_changed(world, client):
    ts = world.slack.person_posts("C1", "Hi")["ts"]
    assert error_of(client.chat_update, channel="C1", ts=ts, text="Bye") == "cant_update_message"
    client.reactions_add(channel="C1", timestamp=ts, name="eyes")
    assert error_of(client.reactions_add, channel="C1", timestamp=ts, name="eyes") == "already_reacted"


def test_tokens(world, client):
    assert error_of(WebClient().auth_test) == "not_authed"
    assert error_of(WebClient(token="nonsense").auth_test) == "invalid_auth"
    assert requests.post("https://slack.com/api/auth.test", data={"token": "xoxb-1"}).json()["ok"]
    world.slack.accept("xoxb-other")
    assert error_of(client.auth_test) == "invalid_auth"


def test_an_expired_token_is_replaced_with_a_refresh_token_that_is_soon_revoked(world, client):
    refresh = {"client_id": "1", "client_secret": "s", "grant_type": "refresh_token", "refresh_token": "xoxe-1-a"}
    world.slack.accept("xoxb-test")
    world.inject("slack.auth.test#1:token_expired")
    assert error_of(client.auth_test) == "token_expired"
    renewed = WebClient(token=client.oauth_v2_access(**refresh)["access_token"])
    assert renewed.auth_test()["user_id"] == world.slack.bot_user_id
    assert client.oauth_v2_access(**refresh)["ok"]
    world.clock.advance(61)
    assert error_of(client.oauth_v2_access, **refresh) == "invalid_refresh_token"
    world.clock.advance(43_200)
    assert error_of(renewed.auth_test) == "token_expired"


@pytest.mark.parametrize(
    ("fault", "status", "code"),
    [
        ("throttled", 429, "ratelimited"),
        ("rejected", 200, "restricted_action"),
        ("server_error", 500, "internal_error"),
    ],
)
def test_faults_take_slacks_form(world, client, fault, status, code):
    world.inject(f"slack.chat.postMessage#1:{fault}")
    with pytest.raises(SlackApiError) as raised:
        client.chat_postMessage(channel="C1", text="Hi")
    assert (raised.value.response.status_code, raised.value.response["error"]) == (status, code)
    assert world.effects() == []


def test_an_incoming_webhook(world):
    hook = WebhookClient("https://hooks.slack.com/services/T1/B1/secret")
    refused = hook.send_dict({"text": ""})
    assert (refused.status_code, refused.body, hook.send(text="Hi").body) == (400, "no_text", "ok")
    assert [effect["text"] for effect in world.effects("slack.message.posted")] == ["Hi"]


def test_events_pass_the_sdks_verifier(world, client):
    events = []

    def handler(delivery):
        assert SignatureVerifier(world.slack.webhook_secret).is_valid_request(delivery.body, delivery.headers)
        events.append(json.loads(delivery.body)["event"])

    world.webhooks(world.slack, handler)
    world.slack.person_posts("C1", f"<@{world.slack.bot_user_id}> refund 7")
    ts = client.chat_postMessage(channel="C1", text="On it")["ts"]
    client.chat_update(channel="C1", ts=ts, text="Done")
    world.slack.person_reacts(ts, "tada")
    client.chat_delete(channel="C1", ts=ts)
    world.settle()

    names = [event.get("subtype", event["type"]) for event in events]
    assert names == ["message", "app_mention", "message", "message_changed", "reaction_added", "message_deleted"]
    assert ["bot_id" in event for event in events[:3]] == [False, False, True]
    assert (events[3]["previous_message"]["text"], events[5]["deleted_ts"]) == ("On it", ts)


@pytest.mark.filterwarnings("ignore:.*never accepted")
def test_an_event_is_retried_three_times_under_one_id_and_a_click_never(world, client):
    client.chat_postMessage(channel="C1", text="Refund?", blocks=ASKING)
    received = []
    world.webhooks(world.slack, lambda delivery: received.append(delivery) or 500)
    world.slack.person_posts("C1", "Hi")
    world.slack.person_clicks("approve")
    world.settle()

    events = [each for each in received if not each.body.startswith(b"payload=")]
    assert [each.headers.get("x-slack-retry-num") for each in events] == [None, "1", "2", "3"]
    assert len({json.loads(each.body)["event_id"] for each in events}) == 1
    assert len(received) == 5


def test_a_click_has_a_response_url_that_wears_out(world, client, deliveries):
    world.slack.subscribe()
    ts = client.chat_postMessage(channel="C1", text="Refund?", blocks=ASKING)["ts"]
    for user in ("U1", "U2"):
        world.slack.person_clicks("approve", user=user)
    world.settle()

    first, second = (json.loads(parse_qs(each.body.decode())["payload"][0]) for each in deliveries)
    assert (first["user"]["id"], first["container"]["message_ts"], first["actions"][0]["value"]) == (
        "U1",
        ts,
        "order-7",
    )
    answers = [WebhookClient(first["response_url"]).send(text="Approved", replace_original=True) for _ in range(6)]
    assert [answer.status_code for answer in answers] == [200] * 5 + [404]
    assert [message["text"] for message in world.slack.messages("C1")] == ["Approved"]
    world.clock.advance(1801)
    assert "expired_url" in WebhookClient(second["response_url"]).send(text="Late").body
    with pytest.raises(UsageError, match="Buttons: none"):
        world.slack.person_clicks("approve")


def test_a_recorded_history_is_given_back(world):
    messages = [{"type": "message", "ts": f"150000000{n}.000100", "text": str(n), "user": "U1"} for n in (2, 1)]
    url, headers = "https://slack.com/api/conversations.history?channel=C9", {"Authorization": "Bearer <TOKEN>"}
    world.slack.assume(Request.to("GET", url, headers), Reply.json({"ok": True, "messages": messages}))
    assert requests.get(url, headers=headers).json()["messages"] == messages
    assert world.effects() == []


def test_events_have_only_fields_that_real_ones_have(world, client, deliveries, shared):
    ts = client.chat_postMessage(channel="C1", text="Hi")["ts"]
    client.chat_update(channel="C1", ts=ts, text="Bye")
    world.slack.person_reacts(ts, "tada")
    client.chat_delete(channel="C1", ts=ts)
    world.settle()

    for delivery, name in zip(
        deliveries, ("Message", "MessageChanged", "ReactionAdded", "MessageDeleted"), strict=True
    ):
        real = json.loads((shared / f"vendors/traffic/slack/java-slack-sdk/events/{name}Payload.json").read_text())
        ours = json.loads(delivery.body)
        assert ours.keys() <= real.keys()
        assert ours["event"].keys() - {"app_id"} <= real["event"].keys()  # the sample's message is from no app


def test_an_app_can_find_out_who_approved(world, client):
    world.slack.add_user("U7", "Ada@example.com")
    ts = client.chat_postMessage(channel="C1", text="Refund?")["ts"]
    world.slack.person_reacts(ts, "+1", user="U7")
    [reaction] = client.reactions_get(channel="C1", timestamp=ts)["message"]["reactions"]
    assert client.users_info(user=reaction["users"][0])["user"]["profile"]["email"] == "ada@example.com"
    assert client.users_lookupByEmail(email="ada@example.com")["user"]["id"] == "U7"


def test_any_well_formed_address_is_a_member(client):
    found = client.users_lookupByEmail(email="bob@example.com")["user"]
    assert client.users_info(user=found["id"])["user"] == found
    assert error_of(client.users_lookupByEmail, email="bob") == "users_not_found"
    assert error_of(client.users_info, user="bob") == "user_not_found"
