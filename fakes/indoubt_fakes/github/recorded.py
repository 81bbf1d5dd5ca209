"""What a recorded exchange shows to have been there before it."""

import json
from dataclasses import replace
from typing import Any

from indoubt.service import Call, Object, Reply, Request, from_recording, objects_in
from indoubt_fakes.github import (
    comments,
    eras,
    errors,
    milestones,
    pulls,
    reactions,
    recorded_git,
    refs,
    shapes,
    threads,
)
from indoubt_fakes.github.account import Account, new_label

SIZES = ("commits", "additions", "deletions", "changed_files")
TRIAL_MERGE = ("mergeable", "mergeable_state", "merge_commit_sha")  # how far a job in the background has come
_OF_THREADS = (
    "id title body state state_reason locked comments review_comments created_at updated_at closed_at merged_at "
    "merge_commit_sha draft"
)
_FIXED = ("id", "user", "created_at")
_OF_MILESTONES = "id number title description state created_at updated_at due_on closed_at"


def as_then(service: Account, call: Call, reply: Reply) -> Reply:
    if not reply.body.startswith((b"{", b"[")):
        return reply
    eras.take_back(document := json.loads(reply.body), service.recorded["month"], call.operation.name)
    return replace(reply, body=json.dumps(service.older.shown(document)).encode())


def assume(service: Account, request: Request, reply: Reply) -> None:
    service.recorded["month"] = month = service.stamp()[:7]
    service.recorded["default_branch"] = "main" if month >= "2020-10" else "master"
    _arrange(service, request, reply)


def _name_of(repo: Object) -> str:
    """Redaction may replace `full_name`, and leave the name in the paths that the fake goes by."""
    return str(repo["url"]).partition("/repos/")[2]


def _picked(shown: Object, names: str) -> Object:
    return {name: shown[name] for name in names.split() if name in shown}


@from_recording
def _arrange(service: Account, call: Call, status: int, body: Any) -> None:
    name = call.operation.name
    if status == 422 and name == "pulls.create" and "already exists" in str(body):
        threads.open_(service, pulls.draft(service, service.repo(call), call.args["base"], call.args["head"], title=""))
    if status >= 300:
        return
    for each in objects_in(body):
        if "login" in each and "avatar_url" in each:
            service.older.add(each)
            service.organizations.update([each["login"].lower()] * (each.get("type") == "Organization"))
    if body and (name.endswith(".create") or name == "users.me"):
        caller = body if name == "users.me" else body.get("user") or body.get("creator") or body.get("owner") or {}
        if caller.get("type") != "Organization":
            service.login = caller.get("login", service.login)
    if "owner" in call.params:
        _within_repo(service, call, service.repo(call), body)
    for each in body["items"] if name == "search.issues" else ():
        if repo := service.find_repo(each["repository_url"].partition("/repos/")[2]):
            _adopt_parts(service, call, repo, each)
            _adopt_thread(service, repo, each["number"], _is_pull(each), each)
    if body:
        ours = json.loads(json.dumps(_parts(service, body) if call.operation.writes else _answer(service, call)))
        eras.take_back(ours, service.recorded["month"], name)
        service.older.compare(ours, body)


def _answer(service: Account, call: Call) -> Any:
    outer, service.call = service.call, call
    try:
        answer = call.operation.handler(service, call) if call.operation.takes is not None else None
    finally:
        service.call = outer
    return json.loads(answer.body) if isinstance(answer, Reply) else answer


def _parts(service: Account, body: Any) -> list[Object | None]:
    """A write's own subject is never taken from its reply, but the people and the repositories in that are."""
    return [
        shapes.repo(service, _name_of(each))
        | _picked(each, "open_issues open_issues_count")  # the write may move these
        if "full_name" in each
        else shapes.user(service, each["login"])
        for each in objects_in(body)
        if "full_name" in each or "login" in each
    ]


def _within_repo(service: Account, call: Call, repo: Object, body: Any) -> None:
    name, rows = call.operation.name, body if isinstance(body, list) else [body] if body else []
    family, _, verb = name.partition(".")
    if family in recorded_git.FAMILIES:
        recorded_git.arrange(service, call, repo, body)
    elif name == "repos.get" and body:
        _adopt_repo(service, repo, body)
    elif name == "assignees.list":
        service.recorded["assignees"] = [each["login"] for each in rows]
    elif name == "review_comments.create" and body:
        service.recorded["diff_hunk"] = body["diff_hunk"]
    _adopt_parts(service, call, repo, body)
    if name in ("issues.create", "pulls.create") and body:
        _before_opening(service, call, repo, body)
    elif family in ("issues", "pulls") and verb in ("get", "list"):
        for each in rows:
            _adopt_thread(service, repo, each["number"], "head" in each or _is_pull(each), each)
    if number := call.params.get("number"):
        _within_thread(
            service, call, _adopt_thread(service, repo, int(number), "/pulls/" in call.operation.path, {}), rows
        )
    if family.endswith("comments") and verb in ("get", "list"):
        for each in rows:
            _adopt_comment(service, repo, each)
    if name == "reactions.list" and "_reactions" not in (subject := reactions.subject_of(service, call)):
        reactions.keep(service, subject, [each | {"user": each["user"]["login"]} for each in rows])


def _is_pull(issue: Object) -> bool:
    return bool(issue.get("pull_request", {}).get("html_url"))


def _adopt_parts(service: Account, call: Call, repo: Object, body: Any) -> None:
    """Labels and milestones, wherever they are shown, and what each author is to the repository."""
    name, makes = repo["full_name"], call.operation.name in ("labels.create", "labels.update", "milestones.create")
    for each in objects_in(body):
        if makes and each is body and "url" in each:
            service.made.add(each["url"])
            repo["_milestones"] = max(repo.get("_milestones", 0), each.get("number", 0) - 1)
        elif "author_association" in each and each["user"]:
            service.recorded[f"{each['user']['login']} in {name}"] = each["author_association"]
        elif "url" not in each or each["url"] in service.made:
            continue
        elif "color" in each and each["name"].lower() not in service.labels(name):
            service.store.create("label", new_label(name, each["name"]) | _picked(each, "id color description default"))
            service.older.add(each)
        elif "due_on" in each and not service.milestone(name, each["number"]):
            counts = {f"_{state}": each[f"{state}_issues"] for state in ("open", "closed")}
            milestones.keep(
                service, repo, **_picked(each, _OF_MILESTONES), **counts, user=(each["creator"] or {}).get("login")
            )
            service.older.add(each)


def _within_thread(service: Account, call: Call, thread: Object, rows: list[Object]) -> None:
    name = call.operation.name
    if name in ("pulls.get", "pulls.update") and rows:
        outside = thread["_outside"] | {field: rows[0][field] for field in TRIAL_MERGE}
        service.store.update("pull", thread["key"], _outside=outside)
    elif name in ("pulls.files", "pulls.commits") and thread.get("_older"):
        service.store.update("pull", thread["key"], {f"_{name.partition('.')[2]}": rows})
    elif name in ("reviews.list", "reviews.get"):
        for each in (each for each in rows if not service.store.has("review", each["id"])):
            comments.start_review(service, thread, **each | {"user": each["user"]["login"]})
            service.older.add(each)


def _adopt_repo(service: Account, repo: Object, shown: Object, opening: int = 0) -> None:
    """`opening` is 1 if the count that is shown has one that the fake is yet to make."""
    ours = sum(each["state"] == "open" for each in service.within(repo, "issue", "pull"))
    repo |= {"_open": shown["open_issues"] - ours - opening, **_picked(shown, "id default_branch")}
    service.older.add(shown)
    if shown["owner"].get("type") == "User" and shown.get("permissions", {}).get("admin"):
        service.login = shown["owner"]["login"]  # nobody else is the admin of a user's repository


def _before_opening(service: Account, call: Call, repo: Object, shown: Object) -> None:
    is_new, reference = "issue" not in call.args, f"{repo['full_name']}#{shown['number']}"  # or it is made of an issue
    if is_new and reference not in service.made:
        service.made.add(reference)
        repo.setdefault("_coming", []).append(shown["number"])
        if (mistaken := service.find_thread(repo["full_name"], shown["number"])) and mistaken.get("_older"):
            service.store.delete(mistaken["type"], mistaken["key"])  # a replay looks ahead for numbers that are taken
    if "head" in shown:
        _adopt_repo(service, repo, shown["base"]["repo"], opening=is_new)
        _adopt_branches(service, repo, shown)
        service.recorded["sizes"] = {name: shown[name] for name in SIZES}


def _adopt_branches(service: Account, repo: Object, shown: Object) -> None:
    fork, parent = shown["head"]["repo"], service.git.root
    if fork and fork["id"] != shown["base"]["repo"]["id"] and (found := service.find_repo(_name_of(fork))):
        _adopt_repo(service, found, fork)
    for side in (shown["base"], shown["head"]):
        owner = (side["label"] or "").partition(":")[0] or repo["full_name"].partition("/")[0]
        if (ref := refs.HEADS + pulls.branch_of(repo, owner, side["ref"], shown["base"]["ref"])) not in service.made:
            refs.move(service, repo, ref, parent := refs.pushed_elsewhere(service, parent, side["sha"]))


def _thread_fields(shown: Object) -> Object:
    people = {name: (shown.get(name) or {}).get("login") for name in ("user", "closed_by")}
    assignees = shown.get("assignees") or filter(None, [shown.get("assignee")])
    return _picked(shown, _OF_THREADS) | {
        **people,
        "labels": [each["name"] for each in shown.get("labels", ())],
        "assignees": [each["login"] for each in assignees],
        "milestone": (shown.get("milestone") or {}).get("number"),
    }


def _adopt_thread(service: Account, repo: Object, number: int, is_pull: bool, shown: Object) -> Object:
    found = service.find_thread(repo["full_name"], number)
    if not found and f"{repo['full_name']}#{number}" in service.made:
        raise errors.not_found()  # it is yet to be made, so this exchange shows nothing older
    if not found or found.get("_older"):
        service.older.add(shown)
    if found:
        return _filled_in(service, found, shown) if found.get("_sketch") and shown else found
    fields: Object = {"title": "", "number": number, "_older": True, "_sketch": not shown}
    fields |= _thread_fields(shown) if shown else {}
    _count_once(service, repo, fields)
    if not is_pull:
        return service.store.create("issue", threads.draft(service, repo, "issue", **fields))
    base, head = repo["default_branch"], f"branch-{number}"
    if "head" in shown:
        _adopt_repo(service, repo, shown["base"]["repo"], opening=shown["state"] == "open")
        _adopt_branches(service, repo, shown)
        base, head = shown["base"]["ref"], shown["head"]["label"] or head
        reviewers = [each["login"] for each in shown.get("requested_reviewers", ())]
        fields |= {"merged": bool(shown["merged_at"]), "reviewers": reviewers}
    return service.store.create("pull", pulls.draft(service, repo, base, head, **fields))


def _filled_in(service: Account, sketch: Object, shown: Object) -> Object:
    """For one that was only named at first. What has been written to it since then stays."""
    fields = {name: value for name, value in _thread_fields(shown).items() if not sketch.get(name) or name in _FIXED}
    return service.store.update(sketch["type"], sketch["key"], fields, _sketch=False)


def _count_once(service: Account, repo: Object, thread: Object) -> None:
    """It is among those that its repository and its milestone were recorded to have."""
    state = thread.get("state", "open")
    if state == "open" and repo.get("_open"):
        repo["_open"] -= 1
    if found := service.milestone(repo["full_name"], thread.get("milestone")):
        service.store.update("milestone", found["key"], {f"_{state}": found.get(f"_{state}", 0) - 1})


def _adopt_comment(service: Account, repo: Object, shown: Object) -> None:
    if not service.store.has("comment", shown["id"]):
        number = int((shown.get("issue_url") or shown["pull_request_url"]).rpartition("/")[2])
        thread = _adopt_thread(service, repo, number, "path" in shown, {})
        place = dict.fromkeys(["line", "start_line", "side", "pull_request_review_id"]) if "path" in shown else {}
        place |= {"in_reply_to": shown.get("in_reply_to_id")}
        about = {"repo": repo["full_name"], "number": number, "issue": thread["key"], "user": shown["user"]["login"]}
        service.store.create("comment", {"body": ""} | place | shown | about)
        service.older.add(shown)
