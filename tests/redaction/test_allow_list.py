"""Nothing private survives the default, and what it writes passes the check."""

import base64
import gzip
import json
import random
import string
from urllib.parse import quote, urlencode

import pytest
import yaml

import indoubt
from indoubt.redact import mask_credentials, redact_value
from recordings.traffic import entry, har, run, span
from redaction import forms, vendor_forms
from redaction.digging import everything_in
from redaction.forms import API, b64, mime


def imported(file):
    assert run("import", file, "-o", "out.jsonl").exit_code == 0
    checked = run("check", "out.jsonl")
    assert checked.exit_code == 0, checked.output
    return everything_in(file.with_name("out.jsonl").read_text())


def surviving(private, text):
    text = text.lower().replace(", ", ",")
    return [value for value in private if value.lower().replace(", ", ",") in text]


@pytest.mark.parametrize("known", [forms.FORMS, vendor_forms.FORMS], ids=["common", "vendors"])
def test_no_planted_value_survives_an_ordinary_form(tmp_path, known):
    left = {name: surviving(private, imported(har(tmp_path / "a", form))) for name, (form, private) in known.items()}
    assert {name: values for name, values in left.items() if values} == {}


def word(chance):
    return "".join(chance.choice("bcdfghjklmnpqrstvwxz") + chance.choice("aeiou") for _ in range(chance.randint(4, 6)))


def field_name(chance):
    first, second = word(chance), word(chance)
    return chance.choice([first, f"{first}_{second}", first + second.title(), f"{first}-{second}"])


def private_value(chance):
    """A value, and the part of it that would give it away."""
    name, digits = word(chance).title(), str(chance.randrange(10**7, 10**11) * 10 + 7)
    token = "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randint(16, 48)))
    hexadecimal = chance.randbytes(16).hex()
    return chance.choice(
        [
            (f"{word(chance).title()} {name}", name),
            (f"please pay {name.upper()} today", name),
            (f"{name.lower()}@{word(chance)}.test", name),
            (f"{name}_statement.pdf", name),
            (f"{name}ø", name),
            (digits, digits),
            (token, token),
            (hexadecimal, hexadecimal),
            (f"https://{word(chance)}.test/open/{token}", token),
            (f"{token[:9]}!#{name}", token[:9]),
        ]
    )


def part(headers, content):
    return mime(f"{headers}\r\n\r\n{content}", private=())[0]


ENCODINGS = {
    "query": lambda name, value: entry(f"{API}/things?{urlencode({name: value})}"),
    "route": lambda name, value: entry(f"{API}/things/{quote(f'{name} {value}', safe='')}"),
    "header": lambda name, value: entry(headers={f"X-{name}": value}),
    "cookie": lambda name, value: entry(headers={"Cookie": f"{name}={quote(value)}"}),
    "form": lambda name, value: entry(sent=urlencode({f"a[{name}]": value, "b": 1})),
    "json": lambda name, value: entry(reply={"a": [{name: int(value) if value.isdigit() else value}]}),
    "typed": lambda name, value: entry(reply={name: {"S": value}}),
    "name and value": lambda name, value: entry(reply=[{"name": name, "value": value}]),
    "json in json": lambda name, value: entry(reply={"a": json.dumps({name: value})}),
    "json in a form": lambda name, value: entry(sent=urlencode({"payload": json.dumps({name: value})})),
    "json lines": lambda name, value: entry(reply=f'{{"a":1}}\n{json.dumps({name: value})}\n'),
    "event stream": lambda name, value: entry(reply=f"data: {json.dumps({name: value})}\n\n"),
    "graphql": lambda name, value: entry(sent={"query": f'mutation {{ add({name}: "{value}") {{ id }} }}'}),
    "xml": lambda name, value: entry(reply=f'<a {name}="{value}"><{name}>{value}</{name}></a>'),
    "csv": lambda name, value: entry(reply=f"id,{name}\n1,{value}\n"),
    "lines": lambda name, value: entry(reply=f"{name}: {value}\n"),
    "base64": lambda name, value: entry(reply={"a": b64(json.dumps({name: value}))}),
    "gzip": lambda name, value: entry(reply=gzip.compress(json.dumps({name: value}).encode())),
    "utf-16": lambda name, value: entry(reply=json.dumps({name: value}).encode("utf-16")),
    "form part": lambda name, value: part(f'Content-Disposition: form-data; name="{name}"', value),
    "file name": lambda name, value: part(f'Content-Disposition: form-data; name="{name}"; filename="{value}"', "ok"),
    "part in base64": lambda name, value: part("Content-Transfer-Encoding: base64", b64(f"{name} is {value}")),
}


def cassette(data, key="body"):
    body = data if key == "parsed_body" else {"string": json.dumps(data)}
    request = {"method": "POST", "uri": API, "headers": {}, key: body}
    return {"request": request, "response": {"status": {"code": 200}, "headers": {}, key: body}}


def tool_call(data):
    call = {"id": "c", "function": {"name": "look", "arguments": json.dumps(data)}}
    return [{"role": "user", "content": str(data)}, {"role": "assistant", "tool_calls": [call]}]


FILES = {
    "vcrpy": lambda data: yaml.safe_dump({"interactions": [cassette(data)]}),
    "parsed body": lambda data: yaml.safe_dump({"interactions": [cassette(data, "parsed_body")]}),
    "ruby vcr": lambda data: yaml.safe_dump({"http_interactions": [cassette(data)]}),
    "spans": lambda data: json.dumps(
        span("a", {"http.method": "POST", "http.url": API, "http.request.body": json.dumps(data)})
    ),
    "messages": lambda data: json.dumps(tool_call(data)),
    "capture": lambda data: json.dumps({"query": "{ a }", "variables": data, "response": {"data": {"a": data}}}),
    "event": lambda data: json.dumps({"object": "event", "data": {"object": data}}),
}


def planted(seed, count=40):
    chance = random.Random(seed)
    return [(field_name(chance), *private_value(chance)) for _ in range(count)]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_random_values_under_random_names_go_in_every_encoding(tmp_path, encoding):
    plants = planted(encoding)
    file = har(tmp_path / "a", *(ENCODINGS[encoding](name, value) for name, value, _ in plants))
    assert surviving([telltale for *_, telltale in plants], imported(file)) == []


@pytest.mark.parametrize("kind", FILES)
def test_random_values_under_random_names_go_in_every_kind_of_file(tmp_path, kind):
    plants = planted(kind)
    (tmp_path / "a").write_text(FILES[kind]({"id": 1} | {name: value for name, value, _ in plants}))
    text = imported(tmp_path / "a")
    assert surviving([telltale for *_, telltale in plants], text) == []
    assert [name for name, *_ in plants if name not in text] == []


def test_the_recorder_uses_the_allow_list_too(tmp_path):
    plants = planted("recorder")
    with indoubt.record(tmp_path / "a.jsonl", input={"id": 1} | {name: value for name, value, _ in plants}) as recorder:
        journal = (tmp_path / "a.jsonl").read_text()
    assert recorder.error is None
    assert surviving([telltale for *_, telltale in plants], journal + (tmp_path / "a.jsonl").read_text()) == []


def test_digging_undoes_the_encodings_that_would_hide_a_leak():
    packed = base64.b64encode(b"owed by Quibble").decode()
    assert surviving(["Quibble", "a b", "Zoë"], everything_in(f'"{packed}" a%20b Zo\\u00eb')) == [
        "Quibble",
        "a b",
        "Zoë",
    ]


def test_one_value_has_one_pseudonym_of_its_shape():
    token = vendor_forms.KEY
    new = redact_value({"handle": token, "link": f"https://a.test/open/{token}", "note": f"use {token} now"})
    assert new["handle"] != token
    assert len(new["handle"]) == len(token)
    assert new["link"].endswith(f"/open/{new['handle']}")
    assert new["note"] == f"use {new['handle']} now"


def test_a_programmers_alias_stays_although_an_error_repeats_it():
    document = {"query": "mutation { createV2: create(id: 7) { id } }", "errors": [{"path": ["createV2"]}]}
    assert redact_value(document)["query"] == document["query"]


def test_a_name_has_one_pseudonym_however_its_accents_are_written():
    new = redact_value({"note": "for Ren\u00e9e", "file": "for Rene\u0301e"})
    assert new["note"] == new["file"]
    assert new["file"].isascii()


def test_a_pseudonym_that_happens_to_end_like_a_fields_name_labels_nothing():
    redacted = {"note": "see 'anonzadegiva7k2xIp': 'statement.pdf'"}
    assert redact_value(redacted) == redacted


def test_a_bills_columns_are_hidden_and_its_amount_is_not():
    new = redact_value({"Bill To": "Quibble Ltd", "Account No": "40217753", "Amount": "1250.75"})
    assert (list(new), new["Amount"]) == (["Bill To", "Account No", "Amount"], "1250.75")
    assert surviving(["Quibble", "40217753"], str(new)) == []


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("paid with 4539 5787 6362 1486", "paid with ***1486"),
        ("to DE89370400440532013000.", "to ***."),
        ("account_number='40217753', amount=40217753", "account_number='***', amount=40217753"),
    ],
)
def test_reports_mask_card_and_bank_numbers(text, masked):
    assert mask_credentials(text) == masked


@pytest.mark.parametrize(
    ("document", "private"),
    [
        ({"channels": [{"name": "deal-quibble", "is_channel": True}]}, "quibble"),
        ({"sku": "MUG-ZOLTANA-01"}, "ZOLTANA"),
        ({"discount": {"code": "GIFT-FOR-BARTEK"}}, "BARTEK"),
        ({"coupon_id": "ZOLA50"}, "ZOLA"),
        ({"tier": "friends_of_quibble"}, "quibble"),
        ({"status": "assigned_priya"}, "priya"),
        ({"service": "quibble-portal"}, "quibble"),
        ({"reason": "pregnant"}, "pregnant"),
        ({"total": "020 7946 0958"}, "7946"),
        ({"merkwort": "purple window"}, "purple"),
        ({"assignee": "mark page"}, "mark"),
        ({"question": "Door code", "answer": "4821"}, "4821"),
        ({"total": 2, "nvasquez": 1}, "nvasquez"),
    ],
)
def test_a_name_goes_from_a_field_that_vouches_for_the_rest(tmp_path, document, private):
    assert surviving([private], imported(har(tmp_path / "a", entry(reply=document)))) == []


def test_a_login_goes_from_a_route_and_an_apis_own_words_stay(tmp_path):
    text = imported(har(tmp_path / "a", entry(f"{API}/dnslookup/zettel/tbrandt", reply={"kunde": 1, "notiz": 2})))
    assert surviving(["/dnslookup/zettel/", "tbrandt"], text) == ["/dnslookup/zettel/"]


def test_what_code_branches_on_stays():
    document = {"sku": "TSHIRT-RED-XL", "status": "cancelled_by_user", "channel": "#ops-alerts", "zustand": "open"}
    document |= {"dtstart": 1, "pfandbetrag": 25, "total": "1 250,75", "disposition": "ready to ship"}
    assert redact_value(document) == document


def test_a_hidden_part_has_the_same_pseudonym_where_the_job_sends_it_on():
    new = redact_value({"note": "X7Q2-ZOLTANA", "sku": "X7Q2-ZOLTANA", "text": "blue box", "merkwort": "blue box"})
    assert surviving(["ZOLTANA", "blue"], str(new)) == []
    assert (new["note"], new["text"]) == (new["sku"], new["merkwort"])


@pytest.mark.parametrize(
    ("document", "private"),
    [
        ({"patch": "+DB_PASS=summer-table-42"}, ["summer", "table", "-42"]),
        ({"text": "url=x?ADMIN_PIN=4471 and salary: 5200"}, ["4471", "5200"]),
        ({"sql": "SET pin = '9152', password = 'first light'"}, ["9152", "first", "light"]),
        ({"text": "this is mark young, hello"}, ["mark", "young"]),
        ({"account_id": "12-3456-7890123-00", "payee_account_id": 77120934}, ["7890123", "77120934"]),
        ({"CdtrAcct": {"Id": {"Othr": {"Id": "5407324931"}}}}, ["5407324931"]),
        ({"payee_id": "GB29NWBK60161331926819"}, ["31926819"]),
        ({"id": "wamid." + base64.b64encode(b"\x1c\x18\x0c447911284765\x15\x02\xff").decode()}, ["447911284765"]),
        ({"values": [["Name", "Salary", "PIN"], ["x", 4300, "6194"]]}, ["4300", "6194"]),
        ({"columns": [{"name": "id"}, {"name": "cvv"}], "rows": [[7, "7372"]]}, ["7372"]),
        ({"tabLabel": "SSN last 4", "value": "8813"}, ["8813"]),
        ({"body": "Attr.1.Name=pin&Attr.1.Value.StringValue=3918"}, ["3918"]),
    ],
)
def test_what_looks_harmless_goes_where_its_surroundings_name_it(tmp_path, document, private):
    assert surviving(private, imported(har(tmp_path / "a", entry(reply=document)))) == []


def test_what_only_resembles_a_label_hides_nothing():
    document = {"message": "token is invalid; password: required; auth=true", "pairs": [["token", "x7"], ["page", "2"]]}
    document |= {"account": {"id": 441}, "order_id": 55001234, "body": "a.1.Name=x&a.1.Value=39"}
    assert redact_value(document) == document


def test_an_accounts_number_has_one_pseudonym_in_a_route_and_in_a_field(tmp_path):
    text = imported(har(tmp_path / "a", entry(f"{API}/accounts/40817205/lines", reply={"account_id": 40817205})))
    assert "40817205" not in text
    assert f'"account_id": {text.split("/accounts/")[1].split("/")[0]}' in text


def test_a_hidden_number_keeps_its_type():
    assert repr(redact_value({"latitude": 47.62, "pin": 4471})) == "{'latitude': 0.0, 'pin': 0}"


def test_a_filtered_name_that_stays_in_a_route_stays_in_a_field(tmp_path):
    name = "<TEST_REPO>_1477178628.4915469"
    text = imported(har(tmp_path / "a", entry(f"{API}/repos", {"name": name}), entry(f"{API}/repos/{name}/issues")))
    assert f'"name": "{name}"' in text
