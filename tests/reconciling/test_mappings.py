import pytest

OURS, THEIRS = "id,cents,status\na,123400,no\nb,5,no\n", "Source;Amount;Status\na;1.234;Failed\nb;6;Failed\n"
MAPPINGS = {
    "m.yaml": "version: 1\nKey: {id: Source}\nfields:\n\t- status=Status\nmoney: cents:minor=Amount:major\n"
    "currency: EUR\ntheirs:\n  decimal: comma\n  map: {Failed: no}\n",
    "m.toml": 'key = "id=Source"\nfield = {status = "Status"}\nmoney = ["cents:minor=Amount"]\ncurrency = "eur"\n'
    '[theirs]\ndecimal = ","\nmap.Status.Failed = "no"\n',
}


@pytest.mark.parametrize("name", MAPPINGS)
def test_a_mapping_file_and_a_flag_that_overrides_it(books, name):
    (books.folder / name).write_text(MAPPINGS[name], encoding="utf-8-sig")
    assert books.found(OURS, THEIRS, "--mapping", name) == {"b": "differs"}
    assert "more than the 2 decimals" in books.error(OURS, THEIRS, "--mapping", name, "--decimal", "point")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kye: id", "kye: not an option. Did you mean key?"),
        ("key: id\nkey: b", "line 2: 'key' is given twice"),
        ("key: [id", "not valid YAML"),
        ("version: 2", "reads version 1"),
        ("ours: {timezone: Europe/Berln}", "Did you mean Europe/Berlin"),
        ("cutoff: soon", "not a duration"),
        ("", "must hold options"),
    ],
)
def test_a_bad_mapping_file(books, text, message):
    (books.folder / "m.yaml").write_text(text)
    error = books.error(OURS, THEIRS, "--mapping", "m.yaml")
    assert error.startswith("error: m.yaml: ")
    assert message in error


def test_shopify_orders_span_rows(books, shared):
    ours = "order,cents\n1001,10000\n1002,5000\n1003,4000\n1004,2500\n1005,0\n1006,20000\n1007,50001\n"
    report = books.report(
        ours, shared / "samples/recon/shopify_orders_synthetic.csv", "--key", "order", "--money", "cents"
    )
    assert [(d["key"], d["type"]) for d in report["discrepancies"]] == [("#1008", "missing-ours"), ("1007", "differs")]
    assert (report["theirs"]["preset"], report["matched"]) == ("shopify-orders", 6)


def test_stripes_dashboard_export_with_decimal_commas(books, shared):
    export = shared / "samples/recon/stripe_dashboard_decimal_comma.csv"
    report = books.report("charge,cents\n", export, "--key", "charge", "--money", "cents")
    amounts = sorted(row["values"]["cents"] for each in report["discrepancies"] for row in each["theirs"])
    assert (amounts[0], amounts[-1]) == (-18548, 25991)
    assert len(amounts) + report["theirs"]["set_aside"][0]["count"] == report["theirs"]["rows"] == 18
    assert "not an ISO 4217 currency" in report["notes"][0]


def test_two_stripe_exports_of_one_account_agree_once_the_zone_is_given(books, shared):
    files = [shared / "samples/recon" / f"stripe_{name}.csv" for name in ("balance_report", "dashboard_decimal_comma")]
    flags = ["--key", "balance_transaction_id=id", "--money", "gross=Net+Fee", "--currency", "eur"]
    flags += ["--time-tolerance", "1m"]
    assert books.report(*files, *flags)["counts"]["differs"] == 4
    report = books.report(*files, *flags, "--ours-timezone", "Europe/Zurich")
    assert (report["matched"], report["counts"]["differs"]) == (4, 0)


def test_stripes_paid_is_succeeded(books):
    theirs = (
        "id,Created date (UTC),Amount,Amount Refunded,Currency,Status\nch_1,2026-03-01 10:00:00,5.00,0.00,usd,Paid\n"
    )
    for status in ("succeeded", "paid"):
        assert books.found(f"charge,state\nch_1,{status}\n", theirs, "--key", "charge", "--field", "state") == {}


DEEP = {
    "lists.toml": "key = " + "[" * 5000 + "]" * 5000,
    "tables.toml": "key = " + "{a=" * 300 + "1" + "}" * 300,
    "dotted.toml": "key" + ".a" * 100_000 + " = 1",
    "lists.yaml": "key: " + "[" * 5000 + "]" * 5000,
    "objects.json": '{"key":' * 5000 + "1" + "}" * 5000,
}


@pytest.mark.parametrize("name", DEEP)
def test_a_deeply_nested_mapping_is_refused_in_one_line(books, name):
    (books.folder / name).write_text(DEEP[name])

    (line,) = books.error("id\n1\n", "id\n1\n", "--mapping", name).splitlines()

    assert line.startswith(f"error: {name}") and " nest" in line
