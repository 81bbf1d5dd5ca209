"""Every reader of files gives the same text for the same bytes."""

import json

import pytest

from indoubt.audit.files import read_log
from indoubt.core.errors import BadInput
from indoubt.core.http import Reply
from indoubt.formats.text import read_text
from indoubt.recording.loading import load
from indoubt.redact.messages import redact_reply
from indoubt.redact.redactor import Redactor
from indoubt.redact.rules import Rules
from indoubt.tools.reconcile.mapping import Side
from indoubt.tools.reconcile.sources import open_source
from recordings.traffic import entry

WORDS = "Zoë paid £5 for José’s •••• 4242"


def plain(path, save):
    path.write_bytes(save("WORDS"))
    return read_text(path)


def recording(path, save):
    call = entry()
    call["response"]["content"] = {"text": "WORDS"}
    path.write_bytes(save(json.dumps({"log": {"entries": [call]}})))
    return load(path).exchanges[0].reply.body.decode()


def audit_log(path, save):
    path.write_bytes(save('{"note": "none"}\n' * 2000 + '{"note": "WORDS"}\n'))
    return list(read_log(path))[-1].record["note"]


def export(path, save):
    path.write_bytes(save("id,note\n" + "1,none\n" * 20_000 + "2,WORDS\n"))
    side = Side(name="ours", keys=(), fields=(), money=(), time=None, map=(), where=())
    return list(open_source(path, side, lambda rows: (len(rows[0]), 0)).rows())[-1][1]


READERS = [plain, recording, audit_log, export]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_reads_as_it_was_saved(tmp_path, read, encoding):
    assert read(tmp_path / "file", lambda text: text.replace("WORDS", WORDS).encode(encoding)) == WORDS


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(("stray", "read_as"), [(b"\x92", "’"), (b"\xe9", "é"), (b"\x81", "\ufffd")])
def test_a_stray_byte_changes_nothing_around_it(tmp_path, read, encoding, stray, read_as):
    def save(text):
        return text.encode(encoding).replace(b"WORDS", "Zoë".encode() + stray + " Zoë".encode())

    assert read(tmp_path / "file", save) == f"Zoë{read_as} Zoë"


@pytest.mark.parametrize("read", [plain, recording, audit_log])
@pytest.mark.parametrize(("words", "page"), [("Иван Петров", "cp1251"), ("ありがとう", "cp932")])
def test_another_code_page_is_refused(tmp_path, read, words, page):
    with pytest.raises(BadInput, match="save it as UTF-8"):
        read(tmp_path / "file", lambda text: text.replace("WORDS", words).encode(page))


def test_damaged_utf_16_is_refused(tmp_path):
    with pytest.raises(BadInput, match="not text in"):
        plain(tmp_path / "file", lambda text: text.encode("utf-16")[:-1])


def redacted(body, content_type):
    return redact_reply(Redactor(Rules(strict=False)), Reply(200, {"Content-Type": content_type}, body), "/notes").body


def test_a_redacted_body_keeps_the_text_around_a_stray_byte():
    body = redacted('{"status": "Zoë'.encode() + b'\x92s", "email": "zoe@mail.test"}', "application/json")
    assert json.loads(body)["status"] == "Zoë’s"
    assert b"zoe@" not in body


def test_binary_data_with_an_early_zero_is_not_kept_as_utf_16():
    assert redacted(b"\x08\x00\x12\x0ezoe@mail.test!", "application/x-protobuf") == b""
