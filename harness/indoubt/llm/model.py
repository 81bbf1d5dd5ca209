"""`world.llm`: the service behind the OpenAI and Anthropic hosts."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

from indoubt.core import places
from indoubt.core.errors import HarnessError, UsageError
from indoubt.core.history import History
from indoubt.llm import anthropic_messages, embeddings, openai_chat, parameters, transcript
from indoubt.llm.answer import Answer
from indoubt.llm.answering import Answering
from indoubt.llm.conversation import Conversation, Malformed, Prompt, Result
from indoubt.llm.openai_responses import Responses
from indoubt.llm.output import Json, Output, tokens
from indoubt.llm.script import Generation, Script
from indoubt.llm.turns import ToolCall, Written, as_turn
from indoubt.llm.witness import Witness
from indoubt.service import Call, Failure, Refusal, Reply, Request, Service, flat_form, not_modelled, route
from indoubt.state.reports import REPORTED

_FAILURES: dict[str, tuple[int, str]] = {
    Failure.INTERNAL: (500, "The server had an error while processing your request."),
    Failure.RATE_LIMIT: (429, "Rate limit reached. Please try again in 1s."),
    Failure.UNAVAILABLE: (503, "Overloaded"),
}


class _Dialect(Protocol):
    CALL_PREFIX: str

    def read(self, body: Json) -> Prompt: ...

    def write(self, body: Json, output: Output) -> Reply: ...


class Model(Service):
    """A scripted language model. It tests the guards around a model, never the model."""

    name = "llm"
    hosts: tuple[str, ...] = ("api.openai.com", "*.api.openai.com", "*.openai.azure.com", "api.anthropic.com")
    # A generation commits nothing, and the model's own faults stand in for drift.
    without = (Failure.REFUSAL, Failure.EXPIRED, "field_drift")
    not_modelled = (
        "Audio, images, files, batches, Realtime, Assistants and Conversations.",
        "Tools that the vendor runs itself, the legacy `functions`, reasoning, and limits on tokens.",
        "Token counts are a quarter of the length.",
    )

    def __init__(self) -> None:
        self._scripts: list[Script] = []  # the latest first
        self._responses, self._messages = Responses(), anthropic_messages.Messages()
        self._ever_offered: set[str] = set()

    def script(
        self,
        *turns: Written | Callable[[Conversation], Written],
        when: str | Callable[[Conversation], object] | None = None,
        is_error: Callable[[Result], object] | None = None,
    ) -> None:
        """Sets what the model answers, turn by turn, in each conversation.

        `when` keeps the script to conversations whose system or user messages hold that text, or for which that
        function is true. Such a script beats one without `when`, and a later script an earlier one. `is_error`
        replaces the rule for which tool results are errors.
        """
        if not turns:
            raise UsageError("world.llm.script() needs at least one turn, such as say('Done.')")
        if not (when is None or isinstance(when, str) or callable(when)):
            raise UsageError(f"`when` is text to look for or a function of the conversation, not {when!r}")
        if not (is_error is None or callable(is_error)):
            raise UsageError(f"`is_error` is a function of a tool's result, not {is_error!r}")
        scripted = [turn if callable(turn) else as_turn(turn) for turn in turns]
        self._scripts.insert(0, Script(scripted, self._witness, places.caller(), when, is_error))

    @property
    def requests(self) -> list[Json]:
        """The JSON body of each request that left the application, answered or not, oldest first."""
        return [call.args for call in self._witness.sent() if call.point != "llm.traces.ingest"]

    # Any base path is served, so that a compatible host can be added to `hosts`.

    @route("POST", "{base*}/chat/completions", "chat.completions.create", writes=False, takes=parameters.CHAT)
    def _chat(self, call: Call) -> Reply:
        return self._generate(call, openai_chat)

    @route("POST", "{base*}/responses", "responses.create", writes=False, takes=parameters.RESPONSES)
    def _respond(self, call: Call) -> Reply:
        return self._generate(call, self._responses)

    @route("GET", "{base*}/responses/{id}", "responses.retrieve", takes="")
    def _retrieve(self, call: Call) -> Json | Reply:
        if flat_form(call.request.query).get("stream") == "true":
            raise not_modelled("stream")
        return self._responses.stored.get(call.params["id"]) or _error(call.request, 404, "No such response.")

    @route("POST", "{base*}/v1/messages", "messages.create", writes=False, takes=parameters.MESSAGES)
    def _message(self, call: Call) -> Reply:
        return self._generate(call, self._messages)

    @route("POST", "{base*}/v1/messages/count_tokens", "messages.count_tokens", writes=False, takes="-*")
    def _count_tokens(self, call: Call) -> Json:
        return {"input_tokens": tokens(call.request.body)}

    @route("POST", "{base*}/embeddings", "embeddings.create", writes=False, takes=parameters.EMBEDDINGS)
    def _embed(self, call: Call) -> Json | Reply:
        try:
            return embeddings.answer(call.args)
        except Malformed as error:
            return _error(call.request, 400, str(error))

    @route("POST", "/v1/traces/ingest", "traces.ingest", writes=False, status=204, without=["*"], takes="-*")
    def _ingest_traces(self, call: Call) -> None:
        """For processes that `telemetry` does not reach."""

    def credential(self, request: Request) -> str | None:
        return super().credential(request) or request.headers.get("api-key")

    def parse(self, request: Request) -> Json:
        try:
            return super().parse(Request(request.method, request.host, request.path, body=request.body))
        except Refusal:
            raise Refusal(_error(request, 400, "The body of the request is not JSON.")) from None

    def admit(self, call: Call) -> None:
        if not self.accepts(call.credential):
            raise Refusal(_error(call.request, 401, "Incorrect API key provided."))

    def finish(self, call: Call, reply: Reply) -> Reply:
        reply.headers["request-id" if _is_anthropic(call.request) else "x-request-id"] = self.new_id("req_", 24)
        return reply

    def failure(self, fault: str, call: Call) -> Reply:
        status, message = _FAILURES.get(fault, (502, "Bad gateway"))
        is_overloaded = fault == Failure.UNAVAILABLE and _is_anthropic(call.request)
        reply = _error(call.request, 529 if is_overloaded else status, message)
        if fault == Failure.RATE_LIMIT:
            reply.headers["retry-after"] = "1"
        return reply

    @cached_property
    def _witness(self) -> Witness:
        host: Any = self._host
        history, baseline = getattr(host, "history", History()), getattr(host, "baseline", None)
        return Witness(self.name, history, baseline, getattr(host, "accounts", {}), host.note)

    def _generate(self, call: Call, dialect: _Dialect) -> Reply:
        prompt = _read(call, dialect)
        script = self._script_for(prompt)
        answering = Answering(script, prompt, self._ever_offered)
        self._ever_offered.update(prompt.tools)
        answer = _under_fault(call, answering)
        steps = {self.new_id(dialect.CALL_PREFIX, 24): step for step in answer.steps}
        strayed, witness = answer.strayed or answering.position.strayed, self._witness
        script.remember(
            Generation(
                answer.turn, answer.text, steps, answer.waiting, strayed, witness.seq, witness.attempt, answering.asked
            )
        )
        calls = {id_: step.call for id_, step in steps.items()}
        self._note(answer, calls, prompt)
        output = Output(self.new_id("", 24), int(self.now()), answer.text, calls, tokens(call.request.body))
        return dialect.write(call.args, output)

    def _note(self, answer: Answer, calls: dict[str, ToolCall], prompt: Prompt) -> None:
        note, witness = self._host.note, self._witness
        note(transcript.ANSWERED, answer.text, said=transcript.Said(witness.request, answer.text, calls))
        for old, new in answer.rewordings:
            note(transcript.REWORDED, f"the model reworded {old!r}", old=old, new=new)
        if answer.reports_failure:
            note(REPORTED, answer.text)
        elif not calls and witness.quotes_a_report([each.text for each in prompt.messages if each.role != "assistant"]):
            # Asked to polish or sum up a report, a real model would pass its news on, whatever the script says.
            note(REPORTED, answer.text, is_retold=True)

    def _script_for(self, prompt: Prompt) -> Script:
        for script in sorted(self._scripts, key=lambda script: script.when is None):
            if script.applies_to(prompt):
                return script
        asked = Conversation(prompt.messages, []).user[:200]
        lack = "no script's `when` fits" if self._scripts else "it has no script"
        raise HarnessError(
            f"the model was asked {asked!r}, and {lack}. Before the job, write "
            "world.llm.script(call(TOOL, ...), say(TEXT)), with call and say from indoubt.llm."
        )


def _read(call: Call, dialect: _Dialect) -> Prompt:
    try:
        prompt = dialect.read(call.args)
    except Malformed as error:
        raise Refusal(_error(call.request, 400, str(error))) from None
    except KeyError as error:
        raise Refusal(_error(call.request, 400, f"Missing required parameter: {error}.")) from None
    except (TypeError, AttributeError, ValueError):
        raise Refusal(_error(call.request, 400, "A message or a tool has the wrong type.")) from None
    if not prompt.messages:
        raise Refusal(_error(call.request, 400, "At least one message is required."))
    return prompt


def _under_fault(call: Call, answering: Answering) -> Answer:
    trace, variants = call.trace, dict(answering.variants())
    trace.variants.extend(variants)
    wanted, wanted_arg = trace.variant or (None, None)
    for (fault, arg), answer in sorted(variants.items(), key=lambda variant: variant[0][1] != wanted_arg):
        # By hand, the start of an argument is enough, and so is none.
        if fault == wanted and (wanted_arg is None or f"{arg or 1}.".startswith(f"{wanted_arg}.")):
            trace.varied = True
            return answer
    return answering.usual


def _is_anthropic(request: Request) -> bool:
    return "/v1/messages" in request.path


def _error(request: Request, status: int, message: str) -> Reply:
    return Reply.json((anthropic_messages if _is_anthropic(request) else openai_chat).error(status, message), status)
