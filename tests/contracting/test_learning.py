"""Learning, recordings as targets, accepting, and mistakes in a contract."""

import json

import pytest
import yaml

from contracting.editing import body_of, edited, har, reply_of

API = "https://api.shop.test"


@pytest.fixture
def learn(contract, tmp_path):
    def run(*calls, flags=()):
        ran = contract("learn", har(tmp_path / "seen.har", *calls), "-o", tmp_path / "api.yaml", *flags)
        assert ran.code == 0, ran.text
        return yaml.safe_load((tmp_path / "api.yaml").read_text())

    return run


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("/v1/refunds/re_3Nx9Lk2eZvKYlo2C/cancel", "/v1/refunds/{refund}/cancel"),
        ("/api/v2/tickets/35436.json", "/api/v2/tickets/{ticket}.json"),
        (f"/2010-04-01/Accounts/AC{'1f' * 16}/Messages.json", "/2010-04-01/Accounts/{account}/Messages.json"),
        ("/emails/4ef9a417-02e9-4d39-ad75-9611e0fcc33c", "/emails/{email}"),
        ("/v1/users/ada%40customer.org", "/v1/users/{user}"),
        ("/repos/anonfelozini/shop", "/repos/{repo}/shop"),
        ("/v1/plans/gold", "/v1/plans/{plan}"),
        ("/v1/payment_intents/search", "/v1/payment_intents/search"),
        ("/api/oauth.v2.access", "/api/oauth.v2.access"),
    ],
)
def test_path_parameters(learn, path, template):
    assert list(learn(("GET", API + path, None, {"id": "gold"}))["paths"]) == [template]


def test_types_nullability_enums_and_maps(learn):
    def thing(n):
        rare = {"rare": 1} if n == 0 else {}
        fixed = {"currency": "usd", "gone": None, "address": {"city": "Reno", "state": "NV"}}
        maps = {"metadata": {"order": str(n)}, "by_day": {f"2027-01-{n + 1:02}": n}}
        varied = {"status": ("open", "paid")[n % 2], "tier": ("gold", "tin")[n % 2], "size": n or None, "rate": n / 2}
        return {"id": n + 100, **fixed, **maps, **varied, **rare}

    data = learn(*(("GET", f"{API}/things/{n + 100}", None, thing(n)) for n in range(12)))
    schema = reply_of(data, "/things/{thing}")
    fields = schema["properties"]
    assert data["openapi"] == "3.1.0"
    assert set(fields) - set(schema["required"]) == {"rare"}
    assert (fields["size"]["type"], fields["rate"]["type"], fields["gone"]) == (["integer", "null"], "number", {})
    assert {name: each["enum"] for name, each in fields.items() if "enum" in each} == {
        "status": ["open", "paid"],
        "tier": ["gold", "tin"],
    }
    assert "enum" not in fields["address"]["properties"]["state"]
    assert fields["metadata"] == {"type": "object", "additionalProperties": True}
    assert fields["by_day"] == {"type": "object", "additionalProperties": {"type": "integer"}}


def test_a_few_samples_prove_little(contract, learn, tmp_path):
    data = learn(("POST", f"{API}/things", "amount=5&zip=94107", {"tier": "gold", "size": 1}))
    assert "enum" not in reply_of(data, "/things", "post")["properties"]["tier"]
    assert body_of(data, "/things") == {
        "type": "object",
        "properties": {"amount": {"type": "integer"}, "zip": {"type": "string"}},
    }
    later = [("POST", f"{API}/things", "zip=SW1A", {"tier": "tin", "size": size}) for size in (1, None)]
    ran = contract("check", tmp_path / "api.yaml", "--against", har(tmp_path / "later.har", *later), "--json")
    assert (ran.code, ran.found) == (0, {("field-null", "POST /things", "size")})


def test_no_secret_reaches_the_contract(learn):
    body = {"email": "ada@customer.org", "api_key": "sk_live_abcdef123456"}
    data = learn(("POST", f"{API}/users?token=abcdef123456", body, {"by_owner": {"ada@customer.org": 1}, **body}))
    assert "customer.org" not in json.dumps(data)
    assert "abcdef123456" not in json.dumps(data)


def test_a_contract_is_for_one_vendor(contract, learn, tmp_path):
    calls = [
        ("GET", f"{API}/a", None, {}),
        ("GET", "https://b.test/b", None, {}),
        ("GET", "https://b.test/b", None, {}),
    ]
    assert list(learn(*calls)["paths"]) == ["/a"]  # the output is named api.yaml
    ran = contract("learn", tmp_path / "seen.har", "-o", tmp_path / "api.yaml", "--host", "b.test")
    assert ran.code == 2
    assert "is for api.shop.test" in ran.text


def test_learning_again_adds_operations_and_keeps_marks(learn, tmp_path):
    learn(("GET", f"{API}/a", None, {"n": 1}))
    file = tmp_path / "api.yaml"
    marked = file.read_text().replace("type: integer", "type: string  # says Support")
    file.write_text(marked)
    assert list(learn(("GET", f"{API}/a", None, {"n": 1}), ("GET", f"{API}/b", None, {}))["paths"]) == ["/a", "/b"]
    assert "type: string  # says Support" in file.read_text()


def test_an_operation_that_was_not_seen_is_not_removed(contract, file, tmp_path):
    seen = har(tmp_path / "night.har", ("POST", f"{API}/v1/orders", {"amount": 1}, {"id": "ord_1", "object": "order"}))
    ran = contract("check", file, "--against", seen, "--json")
    assert ran.found == {("field-removed", "POST /v1/orders", "amount")}
    assert "not seen" in ran.json["not_checked"]["POST /v1/refunds"]
    assert contract("check", file, "--against", har(tmp_path / "other.har", ("GET", f"{API}/x", None, {}))).code == 2


def test_a_recorded_refusal_is_a_finding_unless_learning_saw_it(contract, learn, tmp_path):
    def refused(name):
        return "POST", f"{API}/a", {}, {"error": f"{name} is required"}, 400

    learn(("POST", f"{API}/a", {"n": 1}, {}), refused("n"))
    ran = contract("check", tmp_path / "api.yaml", "--against", har(tmp_path / "b.har", *map(refused, "nm")), "--json")
    assert ran.found == {("parameter-required", "POST /a", "m")}


def test_checking_against_what_was_learned_says_that_it_proves_nothing(contract, file, learned):
    ran = contract("check", file, "--against", learned / "day.jsonl")
    assert ran.code == 0
    assert "proves nothing" in ran.text


def test_graphql_has_one_entry_for_each_operation(contract, learn, tmp_path):
    def call(query, data):
        return "POST", f"{API}/graphql", {"query": query, "variables": {"id": "1"}}, {"data": data}

    read, write = "query Read($id: ID!) { order(id: $id) { status } }", "mutation($id: ID!) { close(id: $id) { n } }"
    data = learn(call(read, {"order": {"status": "OPEN"}}), call(write, {"close": {"n": 1}}))
    assert list(data["paths"]) == ["/graphql#Read", "/graphql#close"]
    sdl = tmp_path / "schema.txt"
    sdl.write_text(
        "enum Status {\u00a0OPEN HELD } type Order { status: Status } type Closed { count: Int }\n"
        "type Query { order(id: ID!): Order } type Mutation { close(id: ID!, why: String!): Closed }",
        encoding="utf-8",
    )
    assert contract("check", tmp_path / "api.yaml", "--against", sdl, "--json").found == {
        ("enum-value", "Read", "data.order.status"),
        ("field-removed", "close", "data.close.n"),
        ("parameter-required", "close", "why"),
    }


def test_accept_takes_only_what_is_named_and_keeps_comments(check, contract, file, vendor, tmp_path):
    text = "# Owned by Payments.\n" + file.read_text().replace("enum: [succeeded]", "enum: [succeeded]  # seen so far")
    file.write_text(text)
    vendor.drift = lambda refund: refund.update(status="on_hold", fee=3)
    report = tmp_path / "nightly.json"
    report.write_text(check().text)
    assert contract("accept", file, "no-such-finding").code == 2
    assert contract("accept", file, "enum-value", "--report", report).code == 0
    assert {kind for kind, _, _ in check().found} == {"field-added"}
    assert file.read_text().count("# seen so far") == text.count("# seen so far") == 3
    data = yaml.safe_load(file.read_text())
    assert reply_of(data, "/v1/refunds/{refund}")["properties"]["status"]["x-discovered"] == ["on_hold"]
    assert len(data["x-indoubt"]["accepted"]) == 3
    assert file.read_text().startswith("# Owned by Payments.")


def test_accept_needs_a_check(contract, file):
    ran = contract("accept", file)
    assert ran.code == 2
    assert "has not been checked" in ran.text


STATUS = "paths./v1/refunds.post.responses.200.content.application/json.schema.properties.status"


@pytest.mark.parametrize(
    ("mistake", "place", "hint"),
    [
        ({"type": "strnig"}, f"{STATUS}.type", "Did you mean string"),
        ({"x-relied_on": True}, f"{STATUS}.x-relied_on", "Did you mean x-relied-on"),
        ({"x-handled": "succeeded"}, f"{STATUS}.x-handled", "must be a list"),
        ({"x-unit": "cents"}, f"{STATUS}.x-unit", "minor"),
        ({"$ref": "#/components/schemas/none"}, f"{STATUS}.$ref", "points at nothing"),
    ],
)
def test_a_mistake_is_named_by_its_path(contract, file, mistake, place, hint):
    with edited(file) as data:
        reply_of(data, "/v1/refunds", "post")["properties"]["status"].update(mistake)
    ran = contract("check", file, "--against", "fake")
    assert ran.code == 2
    assert f"{file}: {place}: " in ran.text
    assert hint in ran.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a contract"),
        ("openapi: 3.1.0\npaths: [", "line"),
        ("openapi: 3.1.0\npaths: {}\npaths: {}", "given twice"),
        ("openapi: 3.1.0\npaths: {/a: {gte: {}}}", "paths./a.gte"),
        ("openapi: 3.1.0\nx-indoubt: {version: 2}\npaths: {}", "upgrade"),
        ("openapi: 3.1.0\npaths: {}", "no operation was checked"),
        ("openapi: 3.1.0\nx-indoubt: {version: '1'}\npaths: {}", "no operation was checked"),
    ],
)
def test_a_file_that_is_no_contract(contract, learned, tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    ran = contract("check", tmp_path / "bad.yaml", "--against", learned / "day.jsonl")
    assert ran.code == 2
    assert cause in ran.text


def test_a_region_is_not_an_enum(learn):
    learned = json.dumps(learn(("GET", f"{API}/v1/parcel", None, {"ship_state": "CA", "state": "OPEN"})))
    assert '["OPEN"]' in learned and '["CA"]' not in learned


@pytest.mark.parametrize("code", ["missing_reason", "reason_required"])
def test_an_error_code_names_the_missing_parameter(learn, contract, tmp_path, code):
    learn(("POST", f"{API}/v1/refunds", {"amount": 5}, {"ok": True}))
    later = har(tmp_path / "later.har", ("POST", f"{API}/v1/refunds", {"amount": 5}, {"ok": False, "error": code}))
    ran = contract("check", tmp_path / "api.yaml", "--against", later)
    assert ran.code == 1 and "parameter-required" in ran.text


def test_a_route_that_a_cassettes_filter_has_cut_is_learned_whole(contract, tmp_path):
    request = {"method": "GET", "uri": "https://api.stripe.com/v<N_ID>/customers", "headers": {}, "body": None}
    body = {"string": '{"line<N_ID>": null, "address_line<N_ID>_check": null}'}
    response = {"status": {"code": 200}, "headers": {"Content-Type": ["application/json"]}, "body": body}
    (tmp_path / "cut.yaml").write_text(yaml.safe_dump({"interactions": [{"request": request, "response": response}]}))
    assert contract("learn", tmp_path / "cut.yaml", "-o", tmp_path / "api.yaml").code == 0
    assert list(yaml.safe_load((tmp_path / "api.yaml").read_text())["paths"]) == ["/v1/customers"]
