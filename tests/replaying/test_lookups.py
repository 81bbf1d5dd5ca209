"""Jobs that find a person or a thing by a look-up, and then act on its id."""

import pytest
import requests
import stripe
from slack_sdk import WebClient

import indoubt

TASK = {"approver": "lena.voss@corp.test", "requester": "raj.iyer@corp.test"}
GITHUB, ZENDESK = "https://api.github.com", "https://acme.zendesk.com/api/v2"


def call(method, url, body=None, **query):
    reply = requests.request(method, url, json=body, params=query, headers={"Authorization": "Bearer ghp_example"})
    reply.raise_for_status()
    return reply.json()


def arrange(world):
    for number, (role, email) in enumerate(TASK.items()):
        world.slack.add_user(f"U0{number}AAAA1111", email)
        world.stripe.add_customer(email, name=("Lena Quintero", "Raj Okonkwo")[number])
        world.github.add_issue("acme/store", f"Ask the {role}", "", labels=[("bug", "question")[number]])
        ticket = {"subject": "Help", "comment": {"body": "Help"}, "requester": {"name": role, "email": email}}
        call("POST", f"{ZENDESK}/tickets", {"ticket": ticket})
    world.clock.advance(120)


def message(task, role="approver"):
    slack = WebClient(token="xoxb-example")
    ids = {each: slack.users_lookupByEmail(email=email)["user"]["id"] for each, email in task.items()}
    slack.chat_postMessage(channel=ids[role], text="Please approve")


def message_from_the_list(task, role="approver"):
    slack = WebClient(token="xoxb-example")
    ids = {each["profile"]["email"]: each["id"] for each in slack.users_list()["members"]}
    slack.chat_postMessage(channel=ids[task[role]], text="Please approve")


def comment(task, role="approver"):
    found = call("GET", f"{GITHUB}/search/issues", q="repo:acme/store is:issue is:open")["items"]
    number = next(each["number"] for each in found if (each["labels"][0]["name"] == "bug") == (role == "approver"))
    call("POST", f"{GITHUB}/repos/acme/store/issues/{number}/comments", {"body": "Seen"})


def tickets_of(email):
    return call("GET", f"{ZENDESK}/search", query=f"type:ticket status:new requester:{email}")["results"]


def hold(task, role="approver"):
    found = {each: tickets_of(email) for each, email in task.items()}
    for ticket in found[role]:
        call("PUT", f"{ZENDESK}/tickets/{ticket['id']}", {"ticket": {"status": "pending"}})
    return len(found[role])


def credit(task):
    (customer,) = stripe.Customer.search(query="name~'Quint'").data
    if not customer.balance:
        stripe.Customer.create_balance_transaction(customer.id, amount=-500, currency="usd")
    return int(not customer.balance)


def recorded(folder, job):
    with indoubt.World() as world:
        arrange(world)
        with indoubt.record(folder / "job.jsonl", input=TASK):
            job(TASK)
    return folder / "job.jsonl"


@pytest.mark.parametrize("job", [message, message_from_the_list, comment, hold])
def test_what_was_looked_up_has_its_recorded_id(tmp_path, replay, job):
    path = recorded(tmp_path, job)
    replay(path, job)
    with pytest.raises(AssertionError, match="unexpected-effect"):
        replay(path, lambda task: job(task, "requester"))


@pytest.mark.parametrize("job", [credit, hold])
def test_a_search_that_the_fake_cannot_answer_shows_the_jobs_own_work(tmp_path, replay, job):
    writes = []
    replay(recorded(tmp_path, job), lambda task: writes.extend(job(task) for _ in range(2)))
    assert writes == [1, 0]
