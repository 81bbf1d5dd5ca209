"""Webhook subscriptions. They are kept and listed; it is `world.webhooks` that decides where deliveries go."""

from indoubt.service import Object, without
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import change, create, find

_TYPE = "webhook_subscription"


def _fields(shop: Account, topic: str, before: Object, given: Object) -> Object:
    name = "callbackUrl" if given.get("callbackUrl") and not given.get("uri") else "uri"
    uri, field = given.get(name) or before.get("uri", ""), f"webhookSubscription.{name}"
    if not uri.startswith(("https://", "pubsub://", "arn:aws:events:")):
        raise UserErrors(user_error(field, "Address protocol is not supported" if uri else "Address can't be blank"))
    others = (each for each in shop.store.all(_TYPE) if each["id"] != before.get("id"))
    if any((each.get("topic"), each.get("uri")) == (topic, uri) for each in others):
        raise UserErrors(user_error(field, "Address for this topic has already been taken"))
    return {**without(given, "uri", "callbackUrl"), "uri": uri, "callbackUrl": uri, "endpoint": _endpoint(uri)}


def _endpoint(uri: str) -> Object:
    """Its id only says which member of the union it is."""
    if uri.startswith("pubsub://"):
        project, _, topic = uri.removeprefix("pubsub://").rpartition(":")
        return {"id": "gid://shopify/WebhookPubSubEndpoint/0", "pubSubProject": project, "pubSubTopic": topic}
    if uri.startswith("arn:"):
        return {"id": "gid://shopify/WebhookEventBridgeEndpoint/0", "arn": uri}
    return {"id": "gid://shopify/WebhookHttpEndpoint/0", "callbackUrl": uri}


def _commit(shop: Account, what: str, found: Object) -> None:
    undone = shop.effects_of(found["id"], f"{_TYPE}.created") if what == "deleted" else ()
    shop.effect(f"{_TYPE}.{what}", undoes=undone, id=found["id"], topic=found.get("topic"), uri=found.get("uri"))


def _need(shop: Account, args: Object) -> Object:
    if (found := find(shop, args["id"], "WebhookSubscription")) is None:
        raise UserErrors(user_error("id", "Webhook subscription does not exist"))
    return found


def subscription_create(shop: Account, args: Object) -> Object:
    fields = {"format": "JSON", **_fields(shop, args["topic"], {}, args["webhookSubscription"])}
    version = {"handle": shop.webhook_version, "displayName": shop.webhook_version, "supported": True}
    _commit(
        shop, "created", made := create(shop, "WebhookSubscription", topic=args["topic"], apiVersion=version, **fields)
    )
    return {"webhookSubscription": made["id"]}


def subscription_update(shop: Account, args: Object) -> Object:
    found = _need(shop, args)
    fields = _fields(shop, found.get("topic", ""), found, args["webhookSubscription"])
    _commit(shop, "updated", change(shop, found["id"], **fields))
    return {"webhookSubscription": found["id"]}


def subscription_delete(shop: Account, args: Object) -> Object:
    _commit(shop, "deleted", found := _need(shop, args))
    shop.store.delete(_TYPE, found["id"])
    return {"deletedWebhookSubscriptionId": found["id"]}


def matching(shop: Account, args: Object) -> list[Object]:
    wanted = {name: args[name] for name in ("uri", "callbackUrl", "format") if args.get(name)}
    found = (each for each in shop.store.all(_TYPE) if wanted.items() <= each.items())
    return [each for each in found if not args.get("topics") or each.get("topic") in args["topics"]]
