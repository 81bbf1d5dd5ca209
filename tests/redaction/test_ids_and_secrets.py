"""An id needs a reason to stay, and so does an everyday word."""

import pytest

from indoubt.redact import redact_value
from recordings.traffic import entry, har
from redaction.forms import API
from redaction.test_allow_list import imported, surviving

UUID = "3f1c9a52-7be4-4d10-9c3a-5e8d21f0b6a7"
DESK = "https://help.zendesk.com/api/v2"


@pytest.mark.parametrize(
    ("document", "private"),
    [
        ({"_id": "078051120", "user_id": 20481177, "chat": {"id": -1001928374}}, ["78051120", "20481177", "1928374"]),
        ({"reference": "QVN3LK", "external_id": "EMP-40211", "seat": "9C"}, ["QVN3LK", "40211", '"9C"']),
        ({"after": "1103847561029384756", "author": {"id": "1103847561029384756"}}, ["1103847561029384756"]),
        ({"user": 6018844, "currency": "eur", "profile": {"id": 6018844}}, ["6018844"]),
        ({"items": [{"id": 20481177}], "userList": [{"id": 31009876}]}, ["20481177", "31009876"]),
        ({"device_id": UUID, "session": {"id": UUID}}, [UUID]),
        ({"ROOT_LOGIN": "root:master", "id": 1, "backup": "guest:letter"}, ["root:", "master", "guest", "letter"]),
        ({"env": {"GATE": "window", "SEED": 417}, "VAULT_UNSEAL": "orange"}, ["window", ": 417", "orange"]),
        ({"vars": [{"key": "db", "value": "start"}], "safe_word": "morning"}, ['"start"', "morning"]),
        ({"id": 1, "extra": "correct horse", "note": "try correct horse"}, ["correct", "horse"]),
        ({"username": "garden", "target": "garden", "losung": "yellow"}, ["garden", "yellow"]),
        ({"log": "curl -u deploy:yellow; mysql -u backup -pspring"}, ["deploy", "yellow", "backup", "spring"]),
        (
            {"log": "UNLOCK=black x --password simple, login market password pink"},
            ["black", "simple", "market", "pink"],
        ),
    ],
)
def test_an_id_or_a_word_goes_where_nothing_vouches_for_it(tmp_path, document, private):
    assert surviving(private, imported(har(tmp_path / "a", entry(reply=document)))) == []


@pytest.mark.parametrize(
    "document",
    [
        {"order_id": "ORD-48213", "invoices": [{"id": 7710294}], "status": {"id": "10001"}, "template_id": 4821937},
        {"id": UUID, "user_id": "user_2NNEqL2nrIRdJ194ndJqAHwEfxC", "owner_id": 812, "ts": "1700000000.000200"},
        {"assignee": "me", "cancelled_by": "customer", "calendar_id": "primary", "action_id": "approve_refund"},
        {"env": {"LOG_LEVEL": "debug", "PORT": 5432, "DEBUG": "true"}, "NET_VALUE": 1200, "estado": "pending"},
        {"environment": {"name": "production"}, "variables": {"filter": "open"}, "tags": ["env:test"]},
        {"assignee": "billing", "tags": ["billing"], "variables": {"notes": [{"key": "gift", "value": "wrapped"}]}},
        {"property": "mobilephone", "ref": "branch-for-pr"},
    ],
)
def test_an_id_or_a_word_stays_where_something_does(document):
    assert redact_value(document) == document


def test_a_known_vendors_own_ids_stay_and_its_callers_do_not(tmp_path):
    user = {"id": 4821937, "organization_id": 5530218, "external_id": "6641329", "metadata": {"id": 7752430}}
    calls = entry(f"{DESK}/users/4821937", reply={"user": user}), entry("https://zendesk.paws.test/users/8863541")
    ids = ["4821937", "5530218", "6641329", "7752430", "8863541"]
    assert surviving(ids, imported(har(tmp_path / "a", *calls))) == ids[:2]


def test_a_login_goes_from_a_route_and_a_variable_takes_no_resource_with_it(tmp_path):
    call = entry(f"{API}/orders/users/garden", reply={"login": "garden", "env": {"TABLE": "orders"}})
    assert surviving(["/orders/users/", "garden"], imported(har(tmp_path / "a", call))) == ["/orders/users/"]


def test_only_a_known_scheme_stays_in_an_authorization_header(tmp_path):
    calls = (entry(headers={"Authorization": value}) for value in ("market window", "Bot garden"))
    assert surviving(["market", "window", "Bot ", "garden"], imported(har(tmp_path / "a", *calls))) == ["Bot "]


@pytest.mark.parametrize("bits", [31, 53, 63])
def test_an_ids_pseudonym_fits_the_column_that_it_did(bits):
    new = redact_value({"user_id": 2**bits - 7})["user_id"]
    assert 0 < new < 2**bits
    assert new != 2**bits - 7


def test_an_id_keeps_its_series_and_has_one_pseudonym_in_every_spelling():
    new = redact_value({"user_id": 40211, "ref": "EMP-40211", "device_id": UUID, "hash": UUID.replace("-", "")})
    assert new["ref"] == f"EMP-{new['user_id']}" != "EMP-40211"
    assert new["hash"] == new["device_id"].replace("-", "") != UUID.replace("-", "")
