import base64
import hmac
import json
import time

import pytest
import requests
from zenpy import Zenpy
from zenpy.lib.api_objects import Comment, CustomField, Ticket, User
from zenpy.lib.exception import APIException, RecordNotFoundException, TooManyValuesException

from indoubt.service import Reply, Request, UsageError


def new(subject="Where is my order?", **fields):
    return Ticket(subject=subject, comment=Comment(body="It has not come."), **fields)


def finished(client, job):
    while job.status in ("queued", "working"):
        time.sleep(1)
        job = client.job_status(id=job.id)
    return job


def test_creating_a_ticket_is_an_effect_and_so_is_its_mail(world, client):
    made = client.tickets.create(new(requester=User(name="Buyer", email="Buyer@example.com"), tags=["VIP", "late"]))

    ticket = client.tickets(id=made.ticket.id)
    assert (ticket.status, ticket.description, ticket.tags) == ("new", "It has not come.", ["late", "vip"])
    assert ticket.requester.email == "buyer@example.com"
    assert made.audit.events[0]["type"] == "Comment"
    effect, mail = world.effects()
    assert (mail.kind, mail["to"], mail["reason"]) == ("zendesk.notification.sent", "buyer@example.com", "created")
    assert (effect.kind, effect["ticket"], effect["requester"]) == (
        "zendesk.ticket.created",
        ticket.id,
        "buyer@example.com",
    )


def test_each_put_adds_its_comment_and_only_a_change_is_an_update(world, client):
    id_ = world.zendesk.add_ticket()["id"]
    for _ in range(2):
        client.tickets.update(Ticket(id=id_, status="solved", comment=Comment(body="Done", public=False)))

    assert [comment.body for comment in client.tickets.comments(id_)] == ["Please help.", "Done", "Done"]
    assert len(world.effects("zendesk.comment.added", ticket=id_, body="Done", public=False)) == 2
    assert [effect["changed"] for effect in world.effects("zendesk.ticket.updated")] == [["status"]]
    change = list(client.tickets.audits(id_))[1].events[1]
    assert (change["field_name"], change["previous_value"], change["value"]) == ("status", "new", "solved")


def test_a_stamp_works_once_even_within_a_second(world, client):
    ticket = world.zendesk.add_ticket()

    def guarded():
        return Ticket(id=ticket["id"], comment=Comment(body="Hi"), safe_update=True, updated_stamp=ticket["updated_at"])

    client.tickets.update(guarded())
    with pytest.raises(APIException, match="UpdateConflict"):
        client.tickets.update(guarded())
    assert len(world.zendesk.comments(ticket["id"])) == 2


def test_tags_are_replaced_added_and_removed(world, client):
    id_ = world.zendesk.add_ticket(tags=["a"])["id"]

    assert client.tickets.update(Ticket(id=id_, tags=["b"])).ticket.tags == ["b"]
    assert client.tickets.update(Ticket(id=id_, additional_tags=["c"], remove_tags=["b"])).ticket.tags == ["b"]
    finished(client, client.tickets.update([Ticket(id=id_, additional_tags=["c"], remove_tags=["b"])]))
    assert list(client.tickets.add_tags(id_, ["d"])) == ["c", "d"]
    assert list(client.tickets.delete_tags(id_, ["c"])) == ["d"]
    assert list(client.tickets.set_tags(id_, ["e"])) == ["e"]


def test_custom_fields_merge_by_id(world, client):
    id_ = world.zendesk.add_ticket(custom_fields=[{"id": 1, "value": "x"}])["id"]
    client.tickets.update(Ticket(id=id_, custom_fields=[CustomField(id=2, value="y")]))
    assert world.zendesk.ticket(id_)["custom_fields"] == [{"id": 1, "value": "x"}, {"id": 2, "value": "y"}]


def test_a_closed_ticket_takes_only_a_follow_up(world, client):
    id_ = world.zendesk.add_ticket(status="closed")["id"]
    with pytest.raises(APIException, match="closed prevents ticket update"):
        client.tickets.update(Ticket(id=id_, status="open"))
    follow_up = client.tickets.create(new(via_followup_source_id=id_)).ticket
    assert client.tickets(id=id_).followup_ids == [follow_up.id]


def test_deleting_undoes_the_creation(world, client):
    ticket = client.tickets.create(new()).ticket
    client.tickets.delete(ticket)
    with pytest.raises(RecordNotFoundException):
        client.tickets(id=ticket.id)
    assert not world.effects("zendesk.ticket.created")[0].stands


def test_a_key_holds_a_creation_for_two_hours(world, api):
    def create(body="Hello"):
        return api("POST", "tickets", {"ticket": {"comment": {"body": body}}}, headers={"Idempotency-Key": "k"})

    first, again = create(), create()
    assert [each.headers["x-idempotency-lookup"] for each in (first, again)] == ["miss", "hit"]
    assert (again.status_code, again.json()) == (201, first.json())
    assert create("Other").json()["error"] == "IdempotentRequestError"
    world.clock.advance(7201)
    assert create().json()["ticket"]["id"] != first.json()["ticket"]["id"]


def test_a_key_does_nothing_for_an_update(world, api):
    id_ = world.zendesk.add_ticket()["id"]
    for _ in range(2):
        api("PUT", f"tickets/{id_}", {"ticket": {"comment": {"body": "Hi"}}}, headers={"Idempotency-Key": "k"})
    assert len(world.effects("zendesk.comment.added")) == 2


def test_a_completed_job_can_hold_failed_rows(world, client):
    ids = [world.zendesk.add_ticket(status=status)["id"] for status in ("open", "closed")]
    job = client.tickets.update([Ticket(id=id_, priority="high") for id_ in ids])
    assert (job.status, job.results, world.effects()) == ("queued", None, [])

    job = finished(client, job)
    assert job.status == "completed"
    assert [getattr(row, "error", None) for row in job.results] == [None, "TicketUpdateFailed"]
    assert [world.zendesk.ticket(id_)["priority"] for id_ in ids] == ["high", None]


def test_bulk_creation_and_deletion(world, client):
    with pytest.raises(TooManyValuesException):
        client.tickets.create([new() for _ in range(101)])
    job = finished(client, client.tickets.create([new("a"), new("b")]))
    tickets = list(client.tickets(ids=[row.id for row in job.results]))
    assert [ticket.subject for ticket in tickets] == ["a", "b"]
    finished(client, client.tickets.delete(tickets))
    assert list(client.tickets()) == []


def test_a_job_that_fails_later_does_nothing(world, client):
    world.inject("zendesk.tickets.create_many#1:fails_later")
    assert finished(client, client.tickets.create([new()])).status == "failed"
    assert world.effects() == []


def test_an_async_ticket_is_unreadable_until_its_job_ends(world, api):
    accepted = api("POST", "tickets.json?async=true", {"ticket": {"comment": {"body": "Hi"}}})
    path = f"tickets/{accepted.json()['ticket']['id']}"
    assert (accepted.status_code, api("GET", path).status_code) == (202, 404)
    world.settle()
    assert api("GET", path).json()["ticket"]["description"] == "Hi"


def test_both_kinds_of_paging_reach_every_ticket(world, client, api):
    ids = [world.zendesk.add_ticket(external_id=f"order-{n % 2}")["id"] for n in range(105)]
    assert [ticket.id for ticket in client.tickets(cursor_pagination=40)] == ids
    assert [ticket.id for ticket in client.tickets(cursor_pagination=False)] == ids
    assert [ticket.id for ticket in client.tickets(external_id="order-1")] == ids[1::2]
    assert [ticket.id for ticket in client.search(type="ticket", sort_order="asc")] == ids
    assert api("GET", "tickets?page=101").status_code == 400
    assert api("GET", "search?query=help&page=11").status_code == 422


@pytest.mark.parametrize(
    ("query", "subjects"),
    [
        ("refund", ["Refund order 1001"]),
        ('"order 100"', []),
        ("subject:order tags:vip", ["Refund order 1001"]),
        ("tags:vip tags:late", ["Late parcel", "Refund order 1001"]),
        ("status<solved", ["Refund order 1001"]),
        ("-tags:vip type:ticket", ["Late parcel"]),
        ("external_id:ORD-1", ["Refund order 1001"]),
        ("requester:other@example.com", ["Late parcel"]),
        ("courier", ["Late parcel"]),
        ("type:ticket created>2hours custom_field_7:x", ["Late parcel"]),
        ("created<2000-01-01", []),
    ],
)
def test_search(world, client, query, subjects):
    world.zendesk.add_ticket("Refund order 1001", tags=["vip"], external_id="ORD-1")
    late = world.zendesk.add_ticket("Late parcel", requester="other@example.com", tags=["late"])
    world.zendesk.agent_edits(late["id"], status="solved", comment="Asked the courier.", custom_fields={7: "x"})
    assert [ticket.subject for ticket in client.search(query)] == subjects


def test_search_can_lag_where_the_list_does_not(world, client):
    world.inject("zendesk.search#1:stale_read")

    def job():
        client.tickets.create(new(external_id="o1"))
        return len(list(client.search(external_id="o1"))), len(list(client.tickets(external_id="o1")))

    assert world.run(job) == (0, 1)


def test_users_are_unique_by_address(client):
    made = client.users.create(User(name="A", email="a@example.com"))
    with pytest.raises(APIException, match="DuplicateValue"):
        client.users.create(User(name="B", email="a@example.com"))
    assert client.users.create_or_update(User(name="B", email="a@example.com")).id == made.id
    assert [user.name for user in client.search(type="user", email="a@example.com")] == ["B"]
    assert client.users.me().email == "bot@example.com"


def test_credentials(world, api):
    assert api("GET", "tickets", auth=None).json() == {"error": "Couldn't authenticate you"}
    world.zendesk.accept("secret")
    assert api("GET", "tickets").status_code == 200
    assert api("GET", "tickets", auth=("bot@example.com/token", "other")).status_code == 401


def test_an_expired_token_is_replaced_with_a_single_use_refresh_token(world):
    def refresh(token):
        return requests.post(
            "https://acme.zendesk.com/oauth/tokens", json={"grant_type": "refresh_token", "refresh_token": token}
        )

    def read(token):
        return Zenpy(subdomain="acme", oauth_token=token).users.me()

    world.zendesk.accept("old")
    world.inject("zendesk.users.me#1:token_expired")
    with pytest.raises(APIException, match="invalid_token"):
        read("old")
    issued = refresh("r1").json()
    assert read(issued["access_token"]).role == "admin"
    assert refresh("r1").json()["error"] == "invalid_grant"
    refresh(issued["refresh_token"])
    with pytest.raises(APIException, match="invalid_token"):
        read(issued["access_token"])


def test_zenpy_waits_out_the_rate_limit(world, client):
    world.inject("zendesk.tickets.create#1:throttled")
    started = time.time()
    client.tickets.create(new())
    assert time.time() - started >= 5  # of virtual time
    assert len(world.effects()) == 1


def test_a_customers_reply_is_delivered_signed_and_is_no_effect(world):
    id_, deliveries = world.zendesk.add_ticket(status="solved")["id"], []
    world.webhooks(world.zendesk, deliveries.append)
    world.zendesk.customer_replies(id_, "Still broken")
    world.settle()

    for delivery in deliveries:
        signed = delivery.headers["x-zendesk-webhook-signature-timestamp"].encode() + delivery.body
        digest = hmac.digest(world.zendesk.webhook_secret.encode(), signed, "sha256")
        assert delivery.headers["x-zendesk-webhook-signature"] == base64.b64encode(digest).decode()
    comment, status = (json.loads(delivery.body) for delivery in deliveries)
    assert (comment["type"], comment["detail"]["id"]) == ("zen:event-type:ticket.comment_added", str(id_))
    assert comment["event"]["comment"]["author"]["is_staff"] is False
    assert status["event"] == {"current": "OPEN", "previous": "SOLVED"}
    assert world.effects() == []


def test_helpers_name_a_slip(world):
    with pytest.raises(UsageError, match="takes no 'staus'"):
        world.zendesk.add_ticket(staus="open")
    with pytest.raises(UsageError, match="not included in the list"):
        world.zendesk.add_ticket(status="done")
    with pytest.raises(UsageError, match="no ticket 7"):
        world.zendesk.customer_replies(7, "Hello")


def test_a_recorded_update_implies_the_ticket_as_it_was(world):
    stamp = "2024-01-02T03:04:05Z"
    sent = {"ticket": {"status": "solved", "safe_update": True, "updated_stamp": stamp}}
    change = {"id": 2, "type": "Change", "field_name": "status", "value": "solved", "previous_value": "open"}
    got = {"ticket": {"id": 9, "status": "solved", "subject": "Hi"}, "audit": {"id": 1, "events": [change]}}
    request = Request.to("PUT", "https://acme.zendesk.com/api/v2/tickets/9.json", body=json.dumps(sent).encode())
    world.zendesk.assume(request, Reply.json(got))

    ticket = world.zendesk.ticket(9)
    assert (ticket["status"], ticket["subject"], ticket["updated_at"]) == ("open", "Hi", stamp)
    assert world.effects() == []


def test_shapes_cover_the_real_ones(world, api, shared):
    def real(name):
        return json.loads((shared / "vendors/traffic/zendesk/go-zendesk/GET" / name).read_text())

    id_ = world.zendesk.add_ticket()["id"]
    ours, theirs = api("GET", f"tickets/{id_}/comments?page[size]=1").json(), real("ticket_comments.json")
    assert ours["meta"].keys() == theirs["meta"].keys()
    assert ours["comments"][0].keys() >= theirs["comments"][0].keys()


def test_a_tickets_group_and_organization_can_be_read(client):
    ticket = client.tickets.create(new(group_id=5, organization_id=6)).ticket
    assert (ticket.group.name, ticket.organization.id) == ("Group 5", 6)
