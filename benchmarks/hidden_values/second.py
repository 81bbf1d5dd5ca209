"""12 more model-written jobs, first run after replay had been fitted to the others."""

import collections
import configparser
import datetime
import fnmatch
import operator
import types
from decimal import Decimal

import requests
import sqlalchemy as sa
from kit import API, credit, fetch, job, post

settings = configparser.ConfigParser()
settings.read_string("[commission]\nokonkwo = 0.15\nmarlowe = 0.05\n")


@job("amount")
def rate_from_an_ini_file(task):
    order = fetch()
    line = order["lines"][0]
    rate = Decimal(settings.get("commission", line["vendor"].lower(), fallback="0"))
    credit(order, int(line["price"] * rate))


@job()
def glob_rules(task):
    order = fetch()
    for pattern, queue in [("*@acme.test", 1), ("*@northwold.*", 2), ("*", 9)]:
        if fnmatch.fnmatch(order["customer"]["email"], pattern):
            return credit(order, 410, queue=queue)
    return None


@job()
def age_from_a_birth_date(task):
    order = fetch()
    born = datetime.date.fromisoformat(order["customer"]["date_of_birth"])
    if 65 <= datetime.date.today().year - born.year < 100:
        credit(order, 650)


class Router:
    def __init__(self, order):
        self.order = order

    def dispatch(self):
        getattr(self, "on_" + self.order["source_name"], self.ignore)()

    def on_faire(self):
        credit(self.order, 90)

    def ignore(self):
        pass


@job()
def method_by_name(task):
    Router(fetch()).dispatch()


@job()
def sqlalchemy_look_up(task):
    order = fetch()
    engine = sa.create_engine("sqlite://")
    stock = sa.Table("stock", sa.MetaData(), sa.Column("sku", sa.String), sa.Column("bin", sa.Integer))
    with engine.begin() as db:
        stock.create(db)
        db.execute(stock.insert().values(sku="HALV-LNT", bin=14))
        place = db.execute(sa.select(stock.c.bin).where(stock.c.sku == order["lines"][0]["sku"])).scalar()
    engine.dispose()
    if place:
        credit(order, 75, bin=place)


@job()
def counter_of_vendors(task):
    order = fetch()
    counts = collections.Counter(map(operator.itemgetter("vendor"), order["lines"]))
    if counts["Okonkwo"] >= 2:
        credit(order, 200)


@job()
def first_in_the_alphabet(task):
    order = fetch()
    credit(order, 200, depot=min(order["depots"], key=lambda each: each["name"])["id"])


@job()
def tags_less_one(task):
    order = fetch()
    tags = [tag for tag in order["tags"] if tag != "brightpearl"]
    requests.put(f"{API}/orders/{order['id']}", json={"tags": [*tags, "synced"]}, timeout=5)
    credit(order, 60)


@job()
def keyword_scores(task):
    ticket = types.SimpleNamespace(**fetch())
    weights = {"lawyer": 5, "halvorsen": 3, "urgent": 2, "gdpr": 4, "press": 4, "recall": 6, "tindra": 1}
    score = sum(weight for word, weight in weights.items() if word in ticket.subject.casefold())
    credit(vars(ticket), 500, priority="high" if score >= 3 else "low")


@job()
def check_digit(task):
    order = fetch()
    if sum(int(digit) for digit in str(order["loyalty_number"])) % 17:
        raise ValueError("mistyped loyalty number")
    credit(order, 45)


@job()
def dialling_code_and_initials(task):
    order = fetch()
    customer = order["customer"]
    region = "london" if customer["phone"][:5] == "+4420" else "other"
    credit(order, 45, region=region, initials="".join(part[0] for part in customer["name"].split()))


@job()
def look_up_with_a_handler(task):
    order = fetch()
    try:
        rank = ["Bergen", "Tromso", "Oslo"].index(order["customer"]["address"]["city"])
    except ValueError:
        post("reviews", order=order["id"])
    else:
        credit(order, 800, rank=rank)
