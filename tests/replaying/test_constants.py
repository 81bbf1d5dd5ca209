"""The allow-list hides the constants of a job's code, which the job sends again in clear."""

import pytest
import requests

from recordings.traffic import entry, har, run

HOST = "https://depot.example/v1"


def job(_, cents=1500, to=None):
    found = requests.get(f"{HOST}/sites/kestrelwick/stock", params={"bay": "Marlowe"}).json()
    assert found["bay"] == "Marlowe"
    order = {"site": "kestrelwick", "ledger": 48213, "amount": cents, "payee": to or found["keeper"]}
    requests.post(f"{HOST}/orders", json=order).raise_for_status()


@pytest.fixture
def path(tmp_path):
    kind = {"Content-Type": "application/json"}
    order = {"site": "kestrelwick", "ledger": 48213, "amount": 1500, "payee": "Zoltana Quibble"}
    stock = entry(f"{HOST}/sites/kestrelwick/stock?bay=Marlowe", reply={"bay": "Marlowe", "keeper": "Zoltana Quibble"})
    source = har(tmp_path / "a.har", stock, entry(f"{HOST}/orders", order, headers=kind))
    run("import", source, "-o", tmp_path / "a.jsonl")
    return tmp_path / "a.jsonl"


def test_hidden_constants_make_no_difference(replay, path):
    assert not [word for word in ("kestrelwick", "Marlowe", "48213", "Quibble") if word in path.read_text()]
    assert len(replay(path, job).effects("depot.example.written")) == 1


@pytest.mark.parametrize(
    ("change", "finding"),
    [({"cents": 15}, "amount is 15, recorded 1500"), ({"to": "Bartek Zielonka"}, "payee is Bartek")],
)
def test_a_real_change_beside_them_still_fails(replay, path, change, finding):
    with pytest.raises(AssertionError, match=finding):
        replay(path, lambda given: job(given, **change))
