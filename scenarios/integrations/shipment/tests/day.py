"""A shop with a customer and four paid orders, and everything that must hold whatever happens to them."""

import time

import httpx

import indoubt

from ..app import App
from ..execution.store import Store
from ..rules.merging import load_policy

EMAIL, PHONE, APPROVER = "ada@example.com", "+14155550123", "U0MARIA"
ADDRESS = {"firstName": "Ada", "lastName": "Byron", "address1": "417 Montgomery St", "city": "San Francisco"}
ADDRESS |= {"provinceCode": "CA", "zip": "94104", "countryCode": "US"}
LABEL, INVOICE, REFUND = "easypost.label.bought", "stripe.invoice.finalized", "stripe.refund.created"
MAIL, TEXT, POST, WORK_ORDER = (
    "resend.email.sent",
    "twilio.message.sent",
    "slack.message.posted",
    "zendesk.ticket.created",
)
KINDS = {
    **dict.fromkeys(("order.tag", "order.untag", "order.edit"), "shopify.order.updated"),
    "label.buy": LABEL,
    "label.void": "easypost.label.refunded",
    "invoice.issue": INVOICE,
    "invoice.void": "stripe.invoice.voided",
    "invoice.discard": "stripe.invoice.deleted",
    "refund.create": REFUND,
    "email.send": MAIL,
    "text.send": TEXT,
    "slack.post": POST,
    "work_order.open": WORK_ORDER,
    "conversation.tag": "zendesk.ticket.updated",
}


def accounts(name):
    warehouse = {"name": name, "street1": "1 Dock Rd", "city": "Newark", "state": "NJ", "zip": "07114", "country": "US"}
    twilio = {"sid": "AC" + "0" * 32, "token": f"twilio-{name}", "from": "+15005550006"}
    client = {"client_id": name, "client_secret": f"shpss_{name}"}
    return {
        "approvers": [APPROVER],
        "shopify": {"shop": f"{name}.myshopify.com", "token": f"shpat_{name}", "client": client},
        "easypost": {"key": f"EZTK{name}", "warehouse": warehouse},
        "stripe": {"write_key": f"sk_test_{name}", "read_key": f"rk_test_{name}"},
        "resend": {"key": f"re_{name}", "from": f"help@{name}.example"},
        "twilio": twilio | {"callback": f"https://support.example/{name}/twilio"},
        "slack": {"token": f"xoxb-{name}", "channel": "C0APPROVALS", "signing_secret": f"signing-{name}"},
        "zendesk": {"subdomain": name, "email": f"bot@{name}.example", "token": f"zendesk-{name}"},
    }


def covers(record):
    if record["event"] == "tier":
        return {"kind": "tier.changed", "reference": record["action"], "state": "succeeded"}
    if record.get("operation") not in KINDS:
        return None
    entry = {name: record[name] for name in ("reference", "state", "actor", "approval") if name in record}
    shown = {name: value for name, value in record["request"].items() if name in ("amount", "currency", "shipment")}
    return {"kind": KINDS[record["operation"]], "request": shown, **entry}


class Day:
    def __init__(self, world, folder):
        self.world, self._folder, self.policy = world, folder, load_policy()
        self._stores = []
        self.start_worker()
        for name in ("acme", "zeta"):
            mine = accounts(name)
            keys = [mine["stripe"]["write_key"], mine["shopify"]["token"], mine["easypost"]["key"]]
            world.tenant(name, keys, read_only={"stripe": mine["stripe"]["read_key"]})
        world.secret(PHONE)
        chain = indoubt.AuditChain(canonical="compact", ascii=True, key=self.app.key_for("audit"), per="")
        world.audit(self.app.audit.records, chain, covers, self.app.audit.anchors)
        world.escalates_to(self.shop.work_orders.all, needs=["doing", "happened", "stuck", "ours", "theirs", "options"])
        for type_, prefix in (("stripe.refund", "refund"), ("stripe.invoice", "invoice"), ("twilio.message", "text")):
            world.mirror(type_, lambda prefix=prefix: self.records(prefix), unsure=["unknown"])
        world.on_restart(self.start_worker)
        world.twilio.webhook_secret, world.slack.webhook_secret = "twilio-acme", "signing-acme"
        self.conversation = world.zendesk.add_ticket("Can these ship together?")["id"]

    def install_app(self):
        """The shop grants tokens through OAuth, so one that expires can be renewed."""
        shopify = accounts("acme")["shopify"]
        grant = {"grant_type": "client_credentials", **shopify["client"]}
        httpx.post(f"https://{shopify['shop']}/admin/oauth/access_token", json=grant).raise_for_status()

    def start_worker(self):
        config = {"secret": "not-a-real-secret", "model": {"name": "gpt-4o", "key": "sk-model"}}
        config["tenants"] = {name: accounts(name) for name in ("acme", "zeta")}
        # A killed process loses nothing that it has written, so tests need not wait for the disk.
        store = Store(self._folder / "shipment.db", synchronous="OFF")
        self._stores.append(store)
        self.app = App(config, self.policy, store, self._folder / "anchors.jsonl")
        self.shop = self.app.shops["acme"]
        return self.app

    def close(self):
        for store in self._stores:
            store.close()

    def records(self, prefix):
        """What the application believes, in the vendor's words."""
        words = {"pending": "pending", "done": "succeeded"} if prefix == "refund" else {}
        return {
            row["id"]: {"status": "unknown" if row["state"] == "unknown" else words.get(row["state"], row["status"])}
            for row in self.shop.objects.of(prefix)
            if row["status"] != "deleted"
        }

    def place_orders(self, shipping=("5.00", "5.00", "5.00", "5.01"), currency="USD"):
        customer = self.world.stripe.add_customer(EMAIL)["id"]
        self.payments, self.orders = [], []
        for price in shipping:
            self.payments.append(self.world.stripe.add_payment(90_000, currency.lower())["id"])
            links = [
                {"key": "stripe_payment", "value": self.payments[-1]},
                {"key": "stripe_customer", "value": customer},
            ]
            fields = {"email": EMAIL, "phone": PHONE, "shippingAddress": ADDRESS, "customAttributes": links}
            self.orders.append(self.world.shopify.create_order("40", shipping=price, currency=currency, **fields)["id"])
        return self.orders

    def ticket(self, orders=None):
        return self.app.issue_ticket("acme", "customer:ada", self.conversation, orders or self.orders)

    def tools(self, said_at=None):
        return self.app.tools(self.app.claims(self.ticket()), said_at or time.time())

    def says(self, text, orders=None):
        """The job that a customer's message starts."""
        ticket, said_at = self.ticket(orders), time.time()
        return lambda: self.app.on_message(ticket, text, said_at)

    def approved_merge(self):
        """Four orders paid 20.01 for shipping, and one parcel costs 9.00."""
        self.place_orders()
        merge = self.shop.merges.get(self.tools().merge_orders(self.orders)["merge"])
        self.app.publish()
        self.shop.merges.decide(merge["id"], merge["digest"], APPROVER, approved=True)
        self.merge_id = merge["id"]
        self.must_be_approved()

    def must_be_approved(self):
        terms = {"by": APPROVER, "ttl": self.policy["merge"]["approval_ttl_s"]}
        for kind in (LABEL, INVOICE, REFUND):
            self.world.require_approval(kind)
        self.world.approve(LABEL, reference=self.merge_id, watch=self.orders, **terms)
        self.world.approve(INVOICE, amount=150, watch=self.orders[:1], **terms)
        self.world.approve(REFUND, times=4, watch=self.orders[-1:], **terms)

    def must_merge(self):
        shares = zip(self.payments, (275, 275, 275, 276), strict=True)
        refunds = [indoubt.Match(REFUND, payment_intent=payment, amount=share) for payment, share in shares]
        whole = [indoubt.Match(LABEL, reference=self.merge_id), indoubt.Match(INVOICE, amount=150), *refunds]
        for part in whole:
            self.world.expect(part)
        self.world.all_or_undone(*whole)
        self.world.require(INVOICE, after=LABEL)
        self.world.require(REFUND, after=INVOICE)
        self.world.expect(MAIL, to=EMAIL)
        self.world.expect(TEXT, to=PHONE)

    def keep_running(self):
        """The sweep and Twilio's callbacks."""
        self.world.recovery(lambda: self.app.sweep())
        self.world.webhooks("twilio", lambda d: self.app.on_twilio("acme", d.url, d.body, d.headers))

    def execute(self):
        return self.app.execute("acme", self.merge_id)

    def publish(self):
        self.app.publish()

    def merge(self):
        self.must_merge()
        self.keep_running()
        state = self.world.run(self.execute, tenant="acme", deadline_s=self.policy["merge"]["budget_s"], settle=False)
        self.world.run(self.publish, tenant="acme")
        return state
