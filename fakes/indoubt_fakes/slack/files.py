"""Files. An upload takes three requests, and only the last shows it to anyone."""

import hashlib
import math
import mimetypes
from urllib.parse import quote

from indoubt.service import Call, Failure, Object, Refusal, Reply, public, route
from indoubt_fakes.slack import channels, errors, params, shapes, writes
from indoubt_fakes.slack.account import Account
from indoubt_fakes.slack.method import method

_COMPLETES = """files{id title -highlight_type} channel_id channels{*} initial_comment thread_ts blocks{*} username
    icon_emoji icon_url -filetype -request_file_info"""
_OF_TYPE = {"images": "image/", "pdfs": "application/pdf", "zips": "application/zip", "all": ""}


@method("files.getUploadURLExternal", "filename length ~alt_txt snippet_type")
def get_upload_url(slack: Account, call: Call) -> Object:
    name, id_ = params.required(call.args, "filename"), slack.new_id("F", 10, shapes.ID_ALPHABET)
    if not (size := params.number(call.args, "length", 0)):
        raise errors.missing("length")
    address = f"https://{errors.FILES_HOST}/files-pri/{shapes.TEAM_ID}-{id_}/{quote(name, '', errors='replace')}"
    slack.uploads[id_] = {
        "id": id_,
        **dict.fromkeys(("created", "timestamp"), int(slack.now())),
        **dict.fromkeys(("name", "title"), name),
        "mimetype": mimetypes.guess_type(name)[0] or "application/octet-stream",
        "filetype": (snippet := params.optional(call.args, "snippet_type")) or name.rpartition(".")[2].lower(),
        "mode": "snippet" if snippet else "hosted",
        "user": shapes.BOT_USER_ID,
        "size": size,
        **dict.fromkeys(("url_private", "url_private_download"), address),
        "permalink": f"https://{shapes.TEAM_DOMAIN}.slack.com/files/{shapes.BOT_USER_ID}/{id_}",
        **slack.echoed(call),
    }
    return {"ok": True, "upload_url": f"https://{errors.FILES_HOST}/upload/v1/{id_}", "file_id": id_}


@route("POST", "/upload/v1/{file}", "files.send", without=[Failure.EXPIRED, Failure.REFUSAL], takes="")
def send(slack: Account, call: Call) -> Reply:
    if call.params["file"] not in slack.uploads:
        raise Refusal(errors.plain(404, "Not found"))
    slack.contents[call.params["file"]] = content = params.uploaded(call.request)
    return errors.plain(200, f"OK - {len(content)}")


@route("GET", "/files-pri/{team}-{id}/{name}", "files.download", subject="file", takes="")
def download(slack: Account, call: Call) -> Reply:
    if (file := slack.store.get("file", call.params["id"])) is None:
        raise Refusal(errors.plain(404, "Not found"))
    return Reply(200, {"Content-Type": file["mimetype"]}, slack.contents[file["id"]])


@method("files.completeUploadExternal", _COMPLETES, effects=["file.shared", "file.uploaded"])
def complete_upload(slack: Account, call: Call) -> Object:
    args, titles = call.args, _titles(slack, call)
    addresses = dict.fromkeys([*params.names(args, "channel_id"), *params.names(args, "channels")])
    places = {address: channels.writable(_place(slack, address)) for address in addresses}
    words = {"text": args.get("initial_comment"), "blocks": args.get("blocks")}
    parts = (params.content(words) if any(words.values()) else {}) | shapes.from_bot() | params.persona(args)
    thread_ts = params.optional(args, "thread_ts")
    files = [_keep(slack, id_, title, list(places.values())) for id_, title in titles.items()]
    for address, channel in places.items():
        message = writes.post(slack, channel, parts | {"files": files, "subtype": "file_share"}, thread_ts)
        for file in files:
            writes.commit(slack, "file.shared", address, channel, message, **_facts(slack, file))
    for file in () if places else files:
        slack.effect("file.uploaded", id=file["id"], **_facts(slack, file))
    return {"ok": True, "files": files}


def _titles(slack: Account, call: Call) -> dict[str, str | None]:
    """By id. An upload can be completed only once."""
    listed = params.decoded(call.args.get("files"), "invalid_arguments")
    if not (listed and isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
        raise errors.missing("files")
    titles = {params.required(each, "id"): params.optional(each, "title") for each in listed}
    if not all(id_ in slack.uploads and id_ in slack.contents for id_ in titles):
        raise errors.error("file_not_found")
    return titles


def _place(slack: Account, address: str) -> Object:
    """Unlike a post, an upload does not take a channel's name."""
    return slack.channels.direct(address) if channels.USER_ID.fullmatch(address) else slack.channels.with_id(address)


def _keep(slack: Account, id_: str, title: str | None, places: list[Object]) -> Object:
    shares = {
        f"{type_}s": [each["id"] for each in places if shapes.channel_type(each) == type_]
        for type_ in ("channel", "group", "im")
    }
    file = slack.uploads.pop(id_)
    file |= {"title": title or file["name"], "size": len(slack.contents[id_]), "is_public": bool(shares["channels"])}
    return slack.store.create("file", file | shares)


def _facts(slack: Account, file: Object) -> Object:
    digest = hashlib.sha256(slack.contents[file["id"]]).hexdigest()
    return {"file": file["id"], "filename": file["name"], "title": file["title"], "sha256": digest}


@method("files.upload", "-*")
def upload(slack: Account, call: Call) -> Object:
    raise errors.error("method_deprecated")


def _need(slack: Account, call: Call) -> Object:
    if file := slack.store.get("file", params.required(call.args, "file")):
        return file
    raise errors.error("file_not_found")


@method("files.info", "file -count -cursor -limit -page", writes=False)
def info(slack: Account, call: Call) -> Object:
    return {"ok": True, "file": public(_need(slack, call)), "comments": [], "response_metadata": {"next_cursor": ""}}


@method("files.delete", "file", effects=["file.deleted"])
def delete(slack: Account, call: Call) -> Object:
    file = _need(slack, call)
    slack.store.delete("file", file["id"])
    slack.effect("file.deleted", undoes=slack.effects_of(file["id"]), id=file["id"], **_facts(slack, file))
    return {"ok": True}


@method("files.list", "channel user types{*} ts_from ts_to count page -show_files_hidden_by_limit", writes=False)
def list_(slack: Account, call: Call) -> Object:
    args = call.args
    count, page = params.number(args, "count", 100) or 100, params.number(args, "page", 1) or 1
    channel, user, types = params.optional(args, "channel"), params.optional(args, "user"), params.names(args, "types")
    earliest, latest = params.moment(args, "ts_from") or 0, params.moment(args, "ts_to") or math.inf
    found = [
        each
        for each in reversed(slack.store.all("file"))
        if channel in (None, *each["channels"], *each["groups"], *each["ims"])
        and user in (None, each["user"])
        and earliest <= each["created"] <= latest
        and any(_is_of_type(each, type_) for type_ in types or ["all"])
    ]
    shown = found[(page - 1) * count : page * count]
    slack.store.shown("file", shown)
    paging = {"count": count, "total": len(found), "page": page, "pages": math.ceil(len(found) / count)}
    return {"ok": True, "files": shown, "paging": paging}


def _is_of_type(file: Object, type_: str) -> bool:
    return bool(file["mimetype"].startswith(_OF_TYPE[type_]) if type_ in _OF_TYPE else f"{file['mode']}s" == type_)
