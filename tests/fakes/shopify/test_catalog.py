"""Products, variants, customers, webhook subscriptions, stock that other writes move, and tokens."""

import json

import pytest
import requests

from fakes.shopify.shop import ask, refund_of, write
from indoubt.service import check_service
from indoubt_fakes.shopify import Shopify
from indoubt_fakes.shopify.graph.schema import schema
from indoubt_fakes.shopify.mutations import WRITES

HAT = {"title": "Winter hat", "productOptions": [{"name": "Color", "values": [{"name": "Grey"}, {"name": "Black"}]}]}


def document(name, shown, args):
    known = schema().mutation_type.fields[name].args
    declared = " ".join(f"${each}: {known[each].type}" for each in args)
    given = " ".join(f"{each}: ${each}" for each in args)
    return f"mutation({declared}) {{ {name}({given}) {{ {shown} userErrors {{ field message }} }} }}"


def mutate(name, shown="", /, **args):
    return write(document(name, shown, args), "2026-01", **args)


def coloured(name, **more):
    return {"optionValues": [{"optionName": "Color", "name": name}], **more}


def test_a_product_its_variants_and_their_events(world):
    events = []
    world.webhooks(world.shopify, lambda each: events.append(json.loads(each.body)), events=["products/*"])
    made = mutate("productCreate", "product { id options { optionValues { name hasVariants } } }", product=HAT)[
        "product"
    ]
    assert [each["hasVariants"] for each in made["options"][0]["optionValues"]] == [True, False]
    stock = [{"locationId": world.shopify.location()["id"], "availableQuantity": 4}]
    black = coloured("Black", price=19.9, inventoryItem={"sku": "HAT-B"}, inventoryQuantities=stock)
    adding = {"productId": made["id"], "variants": [black]}
    (variant,) = mutate("productVariantsBulkCreate", "productVariants { id }", **adding)["productVariants"]
    with pytest.raises(RuntimeError, match="'Black' already exists"):
        mutate("productVariantsBulkCreate", **adding)
    mutate("productVariantsBulkUpdate", productId=made["id"], variants=[variant | {"price": "25"}])
    mutate("productUpdate", product={"id": made["id"], "descriptionHtml": "<p>Warm</p>"})
    shown = "description totalInventory variants(first: 5) { nodes { title price } }"
    assert ask(f'{{ products(first: 5, query: "sku:HAT-B") {{ nodes {{ {shown} }} }} }}')["nodes"] == [
        {
            "description": "Warm",
            "totalInventory": 4,
            "variants": {"nodes": [{"title": "Grey", "price": "0.00"}, {"title": "Black", "price": "25.00"}]},
        }
    ]
    assert mutate("productCreate", "product { handle }", product=HAT)["product"] == {"handle": "winter-hat-1"}
    mutate("productDelete", input={"id": made["id"]})
    assert ask("{ productsCount { count } }") == {"count": 1}
    assert [each.stands for each in world.effects("shopify.product.created")] == [False, True]
    world.settle()
    assert [each["sku"] for each in events[1]["variants"]] == [None, "HAT-B"]


def test_an_address_belongs_to_one_customer(world):
    gid = mutate("customerCreate", "customer { id }", input={"email": "ada@example.com"})["customer"]["id"]
    with pytest.raises(RuntimeError, match="Email has already been taken"):
        mutate("customerCreate", input={"email": "Ada@example.com"})
    mutate("customerUpdate", input={"id": gid, "firstName": "Ada"})
    found = ask('{ customerByIdentifier(identifier: {emailAddress: "ada@example.com"}) { id displayName } }')
    assert found == {"id": gid, "displayName": "Ada"}
    assert world.shopify.create_order(email="ada@example.com")["customer"] == gid
    with pytest.raises(RuntimeError, match="associated orders"):
        mutate("customerDelete", input={"id": gid})


def test_a_topic_is_subscribed_to_once_at_one_address(world):
    create = """mutation { webhookSubscriptionCreate(topic: APP_UNINSTALLED,
        webhookSubscription: {uri: "https://app.example/hook", format: JSON}) { userErrors { message } } }"""
    write(create)
    with pytest.raises(RuntimeError, match="already been taken"):
        write(create)
    shown = "id topic endpoint { __typename ... on WebhookHttpEndpoint { callbackUrl } }"
    (found,) = ask(f"{{ webhookSubscriptions(first: 5, topics: [APP_UNINSTALLED]) {{ nodes {{ {shown} }} }} }}")[
        "nodes"
    ]
    assert found["endpoint"] == {"__typename": "WebhookHttpEndpoint", "callbackUrl": "https://app.example/hook"}
    mutate("webhookSubscriptionDelete", id=found["id"])
    assert not world.effects("shopify.webhook_subscription.created")[0].stands


def test_the_shop_describes_itself(world):
    shop = ask("{ shop { primaryDomain { host } plan { shopifyPlus } billingAddress { city } } }")
    assert (shop["primaryDomain"], shop["plan"]) == ({"host": "acme.myshopify.com"}, {"shopifyPlus": False})


def test_stock_that_an_order_takes_and_its_cancellation_returns_is_judged(world):
    variant = world.shopify.create_variant("MUG", available=3)
    order = {"lineItems": [{"variantId": variant["id"], "quantity": 2}]}
    placing = {"order": order, "options": {"inventoryBehaviour": "DECREMENT_OBEYING_POLICY"}}
    gid = mutate("orderCreate", "order { id }", **placing)["order"]["id"]
    with pytest.raises(RuntimeError, match="Unable to reserve inventory"):
        mutate("orderCreate", **placing)
    mutate("orderCancel", orderId=gid, reason="OTHER", restock=True)
    world.settle()
    assert [each["delta"] for each in world.effects("shopify.inventory.adjusted", order=gid)] == [-2, 2]
    assert world.shopify.available(variant["inventoryItem"]) == 3


def test_a_refresh_token_works_until_its_replacement_is_used(world):
    def refresh(token):
        grant = {"client_id": "i", "client_secret": "s", "grant_type": "refresh_token", "refresh_token": token}
        return requests.post("https://acme.myshopify.com/admin/oauth/access_token", json=grant).json()

    refresh("first")
    second = refresh("first")["refresh_token"]
    refresh(second)
    assert refresh("first")["error"] == "invalid_grant"
    world.clock.advance(31 * 86_400)
    assert refresh(second)["error"] == "invalid_grant"


def test_every_mutation_reads_what_it_is_given():
    ran = set()

    def example(shop, send):
        def run(name, shown="", /, **args):
            ran.add(name)
            body = {"query": document(name, shown, args), "variables": args}
            return send("POST", "/admin/api/2026-01/graphql.json", body)["data"][name]

        def made(name, noun, /, **args):
            return shop.get(run(name, f"{noun} {{ id }}", **args)[noun]["id"])

        at, note = shop.location()["id"], [{"namespace": "a", "key": "b", "type": "json", "value": "1"}]
        media = [{"originalSource": "https://a.example/a.png", "alt": "A", "mediaContentType": "IMAGE"}]
        product = made("productCreate", "product", product=HAT | {"metafields": note}, media=media)["id"]
        run("productUpdate", product={"id": product, "handle": "a", "redirectNewHandle": True, "seo": {"title": "A"}})
        stock, item = [{"locationId": at, "availableQuantity": 4}], {"sku": "A", "cost": "1"}
        black = coloured("Black", price="9", inventoryItem=item, inventoryQuantities=stock)
        run("productVariantsBulkCreate", productId=product, variants=[black], strategy="DEFAULT")
        grey, black = shop.get(product)["variants"]
        run("productVariantsBulkUpdate", productId=product, variants=[{"id": black}], allowPartialUpdates=True)
        run("productVariantsBulkDelete", productId=product, variantsIds=[grey])
        level = {"inventoryItemId": shop.get(black)["inventoryItem"], "locationId": at, "changeFromQuantity": 4}
        why = {"name": "available", "reason": "other", "referenceDocumentUri": "a:b"}
        run("inventoryAdjustQuantities", input=why | {"changes": [level | {"delta": 0}]})
        run("inventoryAdjustQuantities", input=why | {"changes": [level | {"delta": 1}]})
        run("inventorySetQuantities", input=why | {"quantities": [level | {"quantity": 9, "changeFromQuantity": 5}]})

        price = {"shopMoney": {"amount": "20", "currencyCode": "USD"}}
        hold = {"amountSet": price, "kind": "AUTHORIZATION", "processedAt": "2026-01-01"}
        lines = [{"variantId": black, "quantity": 4}, {"title": "A", "productId": product, "quantity": 1}]
        given = {"email": "a@example.com", "lineItems": lines, "transactions": [hold]}
        order = made("orderCreate", "order", order=given, options={"sendFulfillmentReceipt": True})
        own = {"id": order["id"]}
        capture = {"parentTransactionId": order["transactions"][0], "amount": "5", "currency": "USD"}
        run("orderCapture", input=own | capture | {"finalCapture": True})
        for name in ("orderMarkAsPaid", "orderClose", "orderOpen"):
            run(name, input=own)
        run("orderUpdate", input=own | {"note": "A", "metafields": note})
        run("metafieldsSet", metafields=[note[0] | {"ownerId": product, "key": "c"}])
        for name in ("tagsAdd", "tagsRemove"):
            run(name, **own, tags=["a"])
        for version in ("", "V2"):
            work = [{"fulfillmentOrderId": shop.get(order["id"])["fulfillmentOrders"][-1]}]
            shipping = {"lineItemsByFulfillmentOrder": work, "notifyCustomer": True}
            parcel = made(f"fulfillmentCreate{version}", "fulfillment", fulfillment=shipping, message="A")["id"]
            tracking = {"company": "A", "number": "1", "url": "https://a.example"}
            run(f"fulfillmentTrackingInfoUpdate{version}", fulfillmentId=parcel, trackingInfoInput=tracking)
            run("fulfillmentCancel", id=parcel)
        run("refundCreate", input=refund_of(shop.create_order(), "5", notify=True, discrepancyReason="OTHER"))
        run("orderCancel", orderId=order["id"], reason="OTHER", restock=True, staffNote="A")

        person = made("customerCreate", "customer", input={"phone": "+14155550100", "addresses": [{"city": "A"}]})
        run("customerUpdate", input={"id": person["id"], "tags": ["a"]})
        run("customerDelete", input={"id": person["id"]})
        hook = {"webhookSubscription": {"uri": "https://a.example", "includeFields": ["id"]}}
        subscription = made("webhookSubscriptionCreate", "webhookSubscription", topic="ORDERS_PAID", **hook)["id"]
        run("webhookSubscriptionUpdate", id=subscription, **hook)
        run("webhookSubscriptionDelete", id=subscription)
        run("productDelete", input={"id": made("productCreate", "product", input={"title": "A"})["id"]})

    check_service(Shopify, example)
    assert ran == set(WRITES)
