"""Small numbers, everyday words, rare names in the place of code's own, and tenants."""

import hashlib

import pytest

from indoubt.redact import published, redact_value
from indoubt.redact.pseudonyms import luhn
from indoubt.redact.redactor import Redactor
from indoubt.redact.rules import Rules
from indoubt_fakes.stripe import bank_accounts, cards
from recordings.traffic import entry, har
from redaction.forms import API
from redaction.test_allow_list import imported, surviving

RAVI = hashlib.md5(b"ravi@shop.test", usedforsecurity=False).hexdigest()


@pytest.mark.parametrize(
    ("document", "private"),
    [
        ({"customer_no": 4821, "entry": "7305", "currency_pair": {"digits": 6618}}, ["4821", "7305", "6618"]),
        ({"card": {"last4": "4821"}, "text": "card ending 4821"}, ["4821"]),
        ({"cardNumber": "4821", "card": {"number": "**** **** **** 7305"}}, ["4821", "7305"]),
        ({"loyalty_card": {"id": "40217753"}}, ["40217753"]),
        ({"id": 1, "recovery": "silent yellow coffee lamp"}, ["silent", "lamp"]),
        ({"question": "Favourite drink?", "answer": "coffee"}, ["coffee"]),
        ({"hint": "my first bike"}, ["bike"]),
        ({"text": "the passphrase is pink pillow, thanks"}, ["pink", "pillow"]),
        ({"stage": "okafor", "status": "held_okonkwo"}, ["okafor", "okonkwo"]),
        ({"type": "okafor", "user": {"login": "okafor"}}, ["okafor"]),
        ({"okafor": 1, "id": 2, "email": "okafor@shop.test"}, ["okafor"]),
        ({"votes": {"total": 3, "okafor": 2}}, ["okafor"]),
        ({"leave": "SICK_LEAVE", "flag": "drug_test", "x": "claude_account"}, ["SICK", "drug", "claude"]),
        ({"stage": "Assigned to Grace", "status": "With Luna Team"}, ["Grace", "Luna"]),
        ({"source": "harbour_account", "last_name": "Harbour"}, ["harbour"]),
        ({"id": RAVI, "email_address": "Ravi@shop.test"}, [RAVI]),
        ({"gravatar_id": RAVI, "avatar_url": f"https://a.test/avatar/{RAVI}"}, [RAVI]),
        ({"deceasedDateTime": "2021-02-14T10:00:00Z", "end_date": "1984-03-17"}, ["2021-02-14", "1984"]),
        ({"Birthday": {"date": {"start": "1975-12-08"}}}, ["1975"]),
        ({"user": {"nickname": "Buddy"}, "signature": "pink"}, ["Buddy", "pink"]),
        ({"tracking_code": "94001002082711", "trackingNumber": "1ZA47X92039"}, ["94001002082711", "A47X92039"]),
        ({"driver_id": "S530429085", "guardianId": 8001015009087}, ["530429085", "8001015009087"]),
        ({"policyId": "POL-88301942", "booking_reference": "QVN3LK"}, ["88301942", "QVN3LK"]),
        ({"userId": "415-555-2671", "age": 94, "credit_score": 712}, ["555-2671", ": 94", ": 712"]),
        ({"address": {"flat": "417", "town": "Reading"}, "to": {"unit": 1204}}, ["417", "Reading", "1204"]),
        ({"id": 1, "stipendium": 68400, "entry_code": 7300}, ["68400", "7300"]),
        ({"salary": {"amount": 135000, "unit": "USD"}, "pan": "ABCPE1234F"}, ["135000", "ABCPE"]),
        ({"type": "date", "field": {"ref": "child_birthday"}, "date": "2017-08-23"}, ["2017"]),
        ({"question": {"title": "When were you born, please?"}, "answer": "2017-08-23"}, ["2017"]),
        ({"code": {"coding": [{"display": "Age"}]}, "valueQuantity": {"value": 94}}, [": 94"]),
        ({"label": "How old is your child?", "number": 94}, [": 94"]),
        ({"Birthday": {"date": {"start": "2017-08-23"}}, "Age": {"number": 94}}, ["2017", ": 94"]),
        ({"text": "vpn: staff/october, or sign in with office:summer"}, ["staff", "october", "office", "summer"]),
        ({"filter": "username:$eq:page", "q": "age>94 and login eq 'brown'"}, ["page", ">94", "brown"]),
        ({"next": "/people?username=eq.page", "rule": {"property": "login", "value": "brown"}}, ["page", "brown"]),
        ({"login": "okafor[bot]", "arn": "arn:aws:iam::738291046512:user/okafor"}, ["okafor", "738291046512"]),
        ({"name": "OkaforInvoice", "value": "OEB44R5U3U"}, ["Okafor", "OEB44"]),
    ],
)
def test_a_private_value_goes_although_it_looks_harmless(tmp_path, document, private):
    assert surviving(private, imported(har(tmp_path / "a", entry(reply=document)))) == []


@pytest.mark.parametrize(
    "document",
    [
        {"views": 4821, "late_fee_applied": 1275, "betrag": 1275, "exp_year": 2031, "grace": 3600},
        {"line": 1275, "currency": "usd"},
        {"id": 1, "department": "customer success", "next": "waiting for stock", "text": "password is too short"},
        {"status": "storniert", "carrier": "Purolator", "type": "kestrel.order.paid", "stage": "escrow_embargoed"},
        {"kunde": 1, "lieferung": 2, "stage": "versandfertig", "zeilen": {"total": 3, "brutto": 2}},
        {"metrics": {"count": 1, "throughput": 2}, "totals": {"total": 3, "netto": 2}},
        {"id": 1, "provenance": "UNKNOWN_PROVENANCE", "window": "LAST_2_SEASONS", "sorts": ["hs_lead_status"]},
        {"StageName": "Closed Won", "status": {"name": "To Do"}, "stage": "Value Proposition"},
        {"labels": [{"name": "wontfix"}], "tags": ["sla_breach"], "dealstage": "closedwon", "incoterm": "DAT"},
        {"servicelevel_token": "usps_priority", "servicelevel": {"token": "ups_ground"}, "signature_type": "standard"},
        {"object": "price", "nickname": "Basic Monthly", "request_incremental_authorization": "never"},
        {"code": "invalid_pin", "text": "try again", "q": "assignee = currentUser()"},
        {"title": "Fix the password", "number": 12, "date": "2026-03-01"},
        {"type": "income", "value": 950, "currency": "usd", "date": "2026-03-01"},
        {"text": "type: application/json, branch: feature/login, status: open/closed", "q": "status:$eq:open user:me"},
        {"next_action": {"type": "verify_with_microdeposits"}, "bank": "rabobank", "VersionStages": ["AWSCURRENT"]},
        {"Waehrung": "EUR", "ARN": "arn:aws:secretsmanager:us-east-1::secret"},
        {"user": {"login": "dependabot[bot]"}, "author": {"name": "github-actions[bot]"}},
        {"start_date": "2008-03-01", "hireDate": "1998-11-02"},
        {"color": "ee0701", "embed": {"color": 15258703}, "ResultCode": 1032, "roleName": "Signer"},
        {"Name": "MpesaReceiptNumber", "Value": "OEB44R5U3U"},
        {"recipients": {"approvers": [], "reviewers": []}, "parties": {"analysts": [1]}},
        {"warehouse_id": 4821, "dock_id": 12, "cost_per_unit": 12755, "address": {"state": "CA", "po_box": "false"}},
    ],
)
def test_what_a_job_computes_with_or_branches_on_stays(document):
    assert redact_value(document) == document


def test_the_header_that_is_an_aws_route_stays(tmp_path):
    target = "DynamoDB_20120810.PutItem"
    assert target in imported(har(tmp_path / "a", entry(headers={"X-Amz-Target": target})))


def test_a_birthday_at_midnight_goes_and_is_still_a_time():
    assert redact_value({"date": "1990-07-14T00:00:00Z"}) == {"date": "1900-01-01T00:00:00Z"}


def test_two_cards_keep_apart_and_are_found_again_in_text():
    new = redact_value({"cards": [{"last4": str(4800 + n)} for n in range(40)], "text": "ending 4807"})
    endings = [card["last4"] for card in new["cards"]]
    assert len(set(endings)) == 40
    assert {len(each) for each in endings} == {4}
    assert new["text"] == f"ending {endings[7]}"


def test_a_test_card_is_replaced_and_the_fake_still_knows_it():
    redactor = Redactor(Rules())
    assert set(cards._NUMBERS.values()) <= published.CARDS
    for number in published.CARDS:
        new = redactor.value({"card": {"number": number, "last4": number[-4:]}})["card"]
        assert new["number"] != number
        assert luhn(new["number"])
        assert (cards.unredacted(new["number"]), new["last4"]) == (number, number[-4:])


def test_a_test_account_keeps_the_digits_that_make_a_payout_fail():
    new = {redact_value({"account_number": number})["account_number"][-4:] for number in published.FAILING_ACCOUNTS}
    assert new == set(bank_accounts._FAILURES)


@pytest.mark.parametrize(
    ("url", "stays"),
    [
        ("https://okafor.zendesk.com/api/v2/tickets", ".zendesk.com/api/v2/tickets"),
        ("https://okafor-shop.eu.helpdesk.co.uk/tickets", "-shop.eu.helpdesk.co.uk/tickets"),
        ("https://okafor.s3.us-east-1.amazonaws.com/", ".s3.us-east-1.amazonaws.com/"),
        ("https://comprehendmedical.us-east-1.amazonaws.com/", "//comprehendmedical.us-east-1."),
        ("https://api.kestrel.test/v1/presence/okafor", "//api.kestrel.test/v1/presence/"),
        ("https://api.mail.test/v3/mg.okafor.com/messages", ".com/messages"),
        ("https://api.hr.test/api/gateway.php/okafors/v1/employees", "/v1/employees"),
        (f"{API}/zorble/7/frobnicate", "/zorble/7/frobnicate"),
    ],
)
def test_a_tenant_or_a_member_goes_and_the_apis_own_name_stays(tmp_path, url, stays):
    form = entry(url, headers={"Host": url.split("/")[2]}, reply={"url": url})
    assert surviving(["okafor", stays], imported(har(tmp_path / "a", form))) == [stays]


def test_a_number_in_a_route_stays_only_under_an_everyday_thing(tmp_path):
    text = imported(har(tmp_path / "a", entry(f"{API}/orders/4821937/students/20481177")))
    assert surviving(["4821937", "20481177"], text) == ["4821937"]
