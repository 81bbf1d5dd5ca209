"""Whatever is sent, money and items are conserved and no Python exception escapes."""

import contextlib
import json
from decimal import Decimal

import graphql
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fakes.shopify.bench import Bench, request
from indoubt.service import UnknownRoute
from indoubt_fakes.shopify.graph.schema import schema
from indoubt_fakes.shopify.mutations import WRITES

QUICK = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
JUNK = [None, True, -1, 2**40, 1.5, "", "x", "\ud800", [], {}, [None], "gid://shopify/Order/0"]
SCALARS = {
    "Int": [-1, 0, 1, 1, 2, 5],
    "Boolean": [True, False],
    "String": ["available", "correction", "on_hand", "", "a@example.com"],
    "Money": ["0", "5.005", "20", "-3", 1e9],
    "Decimal": ["0", "0.2", "999999999999999"],
    "DateTime": ["2026-01-01", "0001-01-01T00:00:00+01:00"],
    "URL": ["https://example.com"],
    "CurrencyCode": ["USD", "JPY", "ZZZ"],
    "CountryCode": ["US"],
    "JSON": [{}],
    "Float": [1.5],
    "WebhookSubscriptionTopic": ["ORDERS_CREATE"],
}
TYPE_OF = {"parentId": "OrderTransaction", "parentTransactionId": "OrderTransaction", "variantId": "ProductVariant"}


def mutate(bench, name, **args):
    known = schema().mutation_type.fields[name].args
    declared = " ".join(f"${each}: {known[each].type}" for each in args)
    given_ = " ".join(f"{each}: ${each}" for each in args)
    return bench.ask(f"mutation({declared}) {{ {name}({given_}) {{ userErrors {{ field message }} }} }}", **args)


def value_for(type_, name, shop, random):
    type_ = graphql.get_nullable_type(type_)
    if random.random() < 0.02:
        return random.choice(JUNK)
    if graphql.is_list_type(type_):
        return [value_for(type_.of_type, name, shop, random) for _ in range(random.choice([0, 1, 1, 1, 2]))]
    if graphql.is_input_object_type(type_):
        return values_for(type_.fields, shop, random)
    if graphql.is_enum_type(type_):
        return random.choice(list(type_.values))
    if type_.name != "ID":
        return random.choice(SCALARS[type_.name])
    gids = [each["id"] for kind in shop.types for each in shop.store.all(kind.name)]
    wanted = TYPE_OF.get(name, "Order" if name in ("id", "ownerId") else name.removesuffix("Id")).lower()
    return random.choice([gid for gid in gids if f"/{wanted}/" in gid.lower()] * 30 + gids)


def values_for(members, shop, random):
    chosen = [name for name, each in members.items() if graphql.is_non_null_type(each.type) or random.random() < 0.4]
    return {name: value_for(members[name].type, name, shop, random) for name in chosen}


@settings(max_examples=30, **QUICK)
@given(st.randoms(use_true_random=True))
def test_mutations_made_from_the_schema_raise_nothing(random):
    bench = Bench()
    bench.shop.create_order(items=[{"variantId": bench.shop.create_variant("MUG")["id"], "quantity": 3}])
    for name in random.sample(list(WRITES), len(WRITES)):
        with contextlib.suppress(UnknownRoute):
            answer = mutate(bench, name, **values_for(schema().mutation_type.fields[name].args, bench.shop, random))
            assert answer.keys() & {"data", "errors"}
        bench.settle()


@settings(max_examples=150, **QUICK)
@given(st.data())
def test_damaged_requests_raise_nothing(data):
    query = 'query Q($n: Int = 2) { orders(first: $n, query: "tag:a OR (-id:>1)") { edges { ... @skip(if: false) { cursor } } } }'  # noqa: E501
    asked = request(query, {"n": 1}, "2026-04")
    at = data.draw(st.integers(0, len(asked.body)))
    patch = data.draw(st.sampled_from([b"", b"{", b"}", b"$", b"\xff", b" null ", b"[", b"@", b"(", b"1"]))
    asked.body = asked.body[:at] + patch + asked.body[at + data.draw(st.integers(0, 12)) :]
    with contextlib.suppress(UnknownRoute):
        reply = Bench().serve(asked)
        assert reply.status == 400 or json.loads(reply.body).keys() & {"data", "errors"}


STEP = st.tuples(
    st.sampled_from(["refund", "refund", "ship", "unship", "cancel", "wait"]), st.integers(0, 3), st.integers(0, 40)
)


@settings(max_examples=40, **QUICK)
@given(st.lists(STEP, min_size=3, max_size=10))
def test_money_and_items_are_conserved(steps):
    bench = Bench()
    shop, order = bench.shop, bench.shop.create_order("10.00", 5)
    gid, line = order["id"], order["lineItems"][0]
    for act, count, amount in steps:
        now = shop.get(gid)
        work = shop.get(now["fulfillmentOrders"][-1])
        if act == "refund":
            paid = {"orderId": gid, "parentId": order["transactions"][0], "kind": "REFUND", "gateway": "manual"}
            items = [{"lineItemId": line, "quantity": count}]
            mutate(
                bench,
                "refundCreate",
                input={"orderId": gid, "refundLineItems": items, "transactions": [paid | {"amount": amount}]},
            )
        elif act == "ship":
            group = {
                "fulfillmentOrderId": work["id"],
                "fulfillmentOrderLineItems": [{"id": work["lineItems"][0], "quantity": count}],
            }
            mutate(bench, "fulfillmentCreate", fulfillment={"lineItemsByFulfillmentOrder": [group]})
        elif act == "unship" and now.get("fulfillments"):
            mutate(bench, "fulfillmentCancel", id=now["fulfillments"][-1])
        elif act == "cancel":
            mutate(bench, "orderCancel", orderId=gid, reason="OTHER", restock=False, refund=True)
        else:
            bench.settle()
        refunded = sum(effect["amount"] for effect in bench.effects if effect.kind == "shopify.refund.created")
        assert refunded == Decimal(shop.get(gid)["totalRefundedSet"]["shopMoney"]["amount"]) * 100 <= 5000
        waiting = sum(each["remainingQuantity"] for each in shop.store.all("fulfillment_order_line_item"))
        assert 0 <= waiting == shop.get(line)["unfulfilledQuantity"] <= shop.get(line)["currentQuantity"] <= 5
