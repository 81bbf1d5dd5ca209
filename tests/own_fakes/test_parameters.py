"""No parameter is ignored in silence: in a world by `takes`, and in `check_service` by watching what is read."""

import json

import pytest
import requests

from indoubt import World
from indoubt.core.errors import HarnessError
from indoubt.service import Params, Refusal, Reply, UsageError, check_service, not_modelled, route
from own_fakes.manual import Payouts

URL = "https://api.payouts.example/payouts"
PAYOUT = {"to": "ada", "amount": 500}
TAKES = "to amount bank{iban -nickname} ~memo -locale ?instant=false labels{*}"


def with_create(handler, **options):
    made = route("POST", "/payouts", "create", effects=["payout.sent"], **options)(lambda *args: handler(*args))
    return type("Changed", (Payouts,), {"made": made})


def create(fake, call):
    bank = call.args.get("bank")
    kept = {"iban": bank.get("iban") if isinstance(bank, dict) else None, "labels": call.args.get("labels")}
    return Payouts.create(fake, call) | kept | fake.echoed(call)


@pytest.mark.parametrize(
    ("more", "name"),
    [
        ({"fee": 5}, "fee"),
        ({"fee": False}, "fee"),
        ({"instant": True}, "instant"),
        ({"bank": {"iban": "DE1", "swift": "X"}}, r"bank\[swift\]"),
        ({"bank": [{"iban": "DE1"}, {"swift": "X"}]}, r"bank\[swift\]"),
        ({"bank": {"0": {"swift": "X"}}}, r"bank\[swift\]"),
        ({"bank": {"iban": {"country": "DE"}}}, r"bank\[iban\]\[country\]"),
    ],
)
def test_an_undeclared_parameter_fails_the_test(more, name):
    with pytest.raises(HarnessError, match=f"`{name}` is not modelled"), World() as world:
        world.add(with_create(create, takes=TAKES)())
        requests.post(URL, json=PAYOUT | more)


def test_declared_and_empty_parameters_pass(world):
    world.add(with_create(create, takes=TAKES)())
    more = {"memo": {"a": [1]}, "locale": {"b": 1}, "instant": False, "labels": {"c": {"d": 1}}, "fee": None}
    assert requests.post(URL, json=PAYOUT | more).json()["memo"] == {"a": [1]}
    assert requests.post(URL, json=PAYOUT | {"amount": {"value": 5}}).status_code == 400


def test_a_route_without_takes_accepts_anything_in_a_world(world):
    world.add(with_create(create)())
    assert requests.post(URL, json=PAYOUT | {"fee": 5}).ok


@pytest.mark.parametrize("takes", ["a{b", "a b}", "{a}", "a {b}"])
def test_a_slip_in_takes_is_named(takes):
    with pytest.raises(UsageError, match="must follow a name"):
        route("POST", "/a", "a", takes=takes)


def refused(*_):
    return Refusal(Reply.json({}, 400))


PARAMS = Params("Payouts", refused, refused, unknown=not_modelled)
CHECK = PARAMS.fields("to! amount! note -locale", bank=PARAMS.fields("iban swift"))


def checked(fake, call):
    args = CHECK(call.args, "")
    return Payouts.create(fake, call) | {"iban": args.get("bank", {}).get("iban")}


@pytest.mark.parametrize(
    ("fake", "more", "name"),
    [
        (with_create(Payouts.create), {"fee": 5}, "fee"),
        (with_create(create), {"bank": {"iban": "DE1", "swift": "X"}}, r"bank\[swift\]"),
        (with_create(create, takes=f"{TAKES} fee"), {"fee": 5}, "fee"),
        (with_create(Payouts.create, takes=TAKES), {"memo": "Hi"}, "memo"),
        (with_create(checked), {"note": "Hi"}, "note"),
        (with_create(checked), {"bank": {"iban": "DE1", "swift": "X"}}, r"bank\[swift\]"),
    ],
)
def test_check_service_names_what_is_accepted_and_never_read(fake, more, name):
    with pytest.raises(AssertionError, match=f"create accepts `{name}` and never reads it"):
        check_service(fake, lambda fake, send: send("POST", "/payouts", PAYOUT | more))


@pytest.mark.parametrize(
    ("fake", "more"),
    [
        (with_create(create, takes=TAKES), {"bank": {"iban": "1", "nickname": "N"}, "memo": {"a": 1}, "locale": "de"}),
        (with_create(create, takes=TAKES), {"labels": {"a": {"b": 1}}, "instant": False}),
        (with_create(checked), {"bank": {"iban": "DE1"}, "locale": "de"}),
    ],
)
def test_check_service_passes_what_is_read_or_declared(fake, more):
    check_service(fake, lambda fake, send: send("POST", "/payouts", PAYOUT | more))


def test_events_keeps_deliveries_to_the_named_types(world):
    payouts, seen = world.add(Payouts()), []
    world.webhooks(payouts, lambda delivery: seen.append(json.loads(delivery.body)["type"]), events=["*.paid"])
    requests.post(URL, json=PAYOUT)
    world.settle()
    assert seen == ["payout.paid"]
    with pytest.raises(UsageError, match="lists the types"):
        world.webhooks(payouts, print, events=[])


def test_a_test_can_have_a_parameter_disregarded(world):
    world.add(with_create(create, takes=TAKES)()).disregard("fee", "bank[swift]", "bank[0][iban][x]")
    more = {"fee": 5, "bank": [{"swift": "X", "iban": {"x": 1}}]}
    assert requests.post(URL, json=PAYOUT | more).ok
