"""Sending, reading and calling off e-mails."""

import json

from indoubt.service import Call, Failure, Object, Refusal, UnknownRoute, public, route
from indoubt_fakes.resend import contacts, errors, params, shapes
from indoubt_fakes.resend.account import Account
from indoubt_fakes.resend.lists import PAGED, listing

_EMAIL = """from to cc bcc reply_to subject html text headers{*} tags{name value} scheduled_at topic_id
    template{id variables{*}} attachments{filename content{*} path -content_type -content_id -inline_content_id}"""


def _checked(service: Account, given: object) -> params.Draft:
    draft = params.draft(given, service.now())
    from_sandbox = params.bare(draft.fields["from"] or "") == "onboarding@resend.dev"
    strangers = [to for to in map(params.bare, draft.fields["to"]) if to != service.owner]
    if service.owner and from_sandbox and not all(to.endswith("@resend.dev") for to in strangers):
        raise errors.refusal(403, "validation_error", f"You can only send testing e-mails to {service.owner}.")
    return draft


def _is_unwanted(service: Account, draft: params.Draft) -> bool:
    """Whether every recipient has opted out of its topic."""
    people = (contacts.with_address(service, params.bare(each)) or {} for each in draft.fields["to"])
    return bool(draft.topic) and all(each.get("_topics", {}).get(draft.topic) == "opt_out" for each in people)


def _commit(service: Account, draft: params.Draft) -> Object:
    email = service.store.create("email", shapes.email(service, draft) | {"_unwanted": _is_unwanted(service, draft)})
    variables = json.dumps(draft.template.get("variables"), sort_keys=True)
    recipients: Object = {name: [params.bare(each) for each in email[name]] for name in ("to", "cc", "bcc")}
    service.effect(
        "email.sent",
        id=email["id"],
        **recipients,
        **{name: email[name] for name in ("from", "html", "text")},
        subject=email["subject"] or "",
        body=email["text"] or email["html"] or variables,
        template=email["_template"],
        tags=draft.tags,
        attachments=[name for name, _ in draft.attachments],
        attachment_sources=[source for _, source in draft.attachments],
    )
    if draft.send_at:
        service.announce("email.scheduled", email)
        _release_at(service, email["id"], draft.send_at)
    return {"id": email["id"]}


def _release_at(service: Account, id_: str, when: float) -> None:
    """Not a Step, since a new time leaves the status as it is. Settling does not wait, so a later job can cancel."""

    def release() -> None:
        email = service.store.get("email", id_)
        if email and (email["last_event"], email["scheduled_at"]) == ("scheduled", shapes.stamp(when)):
            service.store.update("email", id_, last_event="queued")

    service.later(max(when - service.now(), 0), release, awaited=False)


@route("POST", "/emails", "emails.send", effects=["email.sent"], takes=_EMAIL)
def send(service: Account, call: Call) -> Object:
    return _commit(service, _checked(service, call.args))


@route("POST", "/emails/batch", "batch.send", effects=["email.sent"], takes=f"emails{{{_EMAIL}}}")
def send_batch(service: Account, call: Call) -> Object:
    items = call.args.get("emails")
    if not isinstance(items, list) or not 1 <= len(items) <= 100:
        raise errors.refusal(422, "validation_error", "A batch must be an array of 1 to 100 e-mails.")
    permissive = call.request.headers.get("x-batch-validation") == "permissive"
    drafts, refused = [], []
    for index, item in enumerate(items):
        try:
            drafts.append(_batch_item(service, item))
        except Refusal as refusal:
            if not permissive:
                raise
            refused.append({"index": index, "message": json.loads(refusal.reply.body)["message"]})
    return {"data": [_commit(service, draft) for draft in drafts], **({"errors": refused} if permissive else {})}


def _batch_item(service: Account, item: object) -> params.Draft:
    if isinstance(item, dict) and item.get("attachments"):
        raise errors.invalid("attachments", "It is not supported in a batch.")
    return _checked(service, item)


def _need(service: Account, id_: object) -> Object:
    if email := service.store.get("email", id_):
        return email
    raise errors.not_found()


def _scheduled(service: Account, call: Call) -> Object:
    email = _need(service, call.params["id"])
    if email["last_event"] != "scheduled":
        raise errors.refusal(422, "validation_error", "The e-mail is not scheduled.")
    return email


@route("GET", "/emails/{id}", "emails.get", subject="email", takes="")
def get(service: Account, call: Call) -> Object:
    if call.params["id"] in ("metrics", "receiving"):  # other endpoints, which the path's template would swallow
        raise UnknownRoute(f"/emails/{call.params['id']} is not modelled.")
    return public(_need(service, call.params["id"]))


@route("PATCH", "/emails/{id}", "emails.update", subject="email", without=[Failure.REFUSAL], takes="scheduled_at -id")
def update(service: Account, call: Call) -> Object:
    email = _scheduled(service, call)
    if (when := params.send_at(call.args, service.now())) is None:
        raise errors.missing("scheduled_at")
    service.store.update("email", email["id"], scheduled_at=shapes.stamp(when))
    _release_at(service, email["id"], when)
    return {"object": "email", "id": email["id"]}


@route(
    "POST",
    "/emails/{id}/cancel",
    "emails.cancel",
    subject="email",
    effects=["email.canceled"],
    without=[Failure.REFUSAL],
    takes="",
)
def cancel(service: Account, call: Call) -> Object:
    email = service.store.update("email", _scheduled(service, call)["id"], last_event="canceled")
    id_, to = email["id"], [params.bare(each) for each in email["to"]]
    service.effect("email.canceled", undoes=service.effects_of(id_), id=id_, email=id_, to=to)
    return {"object": "email", "id": id_}


@route("GET", "/emails", "emails.list", takes=PAGED)
def list_(service: Account, call: Call) -> Object:
    return listing(service, call, "email", "html", "text")
