"""A file of discrepancies gives the same cases after a person or a tool has saved it again."""

import gzip
import json

import pytest

from indoubt.core.errors import BadInput
from indoubt.tools.regression.discrepancies import Hints, read_discrepancies

HEADER = "key,type,side,row,ours.amount,ours.currency,theirs.amount\n"
ROWS = "A-3,differs,ours,4,7.25,eur,\nA-3,differs,theirs,4,,,7.52\n"
SIDES = {"ours": [{"values": {"amount": "725", "currency": "eur"}}], "theirs": [{"values": {"amount": "752"}}]}
FORMS = {
    "plain": HEADER + ROWS,
    "fenced": f"```csv\n{HEADER}{ROWS}```\n",
    "units": f"{HEADER},,,-,$,,$\n{ROWS}",
    "upper-case header": HEADER.upper() + ROWS,
    "retyped words": HEADER + ROWS.replace("differs", "\uff24iffers", 1).replace("eur", "EUR."),
    "numbers as text": json.dumps(
        {
            "version": "1",
            "compared": {"money": ["amount"]},
            "discrepancies": [{"key": "A-3", "type": "differs"} | SIDES],
        }
    ),
}


def read(tmp_path, text):
    (path := tmp_path / "found").write_text(text, encoding="utf-8")
    return read_discrepancies(path, Hints())[0]


@pytest.mark.parametrize("form", FORMS)
def test_the_case_is_the_same(tmp_path, form):
    (row,) = read(tmp_path, FORMS[form])
    case = row.case
    assert (row.type, case["amount"], case["currency"], case["theirs"]["amount"]) == ("differs", 725, "eur", 752)


TIMES = (
    "2026-03-17 21:00:00",
    "17/03/2026 21:00",
    "3/17/2026 9:00 PM",
    "17.03.26 21:00",
    "17 Mar 2026 21:00",
    "46098.875",
)


@pytest.mark.parametrize("time", TIMES)
def test_names_and_dates_have_one_spelling(tmp_path, time):
    (row,) = read(tmp_path, f"Type,Order ID,PAID AT\nduplicate,A-3,{time}\n")
    assert row.case == {"order_id": "A-3", "paid_at": "2026-03-17T21:00:00", "key": "A-3"}


def test_what_may_be_no_date_or_either_of_two_stays(tmp_path):
    (path := tmp_path / "found").write_text("type,key,due_date,version,per_day\nstuck,A-3,03/04/2026,1.2.24,45000\n")
    (row,), notes = read_discrepancies(path, Hints())
    assert (row.case["due_date"], row.case["version"], row.case["per_day"]) == ("03/04/2026", "1.2.24", "45000")
    assert notes == ["the dates in 'due_date' stay as they are typed: the day or the month may be first"]


def test_a_date_of_birth_is_still_redacted(tmp_path):
    (row,) = read(tmp_path, "type,key,Date of Birth,Geburtsdatum\nstuck,A-3,17/03/1980,17.03.1980\n")
    assert "1980-03-17" not in json.dumps(row.case)


def test_a_gzipped_report_is_the_same(tmp_path):
    (path := tmp_path / "found.gz").write_bytes(gzip.compress(FORMS["numbers as text"].encode()))
    assert read_discrepancies(path, Hints())[0] == read(tmp_path, FORMS["numbers as text"])


def test_an_infinite_amount_is_refused(tmp_path):
    with pytest.raises(BadInput, match="'Infinity' is not an amount"):
        read(tmp_path, '{"key": "A-3", "type": "duplicate", "amount": Infinity}')
