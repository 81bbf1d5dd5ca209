"""Ordinary forms of traffic, each with the private values that must not survive. All are made up."""

import base64
import json
from urllib.parse import quote, urlencode

from recordings.traffic import entry

FIRST, LAST = "Ingrith", "Okonkwo"
FULL = f"{FIRST} {LAST}"
TOKEN = "p7Rk2VxQ9mB4tZc8LwN1hYd6GsJ3fUaE"
HEX = "9f3c1ab27de84056b1c9e7a2d4f6085c"
UUID = "5b1e7c3a-92df-4e60-8a17-c4d90f2b6e35"
API = "https://api.vendor.test/v1"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def get(url, *private, **more):
    return entry(url, **more), private


def sent(body, *private, kind=None, url=f"{API}/things"):
    return entry(url, body, headers={"Content-Type": kind} if kind else {}), private


def header(name, value, *private):
    return entry(headers={name: value}), private


def reply(body, *private):
    return entry(reply=body), private


def parts(*each, kind="form-data"):
    return "".join(f"--XB\r\n{part}\r\n" for part in each) + "--XB--\r\n", f"multipart/{kind}; boundary=XB"


def mime(*each, private, kind="form-data"):
    body, content_type = parts(*each, kind=kind)
    return sent(body, *private, kind=content_type)


MAIL = (
    f"From: {FULL} <io@mail.test>\r\nSubject: Lease for {LAST}\r\nContent-Type: text/plain\r\n\r\nRegards, {FIRST}\r\n"
)
FORMS = {
    # Routes and queries.
    "bot token": get(f"https://api.telegram.org/bot7012345678:AA{TOKEN}/getMe", TOKEN, "7012345678"),
    "discord hook": get(f"https://discord.com/api/webhooks/1122334455667788/{TOKEN}-x_{TOKEN[::-1]}", TOKEN),
    "teams hook": get(f"https://a.webhook.office.com/webhookb2/{UUID}@{UUID}/IncomingWebhook/{HEX}/{UUID}", HEX, UUID),
    "zapier hook": get("https://hooks.zapier.com/hooks/catch/8812345/bq7x2kd/", "bq7x2kd"),
    "zapier hook of letters": get("https://hooks.zapier.com/hooks/catch/8812345/bqxwkdz/", "bqxwkdz"),
    "ping link": get(f"https://hc-ping.com/{UUID}", UUID),
    "key in a route": get(f"https://mainnet.infura.io/v3/{HEX}", HEX),
    "ifttt key": get(f"https://maker.ifttt.com/trigger/paid/with/key/{TOKEN}", TOKEN),
    "function key": get(f"{API}/run?code={TOKEN}%2F%3D%3D", TOKEN),
    "signed link": get(f"{API}/a.pdf?X-Amz-Credential=x&X-Amz-Signature={HEX}&sv=2024&se={TOKEN}", HEX, TOKEN),
    "oauth state": get(f"{API}/callback?state={TOKEN}&code=4%2F0A{TOKEN[::-1]}", TOKEN, TOKEN[::-1]),
    "short key": get(f"{API}/weather?appid={HEX}&q=Tromsdalen", HEX, "Tromsdalen"),
    "bare query": get(f"{API}/confirm?{TOKEN}", TOKEN),
    "user in a route": get(f"{API}/users/iokonkwo/repos", "iokonkwo"),
    "owner in a route": get("https://api.github.com/repos/iokonkwo/dotfiles/issues", "iokonkwo"),
    "name in a route": get(f"{API}/people/{quote(FULL)}", FIRST, LAST),
    "file in a route": get(f"{API}/download/{LAST}_passport.pdf", LAST),
    "folder in a route": get(f"{API}/drive/root:/Clients/{LAST}/tax.xlsx:/content", LAST),
    "phone in a route": get("https://lookups.twilio.com/v2/PhoneNumbers/4155559876", "4155559876"),
    "odata filter": get(f"{API}/Contacts?$filter={quote(f'LastName eq {LAST!r}')}", LAST),
    "odata key": get(f"{API}/Users('{LAST.lower()}')/messages", LAST),
    "matrix parameter": get(f"{API}/cart;jsessionid={HEX.upper()}", HEX),
    "soql": get(f"{API}/query?q={quote(f'SELECT Id FROM Contact WHERE Name = {FULL!r}')}", FIRST, LAST),
    "link in a query": get(f"{API}/go?next={quote(f'https://x.test/reset/{TOKEN}', safe='')}", TOKEN),
    # Links.
    "invoice link": reply({"invoice_pdf": f"https://pay.stripe.com/invoice/acct_1A/test_{TOKEN}/pdf?s=ap"}, TOKEN),
    "receipt link": reply({"receipt_url": f"https://pay.stripe.com/receipts/payment/CA{TOKEN}"}, TOKEN),
    "order status link": reply(
        {"order_status_url": f"https://s.test/1/orders/{HEX}/authenticate?key={TOKEN}"}, HEX, TOKEN
    ),
    "reset link": reply({"next": f"https://app.test/reset/{UUID}"}, UUID),
    "short link": reply({"share": "https://bit.ly/3xQp9Zk"}, "3xQp9Zk"),
    "meeting link": reply(
        {"join": "https://meet.test/kqe-vwzo-bdr", "z": "https://z.test/j/84512937706"}, "vwzo", "84512937706"
    ),
    "profile link": reply({"site": "https://www.linkedin.com/in/ingrith-okonkwo-4b2a"}, FIRST, LAST),
    "personal host": reply({"homepage": "https://okonkwo.dev/"}, LAST),
    "fragment": reply({"open": f"https://vault.test/send#{TOKEN}"}, TOKEN),
    "link in prose": reply({"note": f"Pay at https://pay.test/p/{TOKEN}, thanks"}, TOKEN),
    "link with no scheme": reply({"note": f"see pay.test/p/{TOKEN}"}, TOKEN),
    "otp link": reply({"qr": "otpauth://totp/Shop:iokonkwo?secret=JBSWY3DPEHPK3PXQ"}, "iokonkwo", "JBSWY3DPEHPK3PXQ"),
    "database link": reply({"dsn": "Server=db;User Id=iokonkwo;Pwd=open-door-7;"}, "iokonkwo", "open-door-7"),
    "location header": get(API, TOKEN, reply_headers={"Location": f"/welcome/{TOKEN}"}),
    # Headers.
    "machine name": header("X-Client", json.dumps({"uname": f"Darwin {FIRST}s-MacBook-Pro.local 23.1.0"}), FIRST),
    "machine in an agent": header("User-Agent", f"sync/2.1 ({LAST.lower()}-thinkpad; linux)", LAST),
    "machine in capitals": header("X-Device", f"DESKTOP-{LAST.upper()}", LAST),
    "own key header": header("X-Vendor-Access", TOKEN, TOKEN),
    "socket protocol": header("Sec-WebSocket-Protocol", f"bearer, {TOKEN}", TOKEN),
    "referer": header("Referer", f"https://app.test/patients/{LAST.lower()}?t={TOKEN}", LAST, TOKEN),
    "on behalf of": header("X-On-Behalf-Of", "iokonkwo", "iokonkwo"),
    "idempotency key": header("Idempotency-Key", f"welcome-{LAST.lower()}-2026", LAST),
    "forwarded": header("Forwarded", "for=84.211.19.73;proto=https", "84.211.19.73"),
    "ipv6": header("X-Real-Client", "2a02:fe1:9c3b:4d00::7e21", "9c3b", "7e21"),
    "download name": get(API, LAST, reply_headers={"Content-Disposition": f'attachment; filename="{LAST} W2.pdf"'}),
    "encoded download name": get(
        API, "Sørlie", reply_headers={"Content-Disposition": "inline; filename*=UTF-8''S%C3%B8rlie.pdf"}
    ),
    "dropbox argument": header("Dropbox-API-Arg", json.dumps({"path": f"/HR/{LAST}/offer.docx"}), LAST),
    # Typed and named values.
    "dynamo": sent(
        {"Item": {"pin": {"N": "4821"}, "who": {"S": FULL}, "pw": {"S": "Summer2024"}}}, "4821", LAST, "Summer2024"
    ),
    "firestore": sent(
        {"fields": {"password": {"stringValue": "open"}, "tel": {"integerValue": "4155559876"}}}, '"open"', "4155559876"
    ),
    "cognito": sent({"UserAttributes": [{"Name": "custom:secret", "Value": "blue door"}]}, "blue door"),
    "parameter store": sent({"Name": "/prod/db", "Type": "SecureString", "Value": "Tr0ub4dor&3"}, "Tr0ub4dor"),
    "environment": sent({"env": [{"name": "DB_PASSWORD", "value": "orange"}]}, "orange"),
    "custom field": sent({"custom_fields": [{"id": 360001, "value": LAST.lower()}]}, LAST),
    "pairs as lists": sent({"rows": [["Surname", LAST], ["Account", 40217753]]}, LAST, "40217753"),
    "form answers": sent({"answers": [{"field": {"ref": "a"}, "type": "text", "text": FULL}]}, FIRST, LAST),
    "chart": reply({"series": [{"name": LAST, "value": 3}, {"name": "ingrith.okonkwo", "value": 2}]}, LAST, FIRST),
    "json patch": sent([{"op": "replace", "path": "/password", "value": "Welcome1"}], "Welcome1"),
    "notion title": sent({"properties": {"Name": {"title": [{"text": {"content": FULL}}]}}}, FIRST, LAST),
    "otel attribute": sent({"attributes": [{"key": "enduser", "value": {"stringValue": "iokonkwo"}}]}, "iokonkwo"),
    # Names in odd places.
    "full names as keys": reply({"owed": {FULL: 120, "Bartek Zielonka": 80}}, FIRST, LAST, "Zielonka"),
    "surnames as keys": reply({"balances": {LAST: 120, "Zielonka": 80}}, LAST, "Zielonka"),
    "logins as keys": reply({"members": {"iokonkwo": {"role": "admin"}}}, "iokonkwo"),
    "names as outermost keys": reply({LAST: {"total": 3}, "Zielonka": {"total": 4}}, LAST, "Zielonka"),
    "names as keys under data": reply({"data": {LAST: 1, "Zielonka": 2}}, LAST, "Zielonka"),
    "name beside a total": reply({"hours": {FULL: 3, "total": 3}}, FIRST, LAST),
    "files as keys": reply({"files": {f"{LAST.lower()}_cv.pdf": {"size": 3}}}, LAST),
    "tokens as keys": reply({"sessions": {TOKEN: True}}, TOKEN),
    "phones as keys": reply({"sent": {"4155559876": "ok"}}, "4155559876"),
    "name in a form's key": sent(urlencode({f"shares[{FULL}]": 3}), FIRST, LAST),
    "file name": sent({"attachments": [{"name": f"{LAST}-payslip.pdf", "filename": f"{FIRST}.png"}]}, LAST, FIRST),
    "home folder": sent({"trace": f'File "/Users/{FIRST.lower()}/app/job.py", line 3'}, FIRST),
    "windows folder": sent({"cwd": f"C:\\Users\\{FIRST}\\Desktop"}, FIRST),
    "object key": sent({"Key": f"kyc/{LAST.lower()}/front.jpg"}, LAST),
    "name in an id": sent({"external_id": f"crm-{LAST.lower()}-17", "user_id": "ingrith.o"}, LAST, FIRST),
    "name in a reference": sent(
        {"reference": f"{LAST.upper()} RENT", "payment_ref": f"INV-{FIRST.upper()}"}, LAST, FIRST
    ),
    "name as a reference": sent({"reference": LAST.upper()}, LAST),
    "name in a coupon": sent({"code": f"{FIRST.upper()}10"}, FIRST),
    "name in a tag": sent({"tags": ["vip", f"owner:{LAST.lower()}"]}, LAST),
    "name in a status": sent({"status": f"Waiting for {FIRST}"}, FIRST),
    "direct message": sent({"channel": "@iokonkwo"}, "iokonkwo"),
    "group message": reply({"channel": {"name": "mpdm-iokonkwo--bzielonka-1", "is_channel": False}}, "iokonkwo"),
    "descriptor": sent({"statement_descriptor": f"I {LAST.upper()} CONSULT"}, LAST),
    "names that are words": sent({"memo": "for Bill Price and Grace Long"}, "Bill Price", "Grace Long"),
    "short names": sent({"memo": "for Li Wu and Bo Ng"}, "Li Wu", "Bo Ng"),
    "other scripts": sent({"a": "李明", "b": "Иванова", "c": "محمود", "d": "शर्मा"}, "李明", "Иванова", "محمود", "शर्मा"),
    "other languages": sent(
        {"kontoinhaber": FULL, "geburtstag": "04.03.1985", "strasse": "Ulmenweg 4"}, LAST, "1985", "Ulmenweg"
    ),
    "distinguished name": sent({"dn": f"CN={FULL},OU=Staff"}, FIRST, LAST),
    "error message": reply({"error": f"No customer called {LAST}"}, LAST),
    # Numbers.
    "account as a number": sent({"acct": 40217753, "konto": 532013000}, "40217753", "532013000"),
    "phone as a number": sent({"contact": 4155559876, "recipient": 447700900461}, "4155559876", "447700900461"),
    "card as a number": sent({"instrument": 4539578763621486}, "4539578763621486"),
    "number under number": sent({"bank": {"number": 40217753, "branch": "20-45-77"}}, "40217753", "20-45-77"),
    "one-time code": sent({"code": 482913, "challenge": "771204"}, "482913", "771204"),
    "code in a message": sent(urlencode({"Body": "Your code is 4821. Gate 7731#"}), "4821", "7731"),
    "coordinates": sent({"position": [59.913868, 10.752245], "where": "59.913868,10.752245"}, "913868", "752245"),
    "birthday": sent({"born": "1985-03-04", "since": 3, "b": "March 4, 1985", "c": 19850304}, "1985"),
    "child's birthday": sent({"child": {"born_on": "2019-06-17"}}, "2019-06-17"),
    "salary": sent({"annual_salary": 85000, "base_pay": 91250}, "85000", "91250"),
    "national numbers": sent(
        {"a": "QQ 12 34 56 C", "b": "529.982.247-25", "c": "078-05-1120"}, "12 34 56", ".982.", "-1120"
    ),
    "document id": sent(
        {"passport_id": "X4821937", "drivers_license_id": "D1234987", "personal_id": "19850304-1234"},
        "X4821937",
        "D1234987",
        "19850304",
    ),
    "address": sent(
        {"where": "12 Rosebank Close, Leith EH6 7QJ", "zip": "94117", "city": "Tromsdalen"},
        "Rosebank",
        "7QJ",
        "94117",
        "Tromsdalen",
    ),
    "hardware address": sent({"nic": "3c:22:fb:9a:41:d7", "imei": 356938035643809}, "9a:41:d7", "356938035643809"),
    "gift card": sent({"code": "KQXW-PLMZ-TRVB-NHGD"}, "PLMZ"),
    # Secrets of no known shape.
    "prefixed key": sent({"conf": f"pat_{TOKEN}", "other": f"key-{HEX}"}, TOKEN, HEX),
    "uuid key": sent({"server": UUID}, UUID),
    "punctuated password": sent({"login": "x!9#Q$z7&k"}, "x!9#Q$z7&k"),
    "passphrase": sent({"words": "gravity pelican saddle walnut"}, "pelican", "walnut"),
    "socket ticket": reply({"ticket": TOKEN}, TOKEN),
    "session id": reply({"session_id": HEX, "sid": f"s:{TOKEN}"}, HEX, TOKEN),
    "push token as an id": sent({"registration_ids": [f"dQw4:APA91b{TOKEN * 4}"]}, TOKEN),
    "hex text": sent({"data": FULL.encode().hex()}, FULL.encode().hex()),
    # Other encodings.
    "soap": sent(
        f'<s:Envelope xmlns:s="urn:s"><s:Body><Payee>{FULL}</Payee><Acct no="40217753"/></s:Body></s:Envelope>',
        LAST,
        "40217753",
    ),
    "xml pairs": sent(
        f'<?xml version="1.0"?><r><f name="pin">4821</f><!-- {LAST} --><n><![CDATA[{FIRST}]]></n></r>',
        "4821",
        LAST,
        FIRST,
    ),
    "xml-rpc": sent("<params><param><value><string>iokonkwo</string></value></param></params>", "iokonkwo"),
    "xml text under an enum": sent(f"<r><status>ok<br>{LAST}</status></r>", LAST),
    "html": reply(
        f'<html><title>{FULL}</title><a href=/u/{LAST} data-k="{TOKEN}">x</a><script>t="{HEX}"</script></html>',
        LAST,
        TOKEN,
        HEX,
    ),
    "entities": reply("<p>" + "".join(f"&#{ord(letter)};" for letter in LAST) + "</p>", LAST),
    "csv": sent(f"Bill To,Account No,Total\n{FULL},40217753,12.50\n", LAST, "40217753", kind="text/csv"),
    "csv with no header": sent(f"{LAST},paid,12\nZielonka,open,3\n", LAST, "Zielonka", kind="text/csv"),
    "fixed width": sent(f"6220210000214021775300000012500{LAST.upper()} {FIRST.upper()}      0", LAST, "40217753"),
    "yaml": sent(f"owner: {LAST}\ndeploy: {TOKEN}\n", LAST, TOKEN),
    "vcard": sent(f"BEGIN:VCARD\nN:{LAST};{FIRST}\nTEL:06 12 34 56 78\nEND:VCARD", LAST, "34 56 78"),
    "json lines": sent(f'{{"index":{{}}}}\n{{"who":"{LAST}"}}\n', LAST),
    "json in a form": sent(urlencode({"payload": json.dumps({"user": {"handle": "iokonkwo"}})}), "iokonkwo"),
    "json that is cut": sent(json.dumps({"who": FULL, "k": TOKEN})[:-2], LAST, TOKEN),
    "json string": sent(json.dumps(FULL), LAST),
    "base64 json": sent({"message": {"data": b64(json.dumps({"who": FULL}))}}, LAST),
    "short base64": sent({"data": {"user": b64(LAST)}}, LAST),
    "base64 mail": sent({"raw": base64.urlsafe_b64encode(MAIL.encode()).decode().rstrip("=")}, FIRST, LAST),
    "base64 as an id": reply({"id": b64(f"user:{LAST.lower()}@mail.test")}, LAST),
    "graphql": sent(
        {"query": f'mutation {{ add(who: "{LAST}", acct: 40217753) {{ id }} }} # {FIRST}'}, LAST, "40217753", FIRST
    ),
    "sql": sent({"query": f"insert into t values ('{LAST}', 40217753)"}, LAST, "40217753"),
    "mail": sent(MAIL, FIRST, LAST, kind="message/rfc822"),
    "upload": mime(
        f'Content-Disposition: form-data; name="file"; filename="{LAST}.txt"\r\n\r\n{FIRST} owes', private=(LAST, FIRST)
    ),
    "part in base64": mime(
        f"Content-Transfer-Encoding: base64\r\n\r\n{b64(f'{FULL} owes rent')}", private=(LAST,), kind="mixed"
    ),
    "part in quoted-printable": mime(
        "Content-Transfer-Encoding: quoted-printable\r\n\r\nS=C3=B8r=\r\nlie", private=("Sørlie",), kind="mixed"
    ),
    "part with its own headers": mime(
        f"Subject: =?utf-8?b?{b64(FULL)}?=\r\nX-Owner: {FIRST}\r\n\r\nok", private=(LAST, FIRST), kind="mixed"
    ),
    "batch of calls": mime(
        f"Content-Type: application/http\r\n\r\nGET /users/iokonkwo?k={TOKEN} HTTP/1.1\r\n",
        private=("iokonkwo", TOKEN),
        kind="mixed",
    ),
    "nested parts": mime(
        f"Content-Type: multipart/alternative; boundary=Y\r\n\r\n--Y\r\n\r\n{FULL}\r\n--Y--",
        private=(LAST,),
        kind="mixed",
    ),
    "dashes that are no boundary": sent(f"--{LAST}\r\nhello", LAST, kind="multipart/mixed; boundary=XB"),
    "stream": reply(f'event: note\ndata: {{"who":"{LAST}"}}\n\ndata: {FIRST}\n\n: {TOKEN}\n', LAST, FIRST, TOKEN),
    "tool call": reply(
        {"content": [{"type": "tool_use", "name": "find", "input": {"name": LAST, "by": "iokonkwo"}}]}, LAST, "iokonkwo"
    ),
    "filter by an everyday word": sent({"where": {"first_name": {"_eq": "chase"}}}, "chase"),
    "filter in GraphQL": sent({"query": '{ issues(by: {assignee: {displayName: {eq: "chase"}}}) { id } }'}, "chase"),
    "id that opens a link": reply({"id": TOKEN, "webViewLink": f"https://docs.vendor.test/d/{TOKEN}/edit"}, TOKEN),
    "choice of people": sent({"properties": {"assignee": {"enum": [LAST, "Zielonka"]}}}, LAST),
}
