"""One run in which the user's code is watched, and some of its questions about replaced values get other answers."""

import builtins
import operator
import re
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import BuiltinFunctionType, CoroutineType, FunctionType, MethodType
from typing import Any, NamedTuple

from indoubt.core.places import describe, is_users
from indoubt.redact.pseudonyms import marks_in
from indoubt.replay.hidden.operations import COMPARISONS, Operation, looped_over
from indoubt.replay.hidden.questions import alternatives
from indoubt.replay.hidden.rewriting import Use
from indoubt.replay.hidden.unknown import MARK, Unknown
from indoubt.replay.hidden.values import COLLECTIONS, SCALARS, Replaced, is_a, scalars_in, text_in

Answers = Mapping[Hashable, int]  # by a question's key, or by a site for all that are asked there. 0 is as it came out
__tracebackhide__ = True  # a job's own exception passes through here
_MOST_ALTERNATIVES = 12
_DATA = (type(None), dict, *SCALARS, *COLLECTIONS)
_BLIND_TO_VALUES = set(map(id, (operator.is_, operator.is_not, isinstance, callable, type, print, id)))
_DEEPEST_RESULT = 6
_QUOTES = re.compile(r"""[\s'"]""")
_WORD = re.compile(r"\w\w|\\[dw]|\[")  # or a pattern that could match one


@dataclass(frozen=True, slots=True)
class Question:
    key: Hashable
    site: str  # file, line and columns
    value: str  # the text that holds a pseudonym
    alternatives: int
    answer: int


class _Holder(NamedTuple):
    """An object that was made from a replaced value, as a query or a hash is."""

    subject: Any
    value: str
    is_reusable: bool  # as a cursor is, which forgets the value when it is given other arguments


class Trial:
    """`requests` counts those that the run has sent. What a service answers is no question."""

    def __init__(self, replaced: Replaced, answers: Answers, requests: Callable[[], int]) -> None:
        self.asked: dict[Hashable, Question] = {}
        self.made_unknowns = False
        self._replaced, self._answers, self._requests = replaced, answers, requests
        self.operations = 0
        self._equal: set[str] = set()  # constants that an answer has taken a pseudonym for
        self._shifted: set[str] = set()  # numbers that were added to: the sum may be anything but the number
        self._holders: dict[int, _Holder] = {}  # by id

    def explains(self, recorded: Any, now: Any) -> bool:
        """Whether a field may be as it was recorded, given this trial's answers."""
        if MARK in str(now):
            return str(recorded) not in self._shifted
        return is_a(now, str) and now in self._equal and bool(marks_in(str(recorded))) and not marks_in(now)

    def hook(self, site: str, function: Callable[..., Any], use: Use) -> Callable[..., Any]:
        self.operations += 1
        if id(function) in _BLIND_TO_VALUES or _is_watched_or_ours(function):
            return function
        return lambda *args, **kwargs: self._do(site, Operation(function, args, kwargs), use)

    def _do(self, site: str, operation: Operation, use: Use) -> Any:
        if unknowns := [each for each in (operation.function, *operation.operands) if type(each) is Unknown]:
            return self._with_unknown(site, operation, unknowns[0])
        if operation.is_one_of(looped_over):
            return self._looped_over(site, *operation.args)
        found = alternatives(operation, self._replaced)
        if found is None:
            return self._observe(site, operation, use)
        if not found.results:
            return operation.done()
        value, results = self._replaced.first_in(found.about) or "", found.results
        texts = sorted(map(str, scalars_in(found.about, 3)))
        key = operation.name, *texts
        if self._answers.get(key, self._answers.get(site)):
            self._equal.update(texts)
        if len(results) > _MOST_ALTERNATIVES:
            results = (partial(self._unknown, key, value), *results[:_MOST_ALTERNATIVES])
        return self._ask(key, site, value, [operation.done, *results])

    def _ask(self, key: Hashable, site: str, value: str, results: Sequence[Callable[[], Any]]) -> Any:
        answer = self._answers.get(key, self._answers.get(site, 0))
        answer = answer if answer < len(results) else 0
        self.asked.setdefault(key, Question(key, site, value, len(results) - 1, answer))
        return results[answer]()

    def _unknown(self, origin: Hashable, value: str) -> Unknown:
        self.made_unknowns = True
        return Unknown.whose_truth(lambda site: self._ask((origin, site), site, value, [lambda: True, lambda: False]))

    def _with_unknown(self, site: str, operation: Operation, unknown: Unknown) -> Any:
        if operation.is_one_of(*COMPARISONS.values()):
            return unknown.decided_at(f"{site}/{operation.name}")
        if operation.is_one_of(operator.truth, bool):
            return unknown.decided_at(site)
        before = self._progress()
        try:
            result = operation.done()
        except Exception:
            if self._requests() != before[0]:
                raise
            return unknown
        is_worked_out = self._progress() == before and is_a(result, _DATA) and MARK not in _all_text(result)
        return unknown if is_worked_out or operation.receiver is unknown else result

    def _looped_over(self, site: str, iterable: Any) -> Any:
        if is_a(iterable, str) and (value := self._replaced.first_in(iterable)):
            return self._as_it_is_or_unknown(site, value, iterable)
        holder = self._holders.get(id(iterable))
        return self._rows(site, iterable, holder.value) if holder else iterable

    def _rows(self, site: str, query: Iterable[Any], value: str) -> Iterator[Any]:
        is_empty = True
        for row in query:
            is_empty = False
            yield row
        yield from self._as_it_is_or_unknown(site, value, ()) if is_empty else ()

    def _as_it_is_or_unknown(self, site: str, value: str, result: Any) -> Any:
        return self._ask((site, value), site, value, [lambda: result, partial(self._unknown, (site, value), value)])

    def _progress(self) -> tuple[int, int]:
        """If it moves during an operation, a service or the user's own code has made the result."""
        return self._requests(), self.operations

    def _observe(self, site: str, operation: Operation, use: Use) -> Any:
        value, before = self._replaced_operand(operation), self._progress()
        try:
            result = operation.done()
        except Exception as error:
            return self._after_error(site, error, value, before)
        if is_a(result, CoroutineType) and value:
            return self._observe_later(site, operation, result, value)
        if self._progress() != before:
            return result
        self._note_holder(operation, result, value, use)
        return self._after_result(site, operation, result, value) if value and use == "value" else result

    async def _observe_later(self, site: str, operation: Operation, pending: Awaitable[Any], value: str) -> Any:
        before = self._requests()
        result = await pending
        if self._requests() != before:
            return result
        self._note_holder(operation, result, value, "value")
        return self._after_result(site, operation, result, value)

    def _replaced_operand(self, operation: Operation) -> str | None:
        """A container's own methods, and Python's functions of a container, only move its items about."""
        operands = operation.operands
        if operands and is_a(operands[0], (dict, *COLLECTIONS)) and _is_pythons(operation):
            return None
        reused = operation.receiver if operation.args else None
        holders = (self._holders.get(id(each)) for each in operands)
        held = (each.value for each in holders if each and not (each.subject is reused and each.is_reusable))
        return self._replaced.first_in(operands) or next(held, None)

    def _note_holder(self, operation: Operation, result: Any, value: str | None, use: Use) -> None:
        receiver = operation.receiver
        is_filled = result is receiver or (use == "statement" and result is None)
        if value is None:
            self._holders.pop(id(receiver), None)
        elif not is_a(subject := receiver if is_filled else result, _DATA):
            self._holders[id(subject)] = _Holder(subject, value, is_reusable=is_filled and bool(operation.args))

    def _after_error(self, site: str, error: Exception, value: str | None, before: tuple[int, int]) -> Any:
        # A validator is given a whole document, and names what it was not expecting.
        value = self._replaced.first_in(_QUOTES.split(describe(error))) or value
        if value is None or self._progress() != before:
            raise error

        def as_it_came() -> None:
            raise error

        return self._ask((site, value), site, value, [as_it_came, partial(self._unknown, (site, value), value)])

    def _after_result(self, site: str, operation: Operation, result: Any, value: str) -> Any:
        if is_a(result, Iterator) and _is_pythons(operation) and any(is_a(each, str) for each in operation.args):
            return self._as_it_is_or_unknown(site, value, result)  # its letters, one by one
        if not is_a(result, _DATA) or self._passes_on(operation, result):
            return result
        if operation.is_one_of(operator.add, operator.sub, operator.iadd, operator.isub) and is_a(result, int):
            self._shifted.add(value)
        key = site, value, text_in(operation.operands)
        other = (lambda: not result) if type(result) is bool else partial(self._unknown, key, value)
        return self._ask(key, site, value, [lambda: result, other])

    def _passes_on(self, operation: Operation, result: Any) -> bool:
        """Whether the result still holds the pseudonym, or is what a look-up by it has found."""
        if operation.is_one_of(operator.truth, bool):
            return bool(result)
        if operation.is_one_of(operator.getitem) and is_a(operation.args[0], str):
            return False  # a pseudonym has another length
        if _finds_nothing_to_edit(operation, result):
            return False
        operands, text = text_in(operation.operands), _all_text(result)
        are_pieces = is_a(result, list) and all(is_a(each, str) and each in operands for each in result)
        if (given := set(marks_in(operands))) and (are_pieces or not is_a(result, (dict, *COLLECTIONS))):
            return not given.isdisjoint(marks_in(text))
        if is_a(result, SCALARS):
            return bool(marks_in(text)) or (is_a(result, str) and self._replaced.is_shared(result))
        return result is not None and any(each is not None and each != 0 for each in result)


def _finds_nothing_to_edit(operation: Operation, result: Any) -> bool:
    """As when the word that `replace` or `split` looks for has been replaced."""
    whole = result[0] if is_a(result, (list, tuple)) and result else result
    if not is_a(whole, str) or (_is_pythons(operation) and operation.receiver is None):
        return False
    texts = [each.pattern if is_a(each, re.Pattern) else each for each in operation.operands]
    texts = [each for each in texts if is_a(each, str)]
    return whole in texts and any(each != whole and _WORD.search(each) for each in texts)


def _all_text(result: Any) -> str:
    return text_in(result, _DEEPEST_RESULT)


def _is_pythons(operation: Operation) -> bool:
    function = operation.function
    is_builtin = getattr(builtins, operation.name, None) is function
    return is_builtin or (is_a(function, BuiltinFunctionType) and function.__module__ in (None, "_operator"))


def _is_watched_or_ours(function: Any) -> bool:
    function = function.__func__ if is_a(function, MethodType) else function
    if not is_a(function, FunctionType):
        return False
    is_ours = str(function.__module__).startswith(("indoubt.world", "indoubt_fakes"))
    return is_ours or is_users(function.__code__.co_filename)
