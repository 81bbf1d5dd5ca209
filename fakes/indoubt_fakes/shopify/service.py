"""The Shopify fake, and the helpers that a test calls."""

import uuid
from collections.abc import Iterable
from typing import Any

from indoubt.service import Call, Failure, Object, Operation, Refusal, Reply, Request, UnknownRoute
from indoubt_fakes.shopify import arranging, books, endpoint, errors, inventory, oauth, products, tables, webhooks
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.idempotency import FieldKeys
from indoubt_fakes.shopify.params import clean_tags


class Shopify(Account):
    """Shopify's Admin GraphQL API.

    Helpers return stored objects, which have the schema's field names and point at each other by global id.
    """

    name = "shopify"
    hosts = ("*.myshopify.com",)
    modules = (oauth,)
    kinds = tables.KINDS
    types = tables.TYPES
    sample_headers = {"X-Shopify-Access-Token": "shpat_sample"}
    varies = ("extensions.cost.*", "cursor", "endCursor", "startCursor", "errors.locations.*")
    not_modelled = tables.NOT_MODELLED
    webhook_secret = "shpss_indoubt"  # the app's client secret
    webhook_retries_s = webhooks.RETRIES_S

    def __init__(self) -> None:
        super().__init__()
        self.idempotency = FieldKeys(lambda call, busy: endpoint.answer(self, call, busy))

    # Arranging, and acting as an outsider.

    def create_order(
        self,
        price: str = "50.00",
        quantity: int = 1,
        *,
        items: Iterable[Object] = (),
        shipping: str | None = None,
        paid: bool = True,
        gateway: str = "manual",
        **fields: Any,
    ) -> Object:
        """A customer places an order for `quantity` of one item, or for `items`.

        An item has `price` and `quantity`, and may have `title`, `sku` or `variantId`. `fields` are those of
        `OrderCreateOrderInput`. With `gateway="shopify_payments"` a refund is pending at first and can fail later.
        """
        lines = list(items) or [{"price": price, "quantity": quantity}]
        return arranging.order(self, lines, shipping, gateway if paid else None, fields)

    def create_variant(self, sku: str, *, available: int = 0, price: str = "10.00") -> Object:
        """A product with one tracked variant, stocked at `location()`. The variant's `inventoryItem` is an id."""
        variant = products.add_product(self, {"title": sku}, sku, str(arranging.amount(price)))
        self.adjust_stock(variant["inventoryItem"], available)
        return variant

    def create_location(self, name: str) -> Object:
        """One more location."""
        self.location()
        return inventory.add_location(self, name)

    def location(self) -> Object:
        """The primary location."""
        return inventory.primary_location(self)

    def get(self, id_: str) -> Object:
        """Any object as it is now."""
        return arranging.need(self, id_)

    def available(self, item: str, location: str | None = None) -> int:
        """The available quantity of an inventory item."""
        level = inventory.find_level(self, arranging.need(self, item, "InventoryItem")["id"], self._at(location))
        return inventory.quantity(level, "available")

    def adjust_stock(self, item: str, delta: int, location: str | None = None) -> None:
        """Someone else sells or receives stock."""
        arranging.need(self, item, "InventoryItem")
        if delta:
            inventory.move(self, item, self._at(location), "available", delta, counted=True)

    def edit_order(self, order: str, **fields: Any) -> Object:
        """A member of staff replaces these fields, such as `note` or `tags`."""
        return arranging.edit_order(self, order, fields)

    def add_tags(self, order: str, *tags: str) -> Object:
        """A member of staff adds tags."""
        return self.edit_order(order, tags=clean_tags([*self.get(order).get("tags", ()), *tags]))

    # The kit's hooks.

    event_body = staticmethod(webhooks.body_of)
    webhook = webhooks.delivery

    def operations(self) -> tuple[Operation, ...]:
        return (*endpoint.OPERATIONS.values(), *super().operations())

    def resolve(self, request: Request) -> Call:
        if version := endpoint.version_of(self, request):
            return endpoint.resolve(self, request, version)
        try:
            return super().resolve(request)
        except UnknownRoute:
            raise UnknownRoute("Only POST /admin/api/YYYY-MM/graphql.json and access tokens are modelled.") from None

    def credential(self, request: Request) -> str | None:
        return request.headers.get("x-shopify-access-token")

    def admit(self, call: Call) -> None:
        self._last_domain = call.request.host
        if call.operation.name == "oauth.access_token":
            return
        if not call.credential or not oauth.is_valid(self, call.credential):
            raise Refusal(errors.unauthorized())
        if isinstance(call, endpoint.GraphCall):
            endpoint.admit(self, call)

    def finish(self, call: Call, reply: Reply) -> Reply:
        reply.headers["X-Request-Id"] = self.event_id()
        if version := endpoint.version_of(self, call.request):
            reply.headers["X-Shopify-API-Version"] = version
        return reply

    def failure(self, fault: str, call: Call) -> Reply:
        if fault == Failure.EXPIRED:
            return errors.unauthorized()
        if fault == Failure.RATE_LIMIT and isinstance(call, endpoint.GraphCall):
            return endpoint.throttled(self, call)
        return (
            super().failure(fault, call)
            if fault in (Failure.RATE_LIMIT, Failure.REFUSAL)
            else errors.server_failure(fault)
        )

    def succeeded(self, reply: Reply) -> bool:
        return reply.status < 400 and not errors.has_errors(reply)

    def intent(self, call: Call) -> Any:
        if isinstance(call, endpoint.GraphCall):
            return [(root.name, root.args) for root in call.roots]
        return super().intent(call)

    def edit_as_outsider(self, type_: str, id_: str, changes: Object) -> None:
        if type_ == "order":
            books.update(self, id_, **changes)
        elif type_ != "inventory_level":
            super().edit_as_outsider(type_, id_, changes)
        else:
            level = self.get(id_)
            inventory.move(self, level["item"], level["location"], "available", 1, counted=True)

    def rebuild(self, request: Request, reply: Reply) -> Request | None:
        from indoubt_fakes.shopify import rebuilding

        return rebuilding.rebuild(request, reply)

    def assume(self, request: Request, reply: Reply) -> None:
        from indoubt_fakes.shopify.recorded import assume

        assume(self, request, reply)

    def event_id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def _at(self, location: str | None) -> str:
        return str((arranging.need(self, location, "Location") if location else self.location())["id"])
