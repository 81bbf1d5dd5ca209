"""Ids, webhooks, the model, and what is answered from the recording itself."""

import json
from functools import partial

import pytest
import requests
import stripe

import indoubt
from indoubt.core.errors import HarnessError
from indoubt.core.http import Reply, Request
from indoubt.llm import call, say
from indoubt.recording.model import Exchange, Recording, Webhook
from indoubt.recording.saving import save
from replaying import shipping
from replaying.helpdesk import AGENT, CRM, DESK, crm, record, settle_ticket


def written(path, *calls, **more):
    exchanges = [
        Exchange(
            Request.to(method, url, {"Content-Type": "application/json"}, json.dumps(body).encode() if body else b""),
            None if answer is None else answer if isinstance(answer, Reply) else Reply.json(answer),
        )
        for method, url, body, answer in calls
    ]
    save(Recording(exchanges=exchanges, **more), path)
    return path


def test_a_tape_answers_polls_in_turn_and_each_read_as_of_its_writes(replay, tmp_path):
    url = f"{CRM}/jobs/1"
    path = written(
        tmp_path / "r.jsonl",
        ("GET", url, None, Reply(503)),
        ("GET", url, None, {"state": "new"}),
        ("POST", f"{url}/start", {"count": 2}, {}),
        ("GET", url, None, {"state": "busy"}),
        ("GET", url, None, {"state": "done"}),
    )
    seen = []

    def job(_):
        seen.extend(requests.get(url).json()["state"] for _ in range(2))
        requests.post(f"{url}/start", json={"count": 2.0})
        seen.extend(requests.get(url).json()["state"] for _ in range(3))

    replay(path, job)
    assert seen == ["new", "new", "busy", "done", "done"]


def test_a_route_that_a_fake_lacks_is_answered_and_compared(replay, tmp_path):
    url = "https://api.stripe.com/v1/quotes/qt_1"
    quote = {"id": "qt_1", "object": "quote", "status": "draft"}
    path = written(tmp_path / "r.jsonl", ("GET", url, None, quote), ("POST", url, {"quantity": 2}, quote))

    def job(quantity):
        assert stripe.Quote.retrieve("qt_1").status == "draft"
        stripe.Quote.modify("qt_1", quantity=quantity)

    replay(path, lambda _: job(2))
    with pytest.raises(AssertionError, match="quantity is 3, recorded 2"):
        replay(path, lambda _: job(3))


def test_a_refusal_that_the_fake_would_not_give_is_given(replay, tmp_path):
    refusal = Reply.json({"error": {"type": "invalid_request_error", "message": "Blocked by a rule."}}, 400)
    path = written(
        tmp_path / "r.jsonl", ("POST", "https://api.stripe.com/v1/customers?email=a@b.example", None, refusal)
    )

    def job(_):
        with pytest.raises(stripe.InvalidRequestError, match="Blocked by a rule"):
            stripe.Customer.create(email="a@b.example")

    assert not replay(path, job).effects()


def test_a_recording_that_ends_in_doubt_decides_nothing_about_what_follows(replay, tmp_path):
    path = written(tmp_path / "r.jsonl", ("POST", f"{CRM}/a", {"n": 1}, None), ("POST", f"{CRM}/alerts", {"n": 1}, {}))
    with pytest.raises(HarnessError, match=r"inconclusive: call 1 .* never got through"):
        replay(path, lambda _: requests.post(f"{CRM}/a", json={"n": 1}))
    with pytest.raises(AssertionError, match="n is 2, recorded 1"):
        replay(path, lambda _: requests.post(f"{CRM}/a", json={"n": 2}))


def test_a_mounted_app_answers_in_the_tapes_place_and_is_still_compared(recorded):
    def run(**change):
        with indoubt.World() as world:
            world.mount("crm.example", crm)
            world.run(lambda task: settle_ticket(task, **change), world.replay(recorded, ignore=["to"]).input)

    run()
    with pytest.raises(AssertionError, match="amount is 9, recorded 5"):
        run(credit=9)


def open_and_comment(task, *, on=None):
    made = requests.post(f"{DESK}/tickets", json={"ticket": {"comment": {"body": "Hi"}}}, auth=AGENT).json()["ticket"]
    url = f"{DESK}/tickets/{on or made['id']}"
    requests.get(f"{DESK}/tickets/{task['ticket']}", auth=AGENT).raise_for_status()
    requests.put(url, json={"ticket": {"comment": {"body": "More"}}}, auth=AGENT).raise_for_status()
    return len(requests.get(f"{url}/comments", auth=AGENT).json()["comments"])


def test_short_ids_are_mapped_too(replay, tmp_path):
    def busy(world, task):
        for _ in range(3):
            world.zendesk.add_ticket("Other")

    path = record(tmp_path / "r.jsonl", open_and_comment, busy)
    with indoubt.World() as world:
        assert world.run(open_and_comment, world.replay(path).input) == 2
    with pytest.raises(AssertionError, match=r"zendesk.comment.added differs .* ticket is"):
        replay(path, lambda task: requests.get(f"{DESK}/tickets/{task['ticket']}", auth=AGENT) and _wrong_ticket(task))


def _wrong_ticket(task):
    requests.post(f"{DESK}/tickets", json={"ticket": {"comment": {"body": "Hi"}}}, auth=AGENT)
    requests.put(f"{DESK}/tickets/{task['ticket']}", json={"ticket": {"comment": {"body": "More"}}}, auth=AGENT)


def test_recorded_webhooks_are_signed_afresh_and_name_the_new_ids(tmp_path):
    def event(id_, type_, object_, after):
        body = json.dumps({"id": id_, "object": "event", "type": type_, "data": {"object": object_}}).encode()
        return Webhook(Request.to("POST", "https://app.example/", {"Stripe-Signature": "t=1,v1=00"}, body), after=after)

    refund = {"id": "re_recorded000001", "object": "refund", "amount": 900, "charge": "ch_recorded000001"}
    refund |= {"currency": "usd", "payment_intent": None}
    webhooks = [
        event("evt_1", "radar.early_fraud_warning.created", {"id": "issfr_1", "charge": refund["charge"]}, 0),
        event("evt_2", "refund.created", refund, 1),
        event("evt_3", "refund.failed", refund, 1),
    ]
    url = f"https://api.stripe.com/v1/refunds?charge={refund['charge']}&amount=900"
    path = written(tmp_path / "r.jsonl", ("POST", url, None, refund), webhooks=webhooks)
    heard = []

    def handler(delivery):
        event = stripe.Webhook.construct_event(delivery.body, delivery.headers["Stripe-Signature"], "whsec_mine")
        heard.append((event.type, event.data.object.id))
        if event.type.startswith("radar."):
            stripe.Refund.create(charge=event.data.object.charge, amount=900)

    with indoubt.World() as world:
        world.replay(path)
        world.stripe.webhook_secret = "whsec_mine"
        world.webhooks(world.stripe, handler)
    new_id = world.effects("stripe.refund.created")[0]["id"]
    assert new_id != refund["id"]
    assert [heard.count((type_, new_id)) for type_ in ("refund.created", "refund.failed")] == [1, 1]
    with pytest.raises(AssertionError, match=r"need world.webhooks\('stripe'"), indoubt.World() as world:
        world.replay(path)


TOOLS = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in ("pay", "undo")]


def ask(messages):
    body = {"model": "gpt-5", "messages": messages, "tools": TOOLS}
    reply = requests.post(
        "https://api.openai.com/v1/chat/completions", json=body, headers={"Authorization": "Bearer k"}
    )
    return reply.json()["choices"][0]["message"]


def agent(task):
    assert ask([{"role": "user", "content": "Classify this ticket"}])["content"] == "billing"
    messages = [{"role": "user", "content": "Charge and then take it back"}]
    while (answer := ask(messages)).get("tool_calls"):
        (use,) = answer["tool_calls"]
        arguments = json.loads(use["function"]["arguments"])
        try:
            if use["function"]["name"] == "pay":
                result = stripe.PaymentIntent.create(
                    **arguments, payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
                ).id
            else:
                result = stripe.Refund.create(**arguments).id
        except stripe.StripeError as error:
            result = f"Error: {error}"
        messages += [answer, {"role": "tool", "tool_call_id": use["id"], "content": result}]
    return answer["content"]


@pytest.mark.parametrize("faults", [None, "stripe.refunds.create#1:server_error*3"])
def test_the_model_is_scripted_with_new_ids_and_without_its_retries(tmp_path, faults):
    def scripted(world, task):
        world.llm.script(say("billing"), when="Classify")
        undo = lambda conversation: call("undo", payment_intent=conversation.result("pay"), amount=300)  # noqa: E731
        world.llm.script(call("pay", amount=700, currency="usd"), undo, say("Done."))

    path = record(tmp_path / "r.jsonl", agent, scripted, faults)
    with indoubt.World() as world:
        assert world.run(agent, world.replay(path).input) == "Done."
    (refund,) = world.effects("stripe.refund.created")
    assert refund["payment_intent"] == world.effects("stripe.charge.succeeded")[0]["payment_intent"]
    assert refund["payment_intent"] not in path.read_text()


def test_what_one_vendor_issues_is_followed_into_the_others(replay, tmp_path):
    job = partial(shipping.ship, notify=True)
    path = record(tmp_path / "r.jsonl", job, shipping.arrange)
    world = replay(path, job, before=lambda world: world.clock.advance(7))
    assert world.effects("easypost.label.bought")[0]["tracking_code"] not in path.read_text()
    assert not [effect for effect in world.effects() if effect.kind.endswith(".written")]
    with pytest.raises(AssertionError, match=r"shipments.create differs .*to_address.zip is 10001, recorded 80200"):
        replay(path, partial(job, zip_="10001"))
    with pytest.raises(AssertionError, match=r"fulfillment.created differs .*tracking_numbers.0 is 1Z999"):
        replay(path, partial(job, tracking="1Z999"))


def test_a_write_whose_reply_was_lost_is_known_from_the_probe_alone(replay, tmp_path):
    url, asked = "https://api.stripe.com/v1/refunds", {"payment_intent": "pi_3Pq000000000001", "amount": 1500}
    made = {"id": "re_3Pq000000000002", "object": "refund", "currency": "eur", "charge": "ch_3Pq000000000003", **asked}
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    listed = Reply.json({"object": "list", "data": [{**made, "status": "succeeded"}], "has_more": False})
    exchanges = [
        Exchange(Request.to("POST", url, form, b"payment_intent=pi_3Pq000000000001&amount=1500"), None),
        Exchange(Request.to("GET", f"{url}?payment_intent=pi_3Pq000000000001", {}, b""), listed),
    ]
    save(Recording(exchanges=exchanges), path := tmp_path / "r.jsonl")
    world = replay(path, lambda _: stripe.Refund.create(**asked))
    assert [each["currency"] for each in world.effects("stripe.refund.created")] == ["eur"]
    with pytest.raises(AssertionError, match="lost-effect"):
        replay(path, lambda _: None)


def test_a_redacted_account_number_is_compared_only_if_the_job_was_told_it(replay, tmp_path):
    payout = {"account_number": "00000891", "iban": "DE00000003080442249087"}
    path = written(
        tmp_path / "r.jsonl",
        ("GET", f"{CRM}/payee", None, {"iban": payout["iban"]}),
        ("POST", f"{CRM}/payouts", payout, {}),
    )

    def pay(_, iban=None):
        payee = requests.get(f"{CRM}/payee").json()
        requests.post(f"{CRM}/payouts", json={"account_number": "12345678", "iban": iban or payee["iban"]})

    replay(path, pay)
    with pytest.raises(AssertionError, match=r"iban is .*, recorded DE00"):
        replay(path, partial(pay, iban="DE89370400440532013000"))


def test_a_refund_that_was_never_answered_still_arranges_its_payment(world, tmp_path):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    request = Request.to("POST", "https://api.stripe.com/v1/refunds", form, b"payment_intent=pi_3Pq01&amount=1500")
    save(Recording(exchanges=[Exchange(request, None)]), tmp_path / "lost.jsonl")
    world.replay(tmp_path / "lost.jsonl")
    refund = world.run(lambda: stripe.Refund.create(payment_intent="pi_3Pq01", amount=1500, api_key="sk_test_x"))
    assert refund.status == "succeeded"
