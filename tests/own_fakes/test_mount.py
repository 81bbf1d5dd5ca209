"""What a mounted app's requests become: points, effects and fields."""

import gzip
import json

import fastapi
import flask
import httpx
import pytest
import requests
import respx
import stripe

from indoubt import World
from indoubt.core.errors import HarnessError, UsageError
from indoubt.core.history import CallRecord
from indoubt.service import Kind

SHOP = "https://shop.example.com"


def answering(*replies):
    """A bare WSGI app that gives these statuses and bodies in turn, and then the last for ever."""
    left = list(replies or [(200, {})])

    def app(environ, start_response):
        status, body, *headers = left.pop(0) if left[1:] else left[0]
        start_response(f"{status} X", [("Content-Type", "application/json"), *headers])
        return [json.dumps(body).encode()]

    return app


def points(world):
    return [call.point.removeprefix("shop.example.com.") for call in world.history.of(CallRecord)]


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/v1/orders/17/refunds", "/v1/orders/{id}/refunds"),
        ("/api/2/users/u1/notes/9f1c.json", "/api/2/users/{id}/notes/{id2}.json"),
        ("/admin/api/2026-01/people/ada@example.com", "/admin/api/2026-01/people/{id}"),
        ("/oauth2/token", "/oauth2/token"),
        ("/jobs/cus_NffrFeUfNVHib:cancel", "/jobs/{id}:cancel"),
        ("/a,b", "/a%2Cb"),
    ],
)
def test_ids_in_a_path_make_no_new_point(world, path, route):
    world.mount("shop.example.com", answering())
    requests.post(SHOP + path)
    assert points(world) == [f"POST{route}"]


def test_an_id_that_the_app_gave_out_is_an_id(world):
    world.mount("shop.example.com", answering((201, {"data": {"id": "abc"}})))
    requests.post(f"{SHOP}/orders")
    requests.get(f"{SHOP}/orders/abc")
    assert points(world) == ["POST/orders", "GET/orders/{id}"]


@pytest.mark.parametrize("framework", ["flask", "fastapi"])
def test_an_apps_own_routes_name_the_points(world, framework):
    if framework == "flask":
        app = flask.Flask("shop")
        app.post("/api/users/<name>")(lambda name: {})
    else:
        app, users = fastapi.FastAPI(), fastapi.APIRouter()
        users.post("/users/{name}")(lambda name: {})
        app.include_router(users, prefix="/api")
    world.mount(SHOP, app)
    world.inject("shop.example.com.POST/api/users/{name}#2:server_error")
    statuses = world.run(lambda: [requests.post(f"{SHOP}/api/users/{name}").status_code for name in ("ada", "bob")])
    assert statuses == [200, 500]
    assert [effect["name"] for effect in world.effects()] == ["ada"]


def test_only_accepted_writes_are_effects(world):
    world.mount("shop.example.com", answering((200, {}), (422, {}), (307, {}), (201, {"id": 7}), (200, {})))
    for method in ("GET", "POST", "POST", "POST", "PUT"):
        requests.request(method, f"{SHOP}/orders/3?dry=no", json={"sku": "A1"})
    made, replaced = world.effects()
    assert (made.kind, replaced.kind) == ("shop.example.com.post", "shop.example.com.put")
    assert made.fields == {"id": 7, "sku": "A1", "dry": "no", "path": "/orders/3"}


@pytest.mark.parametrize(
    ("replies", "key", "effects"),
    [
        ([(201, {"id": 1})], None, 2),
        ([(201, {"id": 1})], "k", 1),
        ([(201, {"id": 1}), (201, {"id": 2})], "k", 2),
        ([(201, {"id": 1}), (200, {"id": 1})], None, 1),
        ([(200, {"at": 1}), (200, {"at": 2}, ("Idempotent-Replayed", "true"))], None, 1),
        ([(201, {"id": 1}), (200, {"status": "duplicate"})], None, 1),
        ([(200, {"already_sent": False}), (200, {"already_sent": True})], None, 1),
        ([(200, {"duplicate": False})], None, 2),
        ([(200, {"already_verified": True})], None, 2),
    ],
)
def test_a_repeat_that_the_app_recognises_is_no_effect(world, replies, key, effects):
    world.mount("shop.example.com", answering(*replies))
    for _ in range(2):
        requests.post(f"{SHOP}/orders", json={"idempotencyKey": key})
    assert len(world.effects()) == effects


@pytest.mark.parametrize(
    ("body", "rules", "effects"),
    [
        ({"query": "query($id: ID!) { order(id: $id) { id } }"}, None, 0),
        ({"query": "{ orders { id } }"}, None, 0),
        ({"grant_type": "client_credentials"}, None, 0),
        ({"query": "mutation { ship { id } }"}, None, 1),
        ({"query": "query A { id } mutation B { ship }", "operationName": "B"}, None, 1),
        ({"query": "query about my order"}, None, 1),
        ({"query": "{ orders { id } }"}, {"POST /api": "asked"}, 1),
    ],
)
def test_a_post_that_only_asks_is_no_effect(world, body, rules, effects):
    world.mount("shop.example.com", answering(), rules)
    requests.post(f"{SHOP}/api", json=body)
    assert len(world.effects()) == effects


def test_rules_name_kinds_and_reads(world):
    refund = Kind("refund", "financial", fields=("order", "amount"), identity=("order",))
    world.mount("shop.example.com", answering(), {"POST /orders/{order}/refunds": refund, "post /search": None})
    requests.post(f"{SHOP}/orders/abc/refunds", data={"amount": "5"})
    requests.post(f"{SHOP}/search")
    assert [(each.kind, each["order"], each["amount"]) for each in world.effects()] == [("refund", "abc", "5")]
    with pytest.raises(UsageError, match="Did you mean amount"):
        world.expect("refund", amont=5)


def test_a_function_names_effects_of_any_body(world):
    def effects(request, reply):
        return [("line.added", {"text": line}) for line in request.body.decode().split()] or None

    world.mount("shop.example.com", answering(), effects)
    for body in ("one two", ""):
        assert requests.post(f"{SHOP}/lines", data=body).ok
    assert [effect["text"] for effect in world.effects()] == ["one", "two"]


def test_two_loopback_ports_are_two_services(world):
    for port in (8001, 8002):
        world.mount(f"http://127.0.0.1:{port}", answering((200, port)))
    assert [httpx.get(f"http://127.0.0.1:{port}/").json() for port in (8001, 8002)] == [8001, 8002]


def test_an_app_may_call_a_shipped_fake(world):
    app = fastapi.FastAPI()
    app.post("/join")(lambda: {"id": stripe.Customer.create(api_key="sk_test_1").id})
    world.mount("shop.example.com", app)
    id_ = world.run(lambda: requests.post(f"{SHOP}/join").json()["id"])
    assert [effect["id"] for effect in world.effects("stripe.customer.created")] == [id_]


def test_a_router_answers_any_client_and_what_it_lacks_fails_the_test():
    router = respx.Router(base_url=SHOP)
    route = router.get("/stock").respond(content=gzip.compress(b"3"), headers={"Content-Encoding": "gzip"})
    with pytest.raises(HarnessError, match=r"does not model this.*/stock"), World() as world:
        world.mount("shop.example.com", router)
        assert (requests.get(f"{SHOP}/stock").json(), route.call_count) == (3, 1)
        requests.get(f"{SHOP}/prices")


@pytest.mark.parametrize(
    ("host", "app", "effects", "words"),
    [
        ("shop.example.com/api", answering(), None, "takes a host"),
        (None, answering(), None, "takes a host"),
        ("shop.example.com", object(), None, "a WSGI app, an ASGI app or a respx router"),
        ("shop.example.com", answering(), ["POST /a"], "a function, or a dict"),
        ("shop.example.com", answering(), {"/a": "made"}, "a method and a path"),
        ("shop.example.com", answering(), {"POST /a": "was made"}, "no spaces"),
    ],
)
def test_a_wrong_argument_is_explained(world, host, app, effects, words):
    with pytest.raises(UsageError, match=words):
        world.mount(host, app, effects)


def _asgi_with_cookies():
    app = fastapi.FastAPI()

    @app.get("/")
    def log_in(response: fastapi.Response):
        for name in "abc":
            response.set_cookie(name, "1")

    return app


def _respx_with_cookies():
    router = respx.Router()
    router.get(SHOP).respond(headers=[("Set-Cookie", f"{name}=1") for name in "abc"])
    return router


@pytest.mark.parametrize("library", [requests, httpx])
@pytest.mark.parametrize(
    "app",
    [
        lambda: answering((200, {}, *(("Set-Cookie", f"{name}=1") for name in "abc"))),
        _asgi_with_cookies,
        _respx_with_cookies,
    ],
)
def test_a_repeated_header_arrives_on_lines_of_its_own(world, app, library):
    def log_in():
        assert sorted(library.get(SHOP).cookies.keys()) == ["a", "b", "c"]

    world.mount("shop.example.com", app())
    world.inject("shop.example.com.GET/#2:crash_before")
    world.run(lambda: [log_in(), log_in()])
    assert len(world.faults) == 1
