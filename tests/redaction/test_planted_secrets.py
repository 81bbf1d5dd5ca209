import base64
import gzip
import json
import re
from urllib.parse import quote, unquote_plus, urlencode

import pytest

from indoubt.recording import load
from indoubt.redact import is_pseudonym, mask_credentials, redact_value
from indoubt.redact.pseudonyms import luhn
from recordings.traffic import entry, har, run

# Put together here, so that no scanner takes this file for a leak.
TAIL = "Zq81Lm42Xw93Kd57Vb60Tn28"
CREDENTIALS = [
    prefix + TAIL for prefix in ("sk_live_", "whsec_", "xoxb-12-", "shpat_", "EZAK", "sk-ant-api03-", "re_Ab12Cd34_")
]
SECRETS = {
    **dict.fromkeys(CREDENTIALS, TAIL),
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{TAIL}": TAIL,
    f"Bearer {TAIL}": TAIL,
    f"password={TAIL}": TAIL,
    f"Authorization: Token {TAIL}": TAIL,
    f"postgres://app:{TAIL}@db.internal/app": TAIL,
    "zoltana.q+shop@mail.test": "zoltana",
    "+14158675309": "8675309",
    "(415) 867-5309": "5309",
    "+14155550123": "4155550123",
    "+33 6 12 34 56 78": "34 56 78",
    "+45 32 12 34 56": "12 34 56",
    "+44 20 7946 0958": "0958",
    "4539578763621486": "578763621486",
    "4539 5787 6362 1486": "5787",
    "DE89 3704 0044 0532 0130 00": "0532",
    "1742 Quibblewood Terrace": "Quibblewood",
    "Dear Zoltana Quibble,": "Quibble",
    "exp 04/27 cvv 7371": "7371",
    "curl -u bob:hunter2000": "hunter2000",
    "mysql --password hunter2000": "hunter2000",
    "<input name='csrf_token' value='hunter2000'>": "hunter2000",
}


def stream(text):
    events = [{"choices": [{"index": 0, "delta": {"content": text[at : at + 3]}}]} for at in range(0, len(text), 3)]
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"


def join_stream(body):
    return "".join(json.loads(event)["choices"][0]["delta"]["content"] for event in re.findall(r"data: (\{.*)", body))


def multipart(text):
    body = f'--b\r\nContent-Disposition: form-data; name="note"\r\n\r\n{text}\r\n--b--\r\n'
    return entry(sent=body, headers={"Content-Type": "multipart/form-data; boundary=b"})


def in_reply(exchange):
    return exchange.reply.body.decode()


PLACES = {
    "query": (
        lambda text: entry(f"https://a.test/x?{urlencode({'q': text})}"),
        lambda e: unquote_plus(e.request.query),
    ),
    "path": (lambda text: entry(f"https://a.test/x/{quote(text, safe='')}"), lambda e: unquote_plus(e.request.path)),
    "header": (lambda text: entry(headers={"X-Note": text}), lambda e: e.request.headers["x-note"]),
    "form": (lambda text: entry(sent=urlencode({"a[b]": text})), lambda e: unquote_plus(e.request.body.decode())),
    "multipart": (multipart, lambda e: e.request.body.decode()),
    "json": (lambda text: entry(reply={"a": [{"b": text}]}), in_reply),
    "json-key": (lambda text: entry(reply={text: 1}), in_reply),
    "json-in-json": (lambda text: entry(reply={"a": json.dumps({"b": json.dumps([text])})}), in_reply),
    "cut-json": (lambda text: entry(reply=json.dumps({"a": f"one\n{text} two"})[:-2]), in_reply),
    "prose": (lambda text: entry(reply=f"We noted {text} yesterday."), in_reply),
    "html": (lambda text: entry(reply=f"<p>{text.replace('@', '&#64;')}</p>"), in_reply),
    "gzip": (lambda text: entry(reply=gzip.compress(text.encode())), in_reply),
    "utf-16": (lambda text: entry(reply=text.encode("utf-16")), lambda e: e.reply.body.decode("utf-16")),
    "base64": (
        lambda text: entry(reply={"a": base64.b64encode(f"see {text} now".encode()).decode()}),
        lambda e: base64.b64decode(json.loads(e.reply.body)["a"]).decode(),
    ),
    "graphql": (lambda text: entry(reply={"query": f'mutation {{ a(note: "{text}") }}'}), in_reply),
    "stream": (lambda text: entry(reply=stream(text)), lambda e: join_stream(in_reply(e))),
}


def imported(tmp_path, *entries, options=()):
    assert run("import", har(tmp_path / "a.har", *entries), "-o", "a.jsonl", *options).exit_code == 0
    assert run("check", "a.jsonl", *options).output.startswith("Checked 1 file: 0 secrets")
    return load("a.jsonl").exchanges


@pytest.mark.parametrize("strict", ["true", "false"])
@pytest.mark.parametrize("place", PLACES)
def test_no_secret_survives_in_any_place(tmp_path, place, strict):
    (tmp_path / "pyproject.toml").write_text(f"[tool.indoubt.redact]\nstrict = {strict}")
    plant, dig = PLACES[place]
    for secret, telltale in SECRETS.items():  # one at a time, or one would give another away
        (exchange,) = imported(tmp_path, plant(secret))
        assert telltale in dig(load("a.har").exchanges[0])
        assert telltale not in dig(exchange), secret


@pytest.mark.usefixtures("deny_list")
def test_what_a_field_reveals_is_replaced_alike_everywhere():
    new = redact_value(
        {
            "said": "ZOLTANA (zoltana quibble, 4158675309, pin hunter2000) lives at flat 9, old mill. 山田太郎です",
            "firstName": "Zoltana",
            "customer": {"name": "Zoltana Quibble", "phone": "+1 415-867-5309", "line1": "Flat 9, Old Mill"},
            "owner": {"name": "山田太郎", "password": "hunter2000"},
        }
    )
    customer, owner = new["customer"], new["owner"]
    assert customer["name"].split()[0] == new["firstName"] != "Zoltana"
    assert re.fullmatch(r"\+1 \d9\d-555-0\d{3}", customer["phone"])
    assert new["said"] == (
        f"{new['firstName'].upper()} ({customer['name'].lower()}, {customer['phone'][3:].replace('-', '')}, "
        f"pin {owner['password']}) lives at {customer['line1']}. {owner['name']}です"
    )
    assert is_pseudonym(customer["name"])
    assert not is_pseudonym("Zoltana Quibble")
    assert redact_value(new) == new


@pytest.mark.parametrize(
    "data",
    [
        {"order": {"name": "Zoltana Quibble", "email": None, "quantity": 1}},
        {"requester": {"name": "zoltana"}},
        {"note_attributes": [{"name": "Last name", "value": "Zoltana"}]},
        {"xml": "<a><FirstName>Zoltana</FirstName></a>"},
        {"log": "sent {'api_key': 'Zoltana'}"},
        {"To": "4158675309"},
        {"mobile": 4158675309},
    ],
)
def test_the_surroundings_reveal_a_value(data):
    assert not re.search("(?i)zoltana|8675309", json.dumps(redact_value(data)))


def test_business_data_survives():
    data = {
        "customer": {"id": 4539578763621486, "admin_graphql_api_id": "gid://shopify/Customer/4539578763621486"},
        "refund": {"id": "re_3Nq81Lm42Xw93Kd57Vb60Tn2", "amount": 4158675309, "status": "succeeded", "rate": "7.10"},
        "order": {"name": "#1042", "line_items": [{"name": "Blue Widget", "sku": "415-867-5309"}]},
        "card": {"token": "tok_visa", "last4": "4242"},
        "tracking_code": "EZ2000000002",
        "date_created": "Sun, 04 Jan 2026 10:00:00 +0000",
        "every": "PT1H30M",
        "channel": "C8X2K41QZ",
        "max_tokens": 1000,
        "created_at": "2026-03-01T10:00:00+00:00",
        "change": "+12345678.90",
        "tools": [{"name": "refund_order"}],
        "text": "Your Basic plan renews for 1500.00 on 2026-03-01, order 1042.",
    }
    assert redact_value(data) == data


def test_pseudonyms_stay_well_formed(tmp_path):
    account, token = "AC" + "1f" * 16, "9e" * 16
    basic = "Basic " + base64.b64encode(f"{account}:{token}".encode()).decode()
    twilio, stripe, slack = imported(
        tmp_path,
        entry(
            f"https://api.twilio.com/Accounts/{account}/Messages.json",
            "To=%2B14158675309",
            token,
            {"Authorization": basic},
        ),
        entry(
            sent="card[number]=4539578763621486&card[cvc]=737", headers={"Authorization": f"Bearer {CREDENTIALS[0]}"}
        ),
        entry(headers={"Authorization": f"Bearer {CREDENTIALS[2]}", "Cookie": f"sid={TAIL}; theme=dark"}),
    )
    user, password = base64.b64decode(twilio.request.headers["authorization"][6:]).decode().split(":")
    assert (user, twilio.request.path) == (account, f"/Accounts/{account}/Messages.json")
    assert re.fullmatch("[0-9a-f]{32}", password)
    assert twilio.reply.body.decode() == password != token
    assert re.fullmatch(rb"To=%2B1\d9\d5550\d{3}", twilio.request.body)
    assert re.fullmatch(r"Bearer sk_test_\w{24}", stripe.request.headers["authorization"])
    assert luhn(re.fullmatch(r"card\[number\]=(45\d{14})&card\[cvc\]=000", stripe.request.body.decode())[1])
    assert slack.request.headers["authorization"].startswith("Bearer xoxb-REDACTED")
    assert re.fullmatch(r"sid=REDACTED\w+; theme=REDACTED\w+", slack.request.headers["cookie"])


def test_two_people_never_share_a_phone_number():
    assert len(set(redact_value({"phones": [f"+1415867{line:04}" for line in range(2000)]})["phones"])) == 2000


def test_a_body_that_cannot_be_read_is_dropped_and_marked(tmp_path):
    (exchange,) = imported(tmp_path, entry(reply=b"%PDF-1.4 Zoltana"))
    assert (exchange.reply.body, exchange.gaps) == (b"", ("reply-body",))


@pytest.mark.usefixtures("deny_list")
def test_the_option_brings_back_the_allow_list(tmp_path):
    reply = {"id": "ch_1", "amount": 150000, "status": "paid", "note": "sprained ankle", "member": 88812345}
    (exchange,) = imported(tmp_path, entry("https://a.test/x?q=ankle", reply=reply), options=["--strict"])
    new = json.loads(exchange.reply.body)
    assert new == {**reply, "note": new["note"], "member": new["member"]}
    assert re.fullmatch(r"99909\d{4}", str(new["member"]))
    assert "ankle" not in (tmp_path / "a.jsonl").read_text()


@pytest.mark.parametrize("secret", [secret for secret, telltale in SECRETS.items() if telltale == TAIL])
def test_masking_hides_a_credential_and_nothing_else(secret):
    masked = mask_credentials(f"refund re_3Nq81Lm42Xw93 sent {secret} for 1500")
    assert TAIL not in masked
    assert re.fullmatch(r"refund re_3Nq81Lm42Xw93 sent .*\*\*\*.* for 1500", masked)


@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_is_read_by_its_header(separator):
    table = 'id|Last Name|password|amount\r\nre_1|"Quibble"|hunter2000|15.00\r\n'.replace("|", separator)
    new = redact_value({"report": table})
    assert re.fullmatch(r"id.Last Name.password.amount\r\nre_1.Anon\w+.REDACTED\w+.15\.00\r\n", new["report"])
    assert redact_value(new) == new


@pytest.mark.usefixtures("deny_list")
def test_a_line_is_read_by_its_label():
    kept = "name: Blue Mug\nsignature: not required\namount: 1500\n"
    new = redact_value({"dump": f"{kept}  last_name: Quibble\r\nPIN: 8675\n"})
    assert re.fullmatch(rf"{kept}  last_name: Anon\w+\r\nPIN: 0000\n", new["dump"])
    assert redact_value(new) == new
