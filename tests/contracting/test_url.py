"""A check against a server: drift in both directions, probes and safety."""

import socket

import pytest

from contracting.editing import body_of, edited, reply_of
from indoubt.tools.contract import transports

READ, CREATE = "GET /v1/refunds/{refund}", "POST /v1/refunds"


def test_with_no_drift_nothing_is_reported(check, vendor):
    ran = check("--recipient", "me@team.test", examples=3)
    assert (ran.code, ran.json["findings"], ran.json["not_checked"]) == (0, [], {})
    refunds = [each for each in ran.json["requests"] if each["operation"] == CREATE]
    assert {each["request"] for each in refunds} == {"minimal", "generated"}
    assert {each["verdict"] for each in refunds} == {"accepted"}  # so each had the id of a real order
    assert len({each["amount"] for each in vendor.sent("POST", "/v1/refunds")}) > 2


@pytest.mark.parametrize(
    ("drift", "kind", "field", "code"),
    [
        (lambda refund: refund.pop("amount"), "field-removed", "amount", 1),
        (lambda refund: refund["card"].clear(), "field-removed", "card.last4", 1),
        (lambda refund: refund.pop("failure"), "field-removed", "failure", 1),
        (lambda refund: refund.update(amount=None), "field-null", "amount", 1),
        (lambda refund: refund.update(amount="1500"), "field-retyped", "amount", 1),
        (lambda refund: refund.update(amount=15.0), "field-retyped", "amount", 1),
        (lambda refund: refund.update(status="on_hold"), "enum-value", "status", 1),
        (lambda refund: refund.update(status="SUCCEEDED"), "enum-case", "status", 1),
        (lambda refund: refund.update(created=1_800_000_000_000), "unit-changed", "created", 1),
        (lambda refund: refund.update(fee=3), "field-added", "fee", 0),
    ],
)
def test_each_drift_is_named_and_can_be_accepted(check, contract, file, vendor, drift, kind, field, code):
    vendor.drift = drift
    ran = check()
    assert ran.code == code
    assert ran.found == {(kind, READ, field), (kind, CREATE, field), (kind, "GET /v1/refunds", f"data[].{field}")}
    assert contract("accept", file).code == 0
    assert check("--strict").found == set()


def test_strict_fails_on_a_new_field(check, vendor):
    vendor.drift = lambda refund: refund.update(fee=3)
    assert check("--strict").code == 1


def test_a_field_that_is_sometimes_absent(check, vendor):
    odd = vendor.create("refunds", order="ord_1", amount=1)
    del odd["created"]
    assert check().found == {("field-absent", "GET /v1/refunds", "data[].created")}


def test_an_amount_that_comes_back_in_other_units(check, file, vendor):
    with edited(file) as data:
        reply_of(data, "/v1/refunds", "post")["properties"]["amount"]["x-unit"] = "minor"
    vendor.drift = lambda refund: refund.update(amount=refund["amount"] // 100)
    assert check().found == {("unit-changed", CREATE, "amount")}


def test_a_known_value_that_is_not_handled(check, file):
    with edited(file) as data:
        reply_of(data, "/v1/refunds/{refund}")["properties"]["status"]["x-handled"] = ["pending"]
    assert check().found == {("enum-value", READ, "status")}


def refuses_refunds(status, document, unless="reason"):
    return lambda method, path, args: f"{method} {path}" == CREATE and unless not in args and (status, document)


@pytest.mark.parametrize(
    ("status", "document"),
    [
        (400, {"error": {"code": "parameter_missing", "param": "reason", "message": "Missing required param."}}),
        (400, {"error": "reason is required"}),
        (400, {"message": "Missing required parameter: reason"}),
        (422, {"name": "missing_required_field", "message": "Missing `reason` field."}),
        (422, {"detail": [{"loc": ["body", "reason"], "msg": "Field required", "type": "missing"}]}),
        (200, {"ok": False, "error": "missing_argument", "field": "reason"}),
    ],
)
def test_a_newly_required_parameter(check, contract, file, vendor, status, document):
    vendor.intercept = refuses_refunds(status, document)
    ran = check()
    assert (ran.code, ran.found) == (1, {("parameter-required", CREATE, "reason")})
    contract("accept", file)
    ran = check()
    assert CREATE in ran.json["checked"]
    assert (ran.code, "reason" in vendor.sent("POST", "/v1/refunds")[-1]) == (0, True)


@pytest.mark.parametrize(
    ("status", "document"),
    [
        (402, {"error": {"message": "Your card was declined"}}),
        (400, {"error": {"message": "This order has already been refunded"}}),
        (200, {"ok": False, "error": "order_on_hold"}),
        (200, {"errors": [{"message": "Insufficient funds"}]}),
    ],
)
def test_a_business_refusal_is_no_drift(check, vendor, status, document):
    vendor.intercept = refuses_refunds(status, document)
    ran = check()
    assert (ran.code, ran.found) == (0, set())
    assert [each["verdict"] for each in ran.json["requests"] if each["operation"] == CREATE] == ["refused-business"]
    assert CREATE in ran.json["not_checked"]


def test_a_generated_request_finds_a_value_that_the_vendor_refuses(check, file, vendor):
    with edited(file) as data:
        body_of(data, "/v1/refunds")["properties"]["reason"] = {"enum": ["goodwill"]}
    error = {"error": {"param": "reason", "message": "Invalid value"}}
    vendor.intercept = lambda method, path, args: "reason" in args and (400, error)
    assert check(examples=8).found == {("request-refused", CREATE, "reason")}


def test_a_route_that_is_gone_and_an_object_that_is_not_there(check, vendor):
    vendor.intercept = lambda method, path, args: path == "/v1/messages" and (404, {"error": "not found"})
    ran = check(writes=False)
    assert ran.found == {("operation-removed", "GET /v1/messages", "")}
    assert "--param" in ran.json["not_checked"][READ]


def believe(file, path, **behaviour):
    with edited(file) as data:
        beliefs = {name.replace("_", "-"): value for name, value in behaviour.items()}
        data["paths"][path]["post"].setdefault("x-behaviour", {}).update(beliefs)


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(transports.Remote, "wait", lambda self, seconds: waited.append(seconds))
    return waited


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ({}, set()),
        ({"honours_keys": False}, {"repeated-key-honoured", "changed-body-fails"}),
        ({"compares_bodies": False}, {"changed-body-fails"}),
        ({"drafts_notify": True}, {"draft-notifies"}),
        ({"search_lag": 3}, {"search-lags"}),
    ],
)
def test_probes(check, contract, file, vendor, waits, change, broken):
    believe(file, "/v1/refunds", changed_body_fails=True)
    search = {"operation": "GET /v1/orders/search", "query": {"q": "{id}"}}
    believe(file, "/v1/orders", draft_notifies=False, notices="GET /v1/messages", search_lags=False, search=search)
    vars(vendor).update(change)
    ran = check()
    assert {field for _, _, field in ran.found} == broken
    assert [each["observed"] is None for each in ran.json["probes"]] == [False] * 4
    contract("accept", file)
    vars(vendor).update(change)
    assert check().found == set()


def test_without_leave_only_reads_are_sent_and_they_use_listed_ids(check, vendor):
    refund = vendor.create("refunds", order="ord_1", amount=1)
    ran = check(writes=False)
    assert {method for method, *_ in vendor.requests} == {"GET"}
    assert vendor.sent("GET", f"/v1/refunds/{refund['id']}")
    assert "--allow-writes" in ran.json["not_checked"][CREATE]


def test_recipients_are_only_those_named(check, vendor):
    assert "--recipient" in check(examples=3).json["not_checked"]["POST /v1/messages"]
    assert vendor.sent("POST", "/v1/messages") == []
    check("--recipient", "+15005550006", "--recipient", "me@team.test", examples=3)
    messages = vendor.sent("POST", "/v1/messages")
    assert len(messages) > 1
    assert {each["to"] for each in messages} == {"me@team.test"}


def test_only_what_the_check_made_is_deleted(check, vendor):
    theirs = vendor.create("orders", amount=1)
    vendor.intercept = lambda method, path, args: method == "POST" and (402, {"error": "declined"})
    vendor.create("refunds", order=theirs["id"], amount=1)
    assert "deletes only" in check().json["not_checked"]["DELETE /v1/orders/{order}"]
    assert vendor.sent("DELETE") == []


def test_writing_stops_when_replies_say_live_mode(check, vendor):
    vendor.intercept = lambda method, path, args: (200, {"id": "ord_1", "livemode": True})
    ran = check()
    assert (ran.code, len(vendor.sent("POST"))) == (2, 1)
    assert "live mode" in ran.text


@pytest.mark.parametrize("key", ["sk_live_abcdef123", "rk_live_abcdef123", "EZAKabcdef123456"])
def test_a_live_key_is_refused_unsent_and_unprinted(check, vendor, monkeypatch, key):
    monkeypatch.setenv("INDOUBT_CONTRACT_API_KEY", key)
    ran = check()
    assert (ran.code, vendor.requests) == (2, [])
    assert "live key" in ran.text
    assert "abcdef" not in ran.text


@pytest.mark.parametrize("status", [400, 401])
def test_a_key_that_the_server_quotes_is_not_printed_or_kept(check, file, vendor, monkeypatch, status):
    monkeypatch.setenv("SHOP_KEY", "plain-hunter2")
    vendor.intercept = refuses_refunds(status, {"error": "bad request from plain-hunter2"})
    ran = check("--credential-env", "SHOP_KEY")
    assert vendor.requests[0][3]["authorization"] == "Bearer plain-hunter2"
    assert "bad request from" in ran.text
    assert "hunter2" not in ran.text + "".join(each.read_text() for each in file.parent.rglob("*.json"))


def test_rate_limits_are_honoured(check, vendor, waits):
    limits = [(429, {"error": "slow down"}, ("Retry-After", 7))]
    vendor.intercept = lambda *request: limits and limits.pop()
    assert check("--rate", 4).code == 0
    assert vendor.requests[0][:3] == vendor.requests[1][:3]
    assert (waits[1], min(waits[1:])) == (7, 0.25)


@pytest.mark.parametrize("status", [404, 503])
def test_a_target_that_answers_nothing_is_no_pass(check, vendor, status):
    vendor.intercept = lambda *request: (status, {"error": "no"})
    ran = check()
    assert ran.code == 2
    assert "no operation was checked" in ran.text


def test_an_unreachable_target_and_a_missing_one(contract, file):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held and not listening, so nobody else can be there
        ran = contract("check", file, "--against", f"http://127.0.0.1:{ours.getsockname()[1]}")
    assert ran.code == 2
    assert "cannot be reached" in ran.text
    assert contract("check", file).code == 2


def test_without_schemathesis_it_says_what_to_install(check, monkeypatch):
    monkeypatch.setattr(transports, "find_spec", lambda name: None if name == "schemathesis" else True)
    ran = check(examples=1)
    assert ran.code == 2
    assert "pip install 'pytest-indoubt[contract]'" in ran.text
    assert check(examples=0).code == 0


HAND_WRITTEN = """
openapi: 3.1.0
servers: [{url: "https://api.shop.test/v1"}]
paths:
  /refunds:
    get:
      responses:
        200:
          content:
            application/json:
              schema: {properties: {data: {items: {$ref: "#/components/schemas/refund"}}, has_more: {type: boolean}}}
  /refunds/{id}:
    get:
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        200: {content: {application/json: {schema: {$ref: "#/components/schemas/refund"}}}}
components:
  schemas:
    refund:
      additionalProperties: true
      properties:
        status:
          enum:
            - pending  # most are
"""


def test_a_contract_written_by_hand(check, contract, file, vendor):
    file.write_text(HAND_WRITTEN)
    vendor.create("refunds", order="ord_1", amount=1)
    assert check().found == {
        ("enum-value", "GET /refunds", "data[].status"),
        ("enum-value", "GET /refunds/{id}", "status"),
    }
    contract("accept", file)
    assert '- pending  # most are\n            - "succeeded"' in file.read_text()
    vendor.intercept = lambda method, path, args: path != "/v1/refunds" and (400, {"error": "`view` is required"})
    assert check().found == {("parameter-required", "GET /refunds/{id}", "view")}
