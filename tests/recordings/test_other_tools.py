"""Cassettes of VCR's ports, and files that were edited. All values are made up."""

import json
import zipfile
from pathlib import Path

import pytest

from indoubt.core.errors import BadInput
from indoubt.recording import load
from recordings.traffic import run

URL = "https://a.test/v1/refunds"
SENT = {"method": "POST", "url": URL, "body": "amount=15"}
PORTS = {
    "go": (
        SENT | {"proto": "HTTP/1.1", "host": "a.test", "form": {"amount": ["15"]}},
        {"status": "201 Created", "code": 201, "body": "done", "duration": "3ms"},
    ),
    "php": (
        {"method": "POST", "url": URL, "post_fields": {"amount": "15"}},
        {"status": {"code": "201"}, "body": "done", "curl_info": {"url": URL}},
    ),
    "elixir": (SENT | {"options": {"recv_timeout": 5}}, {"status_code": 201, "type": "ok", "body": "done"}),
    "r": (SENT, {"status": {"status_code": "201"}, "body": {"encoding": "", "file": "no", "string": "done"}}),
}


def loaded(*documents):
    Path("in").write_text("".join(f"{json.dumps(each)}\n" for each in documents))
    return load("in")


def cassette(sent, received):
    return loaded([{"request": sent, "response": received}])


@pytest.mark.parametrize("port", PORTS)
def test_a_port_of_vcr(port):
    recording = cassette(*PORTS[port])
    (call,) = recording.exchanges
    assert (call.request.url, call.request.body, call.reply.status, call.reply.body) == (
        URL,
        b"amount=15",
        201,
        b"done",
    )
    assert (call.gaps, recording.warnings) == ((), [])


def test_what_a_port_did_not_keep_is_not_made_up():
    assert cassette(SENT, {"status_code": None, "type": "error", "body": "timeout"}).exchanges[0].reply is None
    nested = {"method": "POST", "url": URL, "post_fields": {"metadata": {"order": "7"}}}
    assert cassette(nested, PORTS["php"][1]).exchanges[0].gaps == ("request-body",)
    with pytest.raises(BadInput, match="a file of its own"):
        cassette(SENT, {"status": 200, "body": {"file": True, "string": "files/1.json"}})


def test_a_tunnel_is_no_call():
    tunnel = {"request": {"method": "CONNECT", "url": "http://a.test:443"}, "response": {"status": 200}}
    recording = loaded({"log": {"entries": [tunnel]}})
    assert (recording.exchanges, "tunnel: 1" in recording.warnings[0]) == ([], True)


@pytest.mark.parametrize(
    ("size", "text", "gaps"), [(-1, {}, ("request-body",)), (0, {}, ()), (-1, {"text": ""}, ())], ids=str
)
def test_a_body_with_a_type_and_no_text_is_a_gap(size, text, gaps):
    sent = {"method": "POST", "url": URL, "bodySize": size, "postData": {"mimeType": "application/json"} | text}
    assert loaded({"log": {"entries": [{"request": sent, "response": {"status": 204}}]}}).exchanges[0].gaps == gaps


def test_an_empty_graphql_document_is_a_gap():
    assert loaded({"query": "", "variables": {}, "response": {"data": {}}}).exchanges[0].gaps == ("document",)


def test_a_tool_call_with_no_name_is_told():
    recording = loaded([{"role": "assistant", "tool_calls": [{"type": "function", "function": {"arguments": "{}"}}]}])
    assert recording.warnings == ["tool calls that name no tool: 1"]


def test_an_edited_recording():
    loaded(
        {"format": "indoubt-recording", "version": 1},
        {"kind": "Request ", "call": 1, "method": "GET", "url": URL, "headers": {"etag": None}, "text": None},
        {"kind": "UNKNOWN", "call": 1, "headers": None},
        {"kind": "request", "call": 2, "method": "GET", "url": URL, "headers": {"Host": "a.test", "accept": "*/*"}},
        {"kind": "end"},
    )
    assert run("import", "in", "-o", "out.jsonl").exit_code == 0
    first, second = load("out.jsonl").exchanges
    assert (first.request.headers, first.reply, list(second.request.headers)) == ({}, None, ["accept", "Host"])


FORM = {"Content-Type": "application/x-www-form-urlencoded"}
BODIES = {
    "aiohttp's form": "{amount: '15'}",
    "a file": "!!python/object/new:_io.BytesIO {state: !!python/tuple [!!binary YW1vdW50PTE1, 0, null]}",
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_body_that_vcrpy_kept_as_an_object(body):
    sent = f"{{method: POST, uri: '{URL}', headers: {FORM}, body: {body}}}"
    Path("in").write_text(f"interactions:\n- request: {sent}\n  response: {{status: {{code: 200}}, body: done}}\n")
    assert load("in").exchanges[0].request.body == b"amount=15"


def test_the_responses_library_keeps_no_request_body():
    saved = {"method": "POST", "url": URL, "status": 201, "body": "done", "content_type": "text/plain"}
    (call,) = loaded({"responses": [{"response": saved}]}).exchanges
    assert (call.request.path, call.reply.status, call.reply.body) == ("/v1/refunds", 201, b"done")
    assert call.gaps == ("request-body",)


def test_http_toolkit_keeps_a_binary_body_beside_the_usual_place():
    sent = {"method": "POST", "url": URL, "_content": {"text": "/wA=", "encoding": "base64"}, "bodySize": 2}
    (call,) = loaded({"log": {"entries": [{"request": sent, "response": {"status": 204}}]}}).exchanges
    assert (call.request.body, call.gaps) == (b"\xff\x00", ())


def test_a_zipped_har_file_has_its_bodies_beside_it():
    sent = {"method": "POST", "url": URL, "postData": {"text": "", "_file": "a.dat"}}
    entry = {"request": sent, "response": {"status": 200, "content": {"_file": "b.txt"}}}
    with zipfile.ZipFile("in", "w") as archive:
        archive.writestr("har.har", json.dumps({"log": {"entries": [entry]}}))
        archive.writestr("a.dat", "amount=15")
        archive.writestr("b.txt", "done")
    (call,) = load("in").exchanges
    assert (call.request.body, call.reply.body, call.gaps) == (b"amount=15", b"done", ())
    with zipfile.ZipFile("in", "a") as archive:
        archive.writestr("c.txt", "more")
    with pytest.raises(BadInput, match="no body of its HAR file: 1"):
        load("in")
