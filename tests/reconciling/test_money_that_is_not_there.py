"""Equal amounts that are not the same money, each with a twin that is. All values are made up."""

import sqlite3
from contextlib import closing

import openpyxl
import pytest

FLAGS = ("--key", "ref", "--money", "amount", "--currency", "usd")
B = {"B": "differs"}


def sheet(columns="", *cells, amounts=("10.00", "20.00", "40.00")):
    rows = zip("ABC", amounts, cells or [""] * 3, strict=True)
    return f"ref,amount,{columns}\n" + "".join(f"{','.join(row)}\n" for row in rows)


def status(word):
    return sheet("status", "paid", word, "paid")


def stripe(cells):
    usual = "0.00,true,Paid,,"
    return sheet("Amount Refunded,Captured,Status,Disputed Amount,Dispute Status", usual, cells, usual)


PLAIN, SIGNED = sheet(), sheet(amounts=("10.00", "-20.00", "40.00"))
BANK, REFUNDED = sheet("Dr/Cr", "CR", "DR", "CR"), stripe("5.00,true,Paid,,")
PAIRS = {
    "a debit among credits": (PLAIN, BANK, B),
    "a credit among debits": (PLAIN, sheet("D/C", "D", "C", "D"), B),
    "debits throughout": (PLAIN, sheet("Dr/Cr", "DR", "DR", "DR"), {}),
    "only debits are marked": (PLAIN, sheet("Dr/Cr", "", "Dr.", ""), B),
    "several spellings": (PLAIN, sheet("way", "Credit", "DR", "CR"), B),
    "a ledger and its bank": (sheet("side", "debit", "credit", "debit"), BANK, {}),
    "a ledger that its bank contradicts": (sheet("side", "debit", "debit", "debit"), BANK, B),
    "signs and the opposite words": (SIGNED, sheet("Dr/Cr", "DR", "CR", "DR"), {}),
    "receipts and payments": (sheet("type", "receipt", "payment", "receipt"), BANK, {}),
    "a payment that came in": (sheet("type", "receipt", "payment", "receipt"), BANK.replace("DR", "CR"), B),
    "a refund for a sale": (PLAIN, sheet("Type", "Payment", "Refund", "Payment"), B),
    "refunds throughout": (PLAIN, sheet("Type", "Refund", "Refund", "Refund"), {}),
    "kinds of withdrawal": (PLAIN, sheet("Type", "Withdrawal", "Cheque", "Withdrawal"), {}),
    "kinds of card": (PLAIN, sheet("Card Type", "credit", "debit", "credit"), {}),
    "a refund in a row of ours": (PLAIN + "B,-5.00,\n", REFUNDED, {}),
    "a refund in a column of ours": (sheet("refunded", "0", "5", "0"), REFUNDED, {}),
    "another refund in a column of ours": (sheet("refunded", "0", "4", "0"), REFUNDED, B),
    "a refund that only we have": (sheet("refunded", "0", "5", "0"), stripe("0.00,true,Paid,,"), B),
    "a refund that the vendor's file cannot show": (sheet("refunded", "0", "5", "0"), PLAIN, {}),
    "a refund under its own id": (PLAIN + "R,-5.00,\n", REFUNDED + "R,-5.00,,,,,\n", {}),
    "received after a fee": (PLAIN, sheet("Amount Received,Fee", "9,1", "19,1", "39,1"), {}),
    "a refund that we lack, though we book another": (PLAIN + "R,-1.00,\n", REFUNDED + "R,-1.00,,,,,\n", B),
    "a refund that we took off": (sheet(amounts=("10.00", "15.00", "40.00")), REFUNDED, {}),
    "a list of refunds": (status("paid"), sheet("status", "refunded", "refunded", "refunded"), {}),
    "our word is that of paid rows": (sheet("status", "betalt", "betalt", "betalt"), status("Pending"), B),
    "only the payout is pending": (PLAIN, sheet("status,available_on", "available,", "pending,", "available,"), {}),
}


@pytest.mark.parametrize(("ours", "theirs", "right"), PAIRS.values(), ids=PAIRS)
def test_a_pair(books, ours, theirs, right):
    assert books.found(ours, theirs, *FLAGS) == right


# Our amount and status; what the vendor says of a payment of 20; whether they differ.
ROWS = {
    "settled": ("20,paid", "0,20,true,Paid,,", False),
    "a refund that we lack": ("20,paid", "5,20,true,Paid,,", True),
    "a refund that we took off": ("15,paid", "5,20,true,Paid,,", False),
    "a refund in our status": ("20,partially_refunded", "5,20,true,Paid,,", False),
    "a refund in their status": ("20,paid", ",20,true,Refunded,,", True),
    "a dispute": ("20,paid", "0,20,true,Paid,20,lost", True),
    "a dispute that was won": ("20,paid", "0,20,true,Paid,20,won", False),
    "not captured": ("20,paid", "0,,false,Paid,,", True),
    "known not to be captured": ("20,authorized", "0,0,false,Paid,,", False),
    "partly captured": ("20,paid", "0,15,true,Paid,,", True),
    "known to be partly captured": ("15,paid", "0,15,true,Partially captured,,", False),
    "open": ("20,paid", "0,,,open,,", True),
    "pending on both sides": ("20,processing", "0,,,Pending,,", False),
    "our word cannot be judged": ("20,venter", "0,,,Pending,,", False),
    "their word cannot be judged": ("20,paid", "0,,,venter,,", False),
}


def test_what_a_vendors_row_says_of_its_payment(books):
    ours = "ref,amount,status\n" + "".join(f"{name},{row[0]}\n" for name, row in ROWS.items())
    theirs = "ref,amount,Amount Refunded,amount_captured,Captured,Status,Disputed Amount,Dispute Status\n"
    theirs += "".join(f"{name},20,{row[1]}\n" for name, row in ROWS.items())
    assert books.found(ours, theirs, *FLAGS) == {name: "differs" for name, row in ROWS.items() if row[2]}


def test_two_columns_that_are_added_keep_their_directions(books):
    theirs = "ref,Paid out,Paid in\nA,,10.00\nB,20.00,\nC,0.00,40.00\n"
    flags = ("--key", "ref", "--money", "amount=Paid out+Paid in")
    assert (books.found(PLAIN, theirs, *flags), books.found(SIGNED, theirs, *flags)) == (B, {})


def test_a_mix_against_a_file_with_no_direction_is_ambiguous(books):
    ours, theirs = sheet("what", "fee", "rent", "fee") + "D,1.00,rent\n", BANK + "D,1.00,DR\n"
    assert "by 'Dr/Cr', money went the other way for 2 keys of 4" in books.error(ours, theirs, *FLAGS)
    assert books.found(ours, theirs, *FLAGS, "--ours-map", "rent=debit", "--ours-map", "fee=credit") == {}
    assert books.found(ours, theirs, "--key", "ref", "--money", "amount:abs") == {}


def test_the_report_says_what_is_gone(books):
    assert "5.00 USD  amount: 20.00 USD vs 15.00 USD" in books.run(status("paid"), REFUNDED, *FLAGS).stdout
    assert "20.00 USD  outcome: paid vs open" in books.run(status("paid"), status("open"), *FLAGS).stdout


@pytest.mark.parametrize("flags", [("--theirs-where", "status=paid,open"), ("--theirs-map", "open=paid")])
def test_a_status_that_the_user_accepts_is_a_payment(books, flags):
    assert books.found(status("paid"), status("open"), *FLAGS, *flags) == {}


def test_gross_amounts_can_be_asked_for(books):
    assert books.found(status("paid"), stripe("20.00,true,Refunded,,"), "--key", "ref", "--money", "amount:gross") == {}


@pytest.mark.parametrize(
    ("theirs", "said", "remedy", "type_"),
    [
        (REFUNDED, "a part of the payment went back", ("--money", "amount=amount-Amount Refunded"), "differs"),
        (status("open"), "has not arrived", ("--money", "amount", "--theirs-where", "status=paid"), "missing-theirs"),
    ],
)
def test_a_bare_list_of_sales_contradicts_no_outcome(books, theirs, said, remedy, type_):
    report = books.report(PLAIN, theirs, *FLAGS)
    assert not report["discrepancies"]
    assert any(said in note and "for 1 key" in note for note in report["notes"])
    assert books.found(PLAIN, theirs, "--key", "ref", *remedy) == {"B": type_}


@pytest.mark.parametrize(("last", "right"), [(50, {}), (51, {"": "missing-ours"})])
def test_a_sum_of_the_rows_that_a_filter_shows(books, last, right):
    book = openpyxl.Workbook()
    for row in (["ref", "amount"], ["A", 10], ["B", 20], ["C", 40], [None, last]):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save(path := books.folder / "theirs.xlsx")
    assert books.found(PLAIN, path, *FLAGS) == right


@pytest.mark.parametrize(("last", "right"), [(70, {}), (71, {"Total": "missing-ours"})])
def test_a_total_in_a_database(books, last, right):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (ref, amount)")
        database.executemany("INSERT INTO t VALUES (?, ?)", [("A", 10), ("B", 20), ("C", 40), ("Total", last)])
        assert books.found(PLAIN, database.serialize(), *FLAGS) == right
