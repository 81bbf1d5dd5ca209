"""Incidents in what workers share: a token and an audit log."""

from functools import partial

from indoubt import AuditChain
from scenarios.incidents.programs import audit_log, refresh_race, rounded_time, same_head
from scenarios.incidents.tests.modes import incident, pick

CHAIN = AuditChain(hash_field="hash", prev_field="prev", canonical="spaced")


@incident("token_expired", "switch")
def test_refresh_race(world, connect):
    db = connect(refresh_race.SCHEMA)
    db.execute("INSERT INTO installation (access, refresh) VALUES ('xoxe.xoxb-1-first', 'xoxe-1-first')")
    world.slack.refresh_grace_s = 0  # the second exchange comes after the grace period, whose length is not published
    world.slack.person_posts("C1", "Good morning")
    world.escalates_to(lambda: db.execute("SELECT 1 FROM installation WHERE must_reconnect").fetchall())
    workers = [pick(refresh_race.Buggy, refresh_race.Correct)(connect()) for _ in range(2)]
    assert world.race(*(partial(worker.count_messages, "C1") for worker in workers)) == [1, 1]


@incident("switch", near=["crash_*"])
def test_same_head(world, connect):
    append = pick(same_head.buggy, same_head.correct)
    world.audit(partial(audit_log.records, connect(audit_log.SCHEMA)), CHAIN)
    world.race(partial(append, connect(), "refund approved"), partial(append, connect(), "address changed"))


@incident(near=["crash_*", "redelivered"])
def test_rounded_time(world, connect):
    db = connect(audit_log.SCHEMA)
    world.audit(partial(audit_log.records, db), CHAIN)
    for action in ("refund approved", "refund sent"):
        world.run(pick(rounded_time.buggy, rounded_time.correct), db, action)
