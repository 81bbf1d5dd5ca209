"""Exports in the shapes that banks and processors give them. All values are made up."""

import bz2
import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

OURS = "id,cents,currency,at\nA1,1250,eur,2026-03-14T09:00:00Z\nA2,-700,eur,2026-03-15T10:30:00Z\n"
PLAIN = "id,amount\nA1,12.50\nA2,-7.00\n"
ROWS = [["A1", 12.5], ["A2", -7]]
BALANCES = "day,what,id,amount\n1/3/26,Saldo anterior,,5.00 C\n14/3/26,Pix,A1,12.50 C\n14/3/26,Saldo do dia,,17.50 C\n"
BALANCES += "15/3/26,Pix,A2,7.00 D\n31/3/26,S A L D O,,10.50 C\n"


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def flags(key="id", amount="amount"):
    return "--key", f"id={key}", "--money", f"cents={amount}"


FORMS = {
    "daily balances": (BALANCES, flags()),
    "no header": ("14/03/2026,12.50,,A1\n15/03/2026,,7.00,A2\n", flags("4", "2-3")),
    "a short Japanese file": (
        PLAIN.replace("id,amount", "摘要内容,預かり金額").encode("cp932"),
        flags("摘要内容", "預かり金額"),
    ),
    "a zip file with more": (
        zipped({"a/.DS_Store": "\0", "README": "", "sum.csv": "amount\n5.50", "b": PLAIN}),
        flags(),
    ),
    "columns beside rows": (json.dumps({"columns": ["id", "amount"], "index": [0, 1], "data": ROWS}), flags()),
    "described columns": (json.dumps({"data": {"cols": [{"name": "id"}, {"name": "amount"}], "rows": ROWS}}), flags()),
    "a sheet's values": (json.dumps({"range": "A1:C3", "values": [["id", "amount", "note"], *ROWS]}), flags()),
    "columns further off": (
        json.dumps({"meta": {"types": [{"name": "id"}, {"name": "amount"}]}, "data": ROWS}),
        flags(),
    ),
    "records by id": (json.dumps({"paid": {key: {"amount": amount} for key, amount in ROWS}}), flags("_key")),
    "lists alone": (json.dumps([["id", "amount"], *ROWS]), flags()),
    "a list of pages": (json.dumps([[{"id": key, "amount": amount}] for key, amount in ROWS]), flags()),
    "a second currency": (
        "id,Currency ISO Code,Amount Submitted For Settlement,Settlement Amount,Settlement Currency ISO Code\n"
        "A1,EUR,12.50,11.00,GBP\nA2,EUR,-7.00,-6.00,GBP\n",
        flags("id", "Amount Submitted For Settlement"),
    ),
    "a second currency, in Russian": (
        "id,Сумма платежа,Валюта платежа,Сумма операции,Валюта операции\n"
        "A1,1100,RUB,12.50,EUR\nA2,-600,RUB,-7.00,EUR\n",
        flags("id", "Сумма операции"),
    ),
}


@pytest.mark.parametrize(("theirs", "given"), FORMS.values(), ids=FORMS)
def test_only_the_changed_amount_differs(books, theirs, given):
    assert books.found(OURS.replace("1250", "1260"), theirs, *given) == {"A1": "differs"}


PAGE = "<table><tr><th>id<th>amount<tr><td>Ж1<td><span hidden>0<span>9</span>9</span>12.50<tr><td>A2<td>-7</table>"
PAGES = {
    "declared": f'<meta charset="windows-1251">{PAGE}'.encode("cp1251"),
    "saved again": f'<meta charset="windows-1251">{PAGE}',
    "a fragment": f"<h1>March</h1>{PAGE}",
}


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_a_web_page_is_read_as_a_browser_shows_it(books, page):
    assert books.found(OURS.replace("A1", "Ж1"), page, *flags()) == {}


def test_statuses_that_are_not_known_are_listed(books):
    report = books.report(OURS, "id,amount,status\nA1,12.50,betalt\nA2,-7.00,stoppet\nA3,1.00,expire\n", *flags())
    assert not report["discrepancies"] and "whatever their status: betalt, stoppet (" in report["notes"][0]


def test_a_stray_byte_in_a_database_is_read(books):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t AS SELECT 'A1' id, 12.5 amount, CAST(x'e9' AS TEXT) name")
        assert books.found(OURS, database.serialize(), *flags()) == {"A2": "missing-theirs"}


def test_a_packing_that_is_not_read_is_named(books):
    assert "holds bzip2 data" in books.error(OURS, bz2.compress(PLAIN.encode()), *flags())


def test_a_payment_that_is_called_a_balance_is_compared(books):
    theirs = BALANCES.replace("Saldo do dia,,17.50", "Balance due,,3.00").replace("10.50", "13.50")
    assert [each["at_stake"] for each in books.report(OURS, theirs, *flags())["discrepancies"]] == [300]


def test_a_file_with_no_header_is_told_how_to_name_its_columns(books):
    assert "name its columns by number" in books.error(OURS, "A1,12.50\nA2,-7.00\n", *flags())
    (found,) = books.report(OURS, "A1,12.50\nA2,-7.10\n", *flags("1", "2"))["discrepancies"]
    assert found["theirs"][0]["row"] == 2


@pytest.mark.parametrize(("day", "found"), [("15", {}), ("16", {"A2": "differs"})])
def test_a_bare_date_among_times_stands_for_its_day(books, day, found):
    theirs = f"id,amount,date,time\nA1,12.50,2026-03-14,09:00:00\nA2,-7.00,2026-03-{day},\n"
    assert books.found(OURS, theirs, *flags(), "--time", "at=date", "--time-tolerance", "5m") == found


def test_a_payment_that_was_charged_back_or_is_still_open_is_not_passed_over(books):
    report = books.report(OURS, "id,amount,status\nA1,12.50,charged_back\nA2,-7.00,open\n", *flags())
    assert [(each["key"], each["type"]) for each in report["discrepancies"]] == [
        ("A1", "missing-theirs"),
        ("A2", "differs"),
    ]
    assert report["notes"] == ["keys of theirs whose status is not final: 1; --stuck or --stuck-after reports them"]
