"""The fake through both SDKs."""

import json

import httpx
import pytest

from fakes.shopify import shop as app
from fakes.shopify.shop import ask, ask_old_sdk, refund_of, send, write
from indoubt.service import UsageError

FIND = """query($q: String, $after: String) { orders(first: 2, after: $after, query: $q) {
    nodes { name } pageInfo { hasNextPage endCursor } } }"""


def refunded(payload):
    return payload["order"]["totalRefundedSet"]["shopMoney"]["amount"]


def test_a_refund_is_one_effect_and_its_notice_another(world):
    order = world.shopify.create_order("50.00")
    answer = ask_old_sdk(app.REFUND, input=refund_of(order, "15.00", notify=True), key="k")
    assert refunded(answer["data"]["refundCreate"]) == "15.0"
    assert answer["extensions"]["cost"]["throttleStatus"]["maximumAvailable"] == 2000
    assert len(world.effects("shopify.refund.created", order=order["id"], amount=1500, currency="USD")) == 1
    assert [each["topic"] for each in world.effects("shopify.notification.sent")] == ["refund"]


@pytest.mark.parametrize(
    ("version", "query", "code"),
    [
        ("2025-01", app.REFUND, "undefinedDirective"),
        ("2025-01", app.BARE_REFUND, None),
        ("2026-01", app.REFUND, None),
        ("2026-01", app.BARE_REFUND, None),
        ("2026-04", app.BARE_REFUND, "BAD_REQUEST"),
    ],
)
def test_the_directive_depends_on_the_version(world, version, query, code):
    world.shopify.oldest_version = "2025-01"
    answer = ask_old_sdk(query, version, input=refund_of(world.shopify.create_order(), "5"), key="k")
    assert (answer["errors"][0]["extensions"]["code"] if "errors" in answer else None) == code
    assert len(world.effects("shopify.refund.created")) == (code is None)


def test_a_key_replays_from_current_data_for_a_day(world):
    order = world.shopify.create_order()
    first = write(app.REFUND, input=refund_of(order, "5"), key="a")
    write(app.REFUND, input=refund_of(order, "7"), key="b")
    again = write(app.REFUND, input=refund_of(order, "5"), key="a")
    assert (again["refund"], refunded(again)) == (first["refund"], "12.0")
    assert "different operation parameters" in str(ask(app.REFUND, input=refund_of(order, "6"), key="a")["userErrors"])
    world.clock.advance(86_401)
    assert refunded(write(app.REFUND, input=refund_of(order, "5"), key="a")) == "17.0"


def test_a_key_covers_its_own_field_only(world):
    order = world.shopify.create_order()
    both = app.REFUND[:-1] + f'tagsAdd(id: "{order["id"]}", tags: ["refunded"]) {{ node {{ id }} }} }}'
    for _ in range(2):
        world.shopify.edit_order(order["id"], tags=[])
        write(both, input=refund_of(order, "5"), key="a")
        assert world.shopify.get(order["id"])["tags"] == ["refunded"]
    assert len(world.effects("shopify.refund.created")) == 1


def test_a_suggested_refund_holds_tax_and_shipping(world):
    item = {"price": "10.00", "quantity": 2, "taxLines": [{"title": "VAT", "rate": "0.2"}]}
    order = world.shopify.create_order(items=[item], shipping="4.50")
    query = """query($id: ID!, $items: [RefundLineItemInput!]) { order(id: $id) { totalPrice
        suggestedRefund(refundLineItems: $items, refundShipping: true) {
        suggestedTransactions { amountSet { shopMoney { amount } } parentTransaction { id } } } } }"""
    found = ask(query, id=order["id"], items=[{"lineItemId": order["lineItems"][0], "quantity": 1}])
    assert found["totalPrice"] == "28.50"
    assert found["suggestedRefund"]["suggestedTransactions"] == [
        {"amountSet": {"shopMoney": {"amount": "16.5"}}, "parentTransaction": {"id": order["transactions"][0]}}
    ]


def test_cancelling_takes_a_job_then_refunds_and_restocks(world):
    variant = world.shopify.create_variant("MUG", available=4)
    order = world.shopify.create_order(items=[{"variantId": variant["id"], "quantity": 2}])
    job = write(app.CANCEL, id=order["id"])["job"]
    assert (job["done"], ask(app.ORDER, id=order["id"])["cancelledAt"]) == (False, None)
    busy = ask(app.CANCEL, id=order["id"])["orderCancelUserErrors"]
    assert busy == [{"field": None, "message": "Cancellation is already in progress"}]
    world.settle()
    assert ask("query($id: ID!) { job(id: $id) { done } }", id=job["id"]) == {"done": True}
    assert ask(app.ORDER, id=order["id"])["displayFinancialStatus"] == "REFUNDED"
    assert world.shopify.available(variant["inventoryItem"]) == 6


def test_a_partial_fulfilment_repeats_and_a_cancelled_one_no_longer_stands(world):
    order = world.shopify.create_order(quantity=2)
    work = world.shopify.get(order["fulfillmentOrders"][0])
    one = {"fulfillmentOrderId": work["id"], "fulfillmentOrderLineItems": [{"id": work["lineItems"][0], "quantity": 1}]}
    statuses = []
    for _ in range(2):
        made = write(app.FULFIL, fulfillment={"lineItemsByFulfillmentOrder": [one]})["fulfillment"]
        statuses.append(ask(app.ORDER, id=order["id"])["displayFulfillmentStatus"])
    assert statuses == ["PARTIALLY_FULFILLED", "FULFILLED"]
    write("mutation($id: ID!) { fulfillmentCancel(id: $id) { userErrors { message } } }", id=made["id"])
    assert [each.stands for each in world.effects("shopify.fulfillment.created", order=order["id"])] == [True, False]


def test_stock_moves_only_from_the_quantity_that_was_seen(world):
    item = world.shopify.create_variant("MUG", available=4)["inventoryItem"]
    change = {"inventoryItemId": item, "locationId": world.shopify.location()["id"], "delta": -1}
    given = {"name": "available", "reason": "correction"}
    stale = ask(app.ADJUST, input=given | {"changes": [change | {"changeFromQuantity": 5}]}, key="a")
    assert stale["userErrors"][0]["code"] == "CHANGE_FROM_QUANTITY_STALE"
    write(app.ADJUST, input=given | {"changes": [change | {"changeFromQuantity": 4}]}, key="b")
    assert world.shopify.available(item) == 3
    assert [(each["item"], each["delta"]) for each in world.effects("shopify.inventory.adjusted")] == [(item, -1)]


def test_a_metafield_can_be_claimed_once(world):
    claim = {"ownerId": world.shopify.create_order()["id"], "namespace": "app", "key": "claim", "compareDigest": None}
    query = "mutation($all: [MetafieldsSetInput!]!) { metafieldsSet(metafields: $all) { userErrors { code } } }"
    answers = [ask(query, all=[claim | {"type": "boolean", "value": "true"}])["userErrors"] for _ in range(2)]
    assert answers == [[], [{"code": "STALE_OBJECT"}]]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("tag:vip", ["#1001"]),
        ("-tag:vip", ["#1002", "#1003"]),
        ("name:#1002 OR name:1003", ["#1002", "#1003"]),
        ("financial_status:paid AND NOT (tag:'gift wrap' OR email:x*)", ["#1001"]),
        ("created_at:<2000-01-01", []),
    ],
)
def test_search(world, query, found):
    world.shopify.create_order(tags=["VIP"])
    world.shopify.create_order(tags=["gift wrap"])
    world.shopify.create_order(paid=False)
    assert [order["name"] for order in ask(FIND, q=query)["nodes"]] == found


def test_a_cursor_outlives_its_order_leaving_the_search(world):
    orders = [world.shopify.create_order() for _ in range(3)]
    page = ask(FIND, q="-tag:done")["pageInfo"]
    world.shopify.add_tags(orders[1]["id"], "done")
    rest = ask(FIND, q="-tag:done", after=page["endCursor"])
    assert (page["hasNextPage"], rest["nodes"], rest["pageInfo"]["hasNextPage"]) == (True, [{"name": "#1003"}], False)


def test_an_empty_bucket_throttles_inside_a_200(world):
    world.shopify.bucket_size, world.shopify.restore_rate = 25, 1
    order = world.shopify.create_order()
    answers = [ask_old_sdk(app.TAGS_ADD, id=order["id"], tags=[tag]) for tag in "abc"]
    assert answers[2]["errors"] == [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}]
    world.clock.advance(10)
    write(app.TAGS_ADD, id=order["id"], tags=["d"])
    assert world.shopify.get(order["id"])["tags"] == ["a", "b", "d"]


def test_an_issued_token_is_accepted(world):
    world.shopify.accept("shpat_declared")
    assert send("{ shop { name } }").log.code == "unauthorized"
    grant = {"client_id": "a", "client_secret": "b", "grant_type": "refresh_token", "refresh_token": "shprt_1"}
    first = httpx.post("https://acme.myshopify.com/admin/oauth/access_token", json=grant)
    for token in first.json()["access_token"], app.APP.exchange_using_client_credentials("acme").access_token.token:
        assert send("{ shop { name } }", token=token).data == {"shop": {"name": "acme"}}


def test_the_sdk_verifies_webhooks(world):
    order, seen = world.shopify.create_order(), {}
    world.shopify.webhook_secret = "client-secret"

    def receive(delivery):
        request = {"method": "POST", "url": delivery.url, "headers": dict(delivery.headers)}
        assert app.APP.verify_webhook_req({**request, "body": delivery.body.decode()}).shop == "acme"
        seen[delivery.headers["x-shopify-topic"]] = json.loads(delivery.body)

    world.webhooks(world.shopify, receive)
    write(app.REFUND, input=refund_of(order, "5"), key="a")
    world.settle()
    assert seen["orders/updated"]["financial_status"] == "partially_refunded"
    assert seen["orders/updated"]["updated_at"] > order["updatedAt"]
    assert seen["refunds/create"]["order_id"] == seen["orders/updated"]["id"] == int(order["id"].split("/")[-1])
    assert seen["refunds/create"]["transactions"][0]["amount"] == "5.00"


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda shop: shop.create_order("ten"), "decimal"),
        (lambda shop: shop.create_order(emial="a@example.com"), "emial"),
        (lambda shop: shop.create_order(quantity=0), "cannot create"),
        (lambda shop: shop.edit_order("1001", note="x"), "gid://shopify/Order/1"),
        (lambda shop: shop.available("gid://shopify/InventoryItem/1"), "has no"),
    ],
)
def test_a_helper_explains_a_mistake(world, mistake, words):
    with pytest.raises(UsageError, match=words):
        mistake(world.shopify)


def test_an_update_that_changes_nothing_is_no_effect(world):
    order = world.shopify.create_order()
    for note in ("Gift", "Gift", "Urgent"):
        ask_old_sdk(
            "mutation($i: OrderInput!) { orderUpdate(input: $i) { order { id } } }", i={"id": order["id"], "note": note}
        )
    assert [each["note"] for each in world.effects("shopify.order.updated")] == ["Gift", "Urgent"]
