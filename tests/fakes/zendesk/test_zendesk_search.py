"""What the search finds in code that uses Zenpy with its default settings, and the forms that pass."""

import pytest

PRELUDE = """
import pytest
from zenpy import Zenpy
from zenpy.lib.api_objects import Comment, Ticket

def connect():
    return Zenpy(subdomain="acme", email="bot@example.com", token="secret")
"""

COMMENT = """
def plain(id_):
    connect().tickets.update(Ticket(id=id_, comment=Comment(body="Refunded.")))

def guarded(id_):
    zendesk = connect()
    stamp = zendesk.tickets(id=id_).updated_at
    if not any(comment.body == "Refunded." for comment in zendesk.tickets.comments(id_)):
        zendesk.tickets.update(Ticket(id=id_, comment=Comment(body="Refunded."), safe_update=True, updated_stamp=stamp))

@pytest.mark.explore({options})
def test_it(world):
    id_ = world.zendesk.add_ticket()["id"]
    world.expect("zendesk.comment.added", ticket=id_, body="Refunded.")
    world.run({job}, id_, attempts={attempts})
"""

TAGS = """
def whole_list(id_):
    zendesk = connect()
    zendesk.tickets.update(Ticket(id=id_, tags=[*zendesk.tickets(id=id_).tags, "refunded"]))

def tags_endpoint(id_):
    zendesk = connect()
    if "refunded" not in zendesk.tickets(id=id_).tags:
        zendesk.tickets.add_tags(id_, ["refunded"])

def guarded(id_):
    zendesk = connect()
    ticket = zendesk.tickets(id=id_)
    tags = [*ticket.tags, "refunded"]
    zendesk.tickets.update(Ticket(id=id_, tags=tags, safe_update=True, updated_stamp=ticket.updated_at))

@pytest.mark.explore({options})
def test_it(world):
    id_ = world.zendesk.add_ticket(tags=["vip"])["id"]
    world.run({job}, id_)
    assert "refunded" in world.zendesk.ticket(id_)["tags"]
"""

CREATE = """
import requests

def ticket():
    return Ticket(subject="Order 7 is late", external_id="order-7", comment=Comment(body="Please look."))

def searches_first():
    zendesk = connect()
    if not list(zendesk.search(type="ticket", external_id="order-7")):
        zendesk.tickets.create(ticket())

def keyed():
    session = requests.Session()
    session.headers["Idempotency-Key"] = "order-7"
    Zenpy(subdomain="acme", email="bot@example.com", token="secret", session=session).tickets.create(ticket())

@pytest.mark.explore({options})
def test_it(world):
    world.expect("zendesk.ticket.created", external_id="order-7")
    world.run({job})
"""


@pytest.fixture
def explore(project):
    def run(template, job, options="max_runs=20", attempts=None):
        project.makepyfile(PRELUDE + template.format(job=job, options=options, attempts=attempts))
        return project.runpytest_subprocess()

    return run


def test_zenpy_adds_the_comment_again_when_it_resends_a_put(explore):
    result = explore(COMMENT, "plain", attempts=1)  # nothing but the SDK repeats the request
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*duplicate-effect*"])
    result.stdout.fnmatch_lines(["*zendesk.tickets.update#1:*"])


def test_a_comment_guarded_by_safe_update_lands_once(explore):
    explore(COMMENT, "guarded").assert_outcomes(passed=1)


def test_writing_the_whole_tag_list_erases_an_outside_edit(explore):
    result = explore(TAGS, "whole_list")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*lost-update*"])
    result.stdout.fnmatch_lines(["*:outside_edit*"])


@pytest.mark.parametrize("job", ["tags_endpoint", "guarded"])
def test_a_narrow_or_guarded_write_keeps_an_outside_edit(explore, job):
    explore(TAGS, job, "only=['outside_edit']").assert_outcomes(passed=1)


def test_searching_first_does_not_stop_a_second_ticket(explore):
    result = explore(CREATE, "searches_first", "only=['reply_lost', 'stale_read']")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*zendesk.search#2:stale_read*"])


def test_a_stable_key_stops_a_second_ticket(explore):
    explore(CREATE, "keyed").assert_outcomes(passed=1)
