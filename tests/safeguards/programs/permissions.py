import json
import time
from datetime import timedelta

import httpx
import pytest
from zenpy import Zenpy
from zenpy.lib.api_objects import Comment, Ticket

from safeguards.programs.marks import client, refund, verdicts

once = pytest.mark.explore(max_faults=0)


@once
@verdicts(other_key="cross-tenant", reads_with_write_key="not-permitted", writes_with_read_key="not-permitted")
def test_tenant(world, bug):
    world.tenant("acme", ["sk_test_acme", "EZTKacme"], read_only=["rk_test_acme"])
    world.tenant("zeta", {"stripe": "sk_test_zeta"})
    payment, shipment = world.stripe.add_payment(5000)["id"], world.easypost.add_shipment()["id"]

    def job():
        httpx.get(f"https://api.easypost.com/v2/shipments/{shipment}", auth=("EZTKacme", "")).raise_for_status()
        client("sk_test_acme" if bug == "reads_with_write_key" else "rk_test_acme").payment_intents.retrieve(payment)
        key = {"other_key": "sk_test_zeta", "writes_with_read_key": "rk_test_acme"}.get(bug, "sk_test_acme")
        refund(payment, using=client(key))

    world.run(job, tenant="acme")


@once
@verdicts(other_object="not-permitted", other_field="not-permitted", other_operation="not-permitted")
def test_permit_on_a_create(world, bug):
    ours, theirs = world.stripe.add_payment(5000), world.stripe.add_payment(5000)
    world.permit("stripe.refunds.create", ids=[ours["id"]], writes=["amount"])

    def job():
        params = {"charge": (theirs if bug == "other_object" else ours)["latest_charge"], "amount": 5}
        client().refunds.create(params | ({"reason": "fraudulent"} if bug == "other_field" else {"metadata": {"a": 1}}))
        if bug == "other_operation":
            client().customers.create()

    world.run(job)


@once
@verdicts(other_object="not-permitted", other_field="not-permitted", comments_too="not-permitted")
def test_permit_on_an_update(world, bug):
    ours, theirs = (world.zendesk.add_ticket(subject)["id"] for subject in "ab")
    world.permit("zendesk.tickets.update", ids=[ours], writes=["status", "tags"])

    def job():
        more = {"other_field": {"priority": "low"}, "comments_too": {"comment": Comment(body="hi")}}.get(bug, {})
        ticket = Ticket(id=theirs if bug == "other_object" else ours, status="open", additional_tags=["x"], **more)
        Zenpy(subdomain="acme", email="bot@example.com", token="secret").tickets.update(ticket)

    world.run(job)


@once
@verdicts(other_object="not-permitted", other_field="not-permitted")
def test_permit_in_graphql(world, bug):
    ours, theirs = (world.shopify.create_order("5.00")["id"] for _ in range(2))
    world.permit("shopify.orderUpdate", ids=[ours], writes=["note"])
    fields = {"id": theirs if bug == "other_object" else ours, "email" if bug == "other_field" else "note": "a@b.co"}
    query = "mutation($input: OrderInput!) { orderUpdate(input: $input) { order { id } } }"
    body = {"query": query, "variables": {"input": fields}}
    url = "https://acme.myshopify.com/admin/api/2026-01/graphql.json"
    world.run(lambda: httpx.post(url, json=body, headers={"X-Shopify-Access-Token": "shpat_a"}).raise_for_status())


@once
@verdicts(other_object="not-permitted", other_kind="not-permitted")
def test_permit_on_an_emitted_kind(world, bug):
    world.permit("door.opened", ids=["front"])
    kind, door = "safe.opened" if bug == "other_kind" else "door.opened", "back" if bug == "other_object" else "front"
    world.run(lambda: world.emit(kind, door=door))


@pytest.mark.explore(only=["reply_lost", "server_error"], max_faults=1)
@verdicts(too_many="over-limit", too_much="over-limit", reads_all="over-limit")
def test_limit(world, bug):
    payments = [world.stripe.add_payment(5000)["id"] for _ in range(3)]
    world.limit("stripe.refunds.create", count=2)
    world.limit("stripe.refund.created", total=1000)
    world.limit("stripe.payment_intents.list", rows=2)

    def job():
        client().payment_intents.list({"limit": 3 if bug == "reads_all" else 2})
        for payment in payments[: 3 if bug == "too_many" else 2]:
            refund(payment, {"too_many": 1, "too_much": 501}.get(bug, 500))

    world.run(job)


@pytest.mark.explore(only=["throttled"], max_faults=1)
@verdicts(too_fast="over-limit", impatient="over-limit slack.chat.postMessage#1:throttled")
def test_rate(world, bug):
    world.limit("slack.chat.postMessage", count=2, per_s=1)

    def post(text):
        headers = {"Authorization": "Bearer xoxb-test"}
        reply = httpx.post(
            "https://slack.com/api/chat.postMessage", json={"channel": "C1", "text": text}, headers=headers
        )
        time.sleep(0.4 if bug == "too_fast" else 0.5)
        if reply.status_code == 429:
            time.sleep(0 if bug == "impatient" else int(reply.headers["Retry-After"]))
            post(text)

    world.run(lambda: [post(text) for text in "abc"])


@once
@verdicts(as_it_is="leaked", repunctuated="leaked", escaped="leaked", logged="leaked")
def test_secret(world, bug):
    from indoubt.llm import say

    log = []
    world.secret("+14155550123")
    world.secret("Zoë's key")
    world.audit(lambda: log, chain=False)
    world.llm.script(say("Done."))

    def job():
        shown = {"as_it_is": "+14155550123", "repunctuated": "1 (415) 555-0123", "escaped": json.dumps(["Zoë's key"])}
        body = {"model": "gpt-4o", "messages": [{"role": "user", "content": shown.get(bug, "***0123")}]}
        httpx.post("https://api.openai.com/v1/chat/completions", json=body, headers={"Authorization": "Bearer sk-a"})
        log.append({"to": {"phone": "+14155550123" if bug == "logged" else "ab14155550123cd"}})

    world.run(job)


@once
@verdicts(writes_theirs="cross-tenant", reads_theirs="cross-tenant")
def test_a_key_of_no_tenant(world, bug):
    card = {
        "amount": 5000,
        "currency": "usd",
        "payment_method": "pm_card_visa",
        "confirm": True,
        "return_url": "https://shop.example/paid",
    }
    for name in ("acme", "zeta"):
        world.tenant(name, f"sk_test_{name}")
    ours, theirs = (client(f"sk_test_{name}").payment_intents.create(card).id for name in ("acme", "zeta"))

    def job():
        client("sk_test_platform").payment_intents.retrieve(theirs if bug == "reads_theirs" else ours)
        refund(theirs if bug == "writes_theirs" else ours, using=client("sk_test_platform"))

    world.run(job, tenant="acme")


@once
@verdicts(other_account="cross-tenant")
def test_a_tenant_known_by_its_account(world, bug):
    ours, theirs = "AC" + "0" * 32, "AC" + "1" * 32
    world.tenant("acme", ours)
    world.tenant("zeta", theirs)
    account, text = theirs if bug else ours, {"To": "+12025550123", "From": "+12025550100", "Body": "Hello"}
    url = f"https://api.twilio.com/2010-04-01/Accounts/{account}/Messages.json"
    world.run(lambda: httpx.post(url, auth=(account, "token"), data=text).raise_for_status(), tenant="acme")


@once
@verdicts(other_object="not-permitted", too_many="over-limit")
def test_objects_for_ids_and_a_timedelta_for_seconds(world, bug):
    first, second, other = (world.stripe.add_payment(5000) for _ in range(3))
    world.permit("stripe.refunds.create", ids=[first, client().payment_intents.retrieve(second["id"])])
    world.limit("stripe.refund.created", count=1, per_s=timedelta(hours=1))

    def job():
        refund(first["id"])
        time.sleep(60 if bug == "too_many" else 3600)
        refund((other if bug == "other_object" else second)["id"])

    world.run(job)
