"""24 model-written jobs that look at a value which redaction replaces. Replay was fitted to these."""

import dataclasses
import enum
import hashlib
import logging
import os
import re
import sqlite3
import zlib
from typing import Literal

import httpx
import pydantic
import stripe
from kit import API, credit, fetch, has, job, post
from slack_sdk import WebClient

log = logging.getLogger(__name__)
os.environ["PARTNER_DOMAINS"] = "northwold.test,elsewhere.test"
REBATES = {"HALV-LNT": 120, "TIND-WCK": 15, "ZEPH-VCH": 0}
RMA = re.compile(r"\[RMA-(\d{5})\]")


@job()
def tag_in_list(task):
    order = fetch()
    if "stockist" in order["tags"]:
        credit(order, order["amount"] // 10)


@job()
def subject_prefix(task):
    order = fetch()
    if not order["subject"].lower().startswith("chargeback: halvorsen"):
        log.info("ignoring %s", order["subject"])
        return
    credit(order, order["amount"])


@job("amount")
def mapping_by_sku(task):
    order = fetch()
    credit(order, sum(REBATES[line["sku"]] * line["quantity"] for line in order["lines"]))


@job()
def mapping_by_domain(task):
    order = fetch()
    desk = {"northwold.test": 3, "acme.test": 4}.get(order["customer"]["email"].split("@")[1], 1)
    credit(order, 900, desk=desk)


@job()
def domains_from_the_environment(task):
    order = fetch()
    if order["customer"]["email"].rpartition("@")[2] in os.environ["PARTNER_DOMAINS"].split(","):
        credit(order, 250)


@job()
def pattern_with_a_group(task):
    order = fetch()
    if found := RMA.search(order["subject"]):
        credit(order, order["amount"], rma=found.group(1))


@job()
def row_in_a_database(task):
    order = fetch()
    db = sqlite3.connect(":memory:")
    db.executescript("create table partners (company, tier); insert into partners values ('Northwold Trading GmbH', 2)")
    cursor = db.cursor()
    cursor.execute("select tier from partners where company = ?", (order["customer"]["company"],))
    row = cursor.fetchone()
    db.close()
    if row is not None:
        credit(order, 700, tier=row[0])


@job()
def bucket_by_hash(task):
    order = fetch()
    credit(order, 300, cohort=zlib.crc32(order["customer"]["email"].encode()) % 97)


@job()
def also_writes_it(task):
    order = fetch()
    if "brightpearl" in order["tags"]:
        credit(order, 300, origin="brightpearl")


class Source(enum.Enum):
    WEB = "web"
    FAIRE = "faire"


@job("amount")
def enum_by_value(task):
    order = fetch()
    credit(order, 150 if Source(order["source_name"]) is Source.FAIRE else 50)


@job()
def intersection(task):
    order = fetch()
    if set(order["tags"]) & {"stockist", "reseller"}:
        credit(order, 480)


@job()
def id_by_name(task):
    order = fetch()
    depot = next(each["id"] for each in order["depots"] if each["name"] == "Kaunas")
    credit(order, 480, depot=depot)


@job("amount")
def sum_of_some_lines(task):
    order = fetch()
    credit(order, sum(each["price"] * each["quantity"] for each in order["lines"] if each["vendor"] == "Okonkwo"))


@job()
def match_statement(task):
    order = fetch()
    match order["customer"]["address"]["city"]:
        case "Oslo" | "Bergen":
            post("couriers", order=order["id"])
        case "Tromso":
            credit(order, 1200)
        case _:
            log.warning("no rule")


@job()
def two_conditions(task):
    order = fetch()
    is_partner = order["customer"]["company"].endswith("Trading GmbH") and "Northwold" in order["customer"]["company"]
    is_stockist = any(tag == "stockist" for tag in order["tags"])
    if is_partner and is_stockist:
        credit(order, 333)


@job()
def guard_that_does_not_fire(task):
    order = fetch()
    if "fraudwatch" in order["tags"] or order["customer"]["email"].endswith("@mailinator.test"):
        return
    key = hashlib.sha256(order["reference"].encode()).hexdigest()
    credit(order, order["amount"], idempotency_key=key)


@dataclasses.dataclass
class Buyer:
    name: str
    email: str

    @property
    def is_staff(self):
        return self.email.endswith("@lumenhaus.test")


@job()
def long_loop(task):
    order = fetch()
    for each in fetch("people"):
        if Buyer("", each["email"]).is_staff:
            post("perks", person=each["id"], amount=each["amount"])
    credit(order, 100)


@job()
def no_decision(task):
    order = fetch()
    buyer = Buyer(order["customer"]["name"].strip(), order["customer"]["email"].lower())
    log.info("crediting %s with %d tags", buyer.name, len(order["tags"]))
    credit(order, 100, note=f"Hello {buyer.name.split()[0]}", tags=sorted(order["tags"]))


class Order(pydantic.BaseModel):
    source_name: Literal["web", "faire"]
    amount: int


@job("amount")
def validated_by_pydantic(task):
    order = fetch()
    credit(order, Order.model_validate(order).amount)


@job()
def number_in_a_reference(task):
    order = fetch()
    credit(order, 100, ledger=int(order["reference"].split("-")[1]) % 1000)


@job()
async def async_with_a_table_of_handlers(task):
    async with httpx.AsyncClient() as client:
        order = (await client.get(f"{API}/order")).json()
    handlers = {"web": lambda: post("receipts", order=order["id"]), "faire": lambda: credit(order, 720)}
    handlers[order["source_name"]]()


@job()
def postal_code_in_a_set(task):
    order = fetch()
    if order["customer"]["address"]["zip"] in {"99723", "99950"}:
        credit(order, 2000)


def a_payment(world):
    return {"payment": world.stripe.add_payment(5000, metadata={"reseller": "Kestrelwick"})["id"]}


@job(arrange=a_payment)
def stripe_metadata(task):
    stripe.api_key = "sk_test_example"
    payment = stripe.PaymentIntent.retrieve(task["payment"])
    if payment.metadata["reseller"] != "Kestrelwick":
        raise ValueError("not ours to refund")
    stripe.Refund.create(payment_intent=payment.id, amount=1000 if has("amount") else 500)
    credit(fetch(), 100)


def channels(world):
    for name in ("okonkwo-desk", "tindra-desk"):
        world.slack.add_channel(name)


@job(arrange=channels)
def slack_channel_by_name(task):
    slack = WebClient("xoxb-example")
    ids = {each["name"]: each["id"] for each in slack.conversations_list()["channels"]}
    slack.chat_postMessage(channel=ids["tindra-desk"], text="A credit is on its way")
    credit(fetch(), 100)
