"""Unchanged code that looks for a value which redaction has replaced."""

import enum
import json
import types

import pytest
import requests
from click.testing import CliRunner

from indoubt.cli.main import main
from recordings.traffic import entry, har, run

HOST = "https://desk.example/v1"
TICKET = {
    "tags": ["vip", "quillon", "zapier"],
    "subject": "About my Zorblax order",
    "email": "ravi@kestrelwick.test",
    "keeper": "Zoltana Quibble",
    "depot": 48213,
    "queues": [{"id": 7, "name": "marlowe-desk"}, {"id": 8, "name": "tindra-desk"}],
}
settings = types.SimpleNamespace(SOURCES={"zapier": 8})
runs = []


class Source(enum.Enum):
    ZAPIER = "zapier"


def ticket():
    return requests.get(f"{HOST}/ticket").json()


def pay(payee, queue=8, amount=1500):
    requests.post(f"{HOST}/credits", json={"payee": payee, "queue": queue, "amount": amount})


def by_tag(_, amount=1500):
    if "zapier" in (found := ticket())["tags"]:
        pay(found["keeper"], amount=amount)


def by_word(_):
    if "zorblax" in (found := ticket())["subject"].lower():
        pay(found["keeper"])


def by_domain_and_number(_):
    if (found := ticket())["email"].endswith("@kestrelwick.test") and found["depot"] == 48213:
        pay(found["keeper"])


def by_name(_):
    found = ticket()
    pay(found["keeper"], {each["name"]: each["id"] for each in found["queues"]}["tindra-desk"])


def by_setting(_):
    found = ticket()
    pay(found["keeper"], max(settings.SOURCES.get(tag, 1) for tag in found["tags"]))


def by_enum(_):
    if Source.ZAPIER.value in (found := ticket())["tags"]:
        pay(found["keeper"])


def halved(task):
    by_tag(task, amount=750)


def fixed_payee(_):
    if ticket()["keeper"]:
        pay("Bartek Zielonka")


def dropped(_):
    assert "zapier" not in ticket()["subject"]


def pays_from_its_second_run(_):
    runs.append(found := ticket())
    if len(runs) > 1 or "zapier" in found["tags"]:
        pay(found["keeper"])


@pytest.fixture
def shadow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    credit = {"payee": TICKET["keeper"], "queue": 8, "amount": 1500}
    calls = entry(f"{HOST}/ticket", reply=TICKET), entry(f"{HOST}/credits", credit)

    def shadow(job):
        run("import", har(tmp_path / "a.har", *calls), "-o", "a.jsonl", "--input", "{}")
        done = CliRunner().invoke(main, ["shadow", "a.jsonl", "--job", f"{__name__}:{job.__name__}", "--json"])
        return done.exit_code, json.loads(done.stdout)["results"][0]

    runs.clear()
    return shadow


@pytest.mark.parametrize(
    ("job", "named"),
    [
        (by_tag, "in tags stands for 'zapier'"),
        (by_word, "in subject stands for 'zorblax'"),
        (by_domain_and_number, "in depot stands for '48213'"),
        (by_name, "in name stands for 'tindra-desk'"),
        (by_setting, "in tags stands for 'zapier'"),
        (by_enum, "in tags stands for 'zapier'"),
    ],
)
def test_a_difference_that_redaction_explains_is_inconclusive(shadow, job, named):
    exit_code, result = shadow(job)
    assert (exit_code, result["status"], result["findings"]) == (1, "inconclusive", [])
    assert named in result["reason"]


@pytest.mark.parametrize("job", [halved, fixed_payee, dropped, pays_from_its_second_run])
def test_a_difference_that_it_does_not_explain_stays_one(shadow, job):
    assert shadow(job)[1]["status"] == "different"


def test_the_remedy_works(shadow, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.indoubt.redact]\nkeep_values = ["zapier"]')
    assert shadow(by_tag)[0] == 0
