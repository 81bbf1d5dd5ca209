import gzip
import json
import random

import pytest

from indoubt.core.errors import BadInput
from indoubt.recording import limits, load
from indoubt.recording.leaks import redacted
from indoubt.recording.saving import save
from indoubt.redact.redactor import Redactor
from indoubt.redact.rules import Rules
from recordings.traffic import CAPTURE, CASSETTE, CHAT, TRACE, entry, har, run

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
REFUSALS = {
    "empty": ("", "the file is empty"),
    "cut": ('{"log": {"entries": [', "line 1, column 22: not valid JSON: the file is cut short"),
    "unknown": ("id,amount\n1,2\n", "top level: not a recording"),
    "binary": ("%PDF\0\0\0", "binary data"),
    "cut zip": ("PK\x03\x04\0\0\0", "not a zip file that can be read"),
    "no-url": ('{"log": {"entries": [{"request": {}}]}}', "entry 1: 'url' is missing"),
    "cut-cassette": (CASSETTE[: CASSETTE.index("    body:\n")], "interaction 1: the response has no 'body'"),
    "code": ("interactions: !!python/object/apply:os.mkdir [made]", "line 1: the tag"),
    "aliases": (ALIASES, "aliases expand past the limit"),
    "deep-json": ("[" * 100_000, "nested deeper than the limit"),
    "deep-yaml": ("a: " + "[" * 300 + "]" * 300, "nested deeper than the limit"),
    "deep-body": (json.dumps({"log": {"entries": [entry(reply="[" * 5000 + "]" * 5000)]}}), "call 1: a body is nested"),
    "newer": ('{"format": "indoubt-recording", "version": 2}\n', "line 1: format version 2"),
    "no-end": ('{"format": "indoubt-recording", "version": 1}\n', "line 1: the file is cut short"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_file_place_and_cause_and_writes_nothing(tmp_path, case):
    text, cause = REFUSALS[case]
    (tmp_path / "in.har").write_text(text)
    (tmp_path / "out.jsonl").write_text("earlier")
    result = run("import", "in.har", "-o", "out.jsonl")
    assert result.exit_code == 2
    assert result.stderr.startswith("error: in.har: ")
    assert cause in result.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.har", "out.jsonl"]
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize("limit", ["BODY_BYTES", "EXPANDED_BYTES", "FILE_BYTES"])
def test_size_limits(tmp_path, monkeypatch, limit):
    file = har(tmp_path / "a.har", entry(reply=gzip.compress(b"0" * 100_000)))
    assert len(load(file).exchanges[0].reply.body) == 100_000
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(BadInput, match="the limit of"):
        load(file)


def test_the_source_is_never_overwritten(tmp_path):
    file = har(tmp_path / "a.har", entry())
    assert run("import", file, "-o", "a.har").exit_code == 2
    assert "log" in json.loads(file.read_text())


ODD_VALUES = [None, True, 0, -1, 1e400, 10**30, "", "x", "\ud800", "http://[", [], [[]], [None], {}, {"a": {}}]


def with_one_value_changed(node, chance):
    if not node or not isinstance(node, dict | list) or chance.random() < 0.12:
        return chance.choice(ODD_VALUES)
    copy = node.copy()
    key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    copy[key] = with_one_value_changed(node[key], chance)
    return copy


def with_bytes_changed(data, chance):
    place = chance.randrange(len(data))
    insert = chance.choice([b"", b"\n", b'"', b"{", b"]", b"\xff", b"*a ", b"- ", b": ", b"!!binary "])
    return data[:place] + insert + data[place + chance.choice([0, 1, 20, len(data)]) :]


def seeds(tmp_path):
    chat = entry(
        "https://a.test/v1/chat/completions", {"model": "m", "messages": CHAT}, {"choices": [{"message": CHAT[1]}]}
    )
    archive = {"log": {"creator": {"name": "x"}, "entries": [chat, entry(headers={"Cookie": "a=b"})]}}
    (tmp_path / "seed").write_text(json.dumps(archive))
    save(load(tmp_path / "seed"), tmp_path / "seed")
    ours = [json.loads(line) for line in (tmp_path / "seed").read_text().splitlines()]
    cassette = pytest.importorskip("yaml").safe_load(CASSETTE.replace("!!binary", ""))
    return {"har": archive, "cassette": cassette, "chat": CHAT, "otel": TRACE, "capture": CAPTURE, "ours": ours}


@pytest.mark.parametrize("name", ["har", "cassette", "chat", "otel", "capture", "ours"])
def test_a_damaged_file_is_refused_or_gives_a_recording_that_loads_again(tmp_path, name):
    def spell(document):
        lines = document if name == "ours" and isinstance(document, list) else [document]
        return "".join(json.dumps(line) + "\n" for line in lines).encode()

    chance, seed, outcomes = random.Random(name), seeds(tmp_path)[name], set()
    for number in range(300):
        text = CASSETTE.encode() if name == "cassette" else spell(seed)
        data = spell(with_one_value_changed(seed, chance)) if number % 3 else with_bytes_changed(text, chance)
        (tmp_path / "in").write_bytes(data)
        try:
            recording, _ = redacted(tmp_path / "in", Redactor(Rules(key=b"k")))
        except BadInput:
            outcomes.add("refused")
            continue
        save(recording, tmp_path / "out")
        assert len(load(tmp_path / "out").exchanges) == len(recording.exchanges)
        outcomes.add("read")
    assert outcomes == {"read", "refused"}
