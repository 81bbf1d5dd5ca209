"""Files. One is uploaded first, and its token then attaches it to one comment."""

from urllib.parse import urlencode

from indoubt.service import Call, Object, Reply, iso_time, parse_time, public, route, without
from indoubt_fakes.zendesk import errors, params, shapes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import endpoint

LIFETIME_S = 3600


@endpoint("POST", "uploads", "uploads.create", "filename token inline", status=201)
def create(zendesk: Account, call: Call) -> Object:
    if not (name := params.text(call.args.get("filename") or "", "filename")):
        raise errors.missing("filename")
    upload = _live(zendesk, call.args["token"]) if call.args.get("token") else _begin(zendesk)
    key, request = zendesk.new_id("", 25), call.request
    link = f"https://{request.host}/attachments/token/{key}/?{urlencode({'name': name})}"
    content_type = request.headers.get("content-type", "application/binary").partition(";")[0]
    blank = shapes.attachment(zendesk.next_id(), name, content_type, len(request.body), link)
    made = shapes.linked(call, "attachments", blank | {"inline": params.flag(call.args.get("inline"))})
    zendesk.store.create("attachment", {**made, "_key": key})
    zendesk.files[key] = request.body
    upload = zendesk.store.update("upload", upload["id"], attachments=[*upload["attachments"], made])
    return {"upload": {"token": upload["id"], **without(upload, "id"), "attachment": made}}


@endpoint("DELETE", "uploads/{id}", "uploads.delete", status=204)
def delete(zendesk: Account, call: Call) -> None:
    if not (upload := zendesk.store.get("upload", call.params["id"])):
        raise errors.not_found()
    for each in upload["attachments"]:
        if zendesk.store.get("attachment", each["id"]):
            zendesk.store.delete("attachment", each["id"])
    zendesk.store.delete("upload", upload["id"])


@endpoint("GET", "attachments/{id}", "attachments.retrieve", subject="attachment")
def retrieve(zendesk: Account, call: Call) -> Object:
    if found := zendesk.store.get("attachment", call.params["id"]):
        return {"attachment": public(found)}
    raise errors.not_found()


@route("GET", "/attachments/token/{key}", "attachments.download", takes="-name")
def download(zendesk: Account, call: Call) -> Reply:
    for each in zendesk.store.all("attachment"):
        if each.get("_key") == call.params["key"]:
            return Reply(200, {"Content-Type": each["content_type"]}, zendesk.files[each["_key"]])
    raise errors.not_found()


def attached_to(zendesk: Account, comment: Object) -> list[Object]:
    """The files of a comment's tokens, all of which must be good."""
    return [
        each for token in dict.fromkeys(comment.get("uploads", ())) for each in _live(zendesk, token)["attachments"]
    ]


def spend(zendesk: Account, comment: Object) -> None:
    for token in dict.fromkeys(comment.get("uploads", ())):
        zendesk.store.delete("upload", token)


def _begin(zendesk: Account) -> Object:
    token, zendesk.recording.upload_token = zendesk.recording.upload_token or zendesk.new_id("", 25), None
    return keep(zendesk, token, [])


def keep(zendesk: Account, token: str, attachments: list[Object]) -> Object:
    upload = {"id": token, "expires_at": iso_time(zendesk.now() + LIFETIME_S), "attachments": attachments}
    return zendesk.store.create("upload", upload)


def _live(zendesk: Account, token: object) -> Object:
    upload = zendesk.store.get("upload", token)
    if upload is None or (parse_time(upload["expires_at"]) or 0) < zendesk.now():
        raise errors.invalid("uploads", "the token is unknown, used or expired")
    return upload
