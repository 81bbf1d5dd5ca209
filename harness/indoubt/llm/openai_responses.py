"""OpenAI's Responses. The vendor can hold the earlier part of a conversation, so this dialect has a memory."""

import json
from collections.abc import Iterator

from indoubt.core.http import Reply
from indoubt.llm.conversation import Malformed, Prompt
from indoubt.llm.openai_chat import read_tools
from indoubt.llm.output import Json, Output, event_stream, fragments

_ECHOED: Json = {
    **dict.fromkeys(("max_output_tokens", "max_tool_calls", "reasoning", "user")),
    "background": False,
    "instructions": None,
    "metadata": {},
    "model": "",
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_logprobs": 0,
    "top_p": 1.0,
    "truncation": "disabled",
}


class Responses:
    CALL_PREFIX = "call_"

    def __init__(self) -> None:
        self.stored: dict[str, Json] = {}
        self._transcripts: dict[str, list[Json]] = {}
        self._items: dict[str, Json] = {}

    def read(self, body: Json) -> Prompt:
        prompt = read_tools(body)
        if body.get("instructions"):
            prompt.hear("system", body["instructions"])
        for item in self._transcript(body):
            if item.get("type") == "function_call":
                prompt.use(item["call_id"], item["name"], item["arguments"])
            elif item.get("type") == "function_call_output":
                if not prompt.answer(item["call_id"], item["output"]):
                    raise Malformed(f"No tool call found for function call output with call_id {item['call_id']}.")
            elif "role" in item:
                prompt.hear(item["role"], item.get("content"))
        if ids := prompt.unanswered():
            raise Malformed(f"No tool output found for function call {ids[0]}.")
        return prompt

    def write(self, body: Json, output: Output) -> Reply:
        items = list(_items(output))
        response = {
            "id": f"resp_{output.id}",
            "object": "response",
            "created_at": output.created,
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            **{name: default if body.get(name) is None else body[name] for name, default in _ECHOED.items()},
            "output": items,
            "usage": {
                "input_tokens": output.tokens_in,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": output.tokens_out,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": output.tokens_in + output.tokens_out,
            },
        }
        if response["store"]:
            self.stored[f"resp_{output.id}"] = response
            self._transcripts[f"resp_{output.id}"] = [*self._transcript(body), *items]
            self._items.update((item["id"], item) for item in items)
        if not body.get("stream"):
            return Reply.json(response)
        return event_stream({**event, "sequence_number": n} for n, event in enumerate(_events(response)))

    def _transcript(self, body: Json) -> list[Json]:
        previous, given = body.get("previous_response_id"), body.get("input") or []
        if previous and previous not in self._transcripts:
            raise Malformed(f"Previous response with id '{previous}' not found.")
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return [*self._transcripts.get(previous or "", ()), *map(self._looked_up, items)]

    def _looked_up(self, item: Json) -> Json:
        if item.get("type") != "item_reference" and set(item) != {"id"}:
            return item
        if item["id"] not in self._items:
            raise Malformed(f"Item with id '{item['id']}' not found.")
        return self._items[item["id"]]


def _items(output: Output) -> Iterator[Json]:
    if output.text or not output.calls:
        part = {"type": "output_text", "text": output.text, "annotations": [], "logprobs": []}
        yield {
            "type": "message",
            "id": f"msg_{output.id}",
            "status": "completed",
            "role": "assistant",
            "content": [part],
        }
    for index, (id_, call) in enumerate(output.calls.items()):
        yield {
            "type": "function_call",
            "id": f"fc_{output.id}{index}",
            "status": "completed",
            "call_id": id_,
            "name": call.tool,
            "arguments": json.dumps(call.arguments),
        }


def _events(response: Json) -> Iterator[Json]:
    begun: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(response["output"]):
        is_message = item["type"] == "message"
        empty = {**item, "status": "in_progress", **({"content": []} if is_message else {"arguments": ""})}
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        for event in _text_events(item["content"][0]) if is_message else _call_events(item):
            yield {**event, "item_id": item["id"], "output_index": index}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _text_events(part: Json) -> Iterator[Json]:
    yield {"type": "response.content_part.added", "content_index": 0, "part": {**part, "text": ""}}
    for piece in fragments(part["text"]):
        yield {"type": "response.output_text.delta", "content_index": 0, "delta": piece, "logprobs": []}
    yield {"type": "response.output_text.done", "content_index": 0, "text": part["text"], "logprobs": []}
    yield {"type": "response.content_part.done", "content_index": 0, "part": part}


def _call_events(item: Json) -> Iterator[Json]:
    for piece in fragments(item["arguments"]):
        yield {"type": "response.function_call_arguments.delta", "delta": piece}
    yield {"type": "response.function_call_arguments.done", "name": item["name"], "arguments": item["arguments"]}
