"""Files, views, channels, users and slow handlers, through the SDK."""

import json
import time
from urllib.parse import parse_qs

import pytest
import requests
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from indoubt.service import check_service
from indoubt_fakes.slack import Slack

TITLE = {"type": "plain_text", "text": "Refund"}
REASON = {"type": "input", "block_id": "why", "label": TITLE, "element": {"type": "plain_text_input", "action_id": "a"}}
MODAL = {"type": "modal", "title": TITLE, "callback_id": "refund", "blocks": [REASON]}


@pytest.fixture
def slack(world):
    return WebClient("xoxb-test")


def refused(call, **arguments):
    with pytest.raises(SlackApiError) as raised:
        call(**arguments)
    return raised.value.response["error"]


def test_an_upload_is_shared_listed_and_downloaded(world, slack):
    file = slack.files_upload_v2(content=b"\xff1", filename="a b.pdf", channel="C1", initial_comment="Here")["file"]
    assert len(world.effects("slack.file.shared", channel="C1", filename="a b.pdf", text="Here")) == 1
    assert slack.conversations_history(channel="C1")["messages"][0]["files"][0]["id"] == file["id"]
    assert [len(slack.files_list(channel="C1", types=each)["files"]) for each in ("pdfs", "images")] == [1, 0]
    address = slack.files_info(file=file["id"])["file"]["url_private"]
    assert requests.get(address, headers={"Authorization": "Bearer xoxb-test"}).content == b"\xff1"
    slack.files_delete(file=file["id"])
    assert refused(slack.files_info, file=file["id"]) == "file_not_found"


def test_a_channel_is_made_once_and_its_people_invited_once(world, slack):
    id_ = slack.conversations_create(name="incident-7")["channel"]["id"]
    assert refused(slack.conversations_create, name="incident-7") == "name_taken"
    slack.conversations_invite(channel=id_, users=["U1", "U2"])
    assert refused(slack.conversations_invite, channel=id_, users="U2,U3") == "already_in_channel"
    slack.conversations_kick(channel=id_, user="U1")
    assert slack.conversations_members(channel=id_)["members"] == [world.slack.bot_user_id, "U2"]
    assert [each["id"] for each in slack.users_conversations(user="U2")["channels"]] == [id_]
    slack.conversations_setTopic(channel=id_, topic="Fire")
    slack.conversations_rename(channel=id_, name="incident-8")
    assert slack.conversations_create(name="incident-7")["channel"]["id"] != id_
    slack.conversations_archive(channel=id_)
    assert refused(slack.chat_postMessage, channel="#incident-8", text="Hi") == "is_archived"
    assert [each["user"] for each in world.effects("slack.member.invited") if each.stands] == ["U2"]


def test_users_are_listed(world, slack):
    world.slack.add_user("U7", "ada@example.com")
    assert "U7" in [each["id"] for page in slack.users_list(limit=1) for each in page["members"]]
    assert slack.users_profile_get(user="U7")["profile"]["email"] == "ada@example.com"


def test_a_modal_is_opened_once_updated_by_its_hash_and_submitted(world, slack):
    got = []
    world.webhooks(world.slack, lambda delivery: got.append(json.loads(parse_qs(delivery.body.decode())["payload"][0])))
    view = slack.views_open(trigger_id="1.2.a", view=MODAL)["view"]
    assert refused(slack.views_open, trigger_id="1.2.a", view=MODAL) == "exchanged_trigger_id"
    slack.views_update(view_id=view["id"], hash=view["hash"], view=MODAL)
    assert refused(slack.views_update, view_id=view["id"], hash=view["hash"], view=MODAL) == "hash_conflict"
    world.slack.person_submits({"a": "Broken"})
    world.settle()
    assert got[0]["view"]["state"]["values"]["why"]["a"]["value"] == "Broken"
    time.sleep(4)
    assert refused(slack.views_open, trigger_id=got[0]["trigger_id"], view=MODAL) == "expired_trigger_id"
    homes = [slack.views_publish(user_id="U1", view={"type": "home", "blocks": []})["view"]["id"] for _ in range(2)]
    assert homes[0] == homes[1]


def test_a_scheduled_message_is_posted_unless_it_is_deleted(world, slack):
    made = [slack.chat_scheduleMessage(channel="C1", text=text, post_at=int(time.time()) + 600) for text in "ab"]
    slack.chat_deleteScheduledMessage(channel="C1", scheduled_message_id=made[0]["scheduled_message_id"])
    assert [each["text"] for each in slack.chat_scheduledMessages_list(channel="C1")["scheduled_messages"]] == ["b"]
    world.clock.advance(601)
    assert [each["text"] for each in slack.conversations_history(channel="C1")["messages"]] == ["b"]
    assert [each.stands for each in world.effects("slack.message.posted")] == [False, True]


@pytest.mark.filterwarnings("ignore:.*never accepted")
@pytest.mark.parametrize(
    ("takes_s", "answer", "reasons"),
    [
        (2, 200, [None]),
        (4, 200, [None, *["http_timeout"] * 3]),
        (0, ("", 500, {"X-Slack-No-Retry": "1"}), [None]),
    ],
)
def test_an_event_is_resent_by_how_it_was_answered(world, takes_s, answer, reasons):
    seen = []

    def handle(delivery):
        if b"Hello" not in delivery.body:
            return 200
        seen.append(delivery.headers.get("X-Slack-Retry-Reason"))
        time.sleep(takes_s)
        return answer

    world.webhooks(world.slack, handle)
    for text in ("Hello", "Bye"):
        world.slack.person_posts("C1", text)
    world.settle()
    assert seen == reasons


def test_every_parameter_is_read():
    def example(fake, send):
        def call(name, /, **arguments):
            return send("POST", f"/api/{name}", arguments)

        at = {"channel": call("conversations.create", name="a", is_private=True)["channel"]["id"]}
        metadata = {"event_type": "a", "event_payload": {"b": 1}}
        content = {"text": "Hi", "blocks": [REASON], "attachments": [{"text": "a"}], "metadata": metadata}
        ts = call("chat.postMessage", **at, **content, username="A", icon_emoji=":a:", icon_url="https://a")["ts"]
        reply = call("chat.postMessage", **at, markdown_text="Ho", thread_ts=ts, reply_broadcast=False)["ts"]
        call("chat.update", **at, ts=reply, reply_broadcast=True)
        call("chat.update", **at, **content, ts=ts)
        call("chat.postEphemeral", **at, **content, user="U1", thread_ts=ts)
        call("chat.scheduleMessage", **at, text="Hi", post_at=int(fake.now()) + 60, reply_broadcast=True)
        call("chat.scheduledMessages.list", **at, oldest=1, latest=2, limit=1)
        call("conversations.replies", **at, ts=ts, oldest=1, latest=2, inclusive=True, include_all_metadata=True)
        call("conversations.invite", **at, users="U1", force=True)
        call("conversations.setPurpose", **at, purpose="A")
        call("conversations.list", types="private_channel", exclude_archived=True)
        call("conversations.open", users="U1", return_im=True, prevent_creation=False)
        file = call("files.getUploadURLExternal", filename="a", length=1, alt_txt="A", snippet_type="text")["file_id"]
        fake.contents[file] = b"a"
        shared = {"channel_id": at["channel"], "channels": "U1", "initial_comment": "Hi", "thread_ts": ts}
        call("files.completeUploadExternal", files=[{"id": file, "title": "A"}], **shared)
        call("files.list", **at, user="U1", types="pdfs", ts_from=1, ts_to=2, count=1, page=1)
        view = call("views.open", trigger_id="1", view=MODAL | {"external_id": "e"})["view"]
        call("views.update", external_id="e", hash=view["hash"], view=MODAL)
        call("users.list", include_locale=True)

    check_service(Slack, example)
