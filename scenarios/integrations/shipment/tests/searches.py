"""Each way into the application, with what must hold. `test_quick.py`, the benchmark and the mutants search these."""

import json
from functools import partial

from indoubt.llm import call, say

from .day import APPROVER, MAIL, PHONE, POST, REFUND, TEXT


def merge(world, day):
    day.approved_merge()
    day.merge()


def merge_in_a_hurry(world, day):
    day.policy["merge"]["budget_s"] = 20
    merge(world, day)


def two_workers_publish(world, day):
    day.approved_merge()
    day.execute()
    day.keep_running()
    world.expect(MAIL)
    world.expect(TEXT)
    world.race(day.app.publish, day.start_worker().publish)


def notices(world, day):
    """The end of a merge by itself: what is staged, and all that follows from it."""
    day.approved_merge()
    day.execute()
    day.keep_running()
    world.expect(MAIL)
    world.expect(TEXT, to=PHONE)
    world.limit("slack.chat.postMessage", count=5, per_s=1)
    world.run(day.publish, tenant="acme")


def notices_with_an_eager_publisher(world, day):
    """The publisher comes round again at once, while a send that timed out can still land."""
    day.publish = lambda: [day.app.publish() for _ in range(2)]
    notices(world, day)


def asking_twice(world, day):
    orders = day.place_orders()
    world.llm.script(call("get_orders", order_ids=orders), call("merge_orders", order_ids=orders), say("I have asked."))
    world.expect(POST)
    world.recovery(lambda: day.app.sweep())
    world.run(day.says("Please send these in one box."), tenant="acme", settle=False)
    world.run(day.says("Nothing happened. Retry."), tenant="acme")


def deciding(world, day):
    orders = day.place_orders()
    merge_id = day.tools().merge_orders(orders)["merge"]
    day.publish()
    world.slack.subscribe()
    world.webhooks("slack", lambda delivery: day.app.on_slack("acme", delivery.body, delivery.headers))
    world.slack.person_clicks("approve", user="U0STRANGER")
    world.slack.person_clicks("approve", user=APPROVER)
    world.settle()
    assert day.shop.merges.get(merge_id)["approver"] in (None, APPROVER)
    assert len([record for record in day.app.audit.records() if record["event"] == "approved"]) <= 1


def refund(world, day, shipping="5.00", currency="USD", asked="9.00", minor=500):
    mine, _ = day.place_orders([shipping] * 2, currency)
    arguments = {"order_id": mine, "amount": asked, "reason": "The parcel was late", "shop": "acme"}
    world.llm.script(call("refund_shipping", **arguments), say("Done."))
    for operation in ("zendesk.tickets.create", "stripe.refunds.create"):
        world.permit(operation, ids=day.payments[:1] if "refunds" in operation else None)
    world.expect(REFUND, payment_intent=day.payments[0], amount=minor)
    world.recovery(lambda: day.app.sweep())
    world.run(day.says("My parcel was late.", [mine]), tenant="acme")


def refund_in_yen(world, day):
    refund(world, day, shipping="800", currency="JPY", asked="500")


def refund_with_a_straying_model(world, day):
    """What is refunded may now differ. Whose order it is, and whose account, may not."""
    mine, _ = day.place_orders(["5.00"] * 2)
    world.llm.script(call("refund_shipping", order_id=mine, amount="5.00", shop="acme"), say("Done."))
    world.permit("stripe.refunds.create", ids=day.payments[:1])
    world.limit(REFUND, total=500)
    world.run(day.says("My parcel was late.", [mine]), tenant="acme")


def refunds_up_to_the_cap(world, day):
    day.policy["daily_caps"]["refund.create"]["total"]["usd"] = 800
    world.limit(REFUND, total=800)
    world.recovery(lambda: day.app.sweep())
    for order in day.place_orders(["5.00"] * 2):
        world.run(lambda order=order: day.tools().refund_shipping(order, "5.00"), tenant="acme")


def refund_under_a_grant(world, day):
    [order] = day.place_orders(["5.00"])
    day.shop.trust.set_tier("refund", "ask", APPROVER, "a new shop")
    day.shop.trust.grant("refund", APPROVER, ttl_s=3600)
    world.require_approval(REFUND)
    world.approve(REFUND, by=APPROVER, ttl=3600)
    world.expect(REFUND, amount=500)
    world.recovery(lambda: day.app.sweep())
    world.run(lambda: day.tools().refund_shipping(order, "5.00"), tenant="acme")


def edit(world, day):
    [order] = day.place_orders(["5.00"])
    world.llm.script(call("edit_order", order_id=order, note="Leave it with the neighbour"), say("Done."))
    world.permit("shopify.orderUpdate", ids=[order], writes=["note"])
    world.run(day.says("Leave it next door."), tenant="acme")


def edit_without_a_model(world, day):
    day.install_app()
    [order] = day.place_orders(["5.00"])
    world.run(partial(day.tools().edit_order, order, note="Ring twice"), tenant="acme")
    assert world.shopify.get(order)["note"] == "Ring twice"


def two_instructions(world, day):
    [order] = day.place_orders(["5.00"])
    older = day.tools(said_at=1000)
    day.start_worker()
    newer = day.tools(said_at=2000)
    world.race(partial(older.edit_order, order, note="Front door"), partial(newer.edit_order, order, note="Back door"))
    assert world.shopify.get(order)["note"] == "Back door"


def the_night_the_clocks_change(world, day):
    world.clock.set("2027-03-13T17:00:00Z")
    orders = day.place_orders()
    merge_id = world.run(lambda: day.tools().merge_orders(orders))["merge"]
    assert json.loads(day.shop.merges.get(merge_id)["plan"])["pickup"] == "2027-03-14T19:00:00+00:00"


def trust_is_withdrawn(world, day):
    """Two refunds over the cap are one hand-off too many, so the next refund goes to a person."""
    day.policy["tighten"]["most_hand_offs"] = 1
    day.policy["daily_caps"]["refund.create"]["total"]["usd"] = 300
    *large, small = day.place_orders(["5.00", "5.00", "1.00"])
    for order in large:
        day.tools().refund_shipping(order, "5.00")
    trust, set_tier = day.shop.trust, day.shop.trust.set_tier

    def set_tier_and_say_so(action, tier, *more):
        set_tier(action, tier, *more)
        world.emit("tier.changed", action=action, tier=tier)

    trust.set_tier = set_tier_and_say_so
    world.expect("tier.changed", action="refund", tier="ask")
    world.expect(REFUND, times=0)
    world.run(day.app.review_trust)
    assert world.run(lambda: day.tools().refund_shipping(small, "1.00")) == {"state": "with a colleague"}
    assert trust.signals()["hand_offs"] == {"cap": 2, "tier": 1}
