"""The parts of the kit that fakes share, used as the author of a new one would."""

import json

import pytest

from indoubt.service import (
    Call,
    Operation,
    Params,
    Refusal,
    Reply,
    Request,
    Service,
    UnknownRoute,
    basic_login,
    decode_cursor,
    encode_cursor,
    from_recording,
    iso_time,
    nested_form,
    order_with_page,
    page_by_id,
    parse_time,
    route,
    sign_base64,
    sign_hex,
)


def refusal(*words):
    return Refusal(Reply.json(words, 400))


def refused(action, *args, **options):
    with pytest.raises(Refusal) as caught:
        action(*args, **options)
    return json.loads(caught.value.reply.body)


LENIENT = Params("Payouts", refusal, refusal)
PAYOUT = LENIENT.fields("to! note ?fee", amount=LENIENT.as_whole, bank=LENIENT.fields("iban!"))


def test_declared_fields_get_their_types_and_others_are_dropped():
    assert PAYOUT({"to": "ada", "amount": "5", "colour": "red"}, "") == {"to": "ada", "amount": 5}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, ["to"]),
        ({"to": "ada", "bank": {}}, ["bank[iban]"]),
        ({"to": "ada", "bank": "x"}, ["bank", "an object", "x"]),
        ({"to": "ada", "amount": "٥"}, ["amount", "an integer", "٥"]),
    ],
)
def test_a_bad_field_is_refused_in_the_vendors_words(given, words):
    assert refused(PAYOUT, given, "") == words


def test_a_field_that_is_not_modelled_fails_the_test():
    with pytest.raises(UnknownRoute, match="Payouts takes `fee`"):
        PAYOUT({"to": "ada", "fee": 1}, "")


def test_a_strict_vendor_refuses_an_unknown_field():
    strict = Params("Payouts", refusal, refusal, unknown=lambda name: refusal("unknown", name))
    assert refused(strict.fields("to"), {"colour": "red"}, "") == ["unknown", "colour"]


def test_a_nested_form():
    assert nested_form("a[b][]=1&a%5Bb%5D[]=Zo%C3%AB+x&c=") == {"a": {"b": {"0": "1", "1": "Zoë x"}}, "c": ""}
    assert nested_form("a=1&a[b]=2") == {"a": {"b": "2"}}
    assert refused(nested_form, "a=1&a[b]=2", refusal) == ["a"]


@pytest.mark.parametrize(
    ("cursor", "ids", "more"),
    [({}, "ab", True), ({"after": "c"}, "de", False), ({"before": "e"}, "bd", True), ({"before": "b"}, "a", False)],
)
def test_a_page_lies_next_to_its_cursor_even_one_that_is_filtered_out(cursor, ids, more):
    call = Call(Request("GET", "x.example", "/"), Operation("list", lambda service, call: None))
    rows = [{"id": id_} for id_ in "abcde"]
    page = page_by_id(call, rows, 2, unknown=refusal, keep=lambda row: row["id"] != "c", **cursor)
    assert page == ([{"id": id_} for id_ in ids], more)
    assert refused(page_by_id, call, rows, 2, after="z", unknown=refusal) == ["z"]


def test_cursors_logins_and_times():
    assert (decode_cursor(encode_cursor("Zoë")), decode_cursor("é")) == ("Zoë", "")
    assert [basic_login(each) for each in ("YTpi", "YQ==", "<hidden>")] == [("a", "b"), ("a", None), (None, None)]
    assert iso_time(parse_time("2026-01-31T10:30:00.9+01:00")) == "2026-01-31T09:30:00Z"
    assert [parse_time(each) for each in ("1970-01-02", "soon", None)] == [86_400, None, None]


def test_signatures_match_the_second_case_of_rfc_4231_and_2202():
    message = b"what do ya want for nothing?"
    assert sign_hex("Jefe", message) == "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
    assert sign_base64(b"Jefe", message, "sha1") == "7/zfauXrL6LSdBbV8YTfnCWafHk="


def test_a_recorded_page_goes_where_its_cursor_says():
    assert order_with_page(list("abc"), ["x", "c"], after="a") == list("axcb")
    assert order_with_page(["a"], ["x"], after="unseen") == ["unseen", "x", "a"]


def test_a_recording_that_is_cut_short_arranges_nothing(world):
    class Notes(Service):
        name, hosts = "notes", ("notes.example",)

        @route("GET", "/notes/{id}", "get")
        def get(self, call):
            return self.store.get("note", call.params["id"])

        @from_recording
        def assume(self, call, status, body):
            self.store.create("note", {"id": call.params["id"], "text": body["text"]})

    notes = world.add(Notes())
    for id_, body in enumerate((b'{"text": "hi"}', b'{"te', b"{}", b"[]")):
        notes.assume(Request.to("GET", f"https://notes.example/notes/{id_}"), Reply(200, {}, body))
    assert notes.store.all("note") == [{"id": "0", "text": "hi"}]
