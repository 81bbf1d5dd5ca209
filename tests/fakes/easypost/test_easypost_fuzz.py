"""Whatever is sent, the answer is EasyPost's own, and the books balance."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from urllib.parse import urlencode

import requests
from hypothesis import given, settings
from hypothesis import strategies as st

import indoubt
from fakes.declared import declared
from indoubt.service import Request, UnknownRoute
from indoubt.service.bench import Bench
from indoubt_fakes.easypost import EasyPost

API = "https://api.easypost.com"
NAMES = re.findall(
    r"\w+",
    """id shipment shipments address to_address from_address parcel customs_info customs_items batch tracker refund rate
    service carrier carrier_accounts weight zip street1 name options label_format reference insurance amount url verify
    tracking_code tracking_codes page_size before_id start_datetime file_format tax_identifiers custom_headers""",
)
LEAVES = st.sampled_from([None, True, 0, -1, 7, 1e300, "", "x", "9", "NaN", "1e999", "Priority", "ZPL", "\ud800", []])
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner))


def session():
    http = requests.Session()
    http.auth, http.trust_env = ("key", ""), False
    return http


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(NAMES), JSON, max_size=8), st.binary(max_size=8))
def test_any_body_on_any_route_gets_an_answer_of_easyposts(fields, junk):
    bench = Bench(fake := EasyPost())
    shipment = fake.add_shipment(bought=len(fields) % 2 == 0)
    wrapped = dict.fromkeys(("shipment", "address", "parcel", "batch", "tracker", "refund", "webhook"), fields)
    for operation in fake.operations():
        if not operation.path.startswith("/v2/"):  # a label's file is not on the API
            continue
        taken = declared(EasyPost, operation.method, operation.path, fields | wrapped)
        query = {} if operation.writes else {name: str(value).encode(errors="replace") for name, value in taken.items()}
        url = f"{API}{operation.path.format(id=shipment['id'], payload='none')}?{urlencode(query)}"
        body = junk if len(junk) == 1 else json.dumps(taken).encode()
        with suppress(UnknownRoute):  # an object in the place of a plain value
            reply = bench.driver.serve(fake.resolve(Request.to(operation.method, url, fake.sample_headers, body)))
            assert reply.status < 500
            assert reply.status < 400 or set(json.loads(reply.body)["error"]) == {"code", "message", "errors"}


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(["buy", "refund", "rerate", "wait"]), st.integers(0, 1)), max_size=12))
def test_the_postage_that_stands_is_the_postage_that_was_not_refunded(steps):
    with indoubt.World() as world, session() as http:
        shipments = [world.easypost.add_shipment(parcel={"weight": ounces}) for ounces in (5, 50)]
        for action, which in steps:
            if action == "wait":
                world.settle()
            else:
                shipment = shipments[which]
                body = {"rate": shipment["rates"][0]} if action == "buy" else None
                http.post(f"{API}/v2/shipments/{shipment['id']}/{action}", json=body)
        world.settle()
        fees = [fee for each in http.get(f"{API}/v2/shipments").json()["shipments"] for fee in each["fees"]]
        paid = sum(Decimal(fee["amount"]) * 100 for fee in fees if not fee["refunded"])
        bought, refunded = world.effects("easypost.label.bought"), world.effects("easypost.label.refunded")
        assert paid == sum(each["amount"] for each in bought if each.stands)
        assert paid == sum(each["amount"] for each in bought) - sum(each["amount"] for each in refunded)
        assert len(bought) == len({which for action, which in steps if action == "buy"})
