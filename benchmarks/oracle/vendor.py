"""The service that every program writes to."""

from indoubt.service import Idempotency, Kind, ObjectType, Refusal, Reply, Service, Step, route

HOST = "api.vendor.example"
KINDS = ("payout", "parcel", "notice")
_FIELDS = ("order", "to", "amount")
_SETTLES = ObjectType("work", steps={"pending": Step("done", 60)}, failures={"pending": Step("failed", 60)})


class Vendor(Service):
    name = "vendor"
    hosts = (HOST,)
    kinds = (
        Kind("payout", "financial", fields=_FIELDS, identity=("to",)),
        Kind("parcel", "reversible", fields=_FIELDS, identity=("order",)),
        Kind("notice", "external", fields=(*_FIELDS, "text"), identity=("to", "text"), text=("text",)),
        Kind("hold", "reversible", fields=("order",), identity=("order",)),
        Kind("release", "reversible", fields=("hold",), identity=("hold",)),
    )

    def __init__(self, kind, *, keeps_errors, can_fail_later):
        self.idempotency = Idempotency(lifetime_s=30 * 86_400, keeps_errors=keeps_errors)
        self.types = (ObjectType("order"), ObjectType("hold"), _SETTLES if can_fail_later else ObjectType("work"))
        self._kind, self._status = kind, {"status": "pending"} if can_fail_later else {}

    def place(self, order):
        self.announce("order.paid", self.store.create("order", order))

    @route("GET", "/orders/{id}", "orders.get", subject="order")
    def get_order(self, call):
        return self._found("order", call)

    @route("GET", "/orders", "orders.list")
    def list_orders(self, call):
        orders = self.store.all("order")
        page, has_more = call.page(orders[int(call.args["skip"]) :], 100)
        self.store.shown("order", page)
        return {"data": page, "has_more": has_more, "total": len(orders)}

    @route("POST", "/works", "works.create", effects=KINDS)
    def create(self, call):
        fields = {"id": self.new_id("w_"), **call.args}
        self.effect(self._kind, **fields, text=f"Your order {fields['order']} is on its way")
        return self.store.create("work", fields | self._status)

    @route("GET", "/works/{id}", "works.get", subject="work")
    def get_work(self, call):
        return self._found("work", call)

    @route("GET", "/works", "works.list")
    def list_works(self, call):
        works = [each for each in self.store.all("work") if str(each["order"]) == call.args["order"]]
        self.store.shown("work", works)
        return {"data": works}

    @route("POST", "/holds", "holds.create", effects=["hold"])
    def hold(self, call):
        hold = self.store.create("hold", {"id": self.new_id("h_"), "order": call.args["order"], "released": False})
        self.effect("hold", id=hold["id"], order=hold["order"])
        return hold

    @route("POST", "/holds/{id}/release", "holds.release", subject="hold", effects=["release"])
    def release(self, call):
        """Releasing twice does nothing more."""
        hold = self._found("hold", call)
        if not hold["released"]:
            self.effect("release", hold=hold["id"], undoes=self.effects_of(hold["id"]))
        return self.store.update("hold", hold["id"], released=True)

    def _found(self, type_, call):
        if found := self.store.get(type_, call.params["id"]):
            return found
        raise Refusal(Reply.json({"error": "not found"}, 404))
