"""Jobs at a host with no fake, whose ids and secrets have pseudonyms."""

import json

import pytest
import requests
from click.testing import CliRunner

from indoubt.cli.main import main
from recordings.traffic import entry, har, run

HOST = "https://clinic.example/v1"
CLERK, FOLDER = 77120934, "3f1c9a52-7be4-4d10-9c3a-5e8d21f0b6a7"
VISITS = [{"id": 5_100_200 + step * 7919 % 101, "patient_id": 20481177 + step} for step in range(40)]
DAY = {"visits": VISITS, "clerk_id": CLERK, "folder_id": FOLDER}
LATEST = max(VISITS, key=lambda visit: visit["id"])


def bill(patient):
    return {"patient_id": patient, "clerk_id": CLERK, "folder_id": FOLDER.replace("-", ""), "env": {"GATE": "summer"}}


def job(_, pick=max, in_route=None, in_body=None):
    patient = pick(requests.get(f"{HOST}/day").json()["visits"], key=lambda visit: visit["id"])["patient_id"]
    requests.post(f"{HOST}/patients/{in_route or patient}/bills", json=bill(in_body or patient))


def earliest(task):
    job(task, pick=min)


def fixed_in_the_route(task):
    job(task, in_route=31009876)


def fixed_in_the_body(task):
    job(task, in_body=31009876)


@pytest.mark.parametrize(
    ("function", "status"),
    [(job, "same"), (earliest, "inconclusive"), (fixed_in_the_route, "different"), (fixed_in_the_body, "different")],
)
def test_order_and_constants_still_match_and_another_person_does_not(tmp_path, monkeypatch, function, status):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    patient = LATEST["patient_id"]
    calls = entry(f"{HOST}/day", reply=DAY), entry(f"{HOST}/patients/{patient}/bills", bill(patient))
    run("import", har(tmp_path / "a.har", *calls), "-o", "a.jsonl", "--input", "{}")
    text = (tmp_path / "a.jsonl").read_text()
    assert [each for each in (patient, CLERK, FOLDER[:8], "summer") if f"{each}" in text] == []
    done = CliRunner().invoke(main, ["shadow", "a.jsonl", "--job", f"{__name__}:{function.__name__}", "--json"])
    assert json.loads(done.stdout)["results"][0]["status"] == status, done.stdout
