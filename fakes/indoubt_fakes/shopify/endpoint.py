"""The one GraphQL endpoint. Each root field is an operation; the first in a request names it, and all of them run."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from indoubt.service import Call, Failure, Object, Operation, Refusal, Reply, Request
from indoubt_fakes.shopify import idempotency
from indoubt_fakes.shopify.account import Account, Kept
from indoubt_fakes.shopify.errors import UserErrors
from indoubt_fakes.shopify.mutations import WRITES
from indoubt_fakes.shopify.objects import store_type
from indoubt_fakes.shopify.queries import READS
from indoubt_fakes.shopify.throttle import Bucket

if TYPE_CHECKING:
    from indoubt_fakes.shopify.graph.plan import Plan, Root

_PATH = re.compile(r"/admin/api/(?:(\d{4}-\d\d|unstable)/)?graphql\.json")


@dataclass(slots=True, eq=False)
class GraphCall(Call):
    plan: "Plan | None" = None  # None if the request is malformed
    roots: tuple["Root", ...] = ()
    cost: int = 0  # as requested


def version_asked(request: Request) -> str | None:
    """None for a request to anything but this endpoint, and "" for a path with no version."""
    found = _PATH.fullmatch(request.path) if request.method == "POST" else None
    return (found[1] or "") if found else None


def version_of(shop: Account, request: Request) -> str | None:
    """A retired version falls forward."""
    asked = version_asked(request)
    return None if asked is None else max(asked, shop.oldest_version)


def resolve(shop: Account, request: Request, version: str) -> GraphCall:
    from indoubt_fakes.shopify.graph.plan import read

    call = GraphCall(request, OPERATIONS["graphql"], credential=shop.credential(request))
    try:
        call.plan, call.roots = read(request, version)
    except Refusal as refusal:
        call.trace.malformed = refusal
    if call.plan and call.roots:
        first = call.roots[0]
        call.operation, call.args = OPERATIONS[first.name], first.args
        gid = WRITES[first.name].aim(shop, first.args) if call.plan.writes else first.args.get("id")
        call.target = (store_type(gid), gid) if gid else None
    return call


def bucket_of(shop: Account, call: Call) -> Bucket:
    return shop._buckets.setdefault(call.request.host, Bucket(shop.bucket_size, shop.restore_rate))


def throttled(shop: Account, call: GraphCall) -> Reply:
    """As if another worker of the same app had just emptied the bucket."""
    from indoubt_fakes.shopify.graph.cost import requested_cost

    empty = Bucket(shop.bucket_size, shop.restore_rate, spent=shop.bucket_size)
    return empty.throttled(requested_cost(call.plan) if call.plan else 1)


def admit(shop: Account, call: GraphCall) -> None:
    from indoubt_fakes.shopify.graph.cost import requested_cost

    if call.plan:
        call.cost = requested_cost(call.plan)
        bucket_of(shop, call).admit(call.cost, shop.now())


def answer(shop: Account, call: Call, busy: bool = False) -> Reply:
    from indoubt_fakes.shopify.graph.cost import actual_cost
    from indoubt_fakes.shopify.graph.execution import execute

    assert isinstance(call, GraphCall) and call.plan
    plan, roots = call.plan, {root.alias: root for root in call.roots}
    for first in call.roots[:1]:
        roots[first.alias] = replace(first, args=call.args)  # `check_service` watches the call's own

    def mutate(alias: str) -> Object:
        try:
            return _mutate(shop, call, roots[alias], plan.version, busy)
        except UserErrors as refused:
            return refused.payload

    body = execute(shop, plan, mutate)
    cost = bucket_of(shop, call).spend(call.cost, min(call.cost, actual_cost(plan, body["data"])))
    return Reply.json({**body, "extensions": {"cost": cost}})


def _mutate(shop: Account, call: GraphCall, root: "Root", version: str, busy: bool) -> Object:
    write = WRITES[root.name]
    write.check(root.args, version)
    if write.keyed:
        idempotency.demand_key(root, version)
    key = (call.request.host, root.key) if write.keyed and root.key else None
    if key and busy:
        raise idempotency.concurrent()
    if key and (payload := idempotency.replayed(shop._keys.get(key), root, shop.now())):
        return payload
    if call.trace.failure is Failure.REFUSAL and root.alias == call.roots[0].alias:
        raise UserErrors(write.rejection)
    payload = write.run(shop, root.args)
    if key:
        shop._keys[key] = Kept(root.name, root.args, payload, shop.now())
    return payload


OPERATIONS = {
    operation.name: operation
    for operation in (
        Operation("graphql", answer, writes=False),  # an invalid document, or introspection alone
        *(
            Operation(name, answer, writes=False, subject=read.subject, short_pages=name == "orders")
            for name, read in READS.items()
        ),
        *(
            Operation(
                name,
                answer,
                subject=write.subject,
                effects=write.effects,
                rejection=answer,
                short_pages=False,
                without=write.without,
                takes=write.takes,
            )
            for name, write in WRITES.items()
        ),
    )
}
