"""What every endpoint shares: parameters are checked first, and the answer is expanded and put in its version."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from indoubt.service import Call, Check, Object, Reply, route
from indoubt_fakes.stripe import errors, expansion, params, versions
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.shapes import SHAPES

Handler = Callable[..., Object]
_Handler = TypeVar("_Handler", bound=Handler)


@dataclass(eq=False)
class Endpoint:
    answer: Handler
    check: Check
    returns: str

    def __call__(self, stripe: Account, call: Call) -> Reply:
        args, version = self.check(call.args, ""), stripe.version
        if "payment_method_types" in args and version >= versions.NO_PAYMENT_METHOD_TYPES:
            message = "Received unknown parameter: payment_method_types. Did you mean allowed_payment_method_types?"
            raise errors.invalid(message, "payment_method_types", "parameter_unknown")
        if paths := args.get("expand") or ():
            expansion.check(self.returns, paths, version)
        return Reply.json(expansion.show(stripe, self.answer(stripe, call, args), version, paths))


def endpoint(
    line: str,
    name: str,
    returns: str,
    takes: str = "",
    *,
    checks: dict[str, Check] | None = None,
    rejected: Handler | None = None,
    declinable: bool = False,
    **options: Any,
) -> Callable[[_Handler], _Handler]:
    """Marks `handler(stripe, call, args)` as the answer to a request line such as "POST /v1/refunds".

    `returns` is the type of the answer, in brackets for a list, and `takes` names the parameters as `params` reads
    them. Under `rejected`, that handler answers instead; a `declinable` one is itself called with `decline=True`.
    """
    method, path = line.split()
    if "{id}" in path and returns in SHAPES:
        options.setdefault("subject", returns)

    def mark(handler: _Handler) -> _Handler:
        served = Endpoint(handler, params.hash_of(f"{takes} expand", **(checks or {})), returns)
        refusing = partial(handler, decline=True) if declinable else rejected
        route(method, path, name, rejection=replace(served, answer=refusing) if refusing else None, **options)(served)
        # The kit looks for operations on a module's functions, so the plain handler carries its endpoint's marks.
        for key, operations in vars(served).items():
            if isinstance(operations, list):
                vars(handler).setdefault(key, []).extend(operations)
        return handler

    return mark
