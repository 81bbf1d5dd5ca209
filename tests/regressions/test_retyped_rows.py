"""A file of discrepancies gives the same cases after a person or a tool has saved it again."""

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
    case = json.loads(json.dumps(row.case).lower())
    assert (row.type, case["amount"], case["currency"], case["theirs"]["amount"]) == ("differs", 725, "eur", 752)


def test_an_infinite_amount_is_refused(tmp_path):
    with pytest.raises(BadInput, match="'Infinity' is not an amount"):
        read(tmp_path, '{"key": "A-3", "type": "duplicate", "amount": Infinity}')
