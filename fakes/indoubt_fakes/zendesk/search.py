"""Search. It reads an index that lags, so it cannot tell whether a recent write happened."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from indoubt.service import COMPARISONS, Call, Object, Refusal, UnknownRoute, not_modelled, parse_time
from indoubt_fakes.zendesk import directory, errors, paging, params, shapes
from indoubt_fakes.zendesk.account import Account
from indoubt_fakes.zendesk.endpoint import endpoint

MOST_RESULTS = 1000
_TERM = re.compile(r'(-?)(?:([a-z_]+\d*)(<=|>=|[:<>]))?(?:"([^"]*)"|(\S+))')
_SCALES: dict[str, tuple[str, ...]] = {"status": params.STATUSES, "priority": params.PRIORITIES}
_SPANS_S = {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "month": 2_592_000, "year": 31_536_000}
_TYPES = ["ticket", "user", "organization", "group"]
_PEOPLE = ("requester", "assignee", "submitter")
_EXACT = {
    "ticket_type": "type",
    **{name: name for name in ("external_id", "email", "role", "phone", "recipient")},
    **{name + suffix: f"{name}_id" for name in ("group", "organization", "brand") for suffix in ("", "_id")},
}
_NOT_MODELLED = ("solved", "due_date", "commenter", "cc", "via", "form", "has_attachment", "order_by", "sort")


class _Term(NamedTuple):
    negated: bool
    keyword: str
    comparison: str
    value: str


@endpoint("GET", "search", "search", f"query filter[type] sort_by sort_order {paging.OFFSET}")
def search(zendesk: Account, call: Call) -> Object:
    found = _results(zendesk, call)
    if paging.offset_and_size(call)[0] >= MOST_RESULTS:
        raise _invalid("Requested response size was greater than Search Response Limits")
    shown, beside = paging.by_offset(call, found)
    return {"results": [_shown(zendesk, call, each) for each in shown], "facets": None, **beside}


@endpoint("GET", "search/export", "search.export", f"query filter[type] {paging.CURSOR}")
def export(zendesk: Account, call: Call) -> Object:
    shown, beside = paging.by_cursor(call, _results(zendesk, call))
    return {"results": [_shown(zendesk, call, each) for each in shown], "facets": None, **beside}


@endpoint("GET", "search/count", "search.count", "query filter[type]")
def count(zendesk: Account, call: Call) -> Object:
    return {"count": len(_results(zendesk, call))}


def _invalid(cause: str) -> Refusal:
    return Refusal(errors.reply(422, "invalid", f"Invalid search: {cause}"))


def _shown(zendesk: Account, call: Call, found: Object) -> Object:
    zendesk.store.shown(found["result_type"], [found])
    type_ = found["result_type"]
    return shapes.shown_ticket(call, found) if type_ == "ticket" else shapes.linked(call, f"{type_}s", found)


def _results(zendesk: Account, call: Call) -> list[Object]:
    query = str(call.args.get("query", "")).lower()
    terms = [_Term(bool(minus), key, sign, quoted or bare) for minus, key, sign, quoted, bare in _TERM.findall(query)]
    if not terms:
        raise _invalid("the query is blank")
    types = [term.value for term in terms if term.keyword == "type" and not term.negated] or _TYPES
    types = [call.args["filter[type]"]] if call.args.get("filter[type]") else types
    index = _Index(zendesk)
    found = [
        candidate
        for type_ in _TYPES
        if type_ in types
        for each in zendesk.store.indexed(type_)
        if each.get("active", True)
        and not each.get("deleted")
        and index.matches(candidate := {**each, "result_type": type_}, terms)
    ]
    return _in_order(found, call)


def _in_order(found: list[Object], call: Call) -> list[Object]:
    if (field := call.args.get("sort_by")) in ("created_at", "updated_at", "ticket_type"):
        found.sort(key=lambda each: str(each.get(str(field).removeprefix("ticket_"))))
    elif field in ("status", "priority"):
        found.sort(key=lambda each: _rank(field, each.get(field)))
    elif field not in (None, "", "relevance"):
        raise not_modelled("sort_by")
    return found if call.args.get("sort_order") == "asc" else found[::-1]


class _Index:
    def __init__(self, zendesk: Account) -> None:
        self.zendesk = zendesk
        self.now = zendesk.now()
        self.comments: dict[int, list[str]] = defaultdict(list)
        for comment in zendesk.store.indexed("comment"):
            self.comments[comment["ticket_id"]].append(comment["body"])

    def matches(self, found: Object, terms: list[_Term]) -> bool:
        """Terms that repeat a keyword are alternatives; all others must hold."""
        groups: dict[object, list[_Term]] = defaultdict(list)
        for term in terms:
            groups[term.keyword if term.comparison == ":" and not term.negated else term].append(term)
        return all(any(self._holds(found, term) != term.negated for term in group) for group in groups.values())

    def _holds(self, found: Object, term: _Term) -> bool:
        _, keyword, comparison, value = term
        if keyword == "type":
            return bool(found["result_type"] == value)
        if keyword in _SCALES:
            return _on_scale(found, term)
        if keyword in ("created", "updated"):
            return self._in_time(found[f"{keyword}_at"], comparison, value)
        if keyword in ("tags", "tag"):
            tags = found.get("tags", [])
            return not tags if value == "none" else all(_is_among(tag, tags) for tag in value.split())
        if (role := keyword.removesuffix("_id")) in _PEOPLE:
            user = directory.holder(self.zendesk, directory.USERS, "email", value) or {"id": value}
            id_ = shapes.AGENT_ID if value == "me" else user["id"]
            return f"{role}_id" in found and _is_among(str(id_), [found[f"{role}_id"]])
        if keyword in _EXACT:
            return _is_among(value, [found.get(_EXACT[keyword])])
        if keyword == "fieldvalue" or keyword.startswith("custom_field_"):
            return _is_among(value, _custom_values(found, keyword))
        if keyword in _NOT_MODELLED:
            raise UnknownRoute(f"The Zendesk fake does not model the search keyword {keyword!r}.")
        return self._in_words(found, term)

    def _in_words(self, found: Object, term: _Term) -> bool:
        comments = self.comments.get(found["id"], [])
        texts: dict[str, list[Any]] = {name: [found.get(name)] for name in ("subject", "name")}
        texts |= {"description": [found.get("description"), *comments], "comment": comments}
        if term.keyword in texts:
            return _has_phrase(texts[term.keyword], term.value)
        phrase = term.keyword + term.comparison + term.value  # an unknown keyword is just text
        everywhere = [*(text for each in texts.values() for text in each), found.get("email"), *found.get("tags", ())]
        return phrase == str(found["id"]) or _has_phrase(everywhere, phrase)

    def _in_time(self, stamp: str, comparison: str, value: str) -> bool:
        at = parse_time(stamp) or 0
        if span := re.fullmatch(rf"(\d{{1,9}})({'|'.join(_SPANS_S)})s?", value):
            return COMPARISONS[comparison](at, self.now - int(span[1]) * _SPANS_S[span[2]])
        if (wanted := parse_time(value.upper())) is None:
            raise _invalid(f"{value!r} is not a date")
        return COMPARISONS[comparison](at if "t" in value else at - at % 86_400, wanted)


def _on_scale(found: Object, term: _Term) -> bool:
    have, wanted = _rank(term.keyword, found.get(term.keyword)), _rank(term.keyword, term.value)
    is_known = wanted >= 0 or term.value == "none"
    return term.keyword in found and is_known and COMPARISONS[term.comparison](have, wanted)


def _custom_values(found: Object, keyword: str) -> list[Any]:
    fields = found.get("custom_fields", ())
    return [field["value"] for field in fields if keyword in ("fieldvalue", f"custom_field_{field['id']}")]


def _rank(scale: str, value: object) -> int:
    return _SCALES[scale].index(value) if value in _SCALES[scale] else -1


def _is_among(wanted: str, values: list[Any]) -> bool:
    spelt = [str(value).lower() for value in values]  # None reads "none", which is Zendesk's word for it too
    return any(each.startswith(wanted[:-1]) for each in spelt) if wanted.endswith("*") else wanted in spelt


def _has_phrase(texts: list[Any], phrase: str) -> bool:
    """Whole words in order, whatever the case and punctuation. A final `*` makes the last word a prefix."""

    def words(text: str) -> str:
        return " " + " ".join(re.findall(r"\w+", text.lower()))

    wanted = words(phrase) + ("" if phrase.endswith("*") else " ")
    return any(wanted in words(text) + " " for text in texts if text)
