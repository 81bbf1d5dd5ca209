"""Bodies under other keys than the usual, and what a reader does not know."""

import json
import threading

import pytest

from indoubt.cli import progress
from indoubt.recording import load
from recordings.traffic import CHAT, entry, run, span

PARSED = """\
interactions:
- request:
    method: POST
    uri: https://a.test/v1/quotes
    headers: {}
    KEY: {rate: 0.25, delta: -3, zip: '02134', tags: [], note: null, live: true}
  response:
    status: {code: 200, message: OK}
    headers: {}
    KEY: [1, two]
version: 1
"""


def warnings_of(tmp_path, document):
    (tmp_path / "in").write_text(document if isinstance(document, str) else json.dumps(document))
    done = run("import", "in", "-o", "out.jsonl")
    assert done.exit_code == 0, done.output
    return done.output


def test_a_parsed_body_keeps_its_types(tmp_path):
    assert "warning" not in warnings_of(tmp_path, PARSED.replace("KEY", "parsed_body"))
    (exchange,) = load("in").exchanges
    sent = {"rate": 0.25, "delta": -3, "zip": "02134", "tags": [], "note": None, "live": True}
    assert (json.loads(exchange.request.body), json.loads(exchange.reply.body)) == (sent, [1, "two"])


def test_a_body_under_an_unknown_key_is_a_marked_gap(tmp_path):
    assert "request.decoded (1), response.decoded (1)" in warnings_of(tmp_path, PARSED.replace("KEY", "decoded"))
    assert load("out.jsonl").exchanges[0].gaps == ("request-body", "reply-body")


@pytest.mark.parametrize(
    ("document", "place"),
    [
        ({"log": {"entries": [entry() | {"_webSocketMessages": [{"data": "hi"}]}]}}, "entry._webSocketMessages"),
        ([*CHAT, {"role": "assistant", "content": "ok", "audio": {"data": "x"}}], "message.audio"),
        ([*CHAT, {"role": "bot", "content": "ok"}], "role.bot"),
        ([{"query": "{ a }", "response": {"data": {}}}, {"query": "{ b }", "answer": "x"}], "capture.answer"),
    ],
)
def test_other_formats_name_what_they_leave_out(tmp_path, document, place):
    assert f"{place} (1)" in warnings_of(tmp_path, document)


def test_a_role_is_read_in_any_case(tmp_path):
    assert "3 model turns" in warnings_of(tmp_path, [each | {"role": each["role"].title()} for each in CHAT])


def test_a_status_may_have_a_decimal_point(tmp_path):
    warnings_of(tmp_path, {"log": {"entries": [entry(status=201.0)]}})
    assert load("out.jsonl").exchanges[0].reply.status == 201


def test_a_span_with_its_body_elsewhere_has_a_gap(tmp_path):
    attributes = {"http.method": "POST", "http.url": "https://a.test/x", "http.status_code": "200", "sent": "{}"}
    assert "is missing from 1 exchange" in warnings_of(tmp_path, span("a", attributes))


def test_long_work_shows_its_stage(monkeypatch, capsys):
    monkeypatch.setattr(progress, "EVERY_S", 0.001)
    asked = threading.Event()
    with progress.progress(lambda: asked.set() or "reading a.har"):
        assert asked.wait(30)
    assert capsys.readouterr().err.startswith("reading a.har ...\n")
