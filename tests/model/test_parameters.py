"""The model acts on a parameter, declares that it has no bearing, or fails the test."""

import inspect

import anthropic
import openai
import pytest
from openai.resources.responses import Responses

from indoubt import World
from indoubt.core.errors import HarnessError
from indoubt.llm import parameters, say
from indoubt.service import Takes

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}


def chat(**more):
    return openai.OpenAI(api_key="k").chat.completions.create(**ASK, **more)


def test_choices_stop_sequences_and_logprobs(world):
    world.llm.script(say("One two. Three"))
    choices = chat(n=2, stop=[".", "Three"], logprobs=True, modalities=["text"]).choices
    assert [(each.index, each.message.content) for each in choices] == [(0, "One two"), (1, "One two")]
    assert [each.token for each in choices[0].logprobs.content] == ["One", " two"]
    assert {each.choices[0].index for each in chat(n=3, stream=True)} == {0, 1, 2}
    message = anthropic.Anthropic(api_key="k").messages.create(**ASK, max_tokens=9, stop_sequences=["two"])
    assert (message.content[0].text, message.stop_reason, message.stop_sequence) == ("One ", "stop_sequence", "two")


def test_what_would_change_the_answer_and_is_not_built_fails_the_test():
    with pytest.raises(HarnessError, match="`modalities` is not modelled"), World() as world:
        world.llm.script(say("Hi"))
        chat(modalities=["text", "audio"])


@pytest.mark.parametrize(
    ("create", "takes", "not_modelled"),
    [
        (openai.resources.chat.Completions.create, parameters.CHAT, "audio function_call functions modalities"),
        (Responses.create, parameters.RESPONSES, "conversation prompt"),
        (openai.resources.Embeddings.create, parameters.EMBEDDINGS, ""),
        (anthropic.resources.Messages.create, parameters.MESSAGES, ""),
    ],
    ids=["chat", "responses", "embeddings", "messages"],
)
def test_each_parameter_of_the_sdk_has_been_weighed(create, takes, not_modelled):
    names = set(inspect.signature(create).parameters) - {
        "self",
        "timeout",
        "extra_headers",
        "extra_query",
        "extra_body",
    }
    assert sorted(names - Takes.of(takes).known()) == not_modelled.split()
