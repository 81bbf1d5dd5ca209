"""Our subset against Shopify's own schemas, and what happens at its edge."""

import gzip
import json

import graphql
import pytest

from fakes.shopify.bench import Bench
from indoubt.service import UnknownRoute
from indoubt_fakes.shopify.fields import COMPUTED
from indoubt_fakes.shopify.graph.schema import exists_in, is_complete, is_slip, schema
from indoubt_fakes.shopify.mutations import WRITES
from indoubt_fakes.shopify.queries import READS


@pytest.fixture(scope="module", params=["2026-01", "2026-10"])
def vendor(request, shared):
    with gzip.open(shared / f"vendors/traffic/shopify/dev-mcp/admin_{request.param}.json.gz") as file:
        dump = json.load(file)
    return request.param, {each["name"]: each for each in dump.get("data", dump)["__schema"]["types"]}


def spelled(type_):
    return type_["name"] or {"NON_NULL": "{}!", "LIST": "[{}]"}[type_["kind"]].format(spelled(type_["ofType"]))


def pairs(vendor):
    """Each of our types, with its members and with Shopify's."""
    version, types = vendor
    for name, ours in schema().type_map.items():
        members = getattr(ours, "fields", None) or getattr(ours, "values", None)
        if members and not name.startswith("__") and (name in types or version == "2026-10"):
            real = types[name]["fields"] or types[name]["inputFields"] or types[name]["enumValues"]
            live = {key: each for key, each in members.items() if exists_in(version, f"{name}.{key}")}
            yield ours, live, {each["name"]: each for each in real}


def test_every_member_is_shopifys_with_the_same_type(vendor):
    wrong = []
    for type_, ours, real in pairs(vendor):
        for name, member in ours.items():
            if name not in real or (hasattr(member, "type") and str(member.type) != spelled(real[name]["type"])):
                wrong.append(f"{type_}.{name}")
                continue
            arguments = {each["name"]: spelled(each["type"]) for each in real[name].get("args", ())}
            mine = {key: str(each.type) for key, each in getattr(member, "args", {}).items()}
            mine = {key: each for key, each in mine.items() if exists_in(vendor[0], f"{type_}.{name}({key})")}
            if not (mine == arguments if type_.name == "Mutation" else mine.items() <= arguments.items()):
                wrong.append(f"{type_}.{name}()")
    assert wrong == []


def test_no_real_name_is_taken_for_a_mistake(vendor):
    blamed = []
    for type_, ours, real in pairs(vendor):
        blamed += [f"{type_}.{name}" for name in real.keys() - ours.keys() if is_complete(type_) or is_slip(name, ours)]
        for name in real.keys() & ours.keys():
            mine = getattr(ours[name], "args", {})
            lacking = {each["name"] for each in real[name].get("args", ())} - mine.keys()
            blamed += [f"{type_}.{name}({each})" for each in lacking if is_slip(each, mine)]
    assert blamed == []


def test_the_schema_and_the_tables_name_the_same_fields():
    assert (set(schema().query_type.fields), set(schema().mutation_type.fields)) == (set(READS), set(WRITES))
    assert [name for name in COMPUTED if name.split(".")[1] not in schema().type_map[name.split(".")[0]].fields] == []


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("{ draftOrders(first: 1) { nodes { id } } }", "draftOrders"),
        ("{ orders(first: 1) { nodes { risk { recommendation } } } }", "risk"),
        ("{ orders(first: 1, sortKey: TOTAL_PRICE) { nodes { id } } }", "TOTAL_PRICE"),
        ('{ orders(first: 1, savedSearchId: "gid://shopify/SavedSearch/1") { nodes { id } } }', "savedSearchId"),
        ('{ orders(first: 1, query: "risk_level:high") { nodes { id } } }', "risk_level"),
        ('{ node(id: "gid://shopify/Order/1") { ... on DraftOrder { id } } }', "DraftOrder"),
        ('mutation { orderUpdate(input: {id: "gid://shopify/Order/1", localizedFields: []}) { order { id } } }', "loc"),
    ],
)
def test_what_shopify_has_and_we_lack_is_not_modelled(query, name):
    with pytest.raises(UnknownRoute, match=f"{name}.* not modelled"):
        Bench().ask(query)


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("{ orders(first: 1) { nodes { total_price } } }", "undefinedField"),
        ("{ orders(first: 1) { nodes { cancelledat } } }", "undefinedField"),
        ("{ orders(first: 1) { nodes { canceledAt } } }", "undefinedField"),
        ("{ orders(first: 1) { pageInfo { total } } }", "undefinedField"),
        ("{ order { id } }", "missingRequiredArguments"),
        ('{ order(id: "1001") { id } }', "argumentLiteralsIncompatible"),
        ("{ order(id: $id) { id } }", "variableNotDefined"),
        ("query($id: ID!) { order(id: $id) { id } }", "INVALID_VARIABLE"),
        ("{ shop }", "selectionMismatch"),
        ("{ ...A } fragment A on QueryRoot { ...A }", "infiniteLoop"),
    ],
)
def test_a_sure_mistake_gets_shopifys_error(query, code):
    answer = Bench().ask(query)
    assert [error["extensions"]["code"] for error in answer["errors"]] == [code]
    assert "data" not in answer


def test_every_field_of_every_object_can_be_read():
    bench = Bench()
    variant = bench.shop.create_variant("MUG", available=3)
    address = {"lastName": "Roe", "countryCode": "US"}
    note = {"namespace": "a", "key": "b", "type": "json", "value": "{}"}
    items = [{"variantId": variant["id"], "quantity": 2, "taxLines": [{"title": "VAT", "rate": "0.2"}]}]
    order = bench.shop.create_order(
        items=items, shipping="4", shippingAddress=address, metafields=[note], fulfillmentStatus="FULFILLED"
    )
    refund = {"orderId": order["id"], "refundLineItems": [{"lineItemId": order["lineItems"][0], "quantity": 1}]}
    bench.ask("mutation($input: RefundInput!) { refundCreate(input: $input) { refund { id } } }", input=refund)
    required = {"key": '"b"', "names": '["on_hand"]', "first": "1"}
    required |= {"locationId": f'"{bench.shop.location()["id"]}"', "inventoryItemId": f'"{variant["inventoryItem"]}"'}

    def everything(type_, depth):
        for name, field in type_.fields.items():
            inner = graphql.get_named_type(field.type)
            arguments = " ".join(f"{each}: {required[each]}" for each in field.args if each in required)
            head = f"{name}({arguments})" if arguments else name
            if graphql.is_leaf_type(inner):
                yield head
            elif depth:
                yield f"{head} {{ __typename {' '.join(everything(inner, depth - 1))} }}"

    stored = [each["id"] for type_ in bench.shop.types for each in bench.shop.store.all(type_.name)]
    nodes = [(gid, schema().type_map[gid.split("/")[3]]) for gid in stored if "RefundLineItem" not in gid]
    assert len(nodes) >= 15
    for gid, type_ in nodes:
        answer = bench.ask(
            f'{{ node(id: "{gid}") {{ ... on {type_} {{ {" ".join(everything(type_, 1))} }} }} }}', "2026-10"
        )
        assert answer.get("errors") is None
        assert answer["data"]["node"]["id"] == gid
