"""What the jobs share: a vendor's documents, and the switches that plant a regression."""

import json
import os

import requests

API = "https://api.depot.example/v1"
ORDER = {
    "id": 4412,
    "status": "paid",
    "currency": "usd",
    "amount": 4800,
    "tags": ["newsletter", "stockist", "brightpearl"],
    "subject": "Chargeback: Halvorsen lantern [RMA-88213]",
    "reference": "PO-7731904",
    "loyalty_number": 58830217,
    "source_name": "faire",
    "customer": {
        "name": "Ingrid Vasquez",
        "email": "ingrid@northwold.test",
        "phone": "+442079460321",
        "company": "Northwold Trading GmbH",
        "date_of_birth": "1951-04-12",
        "address": {"line1": "12 Harbour Row", "city": "Tromso", "zip": "99723"},
    },
    "rep": {"name": "Caleb Oyelaran", "email": "caleb@lumenhaus.test"},
    "lines": [
        {"title": "Halvorsen lantern", "sku": "HALV-LNT", "vendor": "Okonkwo", "quantity": 2, "price": 1500},
        {"title": "Tindra wick", "sku": "TIND-WCK", "vendor": "Marlowe", "quantity": 3, "price": 400},
        {"title": "Zephyr voucher", "sku": "ZEPH-VCH", "vendor": "Okonkwo", "quantity": 1, "price": 600},
    ],
    "depots": [{"id": 7, "name": "Zwolle"}, {"id": 8, "name": "Aarhus"}, {"id": 9, "name": "Kaunas"}],
}
PEOPLE = [
    {"id": n, "email": f"buyer{n}@{'northwold' if n % 3 else 'lumenhaus'}.test", "amount": 100 + n} for n in range(30)
]
JOBS = {}


def job(*hinging, arrange=None):
    """`hinging` are the regressions that change a value which the job works out from a replaced one."""

    def register(function):
        JOBS[function.__name__] = function, hinging, arrange
        return function

    return register


def vendor(environ, start_response):
    start_response("200 OK", [("Content-Type", "application/json")])
    document = {"/v1/order": ORDER, "/v1/people": PEOPLE}.get(environ["PATH_INFO"], {"id": 1})
    return [json.dumps(document).encode()]


def has(regression):
    return os.environ.get("REGRESSION") == regression


def fetch(what="order"):
    return requests.get(f"{API}/{what}", timeout=5).json()


def post(path, **body):
    requests.post(f"{API}/{path}", json=body, timeout=5).raise_for_status()


def credit(order, amount, **more):
    """Each job's main write, in which the regressions are planted."""
    if has("extra"):
        post("vouchers", amount=500)
    if not has("drop"):
        payee = order["rep" if has("recipient") else "customer"]["email"]
        post("credits", email=payee, amount=amount * 2 if has("amount") else amount, **more)
