"""Records among what tools put around them. All values are made up."""

import gzip
import io
import json
import zipfile

import pytest

OURS = "id,cents,currency\nA1,1250,usd\nA2,700,usd\n"
FLAGS = ("--key", "id", "--money", "cents=amount")
PLAIN = "id,amount,currency\nA1,12.50,usd\nA2,7.00,usd\n"
RECORDS = [{"id": "A1", "amount": 12.5, "currency": "usd"}, {"id": "A2", "amount": "7.00", "currency": "usd"}]
WIDE = "day,id,out,amount,currency\n2026-04-01,A1,,12.50,usd\n2026-04-02,A2,,7.00,usd\n"
FORMS = {
    "colours": PLAIN.replace("usd", "\x1b[32musd\x1b[0m"),
    "backticks": "id,amount,currency\n`A1,`12.50,`USD\n`A2,`7.00,`USD\n",
    "a summary": WIDE + ",,Debits,Credits,\n,,0,2,\n",
    "a footer of words": WIDE + "Made on:,April,By branch:,NET,web\n",
    "a nested list": json.dumps({"count": 2, "_embedded": {"payments": RECORDS}}, indent=1),
    "a nested list on one line": json.dumps({"result": {"payments": RECORDS}}),
    "a second list": json.dumps({"links": [{"rel": "self"}], "payments": RECORDS}),
    "pages": "".join(json.dumps({"data": page}, indent=1) for page in (RECORDS[:1], RECORDS[1:], [])),
    "objects in a row": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "a Markdown table": "| id | amount |\n|:--|--:|\n| A1 | $12.50 |\n| A2 | $7.00 |\n",
    "Excel's XML": """<?xml version="1.0"?><Workbook xmlns="URN" xmlns:ss="URN"><Worksheet ss:Name="A"><Table>
        <Row><Cell><Data>id</Data></Cell><Cell><Data>memo</Data></Cell><Cell><Data>amount</Data></Cell></Row>
        <Row><Cell><Data>A1</Data></Cell><Cell ss:Index="3"><Data>12.5</Data></Cell></Row>
        <Row ss:Index="4"><Cell ss:MergeAcross="1"><Data>A2</Data></Cell><Cell><Data>7</Data></Cell></Row>
        </Table></Worksheet></Workbook>""".replace("URN", "urn:schemas-microsoft-com:office:spreadsheet"),
}


def zipped(*texts):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"export_{number}", text)
    return packed.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_the_records_are_found_and_compared(books, form):
    assert books.found(OURS.replace("700", "750"), FORMS[form], *FLAGS) == {"A2": "differs"}


@pytest.mark.parametrize("packed", [gzip.compress(PLAIN.encode()), zipped(json.dumps(RECORDS))], ids=["gzip", "zip"])
def test_a_packed_export_is_read(books, packed):
    assert books.found(OURS.replace("700", "750"), packed, *FLAGS) == {"A2": "differs"}


def test_no_part_of_an_export_is_passed_over(books):
    assert "holds 2 files" in books.error(OURS, zipped(PLAIN, PLAIN), *FLAGS)
    pages = json.dumps({"data": RECORDS}) + json.dumps({"error": "rate limit"})
    assert "document 2: has no list 'data'" in books.error(OURS, pages, *FLAGS)
    assert "cut short" in books.error(OURS, gzip.compress(PLAIN.encode())[:-9], *FLAGS)


def test_a_lone_record_is_not_taken_for_its_list(books):
    charge = RECORDS[0] | {"refunds": {"data": [{"id": "re_1", "amount": 1, "currency": "usd"}]}}
    assert books.found(OURS, json.dumps(charge), *FLAGS) == {"A2": "missing-theirs"}


def test_the_list_that_is_read_is_named(books):
    reply = json.dumps({"page": {"payments": RECORDS, "refunds": RECORDS[:1]}})
    assert books.report(OURS, reply, *FLAGS)["notes"] == ["theirs.csv has 2 lists; 'page.payments' is read"]


@pytest.mark.parametrize("below", ["Fees,,,,\n,,,3.00,usd\n", "Day,,,Fee,\n2026-04-03,,,3.00,\n"])
def test_money_under_a_heading_is_no_summary(books, below):
    assert books.report(OURS, WIDE + below, *FLAGS)["at_stake"] == {"usd": 300}


@pytest.mark.parametrize("blank", ["--", "N/A", "NaN"])
def test_a_word_for_a_blank_is_no_key_and_no_amount(books, blank):
    counts = books.report(f"{OURS}{blank},35,usd\n", f"{PLAIN}{blank},0.35,usd\n", *FLAGS)["counts"]
    assert (counts["missing-ours"], counts["missing-theirs"]) == (1, 1)
    assert books.found(OURS, PLAIN.replace("7.00", blank), *FLAGS) == {"A2": "differs"}


def test_a_fee_has_a_direction_of_its_own(books):
    theirs = "Fee way,Fee,id,Way,amount,currency\nDR,1,A1,CR,12.50,usd\nCR,1,A2,DR,7.00,usd\n,,Total,2,,\n"
    assert books.found(OURS.replace("700", "-700"), theirs, *FLAGS) == {}
    assert books.found(OURS.replace("1250", "-1250"), theirs, *FLAGS) == {"A1": "differs", "A2": "differs"}


@pytest.mark.parametrize("zone", ["CET.", "\uff23\uff25\uff34"])
def test_a_zone_as_it_was_typed(books, zone):
    theirs = f"id,Date,Time,TimeZone\nA1,2026-01-14,11:40:17,{zone}\n"
    flags = ("--key", "id", "--time", "at=Date", "--time-tolerance", "1m")
    assert books.found("id,at\nA1,2026-01-14T10:40:17Z\n", theirs, *flags) == {}


def test_how_a_file_was_saved_stays_out_of_the_printed_report(books):
    plain, dressed = books.run(OURS, PLAIN, *FLAGS), f"Payments of March\n{PLAIN}Total,19.50,\n"
    printed = books.run(OURS, dressed, *FLAGS)
    assert (printed.stdout, printed.stderr.count("set aside")) == (plain.stdout, 2)
    books.run(OURS, dressed, *FLAGS, "-o", "report.txt")
    assert (books.folder / "report.txt").read_text().count("set aside") == 2
    assert "left out by --where" in books.run(OURS, PLAIN, *FLAGS, "--where", "id=A1").stdout
