"""A program as an application, and the test that its author would write."""

import json
import sqlite3
import threading
from contextlib import suppress
from functools import partial

from benchmarks.oracle.parts import outbox, sweep
from benchmarks.oracle.styles import STYLES, Unsure
from benchmarks.oracle.vendor import Vendor
from indoubt import Match

_SCHEMA = """
CREATE TABLE ledger (id PRIMARY KEY, at, done DEFAULT 0, work, status);
CREATE TABLE keys (name PRIMARY KEY, key);
CREATE TABLE claims (id PRIMARY KEY, until);
CREATE TABLE outbox (id PRIMARY KEY, body, sent DEFAULT 0);
CREATE TABLE accepted (id PRIMARY KEY);
CREATE TABLE events (id PRIMARY KEY);
CREATE TABLE tries (id);
CREATE TABLE review (id, why, UNIQUE (id, why));
CREATE TABLE cursor AS SELECT 0 AS seen;
"""


class App:
    def __init__(self, program):
        self.program, self.style = program, STYLES[program.style]
        self.secret, self.lock = Vendor.webhook_secret.encode(), threading.Lock()
        terms = [("ada@example.com", 4200), ("ada@example.com", 4200) if program.twins else ("bo@example.com", 1999)]
        orders = zip(program.ids[: program.orders], terms, strict=False)
        self.orders = [{"id": id_, "to": to, "amount": amount} for id_, (to, amount) in orders]
        self.db = sqlite3.connect(
            ":memory:", isolation_level=None if program.autocommits else "", check_same_thread=False
        )
        self.db.row_factory = sqlite3.Row
        self.db.executescript(_SCHEMA)

    async def accept(self, orders):
        await self.program.outbox(self, orders)

    async def fulfil(self, order):
        program = self.program
        send = partial(program.compensation, self, order)
        try:
            await program.claim(self, order, partial(program.ledger, self, order, send))
        except Unsure:
            if not program.patience or await self._count_try(order) < program.patience:
                raise
            await self.file(order, "tried too often")

    async def create(self, order):
        fields = {"order": order["id"], "to": order["to"], "amount": order["amount"]}
        return await self.post("/works", fields, await self.program.key(self, order, "work"))

    async def file(self, order, why):
        await self.write("INSERT OR IGNORE INTO review VALUES (?, ?)", order["id"], why)

    async def get(self, path):
        return await self.style.request("GET", path, None, {})

    async def post(self, path, fields, idempotency_key):
        headers = {"Content-Type": "application/json"} | (
            {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        )
        send = partial(self.style.request, "POST", path, json.dumps(fields).encode(), headers)
        for _ in range(self.program.resends):
            with suppress(Unsure):
                return await send()
        return await send()

    async def read(self, statement, *values):
        return await self.style.sql(lambda: self.db.execute(statement, values).fetchall())

    async def write(self, statement, *values):
        return await self.write_together((statement, values))

    async def write_together(self, *statements):
        """Returns the number of rows changed."""

        def transaction():
            with self.db:
                return sum(self.db.execute(*each).rowcount for each in statements)

        return await self.style.sql(transaction)

    def review(self):
        rows = self.db.execute("SELECT id, why FROM review").fetchall()
        return [{"order": id_} | ({"why": why} if why else {}) for id_, why in rows]

    def records(self):
        rows = self.db.execute("SELECT work, status FROM ledger WHERE work IS NOT NULL").fetchall()
        return {work: {"status": status} for work, status in rows}

    def entry_point(self, form, *args):
        async def work(*more):
            return await form(self, *args, *more)

        work.__name__ = getattr(form, "name", None) or form.__name__
        return self.style.callable(work)

    async def _count_try(self, order):
        await self.write("INSERT INTO tries VALUES (?)", order["id"])
        return len(await self.read("SELECT * FROM tries WHERE id = ?", order["id"]))


def play(program, world):
    app = App(program)
    vendor = world.add(Vendor(program.kind, keeps_errors=program.keeps_errors, can_fail_later=program.follows))
    _declare_checks(program, app, world)
    _register_sweeps(program, app, world)
    if program.has_handler:
        world.webhooks(vendor, app.entry_point(program.handler))
    for order in app.orders:
        vendor.place(order)
    job = app.entry_point(App.accept, app.orders)
    match program.entry:
        case "job" | "job_and_webhook":
            world.run(job)
        case "job_twice":
            world.run(job)
            world.run(job)
        case "job_each":
            for order in app.orders:
                world.run(app.entry_point(App.accept, [order]))
        case "race":
            world.race(job, job)


def _declare_checks(program, app, world):
    kind = f"vendor.{program.kind}"
    world.escalates_to(app.review, needs=["order", "why"])
    if program.mirrors:
        world.mirror("vendor.work", app.records)
    if program.expects == "a count":
        world.expect(kind, times=program.orders)
    for order in app.orders:
        if program.expects == "each order":
            world.expect(kind, order=order["id"])
        elif program.expects == "every field":
            world.expect(kind, order=order["id"], to=order["to"], amount=order["amount"])
        if program.is_saga:
            world.all_or_undone(Match("vendor.hold", order=order["id"]), Match(kind, order=order["id"]))


def _register_sweeps(program, app, world):
    sweeps = [
        None if program.sweep in (sweep.no_sweep, sweep.sweep_forgotten) else program.sweep,
        outbox.relay if program.has_outbox else None,
        program.follow if program.follows else None,
    ]
    timed = [(form, every_s) for form, every_s in zip(sweeps, program.periods_s, strict=True) if form]
    for form, every_s in reversed(timed) if program.sweeps_reversed else timed:
        world.recovery(app.entry_point(form), every_s=every_s)
