"""Traffic in the manner of particular services, each with the private values that must not survive. All are made up."""

import base64
import gzip
from urllib.parse import quote, urlencode

from redaction.forms import API, b64, get, header, mime, reply, sent

GIVEN, FAMILY, LOGIN = "Thandeka", "Brzezinski", "tbrzezinski"
WHO = f"{GIVEN} {FAMILY}"
KEY, HEX = "Xk4nT8qLw2ZrB6vYc9HmD3sPj7GfU5aN", "c81d4e2ebcf211e6869b7df92533d2db"
UUID = "7d444840-9dc0-41d1-b245-5ffdce74fad2"
ZIPPED = base64.b64encode(gzip.compress(WHO.encode())).decode()

FORMS = {
    "authorize.net": sent({"transactionKey": "346HZ32z3fP4hTG2", "cardCode": "918"}, "346HZ32z3fP4hTG2", '"918"'),
    "national ids": sent({"aadhaar_id": "234123412346", "cpf_id": "39053344705"}, "234123412346", "39053344705"),
    "a child's birthday": reply({"birth": "2012-08-09", "bday": "2011-01-17"}, "2012-08", "2011-01"),
    "health plan": sent(
        {"member_id": "W2847193650", "plan": "medicaid_dialysis", "reason": "miscarriage", "channel": f"dm-{LOGIN}"},
        *("2847193650", "dialysis", "miscarriage", LOGIN),
    ),
    "member by number": get(f"{API}/members/884120776/claims", "884120776"),
    "why someone left": reply({"termination_reason": "embezzlement"}, "embezzlement"),
    "recovery question": sent({"recovery_question": {"question": "pet", "answer": "orange"}}, "orange"),
    "names that are currencies or words": sent({"note": "ask Bob, Ron or Don Wells"}, "Bob", "Ron", "Don ", "Wells"),
    "login as an alias": sent({"query": f'{{ {LOGIN}: user(login: "{LOGIN}") {{ id }} }}'}, LOGIN),
    "plaid exchange": sent({"client_id": "c1", "public_token": f"public-sandbox-{UUID}"}, UUID),
    "plaid numbers": reply(
        {"ach": [{"account": "1111222233", "wire_routing": "021000021"}]}, "1111222233", "021000021"
    ),
    "plaid owner": reply({"owners": [{"names": [WHO], "emails": [{"data": "tb@mail.test"}]}]}, FAMILY, "tb@mail"),
    "bank statement": reply({"remittanceInformationUnstructured": f"RENT {FAMILY.upper()} FLAT 4B"}, FAMILY),
    "wise recipient": sent(
        {"accountHolderName": WHO, "details": {"sortCode": "231470", "abartn": "111000025"}}, "231470", "111000025"
    ),
    "upi address": sent({"vpa": f"{LOGIN}@okhdfcbank"}, LOGIN),
    "pix key": sent({"chave": "12345678909", "devedor": {"nome": WHO}}, "12345678909", FAMILY),
    "adyen shopper": sent({"shopperReference": LOGIN, "shopperIP": "81.2.69.142"}, LOGIN, "81.2.69.142"),
    "paypal payer": reply({"payer": {"name": {"given_name": GIVEN, "surname": FAMILY}}}, GIVEN, FAMILY),
    "client secret": reply({"id": "pi_3Nq81Lm42Xw93", "client_secret": f"pi_3Nq81Lm42Xw93_secret_{KEY}"}, KEY),
    "checkout link": reply({"url": f"https://checkout.stripe.com/c/pay/cs_live_{KEY}#fid{KEY[::-1]}"}, KEY, KEY[::-1]),
    "card expiry": sent({"card": {"no": "5425 2334 3010 9903", "cid": "8271"}}, "2334", "8271"),
    "track data": sent({"track2": ";5425233430109903=27041010000?"}, "5425233430109903"),
    "wallet": sent({"to": "0x52908400098527886E0F7030069857D2E4169EE7"}, "527886E0F70300"),
    "tax id": sent({"tax_ids": [{"type": "eu_vat", "value": "DE811907980"}]}, "811907980"),
    "national id": sent({"identification": {"type": "CPF", "number": "19119119100"}}, "19119119100"),
    "member id": sent({"ssn_id": "219099999"}, "219099999"),
    "phone as an id": sent({"user_id": "+4915123456789", "chat_id": "4915123456789@c.us"}, "23456789"),
    "mail as an id": sent({"distinct_id": "tb@mail.test", "id": "tb%40mail.test"}, "tb@mail"),
    "short name as an id": sent({"user_id": "joe.kim", "owner_id": "ana_paz"}, "joe", "kim", "paz"),
    "login as an id": sent({"uid": "tbrz84", "userId": "t.brzezinski"}, "tbrz84", FAMILY),
    "key as an id": sent({"access_key_id": "AKIAQ3EGRZ7XK4NT8QLW", "secret_id": UUID}, "Q3EGRZ7XK4NT", UUID),
    "key beside an id": reply({"id": "key_1", "key": KEY, "value": KEY[::-1], "plaintext": HEX}, KEY, KEY[::-1], HEX),
    "key of a known prefix": reply({"value": f"re_{KEY}", "k": f"sub_{KEY}{KEY}"}, KEY),
    "key in twilio's shape": sent({"hash": f"XY{HEX}"}, HEX),
    "name in a product": sent({"product": f"{FAMILY}-family-portrait"}, FAMILY),
    "personal coupon": sent({"coupon": f"{GIVEN.upper()}-VIP"}, GIVEN),
    "name as a category": sent({"category": FAMILY}, FAMILY),
    "name as a role": sent({"roles": {"approver": GIVEN}, "service": f"{GIVEN}.{FAMILY}"}, GIVEN, FAMILY),
    "nationality": sent({"nationality": "Eritrean", "politics": "socialist"}, "Eritrean", "socialist"),
    "branch": sent({"ref": f"refs/heads/{LOGIN}/fix-login", "head": f"{LOGIN}:patch-1"}, LOGIN),
    "commit": reply({"message": f"Fix\n\nSigned-off-by: {WHO} <tb@mail.test>"}, FAMILY, "tb@mail"),
    "remote": sent({"remote": f"git@github.com:{LOGIN}/notes.git"}, LOGIN),
    "jira mention": sent({"body": f"[~{LOGIN}] see this", "jql": f'assignee = "{LOGIN}"'}, LOGIN),
    "arn": reply({"Arn": f"arn:aws:iam::417283950612:user/{LOGIN}"}, LOGIN, "417283950612"),
    "fhir patient": reply(
        {"name": [{"family": FAMILY, "given": [GIVEN]}], "birthDate": "2014-02-11"}, FAMILY, GIVEN, "2014-02-11"
    ),
    "fhir condition": reply({"code": {"coding": [{"code": "E11.9", "display": "Diabetes"}]}}, "Diabetes", "E11.9"),
    "hl7": sent(f"PID|1||884213^^^H||{FAMILY.upper()}^{GIVEN.upper()}||19840211|F", FAMILY, "19840211", "884213"),
    "edifact": sent(f"NAD+BY+++{FAMILY.upper()}+LINDENALLEE 9+BONN++53113'", FAMILY, "LINDENALLEE", "53113"),
    "calendar": sent(f"BEGIN:VEVENT\r\nATTENDEE;CN={WHO}:mailto:tb@mail.test\r\nEND:VEVENT", FAMILY, "tb@mail"),
    "birthday in parts": sent({"birthday": {"year": 1984, "month": 2, "day": 11}, "birth_year": 1984}, "1984"),
    "old date": sent({"passenger": {"date": "1984-02-11"}}, "1984"),
    "short pins": sent(
        {"passcode": 7391, "otp_value": "5528", "code": 6604, "pin_number": 9917}, "7391", "5528", "6604", "9917"
    ),
    "keypad": sent(urlencode({"CallSid": "CA1", "Digits": "7391"}), "7391"),
    "password of words": sent({"new": "Welcome", "pw": "open house", "kennwort": "summer"}, "open house", "summer"),
    "password confirmed": sent(
        {"password_confirmation": "blue table", "password2": "red book"}, "blue table", "red book"
    ),
    "address of words": sent(
        {"location": "12 High Street", "addr": "4 Market Place"}, "12 High Street", "4 Market Place"
    ),
    "name of words": sent({"beneficiary": "Penny Story", "by": "Major Best"}, "Penny", "Major Best"),
    "coordinates in pairs": reply(
        {"geometry": {"type": "Point", "coordinates": [13.404954, 52.520008]}}, "404954", "520008"
    ),
    "coordinates in a route": get(f"{API}/forecast/52.520008,13.404954", "404954", "520008"),
    "coordinates as an end": sent(
        {"start": "52.520008,13.404954", "points": [[52.520118, 13.404774]]}, "404954", "520118"
    ),
    "vehicle": sent({"vin": "1HGCM82633A004352", "registration": "AB12 CDE"}, "1HGCM82633A004352", "CDE"),
    "booking reference": get(f"{API}/trips?pnr=QX7T2M&lastName={FAMILY}", "QX7T2M", FAMILY),
    "sheet": reply({"range": "A1:C2", "values": [["Name", "Phone"], [WHO, "0171 2345678"]]}, FAMILY, "2345678"),
    "query result": reply({"rows": [{"f": [{"v": FAMILY}, {"v": "40217753"}]}]}, FAMILY, "40217753"),
    "search": sent({"query": {"match": {"holder": FAMILY}}, "sort": [{"at": "desc"}]}, FAMILY),
    "sms in another language": sent(urlencode({"Body": f"Hola {GIVEN}, tu código es 482 913"}), GIVEN, "482 913"),
    "twiml": reply(f"<Response><Say>Hello {GIVEN}</Say><Dial>415-555-9876</Dial></Response>", GIVEN, "9876"),
    "saml": sent(urlencode({"SAMLResponse": b64(f"<a><NameID>{LOGIN}</NameID></a>")}), LOGIN),
    "namespace": sent(f'<a xmlns="https://{FAMILY.lower()}.test/{KEY}"><b>1</b></a>', KEY),
    "plist": sent(
        f"<dict><key>Password</key><string>open house</string><key>Who</key><string>{FAMILY}</string></dict>",
        "open house",
        FAMILY,
    ),
    "dotenv": sent({"content": b64(f"DB_PASS=letmein\nOWNER={LOGIN}\n")}, "letmein", LOGIN),
    "private key": sent({"pem": f"-----BEGIN PRIVATE KEY-----\n{KEY}{KEY}\n{KEY}==\n-----END PRIVATE KEY-----"}, KEY),
    "zipped field": sent({"awslogs": {"data": ZIPPED}}, ZIPPED[16:40]),
    "bytes as a list": sent({"type": "Buffer", "data": list(WHO.encode())}, "84, 104, 97, 110"),
    "python repr": sent({"log": repr({"who": WHO, "pin": 7391})}, FAMILY, "7391"),
    "jsonp": reply(f'cb({{"who":"{FAMILY}","t":"{KEY}"}});', FAMILY, KEY),
    "twice encoded": get(f"{API}/go?u={quote(quote(f'https://x.test/?n={WHO}&t={KEY}', safe=''))}", FAMILY, KEY),
    "tenant host": get(f"https://{FAMILY.lower()}-dental.zendesk.com/api/v2/tickets/1.json?q={GIVEN}", GIVEN),
    "login after a singular": get(f"{API}/account/{LOGIN}/orders", LOGIN),
    "name after a verb": get(f"{API}/greet/{GIVEN}", GIVEN),
    "account in a route": get(f"{API}/accounts/40217753/balance?iban=GB29NWBK60161331926819", "60161331926819"),
    "card in a route": get(f"{API}/bins/5425233430109903", "5425233430109903"),
    "mail hash": get(f"https://us1.api.mailchimp.com/3.0/lists/a1/members/{HEX}", HEX),
    "chat hook": get(f"https://chat.googleapis.com/v1/spaces/A/messages?key={KEY}&token={KEY[::-1]}", KEY, KEY[::-1]),
    "sentry link": sent({"dsn": f"https://{HEX}@o1.ingest.sentry.io/2"}, HEX),
    "shared document": reply({"link": f"https://docs.google.com/document/d/1{KEY}_x/edit"}, KEY),
    "short key in a query": get(f"{API}/x?k=zq7w&access=8f2k1", "zq7w", "8f2k1"),
    "key as a query's id": get(f"{API}/rates?app_id={HEX}", HEX),
    "digest login": header("Authorization", f'Digest username="{LOGIN}", response="{HEX}"', LOGIN, HEX),
    "baggage": header("Baggage", f"user={LOGIN},plan=pro", LOGIN),
    "rate limit's owner": get(API, LOGIN, reply_headers={"X-RateLimit-User": LOGIN}),
    "stainless extra": header("X-Stainless-Helper", f"run by {LOGIN}", LOGIN),
    "cookie's name": header("Cookie", f"CognitoIdentityServiceProvider.a.{LOGIN}.idToken=x", LOGIN),
    "type's parameter": header("Content-Type", f"application/json; owner={LOGIN}", LOGIN),
    "organisation": get(API, LOGIN, reply_headers={"OpenAI-Organization": f"user-{LOGIN}"}),
    "metadata header": header("X-Amz-Meta-Uploader", WHO, FAMILY),
    "fine-tuned model": sent({"model": f"ft:gpt-4o:{FAMILY.lower()}:support:9aB"}, FAMILY),
    "message's author": sent({"messages": [{"role": "user", "name": LOGIN, "content": f"I am {GIVEN}"}]}, LOGIN, GIVEN),
    "tool's description": sent({"tools": [{"name": "mail", "description": f"Mails {WHO}"}]}, FAMILY),
    "tokens of an answer": reply({"logprobs": [{"token": GIVEN, "bytes": list(GIVEN.encode())}]}, GIVEN, "84, 104, 97"),
    "key among fields": reply({"id": 1, "status": "open", FAMILY: "approved"}, FAMILY),
    "rfc 2231 name": mime(
        f"Content-Disposition: attachment;\r\n filename*0={FAMILY};\r\n filename*1=.pdf\r\n\r\nok", private=(FAMILY,)
    ),
    "form part": mime('Content-Disposition: form-data; name="pin"\r\n\r\n7391', private=("7391",)),
}
